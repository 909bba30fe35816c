"""A crawl: lanes fetch on trio, workers read the bodies, and a thread stores them and refills the lanes.

frontier table -> lanes -> backlog -> readers (processes) -> recorder (a thread) -> frontier table
"""

from __future__ import annotations

import resource
import sqlite3
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from itertools import chain
from typing import Any, Protocol

import trio

from siteseek.crawldb import url_table
from siteseek.crawldb.connections import Database
from siteseek.crawldb.control import Control, Tally
from siteseek.crawldb.times import stamp
from siteseek.crawldb.worker_main import Failed
from siteseek.crawldb.workers import Workers
from siteseek.crawler.backlog import Backlog
from siteseek.crawler.discover.reading import Reading, ReadingRules, TopicTest, TreeReader, read
from siteseek.crawler.fetch.addresses import VettedResolver
from siteseek.crawler.fetch.client import Access
from siteseek.crawler.fetch.host import Host, HostSession
from siteseek.crawler.fetch.robots import product_token
from siteseek.crawler.frontier import archive, graph, outbox, passes, revisits
from siteseek.crawler.frontier.follower import LinkFollower
from siteseek.crawler.frontier.outbox import ForwardedLinks, ShardId
from siteseek.crawler.frontier.queue import Frontier
from siteseek.crawler.frontier.scope import Scope
from siteseek.crawler.lane import Lane
from siteseek.crawler.recorder import Recorder
from siteseek.crawler.render.renderer import Renderer, Tabs
from siteseek.crawler.render.resources import Resources
from siteseek.crawler.sites import CrawlPlan, Site
from siteseek.crawler.states import Failure, Role
from siteseek.crawler.visits import Findings, LaneKey, Target, Visit

OPEN_FILES = 8192


class TreeConsumer(Protocol):
    """A later stage that reads each new page's tree while the crawl has it built."""

    def tree_reader(self, site_name: str) -> TreeReader | None: ...

    def take(self, url: str, body_hash: str, result: Any, /) -> None:
        """Called before the body is stored."""


