"""The passage of a page that best answers a query, its section, and where the query's words stand in it.

Reading a long page word by word would cost more than the search. So passages are compared by plain substring
tests, around the rarest words and under matching headings, and only the chosen one is analysed.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import islice, pairwise
from os.path import commonprefix
from typing import Any
from unicodedata import east_asian_width
from urllib.parse import quote

from indexer.analysis import Analyser, is_unspaced, part_spans
from indexer.folding import UNSPACED, fold_in_place
from searcher.protocol import Search
from searcher.query import InTitle, Phrase, Prefix, Synonyms, Term
from searcher.results import Hit, Span

COLUMNS = 200  # a Chinese character takes two
LEAD_COLUMNS = 60  # at most this much comes before the first match
MAX_READ_CHARACTERS = 1_000_000
PLACES_PER_WORD = 24
ANCHOR_WORDS = 2
ELLIPSIS = "…"

_WORD = re.compile(rf"operator[^\w\s]{{1,3}}|[^\W{UNSPACED}]+(?:\+\+|#)?")
_SENTENCE_END = re.compile(r"\n|[.!?] |[。！？；]")


class Highlighter:
    def __init__(self, search: Search, analyser: Analyser) -> None:
        self._analyser = analyser
        self._terms: set[str] = set()
        self._prefixes: tuple[str, ...] = ()
        self._unspaced: set[str] = set()
        needles: dict[str, float] = {}
        for word in search.plan.words:
            weight = max(search.weights.get(word.term, 0.0), 0.01)
            stand_ins = [piece for piece in word.pieces if piece in search.plan.any_of]
            for term in [*self._plain_terms(word.term), *stand_ins]:
                # What every form of a word starts with: "librar", for the term "librari".
                needle = commonprefix([term, word.folded.casefold()]) if term == word.term else term
                needles[needle if len(needle) > 2 else term] = weight
                (self._unspaced if is_unspaced(term) else self._terms).add(term)
        self._needles = sorted(needles.items(), key=lambda item: -item[1])
        self._total = sum(needles.values())
        folded = [word.folded.casefold() for word in search.plan.sequence]
        self._joined = [
            a + joint + b for a, b in pairwise(folded) for joint in (("",) if is_unspaced(a) else (" ", ".", "::", "_"))
        ] + [one for one in folded if " " in one]

    def _plain_terms(self, term: Term) -> Iterator[str]:
        match term:
            case str():
                yield term
            case Phrase():
                yield from (one for _, one in term.terms)
            case Prefix():
                self._prefixes += (term.start,)
                yield term.start
            case Synonyms():
                for one in term.terms:
                    yield from self._plain_terms(one)
            case InTitle():
                yield from self._plain_terms(term.term)

    def fill(self, hit: Hit, description: str, sections: list[list[Any]], text: str) -> None:
        """`sections` are as stored: start, level, heading and anchor."""
        text = text[:MAX_READ_CHARACTERS] or description
        starts = [section[0] for section in sections]
        at = self._best_place(fold_in_place(text).lower(), fold_in_place(hit.title).lower(), sections, starts)
        number = bisect_right(starts, at) - 1
        begin, end = 0, len(text)
        if number >= 0:
            begin, _, heading, _ = sections[number]
            is_top = number == 0 and begin == 0
            hit.section = "" if is_top else heading
            anchors = (section[3] for section in sections[number::-1] if section[0])
            if anchor := next(filter(None, anchors), ""):
                hit.section_url = f"{hit.url}#{quote(anchor, safe='/?:@!$&()*+,;=%')}"
            if (
                is_top
                and heading in hit.title
                and len(heading) + 1 < end
                and (at < len(heading) or not self.spans(heading))
            ):
                begin = (
                    len(heading) + 1
                    if self.spans(text[len(heading) : len(heading) + COLUMNS // 2]) or not self.spans(heading)
                    else 0
                )
        hit.snippet = _passage(text, begin, max(at, begin))
        hit.highlights, hit.title_highlights = self.spans(hit.snippet), self.spans(hit.title)

    def _best_place(self, text: str, title: str, sections: list[list[Any]], starts: list[int]) -> int:
        needles = [(needle, weight) for needle, weight in self._needles if needle in text]
        if not needles:
            return 0
        headings = [
            self._worth(text[start : start + len(heading)], needles) / (1 + len(heading) / 200)
            for start, _, heading, _ in sections
        ]
        places = {start for start, worth in zip(starts, headings, strict=True) if worth}
        places = set(sorted(places, key=lambda start: -headings[bisect_right(starts, start) - 1])[:PLACES_PER_WORD])
        for needle, _ in needles[:ANCHOR_WORDS]:
            places.update(islice(_word_starts(text, needle), PLACES_PER_WORD))
        for joined in self._joined:
            places.update(islice(_word_starts(text, joined), PLACES_PER_WORD // 4))
        reach = 2 if is_unspaced(needles[0][0]) else 1
        before, after = LEAD_COLUMNS // reach // 2, (COLUMNS - LEAD_COLUMNS) // reach
        # When the title says it all, the page as a whole is the answer, and its opening is the best part.
        opening = 2 * self._total if all(needle in title for needle, _ in self._needles) else 0

        def worth(at: int) -> float:
            number = bisect_right(starts, at) - 1
            start = starts[number] if number >= 0 else 0
            passage = self._worth(text[max(at - before, start) : at + after], needles)
            return passage + (opening if number <= 0 and at < 5 * COLUMNS else headings[number] if number >= 0 else 0)

        return max(sorted(places), key=worth, default=0)

    def _worth(self, passage: str, needles: list[tuple[str, float]]) -> float:
        worth = sum([weight for needle, weight in needles if needle in passage])
        if worth and self._joined:
            worth *= 1 + 0.25 * sum([joined in passage for joined in self._joined])
        return worth

    def spans(self, text: str) -> list[Span]:
        """Where the query's words stand, in order and without overlaps."""
        folded = fold_in_place(text)
        lower = folded.lower()
        spans = [(at, at + len(term)) for term in self._unspaced for at in _word_starts(lower, term)]
        if self._terms and any(needle in lower for needle, _ in self._needles):
            for match in _WORD.finditer(folded):
                word = match[0].lower()
                for needle, _ in self._needles:
                    if needle in word:
                        spans += [(match.start() + begin, match.start() + end) for begin, end in self._within(match[0])]
                        break
        merged: list[Span] = []
        for begin, end in sorted(spans):
            if merged and begin <= merged[-1][1]:
                begin, end = merged[-1][0], max(end, merged.pop()[1])
            merged.append((begin, end))
        return merged

    def _within(self, word: str) -> list[Span]:
        if self._is_wanted(word):
            return [(0, len(word))]
        return [(begin, end) for begin, end in part_spans(word) if self._is_wanted(word[begin:end])]

    def _is_wanted(self, word: str) -> bool:
        return self._analyser.whole(word) in self._terms or word.casefold().startswith(self._prefixes)


