"""The passage of a page that best answers a query, and the section that it is in.

Reading a long page word by word would cost more than the search. So passages are compared by plain substring
tests, around the rarest words and under matching headings, and only the chosen one is analysed.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from itertools import islice
from typing import NamedTuple
from unicodedata import east_asian_width
from urllib.parse import quote

from siteseek.indexer.text.folding import fold_in_place
from siteseek.searcher.hits.highlights import Highlighter, word_starts
from siteseek.searcher.results import Hit

COLUMNS = 200  # a Chinese character takes two
LEAD_COLUMNS = 60  # at most this much comes before the match
OPENING_CHARACTERS = 600
MAX_READ_CHARACTERS = 1_000_000
POSITIONS_TRIED = 10  # for each of the two rarest words, for each pair of words, and among headings
STUB_CHARACTERS = 8
ELLIPSIS = "…"

_SENTENCE_END = re.compile(r"\n|[.!?] |[。！？；]")
_LAST_STOP = re.compile(r"(?<=[a-z\d)][a-z)])[.!?](?= |$)|[。！？][」”）]?")
_NON_ASCII = re.compile(r"[^\x00-\x7f]")


class Section(NamedTuple):
    """An item of `pages.sections`."""

    start: int
    level: int
    heading: str
    anchor: str


def add_snippet(hit: Hit, text: str, sections: list[Section], highlighter: Highlighter) -> None:
    hit.title_highlights = highlighter.spans(hit.title)
    starts = [section.start for section in sections]
    at = _best_position(highlighter, hit.title, text[:MAX_READ_CHARACTERS], sections, starts)
    begin = 0
    if before := sections[: bisect_right(starts, at)]:
        begin, _, heading, _ = before[-1]
        hit.section = heading if begin and heading != hit.title else ""
        if anchor := next((one.anchor for one in reversed(before) if one.anchor and one.start), ""):
            hit.section_url = anchor_url(hit.url, anchor)
        # The heading is shown anyway, so the snippet repeats it only if the match is nowhere else.
        below = begin + len(heading) + 1
        if below < len(text) and (at >= below or highlighter.score(_lower(text[below : below + COLUMNS // 2]))):
            begin = below
    hit.snippet = _passage(text, begin, max(at, begin))
    hit.highlights = highlighter.spans(hit.snippet)


def _lower(text: str) -> str:
    return fold_in_place(text).lower()


def _best_position(highlighter: Highlighter, title: str, text: str, sections: list[Section], starts: list[int]) -> int:
    needles, score = highlighter.needles, highlighter.score
    # Folding a long text is slow, and most often changes nothing that an English query looks for.
    lower = text.encode("ascii", "replace").lower().decode() if highlighter.is_ascii else ""
    if not all(needle in lower for needle in needles):
        lower = _lower(text)
    present = [needle for needle in needles if needle in lower]
    headings = {
        start: value / (1 + len(heading) / 200)
        for start, _, heading, _ in sections
        if start and (value := score(lower[start : start + len(heading)]))
    }
    title = _lower(title)
    if all(needle in title for needle in needles) and score(title) >= max(headings.values(), default=0):
        # The page as a whole is the answer, and its opening says best what it is.
        first = sections[0] if starts[:1] == [0] else None
        begin = len(first.heading) + 1 if first else 0
        end = min([OPENING_CHARACTERS, *starts[1 if first else 0 :][:1]])
        if found := [at for needle in present if (at := lower.find(needle, begin, end)) >= 0]:
            return min(found)

    places = set(sorted(headings, key=headings.__getitem__, reverse=True)[:POSITIONS_TRIED])
    for needle in present[:2] + highlighter.joined:
        places.update(islice(word_starts(lower, needle), POSITIONS_TRIED))
    columns_each = 1 if highlighter.is_ascii else 2
    before, after = LEAD_COLUMNS // 2 // columns_each, (COLUMNS - LEAD_COLUMNS) // columns_each

    def score_at(at: int) -> float:
        number = bisect_right(starts, at)
        start = starts[number - 1] if number else 0
        return score(lower[max(at - before, start) : at + after]) + headings.get(start, 0.0)

    fallback = lower.find(present[0]) if present else 0
    return max(sorted(places), key=score_at, default=fallback)


def _passage(text: str, earliest: int, at: int) -> str:
    """From the start of the sentence at `at` if that is near, for as much as fits, and not cut in a word."""
    lead = text[max(earliest, at - LEAD_COLUMNS) : at]
    lead = lead[len(lead) - _characters_that_fit(lead[::-1], LEAD_COLUMNS) :]
    begin = at - len(lead)
    is_cut = begin > earliest
    if ends := [match.end() for match in _SENTENCE_END.finditer(lead)]:
        begin, is_cut = begin + ends[-1], False
    elif is_cut and lead[:1].isascii():
        begin += lead.find(" ") + 1
    rest = " ".join(text[begin : begin + 2 * COLUMNS].split())
    passage = rest[: _characters_that_fit(rest, COLUMNS)]
    if len(passage) < len(rest) or begin + 2 * COLUMNS < len(text):
        space = passage.rfind(" ", -30)
        passage = passage[:space] if space > 0 and passage[space:].isascii() else passage
        # The first word or two of another sentence would tell nothing.
        stop = _LAST_STOP.search(passage, len(passage) - STUB_CHARACTERS)
        passage = passage[: stop.end()] if stop else passage.rstrip(" ,，、「“（(") + ELLIPSIS
    return ELLIPSIS + passage if is_cut else passage


def _characters_that_fit(text: str, columns: int) -> int:
    """How many of the first characters fit in so many columns."""
    for match in () if text.isascii() else _NON_ASCII.finditer(text, 0, columns):
        if match.start() >= columns:
            break
        columns -= east_asian_width(match[0]) in "WF"
    return min(len(text), columns)


def anchor_url(url: str, anchor: str) -> str:
    """A route has taken the fragment already, so its anchor is written as docsify does."""
    route = url.partition("#")[2]
    joint = "#" if not route else "&id=" if "?" in route else "?id="
    return url + joint + quote(anchor, safe="/?:@!$&()*+,;=%")
