"""The index, the inspector and the jobs, as the handlers see them."""

from __future__ import annotations

from dataclasses import dataclass
from time import perf_counter
from typing import Any

from siteseek.api.searching import Index
from siteseek.config import Project
from siteseek.jobs.schedule import time_zone
from siteseek.searcher.results import Results
from siteseek.web.access import AccessControl
from siteseek.web.inspector import Inspector
from siteseek.web.jobs import Jobs
from siteseek.web.metrics import Metrics


@dataclass(frozen=True)
class Backend:
    """Where answers come from: one database, or stand-ins that ask many."""

    index: Index
    inspector: Inspector
    jobs: Jobs
    search_threads: int  # each mostly waits for another process


class Service:
    def __init__(self, project: Project, backend: Backend, access: AccessControl) -> None:
        self.project, self.access, self.zone = project, access, time_zone(project.config)
        self.index, self.inspector, self.jobs = backend.index, backend.inspector, backend.jobs
        self.metrics = Metrics(self.index, self.inspector)

    def search(self, query: str, limit: int, **options: Any) -> Results:
        started = perf_counter()
        results = self.index.search(query, limit, **options)
        self.metrics.record_search(perf_counter() - started, results)
        return results
