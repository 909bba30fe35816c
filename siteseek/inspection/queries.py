"""What visitors searched for, from the query log."""

from __future__ import annotations

import sqlite3
from contextlib import closing
from datetime import datetime
from pathlib import Path
from typing import Literal

from siteseek.crawldb.errors import SiteseekError
from siteseek.crawldb.rows import Row, rows
from siteseek.crawldb.times import stamp
from siteseek.searcher.tuning.query_log import query_key, query_log_path

Chosen = Literal["all", "no-hits", "no-clicks"]

COLUMNS = ("query", "searches", "hits", "clicks", "last_at")
_CONDITIONS = {"all": "true", "no-hits": "hits = 0", "no-clicks": "hits > 0 AND clicks = 0"}


def top_queries(database: Path, chosen: Chosen, since: datetime | None, limit: int, offset: int = 0) -> list[Row]:
    """Commonest first, whatever the letter case. `hits` is the total that a query had the last time."""
    path = query_log_path(database).absolute()
    if not path.exists():
        return []
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as connection:
            connection.create_function("key_of", 1, query_key, deterministic=True)
            found = rows(
                connection,
                f"""WITH asked AS (SELECT key_of(query) AS key, count(*) AS searches, max(id), total, at
                                   FROM queries WHERE at >= :since GROUP BY 1 HAVING key != ''),
                         clicked AS (SELECT query AS key, count(*) AS n FROM clicks WHERE at >= :since GROUP BY 1)
                    SELECT key AS query, searches, total AS hits, coalesce(n, 0) AS clicks, at AS last_at
                    FROM asked LEFT JOIN clicked USING (key) WHERE {_CONDITIONS[chosen]}
                    ORDER BY searches DESC, key LIMIT :limit OFFSET :offset""",
                {"since": stamp(since) if since else "", "limit": limit, "offset": offset},
            )
            return list(found)
    except sqlite3.Error as error:
        raise SiteseekError(f"Cannot read the query log {path}: {error}.") from None
