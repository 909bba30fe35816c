"""A run's walk over its sites, as the database sees it: visits go in, and the next targets come out."""

from __future__ import annotations

import sqlite3
import time
from collections.abc import Callable, Collection, Iterable, Mapping
from datetime import datetime

from siteseek.crawldb.connections import Database
from siteseek.crawldb.control import Control
from siteseek.crawldb.times import stamp
from siteseek.crawler.frontier import entries, graph, outbox, passes, paths, revisits, settling, unlinked
from siteseek.crawler.frontier.follower import LinkFollower
from siteseek.crawler.frontier.listings import ListingFilter
from siteseek.crawler.frontier.outbox import ForwardedLinks, ShardId
from siteseek.crawler.frontier.queue import Frontier
from siteseek.crawler.frontier.scope import Scope
from siteseek.crawler.recorder import Recorder
from siteseek.crawler.sites import CrawlPlan, Site
from siteseek.crawler.visits import LaneKey, Target, Visit


class Traversal:
    """Make one, `advance` it until it is over, then `finish` it."""

    def __init__(
        self,
        db: Database,
        run_id: int,
        plan: CrawlPlan,
        scope: Scope,
        control: Control,
        shard: ShardId,
        parse_rules: Callable[[Site], object],
    ) -> None:
        """When a site's `parse_rules` change, its bodies are fetched again."""
        self._db, self._scope, self._control, self._shard = db, scope, control, shard
        self._run_id = run_id
        self._is_idle = self.is_over = False
        self._minutes, self._checked_at = 0.0, time.monotonic()  # at work, so without pauses
        self._sites: dict[int, Site] = {}
        self.passes: dict[str, passes.Pass] = {}
        boundaries, last_scope = passes.boundaries_of(plan.sites), Scope(plan.sites)
        self._listings = ListingFilter(scope, last_scope)
        with db.write() as connection:
            for site in plan.sites:
                site_id, landings = passes.store_site(connection, site)
                self._sites[site_id] = site
                for url in landings:
                    last_scope.follow_root_redirect(site, url)
                if site.name in plan.names:
                    site_pass = passes.open_pass(connection, site, site_id, run_id, parse_rules(site), boundaries)
                    site_pass.is_full |= (
                        shard.of > 1
                    )  # a shard is told of the links that are followed, not of those that go
                    self.passes[site.name] = site_pass
                    revisits.begin_pass(connection, site_pass)
                    paths.lose_paths_beyond_lost(connection, run_id, site_id)
                    landings = landings if site_pass.is_resumed else []
                for url in landings:
                    scope.follow_root_redirect(site, url)
            entries.add_to_scope(connection, scope, plan.sites)
            self.frontier = Frontier(connection, self.passes)
            self._follower = LinkFollower(run_id, scope, self._sites, self.passes, self.frontier, shard)
            self._recorder = Recorder(run_id, scope, self.passes, self.frontier, self._follower, self._listings)
            full = [one for one in self.passes.values() if one.is_full and not one.is_resumed]
            self._follower.start_full_passes(connection, full)
            self._refill(connection, self.passes)

    def advance(self, batch: list[Visit], may_end: Callable[[], bool]) -> dict[LaneKey, list[Target]]:
        """Store the visits, and take more targets for the lanes that are running low."""
        before, self._checked_at = self._checked_at, time.monotonic()
        self._minutes += (self._checked_at - before) / 60 * (not self._control.paused)
        for site_pass in self.passes.values():
            site_pass.is_out_of_time = 0 < site_pass.site.settings.max_minutes < self._minutes
        with self._db.write() as connection:
            if batch:
                self._recorder.record(connection, batch)
                self._refill(connection, {visit.lane.site for visit in batch})
            taken = self.frontier.take(connection)
            for queue_more in (
                self._queue_due,
                self._queue_for_robots,
                self._follow_missed_links,
                self._queue_listings,
            ):
                if not self.frontier.in_flight:
                    queue_more(connection)
                    taken = self.frontier.take(connection)
            if not (self.frontier.in_flight or self.is_over or self._control.stopping) and may_end():
                self._queue_unlinked(connection)
                taken = self.frontier.take(connection)
                self.is_over = not self.frontier.in_flight
            self._is_idle = not self.frontier.in_flight
        return taken

    def unfinished(self) -> set[str]:
        """The sites with URLs still waiting. Unless the crawl was stopped, these are capped."""
        with self._db.read() as connection:
            return {name for name, one in self.passes.items() if passes.has_frontier(connection, one.site_id)}

    def finish(self, capped: Collection[str], forced: Collection[str], waits: Mapping[str, datetime]) -> dict[str, int]:
        """Apply the changes that the run found. Returns how many pages are held, by site.

        `waits` are the times that postpone a site's next scheduled run.
        """
        is_stopped = self._control.stopping
        with self._db.write() as connection:
            for site_pass in self.passes.values():
                entries.note_shared(connection, site_pass, self._scope)
            held = {
                name: settling.end_pass(
                    connection, site_pass, is_stopped=is_stopped, is_capped=name in capped, force=name in forced
                )
                for name, site_pass in self.passes.items()
            }
            connection.executemany(
                "UPDATE sites SET not_before = ? WHERE name = ?", [(stamp(at), name) for name, at in waits.items()]
            )
        return held

    def schedule(self) -> None:
        """Decide when each URL is next due. Call this once the bodies are parsed, if they are to be."""
        with self._db.write() as connection:
            for site_pass in self.passes.values():
                revisits.schedule(connection, site_pass.site_id, site_pass.policy)

    # Exchanging links with other shards. Another thread calls these during the crawl.

    def collect(self) -> tuple[list[ForwardedLinks], bool]:
        """The next links to forward to other shards, and whether there is nothing left to do here."""
        with self._db.read() as connection:
            messages = outbox.collect(connection, self._shard, self._scope, self._sites)
            return messages, self._is_idle and not messages

    def deliver(self, messages: list[ForwardedLinks]) -> None:
        with self._db.write() as connection:
            self._is_idle = False
            self._recorder.receive(connection, messages, {site.name: id_ for id_, site in self._sites.items()})

    def _refill(self, connection: sqlite3.Connection, site_names: Iterable[str]) -> None:
        """Each site goes on by itself, so that a long crawl of one does not hold up what is due in another."""
        if partial := [one for one in self.passes.values() if not one.is_full]:
            distrusted = paths.distrusted(connection)
            if unsure := [one for one in partial if one.site_id in distrusted]:
                self._follower.start_full_passes(connection, unsure)
        for site_pass in map(self.passes.__getitem__, site_names):
            if not passes.has_frontier(connection, site_pass.site_id):
                self.frontier.add_nearest_due(connection, site_pass)

    def _queue_due(self, connection: sqlite3.Connection) -> None:
        for site_pass in self.passes.values():
            for nodes in graph.due_again(connection, site_pass.site_id, site_pass.first_run_id):
                redirects = graph.redirects_before(connection, nodes)
                for node in nodes:
                    self.frontier.add(node, site_pass, redirects[node.id])
        self.frontier.flush(connection)
        self._refill(connection, self.passes)

    def _queue_for_robots(self, connection: sqlite3.Connection) -> None:
        for site_pass in self.passes.values():
            if not (site_pass.is_full or passes.has_frontier(connection, site_pass.site_id)):
                urls = list(paths.one_url_of_each_idle_origin(connection, self._run_id, site_pass))
                self._follower.visit_again(connection, urls, site_pass)

    def _follow_missed_links(self, connection: sqlite3.Connection) -> None:
        for site_pass in self.passes.values():
            self._follower.unfollow(connection, settling.note_redirects_to_errors(connection, site_pass))
        finished = {one.site_id for one in self.passes.values() if not passes.has_frontier(connection, one.site_id)}
        self._follower.follow_missed_links(connection, list(self._sites.keys() - finished))

    def _queue_listings(self, connection: sqlite3.Connection) -> None:
        if self._listings.make_outgrown_due(connection, [one.site_id for one in self.passes.values()]):
            self._queue_due(connection)

    def _queue_unlinked(self, connection: sqlite3.Connection) -> None:
        for site_pass in self.passes.values():
            if not passes.has_frontier(connection, site_pass.site_id):
                nodes = unlinked.review(connection, site_pass, self._scope)
                if not (site_pass.is_spot_checked or site_pass.is_out_of_time):
                    site_pass.is_spot_checked = True
                    old = revisits.choose_spot_checks(connection, site_pass, len(nodes))
                    nodes += graph.load_nodes(connection, old).values()
                for node in nodes:
                    self.frontier.add(node, site_pass, 0)
        self.frontier.flush(connection)
