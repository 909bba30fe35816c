"""One request and its reply. Every way that can go wrong comes back as a value.

httpx's transports are used without its client. The client's redirects would skip robots.txt and the scope,
its cookie jar and decompression have no limits, and its pool slows down as it grows. Here each transport
holds one connection.
"""

from __future__ import annotations

import os
import socket
import ssl
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, lru_cache
from itertools import chain
from pathlib import Path
from zlib import crc32

import httpx
import trio
from socksio import SOCKSError

from siteseek.crawldb.errors import Unreadable, UsageError
from siteseek.crawldb.times import now
from siteseek.crawler.fetch.addresses import AddressGuard, PrivateAddress
from siteseek.crawler.fetch.compression import TooLarge, decode_content
from siteseek.crawler.fetch.credentials import Credentials
from siteseek.crawler.fetch.proxies import ProxyPool, without_login
from siteseek.crawler.fetch.transport import DirectTransport
from siteseek.crawler.sites import Site
from siteseek.crawler.states import Failure, Skip
from siteseek.crawler.urls import host_of, origin_of

DISCARD_BYTES = 64 << 10  # reading this much of an unwanted body is cheaper than a new connection
ACCEPT = b"text/html,application/xhtml+xml,*/*;q=0.8"

_NO_BODY = httpx.ByteStream(b"")
_parsed = lru_cache(1024)(httpx.URL)


@dataclass(slots=True)
class Reply:
    url: str
    at: str
    seconds: float = 0.0  # until the last byte
    latency_seconds: float = 0.0  # until the first
    status: int | None = None
    headers: list[tuple[str, str]] = field(default_factory=list)  # lower-case names; Latin-1 values
    content: bytes | None = None  # None if it was not wanted
    size: int = 0  # bytes received
    error: Failure | Skip | None = None
    detail: str | None = None
    error_content: bytes = b""  # the body of a 4xx or 5xx, if the limits ask for it

    @property
    def fingerprint(self) -> str:
        """Equal for two replies with the same content, or the same failure."""
        if self.content is None:
            return f"{self.error or self.status} {self.header('location')}".strip()
        return f"content {crc32(self.content):x}"

    def header(self, name: str) -> str:
        for key, value in self.headers:
            if key == name:
                return value
        return ""

    def all_headers(self, name: str) -> list[str]:
        return [value for key, value in self.headers if key == name]


@dataclass(frozen=True, slots=True)
class BodyLimits:
    """Which bodies to read, and how much of them."""

    max_bytes: int
    wants: Callable[[str], bool] = lambda content_type: True
    truncates: bool = False  # keep the start of a longer body, rather than refuse it
    keeps_errors: bool = False


class Access:
    """What all of one site's requests share. Making one checks its settings."""

    def __init__(self, site: Site) -> None:
        self.settings = site.settings
        self.guard = AddressGuard(site.named_urls)
        self.credentials = Credentials(site)
        self.proxies = ProxyPool(site.settings.proxies)
        if site.settings.ca_file:
            _tls_context(site.settings.ca_file)


