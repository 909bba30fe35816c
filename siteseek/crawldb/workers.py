"""Processes for a job's heavy work. They compute and never write.

`ProcessPoolExecutor` was turned down for three reasons. Forked children inherit the job lock and outlive a
`kill -9`; spawned ones run the caller's script again; and one crash or endless loop in a C parser breaks
the whole pool. Here a worker is a plain subprocess that ends when its input closes, and is replaced alone.
"""

from __future__ import annotations

import fcntl
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import TypeVar

from siteseek.crawldb.errors import SiteseekError
from siteseek.crawldb.worker_main import (
    MAX_MEMORY_BYTES,
    OUT_OF_MEMORY_STATUS,
    READY,
    Failed,
    apply_to_each,
    import_all,
)

B = TypeVar("B")
T = TypeVar("T")
R = TypeVar("R")

READ_SECONDS = 60  # for one untrusted item
PIPE_BYTES = 1 << 20  # so that a batch takes a few pipe writes, not dozens
# A worker imports from where its parent does. Until it is ready, a traceback goes down the pipe.
_START = """import sys
sys.path[:], sys.stderr = sys.argv[1:], sys.stdout
from siteseek.crawldb.worker_main import serve
serve()"""
_KILLED = (-signal.SIGKILL, -signal.SIGTERM, -signal.SIGHUP, -signal.SIGINT)
TUNING = {
    "OPENBLAS_NUM_THREADS": "1",
    # Left alone, glibc hands each tree and large array back to the kernel, and faults it in again for the next.
    "MALLOC_TRIM_THRESHOLD_": str(320 << 20),
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
}


class WorkerLost(SiteseekError):
    """A worker ended in the middle of a call."""

    def __init__(self, status: int) -> None:
        self.status = status

    def __str__(self) -> str:
        return "A worker process died, perhaps for want of memory; run the command again, nothing stored is lost."


