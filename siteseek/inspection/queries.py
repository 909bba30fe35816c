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
from siteseek.searcher.query.nodes import Filter
from siteseek.searcher.query.syntax import parse
from siteseek.searcher.tuning.log_file import read_only_uri
from siteseek.searcher.tuning.query_log import query_key, query_log_path

Chosen = Literal["all", "no-hits", "no-clicks"]

COLUMNS = ("query", "searches", "hits", "clicks", "last_at", "filter")
_OPTION_NAMES = {"site": "site", "path": "path", "lang": "language"}
_CONDITIONS = {"all": "true", "no-hits": "hits = 0", "no-clicks": "hits > 0 AND clicks = 0"}


def filter_options(written: str) -> dict[str, str]:
    """A row's `filter`, as the keywords of a search."""
    filters = [node for node in parse(written) if isinstance(node, Filter) and node.name in _OPTION_NAMES]
    return {_OPTION_NAMES[one.name]: str(one.value) for one in filters}


def top_queries(database: Path, chosen: Chosen, since: datetime | None, limit: int, offset: int = 0) -> list[Row]:
    """The commonest queries first, ignoring case, with a row for each filter. `hits` is the last search's total."""
    path = query_log_path(database).absolute()
    if not path.exists():
        return []
    try:
        with closing(sqlite3.connect(read_only_uri(path), uri=True)) as connection:
            connection.create_function("key_of", 1, query_key, deterministic=True)
            has_filters = connection.execute("SELECT 1 FROM pragma_table_info('queries') WHERE name = 'filter'")
            filter_of = "filter" if has_filters.fetchone() else "''"  # reading must not migrate an older log
            found = rows(
                connection,
                f"""WITH asked AS (SELECT key_of(query) AS key, {filter_of} AS filter, count(*) AS searches,
                                          max(id), total, at
                                   FROM queries WHERE at >= :since GROUP BY 1, 2 HAVING key != ''),
                         clicked AS (SELECT query AS key, {filter_of} AS filter, count(*) AS n
                                     FROM clicks WHERE at >= :since GROUP BY 1, 2)
                    SELECT key AS query, searches, total AS hits, coalesce(n, 0) AS clicks, at AS last_at, filter
                    FROM asked LEFT JOIN clicked USING (key, filter) WHERE {_CONDITIONS[chosen]}
                    ORDER BY searches DESC, key, filter LIMIT :limit OFFSET :offset""",
                {"since": stamp(since) if since else "", "limit": limit, "offset": offset},
            )
            return list(found)
    except sqlite3.Error as error:
        raise SiteseekError(f"Cannot read the query log {path}: {error}.") from None
