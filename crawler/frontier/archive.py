"""Articles that have rolled off their lists. They stay searchable, and are asked for again at growing intervals."""

from __future__ import annotations

import sqlite3

from siteseek.crawldb import url_table
from siteseek.crawldb.times import now
from siteseek.crawler.frontier import graph
from siteseek.crawler.frontier.graph import Node
from siteseek.crawler.frontier.passes import Pass
from siteseek.crawler.frontier.scope import Scope, reason_to_skip
from siteseek.crawler.states import Role

_UNLINKED = """
    SELECT urls.id, url FROM urls LEFT JOIN drafts ON drafts.url_id = urls.id
    LEFT JOIN drafts AS via ON via.url_id = via_id
    WHERE site_id = :site AND urls.body_id IS NOT NULL AND state != 'imported' AND visited_run_id < :pass
      AND (reason = 'too_deep' OR state != 'kept' AND reached_run_id < :pass) AND (state = 'kept' OR {})"""
# A page that is not parsed yet may be an article. Under revisit = "new" the later pages of a list are not fetched,
# so whatever was found on a list may still be on one.
_ARTICLE = """drafts.kind = 'article' OR drafts.series IS NOT NULL OR drafts.kind IS NULL AND drafts.error IS NULL
              OR via.kind = 'list' AND (drafts.kind = 'document' OR :is_paged_lazily AND drafts.kind = 'page')"""
_ATTACHMENT = """drafts.kind = 'document' AND EXISTS (
                     SELECT 1 FROM links JOIN urls AS source ON source.id = from_id
                     WHERE to_id = urls.id AND source.state = 'kept')"""


def review(connection: sqlite3.Connection, site_pass: Pass, scope: Scope) -> list[Node]:
    """After the frontier has emptied: keep what should outlive its links. Returns the kept pages that are due."""
    settings = site_pass.site.settings
    values = {"site": site_pass.site_id, "pass": site_pass.first_run_id, "is_paged_lazily": settings.revisit == "new"}

    def is_wanted(url: str) -> bool:
        is_ours = scope.site_of(url) is site_pass.site and settings.unlinked != "remove"
        return is_ours and not reason_to_skip(url, Role.PAGE, 1, 0, settings)

    for condition in {"auto": (_ARTICLE, _ATTACHMENT), "keep": ("true",), "remove": ()}[settings.unlinked]:
        unlinked = connection.execute(_UNLINKED.format(condition), values).fetchall()
        url_table.mark_kept(connection, [url_id for url_id, url in unlinked if is_wanted(url)])

    kept = connection.execute(
        """SELECT * FROM (
               SELECT id, url, visited_run_id < :pass AND (coalesce(revisit_at, '') <= :now OR fetched_at > :now) AS due
               FROM urls WHERE site_id = :site AND state = 'kept' AND reason IS NULL ORDER BY revisit_at)
           WHERE due OR :judge_all""",
        values | {"now": now(), "judge_all": site_pass.has_new_scope or settings.unlinked == "remove"},
    ).fetchall()
    unwanted = {url_id for url_id, url, _ in kept if not is_wanted(url)}
    url_table.unmark_kept(connection, unwanted)
    due = [url for url_id, url, is_due in kept if is_due and url_id not in unwanted]
    return list(graph.load_nodes(connection, due[: int(min(site_pass.pages_left, len(due)))]).values())