class Client:
    """Connections to one host. The caller limits how many requests run at once."""

    def __init__(self, access: Access) -> None:
        self._access = access
        self._idle: dict[tuple[str | None, bool], list[httpx.AsyncBaseTransport]] = defaultdict(list)

    async def get(self, url: str, headers: dict[str, bytes], limits: BodyLimits, body: bytes | None = None) -> Reply:
        """With a body, it is a POST."""
        reply, started, access = Reply(url, now()), trio.current_time(), self._access
        proxy = access.proxies.choose(origin_of(url), started)
        try:
            # httpx's own timeouts are per read.
            with trio.CancelScope(deadline=started + access.settings.timeout_seconds) as limit:
                await self._vet(url, proxy)
                await self._exchange(reply, self._request(url, headers, body, proxy), proxy, limits)
            if limit.cancelled_caught:
                raise trio.TooSlowError
        except _REQUEST_ERRORS as error:
            reply.error, reply.detail = _explain(error, proxy, access.settings.timeout_seconds)
        if proxy:
            if reply.status == 407:
                reply.error, reply.detail = Failure.PROXY, f"{without_login(proxy)} wants a login"
            failed = reply.error in (Failure.PROXY, Failure.TIMEOUT)
            access.proxies.report(proxy, trio.current_time(), failed=failed)
        reply.seconds = trio.current_time() - started
        return reply

    async def _vet(self, url: str, proxy: str | None) -> None:
        try:
            await self._access.guard.vet(host_of(url))
        except socket.gaierror:
            if not proxy:  # a proxy may know names that we do not
                raise

    def _request(self, url: str, extra: dict[str, bytes], body: bytes | None, proxy: str | None) -> httpx.Request:
        private = self._access.credentials.headers_for(url)
        headers = {
            "Host": host_of(url).encode(),
            "User-Agent": self._access.settings.user_agent.strip().encode(),
            "Accept": ACCEPT,
            "Accept-Encoding": b"gzip, deflate",
            **private,
            **extra,
        }
        if "Cookie" in private and "Cookie" in extra:
            headers["Cookie"] = private["Cookie"] + b"; " + extra["Cookie"]
        method, stream = ("GET", _NO_BODY) if body is None else ("POST", httpx.ByteStream(body))
        if body is not None:
            headers["Content-Length"] = b"%d" % len(body)
        pairs = [(name.encode(), value) for name, value in headers.items()]
        if proxy:
            return httpx.Request(method, url, headers=pairs, stream=stream)
        # The URL is in its final form, and parsing it again would be a tenth of the request's cost.
        origin = origin_of(url)
        target = {"target": url.removeprefix(origin).encode("ascii")}
        return httpx.Request(method, _parsed(origin), headers=pairs, stream=stream, extensions=target)

    async def _exchange(self, reply: Reply, request: httpx.Request, proxy: str | None, limits: BodyLimits) -> None:
        needs_tls = reply.url.startswith("https:")
        idle = self._idle[proxy, needs_tls]
        transport = idle.pop() if idle else self._new_transport(proxy, needs_tls)
        try:
            started = trio.current_time()
            response = await transport.handle_async_request(request)
            try:
                reply.latency_seconds, reply.status = trio.current_time() - started, response.status_code
                reply.headers = [(k.decode("latin-1").lower(), v.decode("latin-1")) for k, v in response.headers.raw]
                await _read_body(reply, response, limits)
            finally:
                await response.aclose()
        finally:
            idle.append(transport)

    def _new_transport(self, proxy: str | None, needs_tls: bool) -> httpx.AsyncBaseTransport:
        context = _tls_context(self._access.settings.ca_file) if needs_tls else _empty_tls_context()
        if not proxy:
            return DirectTransport(context)
        # A pool of proxies would keep a connection open for each proxy and host.
        limits = httpx.Limits(max_connections=1, max_keepalive_connections=int(len(self._access.proxies) < 2))
        return httpx.AsyncHTTPTransport(verify=context, limits=limits, proxy=proxy)

    async def aclose(self) -> None:
        """The client can be used again, even while this runs."""
        idle, self._idle = self._idle, defaultdict(list)
        for transport in chain(*idle.values()):
            await transport.aclose()


