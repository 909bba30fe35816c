"""The URLs that a seed's feed or list has named. Each stays in its site's scope for good, wherever it lies."""

from __future__ import annotations

import sqlite3
from collections import Counter
from collections.abc import Iterable

from siteseek.crawldb import url_table
from siteseek.crawldb.bulk import to_json
from siteseek.crawldb.rows import column
from siteseek.crawler.frontier import facts, graph, lifecycle, windows
from siteseek.crawler.frontier.graph import Node
from siteseek.crawler.frontier.lifecycle import Listed
from siteseek.crawler.frontier.passes import Pass
from siteseek.crawler.frontier.scope import Scope, admits, reason_to_skip
from siteseek.crawler.sites import Site
from siteseek.crawler.states import EntryKind, Revisit, Role, Skip, State
from siteseek.crawler.urls import bare_host, is_home
from siteseek.crawler.visits import Entries, Entry, Findings

EXCERPT_BYTES = 40  # a shorter line of a list's entry may be "3 hours ago", or a count of comments

_ITEMS = (EntryKind.ENTRY, EntryKind.OUTSIDE)


def add_to_scope(connection: sqlite3.Connection, scope: Scope, sites: Iterable[Site]) -> None:
    by_name = {site.name: site for site in sites}
    for name, url, kind in connection.execute(
        """SELECT name, url, kind FROM entries JOIN urls ON urls.id = url_id JOIN sites ON sites.id = entries.site_id
           WHERE kind NOT IN ('outside', 'shared') ORDER BY entries.id"""
    ):
        if name in by_name:
            scope.add_entry(by_name[name], url, kind)


def named_by(connection: sqlite3.Connection, findings: Findings, node: Node, site_pass: Pass, scope: Scope) -> Entries:
    """What this visit brings into the site."""
    site = site_pass.site
    if site.settings.follow == "none" or not (findings.entries or findings.redirect):
        return {}
    if node.state == State.LISTING and findings.state not in (None, State.LISTING, State.REDIRECT):
        return {}  # an error page stands in the feed's place
    own = _stored(connection, site_pass.site_id, [node.url]).get(node.url)
    if target := findings.redirect:
        if not own or bare_host(target) != bare_host(node.url) or is_home(target):
            return {}
        found = {target: Entry(own.kind if own.kind == EntryKind.LIST_PAGE else EntryKind.PART)}
    elif node.depth == 0 or scope.is_list_page(node.url):
        found = findings.entries
    else:  # an entry brings its parts, and a feed that a page merely announces brings nothing
        found = {url: entry for url, entry in findings.entries.items() if own and entry.kind == EntryKind.PART}
    return {url: entry for url, entry in found.items() if admits(site, url)}


def store(connection: sqlite3.Connection, found: Entries, source: Node, site_pass: Pass, scope: Scope) -> list[str]:
    """Returns the URLs that are new to the site."""
    known = _stored(connection, site_pass.site_id, found)
    items = [url for url, entry in found.items() if entry.kind in _ITEMS]
    shown, has_pager = (
        {url: found[url] for url in items},
        any(one.kind == EntryKind.LIST_PAGE for one in found.values()),
    )
    before = _last_shown(connection, site_pass.site_id, source) if items else {}
    if items and all(url in known for url in items):  # some pagers have new addresses each time, or never end
        found = {url: entry for url, entry in found.items() if entry.kind != EntryKind.LIST_PAGE}
    changed = {
        url: entry
        for url, entry in found.items()
        if url not in known or (entry.kind in _ITEMS and known[url].kind != EntryKind.LIST_PAGE and entry != known[url])
    }
    nodes = {url: node for url, node in graph.load_nodes(connection, changed).items() if node.state != State.FORGOTTEN}
    connection.executemany(
        """INSERT INTO entries (url_id, site_id, kind, title, summary, published, run_id)
           VALUES (?1, ?2, ?3, ?4, ?5, ?6, (SELECT last_run_id FROM sites WHERE id = ?2))
           ON CONFLICT DO UPDATE SET kind = ?3, title = ?4, summary = ?5, published = ?6""",
        [(node.id, site_pass.site_id, *changed[url]) for url, node in nodes.items()],
    )
    for url in nodes:
        scope.add_entry(site_pass.site, url, changed[url].kind)
    outside = [
        node for url, node in nodes.items() if changed[url].kind == EntryKind.OUTSIDE and not node.reached_run_id
    ]
    for node in (node for node in outside if node.state == State.SKIPPED):
        node.site_id, node.reason = site_pass.site_id, Skip.OUT_OF_SCOPE
        node.via_id, node.depth = source.id, source.depth + 1
    graph.save_paths(connection, outside)
    is_feed = source.state == State.LISTING
    edited = [node.id for url, node in nodes.items() if url in known and _is_edited(known[url], changed[url], is_feed)]
    url_table.make_due(connection, edited, Revisit.MODIFIED)
    list_pages = [node.id for url, node in nodes.items() if changed[url].kind == EntryKind.LIST_PAGE]
    url_table.refetch_now(connection, list_pages, Revisit.NEXT_PAGE)  # another site may have read no entries from them
    if before:
        (first_run_at,) = column(
            connection,
            "SELECT started_at FROM runs WHERE id = (SELECT min(run_id) FROM entries WHERE site_id = ?)",
            (site_pass.site_id,),
        )
        old = [url for url in windows.slid_in(before, shown, first_run_at) if url in nodes and url not in known]
        connection.executemany(
            "UPDATE entries SET slid_in = 1 WHERE url_id = ? AND site_id = ?",
            [(nodes[url].id, site_pass.site_id) for url in old],
        )
        # It may have been deleted, and a link from its neighbour would hide that it has left.
        left = graph.load_nodes(connection, windows.dropped(before, shown, has_pager=has_pager))
        url_table.make_due(
            connection, [node.id for node in left.values() if node.state != State.KEPT], Revisit.MODIFIED
        )
    return [url for url in nodes if url not in known]


