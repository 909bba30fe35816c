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
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import asdict
from math import inf
from pathlib import Path
from time import monotonic, time
from typing import Any

from siteseek.crawldb.errors import SiteseekError
from siteseek.searcher.query.nodes import Filter
from siteseek.searcher.results import Results
from siteseek.searcher.settings import SearchSettings, Weights
from siteseek.searcher.tuning import log_file, votes

FLUSH_SECONDS = 0.1
REREAD_SECONDS = 10.0
MAX_QUERY_CHARACTERS = 500
MAX_KEPT_ROWS = 50_000  # that wait while another process has the file locked
ROWS_PER_INSERT = 100

_ROW = "(strftime('%Y-%m-%dT%H:%M:%SZ', ?, 'unixepoch'), ?, ?, ?, ?)"


def query_log_path(database: Path) -> Path:
    return database.with_name(f"{database.name.removesuffix('.db')}.queries.db")


def query_key(query: str) -> str:
    return " ".join(query[:MAX_QUERY_CHARACTERS].casefold().split())


def query_log_trouble(database: Path) -> str | None:
    """Why this user cannot write the log, if so. Nothing is written to find out."""
    path = query_log_path(database)
    try:
        if not os.access(path.absolute().parent, os.W_OK):
            return _not_logged(path, "its folder is read-only")
        if path.exists():
            log_file.check_writable(path)
    except sqlite3.Error as error:
        return _not_logged(path, error)
    return None


def _written(filters: Sequence[Filter]) -> str:
    """As a query would have them."""
    values = [f'"{one.value}"' if " " in str(one.value) else one.value for one in filters]
    text = " ".join([f"{one.name.removesuffix('_name')}:{value}" for one, value in zip(filters, values, strict=True)])
    return text[:MAX_QUERY_CHARACTERS].encode(errors="replace").decode()


def _not_logged(path: Path, cause: object) -> str:
    return f"Queries and clicks are not logged in {path} ({cause}); mend that, or set search.query_log = false."


