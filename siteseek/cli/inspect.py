"""Questions whose answer is a list: `pages`, `broken`, `changes` and `sql`."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from itertools import chain, islice
from typing import Any

import click

from siteseek.cli.filters import NUMBER, site_option, url_option
from siteseek.cli.options import command
from siteseek.cli.output import say
from siteseek.cli.tables import Form, Row, print_rows, row_options
from siteseek.config import Project
from siteseek.crawldb.connections import reading
from siteseek.crawldb.wording import counted, printable
from siteseek.crawler.states import Failure, Skip, State
from siteseek.jobs.logs import logging_to_user

SOURCES_SHOWN = 3

_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


@command()
@site_option
@url_option
@click.option("--title", metavar="TEXT", help="Only titles that contain this.")
@click.option("--language", metavar="CODE", help="Only pages in this language, such as zh.")
@click.option("--depth", type=NUMBER, metavar="N", help="Only pages at most N links from a seed.")
@click.option(
    "--state",
    type=click.Choice(["any", *map(str, State)]),
    metavar="WORD",
    help=f"URLs in this state: any, {', '.join(State)}.",
)
@click.option(
    "--reason",
    type=click.Choice([*map(str, Skip), *map(str, Failure)]),
    metavar="WORD",
    help="URLs skipped or failed for this reason, as `status` names it.",
)
@click.option("--status", type=NUMBER, metavar="CODE", help="URLs that last answered with this HTTP status.")
@click.option(
    "--sort", type=click.Choice(["url", "depth", "published", "characters"]), default="url", show_default=True
)
@click.option("--limit", type=NUMBER, metavar="N", help="At most this many.")
@row_options
def pages(project: Project, sort: str, limit: int | None, form: Form, **conditions: Any) -> None:
    """List the searchable pages, or the URLs in some state.

    \b
      siteseek pages --url /tutorial/
      siteseek pages --sort characters --limit 20
      siteseek pages --reason robots --csv
    """
    from siteseek.inspection.pages import list_pages
    from siteseek.selection import Filter

    chosen = Filter(**conditions)
    names = ["url", "title", "state", "reason", "status", "depth", "published", "characters", "fetched_at"]
    if form == "table":
        names = [
            "url",
            *([sort] if sort != "url" else []),
            *(["title"] if chosen.is_of_pages else ["state", "reason", "status"]),
        ]
    with reading(project.db) as connection:
        print_rows(form, names, list_pages(connection, chosen, sort, limit), if_none="No pages match.")


@command()
@site_option
@click.option("--new", "only_new", is_flag=True, help="Only links that first failed in the last run.")
@click.option("--external", is_flag=True, help="Also test the links that lead outside the crawled sites.")
@click.option(
    "--sources", type=NUMBER, metavar="N", help="Linking pages to name for each.  [default: 3; 100 in JSON and CSV]"
)
@click.option("--anchors/--no-anchors", default=True, help="Also list links to an anchor that their page lacks.")
@click.option("--check", is_flag=True, help="Exit with 1 if any link is broken.")
@row_options
def broken(
    project: Project,
    site: str | None,
    only_new: bool,
    external: bool,
    sources: int | None,
    anchors: bool,
    check: bool,
    form: Form,
) -> None:
    """List the links that lead nowhere, grouped by target.

    \b
      siteseek broken
      siteseek broken --new --json
      siteseek broken --check
      siteseek broken --external --csv > broken.csv
    """
    from siteseek.inspection.anchors import missing_anchors
    from siteseek.inspection.broken import MAX_SOURCES, broken_links, broken_outside, has_untested_links

    if only_new and external:
        raise click.UsageError("Choose one of --new and --external: tests of outside links are not remembered.")
    if sources is None:
        sources = SOURCES_SHOWN if form == "table" else MAX_SOURCES

    def inside() -> Iterable[Row]:
        with reading(project.db) as connection:
            yield from broken_links(connection, site=site, only_new=only_new, sources=sources)
            if anchors and not only_new:
                yield from missing_anchors(connection, site, sources)

    targets = chain(inside(), broken_outside(project, site=site, sources=sources) if external else ())
    with logging_to_user(project.config.log):
        first = list(islice(targets, 1))
        targets = chain(first, targets)
        if form != "table":
            print_rows(form, ("url", "status", "error", "detail", "since", "new", "links", "linked_from"), targets)
        elif count := sum(map(_print_broken, targets)):
            say(f"{counted(count, 'broken URL')}.")
        else:
            say("No new broken links." if only_new else "No broken links.")
    with reading(project.db) as connection:
        if form == "table" and not site and has_untested_links(connection):
            say("Links on imported pages are not tested; crawl their site to test them.")
    if check and first:
        sys.exit(1)


def _print_broken(target: Row) -> int:
    is_http = target["error"] == "http"
    cause = click.style(str(target["status"] if is_http else target["error"]), fg="red")
    click.echo(f"{cause}  {click.style(printable(target['url']), bold=True)}{'  (new)' if target['new'] else ''}")
    if not is_http and target["detail"]:
        say(f"     {target['detail']}")
    for url in target["redirected_from"]:
        say(f"     by a redirect from {url}")
    for url in target["linked_from"]:
        say(f"     on {url}")
    if more := target["links"] - len(target["linked_from"]):
        say(f"     and on {more:,} more")
    return 1


@command()
@site_option
@click.option("--since", metavar="WHEN", help="Every run since then: 12h, 7d, yesterday, or a date and time.")
@click.option("--run", type=NUMBER, metavar="ID", help="Show this run.  [default: the last]")
@click.option("--query", metavar="QUERY", help="Only pages that match it, and edits that touch one of its words.")
@click.option("--news", is_flag=True, help="Leave out first crawls, moves and copies, as alerts and the digest do.")
@click.option("--diff", is_flag=True, help="Show how the text changed.")
@row_options
def changes(
    project: Project,
    site: str | None,
    since: str | None,
    run: int | None,
    query: str | None,
    news: bool,
    diff: bool,
    form: Form,
) -> None:
    """List the pages that the last run added, changed or removed.

    \b
      siteseek changes --diff
      siteseek changes --since 7d --news --query heating --csv
    """
    from siteseek.inspection.changes import check_sites_in, list_changes, parse_since
    from siteseek.jobs.schedule import time_zone
    from siteseek.news.selecting import read_query

    if since and run is not None:
        raise click.UsageError("Choose one of --since and --run.")
    moment = parse_since(since, time_zone(project.config)) if since else None
    text_query = read_query(project.db, project.config, query) if query else None
    with reading(project.db) as connection:
        check_sites_in(connection, query or "")
        found = list_changes(connection, run=run, since=moment, site=site, query=text_query, only_news=news, diff=diff)
        if form != "table":
            print_rows(form, ["url", "change", "title", "run", "at", *(["diff"] if diff else []), "verdict"], found)
        elif not diff:
            print_rows(
                form, [*(["at"] if since else []), "change", "verdict", "url", "title"], found, if_none="No changes."
            )
        elif not sum(map(_print_diff, found)):
            say("No changes.")


def _print_diff(change: Row) -> int:
    verdict = "" if change["verdict"] in (None, "news") else f"  ({change['verdict']})"
    click.secho(printable(f"{change['change']}  {change['url']}  {change['at']}{verdict}"), bold=True)
    for line in change["diff"].splitlines():
        click.secho(printable(line), fg=_DIFF_COLOURS.get(line[:1]))
    say()
    return 1


@command()
@click.argument("query")
@row_options
def sql(project: Project, query: str, form: Form) -> None:
    """Run one read-only SQL query.

    docs/database.md describes the tables.

    \b
      siteseek sql "select host, count(*) from pages group by host"
      siteseek sql "select url, title from pages" --csv > pages.csv
      siteseek sql "pragma table_info(urls)"
    """
    from siteseek.inspection.sql import query as run_query

    with run_query(project.db, query) as (names, rows):
        print_rows(form, names, rows)
