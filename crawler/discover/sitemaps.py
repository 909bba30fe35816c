"""Sitemaps, their indexes, and RSS and Atom feeds."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from html import escape
from typing import NamedTuple
from urllib.parse import urljoin
from xml.parsers import expat

from siteseek.crawldb.errors import Unreadable
from siteseek.crawldb.markup import decode
from siteseek.crawldb.times import stamp
from siteseek.crawler.states import LinkKind
from siteseek.crawler.urls import MAX_URL_LENGTH

MAX_LISTING_BYTES = 64 << 20  # the sitemap protocol allows 50 MB
MAX_ENTRIES = 100_000  # and 50,000 URLs
MAX_NESTING = 100
USUAL_SITEMAP = "/sitemap.xml"

_ROOT = re.compile(r"(?:\s|<[?!][^>]*>|<!--.*?-->)*+<(?:\w+:)?(?:urlset|sitemapindex|rss|feed|RDF)\b", re.S)
_COMMENT = re.compile(r"<!--.*?-->", re.S)
_BARE_AMPERSAND = re.compile(r"(<!\[CDATA\[.*?(?:\]\]>|\Z))|&(?!(?:amp|lt|gt|quot|apos|#\d+|#x[\da-fA-F]+);)", re.S)
_ENTRIES = {"url": LinkKind.LISTED, "sitemap": LinkKind.LISTING, "item": LinkKind.LISTED, "entry": LinkKind.LISTED}
_TEXTS = ("title", "summary", "description", "content", "encoded")
_EXTENSIONS = ("media", "itunes")  # their titles and contents describe a picture or a recording
_CHUNK = 1 << 16


class Item(NamedTuple):
    """What a feed says of one of its entries. The three texts are HTML, and any field may be empty."""

    id: str
    title: str
    summary: str
    content: str
    published: str
    home: str  # the address of the feed's own site


class Listed(NamedTuple):
    href: str  # empty only for an item that has no page
    kind: LinkKind
    text: str  # the time of its last change, or its link's text
    item: Item | None = None


def is_listing(content: bytes) -> bool:
    start = _COMMENT.sub("", decode(content[:8192], "")[1])
    return bool(_ROOT.match(start)) or "<!ENTITY" in start


def read_xml_listing(content: bytes, content_type: str) -> Iterator[Listed]:
    """The entries of a sitemap or feed. If the XML is broken, those before the fault come before `Unreadable`."""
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


def read_text_listing(content: bytes, content_type: str) -> Iterator[Listed]:
    """The entries of a sitemap that is a plain list of URLs."""
    lines = re.finditer(r"^[ \t]*(https?://.*\S)", decode(content, content_type)[1], re.M)
    for number, line in enumerate(lines):
        _refuse_past_limit(number)
        yield Listed(line[1], LinkKind.LISTED, "")


def _refuse_past_limit(count: int) -> None:
    if count >= MAX_ENTRIES:
        raise Unreadable(f"it lists more than {MAX_ENTRIES:,} URLs")


def as_stamp(time: object) -> str:
    """An ISO 8601 time in the stored format, or "" for any other value.

    A date stays a date, even when a generator has padded it with midnight.
    """
    with suppress(ValueError, OverflowError):
        moment = datetime.fromisoformat(str(time))
        return moment.date().isoformat() if moment.time() == datetime.min.time() else stamp(moment)
    return ""


def _joined(base: str, href: str) -> str:
    with suppress(ValueError):
        return urljoin(base, href)
    return href


class _Element(NamedTuple):
    name: str
    base: str  # by xml:base
    children: dict[str, str]  # by name, the text of the first child with that name
    is_plain: bool = False  # its text is plain text, not HTML


class _Reader:
    """Reads the direct children of each entry, which leaves out <image:loc> and a channel's own <link>."""

    def __init__(self) -> None:
        self.entries: list[Listed] = []
        self.is_complete = False
        self._open = [_Element("", "", {})]
        self._text: list[str] = []
        self._inside_text = 0  # how many elements are open, counting from an item's title, summary or content
        self.parser = expat.ParserCreate()
        self.parser.StartElementHandler = self._start
        self.parser.EndElementHandler = self._end
        self.parser.CharacterDataHandler = self._text.append
        self.parser.EntityDeclHandler = self._refuse_entity

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        parent, (prefix, _, name) = self._open[-1], name.rpartition(":")
        base = _joined(parent.base, attributes["xml:base"]) if "xml:base" in attributes else parent.base
        base = base[: MAX_URL_LENGTH + 1]  # it is joined to every entry; what is cut is too long to fetch anyway
        if attributes.get("isPermaLink", "").lower() == "false":
            name = "id"
        elif attributes.get("rel", "alternate") != "alternate" or (prefix in _EXTENSIONS and name in _TEXTS):
            name = ""
        is_plain = attributes.get("type", "text" if parent.name == "entry" else "html") == "text"
        self._open.append(_Element(name, base, {}, is_plain))
        if self._inside_text:  # XHTML, or HTML that should have been escaped
            self._inside_text += 1
            self._text.append(f"<{name}>")
        else:
            self._inside_text = int(name in _TEXTS and parent.name in ("item", "entry"))
            self._text.clear()
        if len(self._open) > MAX_NESTING:
            raise Unreadable(f"its XML nests more than {MAX_NESTING} deep")
        if name == "link" and (href := attributes.get("href", "").strip()):
            parent.children.setdefault(name, _joined(base, href))

    def _end(self, _: str) -> None:
        name, base, children, is_plain = self._open.pop()
        self._inside_text = max(self._inside_text - 1, 0)
        if self._inside_text:
            self._text.append(f"</{name}>")
            return
        if text := "".join(self._text).strip():
            text = escape(text) if is_plain and name in _TEXTS else text
            self._open[-1].children.setdefault(name, _joined(base, text) if name in ("loc", "link") else text)
        self._text.clear()
        if name == "channel":  # in RSS 1.0 the items follow it
            self._open[-1].children.update(children)
        elif name in _ENTRIES:
            self._add(name, children)
        self.is_complete = len(self._open) == 1

    def _add(self, name: str, children: dict[str, str]) -> None:
        def first(*names: str) -> str:
            return next((children[one] for one in names if one in children), "")

        guid = first("guid")  # a guid is a URL unless isPermaLink is false, but many feeds omit that
        href = first("loc", "link") or (guid if guid.startswith(("http", "/")) else "")
        item = None
        if name in ("item", "entry"):
            texts = first("title"), first("summary", "description"), first("content", "encoded")
            home = self._open[-1].children.get("link", "")
            item = Item(first("id", "guid"), *texts, first("published", "pubDate", "date", "updated"), home)
        if href or item:
            _refuse_past_limit(len(self.entries))
            self.entries.append(Listed(href, _ENTRIES[name], as_stamp(first("lastmod", "updated")), item))

    def _refuse_entity(self, *_: object) -> None:
        raise Unreadable("its XML declares entities")
