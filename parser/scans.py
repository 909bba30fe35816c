"""The table `scans`: which pages of PDF files are pictures, and the text that OCR has found in them.

Parsing notes such pages and goes on. OCR fills them in later, and then the file is parsed again with their text.
"""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Iterable
from importlib.util import find_spec

from siteseek.crawldb import queues
from siteseek.crawldb.rows import column
from siteseek.parser.page import Scan, ScanTexts

INSTALL = "in siteseek's folder, run `pip install '.[ocr]'`"
UNREAD = "It has scanned pages, whose text has not been read."  # a value of `drafts.error`

_IS_WAITING = "scans.text IS NULL AND scans.error IS NULL"


def has_ocr() -> bool:
    return all(map(find_spec, ("rapidocr", "onnxruntime")))


def texts_of(connection: sqlite3.Connection, body_id: int) -> ScanTexts:
    rows = connection.execute("SELECT file, page, text FROM scans WHERE body_id = ? AND text IS NOT NULL", (body_id,))
    return {Scan(file, page): text for file, page, text in rows}


def note(connection: sqlite3.Connection, body_id: int, scans: Iterable[Scan]) -> None:
    connection.executemany(
        "INSERT OR IGNORE INTO scans (body_id, file, page) VALUES (?, ?, ?)", [(body_id, *scan) for scan in scans]
    )


def waiting(connection: sqlite3.Connection) -> list[tuple[int, Scan]]:
    """The pages that await OCR, with their body ids.

    Short files come first, so that a book does not hold up a day's notices.
    """
    rows = connection.execute(
        f"""SELECT body_id, file, page FROM scans JOIN bodies ON bodies.id = body_id
            WHERE {_IS_WAITING} AND content IS NOT NULL AND EXISTS (SELECT 1 FROM urls WHERE body_id = bodies.id)
            ORDER BY count(*) OVER (PARTITION BY body_id), body_id, file, page"""
    )
    return [(body_id, Scan(file, page)) for body_id, file, page in rows]


def known_text(connection: sqlite3.Connection, scan: Scan) -> str | None:
    """The page's OCR text from any body, or None. One file may recur under another type, or in a ZIP file."""
    found = column(connection, "SELECT text FROM scans WHERE file = ? AND page = ? AND text IS NOT NULL", scan)
    return found[0] if found else None


def store(connection: sqlite3.Connection, scan: Scan, text: str | None, error: str | None = None) -> bool:
    """Store a page's OCR result, and return whether it completed a body, which is then queued for parsing."""
    body_ids = column(
        connection,
        f"UPDATE scans SET text = ?, error = ? WHERE file = ? AND page = ? AND {_IS_WAITING} RETURNING body_id",
        (text, error, *scan),
    )
    finished = column(
        connection,
        f"""SELECT id FROM urls WHERE body_id IN (SELECT value FROM json_each(?))
            AND NOT EXISTS (SELECT 1 FROM scans WHERE body_id = urls.body_id AND {_IS_WAITING})""",
        (json.dumps(body_ids),),
    )
    queues.enqueue(connection, "parse_queue", finished)
    return bool(finished)


def is_waiting(connection: sqlite3.Connection, body_id: int) -> bool:
    return bool(column(connection, f"SELECT 1 FROM scans WHERE body_id = ? AND {_IS_WAITING} LIMIT 1", (body_id,)))


def obstacle(connection: sqlite3.Connection, body_id: int) -> tuple[str, str]:
    """Why a body has unread pages: a code for the cause, and a text that names the pages."""
    rows = connection.execute(
        "SELECT page, error FROM scans WHERE body_id = ? AND text IS NULL ORDER BY file, page", (body_id,)
    ).fetchall()
    if pages := [str(page) for page, error in rows if not error]:
        listed = ", ".join(pages[:10]) + (f" and {len(pages) - 10:,} more" if pages[10:] else "")
        return "awaits_ocr" if has_ocr() else "needs_ocr", f"scanned pages: {listed}"
    return "ocr_failed", "; ".join([f"page {page}: {error}" for page, error in rows[:3]])
