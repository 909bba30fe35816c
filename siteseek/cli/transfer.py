"""`import` and `export`."""

from __future__ import annotations

import dataclasses
import gzip
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import click

from siteseek.cli.filters import site_option, url_option
from siteseek.cli.jobs import log_options
from siteseek.cli.options import command
from siteseek.cli.output import print_json, say
from siteseek.cli.progress import job_on_terminal, print_summary
from siteseek.cli.tables import DataOutput, print_rows
from siteseek.config import Project
from siteseek.crawldb.connections import reading
from siteseek.crawldb.wording import counted

if TYPE_CHECKING:
    from siteseek.transfer.exporting import Format

_FORMATS_BY_SUFFIX: dict[str, Format] = {".jsonl": "jsonl", ".ndjson": "jsonl", ".csv": "csv", ".warc": "warc"}


@command("import")
@click.argument(
    "paths", nargs=-1, required=True, metavar="PATH...", type=click.Path(exists=True, allow_dash=True, path_type=Path)
)
@click.option("--base-url", default="", metavar="URL", help="Where the folder is served.")
@click.option(
    "--scheme",
    type=click.Choice(["https", "http"]),
    help="The scheme of a mirror's URLs.  [default: https for a public name]",
)
@log_options
def import_(
    project: Project, paths: tuple[Path, ...], base_url: str, scheme: str | None, verbose: int, as_json: bool
) -> None:
    """Add a folder, a mirror, a WARC or JSON Lines, ready to search.

    A mirror has a folder for each host, as wget and Heritrix write it. JSON Lines has an object with url,
    title and text on each line. Importing again updates in place. The feeds of an OPML file are watched.

    \b
      siteseek import build/html --base-url https://docs.example.com/
      siteseek import mirror/
      siteseek import crawl-*.warc.gz
      jq -c '.[]' posts.json | siteseek import -
    """
    from siteseek.transfer.importing import import_paths

    if any(path.suffix.lower() == ".opml" for path in paths):
        from siteseek.cli.watch import watch_opml
        from siteseek.watching.adding import Wishes

        if len(paths) > 1:
            raise click.UsageError("Import an OPML file by itself.")
        watch_opml(project, paths[0], Wishes(), verbose, as_json)
        return
    with job_on_terminal(project.config.log, as_json=as_json, verbose=verbose) as (control, tally):
        report = import_paths(project, paths, base_url=base_url, scheme=scheme or "", control=control, tally=tally)
    if as_json:
        print_json(vars(report) | {"failures": [failure._asdict() for failure in report.failures]})
        return
    ignored = f", and ignored {report.ignored:,} more, such as images" if report.ignored else ""
    say(f"Imported {report.imported:,} of {report.total:,}{ignored}.")
    print_summary(dataclasses.replace(report, state="done"), as_json=False)
    if report.state != "done":
        say("Stopped. Nothing stored is lost; import the same files again for the rest.")


@command()
@click.argument("target", type=click.Path(path_type=Path, allow_dash=True), default="-")
@click.option(
    "--format",
    type=click.Choice(
        ["jsonl", "csv", "excel", "raw", "warc", "text", "mirror", "markdown", "llms", "llms-full", "opml"]
    ),
    help="[default: by TARGET's extension; jsonl on standard output]",
)
@click.option("--records", is_flag=True, help="Export the records that rules extracted, and not the pages.")
@site_option
@url_option
def export(
    project: Project,
    target: Path,
    format: Format | Literal["opml"] | None,
    records: bool,
    site: str | None,
    url: str | None,
    as_json: bool,
) -> None:
    """Write the pages to a file, a folder or standard output.

    \b
    jsonl, csv    a line or a row for each page
    excel         CSV with each cell cut to what Excel can hold
    raw           a line for each page: title, text and URL, split by \\x03
    warc          the stored bodies with their headers
    text          a folder with each page's main text
    markdown      a folder with each page as Markdown
    mirror        a folder with each page's stored body
    llms          llms.txt, a list of the pages for language models
    llms-full     all the pages as Markdown, in one file
    opml          the seeds, for a feed reader

    Exporting to a folder again refreshes it.
    A TARGET that ends in .gz is compressed.

    \b
      siteseek export pages.jsonl
      siteseek export site.warc.gz
      siteseek export llms.txt
      siteseek export --format mirror mirror/
      siteseek export --records products.csv
    """
    from siteseek.selection import Filter
    from siteseek.transfer import exporting

    chosen, to_file = Filter(site=site, url=url), str(target) != "-"
    format = format or (_format_of(target) if to_file else "jsonl")
    if records and format not in ("jsonl", "csv", "excel"):
        raise click.UsageError("Records are exported as jsonl, csv or excel.")
    if not to_file and (format in exporting.FOLDER_FORMATS or (format != "jsonl" and as_json)):
        raise click.UsageError(f"Name a TARGET to write the {format} export to.")
    if format == "opml":
        _export_opml(project, target if to_file else None, site, as_json)
        return
    with reading(project.db) as connection:
        if to_file:
            count = exporting.export_to(target, connection, project.db, chosen, format, of_records=records)
        elif as_json:
            print_rows("json", (), (exporting.records if records else exporting.pages)(connection, chosen))
        else:
            exporting.export_stream(DataOutput(), connection, chosen, format, of_records=records)
    if to_file and as_json:
        print_json({"path": str(target), "format": format, "exported": count})
    elif to_file:
        say(f"Exported {counted(count, 'record' if records else 'page')} to {target}.")


def _export_opml(project: Project, target: Path | None, site: str | None, as_json: bool) -> None:
    from siteseek.files import replacing
    from siteseek.watching.opml import opml_of

    content, count = opml_of(project, site)
    if not target:
        click.echo(content, nl=False)
        return
    with replacing(target, project.db) as partial:
        partial.write_bytes(gzip.compress(content) if target.suffix == ".gz" else content)
    if as_json:
        print_json({"path": str(target), "format": "opml", "exported": count})
    else:
        say(f"Exported {counted(count, 'seed')} to {target}.")


def _format_of(target: Path) -> Format | Literal["opml"]:
    if target.name.lower() in ("llms.txt", "llms-full.txt"):
        return "llms-full" if "full" in target.name.lower() else "llms"
    suffix = Path(target.name.lower().removesuffix(".gz")).suffix
    if suffix == ".opml":
        return "opml"
    if suffix not in _FORMATS_BY_SUFFIX:
        raise click.UsageError(f"The name {target} does not tell the format; give --format.")
    return _FORMATS_BY_SUFFIX[suffix]
