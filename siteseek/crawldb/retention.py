"""Dropping old history, so that the file stops growing when the site does."""

from __future__ import annotations

import sqlite3
from datetime import datetime, timedelta

from siteseek.crawldb import url_table
from siteseek.crawldb.times import now, stamp

MAX_DAYS = 365_000  # for ever, and still a date
# The defaults for keep_days. The log grows with every run, but versions only as fast as the site changes.
LOG_DAYS = 30
VERSION_DAYS = 365
WHOLE_DAYS = 7  # a period this long ends at midnight, so one run a day pays for the search for unused bodies and URLs


def version_days(keep_days: float | None) -> float:
    return VERSION_DAYS if keep_days is None else min(keep_days, MAX_DAYS)


def drop_old_history(connection: sqlite3.Connection, keep_days: float | None, current_run_id: int) -> None:
    """Delete the fetches, log lines, deliveries and changes of old runs, and the bodies that nothing refers to."""
    last_old = _last_old_run(connection, LOG_DAYS if keep_days is None else keep_days, current_run_id)
    last_old_version = _last_old_run(connection, version_days(keep_days), current_run_id)
    connection.execute("DELETE FROM log WHERE run_id <= ?", (last_old,))
    connection.executemany(
        "DELETE FROM alert_deliveries WHERE delivered = ? AND run_id <= ?", [(0, last_old), (1, last_old_version)]
    )
    dropped = sum(
        connection.execute(f"DELETE FROM {table} WHERE run_id <= ?", (run_id,)).rowcount
        for table, run_id in {"fetches": last_old, "changes": last_old_version}.items()
    )
    if dropped:
        drop_unused_bodies(connection)
        url_table.drop_lost(connection, last_old)


def _last_old_run(connection: sqlite3.Connection, keep_days: float, current_run_id: int) -> int:
    """The id of the last run that is older than `keep_days`, or 0 if there is none.

    One run under a wrong clock, ahead or behind, must not make the others look old. So ages are counted from the run
    before this one, and a run that follows a recent one is never old.
    """
    earlier = "SELECT id, updated_at FROM runs WHERE id < ? ORDER BY id"
    previous = connection.execute(f"{earlier} DESC LIMIT 1", (current_run_id,)).fetchone()
    present = min(now(), previous[1]) if previous else now()
    cutoff = stamp(datetime.fromisoformat(present) - timedelta(days=min(keep_days, MAX_DAYS)))
    if keep_days >= WHOLE_DAYS:
        cutoff = cutoff[:10]
    last_old = 0
    for run_id, updated_at in connection.execute(earlier, (current_run_id,)).fetchall():
        if updated_at <= cutoff:
            last_old = run_id
        elif updated_at <= present:
            break
    return last_old


def drop_unused_bodies(connection: sqlite3.Connection) -> None:
    connection.execute(
        """DELETE FROM bodies
           WHERE NOT EXISTS (SELECT 1 FROM urls WHERE body_id = bodies.id)
             AND id NOT IN (SELECT latest_body_id FROM urls
                            WHERE latest_body_id IS NOT body_id AND latest_body_id IS NOT NULL)
             AND id NOT IN (SELECT body_id FROM fetches WHERE body_id IS NOT NULL)
             AND id NOT IN (SELECT body_id FROM parse_queue CROSS JOIN drafts USING (url_id))"""
    )
