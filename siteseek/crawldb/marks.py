"""Small facts about the whole file, such as the version of the rules that made a stage's output."""

from __future__ import annotations

import hashlib
import sqlite3


def read_mark(connection: sqlite3.Connection, name: str) -> str | None:
    row = connection.execute("SELECT value FROM marks WHERE name = ?", (name,)).fetchone()
    return row[0] if row else None


def write_mark(connection: sqlite3.Connection, name: str, value: str) -> None:
    connection.execute("INSERT OR REPLACE INTO marks VALUES (?, ?)", (name, value))


def digest_of(*rules: object) -> str:
    """A short stand-in for settings, to notice when they change. Their `repr` must be stable."""
    return hashlib.blake2b(repr(rules).encode(), digest_size=8).hexdigest()
