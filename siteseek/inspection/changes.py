"""The pages that runs added, changed or removed."""

from __future__ import annotations

import re
import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo
from typing import TYPE_CHECKING

from siteseek.crawldb.errors import UsageError
from siteseek.crawldb.rows import Row, column
from siteseek.crawldb.times import stamp
from siteseek.news import versions
from siteseek.news.items import Item, items_of_runs
from siteseek.news.selecting import Interest
from siteseek.searcher.query.sites import named_sites, unknown_sites
from siteseek.selection import known_site

if TYPE_CHECKING:
    from siteseek.searcher.text_query import TextQuery

_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_DAYS_AGO = {"today": 0, "yesterday": 1}


def list_changes(
    connection: sqlite3.Connection,
    *,
    run: int | None = None,
    since: datetime | None = None,
    site: str | None = None,
    query: TextQuery | None = None,
    only_news: bool = False,
    diff: bool = False,
    newest_first: bool = False,
) -> Iterator[Row]:
    """The changes of one run, or of every run since a time. The default is the last run, or the site's last run."""
    site = known_site(connection, site) if site else None
    if since:
        run_ids = runs_since(connection, since)
    elif run is None:
        run_ids = (site and last_run_of_site(connection, site)) or last_run(connection)
    elif not (run_ids := column(connection, "SELECT id FROM runs WHERE id = ?", (run,))):
        raise UsageError(f'There is no run {run}; `siteseek sql "select * from runs"` lists them.')
    items = items_of_runs(connection, sorted(run_ids, reverse=newest_first), site=site, only_news=only_news)
    interest = Interest(query)
    return (as_row(item, diff=diff) for item in filter(interest.wants if only_news else interest.matches, items))


def runs_since(connection: sqlite3.Connection, since: datetime) -> list[int]:
    return column(connection, "SELECT id FROM runs WHERE updated_at >= ? ORDER BY id", (stamp(since),))


def last_run(connection: sqlite3.Connection) -> list[int]:
    """The id of the last run that could have changed a page, if there is one. `index` and `compact` cannot."""
    return column(
        connection,
        """SELECT id FROM runs
           WHERE command IN ('run', 'parse', 'import') AND state != 'refused'
              OR EXISTS (SELECT 1 FROM changes WHERE run_id = id)
           ORDER BY id DESC LIMIT 1""",
    )


def last_run_of_site(connection: sqlite3.Connection, site: str) -> list[int]:
    """The id of the last run that crawled the site or host, or that changed one of its pages, as an import does."""
    (run_id,) = column(
        connection,
        """WITH own AS (SELECT id, site_id, state FROM urls
                        WHERE host = ?1 OR site_id = (SELECT id FROM sites WHERE name = ?1))
           SELECT max(run_id) FROM (
               SELECT last_run_id AS run_id FROM sites WHERE name = ?1
                 OR ?1 NOT IN (SELECT name FROM sites) AND id IN (SELECT site_id FROM own WHERE state != 'skipped')
               UNION ALL SELECT max(run_id) FROM changes WHERE url_id IN (SELECT id FROM own))""",
        (site,),
    )
    return [run_id] if run_id else []


def check_sites_in(connection: sqlite3.Connection, query: str) -> None:
    """Raises for a `site:` that names no site, as --site does."""
    for name in unknown_sites(connection, named_sites(query)):
        known_site(connection, name)  # one that was removed still has its changes


def as_row(item: Item, *, diff: bool) -> Row:
    row = {
        "url": item.url,
        "change": item.stored_change,
        "title": item.title,
        "run": item.run_id,
        "at": item.at,
        "verdict": item.verdict,
    }
    return row | {"diff": item.diff} if diff else row


def diff_of(connection: sqlite3.Connection, url: str, run_id: int) -> str:
    """A unified diff with no file names. The title is the first line, and each paragraph is a line."""
    (url_id,) = column(connection, "SELECT id FROM urls WHERE url = ?", (url,))
    return versions.diff_of(connection, url_id, run_id)


def parse_since(text: str, zone: tzinfo = UTC) -> datetime:
    """An age such as 12h or 7d, today or yesterday, or a date with or without a time."""
    if (days := _DAYS_AGO.get(text.strip().lower())) is not None:
        text = str(datetime.now(zone).date() - timedelta(days))
    with suppress(ValueError, OverflowError):
        if age := re.fullmatch(r"([\d.]+) ?([mhdw])", text.strip().lower()):
            return datetime.now(UTC) - timedelta(**{_UNITS[age[2]]: float(age[1])})
        moment = datetime.fromisoformat(text.strip())
        return moment.replace(tzinfo=moment.tzinfo or zone).astimezone(UTC)
    raise UsageError(f'"{text}" is not a time; write one like 12h, 7d, yesterday, 2025-03-05 or "2025-03-05 18:00".')