async def _read_body(reply: Reply, response: httpx.Response, limits: BodyLimits) -> None:
    wanted = response.is_success and limits.wants(reply.header("content-type"))
    max_bytes = limits.max_bytes if wanted else DISCARD_BYTES
    declared = reply.header("content-length")
    is_too_large = declared.isdecimal() and int(declared) > max_bytes and not limits.truncates
    parts = []
    if not is_too_large:
        assert isinstance(response.stream, httpx.AsyncByteStream)
        async for part in response.stream:
            parts.append(part)
            reply.size += len(part)
            if is_too_large := reply.size > max_bytes:
                break
    if wanted and is_too_large and not limits.truncates:
        raise TooLarge(max_bytes)
    if wanted:
        encoding = ",".join(reply.all_headers("content-encoding"))
        reply.content = decode_content(b"".join(parts), encoding, max_bytes)
    elif limits.keeps_errors and response.is_error and not is_too_large:
        with suppress(Unreadable):
            reply.error_content = decode_content(b"".join(parts), reply.header("content-encoding"), max_bytes)


@cache
def _tls_context(ca_file: Path | None) -> ssl.SSLContext:
    context = _trusting_context()
    # OpenSSL's own list, which curl offers. Python's leaves out RSA key exchange and SHA-1 MACs, which are all that
    # some TLS 1.2 servers have. They come last, so any other server still agrees on a better suite.
    context.set_ciphers("DEFAULT")
    try:
        if ca_file:
            context.load_verify_locations(ca_file)
    except OSError as error:
        cause = "it holds no certificate in PEM form" if isinstance(error, ssl.SSLError) else error.strerror
        raise UsageError(f"Cannot use the ca_file {ca_file}: {cause}.") from None
    return context


def _trusting_context() -> ssl.SSLContext:
    """Trusts the system's roots and certifi's, and judges a chain as curl does."""
    if sys.platform == "darwin":  # its roots are in the Keychain; on Linux truststore would reload them each time
        import truststore

        return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context = httpx.create_ssl_context()
    context.load_default_certs()
    # Python 3.13 turns strictness on, which refuses a private CA that lacks, say, the key usage extension.
    context.verify_flags = context.verify_flags & ~ssl.VERIFY_X509_STRICT | ssl.VERIFY_X509_PARTIAL_CHAIN
    return context


@cache
def _empty_tls_context() -> ssl.SSLContext:
    """For plain http, where loading the roots would be 20 ms for nothing."""
    return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


_REQUEST_ERRORS = (
    httpx.HTTPError,
    trio.BrokenResourceError,
    httpx.InvalidURL,
    UnicodeError,
    OSError,
    SOCKSError,
    trio.TooSlowError,
    Unreadable,
    PrivateAddress,
)


def _explain(error: Exception, proxy: str | None, timeout_seconds: float) -> tuple[Failure | Skip, str]:
    causes = list(_causes(error))
    if isinstance(error, PrivateAddress):
        return Skip.PRIVATE_ADDRESS, str(error)
    if isinstance(error, trio.TooSlowError):
        return Failure.TIMEOUT, f"no whole answer in {timeout_seconds:g} s"
    if isinstance(error, Unreadable):
        return Failure.TOO_LARGE if isinstance(error, TooLarge) else Failure.UNREADABLE, str(error)
    if isinstance(error, httpx.InvalidURL | httpx.LocalProtocolError | UnicodeError):
        return Failure.UNREADABLE, "no valid request can be made for it"  # the message could quote a secret
    if tls := next((one for one in causes if isinstance(one, ssl.SSLError)), None):
        problem = getattr(tls, "verify_message", None) or str(tls.reason).replace("_", " ").lower()
        return Failure.TLS, f"TLS failed: {problem}"
    numbered = [one.errno for one in causes if isinstance(one, OSError) and one.errno and one.errno > 0]
    message = os.strerror(numbered[-1]).lower() if numbered else str(error)[:200] or "the connection broke"
    if proxy and isinstance(error, httpx.ProxyError | httpx.ConnectError | SOCKSError):
        return Failure.PROXY, f"the proxy {without_login(proxy)} failed: {message}"
    if isinstance(error, socket.gaierror):
        return Failure.DNS, "its name was not found in DNS"
    return Failure.CONNECTION, message


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.exceptions[0] if isinstance(error, BaseExceptionGroup) else error.__cause__ or error.__context__
