"""What runs inside a worker process: answering calls, within a time and a memory limit."""

from __future__ import annotations

import gc
import importlib
import os
import pickle
import resource
import signal
import sys
import traceback
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import NamedTuple, TypeVar

T = TypeVar("T")
R = TypeVar("R")

READY = b"ready\n"
MAX_MEMORY_BYTES = 900 << 20  # while it reads untrusted items; Linux enforces it, and macOS does not
OUT_OF_MEMORY_STATUS = 99


class Failed(NamedTuple):
    """Returned in place of the result for an item that a worker could not finish."""

    reason: str  # a clause about the item, such as "it took over 60 s to read"
    is_transient: bool = False  # the item is not to blame, so another try may work
    is_timeout: bool = False  # it used up the whole time limit, and another try would do so again


def import_all(modules: Iterable[str]) -> None:
    for module in modules:
        importlib.import_module(module)
    gc.freeze()


def apply_to_each(task: tuple[Callable[[T], R], list[T], float]) -> list[R | Failed]:
    function, items, seconds = task
    results: list[R | Failed] = []
    soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
    if soft == resource.RLIM_INFINITY or soft > MAX_MEMORY_BYTES:
        with suppress(ValueError):
            resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY_BYTES, hard))
    for item in items:
        # The alarm has no handler, so it ends the process even in the middle of C code.
        signal.setitimer(signal.ITIMER_REAL, seconds)
        try:
            results.append(function(item))
        except MemoryError:
            os._exit(OUT_OF_MEMORY_STATUS)  # a fresh process gives the memory back
        except Exception as error:  # a fault of ours on one page must not block its site for ever
            results.append(Failed(f"siteseek failed on it: {error!r:.200}"))
    signal.setitimer(signal.ITIMER_REAL, 0)
    resource.setrlimit(resource.RLIMIT_DATA, (soft, hard))
    return results


def serve() -> None:
    """The worker's main loop: answer calls until the parent closes the pipe, or dies."""
    sys.stderr = sys.__stderr__  # until now it went to the parent, to report a failed start
    calls, replies = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # a library's stray print must not corrupt the replies
    gc.set_threshold(20_000)  # the work makes many tuples, and hardly any cycles
    with suppress(BrokenPipeError):
        replies.write(READY)
        replies.flush()
        while call := calls.read(int.from_bytes(calls.read(8))):
            try:
                function, argument = pickle.loads(call)
                reply = pickle.dumps((function(argument), None), pickle.HIGHEST_PROTOCOL)
            except Exception as error:
                error.add_note(traceback.format_exc())
                reply = pickle.dumps((None, error))
            replies.write(len(reply).to_bytes(8) + reply)
            replies.flush()
    os._exit(0)
