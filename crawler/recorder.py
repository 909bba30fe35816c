"""Storing a batch of visits, in one transaction with the frontier that follows from them."""

from __future__ import annotations

import logging
import sqlite3
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from siteseek.crawldb.bodies import store_bodies
from siteseek.crawldb.rows import column
from siteseek.crawler.discover.interstitials import is_login_url
from siteseek.crawler.discover.sitemaps import USUAL_SITEMAP
from siteseek.crawler.fetch_log import apply_visit, load_histories, save_fetches, updating
from siteseek.crawler.frontier import entries, graph, paths, revisits
from siteseek.crawler.frontier.follower import LinkFollower
from siteseek.crawler.frontier.graph import Node
from siteseek.crawler.frontier.listings import ListingFilter
from siteseek.crawler.frontier.outbox import ForwardedLinks
from siteseek.crawler.frontier.passes import Pass
from siteseek.crawler.frontier.queue import Frontier
from siteseek.crawler.frontier.scope import Scope
from siteseek.crawler.states import EntryKind, Failure, Fate, LinkKind, Reach, Role, Skip, State
from siteseek.crawler.urls import origin_of
from siteseek.crawler.visits import Findings, Link, Links, Visit, redirects_in

log = logging.getLogger("siteseek.crawler")


class Recorder:
    def __init__(
        self,
        run_id: int,
        scope: Scope,
        passes: Mapping[str, Pass],
        frontier: Frontier,
        follower: LinkFollower,
        listings: ListingFilter,
    ) -> None:
        self._run_id, self._scope, self._passes = run_id, scope, passes
        self._frontier, self._follower, self._listings = frontier, follower, listings

    def record(self, connection: sqlite3.Connection, visits: list[Visit]) -> None:
        nodes = graph.load_nodes(connection, [visit.target.url for visit in visits])
        named = [url for visit in visits for url in self._note_entries(connection, visit, nodes[visit.target.url])]
        histories = load_histories(connection, [node.id for node in nodes.values()])
        linking, visited_ids = [], defaultdict(list)
        with updating(connection, [(node, histories[node.id]) for node in nodes.values()]):
            found = [self._corrected(connection, v, nodes[v.target.url], self._passes[v.lane.site]) for v in visits]
            body_ids = store_bodies(connection, [findings.body for findings in found if findings.body])
            for visit, findings in zip(visits, found, strict=True):
                node, site_pass, visit.findings = nodes[visit.target.url], self._passes[visit.lane.site], findings
                if _may_lead_elsewhere(node, findings, site_pass):
                    linking.append((visit, node, bool(node.visited_run_id) or node.state == State.IMPORTED))
                apply_visit(body_ids, self._run_id, site_pass, visit, findings, node, histories[node.id])
                self._refund_and_log(visit, findings, node, site_pass)
                visited_ids[visit.lane.site].append(node.id)
        save_fetches(connection, self._run_id, [(v, histories[nodes[v.target.url].id]) for v in visits])
        self._frontier.done(connection, [(visit.lane, nodes[visit.target.url]) for visit in visits])
        if linking:
            self._record_links(connection, linking, named)
        for name, url_ids in visited_ids.items():
            self._frontier.add_due_after(connection, self._passes[name], url_ids)
        self._frontier.flush(connection)

    def _record_links(
        self, connection: sqlite3.Connection, visits: list[tuple[Visit, Node, bool]], new_entries: list[str]
    ) -> None:
        """With each visit come its URL's node, and whether that may have stored links."""
        stored = graph.links_from_each(connection, [node.id for _, node, has_links in visits if has_links])
        sources, unlinked, added, dropped, fetched = [], [], {}, {}, []
        for visit, node, _ in visits:
            assert visit.findings
            site_pass, old = self._passes[visit.lane.site], stored.get(node.id, {})
            links = _links_after(visit.findings, old)
            added[node.id] = graph.drop_stale_links(connection, node.id, old, links)
            if gone := [url for url, link in old.items() if url not in links or links[url].kind != link.kind]:
                dropped[node.id] = gone
            if node.reach == Reach.LOST:
                unlinked.append((node, _links_to_owe(links, node.fate)))
            elif node.reach == Reach.WANTED:
                # The scope is built anew in each pass, from the redirects of the seeds.
                has_new_path = site_pass.covers(node.reached_run_id)
                entries_in = {url: links[url] for url in new_entries if url in links}  # the link itself may be old
                followed = links if has_new_path else added[node.id] | redirects_in(links) | entries_in
                sources.append((node, followed, visit.target.redirects))
                if node.depth == 0 and redirects_in(old).keys() != redirects_in(links).keys():
                    self._note_moved_seed(connection)
                if visit.findings.state and site_pass.policy.revisit != "always":
                    fetched.append((visit, site_pass, old, added[node.id]))
        # Every link's target needs a row, whether or not the link is followed.
        graph.load_nodes(connection, [url for links in added.values() for url in self._follower.unknown(links)])
        graph.add_links(connection, added)
        self._follower.reconsider(connection, new_entries)
        self._follower.follow(connection, sources)
        self._follower.unfollow(connection, dropped)
        for node, links in unlinked:
            self._follower.owe(connection, node, links)
        for one in fetched:
            _note_what_is_due(connection, self._scope, *one)

    def _note_moved_seed(self, connection: sqlite3.Connection) -> None:
        """That moves its site's scope, and so may move URLs between any sites."""
        in_full_pass = {one.site_id for one in self._passes.values() if one.is_full}
        paths.distrust(connection, set(column(connection, "SELECT id FROM sites")) - in_full_pass)

    def receive(
        self, connection: sqlite3.Connection, messages: list[ForwardedLinks], site_ids: Mapping[str, int]
    ) -> None:
        """Store links from other shards. A stub row that a complete pass does not renew becomes unreached."""
        nodes = graph.load_nodes(connection, [url for one in messages for url in (one.source.url, *one.links)])
        sources, added = [], {}
        for message in messages:
            stub = nodes[message.source.url]
            stub.state, stub.reason = State.SKIPPED, Skip.OTHER_SHARD
            stub.site_id, stub.depth = site_ids[message.site], message.source.depth
            stub.reach, stub.reached_run_id, stub.visited_run_id = Reach.WANTED, self._run_id, self._run_id
            old_links = graph.links_from(connection, stub.id)
            added[stub.id] = graph.drop_stale_links(connection, stub.id, old_links, message.links)
            if message.is_scope_root:
                self._scope.add_scope_root(message.site, stub.url)
            source = replace(message.source, id=stub.id, site_id=stub.site_id)
            sources.append((source, message.links, message.redirects))
        graph.save_paths(connection, [nodes[message.source.url] for message in messages])
        graph.add_links(connection, added)
        self._follower.follow(connection, sources)

    def _note_entries(self, connection: sqlite3.Connection, visit: Visit, node: Node) -> list[str]:
        """Returns the new entries. This goes first: they widen the scope, and may make a URL of the batch due."""
        assert visit.findings
        site_pass = self._passes[visit.lane.site]
        if found := entries.named_by(connection, visit.findings, node, site_pass, self._scope):
            for url, entry in found.items():
                if entry.kind == EntryKind.ENTRY and not self._follower.is_on_this_shard(url):
                    found[url] = entry._replace(kind=EntryKind.OUTSIDE)
            source = replace(node, state=visit.findings.state or node.state)
            return entries.store(connection, found, source, site_pass, self._scope)
        return []

    def _corrected(self, connection: sqlite3.Connection, visit: Visit, node: Node, site_pass: Pass) -> Findings:
        """The findings, corrected by what a lane cannot know: the scope, the stored state, and the redirects so far."""
        findings = visit.findings
        assert findings
        if visit.target.role == Role.ROBOTS:
            node.role, node.site_id, node.depth, node.reached_run_id = Role.ROBOTS, site_pass.site_id, 0, self._run_id
            node.reach, node.via_id = Reach.WANTED, None
            paths.note_robots(connection, site_pass.site_id, origin_of(node.url), visit.robots_text)
            return findings
        if findings.error == Failure.LOGIN and node.depth and is_login_url(node.url):
            return Findings(State.SKIPPED, reason=Skip.TOOL_VIEW, detail="a login form")
        if findings.state in (None, State.REDIRECT) and findings.redirect:
            return self._check_redirect(connection, visit, findings, node, site_pass)
        if node.role == Role.LISTING or State.LISTING in (findings.state, node.state):
            return self._check_listing(connection, findings, node, site_pass)
        return findings

    def _check_listing(
        self, connection: sqlite3.Connection, findings: Findings, node: Node, site_pass: Pass
    ) -> Findings:
        if findings.state in (State.FETCHED, State.NOINDEX, State.OFF_TOPIC):
            if node.state == State.LISTING:  # an error page, most likely, and no sign that its pages are gone
                return Findings(error=Failure.UNREADABLE, detail="it is no longer a sitemap or feed")
            if not self._scope.site_of(node.url) or node.url.endswith(USUAL_SITEMAP):
                return Findings(State.SKIPPED, reason=Skip.FILE_TYPE, detail="not a sitemap or feed")
            node.role = Role.PAGE
            return findings
        node.role = Role.LISTING
        if not (findings.state or findings.links):  # a 304 or a failure, so the stored links stand
            return findings
        links = self._listings.links_to_store(connection, node.id, findings.links)
        if site_pass.site.settings.revisit == "always":  # storing each new lastmod would only cost a reindex
            links = {url: link if link.kind == LinkKind.GUESSED else Link(link.kind) for url, link in links.items()}
        return replace(findings, links=links)

    def _check_redirect(
        self, connection: sqlite3.Connection, visit: Visit, findings: Findings, node: Node, site_pass: Pass
    ) -> Findings:
        location, redirects = findings.redirect or "", visit.target.redirects + 1
        if redirects > site_pass.site.settings.max_redirects:
            return Findings(error=Failure.BAD_REDIRECT, detail="it ends more than max_redirects in a row")
        if graph.redirects_lead(connection, location, node.id, site_pass.first_run_id):
            if not visit.had_cookies:
                return Findings(error=Failure.BAD_REDIRECT, detail="it is part of a loop of redirects")
            # The loop may have been there to set a cookie, so its first URL is fetched again.
            self._frontier.add(graph.load_nodes(connection, [location])[location], site_pass, redirects)
        return findings

    def _refund_and_log(self, visit: Visit, findings: Findings, node: Node, site_pass: Pass) -> None:
        if visit.target.role == Role.ROBOTS:
            return
        is_uncounted = (
            node.role == Role.LISTING
            or not visit.replies
            or (findings.redirect and findings.state in (None, State.REDIRECT))
        )
        site_pass.pages_left += bool(is_uncounted)
        if findings.error and visit.replies:
            log.info("%s failed: %s", node.url, findings.detail)


