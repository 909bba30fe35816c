"""A pass visits what is due in a site, from its seeds until its frontier is empty. It may take several runs."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass

from siteseek.crawldb import url_table
from siteseek.crawldb.marks import digest_of, non_defaults
from siteseek.crawldb.times import now
from siteseek.crawler.frontier.lifecycle import Policy
from siteseek.crawler.settings import has_login, obeys_noindex, obeys_robots
from siteseek.crawler.sites import Site

_SCOPE_SETTINGS = ("include", "exclude", "subdomains", "sitemaps", "depth", "topic_hops", "allow_views")
_CONTENT_SETTINGS = (
    *("user_agent", "content_types", "encoding", "drop_parameters", "topic", "topic_threshold"),
    *("render", "wait_for", "allow_post"),
)
_ENTRY_SETTINGS = ("follow", "entry_selector")


@dataclass
class Pass:
    site: Site
    policy: Policy
    site_id: int
    first_run_id: int
    is_resumed: bool
    pages_left: float
    previous_run_id: int  # the run that began the pass before
    has_new_scope: bool
    is_full: bool = False  # it follows every stored link; see paths.py
    is_out_of_time: bool = False
    is_spot_checked: bool = False

    def covers(self, run_id: int | None) -> bool:
        return run_id is not None and run_id >= self.first_run_id


def store_site(connection: sqlite3.Connection, site: Site) -> tuple[int, list[str]]:
    """Its id, and where its seeds last redirected to."""
    site_id, landings = connection.execute(
        """INSERT INTO sites (name, seeds) VALUES (?, ?)
           ON CONFLICT DO UPDATE SET seeds = excluded.seeds RETURNING id, landings""",
        (site.name, json.dumps(site.typed)),
    ).fetchall()[0]
    return site_id, json.loads(landings)


def boundaries_of(sites: Iterable[Site]) -> str:
    """A digest of what divides the URLs among the sites."""
    return digest_of([(one.name, one.seeds, one.settings.follow, one.settings.subdomains) for one in sites])


def open_pass(
    connection: sqlite3.Connection, site: Site, site_id: int, run_id: int, parse_rules: object, boundaries: str
) -> Pass:
    """Resume the site's open pass, or begin one. `parse_rules` is what else decides the use of a body."""
    s = site.settings
    scope_rules = digest_of(sorted(site.seeds.items()), non_defaults(s, *_SCOPE_SETTINGS, "follow"))
    ignored = {} if obeys_noindex(s) else {"obey_noindex": False}
    content_rules = digest_of(non_defaults(s, *_CONTENT_SETTINGS, *_ENTRY_SETTINGS) | ignored, parse_rules)
    policy = Policy(s.revisit, s.revisit_hours, s.unlinked)
    policy_text = json.dumps(policy._asdict())
    limits = (s.max_redirects, s.max_query_variants, obeys_robots(s), has_login(s))
    path_rules = digest_of(scope_rules, content_rules, policy, limits, boundaries)
    first_run_id, is_open, old_policy, old_path_rules, *old_rules = connection.execute(
        "SELECT pass_run_id, pass_open, policy, path_rules, scope_rules, content_rules FROM sites WHERE id = ?",
        (site_id,),
    ).fetchone()
    do_paths_hold = old_path_rules == path_rules and not _are_paths_disturbed(connection, site_id)
    if old_rules[1] is None:  # unknown, and an upgrade must not download the site again
        old_rules = [scope_rules, content_rules]
    is_resumed = bool(is_open) and old_rules == [scope_rules, content_rules]
    previous_run_id = first_run_id or 0
    if not is_resumed:
        first_run_id = run_id
        connection.execute("DELETE FROM frontier WHERE site_id = ?", (site_id,))
        connection.execute(
            "UPDATE sites SET landings = '[]', known_url_id = (SELECT coalesce(max(id), 0) FROM urls) WHERE id = ?",
            (site_id,),
        )
    # A 304 would repeat a conclusion that was drawn under other rules.
    if old_rules != [scope_rules, content_rules]:
        url_table.forget_validators(
            connection, "site_id = ? AND (? OR state = 'listing')", (site_id, old_rules[1] != content_rules)
        )
    if s.follow == "entries" and not (previous_run_id and old_rules[0] == scope_rules):
        # Another site may have fetched a new seed, and read no entries from it.
        url_table.forget_validators(connection, "url IN (SELECT value FROM json_each(?))", (json.dumps([*site.seeds]),))
    if old_policy != policy_text:
        url_table.reconsider_waits(connection, site_id)
    connection.execute(
        """UPDATE sites SET pass_run_id = ?, pass_open = 1, last_run_id = ?, scope_rules = ?, content_rules = ?,
               policy = ?, path_rules = ? WHERE id = ?""",
        (
            *(first_run_id, run_id, scope_rules, content_rules, policy_text),
            *(None if is_resumed and not do_paths_hold else path_rules, site_id),
        ),
    )
    pages_left, has_new_scope = s.max_pages or float("inf"), old_rules[0] != scope_rules
    is_full = not is_resumed and (not do_paths_hold or bool(s.topic) or _has_too_many_variants(connection, site_id))
    return Pass(site, policy, site_id, first_run_id, is_resumed, pages_left, previous_run_id, has_new_scope, is_full)


