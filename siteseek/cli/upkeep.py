"""`check`, `backup`, `forget` and `compact`."""

from __future__ import annotations

import dataclasses
import sys
from datetime import datetime
from pathlib import Path

import click

from siteseek.cli.options import command
from siteseek.cli.output import print_json, say
from siteseek.cli.progress import job_on_terminal
from siteseek.config import Project
from siteseek.crawldb.connections import reading
from siteseek.crawldb.wording import counted, size


@command()
@click.option("--repair", is_flag=True, help="If anything is wrong, rebuild pages and index from the stored bodies.")
def check(project: Project, repair: bool, as_json: bool) -> None:
    """Verify the file, and that the index agrees with the pages.

    It exits with 1 if a problem remains.

    \b
      siteseek check
      siteseek check --repair
    """
    from siteseek.upkeep import checking, repairing

    problems, repaired, warnings = checking.find_problems(project.db), [], []
    if problems and repair:
        with job_on_terminal(project.config.log, as_json=as_json) as (control, tally):
            warnings = repairing.repair(project, control=control, tally=tally).warnings
        found, problems = problems, checking.find_problems(project.db)
        repaired = [problem for problem in found if problem not in problems]
    if as_json:
        print_json({"ok": not problems, "problems": problems, "repaired": repaired, "warnings": warnings})
    else:
        for label, lines in {"Repaired": repaired, "Warning": warnings, "Problem": problems}.items():
            for line in lines:
                say(f"{label}: {line}")
        step = "Restore a backup." if repair else "`siteseek check --repair` rebuilds from the stored bodies."
        say(step if problems else f"{project.db} is sound, and its index agrees with its pages.")
    sys.exit(bool(problems))


@command()
@click.argument("target", type=click.Path(path_type=Path), required=False)
@click.option("--force", is_flag=True, help="Replace TARGET if it exists.")
def backup(project: Project, target: Path | None, force: bool, as_json: bool) -> None:
    """Copy the database, safely even during a crawl.

    With no TARGET the copy goes beside it, and with a folder into that, with the time in its name.

    \b
      siteseek backup
      siteseek backup /backups/crawl.db --force
    """
    from siteseek.upkeep import storage

    target = target or project.db.parent
    if target.is_dir():
        target /= f"{project.db.stem}-{datetime.now():%Y%m%d-%H%M%S}{project.db.suffix}"
    copied = storage.backup(project.db, target, overwrite=force)
    if as_json:
        print_json({"path": str(target), "bytes": copied})
    else:
        say(f"Copied {project.db} to {target} ({size(copied)}).")


@command()
@click.argument("urls", nargs=-1, metavar="[URL]...")
@click.option("--prefix", "prefixes", multiple=True, metavar="URL", help="Every known URL with this prefix.")
@click.option("--site", "sites", multiple=True, metavar="NAME", help="A whole site or host, and its seeds.")
@click.option("--undo", is_flag=True, help="Allow crawls and imports to add these URLs again.")
@click.option("--yes", is_flag=True, help="Do not ask for confirmation.")
def forget(
    project: Project,
    urls: tuple[str, ...],
    prefixes: tuple[str, ...],
    sites: tuple[str, ...],
    undo: bool,
    yes: bool,
    as_json: bool,
) -> None:
    """Erase a URL or a site, and keep later runs from adding it again.

    An article's other pages and its print copies go with it.

    \b
      siteseek forget https://example.com/private.html
      siteseek forget --prefix https://example.com/drafts/
      siteseek forget --site example.com
      siteseek forget --undo https://example.com/private.html
    """
    from siteseek.upkeep import forgetting

    if not (urls or prefixes or sites):
        raise click.UsageError("Say what to forget: a URL, --prefix or --site.")
    choice = forgetting.Choice(urls, prefixes, sites)
    with reading(project.db) as connection:
        planned = forgetting.preview(connection, choice)
    if undo:
        done = forgetting.undo(project, choice)
        message = (
            f"{counted(done.urls, 'URL')} may be taken again. Their text was erased, so none is searchable yet: "
            "`siteseek run` fetches those that were crawled, and `siteseek import` brings back the imported ones."
        )
    else:
        if (planned.pages > 1 or planned.companions) and sys.stdin.isatty() and not yes:
            along = f", with {counted(len(planned.companions), 'URL')} of their parts and print copies"
            question = f"Erase the text of {counted(planned.pages, 'page')}{along if planned.companions else ''}?"
            click.confirm(question, abort=True, err=True)
        with job_on_terminal(project.config.log, as_json=as_json) as (control, tally):
            done = forgetting.forget(project, choice, control=control, tally=tally)
        message = f"Forgot {counted(done.urls, 'URL')}, and erased the text of {counted(done.pages, 'page')}."
    if as_json:
        print_json(dataclasses.asdict(done))
    else:
        say(message)
        if done.companions:
            say("These are among them, as parts of the same article or print copies:")
        for url in done.companions:
            say(f"  {url}")


@command()
def compact(project: Project, as_json: bool) -> None:
    """Give unused space back to the disk.

    While it works, it needs free space of up to twice the file's size.

    \b
      siteseek compact
    """
    from siteseek.upkeep import storage

    with job_on_terminal(project.config.log, as_json=as_json) as (control, tally):
        before, after = storage.compact(project, control=control, tally=tally)
    if as_json:
        print_json({"bytes_before": before, "bytes": after})
    else:
        say(f"{project.db} went from {size(before)} to {size(after)}.")