def _may_lead_elsewhere(node: Node, findings: Findings, site_pass: Pass) -> bool:
    """If not, its stored links are not even read: neither they nor the path to it has changed."""
    if node.reach != Reach.WANTED:
        return node.reach == Reach.LOST
    is_seed = node.depth == 0 and node.state != State.LISTING
    return bool(findings.state or findings.links) or is_seed or site_pass.covers(node.reached_run_id)


def _links_after(findings: Findings, old_links: Links) -> Links:
    if findings.state:
        return findings.links
    if not findings.links:
        return old_links
    if findings.redirect:
        old_links = {url: link for url, link in old_links.items() if link.kind != LinkKind.REDIRECT}
    return old_links | findings.links


def _links_to_owe(links: Links, fate: str | None) -> Links:
    """Of an unlinked page. One that is kept brings its attachments, and one that is to be removed brings nothing."""
    kinds: list[str] = [] if fate == Fate.REMOVED else [LinkKind.REDIRECT]
    if fate and Fate(fate).is_kept:
        kinds += [LinkKind.LINK, LinkKind.GUESSED]
    return {url: link for url, link in links.items() if link.kind in kinds}


def _note_what_is_due(
    connection: sqlite3.Connection, scope: Scope, visit: Visit, site_pass: Pass, old: Links, added: Links
) -> None:
    assert visit.findings
    is_listing = visit.findings.state == State.LISTING
    if is_listing:
        listed = {url: link for url, link in added.items() if link.kind != LinkKind.GUESSED}
        revisits.note_modified(connection, old, listed)
    if is_listing and not visit.findings.entries:  # a feed drops its old entries as a matter of course
        still_listed = visit.findings.links
        revisits.note_unlisted(
            connection, [url for url, link in old.items() if link.kind == LinkKind.LISTED and url not in still_listed]
        )
    if old:  # a new page repeats its site's broken links
        revisits.note_announced(connection, [url for url in added if url not in old], by_listing=is_listing)
    if added and (old or visit.target.failed_before):
        links = visit.findings.links
        if scope.is_list_page(visit.target.url):  # a calendar's days must not pass for its pager
            links = {url: link for url, link in links.items() if scope.site_of(url)}
        revisits.note_next_page(connection, site_pass, visit.target.url, links)
