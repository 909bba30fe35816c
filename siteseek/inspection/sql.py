"""A user's own query, which can change nothing and make no file."""

from __future__ import annotations

import math
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from siteseek.crawldb.connections import explained, reading
from siteseek.crawldb.errors import UsageError
from siteseek.crawldb.rows import Row, column
from siteseek.searcher.tuning.log_file import read_only_uri
from siteseek.searcher.tuning.query_log import query_log_path

STEPS_BETWEEN_SIGNALS = 100_000

# With an argument, any other pragma sets something.
_PRAGMAS_ABOUT_A_NAME = {
    "table_info", "table_xinfo", "table_list", "index_list", "index_info", "index_xinfo",
    "foreign_key_list", "foreign_key_check", "integrity_check", "quick_check",
}  # fmt: skip
_PRAGMAS_THAT_ACT = {"wal_checkpoint", "optimize", "incremental_vacuum"}
_REFUSALS = (sqlite3.SQLITE_AUTH, sqlite3.SQLITE_READONLY)


@contextmanager
def query(path: Path, sql: str) -> Iterator[tuple[list[str], Iterator[Row]]]:
    """The names of the columns, and the rows. A blob comes as hexadecimal text."""
    with reading(path) as connection:
        tables = column(connection, "SELECT name FROM sqlite_schema WHERE type IN ('table', 'view') ORDER BY 1")
        if (log := query_log_path(path)).exists():
            with suppress(sqlite3.Error):  # a damaged log must not hide the database
                connection.execute("ATTACH ? AS query_log", (read_only_uri(log),))
                tables += column(connection, "SELECT name FROM query_log.sqlite_schema WHERE type = 'table'")
        connection.text_factory = lambda text: text.decode(errors="replace")
        connection.set_authorizer(_authorize)
        # lets Python handle Ctrl-C during a long query
        connection.set_progress_handler(lambda: None, STEPS_BETWEEN_SIGNALS)
        try:
            cursor = connection.execute(sql)
            names = _distinct([description[0] for description in cursor.description or ()])
            yield names, (dict(zip(names, map(_plain, row), strict=True)) for row in cursor)
        except sqlite3.Error as error:
            raise _explain(error, path, tables) from None
        finally:
            connection.set_authorizer(None)


def _authorize(action: int, name: str | None, argument: str | None, *_: object) -> int:
    """The connection is `query_only`, which stops writes. This stops the ways around that."""
    if action == sqlite3.SQLITE_PRAGMA:
        name = str(name).lower()
        is_safe = name in _PRAGMAS_ABOUT_A_NAME or (argument is None and name not in _PRAGMAS_THAT_ACT)
    else:
        is_safe = action not in (sqlite3.SQLITE_ATTACH, sqlite3.SQLITE_TRANSACTION, sqlite3.SQLITE_SAVEPOINT)
    return sqlite3.SQLITE_OK if is_safe else sqlite3.SQLITE_DENY


def _explain(error: sqlite3.Error, path: Path, tables: list[str]) -> BaseException:
    code, message = getattr(error, "sqlite_errorcode", 0) & 0xFF, str(error).rstrip(".")
    if code == sqlite3.SQLITE_INTERRUPT:
        return KeyboardInterrupt()
    if code in _REFUSALS or "cannot VACUUM" in message:
        return UsageError("`siteseek sql` only reads; to change the file, see `forget`, `compact` and `backup`.")
    if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_FULL):
        with explained(path):
            raise error
    if message.startswith("no such table"):
        message += f"; there are {', '.join(name for name in tables if not name.startswith(('sqlite_', '_')))}"
    elif message.startswith("no such column"):
        message += "; `PRAGMA table_info(TABLE)` lists a table's columns"
    return UsageError(f"The query failed: {message}.")


def _distinct(names: list[str]) -> list[str]:
    """Number repeated column names. A join may give two columns one name, and JSON keys must differ."""
    distinct: list[str] = []
    for name in names:
        spellings = (f"{name}_{number}" if number > 1 else name for number in range(1, len(names) + 2))
        distinct.append(next(one for one in spellings if one not in distinct))
    return distinct


def _plain(value: object) -> object:
    if isinstance(value, bytes):
        return value.hex()
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value
