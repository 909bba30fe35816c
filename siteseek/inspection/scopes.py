"""What the crawler would decide now, worked out without crawling."""

from __future__ import annotations

import json
import sqlite3

from siteseek.crawldb.rows import column
from siteseek.crawler.fetch.robots import RobotsRules, banning_line
from siteseek.crawler.frontier.entries import add_to_scope
from siteseek.crawler.frontier.scope import Scope, Verdict, reason_to_skip
from siteseek.crawler.settings import obeys_robots
from siteseek.crawler.sites import Site
from siteseek.crawler.states import Role, Skip
from siteseek.crawler.urls import origin_of


def scope_of(connection: sqlite3.Connection, sites: list[Site]) -> Scope:
    scope, landings = Scope(sites), dict(connection.execute("SELECT name, landings FROM sites"))
    for site in sites:
        for url in json.loads(landings.get(site.name, "[]")):
            scope.follow_root_redirect(site, url)
    add_to_scope(connection, scope, sites)
    return scope


def verdict_if_linked(connection: sqlite3.Connection, site: Site | None, url: str) -> Verdict | None:
    """Why the crawler would skip this URL of `site` if a seed linked to it, or None if it would fetch it."""
    if site is None:
        return Verdict(Skip.OUT_OF_SCOPE)
    if verdict := reason_to_skip(url, Role.PAGE, int(url not in site.seeds), 0, site.settings):
        return verdict
    line = robots_ban(connection, url, site.settings.user_agent) if obeys_robots(site.settings) else None
    return Verdict(Skip.ROBOTS, line) if line else None


def robots_ban(connection: sqlite3.Connection, url: str, agent: str) -> str | None:
    """The line of the stored robots.txt that forbids the URL."""
    rules = RobotsRules("".join(column(connection, "SELECT text FROM robots WHERE origin = ?", (origin_of(url),))))
    if rules.allows(url, agent):
        return None
    found = banning_line(rules, url, agent)
    return f"{origin_of(url)}/robots.txt" + (f", line {found[0]}: {found[1]}" if found else "")
