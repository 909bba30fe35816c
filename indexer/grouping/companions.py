"""The URLs that hold the same article as a page: the other parts of its series, and its print copies.

They are looked up in the tables, since the index has no later parts, unfetched URLs or removed pages.
"""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Collection

from siteseek.indexer.grouping.keys import Mark, group_keys

_IDS = "(SELECT value FROM json_each(?))"

# A later part has the title of its article's page, and a removed page the one that it last had.
_TITLE = """coalesce(
    pages.title,
    (SELECT title FROM drafts JOIN drafts AS other USING (series) JOIN pages AS first ON first.id = other.url_id
     WHERE drafts.url_id = urls.id),
    (SELECT old_title FROM changes WHERE url_id = urls.id ORDER BY run_id DESC LIMIT 1))"""
_FACTS = f"SELECT id, urls.url, coalesce(canonical, ''), {_TITLE} FROM urls LEFT JOIN pages USING (id)"


def companions_of(connection: sqlite3.Connection, url_ids: Collection[int]) -> dict[int, int]:
    """Maps each companion outside `url_ids` to the URL in `url_ids` that it belongs to."""
    owners = {url_id: url_id for url_id in url_ids}
    # A part can have a print copy, and a print copy can have parts.
    for find in (other_parts, _print_copies, other_parts):
        for companion, of in find(connection, list(owners)):
            owners.setdefault(companion, owners[of])
    return {companion: owner for companion, owner in owners.items() if companion != owner}


def article_of(connection: sqlite3.Connection, url_id: int) -> int | None:
    """The id of the page that holds a series' joined text, or None if the URL is not a later part of a series."""
    found = connection.execute(
        """SELECT pages.id FROM drafts AS own JOIN drafts AS other USING (series) JOIN pages ON pages.id = other.url_id
           WHERE own.url_id = ?1 AND NOT EXISTS (SELECT 1 FROM pages WHERE id = ?1)""",
        (url_id,),
    ).fetchone()
    return int(found[0]) if found else None


def other_parts(connection: sqlite3.Connection, url_ids: list[int]) -> list[tuple[int, int]]:
    """(part id, given URL id) for every part of these URLs' series, in part order."""
    return connection.execute(
        f"""SELECT other.url_id, own.url_id FROM drafts AS own JOIN drafts AS other USING (series)
            WHERE own.url_id IN {_IDS} ORDER BY other.part""",
        (json.dumps(url_ids),),
    ).fetchall()


def _print_copies(connection: sqlite3.Connection, url_ids: list[int]) -> list[tuple[int, int]]:
    """(copy id, original id) pairs. A print copy has the page's title, and its address or a canonical link to it."""
    originals = {
        keys.canonical: url_id
        for url_id, url, _, title in connection.execute(f"{_FACTS} WHERE id IN {_IDS}", (json.dumps(url_ids),))
        for one_title in (title or "", "")
        if (keys := group_keys(url, "", one_title, "")).mark != Mark.PRINT
    }
    copies = []
    for url_id, url, canonical, title in connection.execute(
        f"{_FACTS} WHERE urls.url LIKE '%print%' AND state != 'forgotten'"
    ):
        # With no title to go by, `?print=1` still marks a copy, while `/docs/print` may be a page about printing.
        if title or "print" in url.partition("?")[2]:
            for named in {"", canonical}:
                keys = group_keys(url, named, title or "", "")
                if keys.mark == Mark.PRINT and keys.canonical in originals:
                    copies.append((url_id, originals[keys.canonical]))
    return copies
