"""Verifying the file, from its B-trees up to its postings. One snapshot is read, so a job may be running."""

from __future__ import annotations

import sqlite3
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from zstandard import ZstdError

from siteseek.crawldb.bodies import hash_of, unpack
from siteseek.crawldb.connections import reading
from siteseek.crawldb.errors import SiteseekError
from siteseek.crawldb.rows import column
from siteseek.indexer.inspection import index_problems
from siteseek.indexer.semantic.vectors import vector_problems

_SETTLED = "urls.id NOT IN (SELECT url_id FROM parse_queue) AND urls.id NOT IN (SELECT url_id FROM page_queue)"
_IS_TEXT = "(state = 'imported' OR urls.id IN (SELECT url_id FROM entries WHERE stands_in)) AND urls.body_id IS NULL"
_DISAGREEMENTS = {
    "URLs whose body was never parsed": "urls.body_id IS NOT drafts.body_id",
    "Parsed bodies with no page": "block_hashes IS NOT NULL AND series IS NULL AND pages.id IS NULL",
    "Pages with no parsed body": f"pages.id IS NOT NULL AND block_hashes IS NULL AND NOT ({_IS_TEXT})",
}


def find_problems(path: Path) -> list[str]:
    try:
        with reading(path) as connection:
            unreadable = file_problems(connection) or _text_problems(connection)
            return unreadable or [*_row_problems(connection), *index_problems(connection), *vector_problems(connection)]
    except SiteseekError as error:
        if getattr(error.__cause__, "sqlite_errorcode", 0) & 0xFF != sqlite3.SQLITE_CORRUPT:
            raise
        # The usual message for a corrupt file recommends `siteseek check`, which is what has just failed.
        raise SiteseekError(
            f"{path} is too damaged to read, as when a copy is cut short; restore a backup, or crawl into a new file."
        ) from error


def file_problems(connection: sqlite3.Connection) -> list[str]:
    """Damage that SQLite itself can see."""
    try:
        found = column(connection, "PRAGMA integrity_check(1)")
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_CORRUPT:
            raise
        found = [str(error)]
    return [f"The file is damaged ({one.splitlines()[-1]})." for one in found if one != "ok"]


def _text_problems(connection: sqlite3.Connection) -> list[str]:
    found: dict[tuple[str, str], list[int]] = {}
    for table, name, row_id, _ in damaged_texts(connection):
        found.setdefault((table, name), []).append(row_id)
    problems = []
    for (table, name), ids in found.items():
        urls = (
            column(connection, "SELECT CAST(url AS BLOB) FROM urls WHERE id = ?", ids[:1]) if table == "pages" else []
        )
        example = urls[0].decode(errors="replace") if urls else f"row {ids[0]}"
        problems.append(f"Cells of {table}.{name} that are not UTF-8 text: {len(ids):,}, such as that of {example}.")
    return problems


def damaged_texts(connection: sqlite3.Connection) -> Iterator[tuple[str, str, int, bytes]]:
    """The table, column, rowid and bytes of each text cell that is not UTF-8. SQLite's own check does not test that."""
    tables = "SELECT name FROM sqlite_schema WHERE type = 'table' AND sql NOT LIKE '%WITHOUT ROWID'"
    for table in column(connection, tables):
        names = column(connection, "SELECT name FROM pragma_table_info(?, 'main') WHERE type = 'TEXT'", (table,))
        cells = "".join(f', CAST("{name}" AS BLOB)' for name in names)
        for row_id, *values in connection.execute(f'SELECT rowid{cells} FROM main."{table}"'):
            for name, raw in zip(names, values, strict=True):
                if raw and not raw.isascii() and raw.decode(errors="replace").encode() != raw:
                    yield table, name, row_id, raw


def _row_problems(connection: sqlite3.Connection) -> Iterator[str]:
    dangling = Counter((table, parent) for table, _, parent, _ in connection.execute("PRAGMA foreign_key_check"))
    for (table, parent), count in dangling.items():
        yield f"Rows of {table} that refer to no row of {parent}: {count:,}."
    if damaged := damaged_bodies(connection):
        yield f"Bodies that do not match their hash: {len(damaged):,}, the first with id {damaged[0]}."
    for fault, condition in _DISAGREEMENTS.items():
        count, url = connection.execute(
            f"""SELECT count(*), min(urls.url) FROM urls
                LEFT JOIN drafts ON url_id = urls.id LEFT JOIN pages ON pages.id = urls.id
                WHERE {condition} AND {_SETTLED}"""
        ).fetchone()
        if count:
            yield f"{fault}: {count:,}, such as {url}."


def damaged_bodies(connection: sqlite3.Connection) -> list[int]:
    bodies = connection.execute("SELECT id, hash, content_type, content FROM bodies WHERE content IS NOT NULL")
    return [body_id for body_id, *body in bodies if not _is_whole(*body)]


def _is_whole(digest: str, content_type: str, content: bytes) -> bool:
    try:
        return hash_of(unpack(content), content_type) == digest
    except (ZstdError, TypeError, MemoryError):  # a damaged frame may claim any size
        return False
