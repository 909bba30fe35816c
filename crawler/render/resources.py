"""The scripts and data that pages load. Each is fetched once a run, with the manners of any other request."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import replace

import trio

from siteseek.crawldb.control import Control, Tally
from siteseek.crawler.fetch.client import Access, BodyLimits, Reply
from siteseek.crawler.fetch.host import Host, HostSession, conditions, location_of
from siteseek.crawler.sites import Site
from siteseek.crawler.states import Failure
from siteseek.crawler.urls import host_of, origin_of
from siteseek.crawler.visits import Resource

CACHE_BYTES = 128 << 20
OTHER_HOST_SECONDS = 10.0  # a page must not wait long for a host that it may well do without

# These count visitors or show adverts, and draw none of a page's text.
_TRACKERS = re.compile(
    r"""(?:^|\.)(?:google-analytics\.com|googletagmanager\.com|googlesyndication\.com|doubleclick\.net
        |facebook\.net|hotjar\.com|clarity\.ms|segment\.(?:com|io)|plausible\.io|cloudflareinsights\.com
        |carbonads\.(?:com|net)|disqus\.com|hm\.baidu\.com|cnzz\.com|51\.la)$""",
    re.X,
)

_Key = tuple[str, tuple[tuple[str, str], ...]]  # a URL, and the request's headers


def is_tracker(url: str) -> bool:
    return bool(_TRACKERS.search(host_of(url)))


class Resources:
    """One for each site. Its own hosts are asked as in the crawl. Any other must be public, and gets no credentials."""

    def __init__(self, site: Site, own_session: Callable[[str], HostSession], control: Control, tally: Tally) -> None:
        self._site, self._own_session, self._control, self._tally = site, own_session, control, tally
        self._own_hosts = set(map(host_of, site.named_urls))
        self._limits = BodyLimits(int(site.settings.max_body_megabytes * (1 << 20)))
        self._sessions: dict[tuple[str, bool], HostSession] = {}
        self._locks: dict[str, trio.Lock] = {}
        self._replies: dict[_Key, Reply] = {}  # oldest first
        self._bytes = 0
        self._verdicts: dict[Resource, bool] = {}

    def is_own(self, url: str, page_url: str) -> bool:
        return host_of(url) in self._own_hosts or host_of(url) == host_of(page_url)

    async def get(self, url: str, headers: Mapping[str, str], page_url: str, *, follow: bool = True) -> Reply:
        async with self._locks.setdefault(url, trio.Lock()):
            key = (url, tuple(sorted(headers.items())))
            return self._replies.get(key) or self._keep(key, await self._fetch(url, headers, {}, page_url, follow))

    async def is_unchanged(self, old: Resource, page_url: str, *, follow: bool = True) -> bool:
        headers = {"accept": old.accept} if old.accept else {}
        key = (old.url, tuple(headers.items()))
        async with self._locks.setdefault(old.url, trio.Lock()):
            if old not in self._verdicts:
                unless = conditions(old.etag, old.last_modified)
                reply = self._replies.get(key) or await self._fetch(old.url, headers, unless, page_url, follow)
                self._verdicts[old] = reply.status == 304 or self._keep(key, reply).fingerprint == old.fingerprint
            return self._verdicts[old]

    async def aclose(self) -> None:
        for session in list(self._sessions.values()):
            await session.client.aclose()

    def _keep(self, key: _Key, reply: Reply) -> Reply:
        if key not in self._replies:
            self._replies[key] = reply
            self._bytes += len(reply.content or b"")
        while self._bytes > CACHE_BYTES:
            self._bytes -= len(self._replies.pop(next(iter(self._replies))).content or b"")
        return reply

    async def _fetch(
        self, url: str, headers: Mapping[str, str], unless: dict[str, bytes], page_url: str, follow: bool
    ) -> Reply:
        origin = origin_of(url)
        for _ in range(self._site.settings.max_redirects + 1):
            is_own = self.is_own(url, page_url)
            # A header that a script sets may hold the site's token.
            sent = {
                name.title(): value.encode("latin-1", "replace")
                for name, value in headers.items()
                if name == "accept" or (is_own and origin_of(url) == origin)
            }
            # One missing script must not count towards giving up the host.
            reply = await self._session(host_of(url), is_own).get(url, sent | unless, self._limits, failed_before=True)
            self._tally.fetches += bool(reply.at)
            self._tally.bytes += reply.size
            if not (follow and (location := location_of(reply))):
                return reply
            url = location
        return replace(reply, error=Failure.BAD_REDIRECT, detail="it redirects without end")

    def _session(self, host: str, is_own: bool) -> HostSession:
        if (host, is_own) not in self._sessions:
            self._sessions[host, is_own] = self._own_session(host) if is_own else self._other_session(host)
        return self._sessions[host, is_own]

    def _other_session(self, host: str) -> HostSession:
        own = self._site.settings
        settings = replace(own, timeout_seconds=min(own.timeout_seconds, OTHER_HOST_SECONDS), retries=0)
        access = Access(Site(self._site.name, settings, {}, {}))  # with no seeds, no host is its own
        return HostSession(Host(host, trio.CapacityLimiter(own.concurrency)), access, self._control)
