"""What the questions share: rows as dictionaries, and URLs as people type them."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from siteseek.crawler.urls import typed_url, without_tracking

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


def stored_spelling(connection: sqlite3.Connection, typed: str) -> str:
    """The URL as the database has it, or as a crawl would store it. With no scheme typed, either will do."""
    url = typed_url(typed)
    spellings = [url, without_tracking(url)]
    if "://" not in typed:
        spellings += [other_scheme(one) for one in spellings]
    known = (one for one in spellings if connection.execute("SELECT 1 FROM urls WHERE url = ?", (one,)).fetchone())
    return next(known, spellings[1])


def other_scheme(url: str) -> str:
    scheme, _, rest = url.partition("://")
    return f"{'http' if scheme == 'https' else 'https'}://{rest}"
