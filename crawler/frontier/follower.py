"""Following links: each URL's shortest path from a seed, and whether it joins the frontier.

Replies arrive in any order, so the first path to a URL may not be the shortest. When a shorter one turns
up, a waiting URL is judged again, and a visited one passes the new depth on along its stored links. The result is
the same whatever the order was. Paths outlast the pass, and `paths.py` deals with those that lose a link.
"""

from __future__ import annotations

import sqlite3
from collections.abc import Collection, Iterable, Mapping
from functools import cache
from itertools import islice
from typing import NamedTuple

from siteseek.crawldb import url_table
from siteseek.crawler.frontier import graph, paths
from siteseek.crawler.frontier.graph import Node
from siteseek.crawler.frontier.outbox import ShardId, enqueue
from siteseek.crawler.frontier.passes import Pass
from siteseek.crawler.frontier.queue import Frontier
from siteseek.crawler.frontier.scope import Scope, Verdict, is_allowed_view, reason_to_skip
from siteseek.crawler.frontier.variants import Variants
from siteseek.crawler.settings import CrawlSettings
from siteseek.crawler.sites import Site
from siteseek.crawler.states import LinkKind, Reach, Recheck, Role, Skip, State
from siteseek.crawler.urls import host_of
from siteseek.crawler.visits import Links, redirects_in

FEED_DEPTH = 1  # deeper pages announce only the feeds of their own comments
KNOWN_URLS = 20_000  # most links lead to a few pages, which are then not looked up again


class Step(NamedTuple):
    url: str
    role: Role
    depth: int
    hops: int
    redirects: int
    via_id: int | None
    source_site: Site


