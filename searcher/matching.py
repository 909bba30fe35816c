"""Which pages match a plan, and their scores, as arrays over the pages in play.

For common words the pages in play are all pages, and a term is added as one whole array. For rare ones they
are just those pages that could match, so a search among millions costs only what it finds.
"""

from __future__ import annotations

from functools import reduce
from urllib.parse import quote

import numpy as np

from indexer.arrays import Array, distinct, locate
from indexer.segments import UNDATED
from searcher.postings import intersect
from searcher.query import Condition, Filter, Group, Plan, Term
from searcher.reader import View
from searcher.scoring import Impacts, Scorer
from searcher.snapshot import Snapshot

SPARSE_SHARE = 100  # a binary search for one page costs about as much as adding this many to an array


class Everything:
    pages = slice(None)

    def __init__(self, size: int) -> None:
        self.size = size

    def numbers(self, slots: Array) -> Array:
        return slots

    def matching_copies(self, snapshot: Snapshot, mask: Array) -> Array:
        return snapshot.copies[mask[snapshot.copies]]

    def among(self, pages: Array) -> Array:
        mask = np.zeros(self.size, bool)
        mask[pages] = True
        return mask

    def add(self, scores: Array, mask: Array | None, impacts: Impacts) -> None:
        if impacts.present is not None:
            scores += impacts.values
            if mask is not None:
                mask |= impacts.present
        else:
            np.add.at(scores, impacts.pages, impacts.values)
            if mask is not None:
                mask[impacts.pages] = True


class Some:
    def __init__(self, pages: Array) -> None:
        self.pages, self.size = pages, len(pages)

    def numbers(self, slots: Array) -> Array:
        return self.pages[slots]

    def matching_copies(self, snapshot: Snapshot, mask: Array) -> Array:
        return (mask & (snapshot.sole_numbers[self.pages] < 0)).nonzero()[0]

    def among(self, pages: Array) -> Array:
        return locate(pages, self.pages)[1] if len(pages) else np.zeros(self.size, bool)

    def add(self, scores: Array, mask: Array | None, impacts: Impacts) -> None:
        if impacts.present is not None:
            values, present = impacts.values[self.pages], impacts.present[self.pages]
        elif impacts.pages is self.pages:
            values, present = impacts.values, True
        elif len(impacts.pages):
            index, present = locate(impacts.pages, self.pages)
            values = impacts.values[index] * present
        else:
            return
        scores += values
        if mask is not None:
            mask |= present


InPlay = Everything | Some


def pages_in_play(view: View, plan: Plan, weights: dict[Term, float], scorer: Scorer) -> InPlay:
    size = view.snapshot.size
    if plan.condition is not None:
        pages = _cover(view, plan.condition)
        if pages is not None and len(pages) * SPARSE_SHARE < size:
            return Some(pages)
    lists = [view.impacts(term, weights[term], scorer).pages for term in plan.any_of if term in weights]
    if len(lists) == 1 and len(lists[0]) * 8 < size:
        return Some(lists[0])
    if lists and sum(map(len, lists)) * SPARSE_SHARE < size:
        return Some(_unite(lists))
    return Everything(size)


def evaluate(view: View, plan: Plan, weights: dict[Term, float], scorer: Scorer, play: InPlay) -> tuple[Array, Array]:
    """Each page's score from the terms in `weights`, and whether it matches."""
    scores = np.zeros(play.size, np.float32)
    mask = np.zeros(play.size, bool) if plan.any_of else view.snapshot.live[play.pages].copy()
    for term, weight in weights.items():
        play.add(scores, mask if term in plan.any_of else None, view.impacts(term, weight, scorer))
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
