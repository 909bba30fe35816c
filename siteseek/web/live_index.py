"""The index as a server searches it: under the settings of the moment, and with a limit on what a query may cost."""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from math import ceil

from siteseek.api.searching import Index
from siteseek.config import Project
from siteseek.searcher.shard import OneFile, Session, Shards

BUDGET_SECONDS = 0.5


class LiveIndex:
    """Each change of settings opens a new index. The former one is closed once no thread is using it."""

    def __init__(self, project: Project, cache_share: float, shards: Shards | None = None) -> None:
        """`cache_share` is this process's part of `cache_megabytes`. The caller closes `shards`."""
        self._cache_share, self._shards = cache_share, shards
        self._lock = threading.Lock()
        self._project, self._index = project, self._open(project)
        self._users = Counter({self._index: 0})  # of every open index

    @contextmanager
    def under(self, project: Project) -> Iterator[Index]:
        with self._lock:
            if project is not self._project:
                self._index, self._project = self._open(project), project
            index = self._index
            self._users[index] += 1
        try:
            yield index
        finally:
            self._release(index)

    def close(self) -> None:
        with self._lock:
            for index in self._users:
                index.close()

    def _release(self, index: Index) -> None:
        with self._lock:
            self._users[index] -= 1
            unused = [one for one, users in self._users.items() if not users and one is not self._index]
            for one in unused:
                del self._users[one]
        for one in unused:  # outside the lock, since closing writes the query log
            one.close()

    def _open(self, project: Project) -> Index:
        settings = project.config.search
        settings = replace(settings, cache_megabytes=ceil(settings.cache_megabytes * self._cache_share))
        config = replace(project.config, search=settings)
        if self._shards is not None:
            return Index(project.db, config, _Borrowed(self._shards))
        file = OneFile(project.db, settings)
        file.reader.budget_seconds = BUDGET_SECONDS
        return Index(project.db, config, file)


class _Borrowed:
    """Shards that stay open when an index closes, since the next index needs them."""

    def __init__(self, shards: Shards) -> None:
        self._shards = shards

    def session(self) -> AbstractContextManager[Session]:
        return self._shards.session()

    def close(self) -> None:
        pass
