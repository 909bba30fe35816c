"""The SQL for URLs as nodes and links as edges."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, fields
from functools import partial
from operator import attrgetter
from typing import NamedTuple

from siteseek.crawldb import url_table
from siteseek.crawldb.bulk import from_json, to_json
from siteseek.crawldb.rows import column
from siteseek.crawldb.times import now
from siteseek.crawler.states import Reach, Role, Skip, State
from siteseek.crawler.urls import host_of
from siteseek.crawler.visits import Link, Links

BATCH_SIZE = 500

# Redirects and sitemap indexes are the steps that add no depth.
REDIRECTS_BEFORE = """iif(urls.depth = (SELECT depth FROM urls AS via WHERE via.id = urls.via_id), (
    WITH RECURSIVE before (id) AS (
        SELECT urls.via_id UNION SELECT via.via_id FROM before JOIN urls AS via USING (id) WHERE via.depth = urls.depth)
    SELECT count(*) - 1 FROM before), 0)"""


@dataclass(slots=True)
class Node:
    """The columns of `urls` that tell how a URL was reached. A URL that is only linked to has the defaults."""

    id: int
    url: str
    host: str
    site_id: int | None = None
    role: str = Role.PAGE
    state: str = State.SKIPPED
    reason: str | None = Skip.NOFOLLOW
    detail: str | None = None
    depth: int = 0
    off_topic_hops: int = 0
    via_id: int | None = None
    reached_run_id: int | None = None
    visited_run_id: int | None = None
    reach: str | None = None
    recheck: str | None = None
    fate: str | None = None

    @property
    def has_path(self) -> bool:
        return self.reach in (Reach.WANTED, Reach.LEFT_OUT)

    def mark_wanted(self) -> None:
        """For one that has been visited. A page that was kept has links again."""
        self.reach, self.fate = Reach.WANTED, None
        if self.state == State.KEPT:
            self.state = State.FETCHED


NAMES = [field.name for field in fields(Node)]
_NODE = ", ".join(f"urls.{name}" for name in NAMES)
as_row = attrgetter(*NAMES)
_as_link = partial(tuple.__new__, Link)  # in a third of the time


def load_nodes(connection: sqlite3.Connection, urls: Iterable[str]) -> dict[str, Node]:
    """A URL never seen gets its row now."""
    wanted = list(dict.fromkeys(urls))
    rows, last_id = connection.execute(
        f"""SELECT json_group_array(json_array({_NODE})), (SELECT coalesce(max(id), 0) FROM urls)
            FROM json_each(?) CROSS JOIN urls ON url = value""",
        (to_json(wanted),),
    ).fetchone()
    nodes = {row[1]: Node(*row) for row in from_json(rows)}
    unseen = [url for url in wanted if url not in nodes]
    new = {url: Node(number, url, host_of(url)) for number, url in enumerate(unseen, last_id + 1)}
    save_paths(connection, new.values())
    return nodes | new


def save_paths(connection: sqlite3.Connection, nodes: Iterable[Node]) -> None:
    if rows := list(map(as_row, nodes)):
        url_table.save_paths(connection, NAMES, rows)


def links_from(connection: sqlite3.Connection, url_id: int) -> Links:
    return links_from_each(connection, [url_id])[url_id]


def links_from_each(connection: sqlite3.Connection, url_ids: list[int]) -> dict[int, Links]:
    (pages,) = connection.execute(
        """SELECT group_concat('"' || value || '":' || (
                      SELECT json_group_object(url, json_array(kind, text, anchors))
                      FROM links JOIN urls ON urls.id = to_id WHERE from_id = value))
           FROM json_each(?)""",
        (to_json(url_ids),),
    ).fetchone()
    return {
        int(url_id): dict(zip(links, map(_as_link, links.values()), strict=True))
        for url_id, links in from_json(f"{{{pages or ''}}}").items()
    }


def add_links(connection: sqlite3.Connection, links: Mapping[int, Links]) -> None:
    """Both ends must have rows."""
    connection.execute(
        """INSERT OR IGNORE INTO links (from_id, to_id, kind, text, anchors)
           SELECT page.key, urls.id, json_extract(link.value, '$[0]'), json_extract(link.value, '$[1]'),
                  json_extract(link.value, '$[2]')
           FROM json_each(?) AS page CROSS JOIN json_each(page.value) AS link CROSS JOIN urls ON url = link.key""",
        (to_json(links),),
    )


def drop_stale_links(connection: sqlite3.Connection, from_id: int, old: Links, new: Links) -> Links:
    """Returns the links that are left to add. Those that stay are not touched, so nothing is indexed again."""
    if new is old:
        return {}
    if stale := [url for url, link in old.items() if new.get(url) != link]:
        connection.execute(
            """DELETE FROM links WHERE from_id = ?
               AND to_id IN (SELECT urls.id FROM json_each(?) CROSS JOIN urls ON url = value)""",
            (from_id, to_json(stale)),
        )
    return {url: link for url, link in new.items() if old.get(url) != link} if old else new


def redirects_lead(connection: sqlite3.Connection, from_url: str, to_id: int, since_run_id: int) -> bool:
    """Whether redirects that were met in this pass, or are not due, lead from one URL to the other."""
    found = connection.execute(
        """WITH RECURSIVE chain (id) AS (
               SELECT id FROM urls WHERE url = ?
               UNION
               SELECT to_id FROM chain JOIN urls USING (id) JOIN links ON from_id = urls.id
               WHERE kind = 'redirect' AND (visited_run_id >= ? OR reach = 'wanted' AND revisit_at > ?)
                 AND status BETWEEN 301 AND 308 AND status != 304)
           SELECT 1 FROM chain WHERE id = ?""",
        (from_url, since_run_id, now(), to_id),
    )
    return bool(found.fetchone())


def redirects_before(connection: sqlite3.Connection, nodes: Iterable[Node]) -> dict[int, int]:
    """By id, how many redirects in a row end each one's stored path."""
    select = f"SELECT urls.id, {REDIRECTS_BEFORE} FROM json_each(?) CROSS JOIN urls ON urls.id = value"
    return dict(connection.execute(select, (to_json([node.id for node in nodes]),)))


