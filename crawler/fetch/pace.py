"""When the next request to a host may start.

Four things hold a request back, and the longest wins:

- the user's random gap, counted from start to start, so that slow replies do not add to it;
- the host's Crawl-delay;
- the host's Retry-After (RFC 9110, 10.2.3), which stops the whole host and not just one URL;
- a penalty that grows while the host is overloaded, and shrinks as it recovers.

Scrapy's AutoThrottle derives the gap from latency alone. That was turned down: a failing server answers
fast, and a distant one answers slowly when it is healthy. Here only errors, and replies far slower than
this host's usual ones, count as overload.

Times are seconds on any one clock. Nothing here sleeps, so an hour's back-off is tested at once.
"""

from __future__ import annotations

import math
import random
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime

from siteseek.crawler.settings import CrawlSettings

LONGEST_WAIT = timedelta(days=7)  # a longer Retry-After is a mistake
MAX_PENALTY = 10  # times backoff_seconds
SLOW_FACTOR = 4  # times the usual reply
SLOW_SECONDS = 1.0
FAILURES_TO_END_RETRIES = 3  # URLs in a row: the fault is the host's, and asking again only adds to it
FAILURES_TO_GIVE_UP = 20


class Pace:
    def __init__(self) -> None:
        self.crawl_delay = 0.0
        self.failures = 0
        self._last_start = self._held_until = -math.inf
        self._gap = self._penalty = 0.0
        self._usual_seconds: float | None = None

    @property
    def next_start(self) -> float:
        return max(self._last_start + max(self._gap, self.crawl_delay, self._penalty), self._held_until)

    def start(self, now: float, settings: CrawlSettings) -> None:
        self._last_start, self._gap = now, random.uniform(*settings.delay_seconds)

    def answered(self, seconds: float, settings: CrawlSettings) -> None:
        usual = seconds if self._usual_seconds is None else self._usual_seconds
        if seconds > max(SLOW_SECONDS, SLOW_FACTOR * usual):
            self.slow_down(settings)
        else:
            self._penalty /= 2
        self._usual_seconds = 0.95 * usual + 0.05 * seconds
        self.failures = 0

    def slow_down(self, settings: CrawlSettings) -> None:
        base = settings.backoff_seconds
        self._penalty = min(max(self._penalty * 1.5, base / 4), base * MAX_PENALTY)

    def hold_until(self, moment: float) -> None:
        self._held_until = max(self._held_until, moment)


def backoff_seconds(retry: int, settings: CrawlSettings) -> float:
    """The wait before retry 0, 1, 2... The jitter keeps failed requests from coming back together."""
    return min(settings.backoff_seconds * 2.0 ** min(retry, 30) * random.uniform(0.5, 1.5), settings.max_wait_seconds)


def retry_after_seconds(value: str, server_date: str = "") -> float:
    """A date is compared with the server's own clock where it gave one."""
    if value.strip().replace(".", "", 1).isdecimal():
        return float(value)
    until = _http_date(value)
    return max((until - (_http_date(server_date) or datetime.now(UTC))).total_seconds(), 0.0) if until else 0.0


def _http_date(value: str) -> datetime | None:
    try:
        moment = parsedate_to_datetime(value)
    except (ValueError, OverflowError):
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
