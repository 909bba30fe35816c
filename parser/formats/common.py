"""What every format does with the text that its library finds."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import replace

from siteseek.crawldb.errors import Unreadable
from siteseek.parser.attachments import is_informative
from siteseek.parser.html.layout import tidy
from siteseek.parser.page import Block, Page

MAX_CHARACTERS = 20_000_000  # a small workbook can repeat one long string in a million cells

_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*[mK]")  # in saved terminal output, its "32m" would join the next word
_NOT_TEXT = re.compile(r"[\x00-\x08\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class Encrypted(Unreadable):
    """The file is encrypted. The only argument is the kind of file."""

    def __str__(self) -> str:
        return f"The {self.args[0].upper()} file is encrypted; save a copy without the password."


def without_colours(text: str) -> str:
    return _COLOUR_CODE.sub("", text)


def clean(text: str) -> str:
    return tidy(_NOT_TEXT.sub("", without_colours(text)))


def build_page(about: Page, blocks: Iterable[Block]) -> Page:
    """A document's Page, with its blocks cleaned. `about` has the metadata from the file's properties."""
    kept, size = [], 0
    for block in blocks:
        size += len(block.text)
        if size > MAX_CHARACTERS:
            raise Unreadable(f"The document has more than {MAX_CHARACTERS:,} characters of text; split it.")
        if text := clean(block.text):
            kept.append(block._replace(text=_NOT_TEXT.sub("", block.text) if block.form == "listing" else text))
    return replace(about, title=about.title if is_informative(about.title) else "", blocks=tuple(kept), kind="document")
