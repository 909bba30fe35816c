"""What an HTML page tells a crawler: where to go next, and what not to do."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from siteseek.crawldb.errors import Unreadable
from siteseek.crawler.discover.actions import Attributes, is_action, is_command, label_of
from siteseek.crawler.states import LinkKind
from siteseek.crawler.urls import absolute, folder_of, with_route, without_tracking
from siteseek.crawler.visits import Link, Links

MAX_LINKS = 50_000
MAX_TEXT_LENGTH = 200  # of one link
MAX_ANCHOR_LENGTH = 2000  # a longer fragment is an app's state, and names no section
MAX_TEXTS = 20  # distinct link texts kept for one source and target
REDIRECT_SECONDS = 10  # a slower refresh is only a link

_LINK, _NOFOLLOW = LinkKind.LINK.value, LinkKind.NOFOLLOW.value
_FEED_TYPES = {"application/rss+xml", "application/atom+xml", "application/feed+json"}
_STARTS_A_PATH = re.compile(r"(?!https?:(?!/))[\w./%~-]", re.I)
_ROUTE = re.compile(r"#!?/")
_REFRESH = re.compile(r"""\s*([\d.]+)[\s;,]+(?:url\s*=\s*)?(?:'([^']*)|"([^"]*)|(.+))""", re.I | re.S)
_VALUED_DIRECTIVES = ("max-snippet", "max-image-preview", "max-video-preview", "unavailable_after")


class Directives(NamedTuple):
    noindex: bool
    nofollow: bool


class Refresh(NamedTuple):
    seconds: float
    href: str


def read_directives(values: Iterable[str], token: str) -> Directives:
    """The directives in robots meta tags and X-Robots-Tag headers. Those for another bot are ignored."""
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


def link_text(text: str) -> str:
    """The text with its whitespace collapsed and its length limited.

    The split is bounded too, since an unclosed element may hold the rest of the page.
    """
    return " ".join(text.split(None, MAX_TEXT_LENGTH)[:MAX_TEXT_LENGTH])[:MAX_TEXT_LENGTH]


def read_refresh(value: str) -> Refresh | None:
    if not (found := _REFRESH.match(value)):
        return None
    return Refresh(float(found[1].partition(".")[0] or 0), found[2] or found[3] or found[4] or "")


class PageLinks:
    """The links and instructions in one page."""

    def __init__(
        self,
        tree: LexborHTMLParser,
        url: str,
        encoding: str,
        dropped: tuple[str, ...],
        *,
        routes: bool = False,
        has_login: bool = False,
    ) -> None:
        """With `routes`, a link such as #/guide leads to another page."""
        self._url, self._encoding, self._dropped, self._routes = url, encoding, dropped, routes
        self._texts: dict[str, dict[str, None]] = {}  # by href, in order and without repeats
        self._anchors: dict[str, dict[str, None]] = {}  # likewise
        self._followed: set[str] = set()
        self._has_login = has_login
        self._actions: set[str] = set()
        self._named: set[str] = set()  # hrefs of labelled links that are not actions
        self._feeds: list[str] = []
        self._robots: list[tuple[str, str]] = []
        self._in_noscript: dict[int, bool] = {}  # by the element's mem_id
        self.refresh: Refresh | None = None
        self._base_href: str | None = None
        for node in tree.css("[href], [src], meta"):  # each further selector would cost as much again
            if (tag := node.tag) == "a" or tag == "area":
                attributes = node.attributes
                self._read_anchor(node, attributes.get("href"), attributes)
            elif tag == "frame" or tag == "iframe":
                self._read_anchor(None, node.attributes.get("src"), {})
            elif tag == "link":
                self._read_link(node.attributes)
            elif tag == "meta":
                self._read_meta(node, node.attributes)
            elif tag == "base" and self._base_href is None and "href" in node.attributes:
                self._base_href = node.attributes["href"] or ""
        if len(self._texts) > MAX_LINKS:
            raise Unreadable(f"it has more than {MAX_LINKS:,} links")
        self._base = (self._base_href and absolute(url, self._base_href)) or url
        self._folder = folder_of(self._base)

    def _read_anchor(self, node: LexborNode | None, href: str | None, attributes: Attributes) -> None:
        href, _, anchor = (
            (href, "", "") if self._routes and href and _ROUTE.search(href) else (href or "").partition("#")
        )
        if not href:
            return
        texts = self._texts.setdefault(href, {})
        if text := "" if node is None else link_text(node.text()):
            if len(texts) < MAX_TEXTS:
                texts[text] = None
            # Most such links only repeat the section's name.
            if 0 < len(anchor) <= MAX_ANCHOR_LENGTH and text.partition(" ")[0].rstrip("()") not in anchor:
                self._anchors.setdefault(href, {})[f"{' '.join(anchor.split())}\t{text}"] = None
        if not (relations := attributes.get("rel")) or "nofollow" not in _words(relations):
            self._followed.add(href)
        if node is not None and href not in self._named:
            label = label_of(node, attributes, text)
            if is_action(href, label, attributes, self._url, has_login=self._has_login):
                self._actions.add(href)
            elif label:
                self._named.add(href)

    def read_controls(self, controls: Iterable[tuple[LexborNode, list[str]]]) -> None:
        """Record which of the controls' hrefs are actions. Each control comes with the hrefs in its `onclick`."""
        for node, hrefs in controls:
            label = label_of(node, attributes := node.attributes, link_text(node.text()))
            is_button = node.tag in ("button", "input") or "btn" in (attributes.get("class") or "")
            self._actions.update(
                href
                for href in hrefs
                if (is_button and is_command(label))
                or is_action(href, label, attributes, self._url, has_login=self._has_login)
            )

    def _read_link(self, attributes: Attributes) -> None:
        relations = _words(attributes.get("rel"))
        is_feed = "alternate" in relations and not _FEED_TYPES.isdisjoint(_words(attributes.get("type")))
        if is_feed or "sitemap" in relations:
            self._feeds.append(attributes.get("href") or "")
        elif "next" in relations:
            self._read_anchor(None, attributes.get("href"), {})

    def _read_meta(self, node: LexborNode, attributes: Attributes) -> None:
        content = attributes.get("content") or ""
        if name := attributes.get("name"):
            self._robots.append((name.strip().lower(), content))
        if not self.refresh and _words(attributes.get("http-equiv")) == ["refresh"] and not self._is_in_noscript(node):
            self.refresh = read_refresh(content)

    def _is_in_noscript(self, node: LexborNode) -> bool:
        """Whether the node is inside <noscript>.

        Ancestors are cached, so that deep tags do not each walk to the root.
        """
        climbed, parent = [], node.parent
        while parent is not None and parent.tag != "noscript" and parent.mem_id not in self._in_noscript:
            climbed.append(parent.mem_id)
            parent = parent.parent
        answer = parent is not None and self._in_noscript.get(parent.mem_id, True)
        self._in_noscript |= dict.fromkeys(climbed, answer)
        return answer

    def robots_values(self, token: str) -> list[str]:
        return [content for name, content in self._robots if name in ("robots", token)]

    def resolve(self, href: str) -> str | None:
        """The href as an absolute URL, or None if it is the page itself or not a web URL."""
        # Pages of one folder repeat each other's links, and a path means the same from all of them.
        url = _resolve_path(self._folder, href, self._encoding, self._dropped)
        if url == "":
            url = _resolve(self._base, href, self._encoding, self._dropped)
        return None if url == self._url else url

    def resolve_link(self, href: str) -> str | None:
        """Like `resolve`, for an href that may have a fragment."""
        href = href if self._routes and _ROUTE.search(href) else href.partition("#")[0]
        return self.resolve(href) if href else None

    def links(self, guesses: dict[str, str], *, nofollow: bool) -> Links:
        texts: dict[str, dict[str, None]] = {}
        anchors: dict[str, str] = {}
        followed = set()
        for href, its_texts in self._texts.items():
            if url := self.resolve(href):
                texts[url] = dict.fromkeys([*texts[url], *its_texts][:MAX_TEXTS]) if url in texts else its_texts
                if href in self._anchors:
                    anchors[url] = "\n".join([*anchors.get(url, "").splitlines(), *self._anchors[href]][:MAX_TEXTS])
                if href in self._followed and not nofollow:
                    followed.add(url)
        links = {
            url: Link(_LINK if url in followed else _NOFOLLOW, "\n".join(its_texts), anchors.get(url, ""))
            for url, its_texts in texts.items()
        }
        # "Delete" may share its address with the record's own page, which another link then names.
        named = set(map(self.resolve, self._named)) if self._actions else set()
        for url in filter(None, map(self.resolve_link, sorted(self._actions))):
            if url not in named:
                links[url] = Link(LinkKind.ACTION.value, "\n".join(texts.get(url, ())))
        for href, text in () if nofollow else guesses.items():
            if url := self.resolve(href.partition("#")[0]):
                acts = is_action(href, text, {}, self._url, has_login=self._has_login)
                links.setdefault(
                    url, Link((LinkKind.ACTION if acts else LinkKind.GUESSED).value, text[:MAX_TEXT_LENGTH])
                )
        for url in filter(None, map(self.resolve, [] if nofollow else self._feeds)):
            links[url] = Link(LinkKind.LISTING.value)
        if self.refresh and (url := self.resolve(self.refresh.href)):
            if self.refresh.seconds <= REDIRECT_SECONDS:
                links[url] = Link(LinkKind.REDIRECT.value)
            elif not nofollow:
                links.setdefault(url, Link(_LINK))
        return links


@lru_cache(maxsize=8192)
def _resolve_path(folder: str, href: str, encoding: str, dropped: tuple[str, ...]) -> str | None:
    """Like `_resolve`, cached by folder. Returns "" if the href depends on more of the base URL than its folder."""
    return _resolve(folder, href, encoding, dropped) if _STARTS_A_PATH.match(href) else ""


def _resolve(base: str, href: str, encoding: str, dropped: tuple[str, ...]) -> str | None:
    url = (with_route if "#" in href else absolute)(base, href, encoding)
    return url and without_tracking(url, dropped)


def _words(value: str | None) -> list[str]:
    return (value or "").lower().replace(",", " ").split()
