"""Where requests wait. Each kind of work has a queue, so that neither a flood nor a slow report holds up the others."""

from __future__ import annotations

import asyncio
import re
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from starlette.exceptions import HTTPException
from starlette.requests import Request

from siteseek.web.routes import Endpoint, Kind

R = TypeVar("R")

MAX_WAITING = 1000  # requests in one queue; more would only wait until their clients gave up
ORDINARY_CHARACTERS = 100
ORDINARY_PARTS = 12

_PARTS = re.compile(r"[A-Za-z\d]+|[^\x00-\x7f]{1,3}")


def is_heavy(query: str) -> bool:
    """Such a query waits for a process of low priority, where it delays only its like."""
    return len(query) > ORDINARY_CHARACTERS or len(_PARTS.findall(query)) + 4 * query.count("*") > ORDINARY_PARTS


def kind_of(endpoint: Endpoint, request: Request) -> Kind:
    if endpoint.kind is Kind.SEARCH and is_heavy(request.query_params.get("q", "")):
        return Kind.HEAVY_SEARCH
    return endpoint.kind


class Queue:
    """`async with queue` waits for a turn, in order of arrival. So many requests have their turn at once."""

    def __init__(self, at_once: int = 1) -> None:
        self._turns, self._waiting = asyncio.Semaphore(at_once), 0

    async def __aenter__(self) -> None:
        if self._waiting >= MAX_WAITING:
            raise HTTPException(503, "The server is busy; try again in a moment.", {"Retry-After": "2"})
        self._waiting += 1
        try:
            await self._turns.acquire()
        finally:
            self._waiting -= 1

    async def __aexit__(self, *_: object) -> None:
        self._turns.release()


async def in_thread(function: Callable[..., R], *arguments: object) -> R:
    """Unlike `asyncio.to_thread`, it does not keep the process from ending."""
    future: Future[R] = Future()

    def run() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(function(*arguments))
            except Exception as error:
                future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(future)
