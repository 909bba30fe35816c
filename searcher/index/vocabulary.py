"""One shard's words as they are spelled, for corrections and completions."""

from __future__ import annotations

import re
from collections import Counter
from heapq import nsmallest
from string import ascii_lowercase

import numpy as np

from siteseek.indexer import segments
from siteseek.indexer.arrays import starts_of
from siteseek.indexer.segments import AFTER_ALL_TERMS
from siteseek.indexer.text.analysis import SPELLING, UNSPACED_RUN
from siteseek.indexer.text.folding import fold
from siteseek.searcher.index.reader import View

TWO_TYPOS_FROM = 8  # letters
MAX_ENDINGS = 300
MAX_HEADED_PAGES = 50_000


def similar_spellings(view: View, word: str) -> set[str]:
    """Spellings a typo or two away. Some may be of deleted pages alone, so the caller counts them."""
    from rapidfuzz import process
    from rapidfuzz.distance import OSA

    # Reading every spelling would be slow, so a typo in the first letter must be the only one.
    first_letter_edits = {word[1:], word[1] + word[0] + word[2:]}
    first_letter_edits.update(letter + rest for letter in ascii_lowercase for rest in (word, word[1:]))
    spellings = _terms_starting(view, SPELLING + word[0])
    typos = 2 if len(word) >= TWO_TYPOS_FROM else 1
    near = process.extract(SPELLING + word, spellings, scorer=OSA.distance, score_cutoff=typos, limit=None)
    return {one for one in first_letter_edits if view.stats(SPELLING + one)[0]} | {one[1:] for one, _, _ in near}


def _terms_starting(view: View, prefix: str) -> list[str]:
    rows = view.connection.execute(
        """SELECT terms FROM segments CROSS JOIN postings ON segment_id = segments.id
           WHERE kind = 'text' AND ready AND first_term < ?2 AND first_term >= coalesce(
               (SELECT max(first_term) FROM postings WHERE segment_id = segments.id AND first_term <= ?1), '')""",
        (prefix, prefix + AFTER_ALL_TERMS),
    )
    return [term for (terms,) in rows for term in terms.split(" ") if term.startswith(prefix)]


def spellings_starting(view: View, prefix: str) -> dict[str, int]:
    """The commonest, with the number of pages that have each."""
    key = view.snapshot.generation, "starting", prefix
    if (found := view.cache.get(key)) is None:
        counts = _count_spellings(view, prefix)
        found = {one: counts[one] for one in nsmallest(MAX_ENDINGS, counts, lambda one: (-counts[one], one))}
        view.cache.put(key, found, 100 * len(found) + 1000)
    return dict(found)


def _count_spellings(view: View, prefix: str) -> Counter[str]:
    low = SPELLING + prefix
    pages_with: Counter[str] = Counter()
    for segment_id, first in view.snapshot.firsts.items():
        for row in segments.scan(view.connection, segment_id, low, low + AFTER_ALL_TERMS, with_positions=False):
            sizes = row.sizes
            if len(view.snapshot.dead):
                sizes = np.add.reduceat(view.snapshot.live[row.pages + first], starts_of(sizes)[:-1], dtype=np.intp)
            for term, size in zip(row.terms, sizes.tolist(), strict=True):
                if size and term.startswith(low):
                    pages_with[term[1:]] += size
    return pages_with


def headings_like(view: View, pattern: str) -> dict[str, int]:
    """What matches in titles and headings, and how often. These hold the terms that no dictionary has."""
    if (text := view.snapshot.chinese_headings) is None:
        rows = view.connection.execute(
            """SELECT title || ' ' || coalesce((SELECT group_concat(json_extract(value, '$[2]'), ' ')
                                                FROM json_each(sections)), '')
               FROM pages WHERE id IN (SELECT id FROM pages WHERE language LIKE 'zh%' OR language = '' LIMIT ?)""",
            (MAX_HEADED_PAGES,),
        )
        text = view.snapshot.chinese_headings = " ".join(UNSPACED_RUN.findall(fold(" ".join([row for (row,) in rows]))))
    return Counter(re.findall(pattern, text))
