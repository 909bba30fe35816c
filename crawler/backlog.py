"""Visits that are made but not yet stored. Its limits bound both memory and what a `kill -9` can undo."""

from __future__ import annotations

import trio

from siteseek.crawler.visits import Visit

MAX_VISITS = 256
MAX_BYTES = 64 << 20
BATCH = 40
GATHER_SECONDS = 0.1


class Backlog:
    def __init__(self) -> None:
        self.expected = 0  # targets that the lanes have been given, and that are not yet stored
        self._waiting: list[Visit] = []
        self._count = self._bytes = 0
        self._batch_ready, self._room_made = trio.Event(), trio.Event()

    async def wait_for_room(self) -> None:
        while self._count >= MAX_VISITS or self._bytes >= MAX_BYTES:
            await self._room_made.wait()

    def add(self, visit: Visit) -> None:
        self._waiting.append(visit)
        self._count += 1
        self._bytes += _size_of(visit)
        # When nothing more is on its way, waiting for a fuller batch would only starve the lanes.
        if len(self._waiting) >= BATCH or self._count >= self.expected:
            self._batch_ready.set()

    async def next_batch(self) -> list[Visit]:
        """It may be empty, so that the caller can check for a stop or a time limit."""
        with trio.move_on_after(GATHER_SECONDS):
            await self._batch_ready.wait()
        batch, self._waiting = self._waiting[: 2 * BATCH], self._waiting[2 * BATCH :]
        if not self._waiting:
            self._batch_ready = trio.Event()
        return batch

    def stored(self, visits: list[Visit]) -> None:
        self._count -= len(visits)
        self._bytes -= sum(map(_size_of, visits))
        self._room_made.set()
        self._room_made = trio.Event()

    @property
    def is_empty(self) -> bool:
        return not self._count


def _size_of(visit: Visit) -> int:
    return sum(len(reply.content or b"") for reply in visit.replies)
