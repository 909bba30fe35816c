"""The winners of a search as hits: which copy to show, what it lacks, and its snippet."""

from __future__ import annotations

import json
from itertools import compress

import numpy as np

from indexer.arrays import Array, ranges
from searcher.language import Language
from searcher.matching import Some, evaluate
from searcher.protocol import Described, DescribeRequest, Search
from searcher.reader import View
from searcher.results import Hit

MAX_LISTED_COPIES = 50


def describe(view: View, request: DescribeRequest, language: Language) -> list[Described]:
    """A page that was removed a moment ago, and is still in the index, is left out."""
    snapshot, words = view.snapshot, request.search.plan.words
    pages, copies = _pages_to_show(view, request)
    shown = Some(pages)
    lacks = [(~shown.among(view.occurrences(word.term).own.pages)).tolist() for word in words]
    texts = [word.text for word in words]
    rows = view.connection.execute(
        f"""SELECT url, title, published, published_from, breadcrumb
                   {", description, sections, text" if request.snippets else ""}
            FROM json_each(?) LEFT JOIN pages ON pages.id = value""",
        (str(snapshot.page_ids[pages].tolist()),),
    ).fetchall()
    if request.snippets:
        from searcher.snippets import Highlighter

        highlighter = Highlighter(request.search, language.analyser)
    described = []
    for row, text_hash, depth, *lacking in zip(
        rows, snapshot.hashes[pages].tolist(), snapshot.depths[pages].tolist(), *lacks, strict=True
    ):
        url = row[0]
        if url is not None:
            hit = Hit(url, url, row[1], "", 0.0, row[2], row[3], list(compress(texts, lacking)), row[4])
            if request.snippets:
                highlighter.fill(hit, row[5], json.loads(row[6]), row[7])
            described.append(Described(text_hash, copies.get(text_hash) or [(depth, url)], hit))
    return described


def _pages_to_show(view: View, request: DescribeRequest) -> tuple[Array, dict[int, list[tuple[int, str]]]]:
    """For each text, the matching page of least depth and then URL; and its copies, if it has any."""
    snapshot = view.snapshot
    hashes = np.array(request.text_hashes, np.int64)
    starts = snapshot.sorted_hashes.searchsorted(hashes)
    if request.are_own and not snapshot.has_copies[pages := snapshot.by_hash[starts]].any():
        return pages, {}
    pages = snapshot.by_hash[ranges(starts, snapshot.sorted_hashes.searchsorted(hashes, "right") - starts)]
    pages = _matching(view, request.search, pages)
    pages = pages[np.lexsort((view.url_ranks_of_copies()[pages], snapshot.depths[pages]))]
    groups: dict[int, list[int]] = {}
    for page, text_hash in zip(pages.tolist(), snapshot.hashes[pages].tolist(), strict=True):
        groups.setdefault(text_hash, []).append(page)
    copies = {}
    for text_hash, group in groups.items():
        if len(group) > 1:
            listed = np.array(group[: MAX_LISTED_COPIES + 1])
            copies[text_hash] = list(zip(snapshot.depths[listed].tolist(), view.urls(listed), strict=True))
    return np.array([group[0] for group in groups.values()], np.intp), copies


def _matching(view: View, search: Search, pages: Array) -> Array:
    deciding = dict.fromkeys(search.plan.any_of, 0.0)
    return pages[evaluate(view, search.plan, deciding, view.scorer(search.ranking), Some(pages))[1]]
