"""What every format does with the text that its library finds."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import replace

from siteseek.crawldb.errors import Unreadable
from siteseek.parser.html.layout import CELL_SEPARATOR, tidy
from siteseek.parser.page import Block, Page

MAX_CHARACTERS = 20_000_000  # a small workbook can repeat one long string in a million cells
TITLE_LENGTH = 120

_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*[mK]")  # in saved terminal output, its "32m" would join the next word
_NOT_TEXT = re.compile(r"[\x00-\x08\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
# What programs write when the author gave no title.
_PLACEHOLDER = re.compile(
    r"^(?:untitled|无标题|(?:powerpoint )?(?:presentation|演示文稿)|(?:word )?document|slide"
    r"|幻灯片|sheet) ?\d*$"
    r"|^microsoft \w+ - |\.(?:docx?|pptx?|xlsx?|pdf|dvi|tex|indd)$",
    re.IGNORECASE,
)


def without_colours(text: str) -> str:
    return _COLOUR_CODE.sub("", text)


def clean(text: str) -> str:
    return tidy(_NOT_TEXT.sub("", without_colours(text)))


def table_row(cells: Iterable[str]) -> Block:
    return Block(CELL_SEPARATOR.join([cell for cell in cells if cell.strip()]))


def build_page(about: Page, blocks: Iterable[Block]) -> Page:
    """`about` has what the file's properties say. Without a title there, the text's start stands in."""
    kept, size = [], 0
    for block in blocks:
        size += len(block.text)
        if size > MAX_CHARACTERS:
            raise Unreadable(f"The document has more than {MAX_CHARACTERS:,} characters of text; split it.")
        if text := clean(block.text):
            kept.append(block._replace(text=text))
    names = (about.title, *(block.text[:TITLE_LENGTH] for block in kept[:3]))
    title = next((name for name in names if name and not _PLACEHOLDER.search(name)), "")
    return replace(about, title=title, blocks=tuple(kept))
