"""One run's steps on one file. A cluster takes the same steps on every shard."""

from __future__ import annotations

import logging
from collections.abc import Callable, Collection
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import cache
from typing import TYPE_CHECKING

from siteseek.crawldb.errors import Unreachable
from siteseek.crawldb.wording import counted
from siteseek.crawler.frontier.outbox import ShardId
from siteseek.crawler.frontier.passes import has_answered
from siteseek.crawler.frontier.scope import Scope
from siteseek.crawler.sites import CrawlPlan, Site
from siteseek.jobs import advice, problems
from siteseek.jobs.job import Job
from siteseek.jobs.processing import Processing

if TYPE_CHECKING:
    from siteseek.crawler.discover.reading import TopicTest
    from siteseek.crawler.readers import Readers

log = logging.getLogger("siteseek")


@dataclass
class Outcome:
    answered: set[str] = field(default_factory=set)  # names of sites
    failures: dict[str, str] = field(default_factory=dict)  # why a site did not answer
    dead_seeds: set[str] = field(default_factory=set)  # new seeds that do not exist, and so are not remembered

    def __or__(self, other: Outcome) -> Outcome:
        return Outcome(
            self.answered | other.answered, self.failures | other.failures, self.dead_seeds | other.dead_seeds
        )

    def warnings_or_raise(self, plan: CrawlPlan) -> list[str]:
        """The run has failed if no site answered, or none of those that were just added."""
        failures = {name: cause for name, cause in self.failures.items() if name not in self.answered}
        required = list(plan.new_seeds.values()) or plan.names
        if failures.keys() >= set(required):
            raise Unreachable("\n".join(dict.fromkeys(failures[name] for name in required)))
        dead_seeds = [f"The seed {url} leads nowhere, so it is not remembered." for url in sorted(self.dead_seeds)]
        return [*failures.values(), *dead_seeds]


def _without(site: Site, seeds: Collection[str]) -> Site:
    return replace(site, seeds={url: scope for url, scope in site.seeds.items() if url not in seeds})


class Stages:
    def __init__(self, job: Job, plan: CrawlPlan, *, crawl_only: bool = False, shard: ShardId | None = None) -> None:
        from siteseek.crawler.lanes import Lanes  # httpx and trio load while the workers start
        from siteseek.crawler.traversal import Traversal

        self._job, self._plan = job, plan
        self._sites = [site for site in plan.sites if site.name in plan.names]
        self._scope = scope = Scope(plan.sites)
        job.sites = self._sites
        self._lanes = Lanes(self._sites, scope, job.control, job.tally)
        self.traversal = Traversal(job.db, job.run_id, plan, scope, job.control, shard or ShardId(), self._parse_rules)
        self._processing = None if crawl_only else Processing(job)

    def fetch(self, may_end: Callable[[], bool] = lambda: True) -> None:
        from siteseek.crawler.crawl import crawl

        job, processing = self._job, self._processing
        log.info("Crawling %s.", self._plan.title)
        job.tally.stage = "crawling"
        with processing.in_background() if processing else nullcontext():
            readers = cache(self._readers)  # a run that gets only 304s never makes them
            crawl(self.traversal, self._lanes, readers, job.workers.count, job.control, job.tally, may_end)

    def _readers(self) -> Readers:
        from siteseek.crawler.readers import Readers
        from siteseek.parser.entry_finder import find_entries

        parser = self._processing.parser if self._processing else None
        return Readers(self._sites, self._job.workers, self._topic_test, parser, self._scope, find_entries)

    def conclude(self, capped: Collection[str]) -> Outcome:
        job, outcome = self._job, Outcome()
        if self._processing:
            self._processing.make_drafts()  # a page's fate may depend on its kind
        held = self.traversal.finish(capped, self._plan.forced, self._lanes.waits())
        if self._processing:
            self._processing.catch_up()
        self.traversal.schedule()
        job.summary.state, job.summary.held = "capped" if capped else "done", sum(held.values())
        with job.db.read() as connection:
            job.summary.unchanged, job.summary.failed = advice.count_visits(connection, job.run_id)
            if job.control.stopping:
                return outcome
            outcome.dead_seeds = {url for url in self._plan.new_seeds if advice.is_dead_seed(connection, url)}
            job.sites = [kept for site in self._sites if (kept := _without(site, outcome.dead_seeds)).seeds]
            for name, site_pass in self.traversal.passes.items():
                site = site_pass.site
                if has_answered(connection, site_pass.site_id, site_pass.first_run_id):
                    outcome.answered.add(name)
                    if gone := problems.gone_seeds(connection, name, site.seeds.keys() - outcome.dead_seeds):
                        log.warning("%s", gone)
                    for warning in advice.warnings(connection, site_pass, is_capped=name in capped):
                        log.warning("%s", warning)
                elif cause := advice.why_unreachable(connection, site, site_pass.site_id, site_pass.first_run_id):
                    hold = f" Its {counted(held[name], 'page')} will stay searchable, unless you run with --force."
                    outcome.failures[name] = cause + hold * bool(held[name])
        return outcome

    def _topic_test(self, site: Site) -> TopicTest | None:
        if not site.settings.topic:
            return None
        from siteseek.jobs.topic import Topic

        return Topic(site.settings.topic, site.settings.topic_threshold, self._job.project.config.parse)

    def _parse_rules(self, site: Site) -> object:
        """Where no body is kept, new rules for parsing call for a new fetch."""
        drops_bodies = site.settings.records_only or site.settings.topic
        return (site.settings.records_only, self._job.project.config.parse) if drops_bodies else None
