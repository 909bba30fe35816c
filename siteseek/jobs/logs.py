"""Where the log goes: to standard error, the log file, and the job that it is about."""

from __future__ import annotations

import logging
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from logging.handlers import WatchedFileHandler

from siteseek.config import LogSettings
from siteseek.crawldb.wording import printable

_handlers_here: ContextVar[tuple[logging.Handler, ...]] = ContextVar("handlers", default=())


@contextmanager
def handling(handler: logging.Handler, *, whole_process: bool = False) -> Iterator[None]:
    """Give the handler what this block logs, and not what another job logs meanwhile.

    A thread that the block starts must copy its context, as trio's do.
    """
    log, outer = logging.getLogger("siteseek"), _handlers_here.get()
    if not whole_process:
        handler.addFilter(lambda record: handler in _handlers_here.get())
    _handlers_here.set((*outer, handler))
    log.setLevel(min(log.getEffectiveLevel(), handler.level, logging.INFO))
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)
        _handlers_here.set(outer)
        handler.close()


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return printable(super().format(record))


_FORMAT = _Formatter("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%d %H:%M:%S")


class _StandardError(logging.Handler):
    """Looks the stream up each time, since the progress line replaces it."""

    def emit(self, record: logging.LogRecord) -> None:
        with suppress(OSError):  # a closed pipe is no reason to end a job
            print(self.format(record), file=sys.stderr, flush=True)


@contextmanager
def logging_to_user(settings: LogSettings, verbose: int = 0, *, hide_warnings: bool = False) -> Iterator[None]:
    """For a process that is ours, where all that is logged is the user's to see."""
    level = _level_of(settings, verbose)
    screen = _StandardError(level if verbose or not settings.file else max(level, logging.WARNING))
    screen.addFilter(lambda record: not (hide_warnings and record.levelno == logging.WARNING))
    screen.setFormatter(_FORMAT)
    with handling(screen, whole_process=True), logging_to_file(settings, verbose, whole_process=True):
        yield


@contextmanager
def logging_to_file(settings: LogSettings, verbose: int = 0, *, whole_process: bool = False) -> Iterator[None]:
    with ExitStack() as stack:
        if settings.file:
            file = WatchedFileHandler(settings.file, encoding="utf-8")  # it survives logrotate
            file.setLevel(_level_of(settings, verbose))
            file.setFormatter(_FORMAT)
            stack.enter_context(handling(file, whole_process=whole_process))
        yield


def _level_of(settings: LogSettings, verbose: int) -> int:
    chosen = logging.getLevelNamesMapping()[settings.level.upper()]
    return min(chosen, logging.WARNING - 10 * min(verbose, 2)) if verbose else chosen
