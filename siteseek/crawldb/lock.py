"""One job at a time, and the way to ask that job to pause or stop.

The lock is the operating system's, so it dies with its process and is never stale. Requests go through
a small file beside it, because only the job may write to the database.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout

from siteseek.crawldb.errors import Busy, SiteseekError

Request = Literal["pause", "resume", "stop"]

PROBE_SECONDS = 0.5  # longer than `job_is_running` holds the lock


def _beside(path: Path, suffix: str) -> Path:
    return Path(f"{path.resolve()}.{suffix}")


@contextmanager
def job_lock(path: Path) -> Iterator[None]:
    lock = FileLock(_beside(path, "lock"), thread_local=False)
    try:
        lock.acquire(timeout=PROBE_SECONDS)
    except Timeout:
        raise Busy(f"Another job is running on {path}; wait for it, or end it with `siteseek stop`.") from None
    try:
        _beside(path, "request").unlink(missing_ok=True)
        yield
    finally:
        _beside(path, "request").unlink(missing_ok=True)
        lock.release()


def job_is_running(path: Path) -> bool:
    if not path.exists():
        return False
    try:
        with FileLock(_beside(path, "lock"), timeout=0.02, poll_interval=0.005):
            return False
    except Timeout:
        return True
    except OSError:  # a read-only folder holds no job
        return False


def send_request(path: Path, request: Request) -> None:
    if not job_is_running(path):
        raise SiteseekError(f"No job is running on {path}, so there is nothing to {request}.")
    _beside(path, "request").write_text(request)


def pending_request(path: Path) -> str:
    try:
        return _beside(path, "request").read_text()
    except FileNotFoundError:
        return ""
