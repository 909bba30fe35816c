"""The sections of a page that best answer a query, and the place in the best one that its snippet comes from.

Reading a long page word by word would cost more than the search. So places are compared by plain substring
tests, around the rarest words and under matching headings, and only the chosen one is analysed.
"""

from __future__ import annotations

import json
from bisect import bisect_right
from itertools import islice
from typing import NamedTuple
from urllib.parse import quote

from siteseek.indexer.text.folding import fold_in_place
from siteseek.indexer.text.names import TERM_LEVEL, name_term, names_in
from siteseek.searcher.hits.highlights import Highlighter, word_starts
from siteseek.searcher.hits.snippets import COLUMNS, ELLIPSIS, LEAD_COLUMNS, passage_at
from siteseek.searcher.results import Hit, SectionHit

OPENING_CHARACTERS = 600
MAX_READ_CHARACTERS = 1_000_000
POSITIONS_TRIED = 10  # for each of the two rarest words, for each pair of words, and among headings
NAMES_TRIED = 60
MAX_SECTIONS = 5
LISTED_SHARE = 0.7  # of the score for having every word, or of the best section's if that is less
LINK_SHARE = 1.5  # for the words of links to a section, which it may not have itself
NAMED_FACTOR = 4  # for a section that the query names


class Section(NamedTuple):
    """An item of `pages.sections`."""

    start: int
    level: int
    heading: str
    anchor: str


class PageText(NamedTuple):
    text: str
    sections: str  # JSON
    section_links: str | None  # JSON
    is_document: bool


def add_sections(hit: Hit, page: PageText, highlighter: Highlighter, at: int | None = None) -> None:
    """And the snippet, which starts at `at` if that is known."""
    hit.title_highlights = highlighter.spans(hit.title)
    text, sections = page.text, list(map(Section._make, json.loads(page.sections))) if page.sections != "[]" else []
    places = _Places(text[:MAX_READ_CHARACTERS], sections, page.section_links, highlighter)
    best = places.best(hit.title) if at is None else [(bisect_right([one.start for one in sections], at) - 1, at)]
    (number, at), begin = best[0], 0
    if number >= 0:
        begin, _, heading, _ = sections[number]
        if begin:
            hit.section, hit.section_url = heading * (heading != hit.title), _url(hit.url, sections, number, page)
        # The heading is shown anyway, so the snippet repeats it only if the match is nowhere else.
        below = begin + len(heading) + 1
        end = sections[number + 1].start if number + 1 < len(sections) else len(text)
        if has_own_text := bool(begin) and below < end:
            text = text[:end]
        if below < len(text) and (at >= below or has_own_text or places.score_from(below)):
            begin = below
    hit.snippet = passage_at(text, begin, max(at, begin))
    hit.highlights = highlighter.spans(hit.snippet.replace(ELLIPSIS, " "))  # most are then ASCII, which is quicker
    for number, _ in best if sections else ():
        if number >= 0 and sections[number].start and len(hit.sections) < MAX_SECTIONS:
            url, heading = _url(hit.url, sections, number, page), sections[number].heading
            if all(url != one.url for one in hit.sections):
                hit.sections.append(SectionHit(url, heading, highlighter.spans(heading)))


def _url(url: str, sections: list[Section], number: int, page: PageText) -> str:
    _, _, heading, anchor = sections[number]
    route = url.partition("#")[2]
    if anchor:  # a route has taken the fragment already, so its anchor is written as docsify does
        return url + ("#" if not route else "&id=" if "?" in route else "?id=") + quote(anchor, "/?:@!$&()*+,;=%")
    if page.is_document:
        return url
    # A text fragment. The words that follow tell the heading from its entry in a table of contents.
    end = sections[number].start + len(heading)
    is_repeated = page.text.find(heading) < sections[number].start
    following = page.text[end : end + 200].strip().partition("\n")[0].split()[:3] if is_repeated else []
    parts = [quote(part, "").replace("-", "%2D") for part in (heading, " ".join(following)) if part]
    return f"{url}{'#' * (not route)}:~:text={',-'.join(parts)}"


def _lower(text: str) -> str:
    return fold_in_place(text).lower()


