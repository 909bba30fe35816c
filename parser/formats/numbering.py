"""The numbers that a word processor gives to headings and clauses, in the styles that anydoc lacks.

anydoc counts the lists, but writes 第三条 as 第3条. So before it reads a file, we put a mark in front of each such
number in the list's pattern, and afterwards rewrite the digits that follow a mark.
"""

from __future__ import annotations

import re
import struct
from collections.abc import Callable
from io import BytesIO
from typing import Any, NamedTuple

from lxml import etree
from olefile import OleFileIO

from siteseek.parser.formats import numerals


class _Style(NamedTuple):
    write: Callable[[int], str]
    docx: str  # the values of w:numFmt, as a pattern
    doc: tuple[int, ...]  # the values of MSONFC
    odt: str  # the first sign of style:num-format


_STYLES = (
    _Style(numerals.chinese, r"(?:chinese|taiwanese|japanese)Counting(?:Thousand)?", (11, 33, 35, 37, 39), "一"),
    _Style(numerals.chinese_digits, "(?:ideograph|taiwanese)Digital", (10, 36), ""),
    _Style(numerals.chinese_capitals, "chineseLegalSimplified|ideographLegalTraditional", (34, 38), "壹"),
    _Style(numerals.stem, "ideographTraditional", (30,), "甲"),
    _Style(numerals.branch, "ideographZodiac", (31,), "子"),
    _Style(numerals.circled, "decimalEnclosedCircle(?:Chinese)?", (18, 28), "①"),
)
# Unicode sets these noncharacters aside for a program's own use, so no document has them.
_MARKED = {chr(0xFDD0 + number): style for number, style in enumerate(_STYLES)}
_MARKED_NUMBER = re.compile(f"([{''.join(_MARKED)}])(\\d{{0,9}})")

_RTF_NUMBER = re.compile(rb"\{\\(?:listtext|pntext)\b([^{}]*)\}")
_RTF_FORMATTING = re.compile(rb"\\(?!u-?\d)[a-z]+(?:-?\d+)?|\s")
_RTF_BULLET = re.compile(rb"(?:\\u-?\d+)?(?:\\'..|\D)?")  # one character, perhaps with its non-Unicode fallback

# The layout of a DOC file, from [MS-DOC]: offsets in the FIB, and the sizes of LSTF and LVLF.
_TABLE_FLAG_AT, _LISTS_AT, _LIST_BYTES, _LEVEL_BYTES = 0x0B, 0x2E2, 28, 28


def with_numerals(text: str) -> str:
    return _MARKED_NUMBER.sub(lambda found: found[2] and _MARKED[found[1]].write(int(found[2])), text)


def _mark_of(is_its: Callable[[_Style], object]) -> str:
    return next((mark for mark, style in _MARKED.items() if is_its(style)), "")


def mark_docx(numbering: Any) -> None:
    """Mark the numbers in word/numbering.xml, given its root. A pattern such as 第%1条 may name higher levels."""
    w = f"{{{etree.QName(numbering).namespace}}}"

    def mark_of(level: Any) -> str:
        name = "".join(one.get(f"{w}val", "") for one in level.iterfind(f"{w}numFmt"))
        return _mark_of(lambda style: re.fullmatch(style.docx, name))

    marks_by_id: dict[str, dict[str, str]] = {}
    for definition in [*numbering.iter(f"{w}abstractNum"), *numbering.iter(f"{w}num")]:
        levels = list(definition.iter(f"{w}lvl"))
        marks = {level.get(f"{w}ilvl"): mark_of(level) for level in levels}
        if (base := definition.find(f"{w}abstractNumId")) is None:
            marks_by_id[definition.get(f"{w}abstractNumId")] = marks
        else:
            marks = marks_by_id.get(base.get(f"{w}val"), {}) | marks
        for level in levels:
            is_in_digits = any(one.get(f"{w}val") not in ("0", "false") for one in level.iter(f"{w}isLgl"))
            for pattern in () if is_in_digits else level.iter(f"{w}lvlText"):
                pattern.set(f"{w}val", _with_marks(pattern.get(f"{w}val", ""), marks))


