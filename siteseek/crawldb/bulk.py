"""Rows that travel to and from SQLite in bulk: as JSON, or in one long statement.

Python's sqlite3 gives up the GIL for every row, and each time must win it back from the thread that fetches.
"""

from __future__ import annotations

import sqlite3
from collections.abc import Sequence
from itertools import chain
from typing import Any

import orjson

ROWS_AT_ONCE = 500  # SQLite binds at most 32,766 values


def insert_rows(connection: sqlite3.Connection, sql: str, rows: Sequence[Sequence[object]]) -> None:
    """Insert many rows per statement, for blobs and long texts that JSON carries badly.

    `sql` has `{}` where the values go.
    """
    for start in range(0, len(rows), ROWS_AT_ONCE):
        some = rows[start : start + ROWS_AT_ONCE]
        marks = f"({', '.join('?' * len(some[0]))})"
        connection.execute(sql.format(", ".join([marks] * len(some))), [*chain.from_iterable(some)])


def to_json(rows: object) -> str:
    return orjson.dumps(rows, default=tuple, option=orjson.OPT_NON_STR_KEYS).decode()


def from_json(text: str) -> Any:
    return orjson.loads(text)
