"""The main job: crawl, parse and index, together or one at a time."""

from __future__ import annotations

import json
import logging
from collections.abc import Mapping
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from crawldb.connections import NoDatabase, reading
from crawldb.control import Control, Tally
from crawldb.errors import SiteseekError, UsageError
from crawler.reading import TopicTest
from crawler.sites import Seeds, Site, Wish, plan_sites, remembered_seeds
from crawler.urls import typed_login
from siteseek import advice
from siteseek.config import Project
from siteseek.digestion import Digestion
from siteseek.job import Job, Summary, open_job

log = logging.getLogger("siteseek")


@dataclass(frozen=True)
class Order:
    """What to crawl, beyond what the config says."""

    wish: Wish = field(default_factory=Wish)
    overrides: Mapping[str, Any] = field(default_factory=dict)  # keys of [crawl], for every site
    force: bool = False
    name: str = ""
    only: tuple[str, ...] = ()  # the sites that are due, among those wished for


def known_sites(project: Project, order: Order | None = None) -> list[Site]:
    """Every site in the config or the database. Nothing is written."""
    remembered: dict[str, Seeds] = {}
    with suppress(NoDatabase), reading(project.db) as connection:
        remembered = remembered_seeds(connection)
    return _sites(project, remembered, order or Order())


def _sites(project: Project, remembered: Mapping[str, Seeds], order: Order) -> list[Site]:
    sites = plan_sites(project.config.crawl, project.config.sites, remembered, order.wish)
    return [replace(site, settings=replace(site.settings, **order.overrides)) for site in sites]


def chosen_sites(project: Project, order: Order) -> list[Site]:
    sites = {site.name: site for site in known_sites(project, order)}
    if not sites and not project.db.exists():
        raise NoDatabase(project.db)
    if not sites:
        raise UsageError("There is nothing to crawl; give a seed, as in `siteseek run https://example.com/docs/`.")
    for name in order.wish.names:
        if name not in sites:
            raise UsageError(f'There is no site "{name}" with a seed; the sites are {", ".join(sites)}.')
    return [site for name, site in sites.items() if name in (order.only or order.wish.names or sites)]


def run(
    project: Project,
    order: Order,
    *,
    command: Literal["run", "crawl", "demo"] = "run",
    control: Control | None = None,
    tally: Tally | None = None,
) -> Summary:
    names = [site.name for site in chosen_sites(project, order)]
    name = order.name or (", ".join(names) if len(names) <= 3 else f"{len(names)} sites")
    with open_job(project, command, name=name, create=True, control=control, tally=tally) as job:
        _run(job, order, crawl_only=command == "crawl")
    return job.summary


def _run(job: Job, order: Order, *, crawl_only: bool) -> None:
    if not crawl_only:
        job.workers.warm_up("parser.drafts", "parser.document")
    from crawler.crawl import Crawl, Plan  # httpx and trio load while the workers start

    with job.db.read() as connection:
        remembered = remembered_seeds(connection)
    sites = _sites(job.project, remembered, order)
    names = order.only or order.wish.names or [site.name for site in sites]
    parse = job.project.config.parse

    def parse_rules(site: Site) -> object:
        return (site.settings.records_only, parse) if site.settings.records_only or site.settings.topic else None

    plan = Plan(sites, set(names), lambda site: _topic_test(site, job.project), parse_rules)
    crawl = Crawl(job.db, job.run_id, plan, job.control, job.tally)
    log.info("Crawling %s.", job.summary.name)
    if any(map(typed_login, order.wish.seeds)):
        log.warning("The password in the seed is not remembered; for later runs, set basic_auth in the config.")
    job.tally.stage = "crawling"
    digestion = Digestion(job)
    with nullcontext() if crawl_only else digestion.trailing():
        crawl.drain()
        ending = crawl.finish(force=order.force)
    if not crawl_only:
        digestion.parse()
        digestion.index()

    job.summary.state = "capped" if ending.capped else "done"
    job.summary.held = sum(ending.held.values())
    with job.db.write() as connection:
        job.summary.unchanged, job.summary.failed = advice.count_visits(connection, job.run_id)
        if job.control.stopping:
            return
        walks = list(crawl.passes.values())
        silences = {walk.site.name: why for walk in walks if (why := advice.silence(connection, walk))}
        for walk in walks:
            if walk.site.name not in silences:
                for warning in advice.warnings(connection, walk, ending):
                    log.warning("%s", warning)
            # A mistyped seed would otherwise be tried again on every run.
            typed, old = walk.site.typed, remembered.get(walk.site.name, {})
            kept = {url: scope for url, scope in typed.items() if url in old or not advice.is_typo(connection, url)}
            connection.execute("UPDATE sites SET seeds = ? WHERE id = ?", (json.dumps(kept), walk.site_id))
    newly_asked = [walk.site.name for walk in walks if walk.site.typed.keys() - remembered.get(walk.site.name, {})]
    if silences and silences.keys() >= set(newly_asked or names):
        raise SiteseekError(silences[(newly_asked or names)[0]])
    for silence in silences.values():
        log.warning("%s", silence)


def _topic_test(site: Site, project: Project) -> TopicTest | None:
    if not site.settings.topic:
        return None
    from siteseek.topic import Topic

    return Topic(site.settings.topic, site.settings.topic_threshold, project.config.parse)


def parse(project: Project, *, control: Control | None = None, tally: Tally | None = None) -> Summary:
    with open_job(project, "parse", control=control, tally=tally) as job:
        Digestion(job).parse()
    return job.summary


def index(project: Project, *, control: Control | None = None, tally: Tally | None = None) -> Summary:
    with open_job(project, "index", control=control, tally=tally) as job:
        Digestion(job).index()
    return job.summary
