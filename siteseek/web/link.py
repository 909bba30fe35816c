"""Calls in both directions between the main process and a worker, over a socket pair."""

from __future__ import annotations

import asyncio
import logging
import pickle
import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress
from itertools import count
from typing import Any

from starlette.exceptions import HTTPException

log = logging.getLogger("siteseek")

FAULT = "siteseek has a fault; see its log."


class LinkLost(HTTPException):
    """The other process has ended."""

    def __init__(self) -> None:
        super().__init__(503, "A process of the server has ended; try again in a moment.", {"Retry-After": "2"})


class Link:
    """Many calls may be under way at once. An HTTPException is raised in the caller, and any other is logged."""

    def __init__(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, answer: Callable[[Any], Awaitable[Any]]
    ) -> None:
        self._reader, self._writer, self._answer = reader, writer, answer
        self._numbers = count()
        self._calls: dict[int, asyncio.Future[Any]] = {}
        self._tasks: set[asyncio.Task[None]] = set()  # the loop alone would not keep them alive
        self.closed = asyncio.create_task(self._receive())  # done once the other process has ended

    @classmethod
    async def open(cls, end: socket.socket, answer: Callable[[Any], Awaitable[Any]]) -> Link:
        """`answer` gets the other side's calls."""
        return cls(*await asyncio.open_connection(sock=end), answer)

    async def call(self, message: object) -> Any:
        if self.closed.done():
            raise LinkLost
        number = next(self._numbers)
        reply = self._calls[number] = asyncio.get_running_loop().create_future()
        self._send(number, message, is_reply=False)
        if isinstance(value := await reply, HTTPException):
            raise value
        return value

    def _send(self, number: int, message: object, *, is_reply: bool) -> None:
        data = pickle.dumps((number, message, is_reply), pickle.HIGHEST_PROTOCOL)
        if not self._writer.is_closing():
            self._writer.write(len(data).to_bytes(8) + data)

    async def _receive(self) -> None:
        try:
            with suppress(EOFError, ConnectionError):
                while True:
                    size = int.from_bytes(await self._reader.readexactly(8))
                    number, message, is_reply = pickle.loads(await self._reader.readexactly(size))
                    if is_reply:
                        self._settle(number, message)
                    else:
                        self._tasks.add(task := asyncio.create_task(self._reply(number, message)))
                        task.add_done_callback(self._tasks.discard)
        finally:
            self._writer.close()
            for number in list(self._calls):
                self._settle(number, LinkLost())

    def _settle(self, number: int, value: object) -> None:
        if not (reply := self._calls.pop(number)).cancelled():
            reply.set_result(value)

    async def _reply(self, number: int, message: object) -> None:
        try:
            self._send(number, await self._answer(message), is_reply=True)
        except HTTPException as error:
            self._send(number, HTTPException(error.status_code, error.detail, error.headers), is_reply=True)
        except Exception:
            log.exception("A request failed.")
            self._send(number, HTTPException(500, FAULT), is_reply=True)
