"""PDF, through PDFium. A section's anchor is `page=N`, which browsers open."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime

import pypdfium2

from siteseek.crawldb.errors import Unreadable
from siteseek.parser.formats.common import build_page, clean
from siteseek.parser.html.dates import parse_date
from siteseek.parser.html.layout import TERM_LEVEL, unwrap_han
from siteseek.parser.page import Block, Page

MAX_PAGES = 10_000
FULL_LINE_SHARE = 0.7  # of the page's longest line: a shorter one ends its paragraph

_LOCKED = (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY)
_DATE = re.compile(r"(\d{4})(\d\d)(\d\d)(?:(\d\d)(\d\d)(\d\d)(Z|[+-]\d\d'?\d\d)?)?")


def read(content: bytes) -> Page:
    try:
        document = pypdfium2.PdfDocument(content)
    except pypdfium2.PdfiumError as error:
        if error.err_code in _LOCKED:
            raise Unreadable("The PDF file is encrypted; save a copy without the password.") from error
        raise
    with closing(document):
        if len(document) > MAX_PAGES:
            raise Unreadable(f"The PDF file has more than {MAX_PAGES:,} pages; split it.")
        stated = {key: clean(value) for key, value in document.get_metadata_dict().items()}
        about = Page(
            stated["Title"],
            published=_date(stated["CreationDate"]),
            description=stated["Subject"],
            author=stated["Author"],
        )
        page = build_page(about, _blocks(document))
    if not page.blocks:
        raise Unreadable("The PDF file has no text, only pictures of it; run it through OCR first.")
    return page


def _date(text: str) -> datetime | None:
    if not (found := _DATE.search(text)):
        return None
    year, month, day, hour, minute, second, zone = found.groups("")
    return parse_date(f"{year}-{month}-{day}T{hour}:{minute}:{second}" + zone.replace("'", ":"))


def _blocks(document: pypdfium2.PdfDocument) -> Iterator[Block]:
    outline: defaultdict[int, dict[str, int]] = defaultdict(dict)  # each page's bookmarks and their levels
    for bookmark in document.get_toc():
        if (target := bookmark.get_dest()) and (title := clean(bookmark.get_title())):
            outline[target.get_index()][title] = min(bookmark.level + 1, TERM_LEVEL)
    has_outline = bool(outline)
    for number in range(len(document)):
        with closing(document[number]) as page:
            lines = list(filter(None, map(clean, page.get_textpage().get_text_range().splitlines())))
        # With no bookmarks, each page's first line stands in for one, so that a hit still opens at its page.
        headings = outline[number] if has_outline or not number else dict.fromkeys(lines[:1], TERM_LEVEL)
        yield from _paragraphs(lines, headings, f"page={number + 1}")


def _paragraphs(lines: list[str], headings: dict[str, int], anchor: str) -> Iterator[Block]:
    """A PDF has only lines. Joining them again lets a phrase or a Chinese word cross from one to the next."""
    shown = {title: next((line for line in lines if _shows(line, title)), None) for title in headings}
    yield from (Block(title, headings[title], anchor) for title, line in shown.items() if not line)
    levels = {line: headings[title] for title, line in shown.items() if line}
    full = FULL_LINE_SHARE * max((len(line.encode()) for line in lines), default=0)
    paragraph: list[str] = []
    for line in lines:
        level = levels.pop(line, 0)
        if not level:
            paragraph.append(line)
        if level or len(line.encode()) < full:
            yield Block(unwrap_han("\n".join(paragraph)))
            paragraph.clear()
        if level:
            yield Block(line, level, anchor)
    yield Block(unwrap_han("\n".join(paragraph)))


def _shows(line: str, title: str) -> bool:
    """The page often numbers a heading that the bookmark does not."""
    return line.endswith(title) and not line[: -len(title)].strip("0123456789. ")
