"""The import job: items from files, stored in batches while parsing and indexing run in the background."""

from __future__ import annotations

import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path

from siteseek.config import Project
from siteseek.crawldb.control import Control, Tally
from siteseek.crawldb.errors import SiteseekError, UsageError
from siteseek.crawldb.retention import drop_unused_bodies
from siteseek.crawler.discover.reading import ReadingRules
from siteseek.crawler.fetch.robots import product_token
from siteseek.crawler.urls import typed_url
from siteseek.crawler.visits import Findings
from siteseek.jobs.job import Job, Summary, open_job
from siteseek.jobs.processing import Processing
from siteseek.transfer import storing
from siteseek.transfer.documents import read_document
from siteseek.transfer.items import Document, Item, Limits, Rejected, Text
from siteseek.transfer.sources import open_source

log = logging.getLogger("siteseek")

BATCH_ITEMS = 1000
BATCH_BYTES = 4 << 20
READ_SECONDS = 60  # for one document
MAX_FAILURES = 100  # kept for the report; the log names them all

_NO_PAGES = "{} has no pages in it; `siteseek import --help` lists what can be imported."


@dataclass
class Report:
    """The counts are of files, lines and records."""

    summary: Summary
    total: int = 0
    imported: int = 0
    ignored: int = 0  # images and the like, which are not part of the total
    failures: list[Rejected] = field(default_factory=list)


def import_paths(
    project: Project,
    paths: Sequence[Path],
    *,
    base_url: str = "",
    scheme: str = "",
    control: Control | None = None,
    tally: Tally | None = None,
) -> Report:
    """`scheme` is for mirrors, whose paths do not include it."""
    settings = project.config.crawl
    limits = Limits(int(settings.max_body_megabytes * (1 << 20)), settings.content_types)
    base_url = base_url and typed_url(base_url)
    name = paths[0].absolute().name if len(paths) == 1 else f"{len(paths)} files"

    def items() -> Iterator[Item]:
        for path in paths:
            try:
                with ExitStack() as stack:
                    yield from open_source(path, base_url, scheme, limits, stack)
            except UsageError as error:
                if len(paths) == 1:
                    raise
                yield Rejected(str(path), str(error).replace(str(path), "it", 1).rstrip("."))

    rest = items()
    if not (first := list(islice(rest, 1))):  # a path of the wrong kind is refused before a database is made
        raise SiteseekError(_NO_PAGES.format(paths[0]))
    with open_job(project, "import", name=name, create=True, control=control, tally=tally) as job:
        report = _Import(job).run(chain(first, rest), of_texts=isinstance(first[0], Text))
        if not report.imported and not job.control.stopping:
            raise SiteseekError(_why_nothing(paths[0], report))
    return report


def _why_nothing(path: Path, report: Report) -> str:
    if report.failures:
        return f"Imported 0 of {report.total:,}; the first failure is {': '.join(report.failures[0])}."
    return _NO_PAGES.format(path)


class _Import:
    def __init__(self, job: Job) -> None:
        self._job, self._report = job, Report(job.summary)
        crawl = job.project.config.crawl
        self._rules = ReadingRules(
            product_token(crawl.user_agent), crawl.content_types, crawl.encoding, crawl.drop_parameters, None
        )
        self._stored = 0

    def run(self, items: Iterable[Item], *, of_texts: bool) -> Report:
        job, report = self._job, self._report
        with job.db.write() as connection:
            storing.begin(connection)
        processing = Processing(job)
        job.tally.stage = "importing"
        with processing.in_background(index_at_once=of_texts):
            self._store(items)
        processing.parse()
        processing.index()
        with job.db.write() as connection:
            drop_unused_bodies(connection)
            unparsed = sum(self._reject(one) for one in storing.unparsed(connection))
            arrivals = storing.count_arrivals(connection, job.run_id)
        if repeats := self._stored - arrivals.urls:
            log.warning("%s had the URL of an earlier one, and replaced it.", f"{repeats:,} of them")
        report.imported = self._stored - unparsed
        report.total = report.imported + job.tally.failed
        job.summary.unchanged, job.summary.failed = arrivals.unchanged, job.tally.failed
        return report

    def _store(self, items: Iterable[Item]) -> None:
        job = self._job
        started: deque[tuple[list[Document], Callable[[], list[Findings | None]]]] = deque()
        for batch in self._batches(items):
            if documents := [item for item in batch if isinstance(item, Document)]:
                tasks = [(document, self._rules) for document in documents]
                started.append((documents, job.workers.each(read_document, tasks, READ_SECONDS)))
            texts = [item for item in batch if isinstance(item, Text)]
            while len(started) > (0 if texts else job.workers.count):
                self._store_documents(*started.popleft())
            if texts:
                with job.db.write() as connection:
                    self._count(len(texts), storing.store_texts(connection, job.run_id, texts))
        while started:
            self._store_documents(*started.popleft())

    def _batches(self, items: Iterable[Item]) -> Iterator[list[Text | Document]]:
        batch: list[Text | Document] = []
        size = 0
        for item in items:
            if not self._job.control.keep_going():
                break
            if item is None:
                self._report.ignored += 1
            elif isinstance(item, Rejected):
                self._reject(item)
            else:
                batch.append(item)
                size += len(item.row.text if isinstance(item, Text) else item.content)
                if size >= BATCH_BYTES or len(batch) == BATCH_ITEMS:
                    yield batch
                    batch, size = [], 0
        yield batch

    def _store_documents(self, documents: list[Document], wait: Callable[[], list[Findings | None]]) -> None:
        usable = []
        for document, findings in zip(documents, wait(), strict=True):
            if findings is None:
                self._reject(Rejected(document.origin, f"it crashed the parser, or took over {READ_SECONDS} s"))
            elif findings.error:
                self._reject(Rejected(document.origin, str(findings.detail).rstrip(".")))
            elif findings.body or findings.redirect:
                usable.append((document, findings))
            else:
                self._report.ignored += 1
        with self._job.db.write() as connection:
            self._count(len(usable), storing.store_documents(connection, self._job.run_id, usable))

    def _count(self, offered: int, rejected: list[Rejected]) -> None:
        self._stored += offered - sum(map(self._reject, rejected))
        self._job.tally.visited = self._stored

    def _reject(self, item: Rejected) -> int:
        origin, reason = (text.encode(errors="replace").decode() for text in item)
        log.error("%s: %s.", origin, reason)
        self._job.tally.failed += 1
        if len(self._report.failures) < MAX_FAILURES:
            self._report.failures.append(Rejected(origin, reason))
        return 1
