"""One shard's words as they are spelled, for corrections."""

from __future__ import annotations

import re
from collections import Counter
from string import ascii_lowercase

from siteseek.indexer.segments import AFTER_ALL_TERMS
from siteseek.indexer.text.analysis import SPELLING, UNSPACED_RUN
from siteseek.indexer.text.folding import fold
from siteseek.searcher.index.reader import View

TWO_TYPOS_FROM = 8  # letters
MAX_HEADED_PAGES = 50_000

# The rows of text postings with the terms from ?1 up to ?2. The first and last of a segment may hold others too.
ROWS_IN_RANGE = """segments CROSS JOIN postings ON segment_id = segments.id
    WHERE kind = 'text' AND ready AND first_term < ?2 AND first_term >= coalesce(
        (SELECT max(first_term) FROM postings WHERE segment_id = segments.id AND first_term <= ?1), '')"""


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
    rows = view.connection.execute(f"SELECT terms FROM {ROWS_IN_RANGE}", (prefix, prefix + AFTER_ALL_TERMS))
    return [term for (terms,) in rows for term in terms.split(" ") if term.startswith(prefix)]


def headings_like(view: View, pattern: str) -> dict[str, int]:
    """A pattern's matches in Chinese titles and headings, with their counts. No dictionary has a site's own terms."""
    if (text := view.snapshot.chinese_headings) is None:
        rows = view.connection.execute(
            """SELECT title || ' ' || coalesce((SELECT group_concat(json_extract(value, '$[2]'), ' ')
                                                FROM json_each(sections)), '')
               FROM pages WHERE id IN (SELECT id FROM pages WHERE language LIKE 'zh%' OR language = '' LIMIT ?)""",
            (MAX_HEADED_PAGES,),
        )
        text = view.snapshot.chinese_headings = " ".join(UNSPACED_RUN.findall(fold(" ".join([row for (row,) in rows]))))
    return Counter(re.findall(pattern, text))
