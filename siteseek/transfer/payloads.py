"""The bodies that one import has read from WARC files, for the revisit records that refer to them."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable

from siteseek.crawldb.bodies import compress, unpack


class Payloads:
    def __init__(self) -> None:
        self._connection = sqlite3.connect("", check_same_thread=False)  # a temporary file, so memory stays flat
        self._connection.executescript("""
            CREATE TABLE payloads (id INTEGER PRIMARY KEY, content_type TEXT, content BLOB);
            CREATE TABLE names (name TEXT PRIMARY KEY, id INTEGER);
        """)

    def remember(self, names: Iterable[str | None], content: bytes, content_type: str) -> None:
        """`names` are the keys by which a revisit record may refer to the body: its digest and its URL."""
        insert = "INSERT INTO payloads (content_type, content) VALUES (?, ?)"
        payload_id = self._connection.execute(insert, (content_type, compress(content))).lastrowid
        rows = [(name, payload_id) for name in names if name]
        self._connection.executemany("INSERT OR REPLACE INTO names (name, id) VALUES (?, ?)", rows)

    def find(self, name: str | None) -> tuple[bytes, str] | None:
        select = "SELECT content, content_type FROM names JOIN payloads USING (id) WHERE name = ?"
        row = self._connection.execute(select, (name,)).fetchone()
        return row and (unpack(row[0]), row[1])

    def close(self) -> None:
        self._connection.close()
