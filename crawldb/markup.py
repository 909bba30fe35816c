"""A stored body as text and as a tree. The crawler and the parser must read a page the same way."""

from __future__ import annotations

from selectolax.lexbor import LexborHTMLParser
from w3lib.encoding import html_to_unicode


def decode(content: bytes, content_type: str) -> tuple[str, str]:
    """The name of the body's encoding, and its text."""
    return html_to_unicode(content_type, content)


def parse_tree(html: str) -> LexborHTMLParser:
    return LexborHTMLParser(html)
