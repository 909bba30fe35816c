"""The server's main process, until Ctrl-C or SIGTERM.

It opens the port and keeps the workers running, which share that port and answer searches themselves. They forward
to it what must have one owner, or would hold up their searches:

    the console, the owner's API, metrics    answered here, in threads, beside the jobs
    heavy queries; MCP and llms.txt          passed to a background worker each, at low priority

With shards there are no workers. Ray's processes do the searching, and this one speaks HTTP itself.
"""

from __future__ import annotations

import asyncio
import errno
import secrets
import signal
import socket
from collections.abc import Callable
from contextlib import closing

from starlette.requests import Request
from starlette.responses import Response

from siteseek.assistants.library import OneFile
from siteseek.crawldb.errors import SiteseekError, UsageError
from siteseek.crawldb.workers import worker_count
from siteseek.jobs.live_config import LiveConfig
from siteseek.web import metrics
from siteseek.web.access import AccessControl
from siteseek.web.app import Forwarded, create_app, respond
from siteseek.web.connections import HttpServer
from siteseek.web.inspector import Inspector
from siteseek.web.jobs import Jobs
from siteseek.web.live_index import LiveIndex
from siteseek.web.queues import Queue, in_thread, kind_of
from siteseek.web.routes import Endpoint, Kind
from siteseek.web.secret_files import kept_secret
from siteseek.web.service import Backend, Service
from siteseek.web.shared import Shared, SharedNumbers, unnamed_file
from siteseek.web.stand_in import StandIn
from siteseek.web.worker_process import Role, WorkerProcess

BACKLOG = 1024
WORKERS_CACHE_SHARE = 7 / 8  # the rest is for this process and the background workers, which search less
NICENESS = {Kind.HEAVY_SEARCH: 19, Kind.READ: 10}  # of the background worker for each
AT_ONCE = {Kind.SEARCH: 16, Kind.READ: 4}  # a search here mostly waits for shards; other kinds run one at a time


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


def serve_file(
    config: LiveConfig, jobs: Jobs, listener: socket.socket, verbose: int, on_ready: Callable[[AccessControl], None]
) -> None:
    project = config.project
    count = worker_count(project.config.workers)
    share, small_share = WORKERS_CACHE_SHARE / count, (1 - WORKERS_CACHE_SHARE) / (len(NICENESS) + 1)
    backend = Backend(LiveIndex(project, small_share), OneFile(project), Inspector(config), jobs)
    shared = _make_shared(config, listener, count, count + len(NICENESS) + 1)
    main = _MainProcess(Service(config, backend, shared, count + len(NICENESS)))

    def worker(role: Role) -> WorkerProcess:
        return WorkerProcess(role, config, shared, verbose, lambda forwarded: main.answer(*forwarded.opened()))

    main.workers = [worker(Role(number, share, listener.fileno())) for number in range(count)]
    for number, (kind, niceness) in enumerate(NICENESS.items(), count):
        main.background[kind] = worker(Role(number, small_share, niceness=niceness))
    with closing(backend.index):
        asyncio.run(main.keep_workers(listener, on_ready))


def serve_shards(
    config: LiveConfig, backend: Backend, listener: socket.socket, on_ready: Callable[[AccessControl], None]
) -> None:
    shared = _make_shared(config, listener, 1, 1)
    with closing(backend.index):
        asyncio.run(_MainProcess(Service(config, backend, shared, 0)).speak_http(listener, on_ready))


def _make_shared(config: LiveConfig, listener: socket.socket, listening: int, processes: int) -> Shared:
    address, port = listener.getsockname()[:2]
    return Shared(
        address,
        port,
        visitor_key=kept_secret(config.project.db, "visitor-key").text,
        click_key=secrets.token_bytes(32),
        signed_out=unnamed_file(),
        connections=SharedNumbers(listening),
        figures=SharedNumbers(processes * metrics.FIGURES),
    )


class _MainProcess:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._queues = {kind: Queue(AT_ONCE.get(kind, 1)) for kind in Kind}
        self.workers: list[WorkerProcess] = []
        self.background: dict[Kind, WorkerProcess] = {}

    async def answer(self, endpoint: Endpoint, request: Request) -> Response:
        kind = kind_of(endpoint, request)
        async with self._queues[kind]:
            if worker := self.background.get(kind):
                return await worker.ask(Forwarded.of(endpoint, request))
            return await in_thread(respond, endpoint, self._service, request)

    async def speak_http(self, listener: socket.socket, on_ready: Callable[[AccessControl], None]) -> None:
        server = HttpServer(create_app(self._service, self.answer), self._service.shared.connections, 0)
        ended = _set_by_signal()
        on_ready(self._service.access)
        await server.serve(listener, ended)

    async def keep_workers(self, listener: socket.socket, on_ready: Callable[[AccessControl], None]) -> None:
        ended, keeping = _set_by_signal(), []
        try:
            await asyncio.gather(*[worker.start() for worker in self.workers])
            stand_in = StandIn(self._service, self.answer, len(self.workers))
            keeping = [asyncio.create_task(worker.keep_running(stand_in.note_attempt)) for worker in self.workers]
            keeping.append(asyncio.create_task(stand_in.serve_when_needed(listener)))
            on_ready(self._service.access)
            await ended.wait()
        finally:
            for task in keeping:
                task.cancel()
            listener.close()
            # The requests that the first are finishing may still need the others.
            for workers in (self.workers, list(self.background.values())):
                await asyncio.gather(*[worker.end() for worker in workers])


def _set_by_signal() -> asyncio.Event:
    loop, event, numbers = asyncio.get_running_loop(), asyncio.Event(), (signal.SIGINT, signal.SIGTERM)

    def on_signal() -> None:
        event.set()
        for number in numbers:
            loop.remove_signal_handler(number)
            signal.signal(number, signal.SIG_DFL)  # a second one ends us at once

    for number in numbers:
        loop.add_signal_handler(number, on_signal)
    return event
