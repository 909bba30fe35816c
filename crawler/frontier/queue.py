"""The URLs waiting for a visit. They live in a table, and each lane holds only the next few."""

from __future__ import annotations

import sqlite3
from collections.abc import Mapping

from siteseek.crawldb.bulk import from_json, to_json
from siteseek.crawldb.times import now
from siteseek.crawler.frontier.graph import REDIRECTS_BEFORE, Node
from siteseek.crawler.frontier.lifecycle import is_due
from siteseek.crawler.frontier.passes import Pass
from siteseek.crawler.states import Role
from siteseek.crawler.visits import LaneKey, Resource, Target

MAX_LANES = 256
MAX_IN_FLIGHT = 512  # targets, divided among the lanes
MIN_PER_LANE = 16

_IS_DUE = """urls.site_id = :site AND urls.reach = 'wanted' AND ifnull(urls.revisit_at, 0) <= :now
             AND urls.role != 'robots' AND coalesce(urls.visited_run_id, 0) < :pass"""
# A sitemap comes after the pages of the depth that it lists, or a capped crawl might read only sitemaps.
# A URL that last answered 429 or 503 goes last, or its Retry-After could block the rest on every run.
_RANK = "urls.depth + 2 * (urls.role = 'listing') + iif(urls.status IN (429, 503), 1000000, 0)"


