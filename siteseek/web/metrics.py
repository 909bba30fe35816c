"""What Prometheus reads.

Each process counts its searches in its own row of a table in shared memory, and the main process adds the rows up.
A worker's replacement goes on with its row, so no count is lost. The crawl's figures come from the database.
"""

from __future__ import annotations

import os
import threading
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from itertools import accumulate
from weakref import WeakKeyDictionary

from prometheus_client import ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.utils import floatToGoString

from siteseek.api.searching import CacheCounters, Index
from siteseek.searcher.results import Results
from siteseek.web.inspector import Inspector
from siteseek.web.shared import SharedNumbers

LATENCY_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, float("inf"))

# The columns of a row. A cache has three: hits, misses and bytes. The searches in each bucket come last.
_PID, _NO_HITS, _SECONDS, _CACHES, _BUCKETS = 0, 1, 2, {"results": 3, "postings": 6}, 9
FIGURES = _BUCKETS + len(LATENCY_BUCKETS)


@dataclass
class _Families:
    """The collector that `generate_latest` asks for."""

    families: list[Metric]

    def collect(self) -> Iterable[Metric]:
        return self.families


class Metrics:
    def __init__(self, figures: SharedNumbers, number: int) -> None:
        self._table, self._row = figures.values, figures.values[number * FIGURES : (number + 1) * FIGURES]
        self._row[_PID] = os.getpid()
        self._lock = threading.Lock()
        self._counted: WeakKeyDictionary[Index, dict[str, CacheCounters]] = WeakKeyDictionary()
        self._cpu_seconds: dict[int, float] = {}  # by process, dead ones included, since a counter must not fall

    def record_search(self, seconds: float, results: Results, index: Index) -> None:
        row = self._row
        with self._lock:
            row[_BUCKETS + bisect_left(LATENCY_BUCKETS, seconds)] += 1
            row[_SECONDS] += seconds
            row[_NO_HITS] += not results.total
            self._count_caches(index)

    def _count_caches(self, index: Index) -> None:
        """An index counts from 0, and each new worker or change of settings opens one, so only the growth is added."""
        counted = self._counted.get(index, {})
        self._counted[index] = counters = index.cache_counters()
        for name, now in counters.items():
            at, before = _CACHES[name], counted.get(name, CacheCounters(0, 0, 0))
            self._row[at] += now.hits - before.hits
            self._row[at + 1] += now.misses - before.misses
            self._row[at + 2] = now.bytes

    def text(self, index: Index, inspector: Inspector) -> bytes:
        return generate_latest(_Families([*self._of_search(index), *self._of_processes(), *_of_crawl(inspector)]))

    def _of_search(self, index: Index) -> Iterator[Metric]:
        sums = [sum(self._table[column::FIGURES]) for column in range(FIGURES)]
        buckets = list(zip(map(floatToGoString, LATENCY_BUCKETS), accumulate(sums[_BUCKETS:]), strict=True))
        yield HistogramMetricFamily("search_latency_seconds", "Time taken by searches.", buckets, sums[_SECONDS])
        yield CounterMetricFamily("search_request", "Searches answered.", sum(sums[_BUCKETS:]))
        yield CounterMetricFamily("search_no_hits", "Searches that found nothing.", sums[_NO_HITS])
        yield GaugeMetricFamily("index_docs_total", "Searchable pages.", index.page_count())
        rates = GaugeMetricFamily("cache_hit_rate", "Hits over lookups, since the start.", labels=["cache"])
        sizes = GaugeMetricFamily("cache_bytes", "What the cache holds.", labels=["cache"])
        for name in index.cache_counters():
            hits, misses, size = sums[_CACHES[name] : _CACHES[name] + 3]
            rates.add_metric([name], hits / max(hits + misses, 1))
            sizes.add_metric([name], size)
        yield from (rates, sizes)

    def _of_processes(self) -> Iterator[Metric]:
        """Time and memory are sums over the processes. The start time and the open files are the main process's."""
        memory: Counter[str] = Counter()
        for pid in filter(None, map(int, self._table[_PID::FIGURES])):
            for family in ProcessCollector(pid=partial(int, pid), registry=None).collect():
                if family.name == "process_cpu_seconds":
                    self._cpu_seconds[pid] = family.samples[0].value
                elif family.name.endswith("_memory_bytes"):
                    memory[family.name] += int(family.samples[0].value)
        sums = {**memory, "process_cpu_seconds": sum(self._cpu_seconds.values())}
        for family in ProcessCollector(registry=None).collect():
            if family.name in sums:
                family.samples[0] = family.samples[0]._replace(value=sums[family.name])
            yield family


def _of_crawl(inspector: Inspector) -> Iterator[Metric]:
    status, totals = inspector.status(), inspector.totals()
    yield GaugeMetricFamily("database_bytes", "The file and its write-ahead log.", status["file_bytes"])
    yield GaugeMetricFamily("crawl_healthy", "1 if `siteseek status` finds no problem.", status["healthy"])
    yield GaugeMetricFamily("crawl_running", "1 while a job holds the database.", status["running"])
    yield CounterMetricFamily("crawl_runs", "Jobs started.", totals["runs"])
    yield CounterMetricFamily("crawl_fetches", "Requests made.", totals["fetches"])
    yield CounterMetricFamily("crawl_bytes", "Bytes fetched.", totals["bytes"])
    changes = CounterMetricFamily("crawl_changes", "Pages that runs changed.", labels=["change"])
    for change in ("new", "changed", "removed"):
        changes.add_metric([change], totals[change])
    urls = GaugeMetricFamily("crawl_urls", "URLs in each state, `queued` included.", labels=["site", "state"])
    errors = GaugeMetricFamily("crawl_errors", "URLs whose last visit failed.", labels=["site", "cause"])
    starts = GaugeMetricFamily("crawl_last_run_timestamp_seconds", "When the last run began.", labels=["site"])
    for site in status["sites"]:
        for family, counts in ((urls, site["states"]), (errors, site["errors"])):
            for label, count in counts.items():
                family.add_metric([site["name"], label], count)
        if run := site["last_run"]:
            starts.add_metric([site["name"]], datetime.fromisoformat(run["started_at"]).timestamp())
    yield from (changes, urls, errors, starts)
