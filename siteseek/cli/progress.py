"""A job on the command line: its log, progress line, signal handling and summary."""

from __future__ import annotations

import dataclasses
import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING

from siteseek.cli.output import print_json, say
from siteseek.config import LogSettings
from siteseek.crawldb.control import Control, Tally
from siteseek.crawldb.wording import counted, duration, size
from siteseek.jobs.logs import logging_to_user
from siteseek.jobs.signals import stopping_on_signals

if TYPE_CHECKING:
    from siteseek.jobs.job import Summary

_ENDINGS = {
    "capped": "A page or time budget ended the crawl early.",
    "stopped": "Stopped. Nothing stored is lost, and the next run goes on from here.",
}
_ENDINGS["interrupted"] = _ENDINGS["stopped"]


@contextmanager
def job_on_terminal(settings: LogSettings, *, as_json: bool, verbose: int = 0) -> Iterator[tuple[Control, Tally]]:
    """For a job that ends with `print_summary`, which shows the warnings unless the output is JSON."""
    control, tally = Control(), Tally()
    with suppress(AttributeError, OSError):  # on Linux its threads and workers then interrupt each other less
        if os.sched_getscheduler(0) == os.SCHED_OTHER:
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
    with ExitStack() as stack:
        stack.enter_context(logging_to_user(settings, verbose, hide_warnings=not as_json))
        stack.enter_context(stopping_on_signals(control))
        if sys.stderr.isatty():
            stack.enter_context(_live_progress(control, tally))
        yield control, tally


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
        spinner.update(text=f"[bold]{stage}[/]  {counts if tally.visited else ''}[dim]{duration(seconds)}")
        return spinner

    with Live(get_renderable=line, console=Console(stderr=True), transient=True, redirect_stdout=False):
        yield


def print_summary(summary: Summary, *, as_json: bool) -> None:
    if as_json:
        print_json(dataclasses.asdict(summary))
        return
    fetched = f" and {counted(summary.fetches, 'request')} ({size(summary.bytes)})" if summary.fetches else ""
    index = f"the index has {counted(summary.indexed, 'page')}"
    if summary.to_index:
        index = f"`siteseek index` has yet to take in {counted(summary.to_index, 'page')}"
    if summary.to_encode:
        index += f", and {counted(summary.to_encode, 'page')} cannot be found by meaning yet"
    say(f"{summary.name} took {duration(summary.seconds)}{fetched}; {index}")
    say(
        "  "
        + ", ".join(f"{getattr(summary, key):,} {key}" for key in ("new", "changed", "unchanged", "removed", "failed"))
    )
    if summary.state in _ENDINGS:
        say(_ENDINGS[summary.state])
    for warning in summary.warnings:
        say(f"Warning: {warning}")