class Frontier:
    def __init__(self, connection: sqlite3.Connection, passes: Mapping[str, Pass]) -> None:
        self._passes = passes
        self._unwritten: dict[int, int] = {}  # by a URL's id, the redirects in a row that led to it
        self._nonempty: dict[LaneKey, None] = {}  # lanes that may have more rows, oldest first
        self.in_flight: dict[LaneKey, dict[str, int]] = {}  # given to a lane and not yet stored: ids by URL
        self.size = 0
        for name, site_pass in passes.items():
            for host, count in connection.execute(
                "SELECT host, count(*) FROM frontier WHERE site_id = ? GROUP BY host", (site_pass.site_id,)
            ):
                self._nonempty[LaneKey(name, host)] = None
                self.size += count

    def add(self, node: Node, site_pass: Pass, redirects: int) -> None:
        """Or rank it anew. Save the node, and then call `flush`."""
        self._unwritten[node.id] = redirects
        self._nonempty[LaneKey(site_pass.site.name, node.host)] = None

    def flush(self, connection: sqlite3.Connection) -> None:
        if not self._unwritten:
            return
        rows, self._unwritten = (to_json(list(self._unwritten.items())),), {}
        listed = "json_each(?) CROSS JOIN urls ON urls.id = json_extract(value, '$[0]')"
        connection.execute(
            f"UPDATE frontier SET rank = {_RANK}, site_id = urls.site_id FROM {listed} WHERE url_id = urls.id", rows
        )
        self.size += connection.execute(
            f"""INSERT OR IGNORE INTO frontier (url_id, site_id, host, rank, redirects)
                SELECT urls.id, site_id, host, {_RANK}, json_extract(value, '$[1]') FROM {listed}""",
            rows,
        ).rowcount

    def add_due_after(self, connection: sqlite3.Connection, site_pass: Pass, visited_ids: list[int]) -> None:
        """A URL that is due waits for the page before it on its path, which may no longer link to it."""
        source = "json_each(:ids) CROSS JOIN urls INDEXED BY urls_by_via ON via_id = value AND reach != 'lost'"
        self._add_due(connection, site_pass, source, {"ids": to_json(visited_ids)})

    def add_nearest_due(self, connection: sqlite3.Connection, site_pass: Pass) -> None:
        """For a site with nothing waiting: the URLs of the least depth that no other due one leads to."""
        source = f"""(WITH due AS MATERIALIZED (SELECT id, via_id, depth FROM urls INDEXED BY urls_due WHERE {_IS_DUE})
                      SELECT id AS due_id FROM due WHERE depth = (SELECT min(depth) FROM due)
                        AND coalesce(via_id, 0) NOT IN (SELECT id FROM due)) CROSS JOIN urls ON urls.id = due_id"""
        self._add_due(connection, site_pass, source, {})

    def _add_due(
        self, connection: sqlite3.Connection, site_pass: Pass, source: str, values: Mapping[str, object]
    ) -> None:
        if site_pass.is_full:  # it queues each URL as it reaches it
            return
        rows, hosts = connection.execute(
            f"""SELECT json_group_array(json_array(urls.id, {REDIRECTS_BEFORE})), json_group_array(DISTINCT host)
                FROM {source} WHERE {_IS_DUE}""",
            {"site": site_pass.site_id, "pass": site_pass.first_run_id, "now": now(), **values},
        ).fetchone()
        self._unwritten.update(from_json(rows))
        self._nonempty |= {LaneKey(site_pass.site.name, host): None for host in from_json(hosts)}
        self.flush(connection)

    def clear(self, connection: sqlite3.Connection, site_pass: Pass) -> None:
        self.size -= connection.execute("DELETE FROM frontier WHERE site_id = ?", (site_pass.site_id,)).rowcount

    def done(self, connection: sqlite3.Connection, visited: list[tuple[LaneKey, Node]]) -> None:
        for lane, node in visited:
            self.in_flight.get(lane, {}).pop(node.url, None)
        ids = to_json([node.id for _, node in visited])
        self.size -= connection.execute(
            "DELETE FROM frontier WHERE url_id IN (SELECT value FROM json_each(?))", (ids,)
        ).rowcount

    def take(self, connection: sqlite3.Connection) -> dict[LaneKey, list[Target]]:
        """More targets for the lanes that are running low. Afterwards `in_flight` names the lanes that have work."""
        self.in_flight = {
            lane: pending
            for lane, pending in self.in_flight.items()
            if pending and not self._passes[lane.site].is_out_of_time
        }
        per_lane = max(MAX_IN_FLIGHT // max(len(self._nonempty), 1), MIN_PER_LANE)
        taken = {}
        for lane in list(self._nonempty):
            site_pass, pending = self._passes[lane.site], self.in_flight.get(lane, {})
            wanted = int(min(per_lane - len(pending), site_pass.pages_left))
            if (
                site_pass.is_out_of_time
                or wanted <= 0
                or len(pending) > per_lane // 2
                or (not pending and len(self.in_flight) >= MAX_LANES)
            ):
                continue
            targets = _next_targets(connection, site_pass, lane.host, list(pending.values()), wanted)
            if len(targets) < wanted:
                del self._nonempty[lane]
            if targets:
                site_pass.pages_left -= len(targets)
                self.in_flight[lane] = pending | {target.url: url_id for url_id, target in targets}
                taken[lane] = [target for _, target in targets]
        return taken


def _next_targets(
    connection: sqlite3.Connection, site_pass: Pass, host: str, taken_ids: list[int], limit: int
) -> list[tuple[int, Target]]:
    (rows,) = connection.execute(
        """SELECT json_group_array(json_array(
               rank, url_id, url, role, redirects, etag, last_modified, json(coalesce(resources, '[]')),
               coalesce(error NOT IN ('host_unavailable', 'robots_unreachable'), 0),
               (SELECT hash FROM bodies WHERE bodies.id = body_id), revisit_at, fetched_at, depth))
           FROM (SELECT * FROM frontier WHERE site_id = :site AND host = :host
                 AND url_id NOT IN (SELECT value FROM json_each(:taken)) ORDER BY rank, url_id LIMIT :limit)
           JOIN urls ON id = url_id""",
        {"site": site_pass.site_id, "host": host, "taken": to_json(taken_ids), "limit": limit},
    ).fetchone()
    moment, targets = now(), []
    for row in sorted(from_json(rows)):
        _, url_id, url, role, redirects, etag, modified, loaded, failed, body_hash, *timing = row
        resources, due = tuple(Resource(*one) for one in loaded), is_due(site_pass.policy, moment, *timing)
        targets.append((url_id, Target(url, Role(role), redirects, etag, modified, resources, failed, body_hash, due)))
    return targets
