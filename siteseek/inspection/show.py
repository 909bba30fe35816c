"""All that is stored about one URL."""

from __future__ import annotations

import json
import sqlite3

from siteseek.crawldb.bodies import unpack
from siteseek.crawldb.errors import NotStored
from siteseek.crawldb.rows import Row, column, one_row, rows
from siteseek.inspection.changes import as_row
from siteseek.inspection.groups import describe_group
from siteseek.inspection.sections import names_section, span_of
from siteseek.news.items import history_of
from siteseek.parser.page import Page
from siteseek.parser.page_json import StoredPage, as_stored_page, page_as_json
from siteseek.parser.store import PageRow
from siteseek.remembered import parse_settings
from siteseek.selection import stored_spelling

MAX_LISTED = 100


def show(connection: sqlite3.Connection, typed_url: str, limit: int = MAX_LISTED) -> Row:
    """Each list is cut at `limit`, and `counts` has their whole lengths. History comes newest first."""
    url_id = _id_of(connection, typed_url)
    values = {"id": url_id, "limit": limit}
    report = next(
        rows(
            connection,
            """SELECT url, name AS site, state, reason, error, detail, status, depth,
                      first_fetched_at, fetched_at, headers
               FROM urls LEFT JOIN sites ON sites.id = site_id WHERE urls.id = :id""",
            values,
        )
    )
    page = connection.execute(f"SELECT {', '.join(PageRow._fields)} FROM pages WHERE id = :id", values).fetchone()
    report |= {
        "headers": json.loads(report["headers"] or "[]"),
        "body": one_row(
            connection,
            """SELECT hash, content_type, size, length(content) AS stored_size
               FROM urls JOIN bodies ON bodies.id = body_id WHERE urls.id = :id""",
            values,
        ),
        "page": page and page_as_json(PageRow(*page)),
    }
    lists = {
        "fetches": "SELECT run_id AS run, at, status, size, duration_ms, error, detail FROM fetches"
        " WHERE url_id = :id ORDER BY id DESC",
        "links_in": "SELECT url, kind, text FROM links JOIN urls ON id = from_id WHERE to_id = :id ORDER BY from_id",
        "links_out": "SELECT url, kind, text, state FROM links JOIN urls ON id = to_id"
        " WHERE from_id = :id ORDER BY url",
        "records": "SELECT name, data FROM records WHERE url_id = :id ORDER BY position",
    }
    counts = {}
    for name, sql in lists.items():
        report[name] = list(rows(connection, f"{sql} LIMIT :limit", values))
        (counts[name],) = column(connection, f"SELECT count(*) FROM ({sql})", values)
    history = history_of(connection, url_id)
    report["changes"], counts["changes"] = [as_row(item, diff=True) for item in history[:limit]], len(history)
    for record in report["records"]:
        record["data"] = json.loads(record["data"])
    group, duplicates = describe_group(connection, url_id, report["url"])
    counts["duplicates"] = len(duplicates)
    return report | {"group": group, "duplicates": duplicates[:limit], "counts": counts}


def stored_version(connection: sqlite3.Connection, typed_url: str, run_id: int) -> Row:
    """The page as that run left it, or as it was last if it was gone by then."""
    for item in history_of(connection, _id_of(connection, typed_url)):
        if item.run_id <= run_id and (version := item.new or item.old):
            return {"url": item.url, "run": item.run_id, "at": item.at, **version._asdict()}
    raise NotStored(f"No version of {typed_url} is stored for run {run_id}; `siteseek show` lists its changes.")


def stored_page(connection: sqlite3.Connection, typed_url: str) -> StoredPage:
    from siteseek.parser.markdown.blocks import markdown_of

    row, page = stored_blocks(connection, typed_url)
    return as_stored_page(row, markdown_of(page))


def stored_blocks(connection: sqlite3.Connection, typed_url: str) -> tuple[PageRow, Page]:
    from siteseek.parser.stored_blocks import StoredBlocks  # the rest of `show` does without the parser

    row = stored_row(connection, typed_url)
    return row, StoredBlocks(connection, parse_settings(connection)).page(row)


def stored_row(connection: sqlite3.Connection, typed_url: str) -> PageRow:
    select = f"SELECT {', '.join(PageRow._fields)} FROM pages WHERE id = ?"
    if not (found := connection.execute(select, (_id_of(connection, typed_url),)).fetchone()):
        raise NotStored(f"{typed_url} has no text; `siteseek why` with that URL tells why.")
    return PageRow(*found)


def stored_section(connection: sqlite3.Connection, typed_url: str) -> Row | None:
    """The section that the URL's fragment leads to, with its subsections. None if the URL names no section."""
    from siteseek.parser.markdown.blocks import markdown_of

    if "#" not in typed_url or not names_section(stored_row(connection, typed_url), typed_url):
        return None
    row, page = stored_blocks(connection, typed_url)
    if not (span := span_of(connection, row, typed_url)):
        raise NotStored(f"{row.url} has no such section; leave out the anchor for all of the page.")
    start, end = span
    return {"start": start, "end": end, "text": row.text[start:end].rstrip(), "markdown": markdown_of(page, start, end)}


def stored_body(connection: sqlite3.Connection, typed_url: str) -> tuple[bytes, str]:
    """The bytes as the server sent them, and their content type."""
    found = connection.execute(
        """SELECT content, content_type FROM urls JOIN bodies ON bodies.id = body_id
           WHERE urls.id = ? AND content IS NOT NULL""",
        (_id_of(connection, typed_url),),
    ).fetchone()
    if not found:
        raise NotStored(f"No body is stored for {typed_url}; `siteseek why` with that URL tells what became of it.")
    return unpack(found[0]), found[1]


def _id_of(connection: sqlite3.Connection, typed_url: str) -> int:
    url = stored_spelling(connection, typed_url.partition(":~:")[0])
    if not (ids := column(connection, "SELECT id FROM urls WHERE url = ?", (url,))):
        raise NotStored(f"{url} was never seen; `siteseek why` with that URL tells why.")
    return int(ids[0])
