"""The direct transport, beside httpx's own."""

import random
import ssl
from functools import partial

import httpx
import pytest
import trio

from siteseek.crawler.fetch.transport import DirectTransport

OK = b"HTTP/1.1 200 OK\r\n"
TEA = b"Content-Length: 3\r\n\r\ntea"
CHUNKED = b"Transfer-Encoding: chunked\r\n\r\n"
CONTEXT = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
ALIKE = {
    "a length": OK + TEA,
    "no reason": b"HTTP/1.1 200\r\n" + TEA,
    "a reason in GBK": b"HTTP/1.1 200 \xba\xc3\r\n" + TEA,
    "bare line feeds": b"HTTP/1.1 200 OK\nContent-Length: 3\n\ntea",
    "no length": b"HTTP/1.0 200 OK\r\nServer: old\r\n\r\ntea",
    "no headers": b"HTTP/1.0 200 OK\r\n\r\ntea",
    "chunks": OK + CHUNKED + b"2;x=y\r\nte\r\n1 \r\na\r\n0\r\nTrailer: 1\r\n\r\n",
    "chunks and a length": OK + b"Content-Length: 9\r\n" + CHUNKED + b"3\r\ntea\r\n0\r\n\r\n",
    "a length twice": OK + b"Content-Length: 3\r\nX: 1\r\n" + TEA,
    "two lengths": OK + b"Content-Length: 2\r\n" + TEA,
    "early hints": b"HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\nHTTP/1.1 100 Continue\r\n\r\n" + OK + TEA,
    "a folded header": OK + b"X: one\r\n two\r\n" + TEA,
    "raw bytes and padding": OK + b"X: \xe8\x8c\xb6\x01 \r\nEmpty:\r\n" + TEA,
    "an offer to upgrade": OK + b"Upgrade: h2\r\nConnection: Upgrade\r\n" + TEA,
    "a 304 with a length": b"HTTP/1.1 304 Not Modified\r\nContent-Length: 3\r\n\r\n",
    "more than its length": OK + TEA + b" and biscuits",
    "a second response": OK + TEA + OK + b"X: 2\r\n" + TEA,
    "less than its length": OK + TEA[:-1],
    "no last chunk": OK + CHUNKED + b"3\r\ntea\r\n",
    "a bad chunk": OK + CHUNKED + b"tea\r\n",
    "a bad length": OK + b"Content-Length: -3\r\n\r\ntea",
    "half a head": OK + b"Content-",
    "nothing": b"",
    "no HTTP": b"SSH-2.0-OpenSSH\r\n\r\n",
}


async def exchange(transport, pieces, headers=(), times=1):
    """What the transport makes of each answer, and how many connections it took."""
    connections = []

    async def serve(stream):
        connections.append(stream)
        try:
            for _ in range(times):
                await stream.receive_some()
                for piece in pieces:
                    await stream.send_all(piece)
                    await trio.sleep(0.001)
        except trio.BrokenResourceError:
            pass

    async def ask(url):
        try:
            request = httpx.Request("GET", url, headers=headers, extensions={"target": b"/"})
            response = await transport.handle_async_request(request)
            return response.status_code, response.headers.get("x"), await response.aread()
        except httpx.HTTPError as error:
            return type(error)

    async with trio.open_nursery() as nursery:
        (listener,) = await nursery.start(partial(trio.serve_tcp, serve, 0, host="127.0.0.1"))
        answers = [await ask(f"http://127.0.0.1:{listener.socket.getsockname()[1]}/") for _ in range(times)]
        await transport.aclose()
        nursery.cancel_scope.cancel()
    return answers, len(connections)


@pytest.mark.parametrize("name", ALIKE)
def test_both_transports_read_a_response_alike_however_it_is_cut(name):
    raw, rng = ALIKE[name], random.Random(name)
    expected = trio.run(exchange, httpx.AsyncHTTPTransport(verify=CONTEXT), [raw])
    for count in (0, 1, 3, 12):
        cuts = [0, *sorted(rng.choices(range(len(raw) + 1), k=count)), len(raw)]
        pieces = [raw[cuts[at] : cuts[at + 1]] for at in range(count + 1)]
        assert trio.run(exchange, DirectTransport(CONTEXT), pieces) == expected


@pytest.mark.parametrize("line", [b"X : 1\r\n", b"X: 1\r\nno colon here\r\n", b"\xe8\x8c\xb6: 2\r\nX: 1\r\n"])
def test_a_header_that_browsers_forgive_is_forgiven(line):
    assert trio.run(exchange, DirectTransport(CONTEXT), [OK + line + TEA])[0] == [(200, "1", b"tea")]


@pytest.mark.parametrize(
    ("raw", "connections"), [(OK + TEA, 1), (OK + b"Connection: close\r\n" + TEA, 3), (OK + TEA + b"s", 3)]
)
def test_a_connection_is_used_again_only_after_a_clean_end(raw, connections):
    assert trio.run(exchange, DirectTransport(CONTEXT), [raw], (), 3) == ([(200, None, b"tea")] * 3, connections)


def test_a_line_break_in_a_header_is_never_sent():
    headers = [(b"Cookie", b"a=1\r\nHost: other")]
    assert trio.run(exchange, DirectTransport(CONTEXT), [OK + TEA], headers) == ([httpx.LocalProtocolError], 0)
