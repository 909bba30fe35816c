"""The main job: crawl, parse and index, together or one at a time."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Literal

from siteseek.config import Project
from siteseek.crawldb.connections import reading
from siteseek.crawldb.control import Control, Tally
from siteseek.crawldb.errors import NoDatabase, UsageError
from siteseek.crawler.frontier.settling import settle_parsed
from siteseek.crawler.sites import (
    CrawlPlan,
    CrawlRequest,
    Seeds,
    Site,
    forget_seeds,
    plan_sites,
    remembered_seeds,
    seed_url,
    sites_with_flags,
)
from siteseek.crawler.urls import typed_login
from siteseek.jobs.job import Summary, open_job
from siteseek.jobs.processing import Processing
from siteseek.jobs.stages import Stages

log = logging.getLogger("siteseek")


def remembered_in(db: Path) -> dict[str, Seeds]:
    with suppress(NoDatabase), reading(db) as connection:
        return remembered_seeds(connection)
    return {}


def known_sites(project: Project, request: CrawlRequest | None = None) -> list[Site]:
    """Every site in the config or the database. Nothing is written."""
    return plan_sites(project.config.crawl, project.config.sites, remembered_in(project.db), request or CrawlRequest())


def plan_crawl(project: Project, request: CrawlRequest, remembered: Mapping[str, Seeds] | None = None) -> CrawlPlan:
    """Raises if there is nothing to crawl. `remembered` defaults to what the database holds."""
    remembered = remembered_in(project.db) if remembered is None else remembered
    sites = plan_sites(project.config.crawl, project.config.sites, remembered, request)
    known = [site.name for site in sites]
    if not sites and not project.db.exists():
        raise NoDatabase(project.db)
    if not sites:
        raise UsageError(
            "There is nothing to crawl; give a seed, as in `siteseek run https://example.com/docs/`, "
            "or name the config that has your sites with --config."
        )
    for name in request.names:
        if name not in known:
            raise UsageError(f'There is no site "{name}" with a seed; the sites are {", ".join(known)}.')
    names = list(request.due or request.names or known)
    title = request.title or (", ".join(names) if len(names) <= 3 else f"{len(names)} sites")
    given = set(map(seed_url, request.seeds)).difference(*remembered.values())
    new_seeds = {url: site.name for site in sites for url in site.typed if url in given}
    return CrawlPlan(title, sites, names, new_seeds, sites_with_flags(sites, request) if request.force else set())


def chosen_sites(project: Project, request: CrawlRequest) -> list[Site]:
    plan = plan_crawl(project, request)
    return [site for site in plan.sites if site.name in plan.names]


def run(
    project: Project,
    request: CrawlRequest,
    *,
    command: Literal["run", "crawl", "demo"] = "run",
    control: Control | None = None,
    tally: Tally | None = None,
) -> Summary:
    title = plan_crawl(project, request).title
    modules = ["siteseek.crawler.discover.reading"]
    if command != "crawl":
        modules += ["siteseek.parser.drafts", "siteseek.parser.document", "siteseek.indexer.building"]
    if not request.seeds and project.db.exists():  # a recrawl may find nothing for a worker to do
        modules = []
    with open_job(project, command, name=title, create=True, warm_up=modules, control=control, tally=tally) as job:
        plan = plan_crawl(project, request)  # again, now that no other job can add seeds
        if any(map(typed_login, request.seeds)):
            log.warning("The password in the seed is not remembered; for later runs, set basic_auth in the config.")
        stages = Stages(job, plan, crawl_only=command == "crawl")
        stages.fetch()
        outcome = stages.conclude(stages.traversal.unfinished())
        with job.db.write() as connection:
            forget_seeds(connection, outcome.dead_seeds)
        for warning in outcome.warnings_or_raise(plan):
            log.warning("%s", warning)
    return job.summary


def parse(project: Project, *, control: Control | None = None, tally: Tally | None = None) -> Summary:
    with open_job(project, "parse", control=control, tally=tally) as job:
        processing = Processing(job)
        processing.make_drafts()
        with job.db.write() as connection:
            settle_parsed(connection)
        processing.parse()
        processing.read_scans(index=False)
    return job.summary


def index(project: Project, *, control: Control | None = None, tally: Tally | None = None) -> Summary:
    with open_job(project, "index", control=control, tally=tally) as job:
        Processing(job).index()
    return job.summary
