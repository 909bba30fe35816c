"""What people searched for and chose, and the weights learned from it.

It is a SQLite file of its own beside the database, so that searching never writes to the database. Where that
file cannot be written, there is one warning, and searching goes on.
"""

from __future__ import annotations

import json
import logging
import os
import sqlite3
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict
from math import sqrt
from pathlib import Path
from time import monotonic, time
from typing import Any, NamedTuple

from siteseek.crawldb.errors import SiteseekError
from siteseek.searcher.results import Results
from siteseek.searcher.settings import FORMER_DEFAULTS, SearchSettings, Weights

LOG_VERSION = 1  # the file's user_version; the first release left it at 0, with the same tables
FLUSH_SECONDS = 0.1
REREAD_SECONDS = 10.0
MAX_ROWS = 1_000_000  # in each table; the oldest go first
MAX_QUERY_CHARACTERS = 500
MIN_CLICKS = 3  # fewer could be chance
HALF_BOOST_CLICKS = 10
MAX_CLICK_VALUE = 5.0

_SCHEMA = """
    CREATE TABLE IF NOT EXISTS queries (
        id INTEGER PRIMARY KEY, at TEXT NOT NULL, query TEXT NOT NULL, total INTEGER NOT NULL, took_ms REAL NOT NULL);
    CREATE TABLE IF NOT EXISTS slow_queries (
        id INTEGER PRIMARY KEY, at TEXT NOT NULL, query TEXT NOT NULL, total INTEGER NOT NULL, took_ms REAL NOT NULL);
    CREATE TABLE IF NOT EXISTS clicks (
        id INTEGER PRIMARY KEY, at TEXT NOT NULL, query TEXT NOT NULL, url TEXT NOT NULL, position INTEGER NOT NULL);
    CREATE TABLE IF NOT EXISTS learned (configured TEXT NOT NULL, weights TEXT NOT NULL);
"""
_COLUMNS = {
    "queries": "query, total, took_ms",
    "slow_queries": "query, total, took_ms",
    "clicks": "query, url, position",
}
_INSERT = "INSERT INTO {} (at, {}) VALUES (strftime('%Y-%m-%dT%H:%M:%SZ', ?, 'unixepoch'), ?, ?, ?)"


class Learned(NamedTuple):
    weights: Weights
    click_boosts: dict[str, dict[str, float]]  # by query and URL, from 0 to 1


def query_log_path(database: Path) -> Path:
    return database.with_name(f"{database.name.removesuffix('.db')}.queries.db")


def query_key(query: str) -> str:
    return " ".join(query[:MAX_QUERY_CHARACTERS].casefold().split())


def click_value(position: int) -> float:
    """People look less at lower results, so a click there tells more. The first position is 1."""
    return min(sqrt(position), MAX_CLICK_VALUE)


def query_log_trouble(database: Path) -> str | None:
    """Why this user cannot write the log, if so. Nothing is written to find out."""
    path = query_log_path(database)
    try:
        if not os.access(path.absolute().parent, os.W_OK):
            return _not_logged(path, "its folder is read-only")
        if path.exists():
            with closing(sqlite3.connect(path, timeout=1)) as connection:
                _begin_writing(connection)
    except sqlite3.Error as error:
        return _not_logged(path, error)
    return None


def _not_logged(path: Path, cause: object) -> str:
    return f"Queries and clicks are not logged in {path} ({cause}); mend that, or set search.query_log = false."


def _begin_writing(connection: sqlite3.Connection) -> None:
    if connection.execute("PRAGMA user_version").fetchone()[0] > LOG_VERSION:
        raise sqlite3.DatabaseError("it is from a newer siteseek")
    connection.executescript(
        f"PRAGMA synchronous = OFF; BEGIN IMMEDIATE; {_SCHEMA} PRAGMA user_version = {LOG_VERSION}"
    )


