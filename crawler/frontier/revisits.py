"""Storing when each URL is next due, and noticing what makes one due sooner."""

from __future__ import annotations

import sqlite3

from siteseek.crawldb import url_table
from siteseek.crawldb.bulk import to_json
from siteseek.crawldb.pagers import is_next_address, is_next_text, is_pager_text, number_in
from siteseek.crawldb.rows import column
from siteseek.crawldb.times import now
from siteseek.crawler.frontier import facts, lifecycle
from siteseek.crawler.frontier.lifecycle import Policy, Visited
from siteseek.crawler.frontier.passes import Pass
from siteseek.crawler.states import Revisit, State
from siteseek.crawler.visits import Link, Links


def schedule(connection: sqlite3.Connection, site_id: int, policy: Policy) -> None:
    """Decide for the URLs that were fetched or parsed since the last call."""
    undecided = "site_id = :site AND revisit_reason IS NULL AND fetched_at IS NOT NULL AND role != 'robots'"
    urls = facts.select(connection, Visited, undecided, {"site": site_id})
    rows = [(url.id, *due) for url in urls if (due := lifecycle.next_visit(url, policy))]
    url_table.save_answers(connection, ("id", "revisit_reason", "revisit_at"), rows)


def begin_pass(connection: sqlite3.Connection, site_pass: Pass) -> None:
    """Shorten the waits of the pages that the last pass changed. Bytes would not tell: counters and tokens move."""
    site_id, policy = site_pass.site_id, site_pass.policy
    if policy.revisit == "adaptive" and not site_pass.is_resumed:
        since, least = site_pass.previous_run_id, policy.shortest_wait_seconds
        url_table.shorten_waits(connection, site_id, since, lifecycle.SHORTENING, least)
    schedule(connection, site_id, policy)


def choose_spot_checks(connection: sqlite3.Connection, site_pass: Pass, unlinked: int) -> list[str]:
    """Make due the longest unseen of the pages that are not. Call this once, when the frontier has emptied."""
    count = int(min(lifecycle.spot_checks(site_pass.policy, unlinked), site_pass.pages_left - unlinked))
    if count <= 0:
        return []
    chosen = dict(
        connection.execute(
            """SELECT id, url FROM url_facts
               WHERE site_id = ? AND has_body AND error IS NULL AND reason IS NULL AND kind IS NOT 'list'
                 AND revisit_at > ? AND revisit_reason != 'later_page' AND (reach = 'wanted' OR state = 'kept')
               ORDER BY fetched_at, (SELECT max(id) FROM fetches WHERE url_id = url_facts.id), id LIMIT ?""",
            (site_pass.site_id, now(), count),
        )
    )
    url_table.make_due(connection, chosen, Revisit.SPOT_CHECK)
    return list(chosen.values())


def note_modified(connection: sqlite3.Connection, old_links: Links, new_links: Links) -> None:
    """A listing's links have their `lastmod` as their text."""
    known = connection.execute(
        "SELECT urls.id, url, fetched_at FROM json_each(?) CROSS JOIN urls ON url = value WHERE fetched_at IS NOT NULL",
        (to_json([url for url, link in new_links.items() if link.text]),),
    )
    modified = [
        url_id
        for url_id, url, fetched_at in known
        if lifecycle.is_modified(new_links[url].text, old_links.get(url, Link("")).text, fetched_at)
    ]
    url_table.make_due(connection, modified, Revisit.MODIFIED)


def note_announced(connection: sqlite3.Connection, urls: list[str], *, by_listing: bool) -> None:
    """A new link to a URL that was gone suggests that it is back. A sitemap or feed names no redirects either."""
    states = [State.GONE, State.REDIRECT] if by_listing else [State.GONE]
    _make_due_in_states(connection, urls, states)


def note_unlisted(connection: sqlite3.Connection, urls: list[str]) -> None:
    """A page that leaves a sitemap may have been deleted or moved, though old pages still link to it."""
    _make_due_in_states(connection, urls, [State.FETCHED])


def _make_due_in_states(connection: sqlite3.Connection, urls: list[str], states: list[State]) -> None:
    select = """SELECT urls.id FROM json_each(?) CROSS JOIN urls ON url = value
                WHERE state IN (SELECT value FROM json_each(?))"""
    if urls:
        url_table.make_due(connection, column(connection, select, (to_json(urls), to_json(states))), Revisit.MODIFIED)


def note_next_page(connection: sqlite3.Connection, site_pass: Pass, source: str, links: Links) -> None:
    """Page on while the pages of a list have entries that are new. A new last page in its pager is no entry."""
    onward: dict[str, int] = {}
    for url, link in links.items():
        if places := list(filter(None, map(_place, link.text.split("\n")))):
            onward[url] = min(places)
        elif is_next_address(source, url, link.text):
            onward[url] = 1
    if not onward:
        return
    has_new = """SELECT 1 FROM json_each(?) CROSS JOIN urls ON url = value JOIN sites ON sites.id = site_id
                 WHERE site_id = ? AND urls.id > coalesce(paged_url_id, known_url_id) AND reason IS NULL LIMIT 1"""
    entries = [url for url, link in links.items() if url not in onward and not is_pager_text(link.text)]
    if column(connection, has_new, (to_json(entries), site_pass.site_id)):
        next_page = """SELECT urls.id FROM json_each(?) CROSS JOIN urls ON url = key WHERE NOT EXISTS (
                           SELECT 1 FROM fetches WHERE url_id = urls.id AND run_id >= ?) ORDER BY value LIMIT 1"""
        ids = column(connection, next_page, (to_json(onward), site_pass.first_run_id))
        url_table.make_due(connection, ids, Revisit.NEXT_PAGE)


def note_paging(connection: sqlite3.Connection, site_pass: Pass, *, is_complete: bool) -> None:
    """If a cap or a failure cut the paging short, unseen entries may lie behind the new ones, so those stay new."""
    failing = column(
        connection,
        """SELECT failing_since FROM url_facts WHERE site_id = ? AND error IS NOT NULL AND reach != 'lost'
             AND state != 'gone' AND (kind = 'list' OR revisit_reason = 'next_page')""",
        (site_pass.site_id,),
    )
    is_done = is_complete and all(lifecycle.is_hopeless(since, site_pass.policy, now()) for since in failing)
    connection.execute(
        """UPDATE sites SET paged_url_id = iif(?, (SELECT max(id) FROM urls), coalesce(paged_url_id, known_url_id))
           WHERE id = ?""",
        (is_done, site_pass.site_id),
    )


def _place(text: str) -> int:
    """1 for a link to the next page, the number for one to a later page, and otherwise 0."""
    return int(is_next_text(text)) or (number if (number := number_in(text)) > 1 else 0)
