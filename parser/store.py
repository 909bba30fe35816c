"""Writing `pages`, and the `changes` that tell what each run did to them."""

from __future__ import annotations

import hashlib
import json
import sqlite3
from collections.abc import Iterable, Sequence, Set
from contextlib import suppress
from datetime import datetime, timedelta
from email.utils import parsedate_to_datetime
from functools import lru_cache
from typing import Literal, NamedTuple
from zoneinfo import ZoneInfo

from siteseek.crawldb.bulk import insert_rows
from siteseek.crawldb.times import stamp
from siteseek.parser.language import language_of
from siteseek.parser.page import Page

Cause = Literal["rules", "internal"]  # why a page is derived again from the same body
Version = tuple[str, str] | None  # a title and a text, or no page


class PageRow(NamedTuple):
    id: int
    url: str
    host: str
    title: str
    breadcrumb: str
    published: str | None
    published_offset_minutes: int | None
    published_from: str | None
    language: str
    author: str
    source: str
    canonical: str
    text_hash: int
    description: str
    sections: str
    text: str
    kind: str = "page"
    found_on: str = ""
    keywords: str = ""
    side_text: str = ""


_COLUMNS = ", ".join(PageRow._fields)
_IDS = "(SELECT value FROM json_each(?))"


def page_row(
    url_id: int,
    url: str,
    host: str,
    page: Page,
    *,
    last_modified: str | None,
    first_fetched_at: str | None,
    time_zone: str = "",
) -> PageRow:
    """The page as a row of `pages`. `time_zone` applies to a date that the page states without a zone."""
    published = page.published
    if published and time_zone and not published.tzinfo:
        published = published.replace(tzinfo=ZoneInfo(time_zone))
    text, sections = page.text, page.sections
    return PageRow(
        url_id,
        url,
        host,
        page.title,
        " > ".join(page.breadcrumb),
        *_publication(published, last_modified, first_fetched_at),
        language_of(page.language, page.title, text),
        page.author,
        page.source,
        page.canonical,
        hash_of_text(page.title, text),
        page.description,
        json.dumps(sections, ensure_ascii=False) if sections else "[]",
        text,
        page.kind,
        keywords=page.keywords,
        side_text=page.side_text,
    )


def hash_of_text(title: str, text: str) -> int:
    return int.from_bytes(hashlib.sha256((text or title).encode()).digest()[:8], signed=True)


@lru_cache(maxsize=256)  # the files of a site that is built in one go share their dates
def _from_http(date: str) -> str:
    return stamp(parsedate_to_datetime(date))


def _publication(
    stated: datetime | None, last_modified: str | None, first_fetched_at: str | None
) -> tuple[str | None, int | None, str | None]:
    with suppress(ValueError, OverflowError):
        if stated:
            offset = stated.utcoffset()
            return stamp(stated), None if offset is None else offset // timedelta(minutes=1), "page"
        if last_modified:
            return _from_http(last_modified), None, "last_modified"
    return first_fetched_at, None, "first_fetch" if first_fetched_at else None


def put_pages(
    connection: sqlite3.Connection, run_id: int, rows: Sequence[PageRow], watched_alone: Set[int] = frozenset()
) -> None:
    """Store the pages, whose ids must be distinct. An unchanged page is not written, and so not reindexed."""
    stored = connection.execute(f"SELECT {_COLUMNS} FROM pages WHERE id IN {_IDS}", (_ids(r.id for r in rows),))
    old = {row[0]: PageRow(*row) for row in stored}
    rows = [row for row in rows if row.id not in old or _comparable(row) != _comparable(old[row.id])]
    insert_rows(
        connection,
        f"""INSERT INTO pages ({_COLUMNS}) VALUES {{}}
            ON CONFLICT DO UPDATE SET {", ".join(f"{name} = excluded.{name}" for name in PageRow._fields[3:])}""",
        rows,
    )
    steps = {row.id: (_version(old.get(row.id)), _version(row)) for row in rows}
    # A list's text lacks its entries, so it cannot be compared with that of any other kind.
    lists = {row.id for row in (*rows, *old.values()) if row.kind == "list"} - watched_alone
    _note_changes(connection, run_id, steps, lists, {row.id: row.side_text for row in old.values()})


