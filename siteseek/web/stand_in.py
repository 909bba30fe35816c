"""The main process answers on the port while no worker can start. Connections would otherwise wait there unanswered."""

from __future__ import annotations

import asyncio
import socket

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from siteseek.web.app import Answer, create_app
from siteseek.web.connections import HttpServer
from siteseek.web.routes import Endpoint, Kind
from siteseek.web.service import Service
from siteseek.web.shared import SharedNumbers
from siteseek.web.worker_process import RETRY_SECONDS, WorkerProcess


class StandIn:
    """Searches and /healthz get a 503. Every other request goes to `answer`, so the owner still has the console."""

    def __init__(self, service: Service, answer: Answer, worker_count: int) -> None:
        self._service, self._answer, self._worker_count = service, answer, worker_count
        self._failing: set[WorkerProcess] = set()
        self._needed, self._relieved = asyncio.Event(), asyncio.Event()

    def note_attempt(self, worker: WorkerProcess, has_started: bool) -> None:
        if has_started:
            self._failing.discard(worker)
            self._needed.clear()
            self._relieved.set()
        else:
            self._failing.add(worker)
            if len(self._failing) == self._worker_count:
                self._relieved.clear()
                self._needed.set()

    async def serve_when_needed(self, listener: socket.socket) -> None:
        counts = SharedNumbers(1)
        while True:
            await self._needed.wait()
            server = HttpServer(create_app(self._service, self._refuse_searches), counts, 0)
            with listener.dup() as own:  # serving closes it, and the workers need the original
                await server.serve(own, self._relieved)

    async def _refuse_searches(self, endpoint: Endpoint, request: Request) -> Response:
        if endpoint.kind is Kind.SEARCH:
            raise HTTPException(503, "Search is not available just now.", {"Retry-After": str(RETRY_SECONDS)})
        return await self._answer(endpoint, request)
