"""Each site's part in its last run, which may have crawled other sites too."""

from __future__ import annotations

import sqlite3
from collections import defaultdict

from siteseek.crawldb.rows import Row

_COUNTS = ("fetches", "bytes", "queued", "new", "changed", "unchanged", "removed", "failed", "indexed")

# A run is named after its sites, so the row of one that has a site's own name holds that site's counts already.
_SHARING = """WITH sharing (site_id, run_id) AS MATERIALIZED (
    SELECT sites.id, runs.id FROM sites JOIN runs ON runs.id = last_run_id WHERE runs.name != sites.name)"""
# Each query gives a site's id, the name of a count, and its value.
_QUERIES = (
    """SELECT site_id, change, count(*) FROM changes CROSS JOIN urls ON urls.id = url_id
       WHERE run_id IN (SELECT run_id FROM sharing) AND (+site_id, +run_id) IN sharing GROUP BY 1, 2""",
    """SELECT site_id, iif(error IS NULL, 'unchanged', 'failed'), count(*) FROM sharing CROSS JOIN urls USING (site_id)
       WHERE visited_run_id = run_id AND role = 'page' AND (error IS NOT NULL
             OR EXISTS (SELECT 1 FROM pages WHERE id = urls.id)
                AND NOT EXISTS (SELECT 1 FROM changes WHERE changes.run_id = sharing.run_id AND url_id = urls.id))
       GROUP BY 1, 2""",
    """, requests AS MATERIALIZED (
           SELECT site_id, count(*) AS fetches, sum(size) AS bytes FROM fetches CROSS JOIN urls ON urls.id = url_id
           WHERE run_id IN (SELECT run_id FROM sharing) AND (+site_id, +run_id) IN sharing GROUP BY 1)
       SELECT site_id, 'fetches', fetches FROM requests UNION ALL SELECT site_id, 'bytes', bytes FROM requests""",
    "SELECT site_id, 'queued', count(*) FROM frontier WHERE site_id IN (SELECT site_id FROM sharing) GROUP BY 1",
    """SELECT site_id, 'indexed', count(*) FROM sharing CROSS JOIN urls USING (site_id)
       WHERE EXISTS (SELECT 1 FROM pages WHERE id = urls.id) GROUP BY 1""",
)


def own_counts(connection: sqlite3.Connection) -> dict[int, Row]:
    """By site id, the counts that replace those of its last run's row. They are empty if it had the run to itself."""
    counts: dict[int, Row] = defaultdict(dict)
    for (site_id,) in connection.execute(f"{_SHARING} SELECT site_id FROM sharing"):
        counts[site_id] = dict.fromkeys(_COUNTS, 0)
    for query in _QUERIES if counts else ():
        for site_id, name, count in connection.execute(f"{_SHARING} {query}"):
            counts[site_id][name] = count
    return counts
