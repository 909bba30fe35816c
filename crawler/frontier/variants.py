"""The limit on query strings on one path, and on listings on one host, since a site can make either without end."""

from __future__ import annotations

import sqlite3

from siteseek.crawldb.rows import column
from siteseek.crawler.frontier.scope import Verdict
from siteseek.crawler.settings import CrawlSettings
from siteseek.crawler.states import Role, Skip
from siteseek.crawler.urls import host_of

VARIANT_PARAMETERS = 3  # with fewer, a query is more often the address of an article than a filter
FEW_PARAMETERS_FACTOR = 10  # URLs with fewer parameters get this many times the limit

_COUNT_ON_HOST = "SELECT count(*) FROM urls WHERE host = ? AND role = 'listing' AND reach = 'wanted'"
# "@" sorts right after "?".
_COUNT_ON_PATH = """SELECT count(*) FROM urls WHERE url > ?1 || '?' AND url < ?1 || '@'
                      AND role = 'page' AND reach = 'wanted'"""


class Variants:
    """Counts the wanted URLs, whichever run found them. A count is read when first needed, and then kept up here."""

    def __init__(self) -> None:
        self._counts: dict[str, int] = {}  # by path or host

    def __len__(self) -> int:
        return len(self._counts)

    def clear(self) -> None:
        """Call this when URLs have lost their paths. All that were admitted must have been saved."""
        self._counts.clear()

    def admit(self, connection: sqlite3.Connection, url: str, role: Role, settings: CrawlSettings) -> Verdict | None:
        """Count the URL, or tell why there is no room for it."""
        path, _, query = url.partition("?")
        if not (query or role == Role.LISTING) or not settings.max_query_variants:
            return None
        key, select = (host_of(url), _COUNT_ON_HOST) if role == Role.LISTING else (path, _COUNT_ON_PATH)
        if key not in self._counts:
            (self._counts[key],) = column(connection, select, (key,))
        factor = 1 if query.count("&") + 1 >= VARIANT_PARAMETERS else FEW_PARAMETERS_FACTOR
        if self._counts[key] >= settings.max_query_variants * factor:
            return Verdict(Skip.TOO_MANY_VARIANTS, f"max_query_variants = {settings.max_query_variants}")
        self._counts[key] += 1
        return None
