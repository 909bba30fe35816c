"""What an HTML page tells a crawler: where to go next, and what not to do."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawldb.errors import Unreadable
from crawler.states import LinkKind
from crawler.urls import absolute, without_tracking
from crawler.visits import Links

MAX_LINKS = 50_000
MAX_TEXT_LENGTH = 200  # of one link
MAX_TEXTS = 20  # from one page to another
REDIRECT_SECONDS = 10  # a slower refresh is only a link

_LINK, _NOFOLLOW = LinkKind.LINK.value, LinkKind.NOFOLLOW.value
_FEED_TYPES = ("application/rss+xml", "application/atom+xml")
_REFRESH = re.compile(r"""\s*([\d.]+)[\s;,]+(?:url\s*=\s*)?(?:'([^']*)|"([^"]*)|(.+))""", re.I | re.S)
_VALUED_DIRECTIVES = ("max-snippet", "max-image-preview", "max-video-preview", "unavailable_after")


class Directives(NamedTuple):
    noindex: bool
    nofollow: bool


class Refresh(NamedTuple):
    seconds: float
    href: str


def read_directives(values: Iterable[str], token: str) -> Directives:
    """From robots meta tags and X-Robots-Tag headers. `otherbot: noindex` is not meant for us."""
    words: set[str] = set()
    for value in values:
        is_for_us = True
        for agent, word in re.findall(r"(?:([a-z][\w-]*)\s*:\s*)?([^\s,;]+)", value.lower()):
            if agent in _VALUED_DIRECTIVES:
                continue
            is_for_us = agent in (token, "robots") if agent else is_for_us
            if is_for_us:
                words.add(word)
    return Directives(bool(words & {"noindex", "none"}), bool(words & {"nofollow", "none"}))


def read_refresh(value: str) -> Refresh | None:
    if not (found := _REFRESH.match(value)):
        return None
    return Refresh(float(found[1].partition(".")[0] or 0), found[2] or found[3] or found[4] or "")


class Signposts:
    """The links and instructions in one page."""

    def __init__(self, tree: LexborHTMLParser, url: str, encoding: str, dropped: Collection[str]) -> None:
        self._url, self._encoding, self._dropped = url, encoding, dropped
        self._base = url
        self._texts: dict[str, dict[str, None]] = {}  # by href, in order and without repeats
        self._followed: set[str] = set()
        self._feeds: list[str] = []
        self._robots: list[tuple[str, str]] = []
        self.refresh: Refresh | None = None
        self._read_anchors(tree)
        self._read_head(tree)

    def _read_anchors(self, tree: LexborHTMLParser) -> None:
        texts, followed = self._texts, self._followed
        for node in tree.css("a[href], area[href], frame[src], iframe[src]"):
            attributes = node.attributes
            href = (attributes.get("href") or attributes.get("src") or "#").partition("#")[0]
            if not href:
                continue
            if href not in texts:
                texts[href] = {}
            texts[href][" ".join(node.text().split())[:MAX_TEXT_LENGTH]] = None
            if "rel" not in attributes or "nofollow" not in _words(attributes["rel"]):
                followed.add(href)
        if len(texts) > MAX_LINKS:
            raise Unreadable(f"it has more than {MAX_LINKS:,} links")

    def _read_head(self, tree: LexborHTMLParser) -> None:
        bases = []
        for node in tree.css("base[href], link[rel][href], meta[content]"):
            value = {name: text or "" for name, text in node.attributes.items()}.get
            if node.tag == "base":
                bases.append(value("href", ""))
            elif node.tag == "link":
                self._read_link(_words(value("rel")), value("type", "").lower().strip(), value("href", ""))
            elif value("http-equiv", "").lower().strip() != "refresh":
                self._robots.append((value("name", "").lower().strip(), value("content", "")))
            elif not _is_in_noscript(node):
                self.refresh = self.refresh or read_refresh(value("content", ""))
        if bases:
            self._base = absolute(self._url, bases[0]) or self._url

    def _read_link(self, relations: list[str], media_type: str, href: str) -> None:
        if "sitemap" in relations or ("alternate" in relations and media_type in _FEED_TYPES):
            self._feeds.append(href)
        elif "next" in relations:
            self._texts.setdefault(href, {})
            self._followed.add(href)

    def robots_values(self, token: str) -> list[str]:
        return [content for name, content in self._robots if name in ("robots", token)]

    def resolve(self, href: str) -> str | None:
        """None for a link to the page itself, or to nothing on the web."""
        url = absolute(self._base, href, self._encoding)
        url = url and without_tracking(url, self._dropped)
        return None if url == self._url else url

    def links(self, *, nofollow: bool) -> Links:
        texts: dict[str, dict[str, None]] = {}
        followed = set()
        for href, its_texts in self._texts.items():
            if url := self.resolve(href):
                texts[url] = texts[url] | its_texts if url in texts else its_texts
                if href in self._followed and not nofollow:
                    followed.add(url)
        links = {
            url: (_LINK if url in followed else _NOFOLLOW, "\n".join([*filter(None, its_texts)][:MAX_TEXTS]))
            for url, its_texts in texts.items()
        }
        for url in filter(None, map(self.resolve, [] if nofollow else self._feeds)):
            links[url] = (LinkKind.LISTING.value, "")
        if self.refresh and (url := self.resolve(self.refresh.href)):
            if self.refresh.seconds <= REDIRECT_SECONDS:
                links[url] = (LinkKind.REDIRECT.value, "")
            elif not nofollow:
                links.setdefault(url, (_LINK, ""))
        return links


def _words(value: str | None) -> list[str]:
    return (value or "").lower().replace(",", " ").split()


def _is_in_noscript(node: LexborNode) -> bool:
    parent = node.parent
    while parent is not None and parent.tag != "noscript":
        parent = parent.parent
    return parent is not None
