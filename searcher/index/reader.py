"""One database, open for searching from any number of threads."""

from __future__ import annotations

import sqlite3
import threading
from collections.abc import Callable, Hashable
from contextlib import suppress
from pathlib import Path
from time import thread_time
from typing import Any

import numpy as np
from zstandard import ZstdError

from siteseek.crawldb.connections import explained, file_identity, open_reader
from siteseek.crawldb.errors import SiteseekError, UsageError
from siteseek.crawldb.marks import read_mark
from siteseek.indexer.arrays import Array
from siteseek.indexer.grouping.keys import key_of
from siteseek.indexer.segments import GENERATION_MARK
from siteseek.searcher.index.cache import Cache
from siteseek.searcher.index.postings import NOWHERE, Occurrences, read_compound, read_in_pages, read_term
from siteseek.searcher.index.snapshot import Snapshot
from siteseek.searcher.query.nodes import Term
from siteseek.searcher.query.planning import COMMON_PAGES
from siteseek.searcher.settings import SearchSettings

MMAP_BYTES = 1 << 40  # SQLite lowers it to the most that it was built for
ENTRY_BYTES = 1000  # the Python objects around a cached term's arrays
URL_LOOKUP_SHARE = 10  # looking up 1 URL in this many costs as much as putting them all in order
MANY_PAGES = 100_000
PAGES_PER_BUDGET = 100_000  # so many more pages earn a query its budget once more


