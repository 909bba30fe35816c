"""OpenDocument spreadsheets, row by row. A cell holds its text as it is shown."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby
from typing import Any

from lxml import etree

from siteseek.crawldb.errors import Unreadable
from siteseek.parser.formats import properties
from siteseek.parser.formats.common import build_page
from siteseek.parser.formats.sheets import Merge, Row, sheet_blocks
from siteseek.parser.formats.zipped import each_element, xml_parts
from siteseek.parser.page import Block, Page

MAX_CELLS = 5_000_000  # a few bytes can repeat one cell a billion times

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_VALUE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"


def read(content: bytes, kind: str) -> Page:
    parts = xml_parts(content, kind)
    return build_page(properties.of_package(parts), _blocks(parts["content.xml"]))


def _blocks(xml: bytes) -> Iterator[Block]:
    room = MAX_CELLS
    for sheet, elements in groupby(each_element(xml, "table-row"), lambda row: next(row.iterancestors("{*}table"))):
        rows: list[Row] = []
        merges, number = [], 0
        for row in elements:
            texts, column, height = {}, 0, _count(row, "rows-repeated")
            for cell in row.iterchildren("{*}table-cell", "{*}covered-table-cell"):
                width = _count(cell, "columns-repeated")
                if cell.tag == f"{_TABLE}table-cell" and (text := _text(cell)):
                    if (room := room - width * height) < 0:
                        raise Unreadable(f"The ODS file has more than {MAX_CELLS:,} cells; split it.")
                    texts.update(dict.fromkeys(range(column, column + width), text))
                    if (span := _count(cell, "rows-spanned")) > 1:
                        merges.append(Merge(number, column, number + span - 1))
                column += width
            rows += [(number + n, texts) for n in range(height if texts else 0)]
            number += height
        yield from sheet_blocks(sheet.get(f"{_TABLE}name", ""), rows, merges)


def _count(element: Any, name: str) -> int:
    return max(int(element.get(f"{_TABLE}number-{name}", 1)), 1)


def _text(cell: Any) -> str:
    """The cell's displayed text, or else its raw value, which may be all that a script has written."""
    for space in cell.iter("{*}s", "{*}tab", "{*}line-break"):
        space.text = " "
    lines = [etree.tostring(line, method="text", encoding=str, with_tail=False) for line in cell.iterchildren("{*}p")]
    return " ".join(lines) if lines else str(cell.get(f"{_VALUE}value") or cell.get(f"{_VALUE}date-value") or "")
