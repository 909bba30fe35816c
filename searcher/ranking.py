"""One shard's best pages for a search."""

from __future__ import annotations

from collections import Counter

import numpy as np

from indexer.arrays import Array
from searcher.matching import InPlay, Some, evaluate, pages_in_play
from searcher.protocol import WINDOW, Candidate, Ranked, RankRequest, Search
from searcher.proximity import closeness
from searcher.query import describe_term
from searcher.reader import View
from searcher.scoring import Scorer

MAX_SHARED_HASHES = 200_000
MAX_LOOKED_UP_TIES = 2000  # with more, it is quicker to put all URLs in order once
STRIPES = 32
_BEFORE_ALL_DATES = -(1 << 40)


def rank(view: View, request: RankRequest) -> Ranked:
    search, snapshot = request.search, view.snapshot
    scorer = view.scorer(search.ranking)
    play = pages_in_play(view, search.plan, scorer)
    scores, mask = evaluate(view, search.plan, search.weights, scorer, play)
    scorer.finish(scores, play.pages)
    keys = scores
    if request.by_date:
        keys = (snapshot.published[play.pages].clip(_BEFORE_ALL_DATES) - _BEFORE_ALL_DATES).astype(np.float64)
    if snapshot.any_copies:
        _drop_copies(view, play, keys, mask)
    total = int(np.count_nonzero(mask))

    slots, urls = _best(view, play, keys, mask, request.limit, request.with_urls)
    pages = play.numbers(slots)
    bonuses = [0.0] * len(pages)
    if search.neighbours and len(pages):
        bonuses[:WINDOW] = scorer.scale(closeness(view, search.neighbours, pages[:WINDOW]), pages[:WINDOW]).tolist()
    columns = (
        (-keys[slots]).tolist(),
        urls,
        scores[slots].tolist(),
        bonuses,
        snapshot.hashes[pages].tolist(),
        snapshot.fingerprints.take(pages, 0).tolist(),
        _explain(view, search, scorer, pages) if request.explain else [None] * len(pages),
    )
    return Ranked(
        total,
        list(map(Candidate._make, zip(*columns, strict=True))),
        snapshot.hashes[play.pages][mask] if request.with_hashes and total <= MAX_SHARED_HASHES else None,
        _count_sites(view, play.numbers(mask.nonzero()[0])) if request.with_sites else {},
    )


def _drop_copies(view: View, play: InPlay, keys: Array, mask: Array) -> None:
    """Of the matching pages that share a text, leave the best in the mask."""
    slots = (mask & view.snapshot.has_copies[play.pages]).nonzero()[0]
    if len(slots) > 1:
        pages = play.numbers(slots)
        hashes = view.snapshot.hashes[pages]
        order = np.lexsort((view.url_ranks_of_copies()[pages], -keys[slots], hashes))
        hashes = hashes[order]
        mask[slots[order[1:][hashes[1:] == hashes[:-1]]]] = False


def _best(view: View, play: InPlay, keys: Array, mask: Array, limit: int, with_urls: bool) -> tuple[Array, list[str]]:
    """The slots of the matches with the highest keys, best first and then by URL; and the URLs looked up."""
    slots = _contenders(keys, mask, limit)
    slots = slots[(-keys[slots]).argsort()]
    ordered = keys[slots]
    if len(slots) > limit:
        slots = slots[ordered >= ordered[limit - 1]]
    if len(slots) > limit + MAX_LOOKED_UP_TIES:
        slots = slots[np.lexsort((view.url_ranks()[play.numbers(slots)], -keys[slots]))[:limit]]
    values = ordered[: len(slots)].tolist()
    if not with_urls and len(set(values)) == len(values):
        return slots, [""] * len(slots)
    repeats = Counter(values)
    named = [at for at, value in enumerate(values) if with_urls or repeats[value] > 1]
    urls = [""] * len(slots)
    for at, url in zip(named, view.urls(play.numbers(slots[named])), strict=True):
        urls[at] = url
    order = sorted(range(len(slots)), key=lambda at: (-values[at], urls[at]))[:limit]
    return slots[order], [urls[at] for at in order]


def _contenders(keys: Array, mask: Array, limit: int) -> Array:
    """Not many more slots than the best. The `limit` highest maxima of some groups of keys set a floor."""
    if len(keys) > 8 * limit:
        masked = keys * mask
        maxima = masked
        if (groups := len(keys) // STRIPES) > 4 * limit:
            maxima = np.maximum.reduce(masked[: groups * STRIPES].reshape(STRIPES, groups))
        floor = np.partition(maxima, -limit)[-limit]
        if floor > 0:
            return (masked >= floor).nonzero()[0]
    return mask.nonzero()[0]


def _count_sites(view: View, pages: Array) -> dict[str, int]:
    sites = view.snapshot.sites[pages]
    known = pages[sites != 0]  # the others are so new that their links are not indexed
    _, firsts, counts = np.unique(sites[sites != 0], return_index=True, return_counts=True)
    by_name = Counter(view.site_names(pages[sites == 0]))
    for name, count in zip(view.site_names(known[firsts]), counts.tolist(), strict=True):
        by_name[name] += count
    return by_name


def _explain(view: View, search: Search, scorer: Scorer, pages: Array) -> list[dict[str, float]]:
    names = {word.term: word.text for word in search.plan.sequence}
    parts: dict[str, Array] = {}
    for term, weight in search.weights.items():
        name = f"word {names[term]}" if term in names else f"piece {describe_term(term)}"
        Some(pages).add(
            parts.setdefault(name, np.zeros(len(pages), np.float32)), None, view.impacts(term, scorer), weight
        )
    parts |= scorer.standing(sum(parts.values(), np.zeros(len(pages))), pages)
    return [{name: float(part[at]) for name, part in parts.items() if part[at]} for at in range(len(pages))]
