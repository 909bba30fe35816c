"""Sitemaps, their indexes, and RSS and Atom feeds."""

from __future__ import annotations

import re
from collections.abc import Iterator
from xml.parsers import expat

from siteseek.crawldb.errors import Unreadable
from siteseek.crawldb.markup import decode
from siteseek.crawler.states import LinkKind

MAX_LISTING_BYTES = 64 << 20  # the sitemap protocol allows 50 MB
MAX_ENTRIES = 100_000  # and 50,000 URLs
MAX_NESTING = 100

_ROOT = re.compile(r"(?:\s|<[?!][^>]*>|<!--.*?-->)*+<(?:\w+:)?(?:urlset|sitemapindex|rss|feed|RDF)\b", re.S)
_COMMENT = re.compile(r"<!--.*?-->", re.S)
_BARE_AMPERSAND = re.compile(r"(<!\[CDATA\[.*?(?:\]\]>|\Z))|&(?!(?:amp|lt|gt|quot|apos|#\d+|#x[\da-fA-F]+);)", re.S)
# The element that holds an address, and its parent. This leaves out <image:loc> and a channel's own <link>.
_PLACES = {
    ("url", "loc"): LinkKind.LISTED,
    ("sitemap", "loc"): LinkKind.LISTING,
    ("item", "link"): LinkKind.LISTED,
    ("entry", "link"): LinkKind.LISTED,
}
_CHUNK = 1 << 16

Entry = tuple[str, LinkKind]


def is_listing(content: bytes) -> bool:
    start = _COMMENT.sub("", decode(content[:8192], "")[1])
    return bool(_ROOT.match(start)) or "<!ENTITY" in start


def read_xml_listing(content: bytes, content_type: str) -> Iterator[Entry]:
    """Yields what it can before it raises `Unreadable`."""
    text = _BARE_AMPERSAND.sub(lambda found: found[1] or "&amp;", decode(content, content_type)[1].lstrip())
    reader = _Reader()
    try:
        for start in range(0, len(text) + 1, _CHUNK):
            reader.parser.Parse(text[start : start + _CHUNK], start + _CHUNK > len(text))
    except expat.ExpatError as error:
        if not reader.is_complete:  # caches append their notes after the end
            yield from reader.entries
            raise Unreadable(f"its XML is broken: {error}") from None
    yield from reader.entries


def read_text_listing(content: bytes, content_type: str) -> Iterator[Entry]:
    """A sitemap may also be a plain list of URLs."""
    lines = re.finditer(r"^[ \t]*(https?://.*\S)", decode(content, content_type)[1], re.M)
    for number, line in enumerate(lines):
        _refuse_past_limit(number)
        yield line[1], LinkKind.LISTED


def _refuse_past_limit(count: int) -> None:
    if count >= MAX_ENTRIES:
        raise Unreadable(f"it lists more than {MAX_ENTRIES:,} URLs")


class _Reader:
    def __init__(self) -> None:
        self.entries: list[Entry] = []
        self.is_complete = False
        self._path = [""]
        self._text: list[str] = []
        self.parser = expat.ParserCreate()
        self.parser.StartElementHandler = self._start
        self.parser.EndElementHandler = self._end
        self.parser.CharacterDataHandler = self._text.append
        self.parser.EntityDeclHandler = self._refuse_entity

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        self._path.append(name.rpartition(":")[2])
        self._text.clear()
        if len(self._path) > MAX_NESTING:
            raise Unreadable(f"its XML nests more than {MAX_NESTING} deep")
        if attributes.get("rel", "alternate") == "alternate":
            self._add(attributes.get("href", ""))

    def _end(self, name: str) -> None:
        self._add("".join(self._text))
        self._text.clear()
        self._path.pop()
        self.is_complete = len(self._path) == 1

    def _add(self, href: str) -> None:
        if (kind := _PLACES.get((self._path[-2], self._path[-1]))) and href.strip():
            _refuse_past_limit(len(self.entries))
            self.entries.append((href.strip(), kind))

    def _refuse_entity(self, *_: object) -> None:
        raise Unreadable("its XML declares entities")
