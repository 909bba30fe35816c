"""Opening the file: any number of readers, and one writer."""

from __future__ import annotations

import os
import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from siteseek.crawldb.errors import Busy, NoDatabase, SiteseekError
from siteseek.crawldb.format import FORMAT_VERSION, stored_format

BUSY_SECONDS = 30
LEAST_SQLITE = (3, 35)  # for RETURNING, and ON CONFLICT with no target
WAL_KEPT_BYTES = 64 << 20
SHRINK_PAGES = 256
PAGE_BYTES = 16384  # texts, bodies and postings are long, and each page that they span costs a system call

_COPIES_VARIABLE = "SITESEEK_MIGRATED_COPIES"
_migrating = threading.Lock()
_ADVICE = {
    sqlite3.SQLITE_FULL: "the disk is full; free some space and run again, nothing stored is lost",
    sqlite3.SQLITE_IOERR: "the disk failed or is full; check it and run again, nothing stored is lost",
    sqlite3.SQLITE_NOTADB: "it is not a SQLite database; choose a different file with --db",
    sqlite3.SQLITE_CORRUPT: "it is damaged; run `siteseek check`, or restore a backup",
    sqlite3.SQLITE_CANTOPEN: "it cannot be opened; check that it is a file, in a folder that you may write to",
    sqlite3.SQLITE_READONLY: "it is read-only; check the permissions of the file and its folder",
    sqlite3.SQLITE_BUSY: "another program is writing to it; close that program and try again",
}


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turn SQLite's troubles with the file itself into advice. A fault in our own SQL stays as it is."""
    try:
        yield
    except sqlite3.Error as error:
        advice = _ADVICE.get(getattr(error, "sqlite_errorcode", 0) & 0xFF)
        if str(error).startswith("Could not decode to UTF-8"):  # Python's own error, which has no code
            advice = "some of its text is damaged; run `siteseek check --repair`"
        if advice is None:
            raise
        raise SiteseekError(f"Cannot use {path}: {advice}.") from error


def _connect(path: Path, options: str) -> sqlite3.Connection:
    if sqlite3.sqlite_version_info < LEAST_SQLITE:
        raise SiteseekError(
            f"This Python has SQLite {sqlite3.sqlite_version}, and siteseek needs 3.35 or later; use a newer Python."
        )
    uri = f"{path.absolute().as_uri()}?{options}"
    return sqlite3.connect(uri, uri=True, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False)


def open_reader(path: Path) -> sqlite3.Connection:
    """A connection that cannot write, in autocommit mode. It may pass between threads, one at a time.

    A file of an older format is migrated first.
    """
    connection, version = open_unmigrated(path)
    if version < FORMAT_VERSION:
        connection.close()
        connection, _ = open_unmigrated(_migrated(path))
    return connection


def open_unmigrated(path: Path) -> tuple[sqlite3.Connection, int]:
    """A reader of the file as it is, and the file's format."""
    if not path.exists():
        raise NoDatabase(path)
    # A WAL reader needs to make files beside the database. Where it cannot and there are none, nobody is writing.
    sealed = not os.access(path.absolute().parent, os.W_OK) and not Path(f"{path}-wal").exists()
    with explained(path):
        connection = _connect(path, "immutable=1" if sealed else "mode=rw")
        try:
            version = stored_format(connection, path)
            if version == 0:
                raise NoDatabase(path)
            connection.execute("PRAGMA query_only = ON")
        except BaseException:
            connection.close()
            raise
    return connection, version


def _migrated(path: Path) -> Path:
    """Migrate the file, and return the path to read.

    That is a temporary copy if the file is read-only or locked by an older release's job.
    """
    from siteseek.crawldb.lock import job_lock

    with _migrating:
        if os.access(path, os.W_OK) and os.access(path.absolute().parent, os.W_OK):
            with suppress(Busy), job_lock(path):
                Database(path).close()
                return path
        return _migrated_copy(path)


