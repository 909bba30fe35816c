"""Export of pages and records, in order of URL and from one snapshot, so a job may be running."""

from __future__ import annotations

import codecs
import gzip
import html
import json
import re
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Literal

from siteseek.crawldb.bodies import unpack
from siteseek.crawldb.media import extensions_of
from siteseek.crawldb.rows import Row
from siteseek.files import replacing
from siteseek.parser.markdown.blocks import markdown_of
from siteseek.parser.markdown.front_matter import front_matter
from siteseek.parser.page_json import page_as_json
from siteseek.parser.store import PageRow
from siteseek.parser.stored_blocks import StoredBlocks
from siteseek.remembered import parse_settings
from siteseek.selection import Filter
from siteseek.transfer import llms_txt
from siteseek.transfer.csv_output import Sink, write_csv
from siteseek.transfer.folder_output import write_tree
from siteseek.transfer.items import Stored
from siteseek.transfer.own_folder import refreshing
from siteseek.transfer.warc import write_warc

Format = Literal["jsonl", "csv", "excel", "raw", "warc", "text", "mirror", "markdown", "llms", "llms-full"]

FOLDER_FORMATS = ("text", "mirror", "markdown")
CSV_COLUMNS = (
    "url", "title", "published", "published_from", "breadcrumb",
    "description", "author", "source", "language", "canonical", "text",
)  # fmt: skip

_RAW_SEPARATORS = re.compile(r"[\x03\n\r\x0b\x0c\x1c-\x1e\x85\u2028\u2029]+")  # all that may be read as a line's end
_UNICODE_LINE_ENDS = re.compile(r"[\x85\u2028\u2029]")  # JSON allows them bare, but some readers split there


def export_to(
    target: Path, connection: sqlite3.Connection, database: Path, chosen: Filter, format: Format, *, of_records: bool
) -> int:
    """Returns the number of pages or records."""
    if format in FOLDER_FORMATS:
        with refreshing(target, format) as folder:
            return _export_folder(folder, connection, chosen, format)
    compress = target.suffix.lower() == ".gz"
    with replacing(target, database) as partial, partial.open("wb") as file:
        if format == "warc":  # its records are compressed one by one, so that readers can seek
            return write_warc(file, _bodies(connection, chosen), compress=compress)
        with gzip.GzipFile("", "wb", 6, file) if compress else nullcontext(file) as out:
            if format == "csv":
                out.write(codecs.BOM_UTF8)  # without it, Excel garbles Chinese
            return export_stream(out, connection, chosen, format, of_records=of_records)


def export_stream(
    out: Sink, connection: sqlite3.Connection, chosen: Filter, format: Format, *, of_records: bool
) -> int:
    if of_records:
        return _export_records(out, connection, chosen, format)
    if format == "warc":
        return write_warc(out, _bodies(connection, chosen), compress=False)
    if format in ("llms", "llms-full"):
        return _export_for_models(out, connection, chosen, is_full=format == "llms-full")
    if format in ("csv", "excel"):
        return write_csv(out, CSV_COLUMNS, pages(connection, chosen), for_excel=format == "excel")
    return _write_lines(out, map(_raw_line if format == "raw" else _json_line, pages(connection, chosen)))


def _export_folder(folder: Path, connection: sqlite3.Connection, chosen: Filter, format: Format) -> int:
    if format == "mirror":
        bodies = _bodies(connection, chosen)
        return write_tree(folder, ((one.url, extensions_of(one.content_type), one.content) for one in bodies))
    if format == "markdown":
        files = ((row.url, front_matter(row) + text) for row, text in _markdown(connection, chosen))
        return write_tree(folder, ((url, (".md",), text.encode()) for url, text in files))
    texts = ((one["url"], "{title}\n{url}\n\n{text}\n".format_map(one)) for one in pages(connection, chosen))
    return write_tree(folder, ((url, (".txt",), text.encode()) for url, text in texts))


def _export_for_models(out: Sink, connection: sqlite3.Connection, chosen: Filter, *, is_full: bool) -> int:
    site = "coalesce((SELECT name FROM sites WHERE sites.id = site_id), urls.host)"
    found = _select(connection, chosen, f"urls.id, {site}, urls.url, title, description, depth", "pages USING (id)")
    by_id = {page_id: llms_txt.Entry(*values) for page_id, *values in found}
    copies = _copies(connection, by_id)
    entries = [entry for page_id, entry in by_id.items() if page_id not in copies]
    if not is_full:
        out.write(llms_txt.llms_txt(entries).encode())
        return len(entries)
    out.write(llms_txt.heading(entries).encode())
    texts = ((row.url, text) for row, text in _markdown(connection, chosen) if row.id not in copies)
    return _write_lines(out, (f"\n---\n\nSource: <{url}>\n\n{text.rstrip()}" for url, text in texts))