class QueryLog:
    def __init__(self, path: Path, settings: SearchSettings) -> None:
        self.path, self._settings = path.absolute(), settings
        self._pending: deque[tuple[str, tuple[Any, ...]]] = deque()
        self._timer: threading.Timer | None = None
        self._flushing = threading.Lock()
        self._learned = Learned(settings.weights, {})
        self._read_at = -REREAD_SECONDS
        self._read_version: object = None
        self._has_warned = False

    def record_search(self, results: Results) -> None:
        row = time(), results.query[:MAX_QUERY_CHARACTERS], results.total, results.took_ms
        if self._settings.query_log:
            self._enqueue("queries", row)
        if 0 < self._settings.slow_query_ms <= results.took_ms:
            self._enqueue("slow_queries", row)

    def record_click(self, query: str, url: str, position: int) -> None:
        if self._settings.query_log:
            self._enqueue("clicks", (time(), query_key(query), url, position))
            self.flush()
            self._read_at = -REREAD_SECONDS

    def _enqueue(self, table: str, row: tuple[Any, ...]) -> None:
        self._pending.append((table, row))
        if self._timer is None:
            timer = self._timer = threading.Timer(FLUSH_SECONDS, self.flush)
            timer.daemon = True
            timer.start()

    def flush(self) -> None:
        with self._flushing:
            if timer := self._timer:
                timer.cancel()
            self._timer = None
            rows = [self._pending.popleft() for _ in range(len(self._pending))]
            try:
                for table in {table for table, _ in rows}:
                    with self._writing() as connection:
                        connection.executemany(
                            _INSERT.format(table, _COLUMNS[table]), [row for to, row in rows if to == table]
                        )
                        connection.execute(f"DELETE FROM {table} WHERE id <= last_insert_rowid() - {MAX_ROWS}")
            except sqlite3.Error as error:
                if not self._has_warned:
                    self._has_warned = True
                    logging.getLogger(__name__).warning("%s", _not_logged(self.path, error))

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        with closing(sqlite3.connect(self.path, timeout=1)) as connection, connection:
            _begin_writing(connection)
            yield connection

    def _select(self, sql: str, *parameters: object) -> list[Any]:
        try:
            with closing(sqlite3.connect(f"{self.path.as_uri()}?mode=ro", uri=True, timeout=1)) as connection:
                return connection.execute(sql, parameters).fetchall()
        except sqlite3.Error:
            return []

    def clicks(self, at_least: int = 1) -> dict[str, dict[str, float]]:
        """By query and URL: the value of the clicks, allowing for their positions."""
        values: dict[str, dict[str, float]] = {}
        sql = "SELECT query, url, json_group_array(position) FROM clicks GROUP BY query, url HAVING count(*) >= ?"
        for query, url, positions in self._select(sql, at_least):
            values.setdefault(query, {})[url] = sum(map(click_value, json.loads(positions)))
        return values

    def learned(self) -> Learned:
        """The same object for as long as nothing new is learned."""
        if monotonic() - self._read_at >= REREAD_SECONDS:
            self._read_at = monotonic()
            version = self._select(
                "SELECT (SELECT max(id) FROM clicks), (SELECT configured FROM learned), (SELECT weights FROM learned)"
            )
            if version and version != self._read_version:
                self._read_version, (_, configured, learned) = version, version[0]
                click_boosts = {
                    query: {url: one / (sum(values.values()) + HALF_BOOST_CLICKS) for url, one in values.items()}
                    for query, values in self.clicks(MIN_CLICKS).items()
                }
                weights = self._weights(json.loads(configured or "{}"), json.loads(learned or "{}"))
                self._learned = Learned(weights, click_boosts)
        return self._learned

    def save_weights(self, weights: Weights | None) -> None:
        """They stand in for the configured weights until those are edited. None forgets them."""
        try:
            with self._writing() as connection:
                connection.execute("DELETE FROM learned")
                if weights:
                    connection.execute(
                        "INSERT INTO learned (configured, weights) VALUES (?, ?)",
                        (json.dumps(asdict(self._settings.weights)), json.dumps(asdict(weights))),
                    )
        except sqlite3.Error as error:
            raise SiteseekError(f"Cannot keep weights in {self.path}: {error}; check its permissions.") from error
        self._read_at = -REREAD_SECONDS

    def _weights(self, configured_then: dict[str, float], learned: dict[str, float]) -> Weights:
        """Compared by name, so that a release's new weight or new default does not count as an edit."""
        now, defaults = asdict(self._settings.weights), asdict(Weights())
        differing = [(name, value) for name, value in configured_then.items() if now.get(name, value) != value]
        if any((value, now[name]) != (FORMER_DEFAULTS.get(name), defaults[name]) for name, value in differing):
            return self._settings.weights
        return Weights(**{name: learned.get(name, value) for name, value in now.items()})