class RedirectEnd(NamedTuple):
    id: int
    state: str
    is_page: bool


def redirect_ends(connection: sqlite3.Connection, url_ids: list[int]) -> dict[int, RedirectEnd]:
    """Where each of these that redirects comes to rest. One in a loop is left out."""
    rows = connection.execute(
        """WITH RECURSIVE chain (start_id, id) AS (
               SELECT value, to_id FROM json_each(?) CROSS JOIN links ON from_id = value WHERE kind = 'redirect'
               UNION
               SELECT start_id, to_id FROM chain CROSS JOIN links ON from_id = id WHERE kind = 'redirect')
           SELECT start_id, id, state, latest_body_id IS NOT NULL FROM chain JOIN urls USING (id)
           WHERE state = 'gone' OR NOT EXISTS (SELECT 1 FROM links WHERE from_id = id AND kind = 'redirect')""",
        (to_json(url_ids),),
    )
    return {start_id: RedirectEnd(*end) for start_id, *end in rows}


def out_of_scope(connection: sqlite3.Connection, site_id: int, since_run_id: int) -> Iterator[list[Node]]:
    """The URLs that a pass found out of scope."""
    select = """SELECT id FROM urls INDEXED BY urls_explained
                WHERE site_id = ? AND reason = 'out_of_scope' AND reach = 'left_out' AND reached_run_id >= ?"""
    return in_batches(connection, column(connection, select, (site_id, since_run_id)))


def due_again(connection: sqlite3.Connection, site_id: int, since_run_id: int) -> Iterator[list[Node]]:
    """The URLs that became due after a pass had visited them."""
    select = """SELECT id FROM urls INDEXED BY urls_due_now
                WHERE site_id = ? AND revisit_reason IN ('modified', 'next_page') AND visited_run_id >= ?
                  AND reason IS NULL AND error IS NULL"""
    return in_batches(connection, column(connection, select, (site_id, since_run_id)))


def in_batches(connection: sqlite3.Connection, url_ids: list[int]) -> Iterator[list[Node]]:
    """Each batch is read when its turn comes, and so shows what the work on the earlier ones has changed."""
    sql = f"SELECT {_NODE} FROM json_each(?) CROSS JOIN urls ON urls.id = value"
    for start in range(0, len(url_ids), BATCH_SIZE):
        yield [Node(*row) for row in connection.execute(sql, (to_json(url_ids[start : start + BATCH_SIZE]),))]


def links_to(connection: sqlite3.Connection, url_ids: list[int], unfinished: list[int]) -> list[tuple[Node, Links]]:
    """The pages whose links to these count, the nearest to a seed first. Each has those links alone, without texts.

    Lost pages of the `unfinished` sites are included for their links to other sites, since they may lend a path.
    """
    rows = connection.execute(
        f"""SELECT json_group_object(target.url, kind), {_NODE}
            FROM json_each(?) CROSS JOIN urls AS target ON target.id = value
            CROSS JOIN links ON to_id = target.id CROSS JOIN urls ON urls.id = from_id
            WHERE iif(urls.site_id = target.site_id,
                      urls.reach = 'wanted' AND urls.id NOT IN (SELECT url_id FROM frontier),
                      urls.reach = 'wanted'
                      OR urls.reach = 'lost' AND urls.site_id IN (SELECT value FROM json_each(?)))
            GROUP BY urls.id ORDER BY urls.depth, urls.id""",
        (to_json(url_ids), to_json(unfinished)),
    )
    return [(Node(*row), {url: Link(kind) for url, kind in from_json(kinds).items()}) for kinds, *row in rows]
