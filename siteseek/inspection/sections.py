"""Parts of a stored page: the section that a URL leads to, and an outline of them all."""

from __future__ import annotations

import json
import re
import sqlite3
from bisect import bisect_right
from typing import NamedTuple
from urllib.parse import unquote

from siteseek.parser.page import Section
from siteseek.parser.store import PageRow
from siteseek.searcher.hits.fragments import TextFragment, anchor_in, text_fragment_in, with_anchor, with_text_fragment

Span = tuple[int, int]  # start and end, in the page's text

FOLLOWING_WORDS = 8  # the words after a heading that tell it from an equal one, if it has no anchor


class Heading(NamedTuple):
    depth: int  # how many headings it stands under
    text: str
    fragment: str  # what to add to the page's URL
    characters: int  # with the sections under it


def names_section(row: PageRow, url: str) -> bool:
    """Whether the URL has an anchor or a text fragment. The route of a single-page app is neither."""
    return bool(anchor_in(url, row.url) or text_fragment_in(url))


def span_of(connection: sqlite3.Connection, row: PageRow, url: str) -> Span | None:
    """The span of the section that the URL leads to, with its subsections. None if the page has no such section."""
    sections = _sections(row)
    if (number := _number_by_anchor(connection, row, sections, anchor_in(url, row.url))) is not None:
        return _span(row, sections, number)
    starts = [section.start for section in sections]
    if not ((fragment := text_fragment_in(url)) and (places := _places(row.text, fragment))):
        return None
    # A table of contents may have the same words first.
    headings = {(section.start, section.start + len(section.heading)) for section in sections}
    number = bisect_right(starts, next((one for one in places if one in headings), places[0])[0]) - 1
    return _span(row, sections, number) if number >= 0 else (0, starts[0] if starts else len(row.text))


def outline(row: PageRow, within: Span | None = None) -> list[Heading]:
    sections, headings, above = _sections(row), [], list[int]()
    for number, section in enumerate(sections):
        if not within or within[0] <= section.start < within[1]:
            above = [level for level in above if level < section.level]
            start, end = _span(row, sections, number)
            headings.append(Heading(len(above), section.heading, _fragment(row, sections, number), end - start))
            above.append(section.level)
    return headings


def _sections(row: PageRow) -> list[Section]:
    return [Section(*one) for one in json.loads(row.sections)]


def _number_by_anchor(connection: sqlite3.Connection, row: PageRow, sections: list[Section], anchor: str) -> int | None:
    if not anchor:
        return None
    for number, section in enumerate(sections):
        if anchor in (section.anchor, unquote(section.anchor)):
            return number
    from siteseek.inspection.anchor_aliases import section_with_alias  # it loads the HTML parser

    return section_with_alias(connection, row.id, sections, anchor)


def _places(text: str, fragment: TextFragment) -> list[Span]:
    """Where the fragment's text stands. As in a browser, case is ignored."""
    start, before, after = (r"\s+".join(map(re.escape, part.split())) for part in fragment)
    if not start:
        return []
    # The words around it are those that a browser shows, and the main text may lack them.
    for pattern in (rf"{before}\s*({start})(?=\s*{after})" if before else rf"({start})(?=\s*{after})", f"({start})"):
        if places := [found.span(1) for found in re.finditer(pattern, text, re.IGNORECASE)]:
            return places
    return []


def _span(row: PageRow, sections: list[Section], number: int) -> Span:
    section = sections[number]
    body = section.start + len(section.heading) + 1
    for later in map(sections.__getitem__, range(number + 1, len(sections))):
        if later.level <= section.level and later.start > body:
            return section.start, later.start
        if later.start == body and later.level == section.level:  # several terms in a row share one definition
            body += len(later.heading) + 1
    return section.start, len(row.text)


def _fragment(row: PageRow, sections: list[Section], number: int) -> str:
    """Unlike a hit's link, this is read by `span_of`, which prefers a heading. So only other headings are ruled out."""
    start, _, heading, anchor = sections[number]
    if anchor:
        return with_anchor(row.url, anchor).removeprefix(row.url)
    following, end = "", start + len(heading)
    if any(one.heading.lower() == heading.lower() for one in sections[:number]):
        following = " ".join(row.text[end : end + 200].split()[:FOLLOWING_WORDS])
    return with_text_fragment(row.url, TextFragment(heading, suffix=following)).removeprefix(row.url)
