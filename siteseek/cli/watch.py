"""`siteseek watch`: from a URL to a site and an alert in the config, and their first run."""

from __future__ import annotations

import dataclasses
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click
from click.core import ParameterSource

from siteseek.cli.jobs import log_options
from siteseek.cli.options import command
from siteseek.cli.output import print_json, say
from siteseek.cli.progress import job_on_terminal, print_summary
from siteseek.config import Project
from siteseek.crawldb.errors import Busy, SiteseekError, UsageError
from siteseek.crawldb.wording import counted
from siteseek.jobs.logs import logging_to_user

if TYPE_CHECKING:
    from siteseek.watching.adding import Watch, Wishes
    from siteseek.watching.detecting import Kind


@command()
@click.argument("url", metavar="URL_OR_OPML")
@click.option(
    "--every",
    default="",
    metavar="WHEN",
    help="How often to check, as an interval or a cron expression.  [default: 1h]",
)
@click.option("--words", default="", metavar="QUERY", help="Report only the pages and edits that match this query.")
@click.option(
    "--selector", default="", metavar="CSS", help="The part of the page to watch, or that holds a list's entries."
)
@click.option(
    "--notify", multiple=True, metavar="URL", help="A webhook, a chat bot or an Apprise URL. It may be '${NAME}'."
)
@click.option("--name", default="", help="The name of the site and its alert.  [default: from the URL]")
@click.option(
    "--as", "kind", type=click.Choice(["page", "feed", "list"]), help="Treat the URL as this.  [default: detected]"
)
@log_options
def watch(
    project: Project,
    url: str,
    every: str,
    words: str,
    selector: str,
    notify: tuple[str, ...],
    name: str,
    kind: Kind | None,
    verbose: int,
    as_json: bool,
) -> None:
    """Watch a page, a feed or a list for what is new or edited.

    It writes a site and an alert into config.toml, and runs once. The same URL again changes its settings.

    \b
      siteseek watch https://example.com/pricing --selector "#plans" --notify https://example.com/hook
      siteseek watch https://example.com/feed/ --every 30m --words "outage OR recall" --notify '${HOOK}'
      siteseek watch subscriptions.opml
    """
    from siteseek.watching.adding import Wishes, add_watch

    wishes = Wishes(every, words, selector, notify, name, kind)
    if "://" not in url and (url.lower().endswith(".opml") or Path(url).is_file()):
        watch_opml(project, Path(url), wishes, verbose, as_json)
    else:
        project, added = add_watch(project, url, wishes)
        if not as_json:
            say(" ".join([f"{added.url} is {added.description}.", *added.notes]))
        _run_once(project, [added], verbose, as_json)


def watch_opml(project: Project, path: Path, wishes: Wishes, verbose: int, as_json: bool) -> None:
    from siteseek.watching.adding import add_watches
    from siteseek.watching.opml import read_opml

    if wishes.selector or wishes.name or wishes.kind:
        raise UsageError("--selector, --name and --as are for one URL; leave them out for an OPML file.")
    with logging_to_user(project.config.log, verbose):
        project, watches = add_watches(project, read_opml(path, project), wishes)
    if not as_json:
        say(f"{path} lists {counted(len(watches), 'source')}, {sum(one.is_new for one in watches):,} of them new.")
        for one in watches:
            if one.notes:
                say(" ".join([f"{one.url} is {one.description}.", *one.notes]))
    _run_once(project, watches, verbose, as_json)


def _run_once(project: Project, watches: list[Watch], verbose: int, as_json: bool) -> None:
    from siteseek.crawler.sites import CrawlRequest
    from siteseek.jobs import pipeline

    if not as_json:
        _say_written(project, watches)
    request, summary = CrawlRequest(names=tuple(dict.fromkeys(one.name for one in watches))), None
    try:
        with job_on_terminal(project.config.log, as_json=as_json, verbose=verbose) as (control, tally):
            summary = pipeline.run(project, request, control=control, tally=tally)
    except Busy:
        click.echo("Another job is running, so the first run is left to the schedule, or to `siteseek run`.", err=True)
    except SiteseekError as error:
        raise SiteseekError(f"{error} The watch is in the config, and `siteseek run` tries again.") from None
    if as_json:
        run = summary and dataclasses.asdict(summary)
        print_json({"config": str(project.config_file), "watches": list(map(dataclasses.asdict, watches)), "run": run})
        return
    if summary:
        print_summary(summary, as_json=False)
    _say_next_steps(watches)


def _say_written(project: Project, watches: list[Watch]) -> None:
    first, file = watches[0], project.config_file
    if len(watches) == 1:
        what = f'the site "{first.name}"' + (" and its alert" if first.alert else "")
        say(f"{'Added' if first.is_new else 'Updated'} {what} in {file}; its schedule is {first.every or 'not set'}.")
    else:
        say(f"Each is a site{' with an alert' if first.alert else ''} in {file}.")


def _say_next_steps(watches: list[Watch]) -> None:
    context = click.get_current_context()
    given = [key for key in ("db", "config") if context.get_parameter_source(key) is ParameterSource.COMMANDLINE]
    flags = "".join(f" --{key} {shlex.quote(str(context.params[key]))}" for key in given)
    if all(one.alert for one in watches):
        say(f"What is there now is not sent. `siteseek alerts --test{flags}` tries the channels.")
    else:
        query = f" --query {shlex.quote(watches[0].query)}" if len(watches) == 1 else ""
        say(f"With no --notify there is no alert; read the news with `siteseek digest --since 7d{query}{flags}`.")
    say(f"To keep watching, leave `siteseek schedule{flags}` running, or put this line in your crontab:")
    say(f"  */5 * * * * cd {shlex.quote(str(Path.cwd()))} && {_program()} run --due{flags}".replace("%", r"\%"))


def _program() -> str:
    """In full, since cron has a short PATH."""
    return shlex.quote(str(Path(sys.argv[0]).absolute()))
