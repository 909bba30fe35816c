"""A printed page has only lines, each at its place. Here they become paragraphs again, for PDF, OFD and scans.

Joining them lets a phrase or a Chinese word cross from one line, column or page to the next. The main sign is the
typesetter's own rule: a line is broken only where the next word would not have fitted.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import median

from siteseek.parser.formats.margins import Line, Sheet, body_size, split_margins
from siteseek.parser.html.layout import unwrap_han
from siteseek.parser.page import Block

# Lengths are in multiples of a line's height.
NEIGHBOURS = 5  # this many lines on each side show where a column ends
LEAST_COLUMN = 10
INDENT = 0.8
SIZE_RATIO = 1.15  # code in a sentence may be this much smaller
PITCH_RATIO = 1.2  # lines further apart than usual by this much have a paragraph's space between them
FOOTNOTE_RATIO = 0.93  # of the body's size

_SENTENCE_END = re.compile(r"""[.!?:;。！？：；]["'”’)）]*$""")
_BULLET = re.compile(r"[•◦▪■●○◆‣∙\uf000-\uf0ff]|[-–*] ")
_CLAUSE = re.compile(
    r"第[\d一二三四五六七八九十百零]+[编章节条]|[(（]?(?:\d+(?:\.\d+)*|[a-z]|[一二三四五六七八九十]+)[.、)） ]"
)
_LEADERS = re.compile(r"(?:[.·…] ?){5}")  # in a table of contents
_FIRST_WORD = re.compile(r"[^\s\u2e80-\uffef]+|.[，。、；：）”]?")
_LETTER = r"[^\W\d_\u2e80-\uffef]"
_WORD = re.compile(rf"{_LETTER}+(?:-{_LETTER}+)*")
_BROKEN_WORD = re.compile(rf"(?<!{_LETTER})({_LETTER}+)-\n(?=({_LETTER}+))")


@dataclass
class _Paragraph:
    lines: list[str]
    page: int
    level: int = 0


@dataclass
class _Placed:
    """A line, and what its neighbours tell about it."""

    line: Line
    level: int
    edge: float  # where its column ends
    is_edge_sure: bool  # several lines reach it
    is_indented: bool  # against the line below it
    is_row: bool  # of a table
    paragraph: _Paragraph = field(init=False)


def blocks_of(sheets: list[Sheet], outline: Mapping[int, dict[str, int]], *, has_anchors: bool) -> Iterator[Block]:
    """The pages' paragraphs as blocks, with anchors of the form `page=N`, which browsers open.

    `outline` has each page's bookmarks with their levels.
    """
    pages, running = split_margins(sheets)
    words = Counter(word.lower() for lines in pages for line in lines for word in _WORD.findall(line.text))
    last_page = 0
    for one in _paragraphs(pages, outline):
        # With no bookmarks, each page's first paragraph stands in for one, so that a hit still opens at its page.
        is_anchored = has_anchors and (one.level or (not outline and one.page > last_page))
        last_page = one.page
        yield Block(_joined(one.lines, words), one.level, f"page={one.page + 1}" if is_anchored else "")
    yield from (Block(text, role="side") for text in running)


def _paragraphs(pages: list[list[Line]], outline: Mapping[int, dict[str, int]]) -> list[_Paragraph]:
    paragraphs: list[_Paragraph] = []
    size = body_size([line for lines in pages for line in lines])
    placed_pages = [_placed(lines, outline.get(number, {})) for number, lines in enumerate(pages)]
    usual_pitch = _pitch([pair for placed in placed_pages for pair in pairwise(placed)]) or 1.5
    before: _Placed | None = None
    for number, placed in enumerate(placed_pages):
        for title, level in outline.get(number, {}).items():
            if not any(_shows(one.line.text, title) for one in placed if one.level):
                paragraphs.append(_Paragraph([title], number, level))
        pitch = _pitch(list(pairwise(placed))) or usual_pitch
        for one in placed:
            if before and _runs_on(before, one, pitch, is_new_page=one is placed[0]):
                one.paragraph = before.paragraph
                one.paragraph.lines.append(one.line.text)
            else:
                paragraphs.append(_Paragraph([one.line.text], number, one.level))
                one.paragraph = paragraphs[-1]
            before = one
        # Footnotes stand between the two parts of a paragraph.
        before = next((one for one in reversed(placed) if one.line.size >= FOOTNOTE_RATIO * size), before)
        before = before if placed else None
    return paragraphs


