"""OFD (GB/T 33190), the fixed-layout format of Chinese official documents: a ZIP file with XML for each page."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from lxml import etree

from siteseek.crawldb.errors import Unreadable
from siteseek.parser.formats.common import build_page, clean
from siteseek.parser.formats.margins import Line, Sheet, has_cells
from siteseek.parser.formats.printed import blocks_of, ems
from siteseek.parser.formats.zipped import parse_xml, xml_parts
from siteseek.parser.html.dates import parse_date
from siteseek.parser.page import Page

LINE_MILLIMETRES = 2  # pieces of text whose baselines are nearer than this are on one line
POINTS = 72 / 25.4  # per millimetre


def read(content: bytes, kind: str) -> Page:
    parts = xml_parts(content, kind)
    entry = parse_xml(parts["OFD.xml"])
    stated = {etree.QName(one).localname: clean(one.text or "") for one in entry.iterfind(".//{*}DocInfo/{*}*")}
    about = Page(
        stated.get("Title", ""),
        published=parse_date(stated.get("CreationDate", "")),
        description=stated.get("Subject") or stated.get("Abstract", ""),
        author=stated.get("Author", ""),
    )
    sheets = [sheet for root in entry.iter("{*}DocRoot") for sheet in _sheets(parts, root.text)]
    page = build_page(about, blocks_of(sheets, {}, has_anchors=False))
    if not page.blocks:
        raise Unreadable("The OFD file has no text, only pictures of it; run it through OCR first.")
    return page


def _sheets(parts: dict[str, bytes], root: str) -> Iterator[Sheet]:
    root = root.strip().lstrip("/")
    document = parse_xml(parts[root])
    for entry in document.iterfind("{*}Pages/{*}Page"):
        name = posixpath.normpath(posixpath.join(posixpath.dirname(root), entry.get("BaseLoc"))).lstrip("/")
        page, lines = parse_xml(parts[name]), []
        for _, group in groupby(_pieces(page), lambda piece: piece.bottom):
            row = list(group)
            if text := clean("".join([piece.text for piece in row])):
                is_row = has_cells([(piece.left, piece.right) for piece in row], row[0].size)
                lines.append(row[0]._replace(text=text, right=row[-1].right, has_cells=is_row))
        area = page.findtext("{*}Area/{*}PhysicalBox") or document.findtext(".//{*}PhysicalBox") or "297"
        yield Sheet(lines, POINTS * float(area.split()[-1]))


def _pieces(page: Any) -> Iterator[Line]:
    """Each run of text. Those of one line have the same `bottom`."""
    line = -1.0 * LINE_MILLIMETRES
    for box in page.iter("{*}TextObject"):
        left, top = map(float, box.get("Boundary", "0 0").split()[:2])
        scale = abs(float(box.get("CTM", "1").split()[0])) or 1
        size = scale * float(box.get("Size") or 4)
        for run in box.iter("{*}TextCode"):
            text, start = run.text or "", left + scale * float(run.get("X") or 0)
            height = top + scale * float(run.get("Y") or 0)
            line = height if abs(height - line) >= LINE_MILLIMETRES else line
            yield Line(text, POINTS * start, POINTS * (start + size * ems(text)), POINTS * (line - size), POINTS * line)
