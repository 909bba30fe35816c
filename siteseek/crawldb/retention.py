"""Dropping old history, so that the file stops growing when the site does."""

from __future__ import annotations

import sqlite3
from datetime import UTC, datetime, timedelta

from siteseek.crawldb.times import stamp

MAX_DAYS = 365_000  # for ever, and still a date


def drop_old_history(connection: sqlite3.Connection, keep_days: float, current_run_id: int) -> None:
    """Fetches, log lines and changes go with their run's age. A body goes when nothing refers to it."""
    cutoff = stamp(datetime.now(UTC) - timedelta(days=min(keep_days, MAX_DAYS)))
    (last_old,) = connection.execute(
        "SELECT max(id) FROM runs WHERE updated_at <= ? AND id < ?", (cutoff, current_run_id)
    ).fetchone()
    connection.execute("DELETE FROM log WHERE run_id <= ?", (last_old,))
    dropped = sum(
        connection.execute(f"DELETE FROM {table} WHERE run_id <= ?", (last_old,)).rowcount
        for table in ("fetches", "changes")
    )
    if dropped:
        drop_unused_bodies(connection)
        _drop_lost_urls(connection, last_old)


def _drop_lost_urls(connection: sqlite3.Connection, last_old_run_id: int) -> None:
    """URLs that nothing has linked to for all that time, such as those with a build number in them."""
    lost = connection.execute(
        """DELETE FROM urls WHERE coalesce(reached_run_id, 0) <= ? AND body_id IS NULL
             AND (state = 'unreached' OR reason = 'nofollow')
             AND NOT EXISTS (SELECT 1 FROM links WHERE to_id = urls.id)
             AND NOT EXISTS (SELECT 1 FROM links WHERE from_id = urls.id)
             AND NOT EXISTS (SELECT 1 FROM fetches WHERE url_id = urls.id)
             AND NOT EXISTS (SELECT 1 FROM changes WHERE url_id = urls.id)
             AND id NOT IN (SELECT url_id FROM drafts) AND id NOT IN (SELECT id FROM pages)
             AND id NOT IN (SELECT url_id FROM index_queue) AND id NOT IN (SELECT from_id FROM outbox)""",
        (last_old_run_id,),
    )
    if lost.rowcount:
        connection.execute("UPDATE urls SET via_id = NULL WHERE via_id NOT IN (SELECT id FROM urls)")


def drop_unused_bodies(connection: sqlite3.Connection) -> None:
    connection.execute(
        """DELETE FROM bodies
           WHERE NOT EXISTS (SELECT 1 FROM urls WHERE body_id = bodies.id)
             AND id NOT IN (SELECT latest_body_id FROM urls
                            WHERE latest_body_id IS NOT body_id AND latest_body_id IS NOT NULL)
             AND id NOT IN (SELECT body_id FROM fetches WHERE body_id IS NOT NULL)
             AND id NOT IN (SELECT body_id FROM parse_queue CROSS JOIN drafts USING (url_id))"""
    )