def _migrated_copy(path: Path) -> Path:
    """The path of a migrated temporary copy.

    The first process to need one makes a folder, shares it with its workers, and deletes it on exit.
    """
    import atexit
    import hashlib
    import shutil
    import tempfile

    if not Path(os.environ.get(_COPIES_VARIABLE, "/nonexistent")).is_dir():
        os.environ[_COPIES_VARIABLE] = tempfile.mkdtemp(prefix="siteseek-")
        atexit.register(shutil.rmtree, os.environ[_COPIES_VARIABLE], ignore_errors=True)
    name = hashlib.sha256(repr((path.absolute(), file_identity(path))).encode()).hexdigest()[:32]
    copy = Path(os.environ[_COPIES_VARIABLE], f"{name}.db")
    if not copy.exists():
        partial = copy.with_suffix(f".{os.getpid()}")
        with (
            closing(open_unmigrated(path)[0]) as source,
            explained(partial),
            closing(sqlite3.connect(partial)) as target,
        ):
            source.backup(target)
        Database(partial, name=f"a temporary copy of {path}, which cannot be written now,").close()
        partial.replace(copy)
    return copy


def file_identity(path: Path) -> tuple[int, int, int] | None:
    """A value that changes when the file is written to or replaced. An open connection misses a replacement."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


def begin_snapshot(connection: sqlite3.Connection) -> None:
    """Every query sees the same state of the file, until the caller rolls back."""
    connection.execute("BEGIN")


@contextmanager
def snapshot(connection: sqlite3.Connection) -> Iterator[sqlite3.Connection]:
    """Every query in the block sees the same state of the file."""
    begin_snapshot(connection)
    try:
        yield connection
    finally:
        connection.rollback()


@contextmanager
def reading(path: Path) -> Iterator[sqlite3.Connection]:
    """Open the file for one snapshot."""
    with closing(open_reader(path)) as connection, explained(path), snapshot(connection):
        yield connection


class Database:
    """The one connection of the job that holds the lock. The job's threads take turns at it."""

    def __init__(self, path: Path, *, create: bool = False, name: str = "") -> None:
        """Open the file, migrating an older format. `name` replaces the path in the migration's messages."""
        if not (create or path.exists()):
            raise NoDatabase(path)
        self.path = path
        self._turn = threading.Lock()
        with explained(path):
            self._connection = _connect(path, "mode=rwc")
            try:
                self._prepare(name or str(path))
            except BaseException:
                self._connection.close()
                raise

    def _prepare(self, name: str) -> None:
        version = stored_format(self._connection, self.path)
        if not version:  # only a new file takes these
            self._connection.executescript(f"PRAGMA page_size = {PAGE_BYTES}; PRAGMA auto_vacuum = INCREMENTAL")
        self._connection.executescript(f"""
            PRAGMA journal_mode = WAL;
            PRAGMA synchronous = NORMAL;  -- a power cut may lose the last commits, never the file
            PRAGMA journal_size_limit = {WAL_KEPT_BYTES};
            PRAGMA cache_size = -32000;
        """)
        (page_bytes,) = self._connection.execute("PRAGMA page_size").fetchone()
        self._connection.execute(f"PRAGMA wal_autocheckpoint = {WAL_KEPT_BYTES // 2 // page_bytes}")
        if version < FORMAT_VERSION:
            from siteseek.crawldb.migrations import migrate  # sqlite-utils takes 180 ms to import

            migrate(self._connection, name if version else "")

    @contextmanager
    def write(self) -> Iterator[sqlite3.Connection]:
        """One short transaction. Blocks do not nest, and nothing in them waits for a worker."""
        with self._turn, explained(self.path):
            self._connection.execute("BEGIN IMMEDIATE")
            try:
                yield self._connection
                self._connection.commit()
            except BaseException:
                self._connection.rollback()
                raise

    @contextmanager
    def read(self) -> Iterator[sqlite3.Connection]:
        """Exclusive use of the connection, outside any transaction. Fetch all rows before the block ends."""
        with self._turn, explained(self.path):
            yield self._connection

    def shrink(self, keep_going: Callable[[], bool]) -> None:
        """Give the file's free pages back to the disk, in short transactions."""
        with self.read() as connection:
            (free,) = connection.execute("PRAGMA freelist_count").fetchone()
        for _ in range(free // SHRINK_PAGES):  # the rest is soon used again
            if keep_going():
                with self.read() as connection:
                    connection.executescript(f"PRAGMA incremental_vacuum({SHRINK_PAGES})")  # `execute` frees only one

    def close(self) -> None:
        # Empty the WAL: it outlives us while a server has the file open, and would be applied to a replacement file.
        with suppress(sqlite3.Error):
            self._connection.executescript("PRAGMA busy_timeout = 100; PRAGMA wal_checkpoint(TRUNCATE)")
        self._connection.close()
