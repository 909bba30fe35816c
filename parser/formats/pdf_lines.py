"""The lines of a PDF file's page, each with its place."""

from __future__ import annotations

import ctypes
import math
import re
from collections.abc import Iterator
from unicodedata import normalize

import pypdfium2
from pypdfium2 import raw

from siteseek.parser.formats.common import clean
from siteseek.parser.formats.margins import Line, has_cells

# TeX draws an accent and then its letter. The values are the same accents as combining marks.
_ACCENTS = dict(zip("´ˆ˜¨¸˚ˇ˘˙˝¯", "\u0301\u0302\u0303\u0308\u0327\u030a\u030c\u0306\u0307\u030b\u0304", strict=True))
_ACCENT_APART = re.compile(rf"([{''.join(_ACCENTS)}]|`(?=[aeiou])(?![^`]*[`']))([A-Za-zı])")
_SPACE_IN_HAN = re.compile(r"(?<=[\u4e00-\u9fff]) (?=[\u4e00-\u9fff])")
_SPREAD_HAN = re.compile(r"[\u4e00-\u9fff] [\u4e00-\u9fff] [\u4e00-\u9fff]|^[\u4e00-\u9fff] [\u4e00-\u9fff]$")
# PDFium puts U+FFFE for a hyphen and the line break after it.
_LINE = re.compile(r"[^\s\ufffe](?:[^\r\n\ufffe]*[^\s\ufffe])?")
_ASTRAL = re.compile("[\U00010000-\U0010ffff]")

_Box = tuple[float, float, float, float]


def lines_of(page: pypdfium2.PdfPage) -> Iterator[Line]:
    text_page, turns = page.get_textpage(), page.get_rotation() // 90
    bounds = page.get_bbox()
    # PDFium counts in UTF-16, so a rare character takes two places.
    text = _ASTRAL.sub(_as_surrogates, text_page.get_text_range(errors="surrogatepass"))
    for found in _LINE.finditer(text):
        words = found[0].encode("utf-16-le", "surrogatepass").decode("utf-16-le", "ignore")
        if not (words := _mended(words + ("-" if text.startswith("\ufffe", found.end()) else ""))):
            continue
        samples = [found.start() + step * (len(found[0]) - 1) // 4 for step in range(5)]
        indexes = [raw.FPDFText_GetCharIndexFromTextIndex(text_page, at) for at in samples if text[at] != " "]
        indexes = [at for at in indexes if at >= 0] or [0]
        boxes = [_as_seen(_em_box(text_page, at), bounds, turns) for at in indexes]
        # Take the median box, so that a superscript or a word in another font does not set the line's height.
        _, _, top, bottom = sorted(boxes, key=lambda box: box[3] - box[2])[len(boxes) // 2]
        runs = range(text_page.count_rects(indexes[0], indexes[-1] - indexes[0] + 1))
        spans = [_as_seen(text_page.get_rect(run), bounds, turns) for run in runs]
        left, right = min([box[0] for box in boxes + spans]), max([box[1] for box in boxes + spans])
        yield Line(words, left, right, top, bottom, has_cells([span[:2] for span in spans], bottom - top))


def _em_box(text_page: pypdfium2.PdfTextPage, index: int) -> _Box:
    """A character's box, as high as its font size where that is plausible. PDFium's own varies by font and glyph."""
    left, bottom, right, top = text_page.get_charbox(index, loose=True)
    matrix, x, y = raw.FS_MATRIX(), ctypes.c_double(), ctypes.c_double()
    raw.FPDFText_GetMatrix(text_page, index, matrix)
    raw.FPDFText_GetCharOrigin(text_page, index, x, y)
    size = raw.FPDFText_GetFontSize(text_page, index) * math.hypot(matrix.c, matrix.d)
    if matrix.d > abs(matrix.b) and size / 3 < top - bottom < size * 2:
        return left, y.value - 0.2 * size, right, y.value + 0.8 * size
    return left, bottom, right, top


def _as_surrogates(found: re.Match[str]) -> str:
    high, low = divmod(ord(found[0]) - 0x10000, 0x400)
    return chr(0xD800 + high) + chr(0xDC00 + low)


def _as_seen(box: _Box, bounds: _Box, turns: int) -> _Box:
    """Convert a PDF box (left, bottom, right, top) to `Line`'s order and top-left origin, after `turns` rotations."""
    width, height = bounds[2] - bounds[0], bounds[3] - bounds[1]
    left, right, top, bottom = box[0] - bounds[0], box[2] - bounds[0], bounds[3] - box[3], bounds[3] - box[1]
    for _ in range(turns):
        left, right, top, bottom, width, height = height - bottom, height - top, left, right, height, width
    return left, right, top, bottom


def _mended(line: str) -> str:
    """The line without the artefacts of per-glyph positioning: detached accents, and spaces between Han characters."""
    line = _ACCENT_APART.sub(_accented, clean(line))
    return _SPACE_IN_HAN.sub("", line) if _SPREAD_HAN.search(line) else line


def _accented(found: re.Match[str]) -> str:
    letter = normalize("NFC", found[2].replace("ı", "i") + _ACCENTS.get(found[1], "\u0300"))
    is_apostrophe = found[0] in ("´s", "´t")
    return letter if len(letter) == 1 and not is_apostrophe else found[0]
