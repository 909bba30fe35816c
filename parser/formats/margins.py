"""Telling a printed page's running heads and page numbers from its text."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from itertools import accumulate
from typing import NamedTuple

from siteseek.parser.formats.numerals import roman

MARGIN_SHARE = 0.2  # of the page's height, at its top and at its foot
MARGIN_LINES = 3
LEAST_PAGES = 3  # on which a line must recur, unless the document has fewer
LARGE = 1.3  # times the body's size: a heading that recurs, such as a slide's, is text
GAP = 0.7  # the least gap between a margin and the body, in line heights
CELL_GAP, LABEL = 1.8, 5  # in line heights: the least gap between cells, and the widest clause number

_ROMAN = {roman(number).lower(): number for number in range(1, 50)}
_NUMBER = re.compile(r"\d{1,5}|\b[ivxl]+\b")
_PAGE_NUMBER = re.compile(
    r"[-–—一_·\s]*(?:page|p\.|第)?\s*(\d{1,5}|[ivxl]+)\s*页?[,，\s]*(?:(?:/|of|/?\s*共)\s*\d+\s*页?)?[-–—一_·\s]*", re.I
)


class Line(NamedTuple):
    """A line of text. Coordinates are in points from the top left corner of the page."""

    text: str
    left: float
    right: float
    top: float
    bottom: float
    has_cells: bool = False  # its parts stand far apart, as in a table

    @property
    def size(self) -> float:
        return max(self.bottom - self.top, 1)


class Sheet(NamedTuple):
    lines: list[Line]  # in the order of reading
    height: float


def has_cells(spans: list[tuple[float, float]], size: float) -> bool:
    """Whether a line's parts are as far apart as table cells.

    `spans` are the parts' left and right ends. The gap after a clause's number does not count.
    """
    spans = sorted(spans)
    reached = accumulate((right for _, right in spans), max)
    gaps = [right for right, (left, _) in zip(reached, spans[1:], strict=False) if left - right > CELL_GAP * size]
    return len(gaps) > 1 or any(right - spans[0][0] > LABEL * size for right in gaps)


def body_size(lines: list[Line]) -> float:
    """The font size of the body text: that of the median character."""
    left = sum(len(line.text) for line in lines) / 2
    for line in sorted(lines, key=lambda line: line.size):
        if (left := left - len(line.text)) <= 0:
            return line.size
    return 1


def split_margins(sheets: list[Sheet]) -> tuple[list[list[Line]], list[str]]:
    """Each page's own lines, and the words of the running heads."""
    running = _running(sheets)
    pages, heads = [], []
    for number, sheet in enumerate(sheets):
        margin = [line for is_top in (True, False) for line in _margin_lines(sheet, is_top, number, running)]
        pages.append([line for line in sheet.lines if line not in margin])
        heads += [_without_page_number(line.text) for line in margin]
    if not any(pages):
        return [sheet.lines for sheet in sheets], []
    return pages, list(dict.fromkeys(filter(None, heads)))


