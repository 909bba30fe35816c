"""The main job: crawl, parse and index, together or one at a time."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from siteseek.config import Project
from siteseek.crawldb.connections import NoDatabase, reading
from siteseek.crawldb.control import Control, Tally
from siteseek.crawldb.errors import UsageError
from siteseek.crawler.sites import Seeds, Site, Wish, forget_seeds, plan_sites, remembered_seeds, seed_url
from siteseek.crawler.urls import typed_login
from siteseek.jobs.job import Summary, open_job
from siteseek.jobs.processing import Processing
from siteseek.jobs.stages import Course, Stages

log = logging.getLogger("siteseek")


@dataclass(frozen=True)
class Order:
    """What to crawl, beyond what the config says."""

    wish: Wish = field(default_factory=Wish)
    overrides: Mapping[str, Any] = field(default_factory=dict)  # keys of [crawl]
    force: bool = False
    name: str = ""
    only: tuple[str, ...] = ()  # the sites that are due, among those wished for


def remembered_in(db: Path) -> dict[str, Seeds]:
    with suppress(NoDatabase), reading(db) as connection:
        return remembered_seeds(connection)
    return {}


def known_sites(project: Project, order: Order | None = None) -> list[Site]:
    """Every site in the config or the database. Nothing is written."""
    return _sites(project, remembered_in(project.db), order or Order())


def _sites(project: Project, remembered: Mapping[str, Seeds], order: Order) -> list[Site]:
    sites = plan_sites(project.config.crawl, project.config.sites, remembered, order.wish)
    meant = _meant(sites, order.wish)
    return [
        replace(site, settings=replace(site.settings, **order.overrides)) if site.name in meant else site
        for site in sites
    ]


def _meant(sites: list[Site], wish: Wish) -> set[str]:
    """Flags that come with seeds are for those seeds' sites. `--delay 0` for one's own must not hit another's."""
    urls = set(map(seed_url, wish.seeds))
    return {site.name for site in sites if not urls or not urls.isdisjoint(site.typed)}


def plan_course(project: Project, order: Order, remembered: Mapping[str, Seeds] | None = None) -> Course:
    """Raises if there is nothing to crawl. `remembered` defaults to what the database holds."""
    remembered = remembered_in(project.db) if remembered is None else remembered
    sites = _sites(project, remembered, order)
    known = [site.name for site in sites]
    if not sites and not project.db.exists():
        raise NoDatabase(project.db)
    if not sites:
        raise UsageError("There is nothing to crawl; give a seed, as in `siteseek run https://example.com/docs/`.")
    for name in order.wish.names:
        if name not in known:
            raise UsageError(f'There is no site "{name}" with a seed; the sites are {", ".join(known)}.')
    names = list(order.only or order.wish.names or known)
    title = order.name or (", ".join(names) if len(names) <= 3 else f"{len(names)} sites")
    given = set(map(seed_url, order.wish.seeds)).difference(*remembered.values())
    new_seeds = {url: site.name for site in sites for url in site.typed if url in given}
    return Course(title, sites, names, new_seeds, _meant(sites, order.wish) if order.force else set())


def chosen_sites(project: Project, order: Order) -> list[Site]:
    course = plan_course(project, order)
    return [site for site in course.sites if site.name in course.names]


def run(
    project: Project,
    order: Order,
    *,
    command: Literal["run", "crawl", "demo"] = "run",
    control: Control | None = None,
    tally: Tally | None = None,
) -> Summary:
    title = plan_course(project, order).title
    modules = [
        "siteseek.crawler.discover.reading",
        *(
            []
            if command == "crawl"
            else ["siteseek.parser.drafts", "siteseek.parser.document", "siteseek.indexer.building"]
        ),
    ]
    with open_job(project, command, name=title, create=True, warm_up=modules, control=control, tally=tally) as job:
        course = plan_course(project, order)  # again, now that no other job can add seeds
        if any(map(typed_login, order.wish.seeds)):
            log.warning("The password in the seed is not remembered; for later runs, set basic_auth in the config.")
        stages = Stages(job, course, crawl_only=command == "crawl")
        stages.fetch()
        outcome = stages.conclude(stages.crawl.unfinished())
        with job.db.write() as connection:
            forget_seeds(connection, outcome.typos)
        for silence in outcome.silences_or_error(course):
            log.warning("%s", silence)
    return job.summary


def parse(project: Project, *, control: Control | None = None, tally: Tally | None = None) -> Summary:
    with open_job(project, "parse", control=control, tally=tally) as job:
        Processing(job).parse()
    return job.summary


def index(project: Project, *, control: Control | None = None, tally: Tally | None = None) -> Summary:
    with open_job(project, "index", control=control, tally=tally) as job:
        Processing(job).index()
    return job.summary