class Crawl:
    """Make one, `drain` it, then `finish` it."""

    def __init__(
        self,
        db: Database,
        run_id: int,
        plan: CrawlPlan,
        workers: Workers,
        control: Control,
        tally: Tally,
        *,
        shard: ShardId | None = None,
        topic_test: Callable[[Site], TopicTest | None] = lambda site: None,
        parse_rules: Callable[[Site], object] = lambda site: None,
    ) -> None:
        """When a site's `parse_rules` change, its bodies are fetched again."""
        self._db, self._workers, self._control, self._tally = db, workers, control, tally
        self._tree_consumer: TreeConsumer | None = None
        crawled = [site for site in plan.sites if site.name in plan.names]
        self._access = {site.name: Access(site) for site in crawled}
        self._rules = {site.name: _reading_rules(site, topic_test(site)) for site in crawled}
        self._shard, self._is_idle, self._is_reviewed = shard or ShardId(), False, False
        self._minutes, self._checked_at = 0.0, time.monotonic()  # at work, so without pauses
        self._hosts: dict[str, Host] = {}
        self._sessions: dict[LaneKey, HostSession] = {}
        self._lanes: dict[LaneKey, Lane] = {}
        self._tabs = Tabs()
        self._renderers = {site.name: self._renderer(site) for site in crawled}
        with db.write() as connection:
            self._begin(connection, run_id, plan, parse_rules)

    def _begin(
        self, connection: sqlite3.Connection, run_id: int, plan: CrawlPlan, parse_rules: Callable[[Site], object]
    ) -> None:
        scope = self._scope = Scope(plan.sites)
        self._sites: dict[int, Site] = {}
        self.passes: dict[str, passes.Pass] = {}
        for site in plan.sites:
            site_id, landings = passes.store_site(connection, site)
            self._sites[site_id] = site
            if site.name in plan.names:
                site_pass = passes.open_pass(connection, site, site_id, run_id, parse_rules(site))
                self.passes[site.name] = site_pass
                revisits.shorten_waits(connection, site_pass)
                landings = landings if site_pass.is_resumed else []
            for url in landings:
                scope.follow_root_redirect(site, url)
        self._frontier = Frontier(connection, self.passes)
        self._follower = LinkFollower(run_id, scope, self._sites, self.passes, self._frontier, self._shard)
        self._recorder = Recorder(run_id, scope, self.passes, self._frontier, self._follower)
        self._follower.start(connection)

    def drain(self, may_end: Callable[[], bool] = lambda: True, tree_consumer: TreeConsumer | None = None) -> None:
        """Visit until the frontier is empty, the budgets are spent, or the job is told to stop.

        A shard waits for forwarded links instead, until `may_end` says that no more will come.
        """
        _allow_many_connections()
        self._tree_consumer = tree_consumer
        try:
            trio.run(self._drain, may_end)
        except BaseExceptionGroup as group:
            raise _first_in(group) from None
        finally:
            self._tabs.close()

    def unfinished(self) -> set[str]:
        """The sites with URLs still waiting. After `drain`, and unless it was stopped, these are capped."""
        with self._db.read() as connection:
            return {
                name for name, site_pass in self.passes.items() if passes.has_frontier(connection, site_pass.site_id)
            }

    def finish(self, capped: Collection[str], forced: Collection[str]) -> dict[str, int]:
        """Apply the changes that the run found. Returns how many pages are held, by site."""
        held, is_stopped = {}, self._control.stopping
        with self._db.write() as connection:
            for name, site_pass in self.passes.items():
                is_complete = not (is_stopped or name in capped)
                url_table.excuse_errors(connection, site_pass.site_id, site_pass.first_run_id)
                if is_complete:
                    url_table.mark_absent(connection, site_pass.site_id, site_pass.first_run_id)
                if not is_stopped:
                    passes.close_pass(connection, site_pass)
                held[name] = passes.apply_changes(connection, site_pass, force=name in forced)
                if is_complete:
                    passes.drop_dead_links(connection, site_pass)
            self._note_waits(connection)
        return held

    def _note_waits(self, connection: sqlite3.Connection) -> None:
        """A Retry-After that outlasts the run postpones the site's next scheduled one."""
        waits = [
            (stamp(session.host.back_at), self.passes[key.site].site_id)
            for key, session in self._sessions.items()
            if session.host.back_at
        ]
        connection.executemany("UPDATE sites SET not_before = ? WHERE id = ?", sorted(waits))

    # Exchanging links with other shards. Another thread calls these while `drain` runs.

    def collect(self) -> tuple[list[ForwardedLinks], bool]:
        """The next links to forward to other shards, and whether there is nothing left to do here."""
        with self._db.read() as connection:
            messages = outbox.collect(connection, self._shard, self._scope, self._sites)
            return messages, self._is_idle and not messages

    def deliver(self, messages: list[ForwardedLinks]) -> None:
        with self._db.write() as connection:
            self._is_idle = False
            self._recorder.receive(connection, messages, {site.name: id_ for id_, site in self._sites.items()})

    async def _drain(self, may_end: Callable[[], bool]) -> None:
        trio.socket.set_custom_hostname_resolver(VettedResolver())
        backlog = Backlog()
        thread = trio.CapacityLimiter(1)  # of its own, so that slow DNS lookups cannot take its slot
        to_store, being_read = trio.open_memory_channel[Callable[[], list[Visit]]](self._workers.count - 1)

        async def keep_reading() -> None:
            while True:
                batch = await backlog.next_batch()
                await to_store.send(self._start_reading(batch, is_alone=len(batch) >= backlog.expected))

        async with trio.open_nursery() as nursery:
            nursery.start_soon(keep_reading)
            batch: list[Visit] = []
            while True:
                taken = await trio.to_thread.run_sync(self._store, batch, may_end, limiter=thread)
                backlog.stored(batch)
                self._update_lanes(taken, backlog, nursery)
                if not self._lanes and backlog.is_empty and (self._control.stopping or self._is_reviewed):
                    break
                batch = await trio.to_thread.run_sync(await being_read.receive(), limiter=thread)
                batch = self._without_shells(batch, backlog)
            nursery.cancel_scope.cancel()
        for renderer in self._renderers.values():
            await renderer.resources.aclose()

    def _without_shells(self, batch: list[Visit], backlog: Backlog) -> list[Visit]:
        """A shell goes back to its lane to be drawn. If the lane has closed, its target stays in the frontier."""
        shells = [visit for visit in batch if visit.is_undrawn_shell]
        backlog.stored(shells)
        for visit in shells:
            if lane := self._lanes.get(visit.lane):
                lane.draw(visit)
        return [visit for visit in batch if not visit.is_undrawn_shell]

    def _renderer(self, site: Site) -> Renderer:
        resources = Resources(site, lambda host: self._session(LaneKey(site.name, host)), self._control, self._tally)
        return Renderer(site.name, self._access[site.name], resources, self._tabs)

    def _update_lanes(self, taken: dict[LaneKey, list[Target]], backlog: Backlog, nursery: trio.Nursery) -> None:
        working = {} if self._control.stopping else self._frontier.in_flight
        for key in self._lanes.keys() - working.keys():
            self._lanes.pop(key).close()
        for key in taken.keys() & working.keys():
            if key not in self._lanes:
                self._lanes[key] = Lane(key, self._session(key), self._renderers[key.site], backlog)
                nursery.start_soon(self._lanes[key].run)
            self._lanes[key].add(taken[key])
        backlog.expected = sum(map(len, working.values()))

    def _session(self, key: LaneKey) -> HostSession:
        if key not in self._sessions:
            access = self._access[key.site]
            sharing = {key.site, *(site.name for site in self._scope.sites_on(key.host))} & self._access.keys()
            strictest = min(self._access[name].settings.concurrency for name in sharing)
            host = self._hosts.setdefault(key.host, Host(key.host, trio.CapacityLimiter(strictest)))
            host.slots.total_tokens = min(host.slots.total_tokens, strictest)
            self._sessions[key] = HostSession(host, access, self._control)
        return self._sessions[key]

    def _start_reading(self, batch: list[Visit], is_alone: bool) -> Callable[[], list[Visit]]:
        """The returned call waits until every visit has its findings."""
        unread = [visit for visit in batch if visit.findings is None]
        # Early on, the crawl has nothing else to do until it has the links of this batch.
        parts = [unread[::2], unread[1::2]] if is_alone else [unread]
        waits = [self._workers.each(read, part, self._reading, urgent=True) for part in parts]

        def finish() -> list[Visit]:
            for visit, findings in (pair for wait in waits for pair in wait()):
                if isinstance(findings, Failed) and (reading := self._reading(visit)).also:
                    # A failure of the tree reader must not lose the page's links.
                    ((_, findings),) = self._workers.each(read, [reading], lambda r: r._replace(also=None), True)()
                if isinstance(findings, Failed):
                    findings = Findings(error=Failure.UNREADABLE, detail=findings.reason)
                visit.findings = findings
                if self._tree_consumer and findings and findings.body and findings.extra:
                    self._tree_consumer.take(visit.target.url, findings.body.hash, findings.extra)
            return batch

        return finish

    def _reading(self, visit: Visit) -> Reading:
        reply, target = visit.replies[-1], visit.target
        tags, refresh = reply.all_headers("x-robots-tag"), reply.header("refresh")
        content, content_type = (visit.drawn or (reply.content or b"", reply.header("content-type")))[:2]
        trouble = visit.drawn.trouble if visit.drawn else None
        also = self._tree_consumer.tree_reader(visit.lane.site) if self._tree_consumer and target.is_new else None
        return Reading(
            target.url, target.role, content, content_type, tags, refresh, self._rules[visit.lane.site], also, trouble
        )

    def _store(self, batch: list[Visit], may_end: Callable[[], bool]) -> dict[LaneKey, list[Target]]:
        before, self._checked_at = self._checked_at, time.monotonic()
        self._minutes += (self._checked_at - before) / 60 * (not self._control.paused)
        for site_pass in self.passes.values():
            site_pass.is_out_of_time = 0 < site_pass.site.settings.max_minutes < self._minutes
        with self._db.write() as connection:
            if batch:
                self._recorder.record(connection, batch)
            taken = self._frontier.take(connection)
            if not self._frontier.in_flight:
                self._follower.follow_missed_links(connection, self._incomplete_site_ids(connection))
                self._queue_called_for(connection)
                taken = self._frontier.take(connection)
            if not (self._frontier.in_flight or self._is_reviewed or self._control.stopping) and may_end():
                self._review_archives(connection)
                taken = self._frontier.take(connection)
            self._is_idle = not self._frontier.in_flight
        self._count(batch)
        return taken

    def _queue_called_for(self, connection: sqlite3.Connection) -> None:
        for site_pass in self.passes.values():
            for node in chain.from_iterable(graph.called_for(connection, site_pass.site_id, site_pass.first_run_id)):
                self._frontier.add(node, site_pass, 0)
        self._frontier.flush(connection)

    def _review_archives(self, connection: sqlite3.Connection) -> None:
        self._is_reviewed = True
        for site_pass in self.passes.values():
            if not passes.has_frontier(connection, site_pass.site_id):
                for node in archive.review(connection, site_pass, self._scope):
                    self._frontier.add(node, site_pass, 0)
        self._frontier.flush(connection)

    def _incomplete_site_ids(self, connection: sqlite3.Connection) -> set[int]:
        """Those with pages that this run does not visit. A resumed pass has visited some in an earlier run."""
        complete = {
            site_pass.site_id
            for site_pass in self.passes.values()
            if not site_pass.is_resumed and not passes.has_frontier(connection, site_pass.site_id)
        }
        return self._sites.keys() - complete

    def _count(self, batch: list[Visit]) -> None:
        tally = self._tally
        tally.queued = self._frontier.size
        for visit in batch:
            if not visit.target.is_of_app:  # its requests were counted as they were made
                tally.fetches += len(visit.replies)
                tally.bytes += sum(reply.size for reply in visit.replies)
            if visit.target.role == Role.PAGE:
                tally.visited += 1
                tally.failed += bool(visit.findings and visit.findings.error)


def _reading_rules(site: Site, topic_test: TopicTest | None) -> ReadingRules:
    s = site.settings
    return ReadingRules(
        product_token(s.user_agent), s.content_types, s.encoding, s.drop_parameters, s.render, topic_test
    )


def _first_in(error: BaseException) -> BaseException:
    return _first_in(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


def _allow_many_connections() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        most = OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, OPEN_FILES)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, most), hard))
