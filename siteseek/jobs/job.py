"""A job is any work that writes: it holds the lock, has a row in `runs`, and can be paused or stopped."""

from __future__ import annotations

import logging
import resource
import sqlite3
import sys
import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from siteseek import remembered
from siteseek.config import DEFAULT_FILE, Project, Source
from siteseek.crawldb.connections import Database
from siteseek.crawldb.control import Control, Tally
from siteseek.crawldb.errors import NoDatabase, SiteseekError, Unreachable, UsageError
from siteseek.crawldb.lock import job_lock, pending_request
from siteseek.crawldb.marks import read_mark
from siteseek.crawldb.retention import drop_old_history
from siteseek.crawldb.times import now
from siteseek.crawldb.workers import Workers
from siteseek.jobs.logs import handling
from siteseek.news.judging import judge_changes

if TYPE_CHECKING:
    from siteseek.crawler.sites import Site

POLL_SECONDS = 0.1
REPORT_SECONDS = 1.0
MAX_LOG_ROWS = 1000  # of each level, in one run; `fetches` has the rest
MAX_WARNINGS = 50
SHARD_MARK = "shard"  # such as "0 of 3"
UPKEEP = ("forget", "compact", "index")  # the jobs that can be done without parsing any body


@dataclass
class Summary:
    """What a job did. The counts are of pages."""

    run: int
    name: str
    state: str = "done"
    new: int = 0
    changed: int = 0
    unchanged: int = 0
    removed: int = 0
    failed: int = 0
    indexed: int = 0
    held: int = 0
    fetches: int = 0
    bytes: int = 0
    seconds: float = 0.0
    warnings: list[str] = field(default_factory=list)
    to_index: int = 0  # parsed, changed or removed, and not yet so in the index
    to_encode: int = 0  # with [index] semantic: found by their words, and not yet by their meaning


@dataclass
class Job:
    project: Project
    db: Database
    workers: Workers
    control: Control
    tally: Tally
    summary: Summary  # complete once the job has ended
    sites: list[Site] = field(default_factory=list)  # those that it crawls, whose problems the alerts tell of

    @property
    def run_id(self) -> int:
        return self.summary.run


@contextmanager
def open_job(
    project: Project,
    command: str,
    *,
    name: str = "",
    create: bool = False,
    is_shard: bool = False,
    warm_up: Sequence[str] = (),
    control: Control | None = None,
    tally: Tally | None = None,
) -> Iterator[Job]:
    if not (create or project.db.exists()):
        raise NoDatabase(project.db)
    if not project.db.absolute().parent.is_dir():
        raise SiteseekError(f"Cannot make {project.db}: there is no folder {project.db.parent}; make it first.")
    started = time.monotonic()
    with ExitStack() as stack:
        stack.enter_context(job_lock(project.db))
        workers = stack.enter_context(closing(Workers(project.config.workers)))
        workers.warm_up(*warm_up)
        db = stack.enter_context(closing(Database(project.db, create=create)))
        if command in ("run", "crawl", "import"):
            _refuse_shard_or_demo(db, is_shard)
        project = _settle_settings(db, project, command)
        summary = Summary(_begin_run(db, name or command, command), name or command)
        job = Job(project, db, workers, control or Control(), tally or Tally(), summary)
        monitor = _Monitor(job)
        try:
            # Ray calls a shard from any of its threads.
            with monitor.running(whole_process=is_shard), _alerting(job, command), _judging(job):
                yield job
        except BaseException as error:
            with suppress(SiteseekError):  # the disk may be full
                summary.state = _state_after(job, error)
                _end_run(job, monitor, str(error) or repr(error))
            raise
        if job.control.stopping:
            summary.state = "interrupted" if job.control.interrupted else "stopped"
        _end_run(job, monitor, None)
    summary.seconds = round(time.monotonic() - started, 2)


def _state_after(job: Job, error: BaseException) -> str:
    """A job that wrong settings stopped before it touched a site or a page was refused, and has not failed."""
    if not isinstance(error, UsageError):
        return "interrupted" if isinstance(error, KeyboardInterrupt) else "failed"
    with job.db.read() as connection:
        work = "SELECT 1 FROM sites WHERE last_run_id = ?1 UNION ALL SELECT 1 FROM changes WHERE run_id = ?1"
        return "failed" if connection.execute(work, (job.run_id,)).fetchone() else "refused"


@contextmanager
def _judging(job: Job) -> Iterator[None]:
    def judge() -> None:
        with job.db.write() as connection:
            judge_changes(connection, job.run_id)

    try:
        yield
    except Unreachable:  # the run has done all its work, and a watched page that is gone is news
        judge()
        raise
    if not job.control.stopping:
        judge()


@contextmanager
def _alerting(job: Job, command: str) -> Iterator[None]:
    if not job.project.config.alerts or command not in ("run", "crawl", "index", "import"):
        yield
        return

    def send(sites: Sequence[Site], error: str = "") -> None:
        from siteseek.jobs.alerting import send_alerts

        send_alerts(job.db, job.project.config, job.run_id, sites, error, job.control)

    try:
        yield
    except Exception as error:
        with suppress(SiteseekError):  # the cause of the failure matters more
            if isinstance(error, Unreachable):  # each site has its own problem
                send(job.sites)
            elif isinstance(error, UsageError) and job.project.source is not Source.GIVEN:
                send([])  # someone left out the config, and has been told so
            else:
                send(job.sites, f"The run of {job.summary.name} failed: {str(error) or repr(error)}")
        raise
    if not job.control.stopping:
        send(job.sites)


