"""The query log's SQLite file: its tables, its migrations and the limit on its size.

It is in WAL mode, so that a long report holds up no writer. No connection outlasts its transaction, so the file can
be deleted or replaced under a running server.
"""

from __future__ import annotations

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from siteseek.searcher.tuning.votes import MAX_VOTES

MAX_BYTES = 250_000_000
MAX_ROWS = 1_000_000  # in each table of history
HISTORY = {
    "queries": "query, total, took_ms, filter",
    "slow_queries": "query, total, took_ms, filter",
    "clicks": "query, url, position, filter",
}


def _version_1(connection: sqlite3.Connection) -> None:
    """The first release made the same tables, and left user_version at 0."""
    for table in ("queries", "slow_queries"):
        connection.execute(
            f"""CREATE TABLE IF NOT EXISTS {table} (id INTEGER PRIMARY KEY, at TEXT NOT NULL,
                query TEXT NOT NULL, total INTEGER NOT NULL, took_ms REAL NOT NULL)"""
        )
    connection.execute(
        """CREATE TABLE IF NOT EXISTS clicks (id INTEGER PRIMARY KEY, at TEXT NOT NULL,
           query TEXT NOT NULL, url TEXT NOT NULL, position INTEGER NOT NULL)"""
    )
    connection.execute("CREATE TABLE IF NOT EXISTS learned (configured TEXT NOT NULL, weights TEXT NOT NULL)")


def _version_2(connection: sqlite3.Connection) -> None:
    """Adds votes, and the default weights at the time of training."""
    connection.execute(
        """CREATE TABLE votes (id INTEGER PRIMARY KEY AUTOINCREMENT,
           query TEXT NOT NULL, url TEXT NOT NULL, position INTEGER NOT NULL, visitor TEXT)"""
    )
    connection.execute(
        """INSERT INTO votes (query, url, position)
           SELECT query, url, position FROM clicks WHERE id > (SELECT max(id) FROM clicks) - ? ORDER BY id""",
        (MAX_VOTES,),
    )
    connection.execute("CREATE INDEX votes_by_query ON votes (query)")
    connection.execute("CREATE INDEX votes_by_visitor ON votes (visitor) WHERE visitor IS NOT NULL")

    first = {
        "k1": 1.4, "b": 0.65, "title": 3.5, "headings": 0.8, "url": 3.0, "links": 3.0, "names": 0.7, "proximity": 0.2,
        "characters": 0.8, "parts": 0.4, "stop_words": 0.2, "authority": 0.15, "depth": 0.1, "recency": 0.1,
        "clicks": 0.5,
    }  # fmt: skip
    second = first | {"proximity": 0.25, "authority": 0.2, "depth": 0.15}
    second |= {"definitions": 0.6, "sections": 0.5, "meaning": 1.0, "old_versions": 0.5}
    connection.execute("ALTER TABLE learned ADD COLUMN defaults TEXT NOT NULL DEFAULT '{}'")
    # The file's version does not tell which release did the training, but the names of the weights do.
    connection.execute(
        "UPDATE learned SET defaults = iif(json_type(configured, '$.sections') IS NULL, ?, ?)",
        (json.dumps(first), json.dumps(second)),
    )


def _version_3(connection: sqlite3.Connection) -> None:
    """Adds the filter that was set beside a query, such as a search box's site."""
    for table in ("queries", "slow_queries", "clicks"):
        connection.execute(f"ALTER TABLE {table} ADD COLUMN filter TEXT NOT NULL DEFAULT ''")


_MIGRATIONS = (_version_1, _version_2, _version_3)
LOG_VERSION = len(_MIGRATIONS)


def version_of(connection: sqlite3.Connection) -> int:
    version: int = connection.execute("PRAGMA user_version").fetchone()[0]
    if version > LOG_VERSION:
        raise sqlite3.DatabaseError("it is from a newer siteseek")
    return version


