"""HTTP in one process: accepting connections, and the limits on them.

Uvicorn speaks HTTP on each connection, but the accepting is done here. Its own server, like Granian, lets clients that
never finish a request take every descriptor, and the first worker to wake takes a whole burst of connections.
"""

from __future__ import annotations

import asyncio
import logging
import resource
import socket
from collections import OrderedDict
from contextlib import suppress
from email.utils import formatdate
from typing import Any

import httptools
from starlette.types import ASGIApp
from uvicorn.config import Config
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol, RequestResponseCycle
from uvicorn.server import ServerState

from siteseek.web.shared import SharedNumbers

log = logging.getLogger("siteseek")

IDLE_SECONDS = 75  # longer than a proxy keeps a connection, so that it is the one to close
DRAIN_SECONDS = 3
MAX_SHARE = 1.25  # of the workers' mean number of connections
YIELD_SECONDS = 0.001  # a worker over its share waits so long for another to take the next connection
MAX_CONNECTIONS = 4096
MAX_HEAD_BYTES = 65_536
MAX_PIPELINED = 100  # requests sent ahead on one connection; Uvicorn would keep any number in memory
OTHER_FILES = 256  # descriptors kept free for databases, logs and other processes


class HttpServer:
    def __init__(self, app: ASGIApp, counts: SharedNumbers, number: int) -> None:
        """`counts` has the open connections of each process that shares the listener, and ours are at `number`."""
        self.config = Config(
            app,
            interface="asgi3",
            lifespan="off",
            ws="none",
            log_config=None,
            proxy_headers=False,  # visitors.py decides whose to believe
            timeout_keep_alive=IDLE_SECONDS,
        )
        self.state = ServerState()
        self._connections: OrderedDict[_Connection, None] = OrderedDict()  # in the order of their latest requests
        self._counts, self._number, self._limit = counts.values, number, _connection_limit()
        self._opening: dict[socket.socket, asyncio.Task[None]] = {}
        self._count()

    async def serve(self, listener: socket.socket, ended: asyncio.Event) -> None:
        """Once `ended` is set, it closes the listener and gives the requests under way a moment to finish."""
        async with asyncio.TaskGroup() as tasks:
            endless = tasks.create_task(self._keep_date()), tasks.create_task(self._accept(listener))
            await ended.wait()
            for task in endless:
                task.cancel()
        listener.close()
        await asyncio.gather(*self._opening.values())
        for connection in list(self._connections):
            connection.shutdown()
        with suppress(TimeoutError):
            async with asyncio.timeout(DRAIN_SECONDS):
                while self._connections:
                    await asyncio.sleep(0.02)
        for connection in list(self._connections):
            connection.transport.abort()

    async def _accept(self, listener: socket.socket) -> None:
        loop = asyncio.get_running_loop()
        listener.setblocking(False)
        while True:
            try:
                accepted, _ = await loop.sock_accept(listener)
            except OSError as error:
                log.info("A connection could not be accepted: %s", error)
                await asyncio.sleep(0.1)
                continue
            # Opening takes several turns of the loop, each of which may hold searches, so it is not waited for.
            self._opening[accepted] = opening = asyncio.create_task(self._open(accepted))
            count = self._count()
            # Deadlines alone would let clients that never finish a request, or never read, take every descriptor.
            if count > self._limit:
                await asyncio.wait([opening])
                if self._count() > self._limit and self._connections:
                    next(iter(self._connections)).transport.abort()
            # A connection stays with its worker, so those that come together must be spread.
            elif count > MAX_SHARE * sum(self._counts) / len(self._counts):
                await asyncio.sleep(YIELD_SECONDS)

    def _count(self) -> int:
        """Our connections. The other workers are told."""
        count = self._counts[self._number] = len(self._connections) + len(self._opening)
        return count

    async def _open(self, accepted: socket.socket) -> None:
        try:
            accepted.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            await asyncio.get_running_loop().connect_accepted_socket(lambda: _Connection(self, accepted), accepted)
        except OSError:  # the client has left already
            accepted.close()
        finally:
            self._opening.pop(accepted, None)

    async def _keep_date(self) -> None:
        while True:
            self.state.default_headers = [(b"date", formatdate(usegmt=True).encode())]
            await asyncio.sleep(1)

    def add(self, connection: _Connection, accepted: socket.socket) -> None:
        del self._opening[accepted]
        self._connections[connection] = None
        self._count()

    def note_request(self, connection: _Connection) -> None:
        self._connections.move_to_end(connection)

    def remove(self, connection: _Connection) -> None:
        del self._connections[connection]
        self._count()


class _Connection(HttpToolsProtocol):
    """Adds limits on what a client can make us hold, and declines upgrades without losing the body."""

    def __init__(self, server: HttpServer, accepted: socket.socket) -> None:
        super().__init__(server.config, server.state, {})
        self.logger, self.access_log = log, False
        self._server, self._accepted, self._head_bytes = server, accepted, 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._server.add(self, self._accepted)
        self.timeout_keep_alive_task = self.loop.call_later(IDLE_SECONDS, self.timeout_keep_alive_handler)

    def connection_lost(self, exc: Exception | None) -> None:
        self._server.remove(self)
        self._unset_keepalive_if_required()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._head_bytes += len(data)
        try:
            while data:
                data = self._parse(data)
        except httptools.HttpParserError as error:
            log.info("A connection ended on a request that could not be read: %s", error)
            self.send_400_response("The request could not be read.")
        else:
            if self._head_bytes > MAX_HEAD_BYTES:
                self.send_400_response("The request's headers are too long.")

    def _parse(self, data: bytes) -> bytes:
        """Returns what is still to be parsed.

        The parser stops at the head of a request with an Upgrade header, which Java's client and `curl --http2` send
        unasked. Such a request is parsed again without that header.
        """
        try:
            self.parser.feed_data(data)
        except httptools.HttpParserUpgrade as upgrade:
            if not self._should_upgrade():
                raise httptools.HttpParserError("CONNECT is for proxies") from None
            start = b"%b %b HTTP/%b" % (self.parser.get_method(), self.url, self.parser.get_http_version().encode())
            headers = [b"%b: %b" % header for header in self.headers if header[0] != b"upgrade"]
            self.parser = httptools.HttpRequestParser(self)
            return b"\r\n".join([start, *headers, b"", data[upgrade.args[0] :]])
        return b""

    def _should_upgrade(self) -> bool:
        """Uvicorn leaves a request alone if this is true."""
        return any(name == b"upgrade" for name, _ in self.headers)

    def on_headers_complete(self) -> None:
        if len(self.pipeline) >= MAX_PIPELINED:
            raise httptools.HttpParserError("too many requests at once")
        self._head_bytes = 0
        self._unset_keepalive_if_required()
        self._server.note_request(self)
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0
        super().on_body(body)

    def _start_asgi_task(self, cycle: RequestResponseCycle, app: Any) -> None:
        async def answer(*arguments: Any) -> None:
            try:
                await app(*arguments)
            except asyncio.CancelledError:  # the server is ending, which Uvicorn would log as a fault
                cycle.disconnected = True

        super()._start_asgi_task(cycle, answer)


def _connection_limit() -> int:
    """Raises the limit on open files, which is often 1,024, as far as is needed and allowed."""
    wanted, (soft, hard) = MAX_CONNECTIONS + OTHER_FILES, resource.getrlimit(resource.RLIMIT_NOFILE)
    allowed = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
    if soft != resource.RLIM_INFINITY and soft < allowed:
        resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, hard))
    return max(allowed - OTHER_FILES, allowed // 2)
