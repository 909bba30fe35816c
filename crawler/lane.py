"""One site's targets on one host, visited in order. A slow host delays only its own lanes."""

from __future__ import annotations

import math
from collections import deque

import trio

from siteseek.crawldb.media import document_type, is_vague, media_type
from siteseek.crawler.backlog import Backlog
from siteseek.crawler.discover.interstitials import CHALLENGE_HEADERS, redirect_findings
from siteseek.crawler.discover.links import read_directives
from siteseek.crawler.discover.sitemaps import MAX_LISTING_BYTES, USUAL_SITEMAP
from siteseek.crawler.fetch.client import BodyLimits, Reply
from siteseek.crawler.fetch.host import REDIRECT_STATUSES, HostSession, Robots, conditions, location_of, trouble_of
from siteseek.crawler.fetch.robots import product_token, sitemaps_in, text_of
from siteseek.crawler.render.renderer import Renderer
from siteseek.crawler.states import Failure, LinkKind, Role, Skip, State
from siteseek.crawler.urls import absolute, origin_of, without_tracking
from siteseek.crawler.visits import Findings, LaneKey, Link, Links, Target, Visit


class Lane:
    def __init__(self, key: LaneKey, session: HostSession, renderer: Renderer, backlog: Backlog) -> None:
        self._key, self._session, self._renderer, self._backlog = key, session, renderer, backlog
        self._settings = session.settings
        self._sender, self._arrivals = trio.open_memory_channel[list[Target]](math.inf)
        self._targets: deque[Target] = deque()
        self._visitors = 0  # tasks, each of which makes one request at a time
        self._in_order = trio.CapacityLimiter(1)  # held by the task whose request is to start next
        self._robots_seen: dict[str, Robots] = {}
        self._lifetime = trio.CancelScope()
        max_bytes = int(self._settings.max_body_megabytes * (1 << 20))
        self._body_limits = {
            Role.PAGE: BodyLimits(max_bytes, self._may_be_useful),
            Role.LISTING: BodyLimits(MAX_LISTING_BYTES),
        }

    def add(self, targets: list[Target]) -> None:
        self._sender.send_nowait(targets)

    def render(self, visit: Visit) -> None:
        """Take back a visit that found an empty shell."""
        self._nursery.start_soon(self._render, visit)

    def close(self) -> None:
        """Targets that were not visited are still in the frontier."""
        self._lifetime.cancel()

    async def run(self) -> None:
        try:
            with self._lifetime:
                async with trio.open_nursery() as self._nursery:
                    async for targets in self._arrivals:
                        self._targets += targets
                        for _ in range(min(self._settings.concurrency - self._visitors, len(targets))):
                            self._visitors += 1
                            self._nursery.start_soon(self._visit_all)
        finally:
            await self._session.client.aclose()

    async def _visit_all(self) -> None:
        slots = self._session.host.slots
        while target := await self._next_request():
            try:
                replies = await self._fetch(target)
            finally:
                slots.release()
            self._hand_over(target, replies)
        self._visitors -= 1

    async def _next_request(self) -> Target | None:
        """The next target that needs a request, once it has a slot and its turn. None if no target is left."""
        await _acquire(self._in_order)
        try:
            while self._targets:
                await self._backlog.wait_for_room()
                target = self._targets.popleft()
                findings = await self._findings_without_request(target)
                if findings is None and target.is_of_app:
                    self._nursery.start_soon(self._visit_app, target)
                elif findings is None and await self._take_slot_and_turn():
                    return target
                else:
                    findings = findings or Findings(error=Failure.HOST_UNAVAILABLE, detail=self._session.host.given_up)
                    self._backlog.add(Visit(self._key, target, [], findings))
            return None
        finally:
            self._in_order.release()

    async def _take_slot_and_turn(self) -> bool:
        await _acquire(slots := self._session.host.slots)
        has_turn = False
        try:
            has_turn = await self._session.take_turn()
        finally:
            if not has_turn:
                slots.release()
        return has_turn

    async def _findings_without_request(self, target: Target) -> Findings | None:
        origin = origin_of(target.url)
        robots = await self._session.robots_for(origin)
        if self._robots_seen.get(origin) is not robots:
            self._robots_seen[origin] = robots
            self._record_robots(origin, robots)
        is_allowed = self._session.is_allowed(robots, target.url)
        if robots.rules is not None and not is_allowed:
            return Findings(State.SKIPPED, reason=Skip.ROBOTS)
        if not target.is_due:  # it needs no request, so an unreachable robots.txt is no failure of its own
            return Findings()
        return None if is_allowed else _robots_failure(robots, self._session.host.given_up)

    def _record_robots(self, origin: str, robots: Robots) -> None:
        """robots.txt is recorded like any page, with the sitemaps that it names as its links."""
        visit = Visit(self._key, Target(origin + "/robots.txt", Role.ROBOTS), robots.replies, None)
        if robots.rules:
            self._session.obey_crawl_delay(robots.rules)
            sitemaps = filter(None, (absolute(origin, href) for href in sitemaps_in(robots.rules)))
            state = None if robots.is_refused else State.FETCHED
            links: Links = dict.fromkeys(sitemaps, Link(LinkKind.LISTING))
            visit.findings = Findings(state, links=links or {origin + USUAL_SITEMAP: Link(LinkKind.GUESSED)})
            visit.robots_text = text_of(robots.rules)
        else:
            visit.findings = _robots_failure(robots, self._session.host.given_up)
        self._backlog.add(visit)
        if robots.rules:
            robots.replies = []  # another site on this host must not record them again

    async def _visit_app(self, target: Target) -> None:
        self._hand_over(target, [await self._renderer.shell_of(target)])

    async def _render(self, visit: Visit) -> None:
        await self._renderer.render(visit)
        self._backlog.add(visit)

    def _hand_over(self, target: Target, replies: list[Reply]) -> None:
        findings = self._findings_from_reply(target, replies[-1])
        self._backlog.add(Visit(self._key, target, replies, findings, bool(self._session.cookies)))

    async def _fetch(self, target: Target) -> list[Reply]:
        headers = conditions(target.etag, target.last_modified)
        url: str | None = target.url
        replies: list[Reply] = []
        while url:
            limits = self._body_limits[target.role]
            replies += await self._session.fetch(url, headers, limits, failed_before=target.failed_before)
            url = self._url_to_refetch(target, replies[-1], was_conditional=bool(headers))
            headers = {}
            if url and (len(replies) > self._settings.max_redirects or not await self._session.take_turn()):
                break
        return replies

    def _url_to_refetch(self, target: Target, reply: Reply, *, was_conditional: bool) -> str | None:
        if reply.status == 304 and was_conditional:
            # The body is the same, but the 304 may bring a new noindex header.
            token = product_token(self._settings.user_agent)
            return target.url if read_directives(reply.all_headers("x-robots-tag"), token).noindex else None
        # A page may redirect to itself, to hand out a cookie or a session id.
        location = location_of(reply)
        if not location or without_tracking(location, self._settings.drop_parameters) != target.url:
            return None
        robots = self._robots_seen[origin_of(target.url)]
        is_progress = location != reply.url or reply.header("set-cookie")
        return location if is_progress and self._session.is_allowed(robots, location) else None

    def _findings_from_reply(self, target: Target, reply: Reply) -> Findings | None:
        """None if the body has to be read first."""
        if isinstance(reply.error, Skip):
            return Findings(State.SKIPPED, reason=reply.error, detail=reply.detail)
        if reply.error == Failure.TOO_LARGE and target.url.lower().endswith(".zip"):  # most likely a program
            return Findings(State.SKIPPED, reason=Skip.FILE_TYPE, detail=f"an archive, and {reply.detail}")
        if reply.error:
            return Findings(error=reply.error, detail=reply.detail)
        if reply.status != 200 and any(map(reply.header, CHALLENGE_HEADERS)):
            return Findings(error=Failure.CHALLENGE, detail="a bot challenge stands in its place")
        if reply.status in (200, 203):
            unwanted = Findings(State.SKIPPED, reason=Skip.FILE_TYPE, detail=media_type(reply.header("content-type")))
            return unwanted if reply.content is None else None
        if reply.status == 304 and (target.etag or target.last_modified or target.resources):
            return Findings()
        if reply.status in REDIRECT_STATUSES:
            return self._redirect_findings(target, reply)
        return Findings(State.GONE if reply.status in (404, 410) else None, Failure.HTTP, detail=trouble_of(reply))

    def _redirect_findings(self, target: Target, reply: Reply) -> Findings:
        location = location_of(reply)
        if not location:
            return Findings(error=Failure.BAD_REDIRECT, detail="it redirects to no web address")
        location = without_tracking(location, self._settings.drop_parameters)
        return redirect_findings(target.url, location, State.REDIRECT if reply.status in (301, 308) else None)

    def _may_be_useful(self, content_type: str) -> bool:
        if kind := document_type(content_type):
            return kind in ("html", "text", *self._settings.content_types)  # text may turn out to be Markdown
        media = media_type(content_type)
        if media.startswith(("image/", "audio/", "video/", "font/")) or media.endswith(("script", "css", "wasm")):
            return False
        # Servers have many names for an Office file, which its bytes then tell.
        return is_vague(content_type) or media.startswith("application/") or media.endswith(("xml", "json", "yaml"))


async def _acquire(limiter: trio.CapacityLimiter) -> None:
    """trio's own `acquire` passes through the scheduler even when it need not wait, a tenth of a request's cost."""
    try:
        limiter.acquire_nowait()
    except trio.WouldBlock:
        await limiter.acquire()


def _robots_failure(robots: Robots, given_up: str | None) -> Findings:
    if not robots.replies:
        return Findings(error=Failure.HOST_UNAVAILABLE, detail=given_up)
    reply = robots.replies[-1]
    if isinstance(reply.error, Skip) and len(robots.replies) == 1:
        return Findings(State.SKIPPED, reason=reply.error, detail=reply.detail)
    if reply.error and not isinstance(reply.error, Skip) and not reply.status:
        return Findings(error=reply.error, detail=reply.detail)  # the host itself is out of reach
    return Findings(error=Failure.ROBOTS_UNREACHABLE, detail=f"robots.txt is unreachable: {trouble_of(reply)}")
