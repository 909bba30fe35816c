"""The default formula."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from math import log, pow

import numpy as np

from siteseek.indexer.arrays import Array, run_starts
from siteseek.indexer.segments import FIELDS
from siteseek.searcher.index.postings import Occurrences
from siteseek.searcher.index.reader import View
from siteseek.searcher.index.snapshot import Snapshot
from siteseek.searcher.protocol import Ranking, Search
from siteseek.searcher.query.nodes import Plan, Term
from siteseek.searcher.scoring.factors import query_factors
from siteseek.searcher.scoring.formula import Factor, Formula, Impacts, Slots
from siteseek.searcher.scoring.page_facts import ages, site_weights
from siteseek.searcher.scoring.proximity import neighbours_in, proximity_bonuses
from siteseek.searcher.scoring.sections import section_bonuses

HALF_AUTHORITY_LINKS = 5
# Chosen like the default weights; see "Ranking" in docs/performance.md.
NAME_B = {"title": 0.9, "headings": 0.8, "url": 0.6, "links": 0.6}  # how far a field's length counts against it
NAME_K1 = np.float32(8)
PRESENCE = np.float32(0.12)  # for having a word at all, however long the page: BM25+ (Lv and Zhai, 2011)
BURSTINESS = 0.4


class Bm25f(Formula):
    """BM25F, and once more over the fields that name a page, so that no count in a body makes up for them."""

    supports_hybrid = True

    def __init__(self, snapshot: Snapshot, ranking: Ranking) -> None:
        super().__init__(snapshot, ranking)
        weights, totals = ranking.weights, ranking.totals
        self._k1, self._names = np.float32(weights.k1), np.float32(weights.names)
        self._norms = {}
        for field, lengths, total, filled in zip(FIELDS, snapshot.lengths, totals.lengths, totals.filled, strict=True):
            weight, b = (1.0, weights.b) if field == "body" else (getattr(weights, field), NAME_B[field])
            relative = lengths.clip(1) / (total / filled if filled else 1)
            self._norms[field] = (weight / (1 - b + b * relative)).astype(np.float32)
        everything = slice(None)
        factors = sum(self._static_boosts(everything).values(), 1) * site_weights(snapshot, ranking, everything)
        self._factors: Array = (factors * np.where(snapshot.groups.is_old, weights.old_versions, 1)).astype(np.float32)

    @staticmethod
    def term_weight(ranking: Ranking, pages_with: int, occurrences: int) -> float:
        idf = log(1 + (max(ranking.totals.pages - pages_with, 0) + 0.5) / (pages_with + 0.5))
        # A word that is a page's subject recurs in it. One that is merely rare, like "appreciably", does not.
        return idf * pow((max(occurrences, pages_with) + 3) / (pages_with + 2), BURSTINESS)

    @staticmethod
    def weigh(plan: Plan, ranking: Ranking, pages_with: Mapping[Term, int], occurrences: Mapping[Term, int]) -> Search:
        weights = {
            term: boost * Bm25f.term_weight(ranking, pages_with[term], occurrences[term])
            for term, boost in plan.boosts.items()
            if pages_with[term] and boost
        }
        return Search(plan, ranking, weights, neighbours_in(plan, weights, ranking.weights.proximity))

    def impacts(self, found: Occurrences, weight: float) -> Impacts:
        pages, counts = found.in_text
        values = self._weighed("body", pages, counts[2])
        named, names = self._in_titles_and_headings(pages, counts)
        in_links, counts = found.in_links
        if len(in_links):  # some of those may lack the term themselves
            more = self._weighed("url", in_links, counts[0]) + self._weighed("links", in_links, counts[1])
            named_pages, names = _sum_by_page(pages[named], names, in_links, more)
            pages, values = _sum_by_page(pages, values, named_pages, np.zeros_like(names))
            named = pages.searchsorted(named_pages)
        values[named] += names
        values /= values + self._k1
        values[named] += self._names * names / (names + NAME_K1)
        values += PRESENCE
        values *= np.float32(weight)
        return Impacts(pages, values)

    def _in_titles_and_headings(self, pages: Array, counts: Array) -> tuple[Array, Array]:
        """The indices of the few pages that have a term there, and its weighed count."""
        named = ((counts[0] | counts[1]) > 0).nonzero()[0]
        pages, in_headings = pages.take(named), counts[1].take(named)
        names = self._weighed("title", pages, counts[0].take(named))
        if np.count_nonzero(in_headings):
            names += self._weighed("headings", pages, in_headings)
        return named, names

    def _weighed(self, field: str, pages: Array, counts: Array) -> Array:
        values: Array = self._norms[field].take(pages)
        np.multiply(values, counts, out=values, dtype=np.float32)
        return values

    def finish(self, scores: Array, pages: Array | slice) -> None:
        scores *= self._factors[pages]

    def scale(self, gains: Array, pages: Array) -> Array:
        return gains * self._factors[pages]

    def factors(self, view: View, search: Search, docs: Slots, scores: Array, mask: Array) -> Iterator[Factor]:
        return query_factors(view, search, docs, scores, mask)

    def bonuses(self, view: View, search: Search, pages: Array) -> Array:
        earned = section_bonuses(view, search, pages)
        if search.neighbours:
            earned += proximity_bonuses(view, search.neighbours, pages)
        return self.scale(earned, pages)

    def static_parts(self, scores: Array, pages: Array) -> dict[str, Array]:
        parts = {name: scores * boost for name, boost in self._static_boosts(pages).items()}
        parts["site"] = (scores + sum(parts.values())) * (site_weights(self._snapshot, self.ranking, pages) - 1)
        loss = self._snapshot.groups.is_old[pages] * (self.ranking.weights.old_versions - 1)
        return parts | {"old version": (scores + sum(parts.values())) * loss}

    def _static_boosts(self, pages: Array | slice) -> dict[str, Array]:
        snapshot, weights = self._snapshot, self.ranking.weights
        inbound = snapshot.inbound[pages]
        half_days = self.ranking.recency_days
        freshness = half_days / (half_days + ages(snapshot, self.ranking, pages))
        return {
            "authority": weights.authority * inbound / (inbound + HALF_AUTHORITY_LINKS),
            "depth": weights.depth / (1.0 + snapshot.depths[pages]),
            # A page with no date, as in a manual, stands halfway between the newest and the oldest.
            "recency": weights.recency * np.where(snapshot.is_stated[pages], freshness, 0.5),
        }


def _sum_by_page(pages: Array, values: Array, other_pages: Array, other_values: Array) -> tuple[Array, Array]:
    pages = np.concatenate([pages, other_pages])
    order = pages.argsort(kind="stable")
    firsts = run_starts(pages[order])
    return pages[order[firsts]], np.add.reduceat(np.concatenate([values, other_values])[order], firsts)