class Workers:
    """A pool of processes, started on demand. Functions must be importable, arguments and results picklable."""

    def __init__(self, count: int = 0) -> None:
        self.count = worker_count(count)
        self._threads = ThreadPoolExecutor(self.count, "worker")
        self._urgent_threads = ThreadPoolExecutor(self.count, "urgent worker")
        self._idle: list[subprocess.Popen[bytes]] = []
        self._all: set[subprocess.Popen[bytes]] = set()
        self._change = threading.Condition()
        self._is_closed = False

    def submit(self, function: Callable[[T], R], argument: T, urgent: bool = False) -> Future[R]:
        """Run the call in a worker.

        An urgent call never waits for ordinary ones: it starts an extra process instead.
        """
        return (self._urgent_threads if urgent else self._threads).submit(self._call, function, argument, urgent)

    def warm_up(self, *modules: str) -> None:
        """Have up to two workers start and import these, while the caller does something else."""
        for _ in range(min(self.count, 2) if modules else 0):
            self.submit(import_all, modules, urgent=True)

    def map(self, function: Callable[[T], R], batches: Iterable[B], task_of: Callable[[B], T]) -> Iterator[tuple[B, R]]:
        """Each batch with the result of its task, in order."""
        # Three for each worker, so that they go on while the caller waits for the disk.
        for batch, future in _ahead(((one, self.submit(function, task_of(one))) for one in batches), 3 * self.count):
            yield batch, future.result()

    def map_each(
        self, function: Callable[[T], R], batches: Iterable[list[B]], task_of: Callable[[B], T | None]
    ) -> Iterator[list[tuple[B, R | Failed | None]]]:
        """What `each` gives for each batch, in order."""
        for wait in _ahead((self.each(function, batch, task_of) for batch in batches), self.count):
            yield wait()

    def each(
        self, function: Callable[[T], R], items: list[B], task_of: Callable[[B], T | None], urgent: bool = False
    ) -> Callable[[], list[tuple[B, R | Failed | None]]]:
        """Start on a batch of untrusted items. The returned call waits, and gives each item with its result.

        An item with no task has the result None. One that kills its worker, or passes the limit of time or memory,
        has `Failed`, and costs the others nothing.
        """
        tasks = {at: task for at, item in enumerate(items) if (task := task_of(item)) is not None}

        def start(some: list[T]) -> Future[list[R | Failed]]:
            return self.submit(apply_to_each, (function, some, READ_SECONDS), urgent)

        def alone(task: T) -> R | Failed:
            try:
                return start([task]).result()[0]
            except WorkerLost as lost:
                return _failure(lost.status)

        def wait(batch: Future[list[R | Failed]] | None) -> list[tuple[B, R | Failed | None]]:
            try:
                results = dict(zip(tasks, batch.result() if batch else (), strict=True))
            except WorkerLost as lost:
                failed = _failure(lost.status)
                # Any other failure may be due to the process's earlier work, so each item is retried alone.
                is_settled = failed.is_timeout and len(tasks) == 1
                results = {at: failed if is_settled else alone(task) for at, task in tasks.items()}
            return [(item, results.get(at)) for at, item in enumerate(items)]

        return partial(wait, start(list(tasks.values())) if tasks else None)

    def _call(self, function: Callable[[T], R], argument: T, urgent: bool) -> R:
        call = pickle.dumps((function, argument), pickle.HIGHEST_PROTOCOL)
        with self._change:
            self._change.wait_for(lambda: urgent or self._idle or len(self._all) < self.count or self._is_closed)
            if self._is_closed:
                raise WorkerLost(-signal.SIGKILL)
            process, is_new = (self._idle.pop(), False) if self._idle else (self._start(), True)
        assert process.stdin and process.stdout
        try:
            if is_new:
                _await_start(process)
            process.stdin.writelines((len(call).to_bytes(8), call))
            process.stdin.flush()
            result: R
            result, error = pickle.loads(process.stdout.read(int.from_bytes(process.stdout.read(8))))
        except (EOFError, OSError, pickle.UnpicklingError):
            with suppress(subprocess.TimeoutExpired):
                process.wait(5)  # for its own exit status, which tells the cause
            self._end(process)
            raise WorkerLost(process.returncode) from None
        except BaseException:
            self._end(process)
            raise
        with self._change:
            self._idle.append(process)
            self._change.notify()
        if isinstance(error, ImportError):
            raise _cannot_start(str(error)) from error
        if error:
            raise error
        return result

    def _start(self) -> subprocess.Popen[bytes]:
        argv = [sys.executable, "-P", "-c", _START, *map(str, sys.path)]
        environment = {**TUNING, **os.environ}
        try:
            # In a session of its own, a worker does not hear the Ctrl-C that the job must handle.
            process = subprocess.Popen(
                argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment, start_new_session=True
            )
        except OSError as error:
            raise _cannot_start(f"{sys.executable}: {error.strerror}") from error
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


def worker_count(configured: int) -> int:
    return configured or min(_usable_cores(), 8)


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _ahead(started: Iterable[T], count: int) -> Iterator[T]:
    """The same items, prefetched `count` ahead: enough to keep the workers busy, while memory stays flat."""
    queue: deque[T] = deque()
    for one in started:
        queue.append(one)
        if len(queue) > count:
            yield queue.popleft()
    yield from queue


def _await_start(process: subprocess.Popen[bytes]) -> None:
    assert process.stdout
    last_line = b""
    for line in process.stdout:
        if line.endswith(READY):
            return
        last_line = line.strip() or last_line
    if process.wait() in _KILLED:
        raise EOFError
    raise _cannot_start(
        last_line.decode(errors="replace") or f"{sys.executable} ended with status {process.returncode}"
    )


def _cannot_start(cause: str) -> SiteseekError:
    return SiteseekError(
        f"A worker process cannot start ({cause:.300}); check the installation and the system's limits."
    )


def _failure(status: int) -> Failed:
    if status in _KILLED:
        return Failed("its worker process was killed, perhaps for want of memory", is_transient=True)
    if status == -signal.SIGALRM:
        return Failed(f"it took over {READ_SECONDS} s to read", is_timeout=True)
    if status == OUT_OF_MEMORY_STATUS:
        return Failed(f"it needs over {MAX_MEMORY_BYTES >> 20} MB of memory to read")
    return Failed(f"it crashed the parser, or needs over {MAX_MEMORY_BYTES >> 20} MB of memory")
