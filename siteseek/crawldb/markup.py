"""A stored body as text and as a tree. The crawler and the parser must read a page the same way."""

from __future__ import annotations

import re
from collections.abc import Iterator

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, SelectolaxError
from w3lib.encoding import html_to_unicode

from siteseek.crawldb.errors import Unreadable

# The HTML standard has each tag search the elements still open, so nesting costs quadratic time:
# 100,000 nested divs take over 20 s. Real pages nest under 100 deep, or 1,000s with a forgotten end tag.
MAX_DEPTH = 5_000
_CHEAP_TAGS = 3 * MAX_DEPTH  # up to this many start tags parse within a second, however they nest
MAX_ATTRIBUTES = 5_000  # on one element
_CHEAP_LENGTH = 150_000  # a shorter page has too few attributes to take over a second or two
_LONG_TAG_LENGTH = 20_000
_LONG_TAG = re.compile(rf"<[a-zA-Z][^<>]{{{_LONG_TAG_LENGTH},}}+")
_PIECE = re.compile(r".{1,20000}[^<]*", re.DOTALL)
_TEMPLATE = re.compile(r"<(/?)(?i:template)")
_TEMPLATE_TAG = re.compile(r"<(/?)template\b[^<>]*>", re.IGNORECASE)
# XHTML closes these in their start tag. Read as HTML, each would take the rest of the page for its text.
_EMPTY_RAW_ELEMENT = re.compile(r"<(script|style|title|textarea|iframe|noscript)((?:\s[^<>]*?)?)/>")
# Likewise DocBook's anchors, which would wrap the list items that follow them.
_EMPTY_ANCHOR = re.compile(r'(<a (?:id|name)="[^"]*") ?/>')
_PROBE = "--></script></style></textarea><depth-probe>"


def decode(content: bytes, content_type: str) -> tuple[str, str]:
    """The name of the body's encoding, and its text."""
    return html_to_unicode(content_type, content)


def parse_tree(html: str) -> LexborHTMLParser:
    """Raises Unreadable for a large page that is far past any real one in depth or attributes."""
    tags = html.count("<") if len(html) > 3 * _CHEAP_TAGS else 0
    if tags > _CHEAP_TAGS and tags - html.count("</") > _CHEAP_TAGS and _nests_too_deep(html):
        raise Unreadable(f"The HTML nests more than {MAX_DEPTH:,} elements deep; close its tags.")
    if len(html) > _CHEAP_LENGTH and _has_too_many_attributes(html):
        raise Unreadable(f"An element of the HTML has more than {MAX_ATTRIBUTES:,} attributes; mend its tag.")
    if "shadowroot" in html:
        html = _with_shadow_roots_open(html)
    if "xmlns" in html[:1024]:
        html = _EMPTY_ANCHOR.sub(r"\1></a>", _EMPTY_RAW_ELEMENT.sub(r"<\1\2></\1>", html))
    return _parse(html)


def _with_shadow_roots_open(html: str) -> str:
    """The HTML with declarative shadow roots renamed to <shadow-root>.

    Browsers show their content, but the parser keeps a <template>'s content out of the tree.
    """
    are_roots: list[bool] = []

    def rename(tag: re.Match[str]) -> str:
        if tag[1]:
            return "</shadow-root>" if are_roots and are_roots.pop() else tag[0]
        are_roots.append("shadowroot" in tag[0])
        return "<shadow-root>" if are_roots[-1] else tag[0]

    return _TEMPLATE_TAG.sub(rename, html)


def _parse(html: str) -> LexborHTMLParser:
    try:
        # With events, each <option> would search all those before it.
        return LexborHTMLParser(html, options=LexborDocumentOptions.WO_EVENTS)
    except SelectolaxError as error:  # any text is valid HTML, so only an allocation can fail
        raise MemoryError from error


def _long_tags(html: str) -> Iterator[re.Match[str]]:
    """The very long tags. Each covers an offset that is a multiple of _LONG_TAG_LENGTH, so only those are checked."""
    start = 0
    for place in range(_LONG_TAG_LENGTH, len(html), _LONG_TAG_LENGTH):
        if (found := html.rfind("<", start, place)) >= 0 and (tag := _LONG_TAG.match(html, found)):
            yield tag
        start = place


def _has_too_many_attributes(html: str) -> bool:
    """Whether an element has over MAX_ATTRIBUTES attributes, which take quadratic time to parse.

    Text in a script can look like such a tag, so Lexbor confirms it.
    """
    suspect = next((tag for tag in _long_tags(html) if len(tag[0].split()) > 2 * MAX_ATTRIBUTES), None)
    if suspect is None:
        return False
    start = html[: suspect.start()] + " ".join(suspect[0].split()[: 2 * MAX_ATTRIBUTES]) + ">"
    return any(len(node.attributes) > MAX_ATTRIBUTES for node in _parse(start).css("*"))


def _nests_too_deep(html: str) -> bool:
    """Whether elements nest deeper than MAX_DEPTH.

    Counting tags cannot tell which ones close, so Lexbor parses the page in small pieces. A piece out of context can
    look deeper than it is, so a suspicion is confirmed by parsing the page up to that point.
    """
    opened = 0
    for piece in _PIECE.finditer(html):
        opened += _depth_at_end(piece[0])
        if opened > MAX_DEPTH:
            if _depth_at_end(html[: piece.end()]) > MAX_DEPTH:
                return True
            opened = 0
    return False


def _depth_at_end(html: str) -> int:
    # A template's content is kept outside the tree, where the probe would not be found.
    probes = _parse(_TEMPLATE.sub(r"<\1object", html) + _PROBE).tags("depth-probe")
    depth, node = 0, probes[-1] if probes else None
    while node and (node := node.parent):
        depth += 1
    return depth
