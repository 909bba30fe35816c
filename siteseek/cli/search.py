"""`search` and `terms`."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from dataclasses import asdict
from datetime import UTC, tzinfo
from shutil import get_terminal_size
from typing import TYPE_CHECKING, Literal
from unicodedata import east_asian_width

import click

from siteseek.cli.filters import NUMBER, site_option
from siteseek.cli.options import command
from siteseek.cli.output import print_json, say
from siteseek.cli.sharding import Cluster, cluster_options, readers_of
from siteseek.cli.tables import Form, limit_option, print_rows, row_options
from siteseek.config import Project
from siteseek.crawldb.errors import UsageError
from siteseek.crawldb.times import day_of, zone_named
from siteseek.crawldb.wording import counted, printable

if TYPE_CHECKING:
    from siteseek.searcher.results import Hit, Results, Span

MAX_NAMED_WORDS = 10
CSV_COLUMNS = ("title", "url", "day", "published", "section", "section_url", "snippet", "score", "found_on")

# A word or one Chinese character, with the brackets, colour codes, marks and spaces that belong to it.
_UNBROKEN = r"[「（《“]*(?:[^ \u2e80-\uffff]+|.)(?:\x1b\[[\d;]*m|[ ，。、；：？！）」》”…])*"


# Unknown options pass as words, so that `siteseek search tea -green` needs no quotes.
@command(context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]})
@click.argument("query", nargs=-1, required=True)
@click.option("--offset", type=NUMBER, default=0, help="Hits to skip, for later pages.")
@click.option("--all", "every_word", is_flag=True, help="Only pages with every word.")
@site_option
@click.option("--sort", type=click.Choice(["relevance", "date"]), default="relevance", show_default=True)
@click.option("--count-sites", is_flag=True, help="Count the matching pages of each site.")
@click.option("--explain", is_flag=True, help="Show the parts of each score.")
@row_options
@limit_option("Hits", 10)
@cluster_options
def search(
    project: Project,
    cluster: Cluster | None,
    form: Form,
    query: tuple[str, ...],
    limit: int,
    offset: int,
    every_word: bool,
    site: str | None,
    sort: Literal["relevance", "date"],
    count_sites: bool,
    explain: bool,
) -> None:
    """Find pages, best first.

    \b
      siteseek search "lock free queue"
      siteseek search 如何插入页码
      siteseek search '"shared memory" -windows title:alloc* after:2024'
    """
    from siteseek.api.searching import Index

    if query == ("-h",):  # it is not an option here, for the sake of `search ls -h` and `search tea -herbal`
        click.echo(click.get_current_context().get_help())
        return
    if len(query) > 1 and (flags := [word for word in query if word.startswith("--")]):
        raise click.UsageError(f"No such option: {flags[0]}. To search for it, put the whole query in quotes.")
    with readers_of(project, cluster) as shards, Index(project.db, project.config, shards) as index:
        results = index.search(
            " ".join(query),
            limit,
            cache=False,
            offset=offset,
            all=every_word,
            sort=sort,
            explain=explain,
            count_sites=count_sites,
            site=site or "",
        )
        if site in results.unknown_sites:
            raise UsageError(f'There is no site or host "{site}"; `siteseek status` lists the sites.')
        zone = zone_named(project.config.time_zone)
        if form == "json":
            print_json(results.to_json())
        elif form != "table":
            rows = (asdict(hit) | {"day": hit.published and day_of(hit.published, zone)} for hit in results.hits)
            print_rows(form, CSV_COLUMNS, rows)
            for note in _notes_on(results):
                click.echo(printable(note), err=True)
        elif results.total or index.page_count():
            print_results(results, offset, zone)
        else:
            say(f"{project.db} has no searchable pages yet; `siteseek status` tells why.")


def _notes_on(results: Results) -> Iterator[str]:
    """How the hits may differ from what was asked for."""
    if results.partial:
        yield "A shard did not answer, so pages may be missing."
    if results.warning:
        yield results.warning
    for name in results.unknown_sites:
        yield f'There is no site or host "{name}"; `siteseek status` lists the sites.'
    if results.unmatched:
        more = len(results.unmatched[MAX_NAMED_WORDS:])
        yield f"No page has: {', '.join(results.unmatched[:MAX_NAMED_WORDS])}" + (f" and {more:,} more" if more else "")
    if results.corrected:
        yield f"Showing results for: {results.corrected}"
    if results.suggestion:
        yield f"Did you mean: {results.suggestion}"


def print_results(results: Results, offset: int = 0, zone: tzinfo = UTC) -> None:
    for note in _notes_on(results):
        say(note)
    count = counted(results.total, "page") if results.total else "No pages"
    click.secho(f"{count} ({results.took_ms:.0f} ms)", dim=True)
    for site, pages in (results.sites or {}).items():
        say(f"{pages:8,}  {site}")
    if offset >= results.total > 0:
        say(f"--offset {offset} is past the last of them.")
    for number, hit in enumerate(results.hits, offset + 1):
        _print_hit(number, hit, zone)


def _print_hit(number: int, hit: Hit, zone: tzinfo) -> None:
    title = _marked(hit.title or hit.url, hit.title_highlights, bold=True)
    click.echo(f"\n{number:2}. {title}{printable(f' › {hit.section[:80]}') if hit.section else ''}")
    click.secho(f"    {printable(hit.section_url)}", fg="green")
    if hit.snippet:
        snippet = _marked(hit.snippet, hit.highlights)
        for line in _wrapped(snippet, get_terminal_size().columns - 4) if sys.stdout.isatty() else [snippet]:
            click.echo(f"    {line}")
    notes = [day_of(hit.published, zone)] if hit.published and hit.published_from == "page" else []
    if hit.found_on:
        notes.append(f"attached to {hit.found_on}")
    if not hit.in_main_text:
        notes.append("found outside the main text")
    if hit.missing:
        notes.append(f"missing: {', '.join(hit.missing)}")
    if hit.duplicates:
        more = len(hit.duplicates) - 1
        notes.append(f"also at {hit.duplicates[0]}" + (f" and {more} more" if more else ""))
    if notes:
        click.secho(f"    {printable(' · '.join(notes))}", dim=True)
    if hit.explanation is not None:
        for name, part in [*hit.explanation.items(), ("= score", hit.score)]:
            click.secho(f"    {part:8.3f}  {printable(name)}", dim=True)


def _marked(text: str, spans: list[Span], bold: bool = False) -> str:
    text, pieces, at = printable(text), [], 0
    for begin, end in spans:
        pieces += [
            click.style(text[at:begin], bold=bold),
            click.style(text[begin:end], fg="yellow", bold=True),
        ]
        at = end
    return "".join(pieces) + click.style(text[at:], bold=bold)


def _wrapped(styled: str, columns: int) -> list[str]:
    """`textwrap` would count the colour codes, and take a Chinese character for one column."""
    lines, used = [""], 0
    for piece in re.findall(_UNBROKEN, styled):
        plain = click.unstyle(piece)
        width = sum(1 + (east_asian_width(one) in "WF") for one in plain)
        if used and used + width > columns:
            lines.append("")
            used = 0
        lines[-1] += piece
        used += width
    return lines


@command()
@click.argument("text")
@click.option("--limit", type=NUMBER, default=10, show_default=True, help="Pages to list for each term.")
def terms(project: Project, as_json: bool, text: str, limit: int) -> None:
    """Show how a text is analysed, and its postings, decoded.

    \b
      siteseek terms shared_ptr
      siteseek terms 數據透視表 --limit 3
    """
    from siteseek.searcher.inspection import inspect_terms

    words = inspect_terms(project.db, text, limit)
    if as_json:
        print_json(words)
        return
    if not words:
        say("There are no words in that text.")
    for word in words:
        pieces = f"; pieces {' '.join(word['pieces'])}" if word["pieces"] else ""
        say(f"{word['word']} -> {word['term']}{' (a stop word)' * word['stop_word']}{pieces}; pages: {word['pages']:,}")
        for posting in word["postings"]:
            counts = ", ".join(f"{field} {count}" for field, count in posting["counts"].items() if count)
            positions = " ".join(map(str, posting["positions"][:12])) + (" …" if len(posting["positions"]) > 12 else "")
            say(f"  {posting['url']}\n      {counts}" + (f"; at {positions}" if positions else ""))
