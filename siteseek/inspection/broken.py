"""Broken links, with one row for each target, since a dead link in a site's template is on every page."""

from __future__ import annotations

import json
import logging
import sqlite3
from collections.abc import Iterator
from typing import TYPE_CHECKING

from siteseek.config import Project
from siteseek.crawldb.connections import reading
from siteseek.crawldb.rows import Row, column, rows
from siteseek.crawler.frontier.scope import reason_to_skip
from siteseek.crawler.states import INTERSTITIALS, Role, Skip
from siteseek.inspection.scopes import scope_of
from siteseek.jobs.pipeline import known_sites
from siteseek.selection import known_site

if TYPE_CHECKING:
    from siteseek.crawler.fetch.client import Reply

log = logging.getLogger("siteseek")

MAX_SOURCES = 100
PROBES_AT_ONCE = 1000
_NOT_PROBED = (Skip.EXCLUDED, Skip.URL_TOO_LONG, Skip.TOOL_VIEW)

# A broken link's sources are the pages that link to the target, directly or through redirects.
_ALIASES = """
    WITH RECURSIVE aliases (id) AS (
        SELECT :id UNION SELECT from_id FROM aliases JOIN links ON to_id = id WHERE kind = 'redirect')"""
_SOURCES = f"{_ALIASES} SELECT DISTINCT from_id FROM aliases JOIN links ON to_id = id WHERE kind != 'redirect'"


def broken_links(
    connection: sqlite3.Connection, *, site: str | None = None, only_new: bool = False, sources: int = MAX_SOURCES
) -> Iterator[Row]:
    """The most linked come first. `links` counts the pages that link to one; `linked_from` names `sources` of them.

    A URL is `new` if it did not fail before its site's latest pass.
    """
    site = known_site(connection, site) if site else None
    targets = rows(
        connection,
        """SELECT urls.id, url, status, urls.error, detail, started_at AS since,
                  failing_since_run_id >= pass_run_id AS new
           FROM urls CROSS JOIN sites ON sites.id = site_id LEFT JOIN runs ON runs.id = failing_since_run_id
           WHERE urls.error IS NOT NULL AND urls.error NOT IN (SELECT value FROM json_each(:interstitials))
             AND role != 'robots'
             AND (:site IS NULL OR :site IN (sites.name, host))
             AND (NOT :only_new OR failing_since_run_id >= pass_run_id)
           ORDER BY (SELECT count(*) FROM links WHERE to_id = urls.id) DESC, url""",
        {"site": site, "only_new": only_new, "interstitials": json.dumps(INTERSTITIALS)},
    )
    return (_with_sources(connection, target | {"new": bool(target["new"])}, sources) for target in targets)


def has_untested_links(connection: sqlite3.Connection) -> bool:
    """Whether any imported page has links. An import stores them, but does not request them."""
    imported = "SELECT 1 FROM urls CROSS JOIN links ON from_id = id WHERE state = 'imported' AND kind = 'link' LIMIT 1"
    return bool(column(connection, imported))


def _with_sources(connection: sqlite3.Connection, target: Row, limit: int) -> Row:
    values = {"id": target.pop("id"), "limit": limit}
    (links,) = column(connection, f"SELECT count(*) FROM ({_SOURCES})", values)
    urls = f"SELECT url FROM ({_SOURCES}) CROSS JOIN urls ON id = from_id ORDER BY depth, url LIMIT :limit"
    redirects = column(
        connection, f"{_ALIASES} SELECT url FROM aliases JOIN urls USING (id) WHERE id != :id LIMIT 20", values
    )
    return target | {
        "links": links,
        "linked_from": column(connection, urls, values),
        "redirected_from": redirects[::-1],
    }


def broken_outside(project: Project, *, site: str | None = None, sources: int = MAX_SOURCES) -> Iterator[Row]:
    """Request each link that leaves the scope, as politely as its site is crawled. Nothing is stored."""
    from siteseek.crawler.fetch.fetch_one import probe

    sites = {one.name: one for one in known_sites(project)}
    with reading(project.db) as connection:
        scope = scope_of(connection, list(sites.values()))
        site = known_site(connection, site) if site else None
    last_id = untested = 0
    while batch := _unfetched(project, site, last_id):
        last_id = batch[-1][0]
        wanted = {url: (url_id, sites[name]) for url_id, url, name in batch if name in sites and not scope.site_of(url)}
        # An excluded URL may be one that acts, such as a logout link.
        verdicts = {url: reason_to_skip(url, Role.PAGE, 1, 0, one.settings) for url, (_, one) in wanted.items()}
        excluded = {url for url, one in verdicts.items() if one and one.reason in _NOT_PROBED}
        replies: dict[str, Reply] = {}
        probe([(one, url) for url, (_, one) in wanted.items() if url not in excluded], replies.__setitem__)
        untested += len(excluded) + sum(isinstance(reply.error, Skip) for reply in replies.values())
        with reading(project.db) as connection:
            found = [
                _with_sources(connection, {"id": wanted[url][0], "url": url, **failure}, sources)
                for url, reply in sorted(replies.items())
                if (failure := _failure(reply))
            ]
        yield from found
    if untested:
        log.warning("Links not tested, for robots.txt, exclude or a private address: %s.", f"{untested:,}")


def _unfetched(project: Project, site: str | None, after_id: int) -> list[tuple[int, str, str | None]]:
    """A batch of links that were not followed, each with the name of a site that links to it. `site` limits those."""
    with reading(project.db) as connection:
        return connection.execute(
            """SELECT id, url, (SELECT name FROM links JOIN urls AS source ON source.id = from_id
                                JOIN sites ON sites.id = source.site_id
                                WHERE to_id = urls.id AND (?1 IS NULL OR ?1 IN (name, source.host)) LIMIT 1)
               FROM urls WHERE id > ?2 AND state = 'skipped' AND reason IN ('out_of_scope', 'nofollow')
                 AND NOT EXISTS (SELECT 1 FROM links WHERE to_id = urls.id AND kind = 'action')
               ORDER BY id LIMIT ?3""",
            (site, after_id, PROBES_AT_ONCE),
        ).fetchall()


def _failure(reply: Reply) -> Row | None:
    from siteseek.crawler.fetch.host import trouble_of

    if isinstance(reply.error, Skip) or not (reply.error or (reply.status or 0) >= 400):
        return None
    error = str(reply.error or "http")
    return {"status": reply.status, "error": error, "detail": trouble_of(reply), "since": None, "new": None}