class LinkFollower:
    def __init__(
        self,
        run_id: int,
        scope: Scope,
        sites: Mapping[int, Site],
        passes: Mapping[str, Pass],
        frontier: Frontier,
        shard: ShardId,
    ) -> None:
        self._shard = shard
        self._run_id, self._scope, self._frontier = run_id, scope, frontier
        self._sites, self._passes = sites, passes
        self._site_ids = {site.name: site_id for site_id, site in sites.items()}
        self._variants = Variants()
        self._known: dict[str, tuple[int, int]] = {}  # the depth and hops of URLs that have paths
        self._scope_grew = any(site_pass.is_resumed for site_pass in passes.values())
        self._has_left_scope = False  # until a link has, a wider scope overturns no verdict

    def start_full_passes(self, connection: sqlite3.Connection, passes: Collection[Pass]) -> None:
        for site_pass in passes:
            site_pass.is_full = True
            self._frontier.clear(connection, site_pass)
            paths.lose_all(connection, self._run_id, site_pass)
        self._clear_caches()
        sites = [site_pass.site for site_pass in passes]
        self._reach(connection, [Step(url, Role.PAGE, 0, 0, 0, None, site) for site in sites for url in site.seeds])

    def follow(self, connection: sqlite3.Connection, sources: Iterable[tuple[Node, Links, int]]) -> None:
        """Each source is a URL, its links, and how many redirects in a row led to it."""
        self._reach(connection, [step for source in sources for step in self._steps(connection, *source)])

    def unfollow(self, connection: sqlite3.Connection, dropped: Mapping[int, list[str]]) -> None:
        """`dropped` has the URLs that each page links to no more."""
        if dropped and paths.lose_links(connection, self._run_id, dropped):
            self._clear_caches()

    def owe(self, connection: sqlite3.Connection, source: Node, links: Links) -> None:
        """An unlinked page's links reach nothing, but the unseen URLs among them are owed a fetch."""
        elsewhere = {url: link for url, link in links.items() if not self._shard.owns(host_of(url))}
        if moved := redirects_in(elsewhere):
            self.follow(connection, [(source, moved, 0)])
        owed = []
        for url, node in graph.load_nodes(connection, self.unknown(links.keys() - elsewhere.keys())).items():
            if links[url].kind == LinkKind.ACTION:
                continue
            is_unseen = node.state == State.SKIPPED and node.reached_run_id is None
            is_revived = node.state == State.UNREACHED and links[url].kind == LinkKind.REDIRECT
            if (is_unseen or is_revived) and (owner := self._scope.site_of(url)):
                node.site_id, node.state, node.reason = self._site_ids[owner.name], State.QUEUED, None
                node.via_id, node.reached_run_id = source.id, source.reached_run_id
                node.reach, node.recheck = Reach.LOST, Recheck.FATE
                # Each step adds depth, so that a chain of redirects ends. A kept page may itself lie too deep.
                is_kept = source.state == State.KEPT or source.depth > owner.settings.depth
                node.depth = min(source.depth + 1, owner.settings.depth) if is_kept else source.depth + 1
                owed.append(node)
        graph.save_paths(connection, owed)

    def reconsider(self, connection: sqlite3.Connection, urls: list[str]) -> None:
        """These have just come into a site's scope, so those that were reached before are judged again."""
        if urls and (nodes := [node for node in graph.load_nodes(connection, urls).values() if node.has_path]):
            url_table.recheck(connection, [node.id for node in nodes], Recheck.PATH)
            self._lose_paths(connection, [node for node in nodes if node.reached_run_id != self._run_id])

    def visit_again(self, connection: sqlite3.Connection, urls: list[str], site_pass: Pass) -> None:
        """They have paths, and are wanted unless robots.txt still bans them."""
        nodes = graph.load_nodes(connection, urls).values()
        for node in nodes:
            self._queue_or_skip(node, site_pass, None, 0)
        graph.save_paths(connection, nodes)
        self._frontier.flush(connection)

    def is_on_this_shard(self, url: str) -> bool:
        return self._shard.owns(host_of(url))

    def unknown(self, urls: Iterable[str]) -> list[str]:
        """The URLs that may have no row yet."""
        return [url for url in urls if url not in self._known]

    def follow_missed_links(self, connection: sqlite3.Connection, unfinished_site_ids: list[int]) -> None:
        """With the frontier empty, follow the stored links that no visit of this run has led to."""
        if self._scope_grew:
            self._scope_grew = False
            self._recheck_scope(connection)
        site_ids = [site_pass.site_id for site_pass in self._passes.values()]
        for nodes in graph.in_batches(connection, paths.to_find(connection, site_ids)):
            self._lose_paths(connection, [node for node in nodes if not self._has_sure_path(node)])
        sought = paths.to_find(connection, site_ids)
        url_table.recheck(connection, sought, Recheck.FATE)
        # Few runs meet a lost page of another site, so this is worked out only on demand.
        lenders = cache(lambda: paths.may_regain_paths(connection, self._sites, unfinished_site_ids))
        for start in range(0, len(sought), graph.BATCH_SIZE):
            sources = graph.links_to(connection, sought[start : start + graph.BATCH_SIZE], unfinished_site_ids)
            sources = [
                (node, links)
                for node, links in sources
                if node.site_id in self._sites and (node.has_path or node.id in lenders())
            ]
            self._reach(connection, self._stored_steps(connection, sources))

    def _has_sure_path(self, node: Node) -> bool:
        """One that this run has found, for the site that has the URL now."""
        owner = self._scope.site_of(node.url)
        is_with_owner = not owner or self._site_ids[owner.name] == node.site_id
        return node.has_path and node.reached_run_id == self._run_id and is_with_owner

    def _lose_paths(self, connection: sqlite3.Connection, nodes: Iterable[Node]) -> None:
        """A seed keeps its path."""
        ids = [node.id for node in nodes if node.via_id or not node.has_path]
        url_table.lose_paths_through(connection, self._run_id, ids)
        self._clear_caches()

    def _clear_caches(self) -> None:
        """Both hold only while no path is lost."""
        self._known.clear()
        self._variants.clear()

    def _recheck_scope(self, connection: sqlite3.Connection) -> None:
        for site_pass in self._passes.values():
            for nodes in graph.out_of_scope(connection, site_pass.site_id, site_pass.first_run_id):
                wanted = [node for node in nodes if self._scope.site_of(node.url)]
                steps = [Step(n.url, Role.PAGE, n.depth, n.off_topic_hops, 0, n.via_id, site_pass.site) for n in wanted]
                self._reach(connection, steps)

    def _stored_steps(self, connection: sqlite3.Connection, sources: list[tuple[Node, Links]]) -> list[Step]:
        """With no visit at hand to tell how many redirects led to each source, its stored path does."""
        redirects = graph.redirects_before(connection, [node for node, _ in sources]) if sources else {}
        return [step for node, links in sources for step in self._steps(connection, node, links, redirects[node.id])]

    def _steps(self, connection: sqlite3.Connection, node: Node, links: Links, redirects: int) -> list[Step]:
        site = self._sites[node.site_id or 0]
        if self._shard.of > 1 and self._shard.owns(node.host):
            enqueue(
                connection, self._shard, node, links, redirects, is_scope_root=self._scope.is_scope_root(site, node.url)
            )
        is_neutral = node.state in (State.REDIRECT, State.LISTING)
        hops = node.off_topic_hops + 1 if node.state == State.OFF_TOPIC else node.off_topic_hops * is_neutral
        depth, known, steps = node.depth + 1, self._known, []
        for url, (kind, _, _) in links.items():
            if (
                kind == "link" or kind == "listed" or (kind == "guessed" and node.role != Role.ROBOTS)
            ):  # text is quicker
                best = known.get(url)
                if best is None or best[0] > depth or best[1] > hops:
                    steps.append(Step(url, Role.PAGE, depth, hops, 0, node.id, site))
            elif kind == LinkKind.ACTION:
                if is_allowed_view(url, site.settings):
                    steps.append(Step(url, Role.PAGE, depth, hops, 0, node.id, site))
            elif kind == LinkKind.REDIRECT:
                self._note_seed_redirect(connection, site, node.url, url)
                role = Role.LISTING if node.role == Role.LISTING else Role.PAGE
                steps.append(Step(url, role, node.depth, node.off_topic_hops, redirects + 1, node.id, site))
            elif kind != LinkKind.NOFOLLOW and site.settings.sitemaps and self._may_name_listings(node, site):
                # The parts of a sitemap index stand at the index's own depth.
                its_depth, in_a_row = (node.depth, redirects + 1) if node.state == State.LISTING else (depth, 0)
                steps.append(Step(url, Role.LISTING, its_depth, hops, in_a_row, node.id, site))
        return steps

    def _may_name_listings(self, node: Node, site: Site) -> bool:
        if site.settings.follow != "links":  # a list's feed tells of edits; a whole host's sitemaps cost too much
            return site.settings.follow == "entries" and node.depth == 0 and node.role != Role.ROBOTS
        if node.role == Role.ROBOTS:
            return bool(self._scope.sites_on(host_of(node.url)))
        return node.state == State.LISTING or (node.depth <= FEED_DEPTH and not self._scope.is_single(node.url))

    def _note_seed_redirect(self, connection: sqlite3.Connection, site: Site, source: str, url: str) -> None:
        if self._scope.is_scope_root(site, source) and not self._scope.is_scope_root(site, url):
            self._scope.follow_root_redirect(site, url)
            self._scope_grew |= self._has_left_scope
            connection.execute(
                "UPDATE sites SET landings = json_insert(landings, '$[#]', ?) WHERE name = ?",
                (url, site.name),
            )

    def _reach(self, connection: sqlite3.Connection, steps: list[Step]) -> None:
        passing_on: dict[int, Node] = {}  # visited URLs with new paths, in the order found
        while steps or passing_on:
            nodes = graph.load_nodes(connection, [step.url for step in steps])
            moved = {step.url: nodes[step.url] for step in steps if self._apply(connection, step, nodes[step.url])}
            graph.save_paths(connection, moved.values())
            self._frontier.flush(connection)
            passing_on |= {node.id: node for node in moved.values() if self._is_visited(node)}
            some = [passing_on.pop(url_id) for url_id in list(islice(passing_on, graph.BATCH_SIZE))]
            steps = self._stored_steps(connection, [(node, graph.links_from(connection, node.id)) for node in some])
        for cached in (self._known, self._variants):
            if len(cached) > KNOWN_URLS:
                cached.clear()

    def _is_visited(self, node: Node) -> bool:
        site = self._sites.get(node.site_id or 0)
        site_pass = self._passes.get(site.name) if site and node.reach == Reach.WANTED else None
        return site_pass is not None and self._shard.owns(node.host) and site_pass.covers(node.visited_run_id)

    def _apply(self, connection: sqlite3.Connection, step: Step, node: Node) -> bool:
        """Apply the step to the node, and say whether that changed it."""
        if node.state == State.FORGOTTEN or node.role == Role.ROBOTS:
            return False
        if not self._shard.owns(node.host):
            was_unvisited, node.reason = node.reason == Skip.NOFOLLOW, Skip.OTHER_SHARD
            return was_unvisited
        owner = self._scope.site_of(step.url)
        site_pass = self._passes.get((owner or step.source_site).name)
        if site_pass is None:
            return owner is not None and self._leave_to_other_site(step, node, owner)
        is_wanted = bool(owner) or step.depth == 0 or step.role == Role.LISTING  # seeds and sitemaps may lie anywhere
        self._has_left_scope |= not is_wanted
        if not is_wanted and node.site_id not in (None, site_pass.site_id):
            return False  # another site has recorded it
        return self._advance(connection, step, node, site_pass, is_wanted)

    def _advance(
        self, connection: sqlite3.Connection, step: Step, node: Node, site_pass: Pass, is_wanted: bool
    ) -> bool:
        was_reached = node.has_path and (node.site_id == site_pass.site_id or site_pass.covers(node.reached_run_id))
        is_better = _improve_path(node, step, is_first=not was_reached)
        self._known[node.url] = (node.depth, node.off_topic_hops)
        if not is_better and not (is_wanted and node.reason == Skip.OUT_OF_SCOPE):
            return False
        node.reached_run_id = self._run_id
        is_visited = site_pass.covers(node.visited_run_id)  # then `_reach` passes the new path on along its links
        if was_reached and node.reach == Reach.WANTED:
            if not is_visited:
                self._frontier.add(node, site_pass, step.redirects)
            return True
        node.site_id, node.role = site_pass.site_id, node.role if is_visited else step.role
        settings = site_pass.site.settings
        verdict = self._verdict(connection, node, step, settings) if is_wanted else Verdict(Skip.OUT_OF_SCOPE)
        if is_visited and not (verdict or node.reason):
            node.mark_wanted()
        else:
            self._queue_or_skip(node, site_pass, verdict, step.redirects)
        return True

    def _verdict(
        self, connection: sqlite3.Connection, node: Node, step: Step, settings: CrawlSettings
    ) -> Verdict | None:
        # Redirects and sitemap indexes add no depth, so they need a limit of their own.
        if step.redirects > settings.max_redirects:
            return Verdict(Skip.TOO_DEEP, f"max_redirects = {settings.max_redirects}")
        verdict = reason_to_skip(node.url, step.role, node.depth, node.off_topic_hops, settings)
        return verdict or self._variants.admit(connection, node.url, step.role, settings)

    def _queue_or_skip(self, node: Node, site_pass: Pass, verdict: Verdict | None, redirects: int) -> None:
        if verdict:
            node.reach, (node.reason, node.detail) = Reach.LEFT_OUT, verdict
            node.recheck = node.recheck or (Recheck.FATE if node.visited_run_id else None)
        else:
            node.reach = Reach.WANTED
            node.reason, node.detail = None, None if node.reason else node.detail
            self._frontier.add(node, site_pass, redirects)
        # What an earlier run found stands until this pass is whole.
        if node.state in (State.QUEUED, State.SKIPPED, State.UNREACHED):
            node.state = State.SKIPPED if verdict else State.QUEUED

    def _leave_to_other_site(self, step: Step, node: Node, owner: Site) -> bool:
        """The URL belongs to a site that is not in this run. That site's next pass will follow the link."""
        site_id = self._site_ids[owner.name]
        if node.state == State.SKIPPED and node.reason in (Skip.OUT_OF_SCOPE, Skip.NOFOLLOW):
            node.site_id, node.state, node.reason = site_id, State.QUEUED, None
            node.reach = node.reached_run_id = None
        if node.site_id != site_id or (node.has_path and node.depth <= step.depth):
            return False
        node.recheck = Recheck.PATH
        return True


def _improve_path(node: Node, step: Step, *, is_first: bool) -> bool:
    """The least depth and the fewest hops may come by different paths."""
    is_shorter, has_fewer_hops = is_first or step.depth < node.depth, is_first or step.hops < node.off_topic_hops
    if is_shorter:
        node.depth, node.via_id = step.depth, step.via_id
    if has_fewer_hops:
        node.off_topic_hops = step.hops
    return is_shorter or has_fewer_hops
