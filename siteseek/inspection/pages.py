"""Lists of pages, or of URLs in any state."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator

from siteseek.crawldb.rows import Row, rows
from siteseek.selection import Filter

ORDERS = {
    "url": "urls.url",
    "depth": "depth, urls.url",
    "published": "published DESC, urls.url",
    "characters": "length(text), urls.url",
}


def list_pages(
    connection: sqlite3.Connection, chosen: Filter, sort: str = "url", limit: int | None = None, offset: int = 0
) -> Iterator[Row]:
    condition, values = chosen.as_sql(connection)
    join = "CROSS JOIN" if chosen.is_of_pages else "LEFT JOIN"
    return rows(
        connection,
        f"""SELECT urls.url, title, state, coalesce(reason, error) AS reason, status, depth, published,
                   length(text) AS characters, fetched_at
            FROM urls {join} pages USING (id) WHERE role != 'robots' AND {condition}
            ORDER BY {ORDERS[sort]} LIMIT :limit OFFSET :offset""",
        values | {"limit": -1 if limit is None else limit, "offset": offset},
    )
