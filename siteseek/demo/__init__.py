"""A small site that ships in the package, and the real pipeline run on it over loopback."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from siteseek.config import Project
from siteseek.crawldb.connections import reading
from siteseek.crawldb.control import Control, Tally
from siteseek.crawldb.errors import NoDatabase, UsageError
from siteseek.crawldb.lock import job_lock
from siteseek.crawler.sites import CrawlRequest
from siteseek.jobs import pipeline
from siteseek.jobs.job import Summary, holds_demo

QUERIES = ("water temperature for green tea", "如何冲泡乌龙茶")


def run_demo(db: Path, control: Control, tally: Tally) -> tuple[str, Summary]:
    """The site's address while it was up, and the run. No config is read, so no real site is crawled."""
    _remove_earlier_demo(db)
    with _serving() as url:
        request = CrawlRequest((url,), names=("demo",), overrides={"delay_seconds": (0.0, 0.0)})
        return url, pipeline.run(Project(db), request, command="demo", control=control, tally=tally)


def _remove_earlier_demo(db: Path) -> None:
    with suppress(NoDatabase):
        with reading(db) as connection:
            if not holds_demo(connection):
                raise UsageError(f"{db} holds a real crawl, which the demo leaves alone; run it without --db.")
        with job_lock(db):
            for suffix in ("-wal", "-shm", ""):
                Path(f"{db}{suffix}").unlink(missing_ok=True)


class _QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, format: str, *args: object) -> None:
        pass


@contextmanager
def _serving() -> Iterator[str]:
    handler = partial(_QuietHandler, directory=str(Path(__file__).with_name("site")))
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()
