"""Plain text: a block for each paragraph, and the first line as the title."""

from __future__ import annotations

import re

from siteseek.parser.attachments import TITLE_LENGTH
from siteseek.parser.formats.common import build_page, clean
from siteseek.parser.html.layout import unwrap_han
from siteseek.parser.page import Block, Page


def read(text: str) -> Page:
    lines = [line.strip() for line in text.splitlines()]
    title = next(filter(None, map(clean, lines)), "")[:TITLE_LENGTH]
    paragraphs = re.split(r"\n\n+", "\n".join(lines))
    return build_page(Page(title), (Block(unwrap_han(paragraph)) for paragraph in paragraphs))
