"""Listening, until Ctrl-C or SIGTERM."""

from __future__ import annotations

import errno
import logging
import os
import signal
import socket
from collections.abc import Callable
from typing import Any, cast

import hypercorn.trio
import trio
from hypercorn.config import Config

from crawldb.errors import SiteseekError, UsageError
from siteseek.config import Project
from siteseek.web.access import Gate
from siteseek.web.app import create_app
from siteseek.web.service import Backend

BACKLOG = 1024
IDLE_SECONDS = 75  # longer than a proxy keeps a connection, so that it is the one to close
DRAIN_SECONDS = 5


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=BACKLOG
        )
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise SiteseekError(
                f"Port {port} is in use on {host}; end what is using it, or choose another with --port."
            ) from None
        if error.errno == errno.EACCES:
            raise SiteseekError(f"Port {port} needs privileges; choose one above 1023 with --port.") from None
        raise UsageError(f'"{host}" is not an address of this machine; try --host 127.0.0.1.') from None


def local_url(listener: socket.socket) -> str:
    address, port = listener.getsockname()[:2]
    address = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, address)
    return f"http://[{address}]:{port}/" if ":" in address else f"http://{address}:{port}/"


def serve(project: Project, backend: Backend, listener: socket.socket, on_ready: Callable[[Gate], None]) -> None:
    gate = Gate(project.config.serve, listener.getsockname()[0])
    config = Config()
    config.bind = [f"fd://{os.dup(listener.fileno())}"]
    config.backlog, config.keep_alive_timeout, config.graceful_timeout = BACKLOG, IDLE_SECONDS, DRAIN_SECONDS
    config.include_server_header = False
    config.errorlog = logging.getLogger("siteseek.http")
    config.errorlog.setLevel(logging.WARNING)
    listener.close()

    async def wait_for_signal() -> None:
        numbers = signal.SIGINT, signal.SIGTERM
        with trio.open_signal_receiver(*numbers) as signals:
            on_ready(gate)
            await anext(signals)
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)  # a second one ends us at once

    async def run() -> None:
        app = cast(Any, create_app(project, backend, gate))
        await hypercorn.trio.serve(app, config, shutdown_trigger=wait_for_signal)

    trio.run(run)