def _are_paths_disturbed(connection: sqlite3.Connection, site_id: int) -> bool:
    """By a job such as `import` or `forget`, or by waits that were set while the clock was ahead."""
    found = connection.execute(
        """SELECT 1 FROM runs WHERE id > (SELECT last_run_id FROM sites WHERE id = ?1)
             AND command NOT IN ('run', 'crawl', 'parse', 'index')
           UNION ALL SELECT 1 FROM urls WHERE site_id = ?1 AND revisit_at IS NOT NULL AND fetched_at > ?2""",
        (site_id, now()),
    )
    return bool(found.fetchone())


def _has_too_many_variants(connection: sqlite3.Connection, site_id: int) -> bool:
    """Only a full pass judges them again, and lets them in if there is room by now."""
    select = "SELECT 1 FROM urls WHERE site_id = ? AND state = 'skipped' AND reason = 'too_many_variants'"
    return bool(connection.execute(select, (site_id,)).fetchone())


def open_passes(connection: sqlite3.Connection) -> set[tuple[str, str, str]]:
    """Each one's site, and the rules that it runs under."""
    return set(connection.execute("SELECT name, scope_rules, content_rules FROM sites WHERE pass_open"))


def abandon_passes(connection: sqlite3.Connection, site_names: Iterable[str]) -> None:
    connection.executemany(
        "UPDATE sites SET pass_open = 0, path_rules = NULL WHERE name = ?", [(name,) for name in site_names]
    )


def has_frontier(connection: sqlite3.Connection, site_id: int) -> bool:
    return bool(connection.execute("SELECT 1 FROM frontier WHERE site_id = ?", (site_id,)).fetchone())


def has_answered(connection: sqlite3.Connection, site_id: int, first_run_id: int) -> bool:
    """Whether any URL of the site gave a good response. A page that is not kept counts, if it led to others."""
    found = connection.execute(
        """SELECT 1 FROM urls WHERE site_id = ?1 AND visited_run_id >= ?2 AND role != 'robots' AND reach != 'lost'
           AND coalesce(error IN ('needs_scripts', 'challenge', 'login'), 1) AND (status < 300 OR status = 304)
           AND (reason IS NULL OR EXISTS (SELECT 1 FROM links WHERE from_id = id))
           AND EXISTS (SELECT 1 FROM fetches WHERE url_id = urls.id AND run_id >= ?2) LIMIT 1""",
        (site_id, first_run_id),
    )
    return bool(found.fetchone())


def close_pass(connection: sqlite3.Connection, site_pass: Pass) -> None:
    connection.execute("DELETE FROM frontier WHERE site_id = ?", (site_pass.site_id,))
    connection.execute("UPDATE sites SET pass_open = 0 WHERE id = ?", (site_pass.site_id,))
