"""Which pages match a plan, and their scores, as arrays over the pages in play.

For common words the pages in play are all pages, and a term is added as one whole array. For rare ones they
are just those pages that could match, so a search among millions costs only what it finds.
"""

from __future__ import annotations

from functools import reduce
from urllib.parse import quote

import numpy as np

from siteseek.indexer.arrays import Array, distinct, locate
from siteseek.indexer.segments import UNDATED
from siteseek.searcher.index.postings import intersect
from siteseek.searcher.index.reader import View
from siteseek.searcher.index.snapshot import Snapshot
from siteseek.searcher.protocol import Search
from siteseek.searcher.query.nodes import Condition, Filter, Group, Plan
from siteseek.searcher.rank.scoring import Impacts, Scorer

SPARSE_SHARE = 40  # sorting and seeking one posting costs about as much as this many items of a whole array
FEW_POSTINGS = 30_000  # scoring this many, once for all queries, is no burden
_ZERO = np.float32(0)


class Everything:
    pages = slice(None)

    def __init__(self, size: int) -> None:
        self.size = size

    def numbers(self, slots: Array) -> Array:
        return slots

    def matching_copies(self, snapshot: Snapshot, mask: Array) -> Array:
        return snapshot.copies[mask[snapshot.copies]]

    def count_repeats(self, snapshot: Snapshot, mask: Array) -> int:
        """How many matches have the text of an earlier one."""
        if not len(snapshot.copies):
            return 0
        matching = mask[snapshot.copies]
        texts = np.logical_or.reduceat(matching, snapshot.copy_starts)
        return int(np.count_nonzero(matching) - np.count_nonzero(texts))

    def among(self, pages: Array) -> Array:
        mask = np.zeros(self.size, bool)
        mask[pages] = True
        return mask

    def spread(self, mask: Array, size: int) -> Array:
        return mask

    def add(self, scores: Array, impacts: Impacts) -> None:
        if impacts.pages is None:
            scores += impacts.values
        else:
            np.add.at(scores, impacts.pages, impacts.values)

    def total(self, terms: list[Impacts]) -> Array:
        """A whole array saves a pass by going first. Only the first two may swap, or the sum would round otherwise."""
        if len(terms) > 1 and terms[0].pages is not None:
            terms = [terms[1], terms[0], *terms[2:]]
        if not terms or terms[0].pages is not None:
            return _added(self, np.zeros(self.size, np.float32), terms)
        if len(terms) > 1 and terms[1].pages is None:
            return _added(self, terms[0].values + terms[1].values, terms[2:])
        return _added(self, terms[0].values.copy(), terms[1:])


class Some:
    def __init__(self, pages: Array, is_ordered: bool = True) -> None:
        self.pages, self.size, self.is_ordered = pages, len(pages), is_ordered

    def numbers(self, slots: Array) -> Array:
        return self.pages[slots]

    def matching_copies(self, snapshot: Snapshot, mask: Array) -> Array:
        return (mask & (snapshot.sole_numbers[self.pages] < 0)).nonzero()[0]

    def count_repeats(self, snapshot: Snapshot, mask: Array) -> int:
        hashes = snapshot.hashes[self.pages[self.matching_copies(snapshot, mask)]].tolist()
        return len(hashes) - len(set(hashes))

    def among(self, pages: Array) -> Array:
        return locate(pages, self.pages)[1] if len(pages) else np.zeros(self.size, bool)

    def spread(self, mask: Array, size: int) -> Array:
        """A mask over these pages, as one over all."""
        return Everything(size).among(self.pages[mask])

    def add(self, scores: Array, impacts: Impacts) -> None:
        if impacts.pages is None:
            scores += impacts.values[self.pages]
        elif impacts.pages is self.pages:
            scores += impacts.values
        elif len(impacts.pages) < self.size and self.is_ordered:
            slots, present = locate(self.pages, impacts.pages)
            np.add.at(scores, slots, impacts.values * present)
        elif len(impacts.pages):
            index, present = locate(impacts.pages, self.pages)
            scores += impacts.values[index] * present

    def total(self, terms: list[Impacts]) -> Array:
        return _added(self, np.zeros(self.size, np.float32), terms)


InPlay = Everything | Some


def _added(play: InPlay, scores: Array, terms: list[Impacts]) -> Array:
    for impacts in terms:
        play.add(scores, impacts)
    return scores


def deciding_impacts(view: View, search: Search, scorer: Scorer) -> list[Impacts]:
    """Those of the terms that make a page match."""
    return [view.impacts(term, weight, scorer) for term, weight in search.weights.items() if term in search.plan.any_of]