def _running(sheets: list[Sheet]) -> set[tuple[int, Line]]:
    """The lines that recur in a margin, each with its page."""
    size = body_size([line for sheet in sheets for line in sheet.lines])
    outer = [
        (number, line)
        for number, sheet in enumerate(sheets)
        for line in _outermost(sheet, is_top=True) + _outermost(sheet, is_top=False)
        if line.size <= LARGE * size or _PAGE_NUMBER.fullmatch(line.text)
    ]
    seen: dict[object, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))  # by key and page
    for number, line in outer:
        for key in _keys(line.text, number):
            seen[key][number].append(line.top)

    def recurs(tops: dict[int, list[float]], number: int, line: Line) -> bool:
        """Whether the line recurs at its height within two pages, since left and right pages may differ."""
        near = [top for step in (-2, -1, 1, 2) for top in tops.get(number + step, ())]
        return len(tops) >= min(LEAST_PAGES, len(sheets) - 1) and any(abs(top - line.top) < 2 * size for top in near)

    running = {(n, line) for n, line in outer if any(recurs(seen[key], n, line) for key in _keys(line.text, n))}
    heads = Counter(top for _, top in {(number, round(line.top)) for number, line in running})
    # A short chapter's head recurs too seldom, but stands where most pages have theirs.
    running |= {(n, line) for n, line in outer if heads[round(line.top)] >= max(2 * LEAST_PAGES, len(sheets) / 2)}
    # A sentence that happens to end several pages stands where other pages have text.
    votes: Counter[int] = Counter()
    for number, sheet in enumerate(sheets):
        for line in sheet.lines:
            votes[round(line.top / size)] += 1 if (number, line) in running else -1
    running = {(number, line) for number, line in running if votes[round(line.top / size)] >= 0}
    # In a paper of two pages nothing recurs, but the second has its number beside the title.
    titles = {line.text for sheet in sheets[:1] for line in sheet.lines}
    running |= {(n, line) for n, line in outer if n and _beside_number(line.text, n + 1) in titles}
    return running | {(number, line) for number, line in outer if _is_page_number(line.text, number)}


def _beside_number(text: str, number: int) -> str | None:
    rest = text.removeprefix(f"{number} ").removesuffix(f" {number}")
    return None if rest == text else rest


def _inwards(sheet: Sheet, is_top: bool) -> list[Line]:
    return sorted(sheet.lines, key=lambda line: line.top if is_top else -line.bottom)


def _outermost(sheet: Sheet, is_top: bool) -> list[Line]:
    """The lines at one end of the page that a gap sets off from the rest."""
    lines, count = _inwards(sheet, is_top), 0
    for at, line in enumerate(lines[:MARGIN_LINES], 1):
        if (line.bottom if is_top else sheet.height - line.top) > MARGIN_SHARE * sheet.height:
            break
        gaps = [inner.top - line.bottom if is_top else line.top - inner.bottom for inner in lines[at : at + 1]]
        if all(gap >= GAP * line.size for gap in gaps):
            count = at
    return lines[:count]


def _margin_lines(sheet: Sheet, is_top: bool, number: int, running: set[tuple[int, Line]]) -> list[Line]:
    """The running lines at one end of the page, from the edge inwards, up to the first line of real text."""
    lines = _outermost(sheet, is_top)
    return lines[: next((at for at, line in enumerate(lines) if (number, line) not in running), len(lines))]


def _keys(text: str, page: int) -> set[object]:
    """Keys that match a running line across pages: its text, or the offset of a number in it from the page number."""
    text = text.strip(" -–—")
    keys: set[object] = {text.replace(" ", "")}
    for found in _NUMBER.finditer(text):
        offset = (int(found[0]) if found[0].isdecimal() else _ROMAN.get(found[0], 0)) - page
        before, after = text[: found.start()], text[found.end() :]
        if (
            _PAGE_NUMBER.fullmatch(text)
            or (before.endswith(" ") and not after)
            or (after.startswith(" ") and not before)
        ):
            keys.add(offset)  # the words beside it may name the section
        elif re.search(r"(?i)(?:page|[-–—|]) ?$", before) or re.match(r" ?(?:/|of |页)", after):
            keys.add(offset)
    return keys


def _is_page_number(text: str, page: int) -> bool:
    """Whether the text is a page number, judged on one page: by its value, or by a form such as "- 7 -"."""
    found = _PAGE_NUMBER.fullmatch(text)
    return bool(found and (found[1] == str(page + 1) or re.fullmatch(r"(?i)[-–—].*[-–—]|page .*|第.*页", text)))


def _without_page_number(text: str) -> str:
    return (
        ""
        if _PAGE_NUMBER.fullmatch(text)
        else re.sub(r"^(?:\d+|[ivxl]+) | (?:[Pp]age )?(?:\d+|[ivxl]+)(?: ?(?:/|of) ?\d+)?$", "", text)
    )
