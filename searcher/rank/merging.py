"""The answers of several shards into what one file would have answered, and the last steps of ranking."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import compress
from operator import add
from typing import Any

import numpy as np

from siteseek.indexer.arrays import Array, distinct
from siteseek.indexer.fingerprints import are_near
from siteseek.searcher.protocol import RERANK_DEPTH, Candidates, Described, Ranked

MAX_COMPARED = 200  # a page is checked for being a near duplicate of this many of the best


def merge(answers: list[Ranked], limit: int) -> Candidates:
    if len(answers) == 1:
        return answers[0].candidates
    rows = [row for answer in answers for row in zip(*answer.candidates, strict=True)]
    rows.sort(key=lambda row: (-row[0], row[1]))
    best: dict[int, tuple[Any, ...]] = {}
    for row in rows:
        best.setdefault(row[Candidates._fields.index("text_hashes")], row)
    kept = list(best.values())[:limit]
    merged = Candidates._make([row[column] for row in kept] for column in range(len(Candidates._fields)))
    return merged._replace(fingerprints=np.array(merged.fingerprints, np.uint64).reshape(-1, 2))


def count_texts(answers: list[Ranked]) -> int:
    hashes = [answer.hashes for answer in answers if answer.hashes is not None]
    repeats = sum(map(len, hashes)) - len(distinct(np.concatenate(hashes))) if hashes else 0
    return sum([answer.total for answer in answers]) - repeats


def final_scores(candidates: Candidates, click_boosts: Mapping[str, float], click_weight: float) -> list[float]:
    """Scores only rise here, so the reranked candidates stay above the rest, and paging is stable."""
    scores = list(map(add, candidates.scores[:RERANK_DEPTH], candidates.bonuses))
    for at, explanation in (
        enumerate(candidates.explanations[:RERANK_DEPTH]) if click_boosts or any(candidates.explanations) else ()
    ):
        boost = click_weight * click_boosts.get(candidates.urls[at], 0.0) * abs(scores[at])
        scores[at] += boost
        if explanation is not None:
            parts = {"proximity": candidates.bonuses[at], "clicks": boost}
            explanation.update({name: part for name, part in parts.items() if part})
    return scores + candidates.scores[RERANK_DEPTH:]


def fold_near_duplicates(order: list[int], fingerprints: Array) -> tuple[list[int], dict[int, list[int]]]:
    """Those of `order` that stay, and for some of them the later ones that fold into it."""
    judges = fingerprints[order[:MAX_COMPARED]] if len(order) > MAX_COMPARED else fingerprints
    near = are_near(judges, fingerprints)
    if np.count_nonzero(near) == len(judges):  # each is near to itself alone
        return order, {}
    # Each row as an integer with a bit for each place in the order: quicker than arrays this small.
    rows = np.packbits((near if len(order) > MAX_COMPARED else near.take(order, 0)).take(order, 1), 1, "little")
    data, width = rows.tobytes(), rows.shape[1]
    free, folded = (1 << len(order)) - 1, {}
    for place in range(len(rows)):
        if free >> place & 1:
            later = int.from_bytes(data[place * width : (place + 1) * width], "little") & free & -2 << place
            if later:
                free ^= later
                folded[order[place]] = _picked(order, later)
    return _picked(order, free), folded


def _picked(items: list[int], bits: int) -> list[int]:
    return list(compress(items, map("1".__eq__, reversed(f"{bits:b}"))))


def merge_descriptions(answers: list[Described]) -> Described:
    if len(answers) == 1:
        return answers[0]
    merged = Described({}, {})
    for hits, copies in answers:
        for text_hash, found in copies.items():
            known = merged.copies.get(text_hash, [])
            if text_hash in hits and (not known or found < known):
                merged.hits[text_hash] = hits[text_hash]
            merged.copies[text_hash] = sorted(known + found)
    return merged
