"""An httpx transport that is one connection, made again when it has ended.

httpx's own keeps a pool, and sets a timer for every read and write. The crawler has a use for neither, and
they are a third of what a request costs. HTTP itself is still httpcore's, as it is in httpx.
"""

from __future__ import annotations

import re
import ssl
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any

import httpcore
import httpx
import trio

KEEP_ALIVE_SECONDS = 5  # Apache's default; a server is likely to hang up on an older connection as we ask
MAX_HEAD_BYTES = 100 << 10  # httpcore's own limit

_END_OF_HEAD = re.compile(rb"\r?\n\r?\n")
_ILLEGAL_LINE = re.compile(rb"\n(?![ \t]|[\w!#$%&'*+.^`|~-]+:)[^\n]*")


class DirectTransport(httpx.AsyncBaseTransport):
    """For one request at a time, with no proxy. The path and query come in the `target` extension."""

    def __init__(self, context: ssl.SSLContext) -> None:
        self._context = context
        self._connection: httpcore.AsyncHTTP11Connection | None = None

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        place, target = request.url, request.extensions["target"]
        url = httpcore.URL(scheme=place.raw_scheme, host=place.raw_host, port=place.port, target=target)
        get, answer = httpcore.Request(b"GET", url, headers=request.headers.raw), None
        if self._connection and _may_reuse(self._connection, url.origin):
            # The server may hang up on an idle connection just as we ask. A GET can be sent again (RFC 9112, 9.3.1).
            with suppress(httpcore.RemoteProtocolError, trio.BrokenResourceError):
                answer = await self._connection.handle_async_request(get)
        if answer is None:
            await self.aclose()
            stream = await _Socket.open(url.origin, self._context)
            self._connection = httpcore.AsyncHTTP11Connection(url.origin, stream, KEEP_ALIVE_SECONDS)
            answer = await self._connection.handle_async_request(get)
        return httpx.Response(answer.status, headers=answer.headers, stream=_Body(answer))

    async def aclose(self) -> None:
        if self._connection:
            await self._connection.aclose()


def _may_reuse(connection: httpcore.AsyncHTTP11Connection, origin: httpcore.Origin) -> bool:
    return connection.is_idle() and connection.can_handle_request(origin) and not connection.has_expired()


def _mended(head: bytes) -> bytes:
    """Browsers forgive a space before a header's colon, and skip a line that is no header. h11 refuses the reply."""
    if not _ILLEGAL_LINE.search(head):
        return head
    return _ILLEGAL_LINE.sub(b"", re.sub(rb"(?m)^([^\s:]+)[ \t]+:", rb"\1:", head)).removesuffix(b"\r")


class _Body(httpx.AsyncByteStream):
    def __init__(self, answer: httpcore.Response) -> None:
        self._answer = answer

    def __aiter__(self) -> AsyncIterator[bytes]:
        return aiter(self._answer.stream)  # type: ignore[arg-type]

    async def aclose(self) -> None:
        await self._answer.aclose()


class _Socket(httpcore.AsyncNetworkStream):
    def __init__(self, plain: trio.SocketStream, stream: trio.abc.Stream) -> None:
        self._plain, self._stream = plain, stream
        self._awaits_head = False

    @classmethod
    async def open(cls, origin: httpcore.Origin, context: ssl.SSLContext) -> _Socket:
        name = origin.host.decode()
        plain = await trio.open_tcp_stream(name, origin.port)
        if origin.scheme != b"https":
            return cls(plain, plain)
        return cls(plain, trio.SSLStream(plain, context, server_hostname=name, https_compatible=True))

    async def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        data = bytes(await self._stream.receive_some(max_bytes))
        if self._awaits_head:
            self._awaits_head = False
            while data and not (end := _END_OF_HEAD.search(data)) and len(data) < MAX_HEAD_BYTES:
                if not (more := await self._stream.receive_some(max_bytes)):
                    return data
                data += more
            if data and end:
                return _mended(data[: end.start()]) + data[end.start() :]
        return data

    async def write(self, buffer: bytes, timeout: float | None = None) -> None:
        if buffer:
            self._awaits_head = True
            await self._stream.send_all(buffer)

    async def aclose(self) -> None:
        self._plain.socket.close()

    def get_extra_info(self, info: str) -> Any:
        """An idle connection that has something to read has been closed by the server."""
        return self._plain.socket.is_readable() if info == "is_readable" else None
