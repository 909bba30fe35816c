"""Every write to `urls`, so that the ways in which a URL's state can change are read in one place.

A crawl moves a URL from `queued` to whatever its visit showed, and saves whole batches of columns. Every other
change has a function of its own here. `ids` is always SQL that selects ids, such as a temporary table's.
"""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable, Mapping, Sequence

from siteseek.crawldb.bulk import to_json
from siteseek.crawldb.times import now

Row = Sequence[object]

_NO_VALIDATORS = "etag = NULL, last_modified = NULL, resources = NULL, revisit_at = NULL"
_REFETCH = f"{_NO_VALIDATORS}, revisit_reason = 'refetch'"
_NO_ERROR = "error = NULL, failing_since_run_id = NULL"
_NOT_CRAWLED = f"""reason = NULL, detail = NULL, reached_run_id = NULL, visited_run_id = NULL, headers = NULL,
                   reach = NULL, recheck = NULL, fate = NULL, hold = NULL, {_NO_ERROR}, {_REFETCH}"""
_NO_PAGE = f"latest_body_id = NULL, {_NO_ERROR}, {_REFETCH}"
_LISTED = "(SELECT value FROM json_each(?))"
# It was linked until the run before this one. A visit that made no request must not pass for its last check.
_PATH_LOST = """reach = iif(reach IS NULL, NULL, 'lost'),
    reached_run_id = iif(reach = 'lost', reached_run_id, max(reached_run_id, :run - 1)),
    visited_run_id = iif(visited_run_id = :run AND revisit_at IS NOT NULL,
                         (SELECT max(pass_run_id - 1, 1) FROM sites WHERE id = site_id), visited_run_id)"""
# With its page removed, it leads nowhere. ?2 is the run that began the pass.
_IS_DEAD = """body_id IS NULL AND (state = 'unreached'
    OR state = 'skipped' AND (reach = 'left_out' OR reach = 'lost' AND coalesce(visited_run_id, 0) < ?2))"""


# A crawl


def save_paths(connection: sqlite3.Connection, names: Sequence[str], rows: Sequence[Row]) -> None:
    """Add or update rows. The first three columns are the id, URL and host, which never change."""
    connection.execute(
        f"""INSERT INTO urls ({", ".join(names)})
            SELECT {", ".join(f"json_extract(value, '$[{n}]')" for n in range(len(names)))} FROM json_each(?) WHERE true
            ON CONFLICT (id) DO UPDATE SET {", ".join(f"{name} = excluded.{name}" for name in names[3:])}""",
        (to_json(rows),),
    )


def save_answers(connection: sqlite3.Connection, names: Sequence[str], rows: Sequence[Row]) -> None:
    """Update rows. The first column is the id."""
    changes = ", ".join(f"{name} = json_extract(value, '$[{n}]')" for n, name in enumerate(names) if n)
    connection.execute(
        f"UPDATE urls SET {changes} FROM json_each(?) WHERE urls.id = json_extract(value, '$[0]')", (to_json(rows),)
    )


def save_changes(
    connection: sqlite3.Connection, names: Sequence[str], before: Sequence[Row], after: Sequence[Row]
) -> None:
    """Update rows, but only the columns that have changed in any: SQLite rewrites each index that has a named one.

    The first column is the id.
    """
    old, new = (dict(zip(names, zip(*rows, strict=True), strict=False)) for rows in (before, after))
    if changed := [name for name in new if new[name] != old[name]]:
        save_answers(connection, ["id", *changed], list(zip(new["id"], *map(new.__getitem__, changed), strict=True)))


def forget_validators(connection: sqlite3.Connection, condition: str, values: Sequence[object]) -> None:
    """The next run fetches these URLs whole, where a 304 would have done."""
    connection.execute(f"UPDATE urls SET {_REFETCH} WHERE {condition}", values)


def make_due(connection: sqlite3.Connection, url_ids: Iterable[int], reason: str) -> None:
    """End the waits of these URLs."""
    connection.execute(
        f"UPDATE urls SET revisit_at = NULL, revisit_reason = ? WHERE id IN {_LISTED} AND revisit_at IS NOT NULL",
        (reason, to_json(list(url_ids))),
    )