def holds_demo(connection: sqlite3.Connection) -> bool:
    return bool(connection.execute("SELECT 1 FROM runs WHERE id = 1 AND command = 'demo'").fetchone())


def _refuse_shard_or_demo(db: Database, is_shard: bool) -> None:
    """New pages must not go into the demo's file, or into one shard alone."""
    with db.read() as connection:
        if not is_shard and (shard := read_mark(connection, SHARD_MARK)):
            raise UsageError(f"{db.path} is shard {shard}; crawl them together, with --shards and the plain name.")
        if holds_demo(connection):
            raise UsageError(f"{db.path} holds the demo; give real pages a file of their own, with --db or none.")


def _settle_settings(db: Database, project: Project, command: str) -> Project:
    """Store the settings that were given, or recall the stored ones, now that no other job can change them."""
    with db.write() as connection:
        if project.source is Source.GIVEN or not remembered.has_runs(connection):
            remembered.remember(connection, db.path, project.config, project.config_file or DEFAULT_FILE.absolute())
        project = project.recalled(connection)
        if project.source is Source.UNKNOWN and command not in UPKEEP and remembered.shows_parse_rules(connection):
            raise UsageError(
                f"{db.path} was made with settings that it does not remember yet; give its config once, "
                "with --config. An empty file stands for the defaults."
            )
    return project


def _begin_run(db: Database, name: str, command: str) -> int:
    with db.write() as connection:
        # We hold the lock, so an unfinished run has no process left.
        connection.execute("UPDATE runs SET state = 'killed', finished_at = updated_at WHERE finished_at IS NULL")
        cursor = connection.execute(
            "INSERT INTO runs (name, command, state, started_at, updated_at) VALUES (?1, ?2, 'running', ?3, ?3)",
            (name, command, now()),
        )
        return cursor.lastrowid or 0


def _end_run(job: Job, monitor: _Monitor, error: str | None) -> None:
    summary = job.summary
    with job.db.write() as connection:
        monitor.report(connection)
        counts = dict(
            connection.execute("SELECT change, count(*) FROM changes WHERE run_id = ? GROUP BY 1", (job.run_id,))
        )
        summary.new, summary.changed, summary.removed = (counts.get(key, 0) for key in ("new", "changed", "removed"))
        (summary.indexed,) = connection.execute("SELECT count(*) FROM pages").fetchone()
        (summary.to_index,) = connection.execute("SELECT count(*) FROM index_queue").fetchone()
        (summary.to_encode,) = connection.execute("SELECT count(*) FROM vector_queue").fetchone()
        summary.fetches, summary.bytes = job.tally.fetches, job.tally.bytes
        connection.execute(
            """UPDATE runs SET state = :state, finished_at = updated_at, new = :new, changed = :changed, error = :error,
                   unchanged = :unchanged, removed = :removed, failed = :failed, indexed = :indexed WHERE id = :run""",
            {**vars(summary), "error": error},
        )
        drop_old_history(connection, job.project.config.keep_days, job.run_id)


class _Monitor(logging.Handler):
    """Polls for pause and stop requests, and writes the job's progress and log to the database."""

    def __init__(self, job: Job) -> None:
        super().__init__(logging.INFO)
        self._job = job
        self._lines: deque[tuple[int, str, str, str]] = deque()
        self._line_counts: dict[int, int] = {}
        self._ended = threading.Event()

    @contextmanager
    def running(self, *, whole_process: bool) -> Iterator[None]:
        # Two threads, so that a request is seen even while a long transaction holds up the report.
        threads = [threading.Thread(target=work, daemon=True) for work in (self._poll_requests, self._keep_reporting)]
        for thread in threads:
            thread.start()
        try:
            with handling(self, whole_process=whole_process):
                yield
        finally:
            self._ended.set()
            for thread in threads:
                thread.join()

    def emit(self, record: logging.LogRecord) -> None:
        count = self._line_counts[record.levelno] = self._line_counts.get(record.levelno, 0) + 1
        if count <= MAX_LOG_ROWS:
            self._lines.append((self._job.run_id, now(), record.levelname.lower(), record.getMessage()))
        if record.levelno == logging.WARNING and count <= MAX_WARNINGS:
            self._job.summary.warnings.append(record.getMessage())

    def _poll_requests(self) -> None:
        control = self._job.control
        while not self._ended.wait(POLL_SECONDS):
            if request := pending_request(self._job.db.path):
                control.paused = request == "pause"
                control.stopped |= request == "stop"

    def _keep_reporting(self) -> None:
        while not self._ended.wait(REPORT_SECONDS):
            # An error here, such as a full disk, also reaches the stages, which report it.
            with suppress(SiteseekError), self._job.db.write() as connection:
                self.report(connection)

    def report(self, connection: sqlite3.Connection) -> None:
        job, tally = self._job, self._job.tally
        state = "paused" if job.control.paused else "running"
        connection.execute(
            """UPDATE runs SET state = ?, updated_at = ?, fetches = ?, bytes = ?, queued = ?, failed = ?,
                   memory_bytes = ? WHERE id = ?""",
            (state, now(), tally.fetches, tally.bytes, tally.queued, tally.failed, _peak_bytes(), job.run_id),
        )
        lines = [self._lines.popleft() for _ in range(len(self._lines))]
        connection.executemany("INSERT INTO log (run_id, at, level, message) VALUES (?, ?, ?, ?)", lines)


def _peak_bytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
