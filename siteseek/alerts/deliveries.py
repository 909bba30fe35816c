"""The record of each message that was sent or that failed."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Collection, Iterator

from siteseek.alerts.messages import Message, subject_of
from siteseek.crawldb.bulk import to_json
from siteseek.crawldb.rows import Row, rows
from siteseek.crawldb.times import now


def record(
    connection: sqlite3.Connection, channel: str, service: str, message: Message, *, delivered: bool, error: str | None
) -> None:
    """A mail that only some recipients got is delivered, and has an error too."""
    urls = to_json([hit["url"] for hit in message["hits"]])
    connection.execute(
        """INSERT INTO alert_deliveries (run_id, at, alert, channel, service, subject, urls, delivered, error)
           VALUES ((SELECT max(id) FROM runs), ?, ?, ?, ?, ?, ?, ?, ?)""",
        (now(), message["alert"], channel, service, subject_of(message), urls, delivered, error),
    )


def list_deliveries(
    connection: sqlite3.Connection, alerts: Collection[str] = (), *, only_failed: bool = False
) -> Iterator[Row]:
    """The deliveries of the named alerts, or of all if none is named, newest first."""
    found = rows(
        connection,
        """SELECT at, alert, channel, service, subject, urls, delivered, error, run_id AS run FROM alert_deliveries
           WHERE (?1 = '[]' OR alert IN (SELECT value FROM json_each(?1))) AND (NOT ?2 OR error IS NOT NULL)
           ORDER BY id DESC""",
        (to_json(list(alerts)), only_failed),
    )
    return (row | {"urls": json.loads(row["urls"]), "delivered": bool(row["delivered"])} for row in found)
