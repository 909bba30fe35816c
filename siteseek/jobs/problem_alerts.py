"""Telling the alerts with `on_problems` of each site's problems: once when one begins, and once when it ends."""

from __future__ import annotations

import sqlite3
from collections import defaultdict
from collections.abc import Mapping, Sequence

from siteseek.alerts import outbox
from siteseek.alerts.settings import AlertSettings
from siteseek.crawldb.environment import WITHHELD
from siteseek.crawler.sites import Site
from siteseek.crawler.urls import host_of
from siteseek.jobs.problems import ENDINGS, Kind, has_news_after, site_problems


def queue_problems(
    connection: sqlite3.Connection, alerts: Mapping[str, AlertSettings], sites: Sequence[Site], run_id: int, error: str
) -> None:
    """`sites` are those of this run; the problems of others stay as they are. `error` is why the run itself failed."""
    alerts = {name: alert for name, alert in alerts.items() if alert.on_problems}
    # By text, so that a failed run is one message for all its sites.
    listeners: dict[tuple[str, bool], dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for site in sites if alerts else ():
        found = {Kind.RUN_FAILED: error} if error else site_problems(connection, site)
        if not (found or connection.execute("SELECT 1 FROM alert_problems WHERE site = ?", (site.name,)).fetchone()):
            continue
        for name in _alerts_for(site, alerts):
            begun, ended = _note(connection, name, site.name, found, run_id)
            for text, is_end in (("\n".join(ended), True), ("\n".join(begun), False)):
                if text:
                    listeners[text, is_end][name].append(site.name)
    for (text, is_end), sites_by_alert in listeners.items():
        told: set[tuple[str, ...]] = set()
        for name, names in sites_by_alert.items():
            # Several alerts may share a chat group or a mailbox, which should hear of it once.
            channels = [one for one, url in alerts[name].channels.items() if (url, *names) not in told]
            told |= {(url, *names) for url in alerts[name].channels.values() if WITHHELD not in url}
            outbox.enqueue_problem(connection, name, channels, {"problem": text, "sites": names, "ended": is_end})


def _alerts_for(site: Site, alerts: Mapping[str, AlertSettings]) -> list[str]:
    """Those whose queries name the site, then those that name none. If there are none, all, so that someone hears."""
    from siteseek.searcher.query.nodes import Filter  # it loads numpy
    from siteseek.searcher.query.syntax import parse

    own, general = [], []
    for name, alert in alerts.items():
        named = [str(node.value) for node in parse(alert.query) if isinstance(node, Filter) and node.name == "site"]
        if not named:
            general.append(name)
        elif any(_names(value.lower(), site) for value in named):
            own.append(name)
    return own + general or list(alerts)


def _names(value: str, site: Site) -> bool:
    """As `site:` reads it: a site's name, or a host with its subdomains."""
    host = value.split("://")[-1].partition("/")[0]
    return value == site.name.lower() or any(f".{host}:" in f".{host_of(seed)}:" for seed in site.seeds)


def _note(
    connection: sqlite3.Connection, alert: str, site: str, found: Mapping[Kind, str], run_id: int
) -> tuple[list[str], list[str]]:
    """Returns the texts of the problems that are new to this alert, and of those that have ended."""
    rows = connection.execute("SELECT kind, run_id FROM alert_problems WHERE alert = ? AND site = ?", (alert, site))
    known = {Kind(kind): since_run_id for kind, since_run_id in rows}
    begun = [kind for kind in found if kind not in known]
    ended = [kind for kind, since in known.items() if _has_ended(connection, site, kind, since, found)]
    connection.executemany(
        "INSERT INTO alert_problems (alert, site, kind, run_id) VALUES (?, ?, ?, ?)",
        [(alert, site, kind, run_id) for kind in begun],
    )
    connection.executemany(
        "DELETE FROM alert_problems WHERE alert = ? AND site = ? AND kind = ?", [(alert, site, kind) for kind in ended]
    )
    return [found[kind] for kind in begun], [ENDINGS[kind].format(site) for kind in ended]


def _has_ended(
    connection: sqlite3.Connection, site: str, kind: Kind, since_run_id: int, found: Mapping[Kind, str]
) -> bool:
    if kind in found or Kind.RUN_FAILED in found:
        return False
    if Kind.UNREACHABLE in found:  # it hides the site's other problems, and does not end them
        return kind == Kind.RUN_FAILED
    # The history that showed the site's pace may have been dropped meanwhile.
    return kind != Kind.SILENT or has_news_after(connection, site, since_run_id)
