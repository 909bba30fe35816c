"""Folding each group of pages, as indexer/grouping makes them, into one hit.

Each shard ranks only the best match of a group, and shows its leader unless another member suits the query better.
"""

from __future__ import annotations

import numpy as np

from siteseek.indexer.arrays import Array, distinct, ranges
from siteseek.searcher.index.preferences import language_fit, nearby_mask
from siteseek.searcher.index.reader import View
from siteseek.searcher.protocol import MAX_LISTED_COPIES, Copy, Described, Ranked, Search
from siteseek.searcher.query.nodes import in_side_text
from siteseek.searcher.rank.adjustments import pinned_pages
from siteseek.searcher.rank.matching import DocSet, DocSubset, evaluate, impacts_of_match_terms
from siteseek.searcher.rank.side_text import needs_side_text
from siteseek.searcher.scoring.choice import scorer_for


def drop_copies(view: View, docs: DocSet, keys: Array, mask: Array) -> bool:
    """Of the matching pages that share a text, leave the best in the mask. Tells whether any was dropped."""
    slots = docs.matching_copies(view.snapshot, mask)
    pages = docs.numbers(slots)
    hashes = view.snapshot.hashes[pages]
    order = np.lexsort((view.url_order(pages), -keys[slots], hashes))
    hashes = hashes[order]
    dropped = slots[order[1:][hashes[1:] == hashes[:-1]]]
    mask[dropped] = False
    return len(dropped) > 0


def count_texts(answers: list[Ranked]) -> int:
    hashes = [answer.hashes for answer in answers if answer.hashes is not None]
    repeats = sum(map(len, hashes)) - len(distinct(np.concatenate(hashes))) if hashes else 0
    return sum([answer.total for answer in answers]) - repeats


def pages_to_show(view: View, search: Search, text_hashes: list[int], copies: dict[int, list[Copy]]) -> Array:
    """For each text, the matching page that is best to show. Adds it and the others to `copies`."""
    snapshot = view.snapshot
    hashes = np.array(text_hashes, np.int64)
    starts = snapshot.sorted_hashes.searchsorted(hashes)
    pages = snapshot.by_hash[ranges(starts, snapshot.sorted_hashes.searchsorted(hashes, "right") - starts)]
    match_impacts = impacts_of_match_terms(view, search, scorer_for(view, search.ranking))
    plan = search.plan._replace(any_of=[]) if search.embedding or search.pins else search.plan
    _, matches = evaluate(view, plan, match_impacts, DocSubset(pages, is_ordered=False))
    pages = pages[matches | needs_side_text(view, search, pages)]
    pages = pages[np.lexsort((view.url_order(pages), *_preference(view, search, pages)[::-1]))]
    groups: dict[int, list[int]] = {}
    for page, text_hash in zip(pages.tolist(), snapshot.hashes[pages].tolist(), strict=True):
        groups.setdefault(text_hash, []).append(page)
    listed = np.array([page for group in groups.values() for page in group[: MAX_LISTED_COPIES + 1]], np.intp)
    columns = snapshot.hashes[listed].tolist(), _preference(view, search, listed).T.tolist(), view.urls(listed)
    for text_hash, preference, url in zip(*columns, strict=True):
        copies.setdefault(text_hash, []).append((tuple(preference), url))
    return np.array([group[0] for group in groups.values()], np.intp)


def _preference(view: View, search: Search, pages: Array) -> Array:
    """Rows to sort by. An old version is shown only where it has more of the query's words than the current one."""
    snapshot, docs = view.snapshot, DocSubset(pages, is_ordered=False)
    lacking, by_side = np.zeros(len(pages), np.int64), needs_side_text(view, search, pages)
    for word in search.plan.words:
        has_word = docs.mask_of(view.counts(word.term).in_text.pages)
        if search.side:
            has_word |= by_side & docs.mask_of(view.counts(in_side_text(word.term)).in_text.pages)
        lacking += ~has_word
    no_preference = np.zeros(len(pages), bool)
    misfit = -language_fit(snapshot, search.language, pages) if search.language else no_preference
    is_far = ~nearby_mask(view, search.near)[pages] if search.near else no_preference
    lacking[docs.mask_of(np.sort(pinned_pages(view, search)))] = -1
    return np.stack([lacking, by_side, misfit, is_far, *snapshot.groups.precedence(pages, snapshot.depths[pages])])


def list_duplicates(described: Described) -> None:
    """Give each hit the URLs of the other matches in its group."""
    hits, copies = described
    for text_hash, hit in hits.items() if copies else ():
        hit.duplicates = [url for _, url in copies.get(text_hash, ()) if url != hit.url][:MAX_LISTED_COPIES]
