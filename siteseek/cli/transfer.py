"""`import` and `export`."""

from __future__ import annotations

import dataclasses
from pathlib import Path

import click

from siteseek.cli.jobs import log_options
from siteseek.cli.options import command
from siteseek.cli.output import print_json, say
from siteseek.cli.watching import print_summary, watching
from siteseek.config import Project


@command("import")
@click.argument(
    "paths", nargs=-1, required=True, metavar="PATH...", type=click.Path(exists=True, allow_dash=True, path_type=Path)
)
@click.option("--base-url", default="", metavar="URL", help="Where the folder is served.")
@click.option(
    "--scheme", type=click.Choice(["https", "http"]), help="Of a mirror's URLs.  [default: https for a public name]"
)
@log_options
def import_(
    project: Project, paths: tuple[Path, ...], base_url: str, scheme: str | None, verbose: int, as_json: bool
) -> None:
    """Add a folder, a mirror, a WARC or JSON Lines, ready to search.

    A mirror has a folder for each host, as wget and Heritrix write it. JSON Lines has an object with url,
    title and text on each line. Importing again updates in place.

    \b
      siteseek import build/html --base-url https://docs.example.com/
      siteseek import mirror/
      siteseek import crawl-*.warc.gz
      jq -c '.[]' posts.json | siteseek import -
    """
    from siteseek.transfer.importing import import_paths

    with watching(project.config.log, as_json=as_json, verbose=verbose) as (control, tally):
        report = import_paths(project, paths, base_url=base_url, scheme=scheme or "", control=control, tally=tally)
    if as_json:
        counts = {key: getattr(report, key) for key in ("total", "imported", "ignored")}
        failures = [failure._asdict() for failure in report.failures]
        print_json(dataclasses.asdict(report.summary) | counts | {"failures": failures})
        return
    ignored = f", and passed over {report.ignored:,} more, such as images" * bool(report.ignored)
    say(f"Imported {report.imported:,} of {report.total:,}{ignored}.")
    print_summary(report.summary, as_json=False)
