"""A cache bounded in bytes and in time."""

from __future__ import annotations

import threading
from collections import OrderedDict
from collections.abc import Hashable
from dataclasses import dataclass
from time import monotonic
from typing import Generic, TypeVar

V = TypeVar("V")


@dataclass(slots=True)
class _Entry(Generic[V]):
    value: V
    size: int
    expires_at: float


class Cache(Generic[V]):
    """Drops what was used longest ago, and whatever has lain unused for `seconds`. Safe across threads."""

    def __init__(self, max_bytes: int, seconds: float) -> None:
        self.hits = self.misses = self.bytes = 0
        self._max_bytes, self._seconds = max_bytes, seconds
        self._entries: OrderedDict[Hashable, _Entry[V]] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> V | None:
        now = monotonic()
        with self._lock:
            entry = self._entries.get(key)
            if entry is None or entry.expires_at <= now:
                self.misses += 1
                return None
            self.hits += 1
            entry.expires_at = now + self._seconds
            self._entries.move_to_end(key)
            return entry.value

    def put(self, key: Hashable, value: V, size: int) -> None:
        if size > self._max_bytes:
            return
        now = monotonic()
        with self._lock:
            if replaced := self._entries.pop(key, None):
                self.bytes -= replaced.size
            self._entries[key] = _Entry(value, size, now + self._seconds)
            self.bytes += size
            while self.bytes > self._max_bytes or (self.bytes and next(iter(self._entries.values())).expires_at <= now):
                self.bytes -= self._entries.popitem(last=False)[1].size

    def clear(self) -> None:
        with self._lock:
            self._entries.clear()
            self.bytes = 0
