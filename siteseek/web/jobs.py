"""Runs that the server starts. Each is a process of its own, so searches never wait on it for the GIL.

The child reads its task from a pipe and then watches that pipe. The pipe closes when the server ends, even by
`kill -9`, and the child then stops as it would on SIGTERM.
"""

from __future__ import annotations

import logging
import os
import pickle
import subprocess
import sys
import threading
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Literal, NamedTuple

from siteseek.config import Project
from siteseek.crawldb.control import Control
from siteseek.crawldb.errors import Busy, SiteseekError, UsageError
from siteseek.crawldb.lock import Request, job_is_running, send_request
from siteseek.crawldb.times import now
from siteseek.crawler.sites import CrawlRequest, seed_url
from siteseek.jobs import pipeline
from siteseek.jobs.live_config import LiveConfig
from siteseek.jobs.logs import logging_to_user
from siteseek.jobs.schedule import keep_schedule
from siteseek.jobs.signals import stopping_on_signals
from siteseek.upkeep import mending, removing

if TYPE_CHECKING:
    from siteseek.watching.adding import Watch, Wishes

log = logging.getLogger("siteseek")

NICENESS = 10  # where cores are short, searches go first
STOP_SECONDS = 20  # then it is killed, which loses nothing stored
RESTART_SECONDS = 10
POLL_SECONDS = 1
DOUBLE_CLICK_SECONDS = 2

_BUSY = "A job is already running; wait for it, or stop it."


class JustStarted(Busy):
    """The job that is in the way is the very one asked for, as after a double click."""


class Task(NamedTuple):
    project: Project
    work: Work
    verbose: int


class Work(NamedTuple):
    command: Literal["run", "schedule", "index", "remove"]
    request: CrawlRequest = CrawlRequest()  # for `remove`, it names the site


class Child:
    def __init__(self, task: Task) -> None:
        self.started_at, self.born = now(), time.monotonic()
        self.work = task.work
        self.error = ""  # its error message, if it could not do the job
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            process_group=0,  # Ctrl-C is for the server, which then ends its children in turn
        )
        assert self._process.stdin
        self._stdin = self._process.stdin
        pickle.dump(task, self._stdin)
        self._stdin.flush()
        self._reaper = threading.Thread(target=self._reap, daemon=True)
        self._reaper.start()

    def _reap(self) -> None:
        with self._process as process:
            assert process.stdout
            self.error = process.stdout.read().decode(errors="replace")

    @property
    def is_alive(self) -> bool:
        return self._reaper.is_alive()

    def ask_to_end(self) -> None:
        self._stdin.close()

    def wait_or_kill(self) -> None:
        self._reaper.join(STOP_SECONDS)
        self._process.kill()


