"""What surrounds a job on the command line: its log, its progress, Ctrl-C and its summary."""

from __future__ import annotations

import dataclasses
import logging
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from logging.handlers import WatchedFileHandler
from typing import TYPE_CHECKING

from siteseek.cli.output import print_json, printable, say
from siteseek.config import LogSettings
from siteseek.crawldb.control import Control, Tally
from siteseek.crawldb.wording import counted

if TYPE_CHECKING:
    from siteseek.jobs.job import Summary

_ENDINGS = {
    "capped": "A page or time budget ended the crawl early.",
    "stopped": "Stopped. Nothing stored is lost, and the next run goes on from here.",
}
_ENDINGS["interrupted"] = _ENDINGS["stopped"]


@contextmanager
def watching(settings: LogSettings, *, as_json: bool, verbose: int = 0) -> Iterator[tuple[Control, Tally]]:
    """For a job that ends with `print_summary`, which shows the warnings unless the output is JSON."""
    control, tally = Control(), Tally()
    with ExitStack() as stack:
        stack.enter_context(logging_to_user(settings, verbose, holds_warnings=not as_json))
        stack.enter_context(stopping_on_signals(control))
        if sys.stderr.isatty():
            stack.enter_context(_live_progress(control, tally))
        yield control, tally


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return printable(super().format(record))


class _StandardError(logging.Handler):
    """Looks the stream up each time, since the progress line replaces it."""

    def emit(self, record: logging.LogRecord) -> None:
        with suppress(OSError):  # a closed pipe is no reason to end a job
            print(self.format(record), file=sys.stderr, flush=True)


@contextmanager
def logging_to_user(settings: LogSettings, verbose: int = 0, *, holds_warnings: bool = False) -> Iterator[None]:
    chosen = logging.getLevelNamesMapping()[settings.level.upper()]
    level = min(chosen, logging.WARNING - 10 * min(verbose, 2)) if verbose else chosen
    screen = _StandardError(level if verbose or not settings.file else max(level, logging.WARNING))
    screen.addFilter(lambda record: not (holds_warnings and record.levelno == logging.WARNING))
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


@contextmanager
def _live_progress(control: Control, tally: Tally) -> Iterator[None]:
    from rich.console import Console
    from rich.live import Live
    from rich.spinner import Spinner

    started, spinner = time.monotonic(), Spinner("dots")

    def line() -> Spinner:
        seconds = time.monotonic() - started
        stage = "stopping" if control.stopping else "paused" if control.paused else tally.stage
        counts = (
            f"{counted(tally.visited, 'page')}  {tally.visited / max(seconds, 1):,.1f}/s  {tally.queued:,} queued  "
            f"{counted(tally.failed, 'error')}  {size(tally.bytes)}  "
        )
        spinner.update(text=f"[bold]{stage}[/]  {counts * bool(tally.visited)}[dim]{duration(seconds)}")
        return spinner

    with Live(get_renderable=line, console=Console(stderr=True), transient=True, redirect_stdout=False):
        yield


def print_summary(summary: Summary, *, as_json: bool) -> None:
    if as_json:
        print_json(dataclasses.asdict(summary))
        return
    fetched = f" and {counted(summary.fetches, 'request')} ({size(summary.bytes)})" * bool(summary.fetches)
    say(f"{summary.name} took {duration(summary.seconds)}{fetched}; the index has {counted(summary.indexed, 'page')}")
    say(
        "  "
        + ", ".join(f"{getattr(summary, key):,} {key}" for key in ("new", "changed", "unchanged", "removed", "failed"))
    )
    if summary.state in _ENDINGS:
        say(_ENDINGS[summary.state])
    for warning in summary.warnings:
        say(f"Warning: {warning}")


def size(count: float) -> str:
    for unit in ("B", "kB", "MB", "GB"):
        if count < 1000 or unit == "GB":
            break
        count /= 1000
    return f"{count:.{int(unit != 'B')}f} {unit}"


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f} s"
    hours, minutes = divmod(int(seconds) // 60, 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min {int(seconds) % 60} s"
