"""Every write to `urls`, so that the ways in which a URL's state can change are read in one place.

A crawl moves a URL from `queued` to whatever its visit showed, and saves whole batches of columns. Every other
change has a function of its own here. `ids` is always SQL that selects ids, such as a temporary table's.
"""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable, Mapping, Sequence

from siteseek.crawldb.bulk import to_json
from siteseek.crawldb.times import now

_NO_VALIDATORS = "etag = NULL, last_modified = NULL, revisit_at = NULL"
_NO_ERROR = "error = NULL, failing_since_run_id = NULL"
_NOT_CRAWLED = f"""reason = NULL, detail = NULL, reached_run_id = NULL, visited_run_id = NULL, headers = NULL,
                   {_NO_ERROR}, {_NO_VALIDATORS}"""
_LISTED = "(SELECT value FROM json_each(?))"


# A crawl


def save_paths(connection: sqlite3.Connection, names: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Add or update rows. The first three columns are the id, URL and host, which never change."""
    connection.execute(
        f"""INSERT INTO urls ({", ".join(names)})
            SELECT {", ".join(f"json_extract(value, '$[{n}]')" for n in range(len(names)))} FROM json_each(?) WHERE true
            ON CONFLICT (id) DO UPDATE SET {", ".join(f"{name} = excluded.{name}" for name in names[3:])}""",
        (to_json(rows),),
    )


def save_answers(connection: sqlite3.Connection, names: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Update rows. The first column is the id."""
    changes = ", ".join(f"{name} = json_extract(value, '$[{n}]')" for n, name in enumerate(names) if n)
    connection.execute(
        f"UPDATE urls SET {changes} FROM json_each(?) WHERE urls.id = json_extract(value, '$[0]')", (to_json(rows),)
    )


def forget_validators(connection: sqlite3.Connection, condition: str, values: Sequence[object]) -> None:
    """The next run fetches these URLs whole, where a 304 would have done."""
    connection.execute(f"UPDATE urls SET {_NO_VALIDATORS} WHERE {condition}", values)


def mark_absent(connection: sqlite3.Connection, site_id: int, first_run_id: int) -> None:
    """After a complete pass: mark for removal the pages that it never reached, or reached and skipped."""
    no_page = f"latest_body_id = NULL, {_NO_ERROR}, {_NO_VALIDATORS}"
    ours = "site_id = ?1 AND state NOT IN ('imported', 'forgotten') AND reason IS NOT 'other_shard'"
    connection.execute(
        f"""UPDATE urls SET state = 'unreached', reason = NULL, detail = NULL, {no_page}
            WHERE {ours} AND reached_run_id < ?2 AND state != 'unreached'""",
        (site_id, first_run_id),
    )
    connection.execute(
        f"""UPDATE urls SET state = 'skipped', {no_page}
            WHERE {ours} AND reason IS NOT NULL AND visited_run_id < ?2
              AND (state != 'skipped' OR error IS NOT NULL)""",
        (site_id, first_run_id),
    )


def publish_bodies(connection: sqlite3.Connection, site_id: int, *, hold_losses: bool, error_body_id: int) -> None:
    """Make the latest bodies the searchable ones. A loss is no body at all, or the one that replaced many."""
    connection.execute(
        """UPDATE urls SET body_id = latest_body_id WHERE site_id = ?1 AND latest_body_id IS NOT body_id
           AND NOT (?2 AND coalesce(latest_body_id, ?3) = ?3)""",
        (site_id, hold_losses, error_body_id),
    )


# An import


def mark_imported(connection: sqlite3.Connection, hosts_by_url: Mapping[str, str]) -> dict[str, int]:
    """Returns the ids by URL. A forgotten URL is left out."""
    rows = connection.execute(
        f"""INSERT INTO urls (url, host, state, first_fetched_at, fetched_at)
            SELECT key, value, 'imported', ?1, ?1 FROM json_each(?2) WHERE true
            ON CONFLICT (url) DO UPDATE SET
                state = 'imported', role = 'page', site_id = NULL, depth = 0, off_topic_hops = 0, via_id = NULL,
                status = NULL, fetched_at = ?1, first_fetched_at = coalesce(first_fetched_at, ?1), {_NOT_CRAWLED}
            WHERE state != 'forgotten'
            RETURNING url, id""",
        (now(), to_json(hosts_by_url)),
    )
    return dict(rows)


def set_imported_body(
    connection: sqlite3.Connection, url_id: int, body_id: int | None, status: int | None, headers: str, fetched_at: str
) -> None:
    connection.execute(
        """UPDATE urls SET body_id = ?1, latest_body_id = ?1, status = ?2, headers = ?3, fetched_at = ?4,
               first_fetched_at = min(first_fetched_at, ?4) WHERE id = ?5""",
        (body_id, status, headers, fetched_at, url_id),
    )


def clear_bodies(connection: sqlite3.Connection, url_ids: Iterable[int]) -> None:
    connection.execute(
        f"""UPDATE urls SET body_id = NULL, latest_body_id = NULL
            WHERE id IN {_LISTED} AND coalesce(body_id, latest_body_id) IS NOT NULL""",
        (to_json(list(url_ids)),),
    )


# Upkeep


def mark_forgotten(connection: sqlite3.Connection, ids: str) -> None:
    connection.execute(
        f"UPDATE urls SET state = 'forgotten', body_id = NULL, latest_body_id = NULL, {_NOT_CRAWLED} WHERE id IN {ids}"
    )


def unmark_forgotten(connection: sqlite3.Connection, ids: str) -> None:
    connection.execute(f"UPDATE urls SET state = 'unreached' WHERE id IN {ids}")


def drop_lost(connection: sqlite3.Connection, last_old_run_id: int) -> None:
    """URLs that nothing has linked to for all that time, such as those with a build number in them."""
    lost = connection.execute(
        """DELETE FROM urls WHERE coalesce(reached_run_id, 0) <= ? AND body_id IS NULL
             AND (state = 'unreached' OR reason = 'nofollow')
             AND NOT EXISTS (SELECT 1 FROM links WHERE to_id = urls.id)
             AND NOT EXISTS (SELECT 1 FROM links WHERE from_id = urls.id)
             AND NOT EXISTS (SELECT 1 FROM fetches WHERE url_id = urls.id)
             AND NOT EXISTS (SELECT 1 FROM changes WHERE url_id = urls.id)
             AND id NOT IN (SELECT url_id FROM drafts) AND id NOT IN (SELECT id FROM pages)
             AND id NOT IN (SELECT url_id FROM index_queue) AND id NOT IN (SELECT from_id FROM outbox)""",
        (last_old_run_id,),
    )
    if lost.rowcount:
        connection.execute("UPDATE urls SET via_id = NULL WHERE via_id NOT IN (SELECT id FROM urls)")
