"""The index, the inspector and the jobs, as the handlers see them."""

from __future__ import annotations

from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import tzinfo
from time import perf_counter
from typing import Any, Protocol

from starlette.requests import Request

from siteseek.api.searching import Index
from siteseek.assistants.library import Files, Library
from siteseek.config import Project
from siteseek.jobs.schedule import time_zone
from siteseek.searcher.results import Results
from siteseek.web.access import AccessControl
from siteseek.web.inspector import Inspector
from siteseek.web.jobs import Jobs
from siteseek.web.live_index import LiveIndex
from siteseek.web.metrics import Metrics
from siteseek.web.shared import Shared
from siteseek.web.visitors import Visitors


class CurrentConfig(Protocol):
    @property
    def project(self) -> Project: ...


@dataclass(frozen=True)
class Backend:
    """Where answers come from: one database, or stand-ins that ask many."""

    index: LiveIndex
    files: Files
    inspector: Inspector | None = None  # only the main process has these two
    jobs: Jobs | None = None


class Service:
    def __init__(self, config: CurrentConfig, backend: Backend, shared: Shared, number: int) -> None:
        """`number` tells this process from the server's others."""
        self._config, self._backend, self.shared = config, backend, shared
        self.access = AccessControl(config.project, shared)
        self.library = Library(backend.files)
        self.metrics = Metrics(shared.figures, number)
        self._visitors = Visitors(shared.visitor_key, config.project.config.serve.trusted_proxies)

    @property
    def inspector(self) -> Inspector:
        assert self._backend.inspector
        return self._backend.inspector

    @property
    def jobs(self) -> Jobs:
        assert self._backend.jobs
        return self._backend.jobs

    @property
    def project(self) -> Project:
        return self._config.project

    @property
    def zone(self) -> tzinfo:
        return time_zone(self.project.config)

    def index(self) -> AbstractContextManager[Index]:
        """It stays open until the block ends, even if the settings change."""
        return self._backend.index.under(self.project)

    def record_click(self, request: Request, query: str, url: str, position: int, **options: Any) -> None:
        if self.is_counted(request):
            with self.index() as index:
                index.record_click(query, url, position, visitor=self._visitors.id_of(request), **options)

    def is_counted(self, request: Request) -> bool:
        """The log tells the owner what others look for, so their own trials stay out of it."""
        return not self.access.is_owner(request)

    def search(self, query: str, limit: int, **options: Any) -> Results:
        with self.index() as index:
            started = perf_counter()
            results = index.search(query, limit, **options)
            self.metrics.record_search(perf_counter() - started, results, index)
        return results
