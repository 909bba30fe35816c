"""The results of a query as dictionaries or as a list."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

Row = dict[str, Any]
Values = Sequence[object] | Mapping[str, object]


def rows(connection: sqlite3.Connection, sql: str, values: Values = ()) -> Iterator[Row]:
    cursor = connection.execute(sql, values)
    names = [column[0] for column in cursor.description]
    return (dict(zip(names, row, strict=True)) for row in cursor)


def one_row(connection: sqlite3.Connection, sql: str, values: Values = ()) -> Row | None:
    return next(rows(connection, sql, values), None)


def column(connection: sqlite3.Connection, sql: str, values: Values = ()) -> list[Any]:
    return [value for (value,) in connection.execute(sql, values)]