class QueryLog:
    def __init__(self, path: Path, settings: SearchSettings) -> None:
        self.path, self._settings = path.absolute(), settings
        self._pending: deque[tuple[str, tuple[Any, ...]]] = deque()
        self._timer: threading.Timer | None = None
        self._flushing = threading.Lock()
        self._has_warned = False
        self._read_lock = threading.Lock()
        self._read_at = -inf
        self._copy: sqlite3.Connection | None = None  # of an older log that cannot be written
        self._weights = settings.weights
        self._last_vote_id = 0
        self._boosts: dict[str, dict[str, float] | None] = {}  # by query; None until that query is next searched

    def record_search(self, results: Results, filters: Sequence[Filter] = ()) -> None:
        if results.unknown_sites and not results.total:  # a wrong name, and no sign of what the pages lack
            return
        row = time(), results.query[:MAX_QUERY_CHARACTERS], results.total, results.took_ms, _written(filters)
        if self._settings.query_log:
            self._enqueue("queries", row)
        if 0 < self._settings.slow_query_ms <= results.took_ms:
            self._enqueue("slow_queries", row)

    def record_click(
        self,
        query: str,
        url: str,
        position: int,
        visitor: str | None = None,
        filters: Sequence[Filter] = (),
        completed: str | None = None,
    ) -> None:
        """The click is listed under the query as typed, and its vote goes to the `completed` one."""
        if self._settings.query_log:
            click = time(), query_key(query), url, position, _written(filters)
            self._pending.extend(
                [("clicks", click), ("votes", (query_key(completed or query), url, position, visitor))]
            )
            self.flush()
            self._read_at = -inf

    def _enqueue(self, table: str, row: tuple[Any, ...]) -> None:
        self._pending.append((table, row))
        self._flush_soon()

    def _flush_soon(self) -> None:
        if self._timer is None:
            timer = self._timer = threading.Timer(FLUSH_SECONDS, self.flush)
            timer.daemon = True
            timer.start()

    def flush(self, *, is_last: bool = False) -> None:
        with self._flushing:
            if timer := self._timer:
                timer.cancel()
            self._timer = None
            rows = [self._pending.popleft() for _ in range(len(self._pending))]
            try:
                if rows:
                    self._write(rows)
            except sqlite3.Error as error:
                if log_file.is_locked(error) and not is_last and len(rows) <= MAX_KEPT_ROWS:
                    self._pending.extendleft(reversed(rows))
                    self._flush_soon()
                elif not self._has_warned:
                    self._has_warned = True
                    logging.getLogger(__name__).warning("%s", _not_logged(self.path, error))

    def _write(self, rows: list[tuple[str, tuple[Any, ...]]]) -> None:
        with log_file.writing(self.path) as connection:
            for vote in _of_table("votes", rows):
                votes.cast(connection, *vote)
            # Each statement waits for the GIL while the file is locked, so a busy server needs few of them.
            for table, columns in log_file.HISTORY.items():
                own = _of_table(table, rows)
                for start in range(0, len(own), ROWS_PER_INSERT):
                    some = own[start : start + ROWS_PER_INSERT]
                    sql = f"INSERT INTO {table} (at, {columns}) VALUES {', '.join([_ROW] * len(some))}"
                    connection.execute(sql, [value for row in some for value in row])
            log_file.commit_within_limits(connection)

    def weights(self) -> Weights:
        """The learned ones while they apply, or else the configured ones."""
        self._catch_up()
        return self._weights

    def click_boosts(self, query: str) -> dict[str, float]:
        """By URL, from 0 to 1. The file is read only for a query that has new votes."""
        self._catch_up()
        if not self._boosts:
            return {}
        boosts = self._boosts.get(key := query_key(query), {})
        if boosts is None:
            with suppress(sqlite3.Error), self._reading() as connection:
                boosts = self._boosts[key] = votes.boosts(connection, key)
        return boosts or {}

    def clicks(self) -> dict[str, dict[str, float]]:
        """By query and URL: the value of the visitors' votes, allowing for their positions."""
        with suppress(sqlite3.Error), self._reading() as connection:
            return votes.values_by_query(connection)
        return {}

    def save_weights(self, weights: Weights | None) -> None:
        """They stand in for the configured weights until those are edited. None forgets them."""
        try:
            with log_file.writing(self.path) as connection:
                connection.execute("DELETE FROM learned")
                if weights:
                    connection.execute(
                        "INSERT INTO learned (weights, configured, defaults) VALUES (?, ?, ?)",
                        [json.dumps(asdict(one)) for one in (weights, self._settings.weights, Weights())],
                    )
        except sqlite3.Error as error:
            raise SiteseekError(f"Cannot keep weights in {self.path}: {error}; check its permissions.") from error
        self._read_at = -inf

    def close(self) -> None:
        self.flush(is_last=True)
        with self._read_lock:
            if self._copy:
                self._copy.close()

    def _catch_up(self) -> None:
        if monotonic() - self._read_at < REREAD_SECONDS:
            return
        self._read_at = monotonic()
        with suppress(sqlite3.Error), self._reading() as connection:
            learned = connection.execute("SELECT weights, configured, defaults FROM learned").fetchone()
            configured = self._settings.weights
            self._weights = _weights_in_force(configured, *map(json.loads, learned)) if learned else configured
            last_id = connection.execute("SELECT coalesce(max(id), 0) FROM votes").fetchone()[0]
            if last_id < self._last_vote_id:  # someone emptied the table
                self._boosts, self._last_vote_id = {}, 0
            self._boosts |= dict.fromkeys(votes.queries_with_votes(connection, self._last_vote_id))
            self._last_vote_id = last_id

    @contextmanager
    def _reading(self) -> Iterator[sqlite3.Connection]:
        with self._read_lock, closing(log_file.open_read_only(self.path)) as connection:
            is_old = log_file.version_of(connection) < log_file.LOG_VERSION
            if is_old and not self._copy:
                try:
                    with log_file.writing(self.path):
                        is_old = False
                except sqlite3.OperationalError as error:
                    if log_file.is_locked(error):  # another process is migrating it
                        raise
                    self._copy = log_file.migrated_copy(connection)
            yield self._copy if is_old and self._copy else connection


def _of_table(table: str, rows: list[tuple[str, tuple[Any, ...]]]) -> list[tuple[Any, ...]]:
    return [row for its_table, row in rows if its_table == table]


def _weights_in_force(
    configured: Weights, learned: dict[str, float], configured_then: dict[str, float], defaults_then: dict[str, float]
) -> Weights:
    """Compared by name, so that a release's new weight or new default does not count as an edit."""
    now, defaults = asdict(configured), asdict(Weights())
    for name in now.keys() & configured_then.keys():
        stayed_default = configured_then[name] == defaults_then.get(name) and now[name] == defaults[name]
        if now[name] != configured_then[name] and not stayed_default:
            return configured
    return Weights(**{name: learned.get(name, value) for name, value in now.items()})
