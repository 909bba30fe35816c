"""The index as a server searches it: under the settings of the moment, and with a limit on what a query may cost."""

from __future__ import annotations

import threading
from dataclasses import replace
from math import ceil

from siteseek.api.searching import Index
from siteseek.config import Project
from siteseek.searcher.shard import OneFile, Shards

BUDGET_SECONDS = 0.5


class LiveIndex:
    def __init__(self, project: Project, cache_share: float, shards: Shards | None = None) -> None:
        """`cache_share` is this process's part of `cache_megabytes`."""
        self._cache_share, self._shards = cache_share, shards
        self._opening = threading.Lock()
        self._project, self._index = project, self._open(project)

    def under(self, project: Project) -> Index:
        if project is not self._project:
            with self._opening:
                if project is not self._project:
                    # The former index is not closed, since another thread may still be searching it.
                    self._index, self._project = self._open(project), project
        return self._index

    def close(self) -> None:
        self._index.close()

    def _open(self, project: Project) -> Index:
        settings = project.config.search
        settings = replace(settings, cache_megabytes=ceil(settings.cache_megabytes * self._cache_share))
        shards = self._shards
        if shards is None:
            shards = OneFile(project.db, settings)
            shards.reader.budget_seconds = BUDGET_SECONDS
        return Index(project.db, replace(project.config, search=settings), shards)