def _last_shown(connection: sqlite3.Connection, site_id: int, source: Node) -> Entries:
    """Its entries at its last visit. The links of this one are not stored yet."""
    linked = _stored(connection, site_id, graph.links_from(connection, source.id))
    return {url: entry for url, entry in linked.items() if entry.kind in _ITEMS}


def choose_stand_ins(connection: sqlite3.Connection, site_pass: Pass) -> None:
    """Call this once the pass's answers have taken effect."""
    site = site_pass.site
    stood_in = dict(
        connection.execute(
            """SELECT url_id, stands_in FROM entries JOIN urls ON urls.id = url_id
               WHERE entries.site_id = ? AND kind IN ('entry', 'outside')
                 AND (first_fetched_at IS NULL OR stands_in)""",
            (site_pass.site_id,),
        )
    )
    ends = graph.redirect_ends(connection, list(stood_in))
    arrivals = Counter(end.id for end in ends.values())
    keeps_any_page = site.settings.follow != "none" and not (site.settings.records_only or site.settings.topic)
    flips = []
    for url in facts.select(
        connection, Listed, "id IN (SELECT value FROM json_each(:ids))", {"ids": to_json([*stood_in])}
    ):
        verdict, end = reason_to_skip(url.url, Role.PAGE, 1, 0, site.settings), ends.get(url.id)
        is_left_out = verdict is not None and verdict.reason in (Skip.EXCLUDED, Skip.NOT_INCLUDED, Skip.TOOL_VIEW)
        stands_in = lifecycle.stands_in(
            url,
            site_pass.policy,
            stood_in=bool(stood_in[url.id]),
            is_wanted=keeps_any_page and admits(site, url.url) and not is_left_out,
            leads_to_own_page=None
            if end is None or end.state == State.QUEUED
            else end.is_page and arrivals[end.id] == 1,
        )
        if stands_in != stood_in[url.id]:
            flips.append((stands_in, url.id, site_pass.site_id))
    connection.executemany("UPDATE entries SET stands_in = ? WHERE url_id = ? AND site_id = ?", flips)


def note_shared(connection: sqlite3.Connection, site_pass: Pass, scope: Scope) -> None:
    """A page that a watch has taken from the site around it still passes the filter `site:` under that site's name."""
    if site_pass.site.settings.follow == "links":
        return
    shared = [
        (url_id, around.name, site_pass.first_run_id)
        for url_id, url in connection.execute(
            """SELECT id, url FROM urls WHERE site_id = ?1 AND reason IS NULL AND role = 'page'"""
            + ("" if site_pass.is_full else " AND visited_run_id >= (SELECT pass_run_id FROM sites WHERE id = ?1)"),
            (site_pass.site_id,),
        )
        if (around := scope.site_by_prefix(url)) and not reason_to_skip(url, Role.PAGE, 1, 0, around.settings)
    ]
    connection.executemany(
        """INSERT OR IGNORE INTO entries (url_id, site_id, run_id, kind, title, summary)
           SELECT ?1, id, ?3, 'shared', '', '' FROM sites WHERE name = ?2""",
        shared,
    )


def _stored(connection: sqlite3.Connection, site_id: int, urls: Iterable[str]) -> Entries:
    rows = connection.execute(
        """SELECT url, kind, title, summary, published FROM json_each(?) CROSS JOIN urls ON url = value
           CROSS JOIN entries ON url_id = urls.id WHERE entries.site_id = ?""",
        (to_json(list(urls)), site_id),
    )
    return {url: Entry(*entry) for url, *entry in rows}


def _is_edited(old: Entry, new: Entry, is_feed: bool) -> bool:
    """RSS and lists give no time of the last edit, but an edit often shows in the entry's own words."""
    least = 0 if is_feed else EXCERPT_BYTES
    before, after = ([line for line in one.summary.splitlines() if len(line.encode()) > least] for one in (old, new))
    return (old.title, before) != (new.title, after)
