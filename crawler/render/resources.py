"""The scripts and data that pages load. Each is fetched once a run, as politely as any other request."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace

import trio

from siteseek.crawldb.control import Control, Tally
from siteseek.crawler.fetch.client import Access, BodyLimits, Reply
from siteseek.crawler.fetch.host import Host, HostSession, conditions
from siteseek.crawler.render.messages import PageRequest
from siteseek.crawler.settings import has_login
from siteseek.crawler.sites import Site
from siteseek.crawler.urls import host_of, origin_of, without_route
from siteseek.crawler.visits import UNCOMPARABLE, Resource

CACHE_BYTES = 128 << 20
OTHER_HOST_SECONDS = 10.0  # a page must not wait long for a host that it may well do without

# These count visitors or show adverts, and render none of a page's text.
_TRACKERS = re.compile(
    r"""(?:^|\.)(?:google-analytics\.com|googletagmanager\.com|googlesyndication\.com|doubleclick\.net
        |facebook\.net|hotjar\.com|clarity\.ms|segment\.(?:com|io)|plausible\.io|cloudflareinsights\.com
        |carbonads\.(?:com|net)|disqus\.com|hm\.baidu\.com|cnzz\.com|51\.la)$""",
    re.X,
)

# Our client sets these itself.
_CLIENT_HEADERS = ("user-agent", "accept-encoding", "host", "connection", "content-length", "upgrade-insecure-requests")
_PUBLIC_HEADERS = ("accept", "accept-language", "content-type", "origin")

_Key = tuple[str, bytes | None, tuple[tuple[str, str], ...]]  # a URL, a body and headers


def is_tracker(url: str) -> bool:
    return bool(_TRACKERS.search(host_of(url)))


class Resources:
    """Fetches and caches the resources of one site's pages.

    The site's own hosts are requested as in the crawl. Any other host must be public, and gets no credentials.
    """

    def __init__(self, site: Site, own_session: Callable[[str], HostSession], control: Control, tally: Tally) -> None:
        self._site, self._own_session, self._control, self._tally = site, own_session, control, tally
        self._own_hosts = set(map(host_of, site.named_urls))
        self._limits = BodyLimits(int(site.settings.max_body_megabytes * (1 << 20)), keeps_errors=True)
        self._sessions: dict[tuple[str, bool], HostSession] = {}
        self._locks: dict[str, trio.Lock] = {}
        self._replies: dict[_Key, Reply] = {}  # oldest first
        self._bytes = 0
        self._verdicts: dict[Resource, bool] = {}

    def is_own(self, url: str, page_url: str) -> bool:
        return host_of(url) in self._own_hosts or host_of(url) == host_of(page_url)

    async def get(self, request: PageRequest, page_url: str) -> Reply:
        """The reply, from the cache if possible. Redirects are left to the browser, so that each hop is checked."""
        request = request._replace(headers=self._headers_to_send(request, page_url))
        async with self._locks.setdefault(request.url, trio.Lock()):
            key = _key(request)
            return self._replies.get(key) or self._keep(key, await self._fetch(request, {}, page_url))

    async def is_unchanged(self, old: Resource, page_url: str) -> bool:
        if old.fingerprint == UNCOMPARABLE:
            return False
        headers = {"accept": old.accept, "accept-language": old.language, "referer": without_route(page_url)}
        request = PageRequest(old.url, {name: value for name, value in headers.items() if value and old.accept})
        request = request._replace(headers=self._headers_to_send(request, page_url))
        async with self._locks.setdefault(old.url, trio.Lock()):
            if old not in self._verdicts:
                unless, key = conditions(old.etag, old.last_modified), _key(request)
                reply = self._replies.get(key) or await self._fetch(request, unless, page_url)
                self._verdicts[old] = reply.status == 304 or self._keep(key, reply).fingerprint == old.fingerprint
            return self._verdicts[old]

    def cookies_for_scripts(self, url: str) -> list[str]:
        """The cookies that our client holds for the URL's host, as Set-Cookie values."""
        session = self._session(host_of(url), is_own=True)
        configured = session.credentials.headers_for(url).get("Cookie", b"").decode("latin-1")
        return [f"{pair}; Path=/" for pair in configured.split("; ") if pair] + session.cookies.for_scripts()

    def _headers_to_send(self, request: PageRequest, page_url: str) -> dict[str, str]:
        url, is_own = request.url, self.is_own(request.url, page_url)
        headers = {k: v for k, v in request.headers.items() if k not in _CLIENT_HEADERS and not k.startswith("sec-")}
        cookies = headers.pop("cookie", "").split("; ")
        if not is_own:
            if has_login(self._site.settings):  # a header that a script sets may hold the site's token
                headers = {name: value for name, value in headers.items() if name in _PUBLIC_HEADERS}
            return headers | ({"referer": origin_of(page_url) + "/"} if "referer" in request.headers else {})
        session = self._session(host_of(url), is_own)
        configured = session.credentials.headers_for(url)
        # Our client adds the cookies that it holds, so only those that a script has set are passed on.
        held = (session.cookies.header_for(url) + b"; " + configured.get("Cookie", b"")).decode("latin-1")
        names = {"", *(pair.partition("=")[0] for pair in held.split("; "))}
        if (added := [pair for pair in cookies if pair.partition("=")[0] not in names]) and not request.is_code:
            headers["cookie"] = "; ".join(added)
        # Configured headers win, except Authorization and Cookie: a proxy's basic_auth must not replace the page's
        # token.
        return {k: v for k, v in headers.items() if k in ("authorization", "cookie") or k.title() not in configured}

    async def aclose(self) -> None:
        for session in list(self._sessions.values()):
            await session.client.aclose()

    def _keep(self, key: _Key, reply: Reply) -> Reply:
        if key not in self._replies and "referer" not in reply.header("vary").lower():
            self._replies[key] = reply
            self._bytes += len(reply.content or b"")
        while self._bytes > CACHE_BYTES:
            self._bytes -= len(self._replies.pop(next(iter(self._replies))).content or b"")
        return reply

    async def _fetch(self, request: PageRequest, unless: dict[str, bytes], page_url: str) -> Reply:
        session = self._session(host_of(request.url), self.is_own(request.url, page_url))
        sent = {name.title(): value.encode("latin-1", "replace") for name, value in request.headers.items()}
        # One missing script must not count towards giving up the host.
        reply = await session.get(request.url, sent | unless, self._limits, failed_before=True, body=request.body)
        self._tally.fetches += bool(reply.at)
        self._tally.bytes += reply.size
        return reply

    def _session(self, host: str, is_own: bool) -> HostSession:
        if (host, is_own) not in self._sessions:
            self._sessions[host, is_own] = self._own_session(host) if is_own else self._other_session(host)
        return self._sessions[host, is_own]

    def _other_session(self, host: str) -> HostSession:
        own = self._site.settings
        settings = replace(own, timeout_seconds=min(own.timeout_seconds, OTHER_HOST_SECONDS), retries=0)
        access = Access(Site(self._site.name, settings, {}, {}))  # with no seeds, no host is its own
        return HostSession(Host(host, trio.CapacityLimiter(own.concurrency)), access, self._control)


def _key(request: PageRequest) -> _Key:
    """The request's cache key. It omits the Referer header, so that pages share one fetch of a script."""
    return request.url, request.body, tuple(sorted(pair for pair in request.headers.items() if pair[0] != "referer"))
