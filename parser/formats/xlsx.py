"""Excel's workbooks since 2007. They are read row by row, where a library's model of 500,000 cells takes 1 GB."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from siteseek.parser.formats import properties
from siteseek.parser.formats.common import build_page
from siteseek.parser.formats.number_formats import BUILT_IN, shown
from siteseek.parser.formats.sheets import Merge, Row, sheet_blocks
from siteseek.parser.formats.zipped import each_element, parse_xml, xml_parts
from siteseek.parser.page import Block, Page

_MERGE = re.compile(rb"""mergeCell\s+ref=["']([A-Z]+)(\d+):[A-Z]+(\d+)""")
_NUMBER = re.compile(r"[-+]?[\d.]+(?:[Ee][-+]?\d+)?")
_ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4})_")


@dataclass
class _Workbook:
    strings: list[str]
    formats: list[str]  # by a cell's style
    is_1904: bool


def read(content: bytes, kind: str) -> Page:
    parts = xml_parts(content, kind)
    return build_page(properties.of_package(parts), _blocks({name.lower(): part for name, part in parts.items()}))


def _blocks(parts: dict[str, bytes]) -> Iterator[Block]:
    root, by_id, by_type = parse_xml(parts["xl/workbook.xml"]), {}, {}
    for link in parse_xml(parts["xl/_rels/workbook.xml.rels"]).iter("{*}Relationship"):
        part = parts.get(posixpath.normpath(posixpath.join("/xl", link.get("Target")))[1:].lower(), b"")
        by_id[link.get("Id")] = by_type[link.get("Type").rpartition("/")[2]] = part
    book = _Workbook(
        [_string(item) for item in each_element(by_type.get("sharedStrings") or b"<sst/>", "si")],
        _formats(parse_xml(by_type.get("styles") or b"<styleSheet/>")),
        any(one.get("date1904") in ("1", "true") for one in root.iter("{*}workbookPr")),
    )
    for sheet in root.iterfind("{*}sheets/{*}sheet"):
        if xml := next((by_id[value] for name, value in sheet.items() if name.endswith("}id") and value), None):
            merges = [Merge(int(row), _column(at.decode()), int(last)) for at, row, last in _MERGE.findall(xml)]
            yield from sheet_blocks(sheet.get("name", ""), _rows(xml, book), merges)


def _formats(styles: Any) -> list[str]:
    own = {int(one.get("numFmtId")): one.get("formatCode", "") for one in styles.iterfind("{*}numFmts/{*}numFmt")}
    codes = BUILT_IN | own
    return [codes.get(int(style.get("numFmtId", 0)), "") for style in styles.iterfind("{*}cellXfs/{*}xf")]


def _string(item: Any) -> str:
    """The text of a string item, without its phonetic reading."""
    text = "".join([run.text or "" for run in item.iter("{*}t") if not run.getparent().tag.endswith("rPh")])
    return _ESCAPE.sub(lambda found: chr(int(found[1], 16)), text)


def _rows(xml: bytes, book: _Workbook) -> Iterator[Row]:
    number = 0
    for row in each_element(xml, "row"):
        number, column, texts = int(row.get("r") or number + 1), 0, {}
        for cell in row:
            column = _column(cell.get("r", "").rstrip("0123456789")) or column + 1
            if len(cell):
                texts[column] = _text(cell, book)
        yield number, texts


@lru_cache(1000)
def _column(letters: str) -> int:
    return sum((ord(letter) - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters[:3])))


def _value(cell: Any) -> str:
    for child in cell:  # several times as fast as a search by name
        if child.tag.endswith("}v"):
            return child.text or ""
    return ""


def _text(cell: Any, book: _Workbook) -> str:
    kind, style = cell.get("t", "n"), int(cell.get("s") or 0)
    code = book.formats[style] if style < len(book.formats) else ""
    value = _string(cell) if kind == "inlineStr" else _value(cell)
    if not value.strip():
        return ""
    if kind == "b":
        return "FALSE" if value in ("0", "false") else "TRUE"
    if kind == "n" and _NUMBER.fullmatch(value):
        return shown(float(value), code, book.is_1904)
    return shown(book.strings[int(value)] if kind == "s" else value, code)
