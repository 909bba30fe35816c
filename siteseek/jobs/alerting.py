"""The last step of a job: find what each alert has to tell, and deliver it."""

from __future__ import annotations

import sqlite3
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

from siteseek.alerts import outbox
from siteseek.config import Config
from siteseek.crawldb.connections import Database
from siteseek.crawldb.control import Control
from siteseek.crawldb.rows import column
from siteseek.crawldb.times import now
from siteseek.crawler.sites import Site
from siteseek.jobs import digests
from siteseek.jobs.problem_alerts import queue_problems
from siteseek.news.items import items_of_runs
from siteseek.news.judging import judged_run_id


def send_alerts(db: Database, config: Config, run_id: int, sites: Sequence[Site], error: str, control: Control) -> None:
    """`sites` are those that the job crawled, and `error` is why it failed, if it did."""
    with db.write() as connection:
        queue_problems(connection, config.alerts, sites, run_id, error)
    try:
        _queue_matches(db, config, run_id)
    finally:  # what made the job fail may fail here too, and must still be told
        for name, alert in config.alerts.items():
            outbox.deliver(db, name, alert, lambda: control.stopping)


def _queue_matches(db: Database, config: Config, run_id: int) -> None:
    for name, alert in config.alerts.items():
        with db.write() as connection:
            # A new alert begins with the news of this job.
            connection.execute("INSERT OR IGNORE INTO alerts (name) VALUES (?)", (name,))
            connection.execute(
                """UPDATE alerts SET checked_run_id = iif(query IS NULL, ?, checked_run_id), query = ?,
                       digest_at = coalesce(digest_at, ?) WHERE name = ?""",
                (run_id - 1, alert.query, now() if alert.digest else None, name),
            )
            _queue_hits(connection, db.path, config, name)
    with db.write() as connection:
        digests.release_due(connection, config)


def _queue_hits(connection: sqlite3.Connection, path: Path, config: Config, name: str) -> None:
    alert, last = config.alerts[name], judged_run_id(connection)
    run_ids = column(
        connection,
        "SELECT id FROM runs WHERE id > (SELECT checked_run_id FROM alerts WHERE name = ?) AND id <= ? ORDER BY id",
        (name, last),
    )
    items = items_of_runs(connection, run_ids, only_news=True)
    if alert.query.strip() and (first := next(items, None)):  # most runs have no news, and need not load the searcher
        from siteseek.news.selecting import Interest, read_query

        interest = Interest(read_query(path, config, alert.query), alert.on)
        for item in filter(interest.wants, chain([first], items)):
            if alert.digest:
                digests.collect(connection, name, item.url_id, interest.hit(item))
            else:
                outbox.enqueue(connection, name, alert, item.url_id, interest.hit(item))
            connection.execute("INSERT OR IGNORE INTO alert_matches (alert, url_id) VALUES (?, ?)", (name, item.url_id))
    connection.execute("UPDATE alerts SET checked_run_id = max(checked_run_id, ?) WHERE name = ?", (last, name))