def add_other_terms(view: View, search: Search, scorer: Scorer, play: InPlay, scores: Array, mask: Array) -> None:
    """Those that only add to a score. A common character is scored just for the pages that match."""
    size, matching = view.snapshot.size, None
    for term, weight in search.weights.items():
        if term not in search.plan.any_of:
            found = view.counts(term)
            if FEW_POSTINGS < len(found.own.pages) < size // 3:
                matching = play.spread(mask, size) if matching is None else matching
                play.add(scores, scorer.impacts(found.within(matching), weight))
            else:
                play.add(scores, view.impacts(term, weight, scorer))


def pages_in_play(view: View, plan: Plan, deciding: list[Impacts]) -> InPlay:
    size = view.snapshot.size
    if plan.condition is not None:
        pages = _cover(view, plan.condition)
        if pages is not None and len(pages) * SPARSE_SHARE < size:
            return Some(pages)
    lists = [impacts.pages for impacts in deciding if impacts.pages is not None]
    if lists and len(lists) == len(deciding):
        if len(lists) == 1:
            return Some(lists[0])
        if sum(map(len, lists)) * SPARSE_SHARE < size:
            return Some(_unite(lists))
    return Everything(size)


def evaluate(view: View, plan: Plan, deciding: list[Impacts], play: InPlay) -> tuple[Array, Array]:
    """Each page's score from the deciding terms, and whether it matches. Their impacts are all above 0."""
    scores = play.total(deciding)
    mask = scores > _ZERO if plan.any_of else view.snapshot.live[play.pages].copy()
    if plan.any_of and len(view.snapshot.dead):
        mask &= view.snapshot.live[play.pages]
    if plan.condition is not None:
        mask &= _meets(view, plan.condition, play)
    return scores, mask


def _unite(lists: list[Array]) -> Array:
    return distinct(np.concatenate(lists))


def _cover(view: View, condition: Condition) -> Array | None:
    """Pages that include all that meet the condition, if its terms tell."""
    if isinstance(condition, Filter):
        return None
    if not isinstance(condition, Group):
        return view.occurrences(condition).own.pages
    if condition.operator == "not":
        return None
    covers = [cover for member in condition.members if (cover := _cover(view, member)) is not None]
    if condition.operator == "or":
        return _unite(covers) if len(covers) == len(condition.members) else None
    is_narrow = any(len(cover) * SPARSE_SHARE < view.snapshot.size for cover in covers)
    return intersect(covers) if is_narrow else None


def _meets(view: View, condition: Condition, play: InPlay) -> Array:
    if isinstance(condition, Filter):
        return view.remember(condition, lambda: _passes(view, condition))[play.pages]
    if not isinstance(condition, Group):
        return play.among(view.occurrences(condition).own.pages)
    masks = (_meets(view, member, play) for member in condition.members)
    mask: Array = reduce(np.logical_and if condition.operator == "and" else np.logical_or, masks)
    return ~mask if condition.operator == "not" else mask


def _passes(view: View, test: Filter) -> Array:
    snapshot = view.snapshot
    if isinstance(test.value, int):
        is_later = snapshot.published >= test.value
        return is_later if test.name == "after" else ~is_later & (snapshot.published != UNDATED)
    if test.name == "path":
        return _under(view, test.value, anywhere=not test.value.startswith("/"))
    host, slash, path = test.value.split("://")[-1].partition("/")
    pages = view.select_pages(
        """SELECT id FROM urls WHERE site_id IN (SELECT id FROM sites WHERE name = ?1 COLLATE NOCASE)
           OR instr('.' || host || ':', '.' || ?2 || ':')""",
        test.value,
        host.lower(),
    )
    on_site = Everything(snapshot.size).among(pages)
    return on_site & _under(view, slash + path, anywhere=False) if path else on_site


def _under(view: View, path: str, anywhere: bool) -> Array:
    """Whether each page's path starts with `path`, or has it anywhere."""
    pages = view.select_pages(
        """SELECT id FROM (SELECT id, substr(url, instr(url, '://') + 3) AS rest FROM urls)
           WHERE instr(lower(substr(rest, instr(rest, '/'))), ?1) BETWEEN 1 AND ?3
              OR instr(lower(substr(rest, instr(rest, '/'))), ?2) BETWEEN 1 AND ?3""",
        path.lower(),
        quote(path, safe="".join(map(chr, range(33, 127)))).lower(),
        1 << 30 if anywhere else 1,
    )
    return Everything(view.snapshot.size).among(pages)
