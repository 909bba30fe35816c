"""The stages after the crawl: parsing, then indexing. They can run while the job is still storing bodies.

A run that changes nothing loads neither stage: each one's `pending` module tells whether it has work.
"""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import copy_context
from typing import TYPE_CHECKING

from siteseek.config import Source
from siteseek.crawldb.marks import read_mark
from siteseek.indexer import pending as pending_index
from siteseek.indexer.text.lexicon import Lexicon, read_lexicon
from siteseek.jobs.job import Job
from siteseek.parser import pending as pending_pages
from siteseek.remembered import shows_parse_rules

if TYPE_CHECKING:
    from siteseek.parser.stage import ParseStage

POLL_SECONDS = 0.3
PUBLISH_SECONDS = 10  # early pages are often redone as the template is learned, so indexing them sooner is wasted
GRACE_SECONDS = 3  # after a stop, to make the last pages searchable


class Processing:
    def __init__(self, job: Job) -> None:
        self._job = job
        config = job.project.config
        with job.db.read() as connection:
            names = [name for (name,) in connection.execute("SELECT name FROM sites")]
            self._lacks_rules = job.project.source is Source.UNKNOWN and shows_parse_rules(connection)
        self._records_only = {name for name in names if config.sites.get(name, config.crawl).records_only}
        self._watched_alone = {name for name in names if config.sites.get(name, config.crawl).follow == "none"}
        self._parser: ParseStage | None = None
        self._loading = threading.Lock()
        self._give_up_at = math.inf

    @property
    def parser(self) -> ParseStage:
        from siteseek.parser.stage import ParseStage

        job, config = self._job, self._job.project.config
        with self._loading:
            self._parser = self._parser or ParseStage(
                *(job.db, job.run_id, config.parse, job.workers),
                *(self._records_only, config.time_zone, self._watched_alone, self._lacks_rules),
            )
        return self._parser

    def make_drafts(self) -> None:
        if self._needs_parser():
            self.parser.make_drafts(self._job.control.keep_going)

    def catch_up(self) -> None:
        """Parse, index and read scans, as far as there is anything to do."""
        if self._needs_parser():
            self.parse()
        if self._needs_indexer():
            self.index()
        self.read_scans()

    def _needs_parser(self) -> bool:
        config = self._job.project.config
        with self._job.db.read() as connection:
            outdated = pending_pages.outdated_marks(connection, config.parse, self._records_only, config.time_zone)
            return bool(self._parser or outdated) or pending_pages.has_queued(connection)

    def _needs_indexer(self) -> bool:
        settings, lexicon = self._job.project.config.index, self._lexicon()
        with self._job.db.read() as connection:
            return pending_index.has_work(connection, lexicon) or pending_index.has_vectors(connection, settings)

    def parse(self) -> None:
        self._job.tally.stage = "parsing"
        self.parser.update(self._keep_going)
        self.parser.conclude()

    def _finish_reparse(self) -> None:
        """Apply a new parser or new rules to the old bodies first, so that the site's own changes stand apart."""
        if self._needs_parser() and self.parser.notice_new_rules():
            stage = self._job.tally.stage
            self.parse()
            self._job.tally.stage = stage

    def index(self) -> None:
        self._job.tally.stage = "indexing"
        self._update_index(self._keep_going, final=True)
        if self._job.project.source is not Source.UNKNOWN:  # the defaults would turn the vectors off
            self._update_vectors()

    def read_scans(self, *, index: bool = True) -> None:
        """Call this last, when all other pages are searchable."""
        with self._job.db.read() as connection:
            if not pending_pages.has_unread_scans(connection):
                return
        from siteseek.jobs.reading_scans import read_scans

        publish_at = 0.0

        def publish() -> None:
            nonlocal publish_at
            if (started := time.monotonic()) > publish_at:
                self.parser.update(self._keep_going)
                if index:
                    self._update_index(self._keep_going, final=False)
                publish_at = time.monotonic() + max(PUBLISH_SECONDS, time.monotonic() - started)

        if read_scans(self._job, publish):
            self.parse()
            if index:
                self.index()

    def _update_vectors(self) -> None:
        from siteseek.indexer.semantic.vectors import update_vectors

        def report(left: int) -> None:
            job.tally.stage = f"computing embeddings, {left:,} pages to go"

        job = self._job
        update_vectors(job.db, job.project.config.index, job.workers.count, job.control.keep_going, report)

    @contextmanager
    def in_background(self, *, index_at_once: bool = False) -> Iterator[None]:
        """Work on what the block stores, while it runs. Call `parse` and `index` afterwards for the rest.

        `index_at_once` is for pages that come with no template, and so can be indexed as they arrive.
        """
        self._finish_reparse()
        ended = threading.Event()
        errors: list[BaseException] = []

        def work() -> None:
            try:
                self._process_until(ended, index_at_once)
            except BaseException as error:
                errors.append(error)
                self._job.control.stopped = True

        thread = threading.Thread(target=copy_context().run, args=(work,), daemon=True)
        thread.start()
        try:
            yield
        except BaseException:
            self._give_up_at = 0
            raise
        finally:
            ended.set()
            thread.join()
        if errors:
            raise errors[0]

    def _process_until(self, ended: threading.Event, index_at_once: bool) -> None:
        def in_time() -> bool:
            return self._keep_going() and not (ended.is_set() and self._job.control.stopping)

        publish_at = time.monotonic() + PUBLISH_SECONDS
        while not ended.wait(POLL_SECONDS):
            if not (index_at_once or self._needs_parser()):
                continue
            self.parser.make_drafts(in_time)
            if ((started := time.monotonic()) > publish_at or index_at_once) and not ended.is_set():
                self.parser.update(in_time)
                if self._needs_indexer():
                    self._update_index(in_time, final=False)
                publish_at = time.monotonic() + max(PUBLISH_SECONDS, time.monotonic() - started)

    def _update_index(self, keep_going: Callable[[], bool], *, final: bool) -> None:
        from siteseek.indexer.stage import update_index  # numpy is not needed to start fetching

        job = self._job
        update_index(job.db, job.project.config.index, job.workers, keep_going, final=final, lexicon=self._lexicon())

    def _lexicon(self) -> Lexicon:
        """The word lists from their files; or those that the index holds, if a job with no config cannot read them."""
        source, index = self._job.project.source, self._job.project.config.index
        has_files = all(file.exists() for file in (index.dictionary, index.stop_words, index.synonyms) if file)
        if source is Source.GIVEN or (source is Source.REMEMBERED and has_files):
            return read_lexicon(index)
        with self._job.db.read() as connection:
            stored = read_mark(connection, pending_index.LEXICON_MARK)
        return Lexicon.from_json(stored) if stored else read_lexicon(index)

    def _keep_going(self) -> bool:
        if not self._job.control.keep_going():
            self._give_up_at = min(self._give_up_at, time.monotonic() + GRACE_SECONDS)
        return time.monotonic() < self._give_up_at
