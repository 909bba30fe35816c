"""Learning the weights from judged queries, by changing one at a time for as long as that helps."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from hashlib import blake2b
from statistics import fmean, stdev
from typing import NamedTuple

from siteseek.crawldb.errors import SiteseekError
from siteseek.searcher.results import Results
from siteseek.searcher.settings import MAX_WEIGHT, Weights
from siteseek.searcher.tuning.evaluation import Judgement, judge
from siteseek.searcher.tuning.query_log import query_key

MIN_QUERIES = 15
MAX_QUERIES = 600
HELD_OUT_ONE_IN = 3
ROUNDS = 3
MIN_STEP_GAIN = 0.002  # of nDCG; a smaller gain is likely to be noise
# The click boost is off in training: with clicks as judgements, raising it would always look like a gain.
LEARNED = [name for name in Weights.__dataclass_fields__ if name != "clicks"]

SearchWith = Callable[[str, Weights], Results]


class Training(NamedTuple):
    weights: Weights
    learned_from: int  # queries
    held_aside: int
    ndcg_before: float  # on those held aside
    ndcg_after: float
    kept: bool  # whether the new weights did clearly better


def train(search_with: SearchWith, judgements: list[Judgement], start: Weights) -> Training:
    if len(judgements) < MIN_QUERIES:
        raise SiteseekError(
            f"Training needs {MIN_QUERIES} queries with a judged or clicked page, and has {len(judgements)}; "
            "give it a file of more, as `siteseek eval --help` describes."
        )
    shuffled = sorted(judgements, key=lambda one: blake2b(query_key(one.query).encode()).digest())[:MAX_QUERIES]
    held_out = shuffled[::HELD_OUT_ONE_IN]
    training = [one for number, one in enumerate(shuffled) if number % HELD_OUT_ONE_IN]

    def ndcgs(weights: Weights, some: list[Judgement]) -> list[float]:
        return [judge(one, search_with(one.query, weights).hits).ndcg for one in some]

    weights = _coordinate_ascent(start, lambda weights: fmean(ndcgs(weights, training)))
    before, after = ndcgs(start, held_out), ndcgs(weights, held_out)
    gains = [new - old for old, new in zip(before, after, strict=True)]
    wins = fmean(gains) > stdev(gains) / len(gains) ** 0.5  # by more than its standard error
    return Training(weights, len(training), len(held_out), fmean(before), fmean(after), wins)


def _coordinate_ascent(weights: Weights, quality: Callable[[Weights], float]) -> Weights:
    best = quality(weights)
    for _ in range(ROUNDS):
        started_from = weights
        for name in LEARNED:
            for candidate in list(_steps(weights, name)):
                if (reached := quality(candidate)) > best + MIN_STEP_GAIN:
                    weights, best = candidate, reached
        if weights is started_from:
            break
    return weights


def _steps(weights: Weights, name: str) -> Iterator[Weights]:
    now = getattr(weights, name)
    for factor in (0.6, 1.6, 0.15, 5):
        value = min(float(f"{(now or 0.05) * factor:.2g}"), 1 if name == "b" else MAX_WEIGHT)
        if value != now:
            yield replace(weights, **{name: value})
