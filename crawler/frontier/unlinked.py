"""The URLs that no path leads to any more: storing their fates, and choosing which of them to ask for.

Each is asked for once more when it loses its links, since it may have been withdrawn or moved, or the whole site may
be showing a maintenance page.
"""

from __future__ import annotations

import sqlite3
from collections import defaultdict
from collections.abc import Callable

from siteseek.crawldb import url_table
from siteseek.crawldb.rows import column
from siteseek.crawldb.times import now
from siteseek.crawler.frontier import facts, graph, lifecycle
from siteseek.crawler.frontier.graph import Node
from siteseek.crawler.frontier.lifecycle import Policy, Unlinked
from siteseek.crawler.frontier.passes import Pass
from siteseek.crawler.frontier.scope import Scope, reason_to_skip
from siteseek.crawler.states import Fate, Role

_KEPT_AND_DUE = "state = 'kept' AND (revisit_at IS NULL OR revisit_at <= :now OR fetched_at > :now)"
# Each of these reads a range of an index, so the kept pages that are waiting cost nothing.
_CANDIDATES = """id IN (SELECT id FROM urls WHERE site_id = :site AND recheck = 'fate'
                        UNION ALL SELECT id FROM urls WHERE site_id = :site AND state = 'kept' AND revisit_at IS NULL
                        UNION ALL SELECT id FROM urls WHERE site_id = :site AND state = 'kept' AND revisit_at <= :now)
                 AND role = 'page'"""
_NOT_VISITED = "coalesce(visited_run_id, 0) < :pass"


def review(connection: sqlite3.Connection, site_pass: Pass, scope: Scope) -> list[Node]:
    """Call this whenever the frontier has emptied. It returns the URLs to visit, as far as the budget goes."""
    site, policy = site_pass.site, site_pass.policy
    judge_all = site_pass.has_new_scope or policy.unlinked == "remove"
    values = {"site": site_pass.site_id, "pass": site_pass.first_run_id, "now": now(), "all": judge_all}

    def is_in_scope(url: Unlinked) -> bool:
        depth = 1 if url.has_body else max(url.depth, 1)  # an article may roll past the depth
        return scope.site_of(url.url) is site and not reason_to_skip(url.url, Role.PAGE, depth, 0, site.settings)

    unlinked = f"""{_CANDIDATES} AND ({_NOT_VISITED} OR fate IS NULL) AND state != 'imported' AND (
        has_body AND reason IS 'too_deep' OR reach = 'lost' AND (
            state IN ('queued', 'failed') OR has_body AND (state != 'kept' OR :all OR {_KEPT_AND_DUE})))"""
    _judge(connection, unlinked, values, policy, is_in_scope)
    due = column(
        connection,
        f"""SELECT url FROM urls WHERE {_CANDIDATES} AND {_NOT_VISITED} AND reach = 'lost' AND reason IS NULL AND (
                {_KEPT_AND_DUE} OR fate = 'owed' AND state IN ('queued', 'failed')
                OR fate = 'removed' AND body_id IS NOT NULL)
            ORDER BY fate != 'owed', revisit_at, depth""",
        values,
    )
    return list(graph.load_nodes(connection, due[: int(min(site_pass.pages_left, len(due)))]).values())


def judge_parsed(connection: sqlite3.Connection, site_id: int, policy: Policy) -> list[int]:
    """Judge the pages that had no body or were not parsed at the review. Returns those that are to be removed."""
    waiting = """site_id = :site AND recheck = 'fate' AND fate IN ('owed', 'undecided') AND reach = 'lost'
                 AND state IN ('fetched', 'kept') AND has_body"""
    return _judge(connection, waiting, {"site": site_id}, policy, lambda url: True)


def _judge(
    connection: sqlite3.Connection,
    condition: str,
    values: dict[str, object],
    policy: Policy,
    is_in_scope: Callable[[Unlinked], bool],
) -> list[int]:
    moment, removed = now(), []
    for kinds in ("kind IS NOT 'document'", "kind IS 'document'"):  # an attachment shares the fate of its page
        groups: dict[tuple[Fate, bool], list[int]] = defaultdict(list)
        for url in facts.select(connection, Unlinked, f"{condition} AND {kinds}", values):
            fate = lifecycle.fate_of(url, policy, moment, is_in_scope=is_in_scope(url))
            groups[fate, lifecycle.is_kept(url, fate)].append(url.id)
        for (fate, is_kept), ids in groups.items():
            (url_table.mark_kept if is_kept else url_table.mark_not_kept)(connection, ids, fate)
        removed += groups[Fate.REMOVED, False]
    return removed
