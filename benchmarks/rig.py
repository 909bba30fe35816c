"""What the crawl benchmarks share: loopback servers, and a way to time a command."""

from __future__ import annotations

import asyncio
import json
import os
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

SITESEEK = str(Path(sys.executable).with_name("siteseek"))
FLAT_OUT = ("--delay", "0", "--concurrency", "8")


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_megabytes: float  # of the largest process
    output: str


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


def cost_of(argv: list[Any], folder: Path) -> Cost:
    started = time.perf_counter()
    with subprocess.Popen(list(map(str, argv)), cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        output = process.stdout.read()
        usage = os.wait4(process.pid, 0)[2]
    return Cost(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, output)


def siteseek(folder: Path, *arguments: object) -> tuple[Cost, Any]:
    cost = cost_of([SITESEEK, *arguments, "--json"], folder)
    return cost, json.loads(cost.output)


@contextmanager
def nginx(root: Path) -> Iterator[str]:
    """Serve a folder, under a path of its own so that links which climb out of it leave the scope."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with scratch() as home:
        (home / "site").symlink_to(root.absolute())
        (home / "nginx.conf").write_text(
            f"daemon off; master_process off; pid {home}/pid; error_log stderr crit; events {{}}"
            f"http {{ include /etc/nginx/mime.types; access_log off; sendfile on; keepalive_requests 100000;"
            f"server {{ listen 127.0.0.1:{port}; root {home}; }} }}"
        )
        with subprocess.Popen(["nginx", "-c", home / "nginx.conf"]) as server:
            try:
                while server.poll() is None and not (home / "pid").exists():
                    time.sleep(0.05)
                yield f"http://127.0.0.1:{port}/site/"
            finally:
                server.terminate()


@contextmanager
def made_up_hosts(count: int, page: Callable[[int], str], latency: float = 0) -> Iterator[dict[str, list[float]]]:
    """Hosts that answer /N with `page(N)`. Yields each one's seed, with the times at which requests arrive."""
    arrivals: dict[str, list[float]] = {}

    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        times = arrivals[f"http://127.0.0.1:{writer.get_extra_info('sockname')[1]}/0"]
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while name := (await reader.readuntil(b"\r\n\r\n")).split()[1][1:]:
                times.append(time.monotonic())
                await asyncio.sleep(latency)
                body = page(int(name)).encode() if name.isdigit() else b""
                writer.write(
                    b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: %d\r\n\r\n" % len(body) + body
                )
        writer.close()

    loop = asyncio.new_event_loop()
    for _ in range(count):
        server = loop.run_until_complete(asyncio.start_server(answer, "127.0.0.1", 0))
        arrivals[f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/0"] = []
    threading.Thread(target=loop.run_forever, daemon=True).start()
    yield arrivals


def tree_page(number: int, pages: int) -> str:
    """A page of a ten-way tree, with some words of its own and a link back to the top."""
    children = (child for child in range(10 * number + 1, 10 * number + 11) if child < pages)
    links = "".join(f'<a href="/{child}">part {child}</a> ' for child in (0, *children))
    words = " ".join(f"w{number * step % 5003}" for step in range(1, 150))
    return f"<title>Page {number}</title><p>{words}</p>{links}"
