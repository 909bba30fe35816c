"""Ending a job on Ctrl-C or SIGTERM."""

from __future__ import annotations

import signal
from collections.abc import Iterator
from contextlib import contextmanager

from siteseek.crawldb.control import Control


@contextmanager
def stopping_on_signals(control: Control) -> Iterator[None]:
    """The first Ctrl-C or SIGTERM ends the job cleanly. A second ends it at once, which loses nothing either."""

    def stop(number: int, _: object) -> None:
        control.interrupted = True
        signal.signal(number, signal.SIG_DFL)

    earlier = {number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
