"""What Prometheus reads. Searches are counted here; the crawl's figures come from the database, whoever ran it."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime

from prometheus_client import CollectorRegistry, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from siteseek.api.searching import Index
from siteseek.searcher.results import Results
from siteseek.web.inspector import Inspector

LATENCY_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5)


class Metrics(Collector):
    def __init__(self, index: Index, inspector: Inspector) -> None:
        self._index, self._inspector = index, inspector
        self._searches = self._without_hits = 0
        self._registry = CollectorRegistry()
        self._latency = Histogram(
            "search_latency_seconds", "Time taken by searches.", buckets=LATENCY_BUCKETS, registry=self._registry
        )
        ProcessCollector(registry=self._registry)
        self._registry.register(self)

    def record_search(self, seconds: float, results: Results) -> None:
        self._latency.observe(seconds)
        self._searches += 1
        self._without_hits += not results.total

    def text(self) -> bytes:
        return generate_latest(self._registry)

    def collect(self) -> Iterator[Metric]:
        yield from self._of_search()
        yield from self._of_crawl()

    def _of_search(self) -> Iterator[Metric]:
        yield CounterMetricFamily("search_request", "Searches answered.", self._searches)
        yield CounterMetricFamily("search_no_hits", "Searches that found nothing.", self._without_hits)
        yield GaugeMetricFamily("index_docs_total", "Searchable pages.", self._index.page_count())
        rates = GaugeMetricFamily("cache_hit_rate", "Hits over lookups, since the start.", labels=["cache"])
        sizes = GaugeMetricFamily("cache_bytes", "What the cache holds.", labels=["cache"])
        for name, cache in self._index.cache_counters().items():
            rates.add_metric([name], cache.hits / max(cache.hits + cache.misses, 1))
            sizes.add_metric([name], cache.bytes)
        yield from (rates, sizes)

    def _of_crawl(self) -> Iterator[Metric]:
        status, totals = self._inspector.status(), self._inspector.totals()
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
