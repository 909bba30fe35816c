"""One shard's counts for completions: the commonest spellings with a prefix, and what follows a word."""

from __future__ import annotations

from collections.abc import Iterator
from heapq import heapify, heappop, heappush
from itertools import islice

import numpy as np

from siteseek.indexer.arrays import Array, ranges, starts_of
from siteseek.indexer.codec import MAX_SHARED_POSTINGS, page_counts
from siteseek.indexer.inversion import FIELD_GAP
from siteseek.indexer.segments import AFTER_ALL_TERMS, TEXT_FIELDS
from siteseek.indexer.text.analysis import SPELLING
from siteseek.searcher.index.reader import ENTRY_BYTES, View
from siteseek.searcher.index.vocabulary import ROWS_IN_RANGE
from siteseek.searcher.query.nodes import Term

GATHER_COST = 2  # picking out one page's positions costs about as much as testing those of so many pages


def spellings_starting(view: View, prefix: str, limit: int) -> dict[str, int]:
    """The commonest, with the number of pages that have each."""
    key = view.snapshot.generation, "starting", prefix, limit
    if (found := view.cache.get(key)) is None:
        found = {term.removeprefix(SPELLING): pages for term, pages in _commonest(view, SPELLING + prefix, limit)}
        view.cache.put(key, found, ENTRY_BYTES + 100 * len(found))
    return dict(found)


def _commonest(view: View, prefix: str, limit: int) -> list[tuple[str, int]]:
    """Common terms have rows to themselves, so the many rare ones are read only if too few common ones beat them."""
    snapshot, bounds = view.snapshot, (prefix, prefix + AFTER_ALL_TERMS)
    sizes = np.diff([*snapshot.firsts.values(), snapshot.size]).tolist()
    rare_pages = {segment: min(size, MAX_SHARED_POSTINGS) for segment, size in zip(snapshot.firsts, sizes, strict=True)}
    most_rare_pages = sum(rare_pages.values())

    common: dict[str, int] = {}  # where a term has no row of its own, it is taken to be as common as a rare one can be
    for segment, term, frequencies in view.connection.execute(
        f"SELECT segment_id, terms, frequencies FROM {ROWS_IN_RANGE} AND terms = first_term AND terms >= ?1", bounds
    ):
        common[term] = common.get(term, most_rare_pages) - rare_pages[segment] + page_counts(frequencies)[0]
    if len(common) >= limit:
        found = list(islice(_most_first(view, common, are_exact=len(sizes) == 1 and not len(snapshot.dead)), limit))
        if len(found) == limit and found[-1][1] > most_rare_pages:
            return found

    every: dict[str, int] = {}
    for terms, frequencies in view.connection.execute(f"SELECT terms, frequencies FROM {ROWS_IN_RANGE}", bounds):
        for term, pages in zip(terms.split(" "), page_counts(frequencies), strict=True):
            if term.startswith(prefix):
                every[term] = every.get(term, 0) + pages
    return list(islice(_most_first(view, every, are_exact=not len(snapshot.dead)), limit))


def _most_first(view: View, counts: dict[str, int], *, are_exact: bool) -> Iterator[tuple[str, int]]:
    """Terms by live pages, then by spelling. A count that may be too high is checked once it is the highest."""
    heap = [(-pages, term, are_exact) for term, pages in counts.items()]
    heapify(heap)
    while heap:
        negated, term, is_exact = heappop(heap)
        if not is_exact:
            heappush(heap, (-view.stats(term)[0], term, True))
        elif negated:
            yield term, -negated


def count_following(view: View, first: Term, width: int, terms: tuple[Term, ...]) -> Array:
    """For each term, the pages on which it comes right after `first`, which is `width` positions long.

    The pages that have `first` are laid end to end, with a flag at each position that follows it. Reading each pair
    as a phrase would give the same counts, but would go through the positions of `first` once for each.
    """
    found, snapshot = view.occurrences(first), view.snapshot
    pages, counts = found.in_text.pages, np.zeros(len(terms), np.intp)
    if not len(pages):
        return counts
    starts = starts_of(snapshot.lengths[: len(TEXT_FIELDS), pages].sum(axis=0) + len(TEXT_FIELDS) * FIELD_GAP)
    end = starts[-1] + width
    page_starts = np.full(snapshot.size, end)  # every other page lies at the end, where no flag is set
    page_starts[pages] = starts[:-1]

    follows = np.zeros(end + 1, bool)
    follows[width:][starts[:-1].repeat(np.diff(found.starts)) + found.positions] = True
    page_starts[snapshot.dead] = end
    for number, term in enumerate(map(view.occurrences, terms)):
        its_starts, sizes, positions = page_starts.take(term.in_text.pages), np.diff(term.starts), term.positions
        shared = (its_starts < end).nonzero()[0]
        if not len(shared):
            continue
        if len(shared) * GATHER_COST < len(sizes):
            its_starts, sizes = its_starts[shared], sizes[shared].astype(np.intp)
            positions = positions[ranges(term.starts[shared].astype(np.intp), sizes)]
        offsets = its_starts.repeat(sizes)
        offsets += positions
        flags = follows.take(offsets, mode="clip")
        counts[number] = np.count_nonzero(np.logical_or.reduceat(flags, starts_of(sizes)[:-1]))
    return counts