def _copies(connection: sqlite3.Connection, entries: dict[int, llms_txt.Entry]) -> set[int]:
    import numpy as np  # the other formats do without it

    from siteseek.indexer.grouping.copies import copies_among
    from siteseek.indexer.grouping.groups import group_pages
    from siteseek.indexer.segments import live_facts

    page_ids, facts = live_facts(connection)
    listed = ((page_id, entry.site, entry.url, entry.depth) for page_id, entry in entries.items())
    return copies_among(listed, page_ids, group_pages(facts, np.ones(len(facts), bool)))


def _markdown(connection: sqlite3.Connection, chosen: Filter) -> Iterator[tuple[PageRow, str]]:
    stored = StoredBlocks(connection, parse_settings(connection))
    return ((row, markdown_of(stored.page(row))) for row in _page_rows(connection, chosen))


def _export_records(out: Sink, connection: sqlite3.Connection, chosen: Filter, format: Format) -> int:
    """In CSV each field has a column, and a nested one is JSON."""
    if format == "jsonl":
        return _write_lines(out, map(_json_line, records(connection, chosen)))

    def flat() -> Iterator[Row]:
        for one in records(connection, chosen):
            yield {"page_url": one["url"], "record": one["name"]} | one["data"]

    names = dict.fromkeys(name for row in flat() for name in row)
    return write_csv(out, list(names or ("page_url", "record")), flat(), for_excel=format == "excel")


def pages(connection: sqlite3.Connection, chosen: Filter) -> Iterator[Row]:
    return map(page_as_json, _page_rows(connection, chosen))


def _page_rows(connection: sqlite3.Connection, chosen: Filter) -> Iterator[PageRow]:
    columns = ", ".join(f"pages.{name}" for name in PageRow._fields)
    return map(PageRow._make, _select(connection, chosen, columns, "pages USING (id)"))


def records(connection: sqlite3.Connection, chosen: Filter) -> Iterator[Row]:
    found = _select(connection, chosen, "url, name, data", "records ON url_id = id", ", position")
    return ({"url": url, "name": name, "data": json.loads(data)} for url, name, data in found)


def _bodies(connection: sqlite3.Connection, chosen: Filter) -> Iterator[Stored]:
    for url, content, content_type, headers, fetched_at, title, text in _select(
        connection,
        chosen,
        "urls.url, content, content_type, headers, fetched_at, title, iif(content IS NULL, text, '')",
        "pages USING (id) LEFT JOIN bodies ON bodies.id = body_id",
    ):
        if content is None:  # it was imported as text
            yield Stored(url, _as_html(title, text), "text/html; charset=utf-8", [], fetched_at)
        else:
            yield Stored(url, unpack(content), content_type, json.loads(headers or "[]"), fetched_at)


def _select(connection: sqlite3.Connection, chosen: Filter, columns: str, join: str, then: str = "") -> sqlite3.Cursor:
    condition, values = chosen.as_sql(connection)
    sql = f"SELECT {columns} FROM urls CROSS JOIN {join} WHERE {condition} ORDER BY urls.url{then}"
    return connection.execute(sql, values)


def _as_html(title: str, text: str) -> bytes:
    paragraphs = "".join(f"<p>{html.escape(line)}</p>\n" for line in text.splitlines())
    return f'<!doctype html>\n<meta charset="utf-8">\n<title>{html.escape(title)}</title>\n{paragraphs}'.encode()


def _json_line(row: Row) -> str:
    return _UNICODE_LINE_ENDS.sub(lambda end: f"\\u{ord(end[0]):04x}", json.dumps(row, ensure_ascii=False))


def _raw_line(page: Row) -> str:
    return "\x03".join(_RAW_SEPARATORS.sub(" ", page[key]) for key in ("title", "text", "url"))


def _write_lines(out: Sink, lines: Iterable[str]) -> int:
    count = 0
    for line in lines:
        out.write(f"{line}\n".encode())
        count += 1
    return count
