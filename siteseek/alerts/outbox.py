"""The queue of undelivered messages. A row is deleted only after delivery, so a kill may repeat one but loses none."""

from __future__ import annotations

import json
import logging
import sqlite3
from bisect import bisect
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import TYPE_CHECKING, Any, NamedTuple

from siteseek.alerts import deliveries
from siteseek.alerts.messages import Message
from siteseek.alerts.posting import PartlyDelivered, Refused
from siteseek.alerts.settings import AlertSettings
from siteseek.crawldb.bulk import to_json
from siteseek.crawldb.connections import Database
from siteseek.crawldb.errors import SiteseekError
from siteseek.crawldb.times import now

if TYPE_CHECKING:
    from siteseek.alerts.channels import Channel

log = logging.getLogger("siteseek")

MAX_REFUSED_IN_A_ROW = 3  # After this many single rows are refused in a row, the channel is assumed to be at fault.


class _Row(NamedTuple):
    id: int
    is_hit: bool
    item: Any


def enqueue(connection: sqlite3.Connection, name: str, alert: AlertSettings, url_id: int, hit: object) -> None:
    _insert(connection, name, alert.channels, url_id, hit)


def enqueue_problem(connection: sqlite3.Connection, name: str, channels: Iterable[str], fields: Message) -> None:
    """`fields` are those that the message has beside the alert's name."""
    connection.execute("INSERT OR IGNORE INTO alerts (name) VALUES (?)", (name,))
    _insert(connection, name, channels, None, fields)


def _insert(
    connection: sqlite3.Connection, name: str, channels: Iterable[str], url_id: int | None, item: object
) -> None:
    connection.executemany(
        "INSERT INTO alert_outbox (alert, channel, url_id, message) VALUES (?, ?, ?, ?)",
        [(name, channel, url_id, to_json(item)) for channel in channels],
    )


def deliver(db: Database, name: str, alert: AlertSettings, is_stopping: Callable[[], bool] = lambda: False) -> None:
    """Send an alert's waiting rows. They stay for the next job if a channel fails or the job is asked to stop.

    A stop does not wait for them, since keeping to a bot's rate limit can take minutes.
    """
    errors = []
    for channel, url in alert.channels.items():
        try:
            if rows := _waiting(db, name, channel):
                _Delivery(db, name, channel, is_stopping).send(url, rows)
        except SiteseekError as error:
            errors.append(f"{channel}: {str(error).rstrip('.')}")
            log.warning('The alert "%s" was not delivered to its %s. The next run tries again.', name, errors[-1])
    with db.write() as connection:
        connection.execute("UPDATE alerts SET error = ? WHERE name = ?", ("; ".join(errors) or None, name))
        connection.execute(
            "DELETE FROM alert_outbox WHERE alert = ? AND channel NOT IN (SELECT value FROM json_each(?))",
            (name, to_json(list(alert.channels))),
        )


def _waiting(db: Database, name: str, channel: str) -> list[_Row]:
    with db.read() as connection:
        rows = connection.execute(
            "SELECT id, url_id, message FROM alert_outbox WHERE alert = ? AND channel = ? ORDER BY id", (name, channel)
        )
        return [_Row(row_id, url_id is not None, json.loads(item)) for row_id, url_id, item in rows]


@dataclass
class _Delivery:
    """Sends one alert's rows to one of its channels, and records each attempt."""

    db: Database
    alert: str
    channel_name: str
    is_stopping: Callable[[], bool]
    service: str = ""

    def send(self, url: str, rows: list[_Row]) -> None:
        from siteseek.alerts.channels import open_channel  # most runs send nothing

        try:
            channel = open_channel(self.channel_name, url)
        except SiteseekError as error:
            self._record(rows[:1], error, delivered=False)
            raise
        self.service = channel.service
        self._send_rows(channel, rows)

    def _send_rows(self, channel: Channel, rows: list[_Row]) -> None:
        """Halve a refused batch, since its size or one hit may be the cause. A row that is refused alone is requeued
        last.
        """
        most, refusal, refused_in_a_row = channel.max_hits, None, 0
        while rows and refused_in_a_row < MAX_REFUSED_IN_A_ROW and not self.is_stopping():
            batch = _first_batch(self.alert, channel, rows[:most])
            try:
                self._send_batch(channel, batch)
            except Refused as error:
                if len(batch) > 1:
                    most = len(batch) // 2
                    continue
                _move_to_back(self.db, batch[0])
                refusal, refused_in_a_row = error, refused_in_a_row + 1
            else:
                most, refused_in_a_row = min(most + 1, channel.max_hits), 0
            rows = rows[len(batch) :]
        if refusal:
            raise refusal

    def _send_batch(self, channel: Channel, batch: Sequence[_Row]) -> None:
        try:
            channel.send(_message(self.alert, batch))
        except PartlyDelivered as error:
            log.warning('The alert "%s" did not reach all of its %s: %s.', self.alert, self.channel_name, error)
            self._record(batch, error, delivered=True)
        except SiteseekError as error:
            self._record(batch, error, delivered=False)
            raise
        else:
            self._record(batch, None, delivered=True)

    def _record(self, batch: Sequence[_Row], error: SiteseekError | None, *, delivered: bool) -> None:
        message, cause = _message(self.alert, batch), str(error) if error else None
        with self.db.write() as connection:
            deliveries.record(connection, self.channel_name, self.service, message, delivered=delivered, error=cause)
            if delivered:
                connection.executemany("DELETE FROM alert_outbox WHERE id = ?", [(row.id,) for row in batch])
                connection.execute("UPDATE alerts SET delivered_at = ? WHERE name = ?", (now(), self.alert))


def _first_batch(name: str, channel: Channel, rows: Sequence[_Row]) -> Sequence[_Row]:
    """As many hits as fit in a message, and at least one row. A problem goes alone."""
    hits = list(takewhile(lambda row: row.is_hit, rows))
    count = bisect(range(1, len(hits) + 1), False, key=lambda count: not channel.fits(_message(name, hits[:count])))
    return rows[: max(count, 1)]


def _message(name: str, batch: Sequence[_Row]) -> Message:
    if batch[0].is_hit:
        return {"alert": name, "hits": [row.item for row in batch]}
    return {"alert": name, "hits": [], **batch[0].item}


def _move_to_back(db: Database, row: _Row) -> None:
    with db.write() as connection:
        connection.execute("UPDATE alert_outbox SET id = (SELECT max(id) + 1 FROM alert_outbox) WHERE id = ?", [row.id])


def list_alerts(connection: sqlite3.Connection, alerts: Mapping[str, AlertSettings]) -> Iterator[dict[str, object]]:
    for name, alert in alerts.items():
        state = connection.execute(
            """SELECT (SELECT count(*) FROM alert_matches WHERE alert = ?1),
                      (SELECT count(DISTINCT message) FROM alert_outbox WHERE alert = ?1)
                      + (SELECT count(*) FROM alert_digests WHERE alert = ?1), max(delivered_at), max(error)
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
