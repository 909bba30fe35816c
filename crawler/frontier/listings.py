"""Storing only the part of a sitemap or feed that is in scope, and fetching it again when the scope outgrows that part.

One sitemap may list a million URLs for the rest of a large host, so those get no rows. But the scope grows when a seed
redirects or a site is added, and a 304 would not bring them back. So a listing that had URLs left out remembers their
hosts, and the path prefixes that were in scope there, in `urls.listed_prefixes`.
"""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable

from siteseek.crawldb import url_table
from siteseek.crawldb.bulk import from_json, to_json
from siteseek.crawler.frontier.scope import Scope
from siteseek.crawler.states import LinkKind, Revisit
from siteseek.crawler.urls import host_of
from siteseek.crawler.visits import Links


class ListingFilter:
    def __init__(self, scope: Scope, last_scope: Scope) -> None:
        """`last_scope` has where the seeds redirected to before, since a sitemap may answer sooner than they do."""
        self._scope, self._last_scope = scope, last_scope

    def links_to_store(self, connection: sqlite3.Connection, listing_id: int, links: Links) -> Links:
        kept = {
            url: link
            for url, link in links.items()
            if link.kind != LinkKind.LISTED or self._scope.site_of(url) or self._last_scope.site_of(url)
        }
        hosts = {host_of(url) for url in links.keys() - kept.keys()}
        prefixes = {host: sorted(self._scope.paths_on(host) | self._last_scope.paths_on(host)) for host in hosts}
        url_table.set_listed_prefixes(connection, [listing_id], to_json(prefixes) if prefixes else None)
        return kept

    def make_outgrown_due(self, connection: sqlite3.Connection, site_ids: Iterable[int]) -> bool:
        """Tells whether there were any. Call this once the seeds have landed and lost paths have been found again."""
        rows = connection.execute(
            """SELECT urls.id, listed_prefixes FROM json_each(?) CROSS JOIN urls INDEXED BY urls_listed_in_part
               ON site_id = value WHERE listed_prefixes IS NOT NULL AND reach = 'wanted' AND state = 'listing'""",
            (to_json(list(site_ids)),),
        )
        if outgrown := [url_id for url_id, prefixes in rows if self._is_outgrown(from_json(prefixes))]:
            url_table.refetch_now(connection, outgrown, Revisit.MODIFIED)
            url_table.set_listed_prefixes(connection, outgrown, None)
        return bool(outgrown)

    def _is_outgrown(self, prefixes: dict[str, list[str]]) -> bool:
        return any(
            not path.startswith(tuple(stored))
            for host, stored in prefixes.items()
            for path in self._scope.paths_on(host)
        )