def refetch_now(connection: sqlite3.Connection, url_ids: Iterable[int], reason: str) -> None:
    """Those of these URLs that were fetched before are fetched whole, even if this pass has visited them."""
    connection.execute(
        f"UPDATE urls SET {_NO_VALIDATORS}, revisit_reason = ? WHERE id IN {_LISTED} AND fetched_at IS NOT NULL",
        (reason, to_json(list(url_ids))),
    )


def set_listed_prefixes(connection: sqlite3.Connection, url_ids: Iterable[int], prefixes: str | None) -> None:
    connection.execute(f"UPDATE urls SET listed_prefixes = ? WHERE id IN {_LISTED}", (prefixes, to_json(list(url_ids))))


def reconsider_waits(connection: sqlite3.Connection, site_id: int) -> None:
    connection.execute("UPDATE urls SET revisit_reason = NULL WHERE site_id = ? AND revisit_at IS NOT NULL", (site_id,))


def shorten_waits(connection: sqlite3.Connection, site_id: int, since_run_id: int, factor: float, least: float) -> None:
    """Of the pages whose text the site has changed."""
    connection.execute(
        """UPDATE urls SET revisit_seconds = max(revisit_seconds * ?3, ?4),
               revisit_reason = iif(revisit_at IS NULL, revisit_reason, NULL)
           WHERE id IN (SELECT url_id FROM changes WHERE run_id >= ?2 AND change = 'changed' AND NOT by_rules)
             AND +site_id = ?1""",
        (site_id, since_run_id, factor, least),
    )


def lose_paths_through(connection: sqlite3.Connection, run_id: int, url_ids: Iterable[int]) -> None:
    """The paths to these URLs, and all that go on from them."""
    connection.execute(
        f"""WITH RECURSIVE below (id) AS (
                SELECT value FROM json_each(:ids)
                UNION SELECT urls.id FROM below CROSS JOIN urls ON via_id = below.id WHERE reach != 'lost')
            UPDATE urls SET {_PATH_LOST}, recheck = 'path' WHERE id IN below""",
        {"run": run_id, "ids": to_json(list(url_ids))},
    )


def lose_paths_of_site(connection: sqlite3.Connection, run_id: int, site_id: int, first_run_id: int) -> None:
    """No link leads to a robots.txt, so one that the pass has read stays."""
    connection.execute(
        f"""UPDATE urls SET {_PATH_LOST}, recheck = 'fate'
            WHERE site_id = :site AND reach IS NOT NULL AND NOT (role = 'robots' AND visited_run_id >= :pass)""",
        {"run": run_id, "site": site_id, "pass": first_run_id},
    )


def recheck(connection: sqlite3.Connection, url_ids: Iterable[int], what: str) -> None:
    connection.execute(f"UPDATE urls SET recheck = ? WHERE id IN {_LISTED}", (what, to_json(list(url_ids))))


def end_rechecks(connection: sqlite3.Connection, site_id: int, first_run_id: int) -> list[int]:
    """After a complete pass. Those that are held, owed or undecided go on. Returns the ids of those that are dead."""
    rows = connection.execute(
        f"""UPDATE urls SET recheck = NULL WHERE site_id = ?1 AND recheck = 'fate' AND (
                {_IS_DEAD} OR coalesce(reach, 'wanted') = 'wanted' OR state = 'imported'
                OR state = 'kept' AND fate != 'undecided')
            RETURNING id, {_IS_DEAD}""",
        (site_id, first_run_id),
    )
    return [url_id for url_id, is_dead in rows if is_dead]


def mark_kept(connection: sqlite3.Connection, url_ids: Iterable[int], fate: str) -> None:
    """A page that has just lost its links is due at once. One that lies too deep counts as not reached."""
    connection.execute(
        f"""UPDATE urls SET state = 'kept', fate = ?, reason = NULL, detail = iif(reason IS NULL, detail, NULL),
                reach = 'lost', recheck = 'fate',
                revisit_at = iif(state = 'kept', revisit_at, NULL),
                revisit_reason = iif(state = 'kept', revisit_reason, 'unlinked'),
                revisit_seconds = iif(state = 'kept', revisit_seconds, NULL) WHERE id IN {_LISTED}""",
        (fate, to_json(list(url_ids))),
    )


