"""A text's words and their postings, for `siteseek terms`."""

from __future__ import annotations

from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from siteseek.indexer.arrays import Array
from siteseek.indexer.segments import FIELDS
from siteseek.searcher.index.postings import Counts
from siteseek.searcher.index.reader import View
from siteseek.searcher.query.nodes import Word, describe_term
from siteseek.searcher.settings import SearchSettings
from siteseek.searcher.shard import OneFile, language_of


def inspect_terms(path: Path, text: str, limit: int) -> list[dict[str, Any]]:
    with closing(OneFile(path, SearchSettings())) as file, file.session() as shard:
        language = language_of(shard.lexicon(None))
        words = language.with_synonyms([word for one in text.split() for word in language.words(one)])
        return [_inspect(shard.view, word, limit) for word in words]


def _inspect(view: View, word: Word, limit: int) -> dict[str, Any]:
    """Lists the pages that have the word most often."""
    found = view.occurrences(word.term)
    live = found.within(view.snapshot.live)
    pages = np.union1d(live.in_text.pages, live.in_links.pages)
    counts = np.concatenate([_spread(live.in_text, pages), _spread(live.in_links, pages)])
    listed = np.lexsort((view.snapshot.page_ids[pages], -counts.sum(axis=0)))[:limit]
    postings = []
    for at, url in zip(listed, view.urls(pages[listed]), strict=True):
        begin, end = found.starts[found.in_text.pages.searchsorted([pages[at], pages[at] + 1])]
        by_field = dict(zip(FIELDS, counts[:, at].tolist(), strict=True))
        postings.append({"url": url, "counts": by_field, "positions": found.positions[begin:end].tolist()})
    return {
        "word": word.text,
        "term": describe_term(word.term),
        "pieces": list(word.pieces),
        "stop_word": word.is_stop,
        "pages": len(pages),
        "postings": postings,
    }


def _spread(found: Counts, pages: Array) -> Array:
    counts = np.zeros((len(found.counts), len(pages)), np.int64)
    counts[:, pages.searchsorted(found.pages)] = found.counts
    return counts