def _begin(connection: sqlite3.Connection) -> None:
    connection.execute("BEGIN IMMEDIATE")
    if migrations := _MIGRATIONS[version_of(connection) :]:
        for migrate in migrations:
            migrate(connection)
        connection.execute(f"PRAGMA user_version = {LOG_VERSION}")


def is_locked(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY


def read_only_uri(path: Path) -> str:
    # A reader makes the -wal and -shm files if they are missing. A user who may not write the log either cannot make
    # them, or would lock its owner out with them. Without those files nobody is writing, so no locks are needed.
    path = path.resolve()
    may_write = os.access(path, os.W_OK) and os.access(path.parent, os.W_OK)
    is_sealed = not may_write and not Path(f"{path}-wal").exists()
    return f"{path.as_uri()}?mode=ro{'&immutable=1' if is_sealed else ''}"


def open_read_only(path: Path) -> sqlite3.Connection:
    return sqlite3.connect(read_only_uri(path), uri=True, timeout=1)


@contextmanager
def _open_for_writing(path: Path) -> Iterator[sqlite3.Connection]:
    """It leaves the -wal and -shm files in place, which other users need in order to read between our writes."""
    with closing(sqlite3.connect(path, timeout=1)) as connection:
        connection.execute("PRAGMA synchronous = OFF")
        yield connection
        # The last connection to close deletes those files, unless it is read-only.
        with suppress(sqlite3.OperationalError), closing(open_read_only(path)) as last:
            version_of(last)
            connection.close()


def check_writable(path: Path) -> None:
    """Raises what a write would, and changes nothing."""
    with _open_for_writing(path) as connection:
        connection.execute("BEGIN IMMEDIATE")
        connection.execute(f"PRAGMA user_version = {version_of(connection)}")
        connection.rollback()


@contextmanager
def writing(path: Path) -> Iterator[sqlite3.Connection]:
    """One transaction, which first makes or migrates the file."""
    with _open_for_writing(path) as connection:
        with connection:
            _begin(connection)
            yield connection
        # The rows are safe by now, so neither step waits for a reader. The next write tries again.
        connection.execute("PRAGMA busy_timeout = 0")
        with suppress(sqlite3.OperationalError):
            connection.execute("PRAGMA journal_mode = WAL")
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def migrated_copy(source: sqlite3.Connection) -> sqlite3.Connection:
    """A temporary file, for reading an older log that cannot be written."""
    copy = sqlite3.connect("", check_same_thread=False)
    source.backup(copy)
    with copy:
        _begin(copy)
    return copy


def commit_within_limits(connection: sqlite3.Connection) -> None:
    """The oldest rows go first, and votes only once no history is left, so a flood of searches costs no vote."""
    for table in HISTORY:
        connection.execute(f"DELETE FROM {table} WHERE id <= (SELECT max(id) FROM {table}) - {MAX_ROWS}")
    for tables in (HISTORY, ["votes"]):
        while _sizes(connection)[0] > MAX_BYTES:
            dropped = [_drop_oldest_tenth(connection, table) for table in tables]
            if not any(dropped):
                break
    connection.commit()
    # Freed pages are used again, so only a file that grew large under an earlier release needs to shrink.
    if _sizes(connection)[1] > 1.2 * MAX_BYTES:
        connection.execute("VACUUM")


def _sizes(connection: sqlite3.Connection) -> tuple[int, int]:
    """The bytes in use, and those of the whole file."""
    pages, free, size = (
        connection.execute(f"PRAGMA {name}").fetchone()[0] for name in ("page_count", "freelist_count", "page_size")
    )
    return (pages - free) * size, pages * size


def _drop_oldest_tenth(connection: sqlite3.Connection, table: str) -> int:
    sql = f"SELECT id FROM {table} ORDER BY id LIMIT (SELECT count(*) / 10 + 1 FROM {table})"
    return connection.execute(f"DELETE FROM {table} WHERE id IN ({sql})").rowcount
