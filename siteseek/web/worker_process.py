"""A worker as the main process sees it: how it is started, asked, replaced and ended.

It is a plain subprocess. A fork would copy the locks that the main process's threads hold.
"""

from __future__ import annotations

import asyncio
import logging
import os
import socket
import subprocess
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, NamedTuple, cast

from starlette.exceptions import HTTPException
from starlette.responses import Response

from siteseek.config import Project
from siteseek.crawldb.errors import SiteseekError
from siteseek.crawldb.workers import TUNING
from siteseek.jobs.live_config import LiveConfig
from siteseek.web.app import Forwarded
from siteseek.web.connections import DRAIN_SECONDS
from siteseek.web.link import Link, LinkLost
from siteseek.web.queues import in_thread
from siteseek.web.shared import Shared

log = logging.getLogger("siteseek")

RETRY_SECONDS = 2
END_SECONDS = DRAIN_SECONDS + 2  # then it is killed


class Role(NamedTuple):
    number: int  # among the server's processes; a replacement has the same
    cache_share: float
    listener: int | None = None  # a descriptor
    niceness: int = 0


class Setup(NamedTuple):
    role: Role
    project: Project
    shared: Shared
    verbose: int


class AskForSetup:
    """A worker's first call."""


class Started(NamedTuple):
    """A worker's second call."""

    error: str = ""


class AskForProject:
    """The answer is None if the worker has the current settings."""


class WorkerProcess:
    def __init__(
        self,
        role: Role,
        config: LiveConfig,
        shared: Shared,
        verbose: int,
        answer: Callable[[Forwarded], Awaitable[Response]],
    ) -> None:
        """`answer` gets the requests that the worker forwards."""
        self._config, self._answer = config, answer
        self._setup = Setup(role, config.project, shared, verbose)  # with the settings that the worker has
        self._process: subprocess.Popen[bytes] | None = None
        self._link: Link | None = None
        self._starting, self._is_ended = asyncio.Lock(), False

    async def start(self) -> Link:
        """Unless it is running. Returns once it is ready."""
        async with self._starting:
            if not self._link or self._link.closed.done():
                self._link = await self._start()
            return self._link

    async def keep_running(self, on_attempt: Callable[[WorkerProcess, bool], None]) -> None:
        """`on_attempt` is told whether each start succeeded."""
        while True:
            try:
                link = await self.start()
            except SiteseekError as error:
                log.error("%s", error)
                on_attempt(self, False)
                await asyncio.sleep(RETRY_SECONDS)
            else:
                on_attempt(self, True)
                await asyncio.wait([link.closed])
                log.warning("A worker process ended, and is started again.")

    async def ask(self, forwarded: Forwarded) -> Response:
        """For a background worker, which starts with its first request."""
        try:
            with suppress(LinkLost):  # it may have died while it was idle
                return cast(Response, await (await self.start()).call(forwarded))
            return cast(Response, await (await self.start()).call(forwarded))
        except SiteseekError as error:
            log.error("%s", error)
            raise HTTPException(503, "Search is not available just now.") from None

    async def end(self) -> None:
        self._is_ended = True
        if process := self._process:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                await in_thread(process.wait, END_SECONDS)
        self._kill()

    def _kill(self) -> None:
        if process := self._process:
            process.kill()
            process.wait()
        self._process = None

    async def _start(self) -> Link:
        if self._is_ended:
            raise LinkLost
        self._kill()
        self._started: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        try:
            link = await Link.open(self._spawn(), self._answer_call)
        except OSError as error:
            raise _cannot_start(str(error)) from None
        outcomes: list[asyncio.Future[Any]] = [self._started, link.closed]
        await asyncio.wait(outcomes, return_when=asyncio.FIRST_COMPLETED)
        if not self._started.done():
            raise _cannot_start("it ended at once")
        if cause := self._started.result():
            raise _cannot_start(cause)
        return link

    def _spawn(self) -> socket.socket:
        ours, theirs = socket.socketpair()
        inherited = [theirs.fileno(), self._setup.role.listener, *self._setup.shared.descriptors]
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "siteseek.web.worker", str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[one for one in inherited if one is not None],
                env={**TUNING, **os.environ},
                process_group=0,  # Ctrl-C is for the main process, which then ends its workers in turn
            )
        return ours

    async def _answer_call(self, call: AskForSetup | Started | AskForProject | Forwarded) -> object:
        if isinstance(call, Forwarded):
            return await self._answer(call)
        if isinstance(call, Started):
            self._started.set_result(call.error)
            return None
        project = await in_thread(lambda: self._config.project)
        is_changed, self._setup = project is not self._setup.project, self._setup._replace(project=project)
        if isinstance(call, AskForSetup):
            return self._setup
        return project if is_changed else None


def _cannot_start(cause: str) -> SiteseekError:
    return SiteseekError(f"A worker process of the server cannot start: {cause.rstrip('.')}.")
