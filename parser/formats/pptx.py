"""PowerPoint decks, through python-pptx: each slide's title, shapes and notes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from pptx import Presentation
from pptx.shapes.group import GroupShape

from siteseek.parser.formats.common import build_page, table_row
from siteseek.parser.formats.office import unpack
from siteseek.parser.page import Block, Page


def read(content: bytes) -> Page:
    file, about = unpack(content)
    return build_page(about, (block for slide in Presentation(file).slides for block in _slide(slide)))


def _slide(slide: Any) -> Iterator[Block]:
    title = slide.shapes.title
    if title is not None and title.has_text_frame:
        yield Block(title.text, 1)
    yield from _shapes(shape for shape in slide.shapes if shape != title)
    if slide.has_notes_slide and (notes := slide.notes_slide.notes_text_frame):
        yield Block(notes.text)


def _shapes(shapes: Iterable[Any]) -> Iterator[Block]:
    for shape in shapes:
        if isinstance(shape, GroupShape):
            yield from _shapes(shape.shapes)
        elif shape.has_text_frame:
            yield from (Block(paragraph.text) for paragraph in shape.text_frame.paragraphs)
        elif getattr(shape, "has_table", False):
            yield from (table_row(cell.text for cell in row.cells) for row in shape.table.rows)
