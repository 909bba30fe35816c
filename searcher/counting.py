"""Statistics of the whole collection, summed over its shards."""

from __future__ import annotations

from typing import NamedTuple

from searcher.protocol import Session
from searcher.query import Term
from searcher.shard import Shard
from searcher.snapshot import State, Totals


class PageCounts(NamedTuple):
    holding: dict[Term, int]  # pages with the term in their own text
    known_by: dict[Term, int]  # the same; but where there are none, pages with it in their URL or links


def count_pages(session: Session, terms: list[Term]) -> PageCounts:
    counts = PageCounts({}, {})
    for term, *by_shard in zip(terms, *session.ask(Shard.count, terms), strict=True):
        own = outer = 0
        for shard_own, shard_outer in by_shard:
            own += shard_own
            outer += shard_outer
        counts.holding[term], counts.known_by[term] = own, own or outer
    return counts


def add_totals(states: list[State]) -> Totals:
    if len(states) == 1:
        return states[0].totals
    pages, lengths, filled = zip(*(state.totals for state in states), strict=True)
    return Totals(
        sum(pages), tuple(map(sum, zip(*lengths, strict=True))), tuple(map(sum, zip(*filled, strict=True)))
    )