def _word_starts(text: str, needle: str) -> Iterator[int]:
    """Where the needle starts a word; or, if it never does, wherever it is."""
    inside = []
    at = text.find(needle)
    is_free = is_unspaced(needle)
    while at >= 0:
        if is_free or at == 0 or not "a" <= text[at - 1] <= "z":
            inside = [-1]
            yield at
        elif not inside:
            inside = [at]
        at = text.find(needle, at + 1)
    yield from (at for at in inside if at >= 0)


def _passage(text: str, earliest: int, at: int) -> str:
    """From the start of the sentence at `at` if that is near, for as much as fits, and not cut in a word."""
    lead = text[max(earliest, at - LEAD_COLUMNS) : at]
    lead = lead[len(lead) - _fitting(lead[::-1], LEAD_COLUMNS) :]
    begin, is_cut = at - len(lead), at - len(lead) > earliest
    if ends := [match.end() for match in _SENTENCE_END.finditer(lead)]:
        begin, is_cut = begin + ends[-1], False
    elif is_cut and lead.isascii():
        begin += lead.find(" ") + 1
    rest = " ".join(text[begin : begin + 4 * COLUMNS].split())
    passage = rest[: _fitting(rest, COLUMNS)]
    if len(passage) < len(rest) or begin + 4 * COLUMNS < len(text):
        space = passage.rfind(" ", -30)
        passage = (passage[:space] if space > 0 and passage[space:].isascii() else passage) + ELLIPSIS
    return ELLIPSIS + passage if is_cut else passage


def _fitting(text: str, columns: int) -> int:
    """How many of the first characters fit in so many columns."""
    text = text[:columns]
    if not text.isascii():
        for count, character in enumerate(text):
            columns -= 2 if east_asian_width(character) in "WF" else 1
            if columns < 0:
                return count
    return len(text)
