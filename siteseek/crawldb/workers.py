"""Processes for a job's heavy work. They compute and never write.

`ProcessPoolExecutor` was turned down for three reasons. Forked children inherit the job lock and outlive a
`kill -9`; spawned ones run the caller's script again; and one crash or endless loop in a C parser breaks
the whole pool. Here a worker is a plain subprocess that ends when its input closes, and is replaced alone.
"""

from __future__ import annotations

import fcntl
import gc
import importlib
import os
import pickle
import signal
import subprocess
import sys
import threading
import traceback
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import TypeVar

from siteseek.crawldb.errors import SiteseekError

T = TypeVar("T")
R = TypeVar("R")

PIPE_BYTES = 1 << 20  # a batch crosses in a few turns, not in dozens
_TUNING = {
    "OPENBLAS_NUM_THREADS": "1",
    # Left alone, glibc hands each tree and large array back to the kernel, and faults it in again for the next.
    "MALLOC_TRIM_THRESHOLD_": str(320 << 20),
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
}


class WorkerLost(SiteseekError):
    """A worker crashed, or ran past its deadline."""


class Workers:
    """Functions must be importable, and their arguments and results picklable. Processes start on demand."""

    def __init__(self, count: int = 0) -> None:
        self.count = count or min(_usable_cores(), 8)
        self._threads = ThreadPoolExecutor(self.count, "worker")
        self._urgent_threads = ThreadPoolExecutor(self.count, "urgent worker")
        self._idle: list[subprocess.Popen[bytes]] = []
        self._all: set[subprocess.Popen[bytes]] = set()
        self._change = threading.Condition()
        self._is_closed = False

    def submit(self, function: Callable[[T], R], argument: T, seconds: float = 0, urgent: bool = False) -> Future[R]:
        """With `seconds`, the future fails with `WorkerLost` if the call takes longer.

        An urgent call waits for no other kind: if all processes are busy with those, it gets another.
        """
        return (self._urgent_threads if urgent else self._threads).submit(
            self._call, function, argument, seconds, urgent
        )

    def warm_up(self, *modules: str) -> None:
        """Have up to two workers start and import these, while the caller does something else."""
        for _ in range(min(self.count, 2) if modules else 0):
            self.submit(_import_all, modules, urgent=True)

    def map(self, function: Callable[[T], R], arguments: Iterable[T]) -> Iterator[R]:
        """Results in order. `arguments` is read only a little ahead, so memory stays flat."""
        ahead: deque[Future[R]] = deque()
        for argument in arguments:
            ahead.append(self.submit(function, argument))
            if len(ahead) > 3 * self.count:  # so that they go on while the caller waits for the disk
                yield ahead.popleft().result()
        while ahead:
            yield ahead.popleft().result()

    def each(
        self, function: Callable[[T], R], items: list[T], seconds: float, urgent: bool = False
    ) -> Callable[[], list[R | None]]:
        """Start on a batch of untrusted items. The returned call waits for the results.

        An item that kills its worker or takes over `seconds` gives None, and costs the others nothing.
        """
        if not items:
            return list
        batch = self.submit(_apply_to_each, (function, items, seconds), urgent=urgent)

        def alone(item: T) -> R | None:
            with suppress(WorkerLost):
                return self.submit(function, item, seconds, urgent).result()
            return None

        def results() -> list[R | None]:
            with suppress(WorkerLost):
                return list(batch.result())
            return [alone(item) for item in items]

        return results

    def _call(self, function: Callable[[T], R], argument: T, seconds: float, urgent: bool) -> R:
        with self._change:
            self._change.wait_for(lambda: urgent or self._idle or len(self._all) < self.count or self._is_closed)
            if self._is_closed:
                raise WorkerLost("The job has ended.")
            process = self._idle.pop() if self._idle else self._start()
        assert process.stdin and process.stdout
        try:
            process.stdin.write(pickle.dumps((function, argument, seconds), pickle.HIGHEST_PROTOCOL))
            process.stdin.flush()
            result: R
            result, error = pickle.loads(process.stdout.read(int.from_bytes(process.stdout.read(8))))
        except (EOFError, OSError, pickle.UnpicklingError):
            self._end(process)
            raise WorkerLost("A worker process died, perhaps out of memory; run the command again.") from None
        except BaseException:
            self._end(process)
            raise
        with self._change:
            self._idle.append(process)
            self._change.notify()
        if error:
            raise error
        return result

    def _start(self) -> subprocess.Popen[bytes]:
        # -P keeps a user's own files, in the working folder, from shadowing the modules that we import.
        argv = [sys.executable, "-P", "-c", "from siteseek.crawldb.workers import serve; serve()"]
        environment = {**_TUNING, **os.environ}
        # In a session of its own, a worker does not hear the Ctrl-C that the job must handle.
        process = subprocess.Popen(
            argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment, start_new_session=True
        )
        for pipe in filter(None, (process.stdin, process.stdout)):
            with suppress(AttributeError, OSError):  # Linux alone has it, and may refuse
                fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, PIPE_BYTES)
        self._all.add(process)
        return process

    def _end(self, process: subprocess.Popen[bytes]) -> None:
        with self._change:
            self._all.discard(process)
            self._change.notify()
        process.kill()
        with suppress(OSError), process:
            pass

    def close(self) -> None:
        with self._change:
            self._is_closed = True
            self._change.notify_all()
        pools = self._threads, self._urgent_threads
        for pool in pools:
            pool.shutdown(wait=False, cancel_futures=True)
        for process in list(self._all):
            process.kill()
        for pool in pools:
            pool.shutdown()
        for process in list(self._all):
            self._end(process)


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _import_all(modules: Iterable[str]) -> None:
    for module in modules:
        importlib.import_module(module)
    gc.freeze()


def _die_after(seconds: float) -> None:
    """The alarm has no handler, so it ends the process even in the middle of C code. 0 cancels it."""
    signal.setitimer(signal.ITIMER_REAL, seconds)


def _apply_to_each(task: tuple[Callable[[T], R], list[T], float]) -> list[R]:
    function, items, seconds = task
    results = []
    for item in items:
        _die_after(seconds)
        results.append(function(item))
    return results


def serve() -> None:
    """A worker's life: answer calls until the parent closes the pipe, or dies."""
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # a library's stray print must not corrupt the replies
    gc.set_threshold(20_000)  # the work makes many tuples, and hardly any cycles
    with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError):
        while True:
            function, argument, seconds = pickle.load(sys.stdin.buffer)
            _die_after(seconds)
            try:
                reply = pickle.dumps((function(argument), None), pickle.HIGHEST_PROTOCOL)
            except Exception as error:
                error.add_note(traceback.format_exc())
                reply = pickle.dumps((None, error))
            _die_after(0)
            replies.write(len(reply).to_bytes(8) + reply)
            replies.flush()
    os._exit(0)
