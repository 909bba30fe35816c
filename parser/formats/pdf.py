"""PDF, through PDFium. A section's anchor is `page=N`, which browsers open."""

from __future__ import annotations

import hashlib
import json
import re
from collections import defaultdict
from contextlib import closing
from dataclasses import replace
from datetime import datetime
from itertools import starmap

import pypdfium2
from pypdfium2 import raw

from siteseek.crawldb.errors import Unreadable
from siteseek.parser.formats.common import Encrypted, build_page, clean
from siteseek.parser.formats.margins import Line, Sheet
from siteseek.parser.formats.pdf_lines import lines_of
from siteseek.parser.formats.printed import blocks_of
from siteseek.parser.html.dates import parse_date
from siteseek.parser.html.layout import TERM_LEVEL
from siteseek.parser.page import Page, Scan, ScanTexts

MAX_PAGES = 10_000
# The least share of a page that images cover on a scan: with no text, and with a stamp such as a page number.
PICTURE_SHARE, STAMPED_PICTURE_SHARE = 0.1, 0.5
STAMP_MARGIN = 0.12  # of the page's height
OUTLINED_LETTERS = 100  # this many paths on a page with no text are most often letters converted to outlines

_LOCKED = (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY)
_DATE = re.compile(r"(\d{4})(\d\d)(\d\d)(?:(\d\d)(\d\d)(\d\d)(Z|[+-]\d\d'?\d\d)?)?")


def read(content: bytes, scans: ScanTexts) -> Page:
    try:
        document = pypdfium2.PdfDocument(content)
    except pypdfium2.PdfiumError as error:
        if error.err_code in _LOCKED:
            raise Encrypted("pdf") from error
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
        sheets, unread, file = [], [], file_hash(content)
        for number in range(len(document)):
            with closing(document[number]) as page:
                sheet = Sheet(list(lines_of(page)), page.get_height())
                if text := scans.get(scan := Scan(file, number + 1)):
                    lines, height = json.loads(text)
                    sheet = Sheet(list(starmap(Line, lines)), height)
                elif _is_scan(page, sheet):
                    sheet = Sheet([], sheet.height)
                    unread.append(scan)
            sheets.append(sheet)
        result = build_page(about, blocks_of(sheets, _outline(document), has_anchors=True))
    if not (result.blocks or unread):
        raise Unreadable("The PDF file has no text.")
    return replace(result, unread_scans=tuple(unread))


def file_hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def _is_scan(page: pypdfium2.PdfPage, sheet: Sheet) -> bool:
    """Whether the page is a scan. A blank page is not, nor is a cover with its title over a picture."""
    margin = STAMP_MARGIN * sheet.height
    if any(line.bottom > margin and line.top < sheet.height - margin for line in sheet.lines):
        return False
    area = shapes = 0
    for one in page.get_objects():
        if one.level == 0:
            outer = one.get_bounds()  # an object inside a form XObject has only form-relative bounds
        shapes += one.type == raw.FPDF_PAGEOBJ_PATH
        if one.type == raw.FPDF_PAGEOBJ_IMAGE:
            area += (outer[2] - outer[0]) * (outer[3] - outer[1])
    least = (STAMPED_PICTURE_SHARE if sheet.lines else PICTURE_SHARE) * page.get_width() * sheet.height
    return bool(area >= least or (shapes >= OUTLINED_LETTERS and not sheet.lines))


def _date(text: str) -> datetime | None:
    if not (found := _DATE.search(text)):
        return None
    year, month, day, hour, minute, second, zone = found.groups("")
    return parse_date(f"{year}-{month}-{day}T{hour}:{minute}:{second}" + zone.replace("'", ":"))


def _outline(document: pypdfium2.PdfDocument) -> dict[int, dict[str, int]]:
    """Each page's bookmarks and their levels."""
    outline: defaultdict[int, dict[str, int]] = defaultdict(dict)
    for bookmark in document.get_toc():
        if (target := bookmark.get_dest()) and (title := clean(bookmark.get_title())):
            outline[target.get_index()][title] = min(bookmark.level + 1, TERM_LEVEL)
    return outline