def _placed(lines: list[Line], headings: dict[str, int]) -> list[_Placed]:
    levels: dict[int, int] = {}
    for title, level in headings.items():
        for at in [at for at, line in enumerate(lines) if at not in levels and _shows(line.text, title)][:1]:
            levels[at] = level
    placed, page_rights = [], Counter(round(line.right) for line in lines)
    for at, line in enumerate(lines):
        near = lines[max(at - NEIGHBOURS, 0) : at + NEIGHBOURS + 1]
        rights = [one.right for one in near if one is line or (one.left < line.right and line.left < one.right)]
        # Where several lines end together, a longer one only sticks out or spans the columns.
        is_flush = sum(abs(right - line.right) < line.size / 2 for right in rights) >= 4
        is_flush |= sum(page_rights[round(line.right) + step] for step in (-1, 0, 1)) >= 5
        edge = line.right if is_flush else max(rights)
        is_sure = sum(right > edge - 0.1 * (edge - line.left) for right in rights) >= 3
        is_indented = any(line.left > below.left + INDENT * line.size for below in lines[at + 1 : at + 2])
        # A justified line of few words has wide gaps too, but its neighbours have none.
        is_stretched = is_flush and sum(one.has_cells for one in lines[max(at - 2, 0) : at + 3]) < 3
        is_row = (line.has_cells and not is_stretched) or bool(_LEADERS.search(line.text))
        placed.append(_Placed(line, levels.get(at, 0), edge, is_sure, is_indented, is_row))
    return placed


def _shows(line: str, title: str) -> bool:
    """Whether the line is the bookmark's heading. The page often numbers a heading that the bookmark does not."""
    return line.endswith(title) and not line[: -len(title)].strip("0123456789. ")


def _pitch(pairs: list[tuple[_Placed, _Placed]]) -> float | None:
    """The usual distance between lines, where a sentence runs on."""
    pitches = [
        (below.line.bottom - above.line.bottom) / above.line.size
        for above, below in pairs
        if below.line.top > above.line.top and _is_full(above, below.line) and not _SENTENCE_END.search(above.line.text)
    ]
    return median(pitches) if pitches else None


def _is_full(placed: _Placed, following: Line) -> bool:
    line, word = placed.line, _FIRST_WORD.match(following.text)
    needed = (following.right - following.left) * ems(word[0] if word else "") / ems(following.text)
    return line.right + 1.2 * needed + line.size > placed.edge and line.right - line.left >= LEAST_COLUMN * line.size


def ems(text: str) -> float:
    """The text's approximate width in ems: a half for an ASCII character, and one for a Han character."""
    return (len(text) + len(text.encode(errors="replace"))) / 4


def _runs_on(before: _Placed, after: _Placed, pitch: float, *, is_new_page: bool) -> bool:
    one, other = before.line, after.line
    if before.level or after.level or _BULLET.match(other.text) or before.is_row or after.is_row:
        return False
    ends_sentence = _SENTENCE_END.search(one.text)
    is_mid_sentence = not ends_sentence and other.text[0].islower()
    is_below = not is_new_page and other.top > one.top - one.size
    if not is_mid_sentence and max(one.size, other.size) > SIZE_RATIO * min(one.size, other.size):
        return False
    if is_below and other.bottom - one.bottom > PITCH_RATIO * pitch * max(one.size, other.size):
        return False
    if is_mid_sentence and (one.text.endswith("-") or one.right - one.left > 0.8 * (before.edge - one.left) > 100):
        return True
    if not _is_full(before, other):
        return False
    if not ends_sentence:
        return True
    is_indented = other.left > one.left + INDENT * one.size if is_below else after.is_indented
    return before.is_edge_sure and not (is_indented or _CLAUSE.match(other.text))


def _joined(lines: list[str], words: Counter[str]) -> str:
    def mended(found: re.Match[str]) -> str:
        return found[1] if _is_one_word(found[1], found[2], words) else f"{found[1]}-"

    text = _BROKEN_WORD.sub(mended, "\n".join(lines))
    return unwrap_han(re.sub(r"(?<=\S[-/])\n", "", text))  # as in a range or a URL


def _is_one_word(head: str, tail: str, words: Counter[str]) -> bool:
    """Whether a hyphen at a line's end only breaks one word.

    `words` counts the document's words, these two halves included.
    """
    if not (tail[0].islower() or (head + tail).isupper()):
        return False
    head, tail = head.lower(), tail.lower()
    if words[head + tail] or words[f"{head}-{tail}"]:
        return words[head + tail] > words[f"{head}-{tail}"]
    return not (min(len(head), len(tail)) > 3 and words[head] > 1 and words[tail] > 1)
