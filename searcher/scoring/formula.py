"""The interface of a ranking formula, which builds a page's score in these steps.

    weigh      what each term of the query is worth, from the counts of all shards
    impacts    what one term gives each of its pages; a page's impacts are summed
    finish     the page's own standing: its links, depth, age and site
    factors    what depends on the query as a whole, such as a heading that names it
    bonuses    what needs positions, for the best few pages: proximity and sections

Up to the bonuses, every step works item by item in float32 and in a fixed order. So a page gets the very same score
whatever segment or shard it is in, and equal pages tie exactly.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from itertools import count
from typing import ClassVar, NamedTuple, Protocol
from weakref import proxy

import numpy as np

from siteseek.indexer.arrays import Array
from siteseek.searcher.index.postings import Occurrences
from siteseek.searcher.index.reader import ENTRY_BYTES, View
from siteseek.searcher.index.snapshot import Snapshot
from siteseek.searcher.protocol import Ranking, Search
from siteseek.searcher.query.nodes import Plan, Term

DENSE_SHARE = 5  # a term on over 1 page in this many is quicker to add as an array with an item for every page

_SERIALS = count()  # tells one formula's impacts from another's in the cache

Factor = tuple[str, Array, Array]  # its name, its slots, and a number for each


class Impacts(NamedTuple):
    pages: Array | None  # intp, ascending; None if there is a value for every page
    values: Array  # float32


class Slots(Protocol):
    """The candidate pages. A slot is an index into them."""

    def numbers(self, slots: Array) -> Array: ...

    def slots_of(self, pages: Array) -> Array: ...


class Formula(ABC):
    """The static methods need no index, so they serve for all shards. An instance belongs to one snapshot."""

    supports_hybrid: ClassVar[bool] = False

    def __init__(self, snapshot: Snapshot, ranking: Ranking) -> None:
        self.ranking, self.serial = ranking, next(_SERIALS)
        self._snapshot: Snapshot = proxy(snapshot)  # it refers to us, and a cycle would keep its arrays in memory

    @staticmethod
    @abstractmethod
    def term_weight(ranking: Ranking, pages_with: int, occurrences: int) -> float:
        """What a term is worth, from how many pages have it and how often it occurs in all."""

    @staticmethod
    @abstractmethod
    def weigh(plan: Plan, ranking: Ranking, pages_with: Mapping[Term, int], occurrences: Mapping[Term, int]) -> Search:
        """The plan with a weight for each term that scores."""

    @abstractmethod
    def impacts(self, found: Occurrences, weight: float) -> Impacts: ...

    @abstractmethod
    def finish(self, scores: Array, pages: Array | slice) -> None: ...

    @abstractmethod
    def static_parts(self, scores: Array, pages: Array) -> dict[str, Array]:
        """What `finish` adds to these scores, by cause."""

    def scale(self, gains: Array, pages: Array) -> Array:
        """What `finish` would have made of gains that come after it."""
        return gains

    def factors(self, view: View, search: Search, docs: Slots, scores: Array, mask: Array) -> Iterator[Factor]:
        """The caller applies each to `scores` before it asks for the next."""
        return iter(())

    def bonuses(self, view: View, search: Search, pages: Array) -> Array:
        return np.zeros(len(pages))


def impacts_of(view: View, term: Term, weight: float, scorer: Formula) -> Impacts:
    key = scorer.serial, term, weight
    impacts: Impacts | None = view.memo.get(key) or view.cache.get(key)
    if impacts is None:
        found = view.counts(term)
        pages, values = impacts = scorer.impacts(found, weight)
        if len(values) * DENSE_SHARE > view.snapshot.size:
            impacts = Impacts(None, np.zeros(view.snapshot.size, np.float32))
            impacts.values[pages] = values
        has_own_pages = impacts.pages is not None and impacts.pages is not found.in_text.pages
        view.cache.put(key, impacts, ENTRY_BYTES + impacts.values.nbytes * (3 if has_own_pages else 1))
    view.memo[key] = impacts
    return impacts
