"""Word documents, through python-docx."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from docx import Document
from docx.oxml.ns import qn

from siteseek.parser.formats.common import build_page, table_row
from siteseek.parser.formats.office import unpack
from siteseek.parser.page import Block, Page

_HEADING_STYLE = re.compile(r"title|heading ([1-6])", re.IGNORECASE)  # stored in English in every locale
_PARAGRAPH, _RUN, _ROW = qn("w:p"), qn("w:r"), qn("w:tr")
_FALLBACK = "{*}Fallback"  # a second copy of a text box, for older programs


def read(content: bytes) -> Page:
    file, about = unpack(content)
    return build_page(about, _blocks(Document(file)))


def _blocks(document: Any) -> Iterator[Block]:
    """Walks the XML, since `document.paragraphs` skips tables, text boxes, form fields and insertions."""
    levels = {
        style.style_id: int(found[1] or 1)
        for style in document.styles
        if (found := _HEADING_STYLE.fullmatch(style.name or ""))
    }
    paragraphs = (one for one in document.element.body.iter(_PARAGRAPH) if _around(one, _FALLBACK) is None)
    for row, group in groupby(paragraphs, lambda paragraph: _around(paragraph, _ROW)):
        if row is None:
            yield from (Block(_text(paragraph), levels.get(paragraph.style, 0)) for paragraph in group)
        else:
            yield table_row(map(_text, group))


def _text(paragraph: Any) -> str:
    return "".join([run.text for run in paragraph.iter(_RUN) if _around(run, _PARAGRAPH) is paragraph])


def _around(element: Any, tag: str) -> Any:
    return next(element.iterancestors(tag), None)
