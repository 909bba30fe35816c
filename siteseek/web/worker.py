"""A worker process: it accepts connections, and answers searches and static files itself.

A search runs on the event loop, since a thread would only take turns with it at the GIL. Every other request is
forwarded to the main process. A background worker has no listener, and answers what the main process sends it.
A worker ends on SIGTERM, or when its link closes, as it does if the main process dies.
"""

from __future__ import annotations

import asyncio
import gc
import os
import signal
import socket
import sys
from contextlib import closing, suppress

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from siteseek.assistants.library import OneFile
from siteseek.config import Project
from siteseek.crawldb.errors import SiteseekError
from siteseek.jobs.live_config import file_stamp
from siteseek.jobs.logs import logging_to_user
from siteseek.web.app import Forwarded, create_app, respond
from siteseek.web.connections import HttpServer
from siteseek.web.link import Link, LinkLost
from siteseek.web.live_index import LiveIndex
from siteseek.web.queues import Queue, in_thread, kind_of
from siteseek.web.routes import Endpoint, Kind
from siteseek.web.service import Backend, Service
from siteseek.web.worker_process import AskForProject, AskForSetup, Setup, Started

# A search pushes the HTTP code out of the processor's caches. Under load, so many searches run in a row and are then
# sent together, which takes that code from 0.9 ms a request to 0.6. Between rows, the loop sees to other connections.
SEARCHES_IN_A_ROW = 8
FOLLOW_SECONDS = 1  # settings can change with no edit of the file


class FollowedConfig:
    """Only the main process reads the config, so that after a broken edit all keep the same last good settings."""

    def __init__(self, project: Project, link: Link) -> None:
        self.project, self._link = project, link
        self._stamp: object = "not seen yet"

    async def catch_up(self) -> None:
        if file_stamp(self.project) != self._stamp:
            await self._ask()

    async def keep_following(self) -> None:
        while True:
            await self._ask()
            await asyncio.sleep(FOLLOW_SECONDS)

    async def _ask(self) -> None:
        stamp = file_stamp(self.project)
        with suppress(HTTPException):  # the server is ending
            self.project = await self._link.call(AskForProject()) or self.project
        self._stamp = stamp


class _Worker:
    def __init__(self, link: Link, setup: Setup) -> None:
        role, project, shared, _ = setup
        self._link, self._searches, self._clicks = link, Queue(SEARCHES_IN_A_ROW), Queue()
        self.config, self.index = FollowedConfig(project, link), LiveIndex(project, role.cache_share)
        self.service = Service(self.config, Backend(self.index, OneFile(project)), shared, role.number)

    async def answer(self, endpoint: Endpoint, request: Request) -> Response:
        kind = kind_of(endpoint, request)
        if kind is Kind.PLAIN:
            return respond(endpoint, self.service, request)
        if kind is not Kind.SEARCH:
            response: Response = await self._link.call(Forwarded.of(endpoint, request))
            return response
        if endpoint.method == "POST":  # it writes to the query log at once, and may have to wait for that file
            async with self._clicks:
                await self.config.catch_up()
                return await in_thread(respond, endpoint, self.service, request)
        async with self._searches:
            await self.config.catch_up()
            await asyncio.sleep(0)  # the other requests that have arrived join the queue
            response = respond(endpoint, self.service, request)
        await asyncio.sleep(0)  # the rest of the row is searched
        return response

    async def answer_forwarded(self, forwarded: Forwarded) -> Response:
        endpoint, request = forwarded.opened()
        await self.config.catch_up()
        return await in_thread(respond, endpoint, self.service, request)


async def _work(end: socket.socket) -> None:
    # Nothing is forwarded to a worker before it has said that it is ready.
    link = await Link.open(end, lambda forwarded: worker.answer_forwarded(forwarded))
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, (ended := asyncio.Event()).set)
    link.closed.add_done_callback(lambda _: ended.set())
    setup: Setup = await link.call(AskForSetup())
    role = setup.role
    with logging_to_user(setup.project.config.log, setup.verbose):
        try:
            worker: _Worker = _Worker(link, setup)
        except (SiteseekError, OSError) as error:
            await link.call(Started(str(error)))
            return
        with closing(worker.index):
            following = asyncio.create_task(worker.config.keep_following())
            gc.freeze()
            os.nice(role.niceness)  # only now, or a busy machine would keep it from starting
            await link.call(Started())
            if role.listener is None:
                await ended.wait()
            else:
                server = HttpServer(create_app(worker.service, worker.answer), setup.shared.connections, role.number)
                await server.serve(socket.socket(fileno=role.listener), ended)
            following.cancel()


if __name__ == "__main__":
    gc.set_threshold(20_000)  # a search makes many objects, and hardly any cycles
    with suppress(LinkLost):
        asyncio.run(_work(socket.socket(fileno=int(sys.argv[1]))))