def _with_marks(pattern: str, marks: dict[str, str]) -> str:
    """The pattern with a mark before each %N. A pattern counts levels from 1, and `marks` from 0."""
    return re.sub(r"%(\d)", lambda found: marks.get(str(int(found[1]) - 1), "") + found[0], pattern)


def mark_odt(root: Any) -> None:
    """Mark the list numbers in content.xml or styles.xml, given its root."""
    for level in root.iter("{*}list-level-style-number", "{*}outline-level-style"):
        stated = {etree.QName(name).localname: name for name in level.attrib}
        if (name := stated.get("num-format")) and level.get(stated.get("display-levels", "-"), "1") == "1":
            sign, prefix = level.get(name)[:1], name.replace("num-format", "num-prefix")
            if sign and (mark := _mark_of(lambda style: style.odt == sign)):  # noqa: B023 (called at once)
                level.set(prefix, level.get(prefix, "") + mark)


def numbered_rtf(content: bytes) -> bytes:
    """The RTF with its list numbers as plain text.

    RTF also stores each number as it is shown. That copy becomes text, and its paragraph no longer refers to a list.
    """

    def as_text(found: re.Match[bytes]) -> bytes:
        is_bullet = _RTF_BULLET.fullmatch(_RTF_FORMATTING.sub(b"", found[1]))
        return found[0] if is_bullet else b"{%s}" % found[1].replace(b"\\pard", b"")

    content, count = _RTF_NUMBER.subn(as_text, content)
    # An unknown word of the same length leaves embedded binary data in place.
    return re.sub(rb"(\\\\)|\\ls(?=\d)", lambda found: found[1] or b"\\zz", content) if count else content


def marked_doc(content: bytes) -> bytes:
    file = BytesIO(content)
    with OleFileIO(file, write_mode=True) as ole:
        header = ole.openstream("WordDocument").read(_LISTS_AT + 8)
        name = "1Table" if header[_TABLE_FLAG_AT] & 2 else "0Table"
        start, size = struct.unpack_from("<II", header, _LISTS_AT)
        if size:
            ole.write_stream(name, _marked_table(ole.openstream(name).read(), start))
        return file.getvalue()


def _marked_table(table: bytes, start: int) -> bytes:
    """The table stream with marks in its list patterns.

    A stream must keep its size, so the levels lose their fonts and indents to make room.
    """
    (count,) = struct.unpack_from("<H", table, start)
    first = at = start + 2 + count * _LIST_BYTES
    written, has_marks = b"", False
    for list_at in range(start + 2, first, _LIST_BYTES):
        marks: dict[int, str] = {}
        for depth in range(1 if table[list_at + 26] & 1 else 9):
            level = bytearray(table[at : at + _LEVEL_BYTES])
            at += _LEVEL_BYTES + level[24] + level[25]
            (length,) = struct.unpack_from("<H", table, at)
            pattern = table[at + 2 : at + 2 + 2 * length].decode("utf-16-le")
            at += 2 + 2 * length
            marks[depth] = _mark_of(lambda style: level[4] in style.doc)  # noqa: B023 (called at once)
            if not level[5] & 4:  # that flag forces digits; characters 0 to 8 are placeholders for level numbers
                pattern = "".join(marks.get(ord(sign), "") + sign for sign in pattern)
            has_marks |= len(pattern) > length
            level[6:15] = bytes([n for n, sign in enumerate(pattern, 1) if ord(sign) < 9][:9]).ljust(9, b"\0")
            level[24:26] = bytes(2)
            encoded = pattern.encode("utf-16-le")
            written += level + struct.pack("<H", len(encoded) // 2) + encoded
    if not has_marks or len(written) > at - first:
        return table
    return table[:first] + written.ljust(at - first, b"\0") + table[at:]