class _Places:
    def __init__(self, text: str, sections: list[Section], links: str | None, highlighter: Highlighter) -> None:
        self._sections, self._highlighter = sections, highlighter
        self._starts = [section.start for section in sections]
        # Folding a long text is slow, and most often changes nothing that an English query looks for.
        lower = text.encode("ascii", "replace").lower().decode() if highlighter.is_ascii else ""
        self._present = [needle for needle in highlighter.needles if needle in lower]
        if len(self._present) < len(highlighter.needles) and not (lower and text.isascii()):
            lower = _lower(text)
            self._present = [needle for needle in highlighter.needles if needle in lower]
        self._lower, self._ends = lower, [*self._starts, len(lower)]
        self._headings = {  # by number
            number: value / (1 + len(heading) / 200)
            for number, (start, _, heading, _) in enumerate(sections)
            if start and (value := highlighter.score(lower[start : start + len(heading)]))
        }
        self._named = self._named_sections() if self._headings and highlighter.names else {}
        if links and highlighter.score(_lower(links)):
            self._add_links(json.loads(links))

    def score_from(self, at: int) -> float:
        return self._highlighter.score(self._lower[at : at + COLUMNS // 2])

    def best(self, title: str) -> list[tuple[int, int]]:
        """The numbers of the sections that match, best first, each with its best place. -1 is before the first."""
        highlighter, lower, starts = self._highlighter, self._lower, self._starts
        if not starts and (whole := next(word_starts(lower, highlighter.whole), None)) is not None:
            return [(-1, whole if (first := self._in_opening(title)) is None else first)]  # no place can be better
        headed = sorted(self._headings, key=self._headings.__getitem__, reverse=True)[:POSITIONS_TRIED]
        places = {starts[number] for number in (*headed, *self._named)}
        for needle in self._present[:2] + highlighter.joined:
            places.update(islice(word_starts(lower, needle), POSITIONS_TRIED))
        columns_each = 1 if highlighter.is_ascii else 2
        before, after = LEAD_COLUMNS // 2 // columns_each, (COLUMNS - LEAD_COLUMNS) // columns_each
        best: dict[int, tuple[float, int]] = {}
        for at in sorted(places):
            number = bisect_right(starts, at) - 1
            start, end = starts[number] if number >= 0 else 0, self._ends[number + 1]
            score = highlighter.score(lower[max(at - before, start) : min(at + after, end)])
            if self._headings:
                score += self._headings.get(number, 0.0) + self._named.get(number, 0.0)
                score *= at == start or not self._is_in_contents(at, headed)
            if score > best.get(number, (0.0, 0))[0]:
                best[number] = score, at
        least = LISTED_SHARE * min(max(best.values(), default=(0.0, 0))[0], highlighter.total_weight)
        ranked = sorted(best.items(), key=lambda item: -item[1][0])
        found = [(number, at) for number, (score, at) in ranked if score >= least]
        first = self._in_opening(title)
        if first is None and not found:
            first = lower.find(self._present[0]) if self._present else 0
        return found if first is None else [(bisect_right(starts, first) - 1, first), *found]

    def _in_opening(self, title: str) -> int | None:
        """Where the page as a whole is the answer, its opening says best what it is."""
        highlighter, title = self._highlighter, _lower(title)
        if not all(needle in title for needle in highlighter.needles):
            return None
        if highlighter.score(title) < max(self._headings.values(), default=0):
            return None
        if any(self._sections[number].level == TERM_LEVEL for number in self._named) and highlighter.is_identifier:
            return None
        first = self._sections[0] if self._starts[:1] == [0] else None
        begin = len(first.heading) + 1 if first else 0
        end = min([OPENING_CHARACTERS, *self._starts[1 if first else 0 :][:1]])
        return min([at for needle in self._present if (at := self._lower.find(needle, begin, end)) >= 0], default=None)

    def _is_in_contents(self, at: int, headed: list[int]) -> bool:
        line = self._lower[self._lower.rfind("\n", 0, at) + 1 : self._lower.find("\n", at)]
        headings = (self._sections[number] for number in headed)
        return any(start > at and self._lower.startswith(f"{line}\n", start) for start, *_ in headings)

    def _named_sections(self) -> dict[int, float]:
        highlighter, named = self._highlighter, dict[int, float]()

        def closeness(number: int) -> float:
            _, _, heading, anchor = self._sections[number]
            return highlighter.score(f"{heading[:60]} {anchor}".lower()) / (1 + len(anchor) / 500)

        numbers = list(self._headings)
        for number in numbers if len(numbers) <= NAMES_TRIED else sorted(numbers, key=closeness)[-NAMES_TRIED:]:
            _, level, heading, anchor = self._sections[number]
            for name in names_in(heading, level, anchor):
                if share := highlighter.names.get(name_term(name, highlighter.analyser)):
                    # A definition is better than the heading above it, and the very spelling better than another.
                    merit = 1 + 0.5 * (level == TERM_LEVEL) + bool(anchor) + (name in highlighter.typed)
                    named[number] = max(named.get(number, 0), NAMED_FACTOR * share * merit)
        return named

    def _add_links(self, texts: dict[str, str]) -> None:
        for number, section in enumerate(self._sections):
            if section.start and (text := texts.get(section.anchor)):
                score = LINK_SHARE * max([self._highlighter.score(line) for line in _lower(text).split("\n")])
                if score > self._headings.get(number, 0):
                    self._headings[number] = score
