"""Writing a file for the user: whole or not at all, and never over the database."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from siteseek.crawldb.errors import SiteseekError, UsageError


@contextmanager
def replacing(target: Path, database: Path) -> Iterator[Path]:
    """A path to write to, which takes the place of `target` if the block ends well."""
    if target.is_dir():
        raise UsageError(f"{target} is a folder; name a file.")
    if target.exists() and not target.is_file():  # a pipe or a device
        yield target
        return
    final, own = target.resolve(), database.resolve()
    if final in [Path(f"{own}{suffix}") for suffix in ("", "-wal", "-shm", ".lock")]:
        raise UsageError(f"{target} is the database itself; name another file.")
    if not final.parent.is_dir():
        raise SiteseekError(f"Cannot write {target}: there is no folder {target.parent}; make it first.")
    _remove_abandoned(final)
    partial = final.with_name(f"{final.name}.siteseek-{os.getpid()}.partial")
    try:
        yield partial
        partial.replace(final)
    finally:
        _remove(partial)


def _remove(partial: Path) -> None:
    for suffix in ("", "-journal", "-wal", "-shm"):  # SQLite keeps these beside a file that it writes
        Path(f"{partial}{suffix}").unlink(missing_ok=True)


def _remove_abandoned(final: Path) -> None:
    """What a killed process left in the folder. A backup's name has the time in it, so any name will do."""
    for partial in final.parent.glob("*.siteseek-*.partial") if os.name == "posix" else ():
        with suppress(ValueError, OverflowError, OSError):
            try:
                os.kill(int(partial.stem.rpartition("-")[2]), 0)
            except ProcessLookupError:
                _remove(partial)
