"""Keeping each URL's shortest path from a seed true between passes, so that a pass need not find them all again.

The paths form a tree, by `via_id`. A new link can only shorten paths, which `follower.py` does. When a link of the
tree goes, the URLs below it lose their paths. Once the frontier has emptied, and so every page that is due has shown
its links, the remaining links to those URLs are followed. What is still lost after that is unlinked.

A full pass is the case where all of a site's URLs lose their paths. It is needed when the rules that judged them may
have changed, as with a new scope or robots.txt, and after a capped pass. `sites.path_rules` tells.

Only a site's own pass gives its pages their paths back. Until then, a lost page that may get one lends its old path
to the pages of other sites that it links to, so that they are not removed meanwhile. The loan ends when its site runs.
"""

from __future__ import annotations

import sqlite3
from collections.abc import Collection, Iterable, Iterator, Mapping

from siteseek.crawldb import url_table
from siteseek.crawldb.bulk import to_json
from siteseek.crawldb.rows import column
from siteseek.crawler.frontier.passes import Pass
from siteseek.crawler.states import Recheck


def lose_links(connection: sqlite3.Connection, run_id: int, dropped: Mapping[int, list[str]]) -> bool:
    """`dropped` has the URLs that each page links to no more. Tells whether any path went with them.

    A sitemap or feed may owe its place in the site to a link that is not on its shortest path.
    """
    cut = column(
        connection,
        """SELECT urls.id FROM json_each(?) AS page CROSS JOIN json_each(page.value) AS link
           CROSS JOIN urls ON url = link.value
           WHERE reach != 'lost' AND (via_id = CAST(page.key AS INTEGER) OR role = 'listing' AND via_id IS NOT NULL)""",
        (to_json(dropped),),
    )
    url_table.lose_paths_through(connection, run_id, cut)
    return bool(cut)


def lose_all(connection: sqlite3.Connection, run_id: int, site_pass: Pass) -> None:
    """Begin a full pass. Paths may lead out through other sites and back, and those sites are not walked."""
    site_id = site_pass.site_id
    url_table.lose_paths_of_site(connection, run_id, site_id, site_pass.first_run_id)
    lose_paths_beyond_lost(connection, run_id, site_id)
    entrances = """SELECT id FROM urls WHERE site_id = ?1 AND EXISTS (
                       SELECT 1 FROM links CROSS JOIN urls AS source ON source.id = from_id
                       WHERE to_id = urls.id AND (source.site_id != ?1 OR source.reach = 'wanted'))"""
    url_table.recheck(connection, column(connection, entrances, (site_id,)), Recheck.PATH)


def lose_paths_beyond_lost(connection: sqlite3.Connection, run_id: int, site_id: int) -> None:
    """The paths that go on from the site's lost pages into other sites, such as those that were lent."""
    beyond = """SELECT child.id FROM urls CROSS JOIN urls AS child ON child.via_id = urls.id
                WHERE urls.site_id = ? AND urls.recheck IS NOT NULL AND urls.reach = 'lost' AND child.reach != 'lost'"""
    url_table.lose_paths_through(connection, run_id, column(connection, beyond, (site_id,)))


def may_regain_paths(connection: sqlite3.Connection, site_ids: Iterable[int], unfinished: Iterable[int]) -> set[int]:
    """The lost pages that stored links lead to, from a page that has a path or whose loss is in doubt.

    It is in doubt in an `unfinished` site, if the page is held or the last pass was cut short. Pages that only link to
    each other are not among these, or two sites would lend each other paths until the depth ran out.
    """
    is_open = "urls.reach = 'lost' AND urls.recheck IS NOT NULL AND urls.state != 'kept'"
    select = f"""
        WITH RECURSIVE ours (id) AS (SELECT value FROM json_each(?1)), hopeful (id) AS (
            SELECT urls.id FROM ours CROSS JOIN sites USING (id) CROSS JOIN urls ON site_id = sites.id
            WHERE {is_open} AND (
                site_id IN (SELECT value FROM json_each(?2)) AND (hold IS NOT NULL OR pass_open OR path_rules IS NULL)
                OR EXISTS (SELECT 1 FROM links CROSS JOIN urls AS source ON source.id = from_id
                           WHERE to_id = urls.id AND kind NOT IN ('nofollow', 'action')
                             AND source.reach = 'wanted' AND source.site_id IN ours))
            UNION
            SELECT to_id FROM hopeful CROSS JOIN links ON from_id = hopeful.id CROSS JOIN urls ON urls.id = to_id
            WHERE kind NOT IN ('nofollow', 'action') AND {is_open} AND site_id IN ours)
        SELECT id FROM hopeful"""
    return set(column(connection, select, (to_json(list(site_ids)), to_json(list(unfinished)))))


def to_find(connection: sqlite3.Connection, site_ids: Iterable[int]) -> list[int]:
    """The URLs of these sites whose links have to be followed again."""
    return column(
        connection,
        "SELECT urls.id FROM json_each(?) CROSS JOIN urls ON site_id = value WHERE recheck = 'path'",
        (to_json(list(site_ids)),),
    )


def distrust(connection: sqlite3.Connection, site_ids: Collection[int]) -> None:
    """These sites need a full pass."""
    connection.executemany("UPDATE sites SET path_rules = NULL WHERE id = ?", [(one,) for one in site_ids])


def distrusted(connection: sqlite3.Connection) -> set[int]:
    return set(column(connection, "SELECT id FROM sites WHERE path_rules IS NULL"))


def note_robots(connection: sqlite3.Connection, site_id: int, origin: str, text: str | None) -> None:
    """Call this before the text is stored. It is None if robots.txt was unreachable."""
    connection.execute("INSERT OR IGNORE INTO site_origins (site_id, origin) VALUES (?, ?)", (site_id, origin))
    stored = column(connection, "SELECT text FROM robots WHERE origin = ?", (origin,))
    if text is not None and stored and _rules_in(stored[0]) != _rules_in(text):
        distrust(connection, column(connection, "SELECT site_id FROM site_origins WHERE origin = ?", (origin,)))


def one_url_of_each_idle_origin(connection: sqlite3.Connection, run_id: int, site_pass: Pass) -> Iterator[str]:
    """A visit to each has its origin's robots.txt read, where nothing was due. An origin that has none is let go."""
    site_id = site_pass.site_id
    for origin, robots_id, is_ours in connection.execute(
        """SELECT origin, id, urls.site_id = ?1 FROM site_origins CROSS JOIN urls ON url = origin || '/robots.txt'
           WHERE site_origins.site_id = ?1 AND visited_run_id < ?2""",
        (site_id, site_pass.first_run_id),
    ).fetchall():
        if urls := column(
            connection,
            """SELECT url FROM urls WHERE url BETWEEN ?1 || '/' AND ?1 || '/' || char(127) AND +site_id = ?2
                 AND role != 'robots' AND (reach = 'wanted' OR reach = 'left_out' AND reason = 'robots') LIMIT 1""",
            (origin, site_id),
        ):
            yield from urls
        else:
            connection.execute("DELETE FROM site_origins WHERE site_id = ? AND origin = ?", (site_id, origin))
            url_table.lose_paths_through(connection, run_id, [robots_id] if is_ours else [])


def _rules_in(robots_text: str) -> list[str]:
    """Some sites write the time of the request in a comment."""
    return [rule for line in robots_text.splitlines() if (rule := line.partition("#")[0].strip())]
