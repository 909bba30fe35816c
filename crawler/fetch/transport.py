"""An httpx transport that is one connection, made again when it has ended.

httpx's own keeps a pool, sets a timer for every read and write, and parses HTTP in Python, which together cost more
than the rest of a request. Here httptools parses it. Tests hold that both transports read a response alike.
"""

from __future__ import annotations

import re
import ssl
from collections.abc import AsyncIterator
from contextlib import suppress

import httptools
import httpx
import trio

KEEP_ALIVE_SECONDS = 5  # Apache's default; a server is likely to hang up on an older connection as we ask
MAX_HEAD_BYTES = 100 << 10  # as in httpx's own transport

_END_OF_HEAD = re.compile(rb"\r?\n\r?\n")
_INTERIM = re.compile(rb"HTTP/1\.\d 1\d\d")
_FOLD = re.compile(rb"\r?\n[ \t]+")
_ILLEGAL_LINE = re.compile(rb"\n(?![\w!#$%&'*+.^`|~-]+:)[^\n]*")
_REPEATED_LENGTH = re.compile(rb"(?is)\ncontent-length: *(\d+)\r?(?=\n(?:.*\n)?content-length: *\1\b)")
_CONTROL = re.compile(rb"[\0\r\n]")
# They are dangerous to a proxy, which must agree with the next one on where a message ends. A browser has them all.
_LENIENCIES = dict.fromkeys(
    ["lenient_headers", "lenient_chunked_length", "lenient_optional_cr_before_lf", "lenient_spaces_after_chunk_size"],
    True,
)


class DirectTransport(httpx.AsyncBaseTransport):
    """For one GET at a time, with no proxy. The path and query come in the `target` extension."""

    def __init__(self, context: ssl.SSLContext) -> None:
        self._context = context
        self._connection: _Connection | None = None

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        lines = [b"GET %b HTTP/1.1" % request.extensions["target"], *map(b": ".join, request.headers.raw), b"", b""]
        if _CONTROL.search(b"".join(lines)):
            raise httpx.LocalProtocolError("a header holds a line break")
        if self._connection and self._connection.is_free_for(request.url):
            # The server may hang up on an idle connection just as we ask. A GET can be sent again (RFC 9112, 9.3.1).
            with suppress(httpx.RemoteProtocolError, trio.BrokenResourceError):
                return await self._connection.ask(b"\r\n".join(lines))
        await self.aclose()
        plain = await trio.open_tcp_stream(request.url.raw_host.decode(), _port_of(request.url))
        self._connection = _Connection(request.url, plain, self._context)
        return await self._connection.ask(b"\r\n".join(lines))

    async def aclose(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None


def _port_of(origin: httpx.URL) -> int:
    return origin.port or (443 if origin.scheme == "https" else 80)


class _Connection:
    def __init__(self, origin: httpx.URL, plain: trio.SocketStream, context: ssl.SSLContext) -> None:
        self._origin, self._socket = origin, plain.socket
        self._stream: trio.abc.Stream = plain
        if origin.scheme == "https":
            name = origin.raw_host.decode()
            self._stream = trio.SSLStream(plain, context, server_hostname=name, https_compatible=True)
        self._free_until = 0.0
        self._unread = b""

    def is_free_for(self, origin: httpx.URL) -> bool:
        """An idle connection that has something to read has been closed by the server."""
        is_same = origin is self._origin or origin == self._origin
        return is_same and trio.current_time() < self._free_until and not self._socket.is_readable()

    async def ask(self, request: bytes) -> httpx.Response:
        self._free_until, self._unread = 0.0, b""
        await self._stream.send_all(request)
        while _INTERIM.match(head := await self._read_head()):
            pass
        message = self._message = _Message()
        message.feed(_mended(head) + b"\r\n\r\n")
        return httpx.Response(message.parser.get_status_code(), headers=message.headers, stream=_Body(self))

    async def _read_head(self) -> bytes:
        data = self._unread
        while not (end := _END_OF_HEAD.search(data)):
            if len(data) > MAX_HEAD_BYTES:
                raise httpx.RemoteProtocolError(f"its headers are over {MAX_HEAD_BYTES >> 10} KB")
            if not (more := await self._stream.receive_some()):
                raise httpx.RemoteProtocolError("the server hung up without an answer")
            data += more
        self._unread = data[end.end() :]
        return data[: end.start()]

    async def read_part(self) -> bytes:
        """Empty at the end of the body."""
        message = self._message
        message.feed(self._unread)
        self._unread = b""
        while not (message.parts or message.is_complete):
            if data := await self._stream.receive_some():
                message.feed(bytes(data))
            elif message.states_its_end:
                raise httpx.RemoteProtocolError("the server hung up in the middle of its answer")
            else:
                break
        part, message.parts = b"".join(message.parts), []
        return part

    def end_response(self) -> None:
        if self._message.is_complete and self._message.keeps_alive and not self._unread:
            self._free_until = trio.current_time() + KEEP_ALIVE_SECONDS
        else:
            self.close()

    def close(self) -> None:
        self._socket.close()


class _Body(httpx.AsyncByteStream):
    def __init__(self, connection: _Connection) -> None:
        self._connection = connection

    def __aiter__(self) -> AsyncIterator[bytes]:
        return self

    async def __anext__(self) -> bytes:
        if part := await self._connection.read_part():
            return part
        raise StopAsyncIteration

    async def aclose(self) -> None:
        self._connection.end_response()


class _Message:
    """One response, as far as it has been fed. httptools calls the methods that start with `on`."""

    def __init__(self) -> None:
        self.headers: list[tuple[bytes, bytes]] = []
        self.parts: list[bytes] = []
        self.is_complete = self.keeps_alive = False
        self.parser = httptools.HttpResponseParser(self)
        self.parser.set_dangerous_leniencies(**_LENIENCIES)

    @property
    def states_its_end(self) -> bool:
        framing = {name.lower(): value.lower() for name, value in self.headers}
        return b"content-length" in framing or framing.get(b"transfer-encoding", b"").endswith(b"chunked")

    def feed(self, data: bytes) -> None:
        try:
            self.parser.feed_data(data)
        except (httptools.HttpParserError, httptools.HttpParserUpgrade) as error:
            self.keeps_alive = False
            if not self.is_complete:  # what follows a whole response is passed over
                raise httpx.RemoteProtocolError(f"its answer is not HTTP: {str(error).lower()}") from None

    def on_message_begin(self) -> None:
        if self.is_complete:
            raise httptools.HttpParserError("a second response")

    def on_header(self, name: bytes, value: bytes) -> None:
        self.headers.append((name, value.rstrip()))

    def on_body(self, part: bytes) -> None:
        if part:
            self.parts.append(part)

    def on_message_complete(self) -> None:
        self.is_complete, self.keeps_alive = True, self.parser.should_keep_alive()


def _mended(head: bytes) -> bytes:
    """Browsers forgive these faults, for which a parser refuses the whole response."""
    if _ILLEGAL_LINE.search(head):
        head = re.sub(rb"(?m)^([^\s:]+)[ \t]+:", rb"\1:", _FOLD.sub(b" ", head))
        head = _ILLEGAL_LINE.sub(b"", head).removesuffix(b"\r")
    return _REPEATED_LENGTH.sub(b"", head)
