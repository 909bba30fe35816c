"""Sending the log to standard error and the log file."""

from __future__ import annotations

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from logging.handlers import WatchedFileHandler

from siteseek.config import LogSettings
from siteseek.crawldb.wording import printable


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return printable(super().format(record))


class _StandardError(logging.Handler):
    """Looks the stream up each time, since the progress line replaces it."""

    def emit(self, record: logging.LogRecord) -> None:
        with suppress(OSError):  # a closed pipe is no reason to end a job
            print(self.format(record), file=sys.stderr, flush=True)


@contextmanager
def logging_to_user(settings: LogSettings, verbose: int = 0, *, hide_warnings: bool = False) -> Iterator[None]:
    chosen = logging.getLevelNamesMapping()[settings.level.upper()]
    level = min(chosen, logging.WARNING - 10 * min(verbose, 2)) if verbose else chosen
    screen = _StandardError(level if verbose or not settings.file else max(level, logging.WARNING))
    screen.addFilter(lambda record: not (hide_warnings and record.levelno == logging.WARNING))
    handlers: list[logging.Handler] = [screen]
    if settings.file:
        handlers.append(WatchedFileHandler(settings.file, encoding="utf-8"))  # it survives logrotate
        handlers[-1].setLevel(level)
    log = logging.getLogger("siteseek")
    log.setLevel(min(level, logging.INFO))
    for handler in handlers:
        handler.setFormatter(_Formatter("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%d %H:%M:%S"))
        log.addHandler(handler)
    try:
        yield
    finally:
        for handler in handlers:
            log.removeHandler(handler)
            handler.close()
