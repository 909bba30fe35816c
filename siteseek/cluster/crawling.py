"""A run over all shards. This process only carries letters between them, and decides when they are done."""

from __future__ import annotations

import operator
import time
from collections.abc import Iterable
from dataclasses import replace
from functools import reduce
from typing import Any

import ray

from siteseek.cluster.owner import News, Owner
from siteseek.cluster.placement import locate, locate_or_create, on_node, result_of, shard_path
from siteseek.config import Project
from siteseek.crawldb.control import Control, Tally
from siteseek.crawldb.errors import SiteseekError
from siteseek.crawler.frontier.outbox import OutboxEntry, ShardId
from siteseek.crawler.sites import CrawlRequest, Seeds
from siteseek.jobs import pipeline
from siteseek.jobs.job import Summary
from siteseek.jobs.stages import Outcome

ROUND_SECONDS = 0.1
MAX_RESTARTS = 10  # of one actor in one run

_COUNTS = ("new", "changed", "unchanged", "removed", "failed", "indexed", "held", "fetches", "bytes")


def run(project: Project, request: CrawlRequest, count: int, control: Control, tally: Tally) -> Summary:
    started = time.monotonic()
    try:
        plan = pipeline.plan_crawl(project, request, _remembered(project, count))
        actor = ray.remote(Owner)
        actors = [
            actor.options(max_restarts=MAX_RESTARTS, max_task_retries=-1, max_concurrency=2, **on_node(node)).remote(
                replace(project, db=shard_path(project.db, n)), ShardId(n, count), plan
            )
            for n, node in locate_or_create(project.db, count).items()
        ]
        owners = _Owners(actors, control)
        _agree_on_passes(owners)
        tally.stage = "crawling"
        _carry_letters(owners, control, tally)
        tally.stage = "indexing"
        capped = set().union(*owners.all("stop_fetching", control.stopping))
        outcome: Outcome = reduce(operator.or_, owners.all("conclude", capped, control.stopping))
        summaries: list[Summary] = owners.all("close", outcome.typos)
    except ray.exceptions.RayError as error:
        if isinstance(error, ray.exceptions.RayTaskError):
            raise
        raise SiteseekError("A shard's node was lost; start it and run again, nothing stored is lost.") from error
    warnings = [warning for summary in summaries for warning in summary.warnings]
    counts: dict[str, Any] = {key: sum(getattr(summary, key) for summary in summaries) for key in _COUNTS}
    return replace(
        summaries[0],
        **counts,
        seconds=round(time.monotonic() - started, 2),
        warnings=list(dict.fromkeys(warnings + outcome.silences_or_error(plan))),
    )


def _remembered(project: Project, count: int) -> dict[str, Seeds]:
    """Every shard remembers every seed."""
    for number, node in locate(project.db, count).items():
        reader = ray.remote(pipeline.remembered_in).options(**on_node(node))
        return dict(result_of(reader.remote(shard_path(project.db, number))))
    return {}


class _Owners:
    def __init__(self, actors: list[Any], control: Control) -> None:
        self.actors, self._control = actors, control

    def all(self, method: str, *arguments: object) -> list[Any]:
        return self.results(getattr(actor, method).remote(*arguments) for actor in self.actors)

    def results(self, calls: Iterable[Any]) -> list[Any]:
        calls = list(calls)
        while calls and ray.wait(calls, num_returns=len(calls), timeout=0.5)[1]:
            for actor in self.actors if self._control.interrupted else ():
                actor.interrupt.remote()
        return list(result_of(calls))


def _agree_on_passes(owners: _Owners) -> None:
    """A shard that resumes does not send its old letters again, so all resume a pass or none does."""
    passes = owners.all("open_passes")
    disputed = set.union(*passes) - set.intersection(*passes)
    owners.all("abandon_passes", {name for name, _, _ in disputed})


def _carry_letters(owners: _Owners, control: Control, tally: Tally) -> None:
    """Only a letter can wake an idle shard, and none is under way during a round: if all are idle, it is over."""
    delivered: list[list[OutboxEntry]] = [[] for _ in owners.actors]
    while not control.stopping:
        asked = zip(owners.actors, delivered, strict=True)
        news: list[News] = owners.results(actor.exchange.remote(receipts) for actor, receipts in asked)
        for key in ("fetches", "bytes", "visited", "failed", "queued"):
            setattr(tally, key, sum(getattr(one.tally, key) for one in news))
        control.stopped |= any(one.is_stopping for one in news)
        if all(one.is_idle for one in news):
            return
        letters = [letter for one in news for letter in one.letters]
        owners.results(
            actor.deliver.remote(bag)
            for number, actor in enumerate(owners.actors)
            if (bag := [letter for letter in letters if letter.receipt.shard == number])
        )
        delivered = [[letter.receipt for letter in one.letters] for one in news]
        time.sleep(0 if letters else ROUND_SECONDS)