class Reader:
    """Keeps the connections, and what has been read of the newest state of the index."""

    def __init__(self, path: Path, settings: SearchSettings) -> None:
        self.path = path
        self.budget_seconds = 0.0  # of CPU time for reading one query's terms and filters; 0 is no limit
        self.cache: Cache[Any] = Cache((settings.cache_megabytes << 20) * 7 // 8, settings.cache_seconds)
        self._identity = file_identity(path)
        self._idle = [self._connect()]
        self._current = set(self._idle)  # the connections, idle or not, that were opened on the file as it is
        self._snapshot: Snapshot | None = None
        self._loading = threading.Lock()
        self._is_closed = False

    def _connect(self) -> sqlite3.Connection:
        connection = open_reader(self.path)
        connection.execute(f"PRAGMA mmap_size = {MMAP_BYTES}")
        return connection

    def begin(self) -> tuple[sqlite3.Connection, Snapshot]:
        """A connection in a read transaction, and the index as that transaction sees it."""
        if self._is_closed:
            raise SiteseekError(f"{self.path} has been closed; open it again to search it.")
        if (identity := file_identity(self.path)) and identity != self._identity:
            self._identity = identity
            self._disconnect()
        try:
            connection = self._idle.pop()
        except IndexError:
            self._current.add(connection := self._connect())
        try:
            connection.execute("BEGIN")
            generation = read_mark(connection, GENERATION_MARK) or ""
            snapshot = self._snapshot
            if snapshot is None or snapshot.generation != generation:
                snapshot = self._load(connection, generation)
        except BaseException as error:
            self.end(connection, error)
            raise
        return connection, snapshot

    def end(self, connection: sqlite3.Connection, error: BaseException | None) -> None:
        connection.rollback()
        if connection in self._current and not self._is_closed:
            self._idle.append(connection)
        else:
            connection.close()
        if isinstance(error, sqlite3.Error):
            with explained(self.path):
                raise error
        if isinstance(error, ZstdError):
            raise SiteseekError(f"The index in {self.path} is damaged; run `siteseek check --repair`.") from error

    def _load(self, connection: sqlite3.Connection, generation: str) -> Snapshot:
        with self._loading:
            if self._snapshot is None or self._snapshot.generation != generation:
                self.cache.clear()
                self._snapshot = Snapshot(connection, generation)
            return self._snapshot

    def close(self) -> None:
        self._is_closed = True
        self.cache.clear()
        self._disconnect()

    def _disconnect(self) -> None:
        self._current = set()
        with suppress(IndexError):  # another thread may take the last
            while True:
                self._idle.pop().close()


class View:
    """One thread's read transaction on one state of the index, until it is closed."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self.cache = reader.cache
        self._occurrences: dict[Term, Occurrences] = {}
        self._counts: dict[Term, Occurrences] = {}
        self.memo: dict[Hashable, Any] = {}  # like `cache`, but for this search alone, and never evicted
        self.connection, self.snapshot = reader.begin()
        self._spent = self._spent_until = 0.0

    def _charge_budget(self, since: float) -> None:
        """Count CPU time against the query's budget. A phrase reads its words in its own time, which counts once."""
        since, self._spent_until = max(since, self._spent_until), thread_time()
        self._spent += self._spent_until - since
        if 0 < self._reader.budget_seconds * (1 + self.snapshot.size / PAGES_PER_BUDGET) < self._spent:
            raise UsageError("The query is too costly to search; use fewer words, phrases or prefixes.")

    def close(self, error: BaseException | None = None) -> None:
        self._reader.end(self.connection, error)

    def occurrences(self, term: Term) -> Occurrences:
        found = self._occurrences.get(term)
        if found is None:
            found = self._occurrences[term] = self._load(term, with_positions=True)
        return found

    def counts(self, term: Term) -> Occurrences:
        """Among many pages a term is read without its positions, which are most of its bytes."""
        found = self._occurrences.get(term) or self._counts.get(term)
        if found is None:
            with_positions = self.snapshot.size < MANY_PAGES or not isinstance(term, str)
            found = self._load(term, with_positions=with_positions)
            (self._occurrences if with_positions else self._counts)[term] = found
        return found

    def in_pages(self, term: Term, pages: Array) -> Occurrences:
        """A term's occurrences with their positions, in at least these pages."""
        found = self.counts(term)
        return read_in_pages(self.connection, found, pages) if found.stored else found

    def stats(self, term: Term) -> tuple[int, int, int]:
        """The commonest pieces are counted and never scored, so their counts are kept outside the cache."""
        stats = self.snapshot.common_term_stats.get(term) or self.counts(term).stats
        if stats[0] > COMMON_PAGES and isinstance(term, str):
            self.snapshot.common_term_stats[term] = stats
        return stats

    def _load(self, term: Term, with_positions: bool) -> Occurrences:
        key = self.snapshot.generation, term, with_positions
        found: Occurrences | None = self.cache.get(key)
        if found is None:
            started = thread_time()
            if isinstance(term, str):
                found = read_term(self.connection, self.snapshot, term, with_positions=with_positions)
            else:
                found = read_compound(self.connection, self.snapshot, term, self.occurrences)
            if found is NOWHERE:
                self.cache.put(key, found, ENTRY_BYTES)
            else:
                found.count(self.snapshot)
                self.cache.put(key, found, ENTRY_BYTES + found.size_in_bytes())
            self._charge_budget(started)
        return found

    def remember(self, key: Hashable, compute: Callable[[], Array]) -> Array:
        array: Array | None = self.cache.get((self.snapshot.generation, key))
        if array is None:
            started, array = thread_time(), compute()
            self.cache.put((self.snapshot.generation, key), array, ENTRY_BYTES + array.nbytes)
            self._charge_budget(started)
        return array

    def select_pages(self, sql: str, *parameters: object) -> Array:
        """The numbers of the indexed pages among the ids that a query selects, in its order."""
        ids = np.fromiter((row[0] for row in self.connection.execute(sql, parameters)), np.int64)
        numbers = self.snapshot.numbers_of(ids)
        return numbers[numbers >= 0]

    def urls(self, pages: Array) -> list[str]:
        return self._column("url", pages)

    def site_names(self, pages: Array) -> list[str]:
        """The index has a hash of each page's site, so a name is read only for the first page of its site."""
        known, keys = self.snapshot.site_names, self.snapshot.sites[pages].tolist()
        if all(map(known.__contains__, keys)):
            return [known[key] for key in keys]
        names = self._column("coalesce((SELECT name FROM sites WHERE id = site_id), host)", pages)
        known.update({key_of(name): name for name in set(names)})
        return names

    def _column(self, column: str, pages: Array) -> list[str]:
        sql = f"SELECT coalesce({column}, '') FROM json_each(?) LEFT JOIN urls ON urls.id = value"
        return [value for (value,) in self.connection.execute(sql, (str(self.snapshot.page_ids[pages].tolist()),))]

    def url_order(self, pages: Array) -> Array:
        """Numbers that sort as the pages' URLs do. A few URLs are looked up, until it pays to rank them all."""
        snapshot = self.snapshot
        if snapshot.url_ranks is None:
            snapshot.urls_looked_up += len(pages)
            if snapshot.urls_looked_up * URL_LOOKUP_SHARE < snapshot.size:
                urls = self.urls(pages)
                return np.array(sorted(range(len(urls)), key=urls.__getitem__), np.intp).argsort()
            ordered = self.select_pages("SELECT id FROM urls ORDER BY url")
            ranks = np.zeros(snapshot.size, np.int32)
            ranks[ordered] = np.arange(len(ordered))
            snapshot.url_ranks = ranks
        return snapshot.url_ranks[pages]
