"""A bonus for pages in which the query's words stand close together, above all in the query's order."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

import numpy as np

from indexer.arrays import Array
from indexer.inversion import FIELD_GAP, POSITION_BITS
from searcher.query import Term
from searcher.reader import View

MAX_TERMS = 32
TERM_BITS = 5
REACH = 8  # positions; words further apart are not near
HALF_BONUS = 0.5  # the closeness, summed over a page, that earns a pair of words half of its bonus
NAME_WEIGHT = 3.0  # of words that meet in the title or a heading
OUT_OF_ORDER = 0.5  # the worth of two words that meet, but not as they do in the query


class Neighbour(NamedTuple):
    term: Term
    width: int
    weight: float


def closeness(view: View, words: list[Neighbour], pages: Array) -> Array:
    """The bonus of each page, as a float64. `words` are distinct, and in the query's order."""
    count = len(words)
    bounds = np.concatenate([pages, pages + 1])
    runs = []
    for word in words:
        found = view.occurrences(word.term)
        starts = found.starts[found.own.pages.searchsorted(bounds)].tolist()
        positions = found.positions
        runs += [positions[begin:end] for begin, end in zip(starts, starts[len(pages) :], strict=False)]

    # One sort lays out each page's occurrences in reading order: page, then position, then word.
    keys = np.concatenate(runs, dtype=np.int64)
    keys <<= TERM_BITS
    keys += _labels(count, len(pages)).repeat(list(map(len, runs)))
    keys.sort()
    which, places = keys & MAX_TERMS - 1, keys >> TERM_BITS
    gaps = places[1:] - places[:-1]
    widths = np.array([word.width for word in words])
    gaps -= widths[which[:-1]]
    near = ((gaps < REACH) & (which[1:] != which[:-1])).nonzero()[0]
    first, second, places = which[near], which[near + 1], places[near]
    slots = places >> POSITION_BITS
    lengths = view.snapshot.lengths
    name_ends = (lengths[0, pages] + lengths[1, pages] + FIELD_GAP)[slots]
    worth = (1.0 + np.abs(gaps[near])) ** -1
    worth[second != first + 1] *= OUT_OF_ORDER
    worth *= np.where(
        (places & (1 << POSITION_BITS) - 1) < name_ends, NAME_WEIGHT, (1 + lengths[2, pages] / 1000)[slots] ** -0.5
    )
    sums = np.bincount((slots * count + first) * count + second, worth, len(pages) * count * count)
    sums = sums.reshape(len(pages), count, count)
    sums = sums + sums.transpose(0, 2, 1)
    weights = np.array([word.weight for word in words])
    bonus: Array = (sums / (sums + HALF_BONUS) * np.minimum.outer(weights, weights)).reshape(len(pages), -1).sum(axis=1)
    return bonus / 2


@cache
def _labels(words: int, pages: int) -> Array:
    return (np.arange(words)[:, None] + (np.arange(pages) << POSITION_BITS + TERM_BITS)).ravel()
