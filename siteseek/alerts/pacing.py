"""Keeping to a bot's rate limit, across all the alerts that share the bot."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic, sleep

_answered_at: dict[str, deque[float]] = {}


@contextmanager
def paced(bot: str, messages: int, seconds: float) -> Iterator[None]:
    """Wait until one more message is within the rate. To be safe, each message is timed at its reply."""
    times = _answered_at.setdefault(bot, deque(maxlen=messages))
    if len(times) == messages:
        sleep(max(times[0] + seconds - monotonic(), 0))
    try:
        yield
    finally:
        times.append(monotonic())
