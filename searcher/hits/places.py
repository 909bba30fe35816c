"""The place in a stretch of text that a snippet should show.

Reading a long text word by word would cost more than the search. So places are compared by plain substring tests
around the rarest words, and only the chosen one is analysed.
"""

from __future__ import annotations

from unicodedata import is_normalized

from siteseek.indexer.text.folding import fold_in_place, fold_with_offsets
from siteseek.searcher.hits.highlights import Highlighter, Substrings, word_starts
from siteseek.searcher.hits.snippets import COLUMNS, LEAD_COLUMNS
from siteseek.searcher.results import Span

MAX_READ_CHARACTERS = 1_000_000
POSITIONS_TRIED = 10  # for each of the two rarest words, and for each pair of words


class Stretch:
    """A part of a text, prepared for substring tests. Its methods return offsets in the whole text."""

    def __init__(self, text: str, begin: int, end: int, highlighter: Highlighter) -> None:
        self._highlighter, self._begin = highlighter, begin
        text, needles = text[begin : min(end, begin + MAX_READ_CHARACTERS)], highlighter.needles
        self._offsets = None
        # Folding a long text is slow, and most often changes nothing that an English query looks for.
        self._lower = _ascii_lower(text) if highlighter.is_ascii else ""
        self._present = [needle for needle in needles if needle in self._lower]
        if len(self._present) < len(needles) and not (self._lower and text.isascii()):
            if is_normalized("NFC", text):
                self._lower = fold_in_place(text).lower()
            else:
                folded, self._offsets = fold_with_offsets(text)
                self._lower = folded.lower()
            self._present = [needle for needle in needles if needle in self._lower]

    def _offset(self, at: int) -> int:
        return self._begin + (self._offsets[at] if self._offsets else at)

    def phrase(self) -> Span | None:
        """The first place with the query's quoted phrase or, if it has none, with all its words in a row."""
        span = self._highlighter.phrase_in(self._lower)
        return span and (self._offset(span[0]), self._offset(span[1]))

    def first(self) -> int | None:
        """The first place with any word of the query."""
        starts = [at for needle in self._present for at in word_starts(self._lower, needle, limit=1)]
        return self._offset(min(starts)) if starts else None

    def best(self) -> int | None:
        """Where most of the query fits in a snippet."""
        lower, wanted = self._lower, self._highlighter.substrings
        present = Substrings(
            weights={needle: wanted.weights[needle] for needle in self._present},
            joined=[one for one in wanted.joined if one in lower],
        )
        needles = self._present[:2] + present.joined
        places = sorted({at for needle in needles for at in word_starts(lower, needle, limit=POSITIONS_TRIED)})
        if not places:  # a word may stand inside an identifier
            return self._offset(lower.find(self._present[0])) if self._present else None
        columns_each = 1 if self._highlighter.is_ascii else 2
        before, after = LEAD_COLUMNS // 2 // columns_each, (COLUMNS - LEAD_COLUMNS) // columns_each
        best, best_score, highest_possible = 0, -1.0, present.score(" ".join(self._present + present.joined))
        for at in places:
            if (score := present.score(lower[max(at - before, 0) : at + after])) > best_score:
                best, best_score = at, score
                if score == highest_possible:
                    break
        return self._offset(best)


def _ascii_lower(text: str) -> str:
    """With a question mark for each other character."""
    return text.lower() if text.isascii() else text.encode("ascii", "replace").lower().decode()
