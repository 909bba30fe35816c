"""What has yet to be delivered. A row goes only after its delivery, so a kill can repeat a message but not lose it."""

from __future__ import annotations

import json
import logging
import sqlite3
from collections.abc import Iterator, Mapping

from siteseek.alerts.channels import Message, send
from siteseek.alerts.settings import AlertSettings
from siteseek.crawldb.bulk import to_json
from siteseek.crawldb.connections import Database
from siteseek.crawldb.errors import SiteseekError
from siteseek.crawldb.times import now

log = logging.getLogger("siteseek")

HITS_PER_MESSAGE = 20


def enqueue(connection: sqlite3.Connection, name: str, alert: AlertSettings, url_id: int | None, item: object) -> None:
    """The item is a hit, or with no `url_id` the text of a problem."""
    connection.executemany(
        "INSERT INTO alert_outbox (alert, channel, url_id, message) VALUES (?, ?, ?, ?)",
        [(name, channel, url_id, to_json(item)) for channel in alert.channels],
    )


def deliver(db: Database, name: str, alert: AlertSettings) -> None:
    """A channel that fails keeps its rows for the next job."""
    errors = []
    for channel, url in alert.channels.items():
        try:
            for ids, message in _messages(db, name, channel):
                send(channel, url, message)
                with db.write() as connection:
                    connection.executemany("DELETE FROM alert_outbox WHERE id = ?", [(one,) for one in ids])
                    connection.execute("UPDATE alerts SET delivered_at = ? WHERE name = ?", (now(), name))
        except SiteseekError as error:
            errors.append(f"{channel}: {str(error).rstrip('.')}")
            log.warning('The alert "%s" was not delivered to its %s. The next run tries again.', name, errors[-1])
    with db.write() as connection:
        connection.execute("UPDATE alerts SET error = ? WHERE name = ?", ("; ".join(errors) or None, name))
        connection.execute(
            "DELETE FROM alert_outbox WHERE alert = ? AND channel NOT IN (SELECT value FROM json_each(?))",
            (name, to_json(list(alert.channels))),
        )


def _messages(db: Database, name: str, channel: str) -> Iterator[tuple[list[int], Message]]:
    with db.read() as connection:
        rows = connection.execute(
            "SELECT id, url_id, message FROM alert_outbox WHERE alert = ? AND channel = ? ORDER BY id", (name, channel)
        ).fetchall()
    hits = {row_id: json.loads(item) for row_id, url_id, item in rows if url_id}
    for start in range(0, len(hits), HITS_PER_MESSAGE):
        ids = list(hits)[start : start + HITS_PER_MESSAGE]
        yield ids, {"alert": name, "hits": [hits[one] for one in ids]}
    for row_id, url_id, item in rows:
        if not url_id:
            yield [row_id], {"alert": name, "hits": [], "problem": json.loads(item)}


def list_alerts(connection: sqlite3.Connection, alerts: Mapping[str, AlertSettings]) -> Iterator[dict[str, object]]:
    for name, alert in alerts.items():
        state = connection.execute(
            """SELECT (SELECT count(*) FROM alert_matches WHERE alert = ?1),
                      (SELECT count(DISTINCT message) FROM alert_outbox WHERE alert = ?1), max(delivered_at), max(error)
               FROM alerts WHERE name = ?1""",
            (name,),
        ).fetchone()
        names = ("matched", "waiting", "delivered_at", "error")
        yield {
            "name": name,
            "query": alert.query,
            "channels": list(alert.channels),
            **dict(zip(names, state, strict=True)),
        }
