"""An httpx transport that is one connection, made again when it has ended.

httpx's own keeps a pool, sets a timer for every read and write, and runs a state machine for both ends. This one saves
over a tenth of a crawl's CPU time (docs/performance.md). Tests hold that it reads whatever httpx's does, and alike.
"""

from __future__ import annotations

import re
import ssl
from collections.abc import AsyncIterator
from contextlib import suppress

import httpx
import trio

from siteseek.crawler.fetch.response_head import Head, parse_head

KEEP_ALIVE_SECONDS = 5  # Apache's default; a server is likely to hang up on an older connection as we ask
MAX_HEAD_BYTES = 100 << 10  # as in httpx's own transport

_END_OF_HEAD = re.compile(rb"\n\r?\n")
_END_OF_LINE = re.compile(rb"\n")
_CHUNK_SIZE = re.compile(rb"([0-9a-fA-F]{1,20})\s*(?:;.*)?")
_CONTROL = re.compile(rb"[\0\r\n]")


class DirectTransport(httpx.AsyncBaseTransport):
    """For one request at a time, with no proxy. The path and query come in the `target` extension."""

    def __init__(self, context: ssl.SSLContext) -> None:
        self._context = context
        self._connection: _Connection | None = None

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        start = b"%b %b HTTP/1.1" % (request.method.encode(), request.extensions["target"])
        lines = [start, *map(b": ".join, request.headers.raw), b"", b""]
        if _CONTROL.search(b"".join(lines)):
            raise httpx.LocalProtocolError("a header holds a line break")
        if request.method == "GET" and self._connection and self._connection.is_free_for(request.url):
            # The server may hang up on an idle connection just as we ask. A GET can be sent again (RFC 9112, 9.3.1).
            with suppress(httpx.RemoteProtocolError, trio.BrokenResourceError):
                return await self._connection.ask(b"\r\n".join(lines))
        await self.aclose()
        plain = await trio.open_tcp_stream(request.url.raw_host.decode(), _port_of(request.url))
        self._connection = _Connection(request.url, plain, self._context)
        return await self._connection.ask(b"\r\n".join(lines) + await request.aread())

    async def aclose(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None


def _port_of(origin: httpx.URL) -> int:
    return origin.port or (443 if origin.scheme == "https" else 80)


class _Connection:
    def __init__(self, origin: httpx.URL, plain: trio.SocketStream, context: ssl.SSLContext) -> None:
        self._origin, self._socket = (origin.scheme, origin.netloc), plain.socket
        self._stream: trio.abc.Stream = plain
        if origin.scheme == "https":
            name = origin.raw_host.decode()
            self._stream = trio.SSLStream(plain, context, server_hostname=name, https_compatible=True)
        self._free_until = 0.0
        self._unread = bytearray()

    def is_free_for(self, origin: httpx.URL) -> bool:
        """An idle connection that has something to read has been closed by the server."""
        is_same = (origin.scheme, origin.netloc) == self._origin
        return is_same and trio.current_time() < self._free_until and not self._socket.is_readable()

    async def ask(self, request: bytes) -> httpx.Response:
        self._free_until = 0.0
        await self._stream.send_all(request)
        while 100 <= (head := parse_head(await self.read_until(_END_OF_HEAD))).status < 200:
            pass
        return httpx.Response(head.status, headers=head.headers, stream=_Body(self, head))

    async def read_until(self, end: re.Pattern[bytes]) -> bytes:
        while not (found := end.search(self._unread)):
            if len(self._unread) > MAX_HEAD_BYTES:
                raise httpx.RemoteProtocolError(f"its headers are over {MAX_HEAD_BYTES >> 10} KB")
            if not (more := await self._stream.receive_some()):
                raise _hung_up()
            self._unread += more
        return self._take(found.end())[: found.start()]

    async def read_some(self, at_most: int | None) -> bytes:
        """Empty once the server has hung up."""
        self._unread = self._unread or bytearray(await self._stream.receive_some())
        return self._take(at_most or len(self._unread))

    def _take(self, count: int) -> bytes:
        taken = bytes(self._unread[:count])
        del self._unread[:count]
        return taken

    def end_response(self, *, may_go_on: bool) -> None:
        if may_go_on and not self._unread:
            self._free_until = trio.current_time() + KEEP_ALIVE_SECONDS
        else:
            self.close()

    def close(self) -> None:
        self._socket.close()


class _Body(httpx.AsyncByteStream):
    def __init__(self, connection: _Connection, head: Head) -> None:
        self._connection, self._keeps_alive = connection, head.keeps_alive
        self._left = 0 if head.is_chunked else head.length  # of the body, or of its current chunk
        self._has_more_chunks = head.is_chunked

    def __aiter__(self) -> AsyncIterator[bytes]:
        return self

    async def __anext__(self) -> bytes:
        if self._left == 0 and self._has_more_chunks:
            await self._start_chunk()
        if self._left == 0:
            raise StopAsyncIteration
        part = await self._connection.read_some(self._left)
        if self._left is None:
            if not part:
                raise StopAsyncIteration
        elif part:
            self._left -= len(part)
        else:
            raise _hung_up()
        return part

    async def _start_chunk(self) -> None:
        line = await self._read_line() or await self._read_line()  # a line break ends the chunk before
        if not (size := _CHUNK_SIZE.fullmatch(line)):
            raise httpx.RemoteProtocolError("its answer is not HTTP: a chunk has no size")
        self._left = int(size[1], 16)
        if not self._left:
            while await self._read_line():  # trailers
                pass
            self._has_more_chunks = False

    async def _read_line(self) -> bytes:
        return (await self._connection.read_until(_END_OF_LINE)).removesuffix(b"\r")

    async def aclose(self) -> None:
        is_complete = self._left == 0 and not self._has_more_chunks
        self._connection.end_response(may_go_on=is_complete and self._keeps_alive)


def _hung_up() -> httpx.RemoteProtocolError:
    return httpx.RemoteProtocolError("the server hung up before the end of its answer")
