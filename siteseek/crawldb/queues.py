"""The queues of work between stages. Triggers fill them: see schema/1_queues.sql."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Iterable
from typing import Literal

Queue = Literal["parse_queue", "page_queue", "index_queue", "link_queue", "vector_queue"]
Ticket = tuple[int, int]  # a URL's id, and how often it has been queued again


def waiting(connection: sqlite3.Connection, queue: Queue, after_id: int, limit: int) -> list[Ticket]:
    sql = f"SELECT url_id, ticket FROM {queue} WHERE url_id > ? ORDER BY url_id LIMIT ?"
    return connection.execute(sql, (after_id, limit)).fetchall()


def served(connection: sqlite3.Connection, queue: Queue, tickets: Iterable[Ticket]) -> None:
    """Dequeue the tickets, in the transaction that stores their output. A URL queued again meanwhile stays."""
    connection.execute(
        f"""DELETE FROM {queue} WHERE url_id IN (
                SELECT url_id FROM json_each(?) JOIN {queue} ON url_id = json_extract(value, '$[0]')
                WHERE ticket = json_extract(value, '$[1]'))""",
        (json.dumps(list(tickets)),),
    )


def enqueue(connection: sqlite3.Connection, queue: Queue, url_ids: Iterable[int]) -> None:
    connection.execute(
        f"""INSERT INTO {queue} (url_id) SELECT value FROM json_each(?) WHERE true
            ON CONFLICT DO UPDATE SET ticket = ticket + 1""",
        (json.dumps(list(url_ids)),),
    )
