"""The formula's factors, and the pages that side text, vector similarity and pins add to a search."""

from __future__ import annotations

import json
from itertools import chain

import numpy as np

from siteseek.indexer.arrays import Array
from siteseek.searcher.index.postings import NO_PAGES
from siteseek.searcher.index.reader import View
from siteseek.searcher.protocol import Search
from siteseek.searcher.rank.matching import DocSet, DocSubset, evaluate
from siteseek.searcher.rank.side_text import side_matches
from siteseek.searcher.scoring.choice import scorer_for

PIN_SCORE = 1000

Adjustment = tuple[str, Array, Array]  # its name, its slots, and a number for each


def adjust(view: View, search: Search, docs: DocSet, scores: Array, mask: Array) -> list[Adjustment]:
    """Changes `scores`, and returns what was added to them, for an explanation."""
    made = []
    for name, slots, factors in scorer_for(view, search.ranking).factors(view, search, docs, scores, mask):
        before = scores[slots]
        scores[slots] = before * factors
        made.append((name, slots, scores[slots] - before))
    if search.side:
        pages, gains = side_matches(view, search)
        made.append(("side text", pages, gains))
        scores[pages] += gains
        mask[pages] = True
    if search.embedding:
        made.append(_add_similarity(view, search, scores, mask))
    if search.pins and len(pages := pinned_pages(view, search)):
        made.append(("pinned", pages, gains := PIN_SCORE * np.arange(len(pages), 0, -1, dtype=np.float32)))
        scores[pages] += gains
        mask[pages] = True
    return made


def pinned_pages(view: View, search: Search) -> Array:
    """In the order of their pins, and only those that the query's conditions allow."""
    if not search.pins:
        return NO_PAGES
    sql = "SELECT urls.id FROM json_each(?) CROSS JOIN urls ON url = value"
    found = (view.select_pages(sql, json.dumps(pin.spellings))[:1].tolist() for pin in search.pins)
    pages = np.array(list(dict.fromkeys(chain(*found))), np.intp)
    return np.asarray(pages[evaluate(view, search.plan._replace(any_of=[]), [], DocSubset(pages, is_ordered=False))[1]])


def _add_similarity(view: View, search: Search, scores: Array, mask: Array) -> Adjustment:
    """The slots are those of all pages."""
    from siteseek.searcher.rank.embeddings import allowed_cosines

    assert search.embedding
    above = allowed_cosines(view, search) - np.float32(search.embedding.floor)
    pages = (above > 0).nonzero()[0]
    gains = scorer_for(view, search.ranking).scale(above[pages] * np.float32(search.embedding.gain), pages)
    scores[pages] += gains
    mask[pages] = True
    return "meaning", pages, gains