def remove_pages(connection: sqlite3.Connection, run_id: int, url_ids: Iterable[int]) -> None:
    removed = connection.execute(
        f"DELETE FROM pages WHERE id IN {_IDS} RETURNING id, title, text, side_text, kind, language, published",
        (_ids(url_ids),),
    ).fetchall()
    steps: dict[int, tuple[Version, Version]] = {url_id: ((title, text), None) for url_id, title, text, *_ in removed}
    lists = {url_id for url_id, _, _, _, kind, *_ in removed if kind == "list"}
    _note_changes(connection, run_id, steps, lists, {url_id: side_text for url_id, _, _, side_text, *_ in removed})
    connection.executemany(
        "UPDATE changes SET old_kind = ?, old_language = ?, old_published = ? WHERE run_id = ? AND url_id = ?",
        [(*facts, run_id, url_id) for url_id, _, _, _, *facts in removed],
    )


def expect_reparse(connection: sqlite3.Connection, cause: Cause, url_ids: Iterable[int] | None = None) -> None:
    """Record that these pages (by default all) are about to be derived again from the same bodies."""
    connection.execute(
        f"""INSERT OR IGNORE INTO reparsing (url_id, body_id, cause)
            SELECT url_id, body_id, ? FROM drafts WHERE url_id NOT IN (SELECT url_id FROM page_queue)
            {"" if url_ids is None else f"AND url_id IN {_IDS}"}""",
        (cause,) if url_ids is None else (cause, _ids(url_ids)),
    )


def _note_changes(
    connection: sqlite3.Connection,
    run_id: int,
    steps: dict[int, tuple[Version, Version]],
    lists: Set[int],
    old_side_texts: dict[int, str],
) -> None:
    """Write the `changes` rows.

    A page may be written twice in a run, as its template settles, so only the net effect is kept.
    """
    causes = dict(
        connection.execute(
            f"SELECT url_id, cause FROM reparsing JOIN drafts USING (url_id, body_id) WHERE url_id IN {_IDS}",
            (_ids(steps),),
        )
    )
    earlier = connection.execute(
        f"""DELETE FROM changes WHERE run_id = ? AND url_id IN {_IDS}
            RETURNING url_id, old_title, old_text, old_side_text, by_rules""",
        (run_id, _ids(steps)),
    )
    for url_id, title, text, side_text, by_rules in earlier.fetchall():
        old_side_texts[url_id] = side_text
        steps[url_id] = (None if text is None else (title, text), steps[url_id][1])
        if causes.pop(url_id, None) and by_rules:
            causes[url_id] = "rules"
    noted, replaced = [], []
    for url_id, (old, new) in steps.items():
        if old == new:
            continue
        if causes.get(url_id) == "internal" or (old and new and url_id in lists):  # a list's rolling is no change
            replaced += [(url_id, *old)] if old else []
        else:
            change = "changed" if old and new else "new" if new else "removed"
            before = (*old, old_side_texts[url_id]) if old else (None, None, None)
            noted.append((run_id, url_id, change, *before, url_id in causes, url_id in lists))
    insert_rows(
        connection,
        "INSERT INTO changes (run_id, url_id, change, old_title, old_text, old_side_text, by_rules, of_list) VALUES {}",
        noted,
    )
    connection.executemany(
        """UPDATE changes SET new_title = ?2, new_text = ?3 WHERE url_id = ?1 AND new_text IS NULL AND NOT of_list
           AND change != 'removed' AND run_id = (SELECT max(run_id) FROM changes WHERE url_id = ?1)""",
        replaced,
    )


def _comparable(row: PageRow) -> PageRow:
    """The row for comparison, without a fallback date. A nightly build gives every page a new Last-Modified."""
    return row if row.published_from == "page" else row._replace(published=None, published_from=None)


def _version(row: PageRow | None) -> Version:
    return (row.title, row.text) if row else None


def _ids(url_ids: Iterable[int]) -> str:
    return json.dumps(list(url_ids))