class Jobs:
    """Starts runs, keeps the schedule, and controls whichever job holds the database, whoever started it."""

    def __init__(self, config: LiveConfig, verbose: int = 0) -> None:
        self._config, self._db, self._verbose = config, config.project.db, verbose
        self._run: Child | None = None
        self._scheduler: Child | None = None
        self._lock = threading.Lock()
        self._is_closed = False

    @property
    def has_own_run(self) -> bool:
        """It may not have a row in `runs` yet."""
        return self._run is not None and self._run.is_alive

    @property
    def has_schedule(self) -> bool:
        return self._scheduler is not None

    def error_after(self, moment: str) -> str:
        """Why the run that was asked for after `moment` failed to start, if it did."""
        return self._run.error if self._run and self._run.started_at >= moment else ""

    def act(self, action: Literal["start"] | Request, site: str = "", *, seed: str = "", force: bool = False) -> None:
        if action != "start":
            self._send(action)
            return
        project = self._config.project
        if seed and not site:  # the other sites are not crawled with it
            sites = pipeline.known_sites(project, CrawlRequest((seed,)))
            site = next(one.name for one in sites if seed_url(seed) in one.typed)
        self._start_run(project, CrawlRequest((seed,) if seed else (), names=(site,) if site else (), force=force))

    def watch(self, url: str, wishes: Wishes) -> tuple[Watch, bool]:
        """And whether its first run has begun. It has not if another job is running."""
        from siteseek.watching.adding import add_watch

        project, added = add_watch(self._editable_project(), url, wishes)
        with suppress(Busy):
            self._start_run(project, CrawlRequest(names=(added.name,)))
            return added, True
        return added, False

    def pages_to_erase(self, site: str) -> int:
        """Raises if the site cannot be removed."""
        return removing.pages_to_erase(self._editable_project(), site)

    def remove(self, site: str) -> None:
        self.pages_to_erase(site)
        self._start(self._editable_project(), Work("remove", CrawlRequest(names=(site,))))

    def add_pin(self, query: str, url: str) -> None:
        mending.add_pin(self._editable_project(), query, url)

    def add_synonym(self, word: str, meaning: str) -> bool:
        """Whether the job that puts it to use has begun. It has not if another is running."""
        project = mending.add_synonym(self._editable_project(), word, meaning)
        with suppress(Busy):
            self._start(project, Work("index"))
            return True
        return False

    def _editable_project(self) -> Project:
        if error := self._config.error:
            raise UsageError(error)
        return self._config.project

    def _start_run(self, project: Project, request: CrawlRequest) -> None:
        pipeline.chosen_sites(project, request)  # so that a wrong name is refused here and now
        self._start(project, Work("run", request))

    def _start(self, project: Project, work: Work) -> None:
        with self._lock:
            if self._run and self.has_own_run and self._run.work == work:
                is_double_click = time.monotonic() - self._run.born < DOUBLE_CLICK_SECONDS
                raise (JustStarted if is_double_click else Busy)(_BUSY)
            if self._is_closed or self.has_own_run or job_is_running(self._db):
                raise Busy(_BUSY)
            self._run = Child(Task(project, work, self._verbose))

    def _send(self, request: Request) -> None:
        while self.has_own_run and not job_is_running(self._db):
            time.sleep(0.05)  # it is still starting, or just ending
        send_request(self._db, request)

    def keep_schedule(self) -> None:
        threading.Thread(target=self._keep_scheduler_alive, daemon=True).start()

    def _keep_scheduler_alive(self) -> None:
        while True:
            project = self._config.project  # so that a broken edit is logged, though no request comes
            with self._lock:
                if self._is_closed:
                    return
                old = self._scheduler
                if not old or (not old.is_alive and time.monotonic() - old.born > RESTART_SECONDS):
                    if old:
                        log.warning("The schedule's process ended, and is started again.")
                    self._scheduler = Child(Task(project, Work("schedule"), self._verbose))
            time.sleep(POLL_SECONDS)

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
        children = [child for child in (self._run, self._scheduler) if child]
        for child in children:
            child.ask_to_end()
        for child in children:
            child.wait_or_kill()


def _do(project: Project, work: Work, control: Control) -> None:
    match work.command:
        case "run":
            pipeline.run(project, work.request, control=control)
        case "schedule":
            keep_schedule(LiveConfig(project, is_quiet=True), work.request, control)
        case "index":
            pipeline.index(project, control=control)
        case "remove":
            removing.remove_site(project, *work.request.names, control=control)


def _child_main() -> None:
    os.nice(NICENESS)
    task: Task = pickle.load(sys.stdin.buffer)
    control = Control()

    def stop_when_parent_ends() -> None:
        os.read(0, 1)
        control.interrupted = True
        time.sleep(STOP_SECONDS)
        os._exit(1)

    threading.Thread(target=stop_when_parent_ends, daemon=True).start()
    with logging_to_user(task.project.config.log, task.verbose), stopping_on_signals(control):
        try:
            _do(task.project, task.work, control)
        except (SiteseekError, OSError) as error:
            log.error("%s", error)
            with suppress(BrokenPipeError):
                os.write(1, str(error).encode(errors="replace"))


if __name__ == "__main__":
    _child_main()
