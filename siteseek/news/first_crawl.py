"""Which URLs are a site's archive: old pages that are new to us only because we have just begun to crawl there.

A seed is in the archive, and so is every URL that an archive URL links to when it is first fetched. The result is
therefore the same whether a first crawl takes one run or many, and whether a site, a seed or a wider scope was added.
"""

from __future__ import annotations

import sqlite3
from collections import defaultdict

from siteseek.crawldb.bulk import to_json
from siteseek.crawldb.rows import column

_PAGES = "(SELECT value FROM json_each(:pages))"
_RULES = "coalesce(scope_rules, '') || coalesce(content_rules, '')"
# Out-of-scope URLs are not remembered as archive: they may be news to another site that has not found them yet.
_IS_UNREAD = """(state IN ('queued', 'failed') OR state = 'gone' AND via_id IS NULL
                 OR state = 'skipped' AND reason IN ('robots', 'too_deep'))"""


def take_archive(
    connection: sqlite3.Connection, known_url_id: int, judged_run_id: int, new_page_ids: list[int]
) -> set[int]:
    """Return the ids of the archive's URLs, and store those that are not fetched yet for the next call.

    URLs with an id above `known_url_id` were first seen since the last call.
    """
    values = {"known": known_url_id, "pages": to_json(new_page_ids)}
    children: dict[int | None, list[int]] = defaultdict(list)
    for url_id, via_id in connection.execute(
        # Seeds have no `via_id`. Nor has a URL that its own site's crawl never reached, so those are left out.
        f"SELECT id, via_id FROM urls WHERE (id > :known OR id IN {_PAGES}) AND coalesce(via_id, reached_run_id)",
        values,
    ):
        children[via_id].append(url_id)
    was_missing = dict(connection.execute("SELECT url_id, was_missing FROM unread_archive"))
    archive = [
        *children.pop(None, ()),
        *was_missing,
        *_newly_in_scope(connection, values),
        *_resurfaced_entries(connection, judged_run_id),
    ]
    for url_id in archive:  # a breadth-first walk, so the list grows during the loop
        archive += children.pop(url_id, ())
    connection.execute("DELETE FROM unread_archive")
    connection.execute(
        f"""INSERT INTO unread_archive (url_id, was_missing)
            SELECT id, state = 'gone' FROM urls WHERE id IN (SELECT value FROM json_each(?)) AND {_IS_UNREAD}""",
        (to_json(archive),),
    )
    connection.execute(f"UPDATE sites SET judged_rules = {_RULES} WHERE pass_run_id IS NOT NULL AND NOT pass_open")
    return {url_id for url_id in archive if not was_missing.get(url_id)}


def _newly_in_scope(connection: sqlite3.Connection, values: dict[str, object]) -> list[int]:
    """Every URL of a new site, and the known URLs that a change of a site's settings has brought into scope."""
    return column(
        connection,
        f"""SELECT urls.id FROM sites CROSS JOIN urls ON site_id = sites.id
            WHERE judged_rules IS NOT {_RULES} AND (judged_rules IS NULL OR urls.id <= :known
                AND (urls.id IN {_PAGES} OR state = 'queued' AND first_fetched_at IS NULL))""",
        values,
    )


def _resurfaced_entries(connection: sqlite3.Connection, judged_run_id: int) -> list[int]:
    """Old entries that reappeared in a feed or list as newer ones were deleted, unless another site has them as new."""
    return column(
        connection,
        """SELECT url_id FROM entries AS old WHERE slid_in AND run_id > ?
             AND NOT EXISTS (SELECT 1 FROM entries WHERE url_id = old.url_id AND NOT slid_in)""",
        (judged_run_id,),
    )


def is_first_import(connection: sqlite3.Connection, run_id: int) -> bool:
    """Imported pages have no seeds, so the first import that adds any page counts as their first crawl."""
    earlier = "SELECT 1 FROM runs WHERE id < ? AND command = 'import' AND new LIMIT 1"
    return not column(connection, earlier, (run_id,))