def mark_not_kept(connection: sqlite3.Connection, url_ids: Iterable[int], fate: str) -> None:
    connection.execute(
        f"""UPDATE urls SET state = iif(state = 'kept', 'fetched', state), fate = ?, recheck = 'fate',
                revisit_at = NULL, revisit_reason = 'unlinked' WHERE id IN {_LISTED}""",
        (fate, to_json(list(url_ids))),
    )


def mark_redirected(connection: sqlite3.Connection, url_ids: Iterable[int]) -> None:
    connection.execute(
        f"UPDATE urls SET state = 'redirect', {_NO_PAGE} WHERE id IN {_LISTED}", (to_json(list(url_ids)),)
    )


def mark_unreached(connection: sqlite3.Connection, url_ids: Iterable[int]) -> None:
    connection.execute(
        f"UPDATE urls SET state = 'unreached', reason = NULL, detail = NULL, {_NO_PAGE} WHERE id IN {_LISTED}",
        (to_json(list(url_ids)),),
    )


def excuse_errors(connection: sqlite3.Connection, site_id: int) -> None:
    """A URL that was only guessed, or that is gone along with its links, is no broken link. Its state stays."""
    connection.execute(
        """UPDATE urls SET error = NULL WHERE site_id = ?1 AND error IS NOT NULL AND role != 'robots' AND depth > 0
             AND (reach = 'lost' AND state = 'gone'
                  OR state != 'kept' AND EXISTS (SELECT 1 FROM links WHERE to_id = urls.id)
                     AND NOT EXISTS (SELECT 1 FROM links WHERE to_id = urls.id AND kind != 'guessed'))""",
        (site_id,),
    )


def mark_absent(connection: sqlite3.Connection, site_id: int, first_run_id: int) -> None:
    """After a complete pass: mark for removal the URLs that are left out, or unlinked and not asked for as such."""
    ours = """site_id = ?1 AND recheck = 'fate' AND state NOT IN ('imported', 'forgotten')
              AND reason IS NOT 'other_shard'"""
    connection.execute(
        f"""UPDATE urls SET state = 'unreached', reason = NULL, detail = NULL, {_NO_PAGE}
            WHERE {ours} AND reach = 'lost' AND (coalesce(visited_run_id, 0) < ?2 OR coalesce(fate = 'left_out', 1))
              AND state NOT IN ('unreached', 'kept') AND NOT (fate IS 'owed' AND state IN ('queued', 'failed'))""",
        (site_id, first_run_id),
    )
    connection.execute(
        f"""UPDATE urls SET state = 'skipped', {_NO_PAGE}
            WHERE {ours} AND reach = 'left_out' AND (state != 'skipped' OR error IS NOT NULL)""",
        (site_id,),
    )


def publish_bodies(connection: sqlite3.Connection, site_id: int, holds: Mapping[int, str]) -> None:
    """Make the latest bodies the searchable ones, but for those that are held, by id."""
    connection.execute("UPDATE urls SET hold = NULL WHERE site_id = ? AND hold IS NOT NULL", (site_id,))
    save_answers(connection, ("id", "hold"), list(holds.items()))
    connection.execute(
        """UPDATE urls SET body_id = latest_body_id
           WHERE site_id = ? AND latest_body_id IS NOT body_id AND hold IS NULL""",
        (site_id,),
    )


def ask_again(connection: sqlite3.Connection, url_ids: Iterable[int], reason: str) -> None:
    """With the shortest wait, and no validators: those of a maintenance page could earn a 304 from the restored one."""
    connection.execute(
        f"UPDATE urls SET {_NO_VALIDATORS}, revisit_seconds = NULL, revisit_reason = ? WHERE id IN {_LISTED}",
        (reason, to_json(list(url_ids))),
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
             AND id NOT IN (SELECT url_id FROM entries)
             AND id NOT IN (SELECT url_id FROM drafts) AND id NOT IN (SELECT id FROM pages)
             AND id NOT IN (SELECT url_id FROM index_queue) AND id NOT IN (SELECT from_id FROM outbox)
             AND id NOT IN (SELECT origin_id FROM changes WHERE origin_id IS NOT NULL)
             AND id NOT IN (SELECT url_id FROM alert_matches) AND id NOT IN (SELECT url_id FROM attachments)""",
        (last_old_run_id,),
    )
    if lost.rowcount:
        connection.execute("UPDATE urls SET via_id = NULL WHERE via_id NOT IN (SELECT id FROM urls)")
