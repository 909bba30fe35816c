"""The entries of a page: headlines that link to other pages, each with its excerpt."""

from __future__ import annotations

import re
from functools import cached_property
from typing import NamedTuple

from siteseek.parser.html.layout import Box, Layout, Line
from siteseek.parser.html.metadata import Metadata, absolute_url

HEADLINE_BYTES = range(15, 400)
DATE_CHARACTERS = 30  # a line with a date and little else
HEAD_LINES = 6  # a picture, a category and a date may stand above an entry's headline

DATE = re.compile(
    r"(?<![\d.])(?:(?:19|20)\d\d ?[-/.年] ?\d\d?|[01]\d[-/][0-3]\d(?!\d)|\d\d?月\d\d?日)"
    r"|\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.? \d",
    re.IGNORECASE,
)
_SERIAL = re.compile(r"^[^#]*(?:\d{4}|/\d+(?:\.\w+|/)?$|id=\d)|^\d+\.\w+$|^javascript:.*\d", re.IGNORECASE)
_NO_ENTRY = re.compile(  # a person, a tag, or a post on some page
    r"\b(?:members?(?:list)?|users?|u|profiles?|authors?|editors?|people)(?:/|\.php|-\d)|\buid[=-]"
    r"|/(?:tags?|categor(?:y|ies))/[^/]+/?$|^#|#[a-z_-]*\d+$",
    re.IGNORECASE,
)
_ARCHIVE_URL = re.compile(r"/(?:(?:tags?|categor(?:y|ies)|authors?)/[^/?]+|archives?(?:/\d{4}(?:/\d\d)?)?|page/\d+)/?$")
_PERIOD_URL = re.compile(r"/(?:19|20)\d\d(?:/[01]\d(?:/[0-3]\d)?)?/(?:index\.html)?$")
_TAG_URL = re.compile(r"/(?:tags|categories)/[^/?]+/?$")
_POST_CLASSES = {"hentry", "h-entry", "post", "wp-block-post"}
_URL = re.compile(r"(?:\w+:)?//(?:www\.)?([^/?#]*)([^#]*)", re.IGNORECASE)


class Entry(NamedTuple):
    start: int
    end: int
    href: str
    is_dated: bool


class Place:
    """A page's location: its URL, and the canonical URL that it states."""

    def __init__(self, url: str, metadata: Metadata) -> None:
        self.url, self._metadata = url, metadata
        self.is_archive = bool(_ARCHIVE_URL.search(url))
        self.is_tag_page = bool(_TAG_URL.search(url))

    @cached_property
    def _own(self) -> set[tuple[str, str]]:
        stated = self._metadata.links.get("canonical", {}).get("href") or self._metadata.first("og:url")
        return {self._split(one) for one in (self.url, absolute_url(self.url, stated)) if one}

    def is_other_page(self, href: str) -> bool:
        """Whether the href may be an entry. Links to people, tags or this page, as in a comment's header, are not."""
        return not _NO_ENTRY.search(href) and self._split(href) not in self._own

    def is_this_page(self, href: str) -> bool:
        return "#" not in href and self._split(href) in self._own

    def is_on_site(self, href: str) -> bool:
        found = _URL.match(href)
        return not found or any(host == found[1].lower() for host, _ in self._own)

    def _split(self, href: str) -> tuple[str, str]:
        found = _URL.match(absolute_url(self.url, href))
        return (found[1].lower(), re.sub(r"/(?:index\.\w+)?$", "", found[2])) if found else ("", href)


def names_period(url: str) -> bool:
    """Whether the URL is a date archive's: a year, month or day. Jekyll marks those as posts, as they have a date."""
    return bool(_PERIOD_URL.search(url))


def posts_in(layout: Layout) -> list[Box]:
    """The boxes that the markup calls articles, inner ones first."""
    posts = [box for box in layout.boxes if box.tag == "article" or not _POST_CLASSES.isdisjoint(box.classes.split())]
    return [box for box in posts if box.tag != "body"]


def unlink_own_headline(layout: Layout, place: Place) -> None:
    """A post's headline often links to the post itself. Left a link, it would pass for a logo or a teaser."""
    for box in posts_in(layout):
        for line in layout.lines[box.start : min(box.end, box.start + HEAD_LINES)]:
            if line.level and line.href and place.is_this_page(line.href):
                line.linked, line.href = 0, ""


def marked_entries(posts: list[Box], lines: list[Line], place: Place, title: str) -> list[Entry]:
    """The posts that are teasers for other pages.

    The page's own post may link its headline too, but that headline is in the `title`.
    """
    entries: list[Entry] = []
    for box in posts:
        if entries and entries[-1].start >= box.start:  # it wraps an entry
            continue
        head = lines[box.start : min(box.end, box.start + HEAD_LINES)]
        undated = (line for line in head if not is_date(line) or line.href)
        headline = next((line for line in head if line.level), None) or next(undated, head[0])
        if not headline.level and box.tag != "article":  # forums use the class "post" too
            continue
        href = headline.href if headline.linked >= 0.5 else _cover_link(box)
        if href and place.is_other_page(href) and headline.text not in title:
            is_dated = bool(box.node.css_first("time")) or any(map(_has_date, lines[box.start : box.end]))
            entries.append(Entry(box.start, box.end, href, is_dated))
    return entries


def _cover_link(box: Box) -> str:
    """The href of a link with no text, which a style sheet stretches over the whole card."""
    links = (node for node in box.node.iter() if node.tag == "a" and not node.text().strip())
    return next((node.attributes.get("href") or "" for node in links), "")


def guessed_entries(lines: list[Line], numbers: list[int], place: Place) -> list[Entry]:
    """The linked headlines among these lines that have a date beside them, or a serial number in their address."""
    # A linked subheading may be as short as 停水通知 without being a menu item.
    headlines = [n for n in numbers if is_headline(lines[n]) or (lines[n].level > 1 and lines[n].linked == 1)]
    found = [Entry(n, n + 1, lines[n].href, is_dated(lines, n)) for n in headlines]
    if not place.is_tag_page:
        found = [entry for entry in found if entry.is_dated or _SERIAL.search(entry.href)]
    return [entry for entry in found if place.is_other_page(entry.href)]


def is_headline(line: Line) -> bool:
    if line.linked < 0.3 or not line.href or line.href.startswith(("#", "mailto:")):
        return False
    return int(len(line.text.encode()) * line.linked) in HEADLINE_BYTES or (line.linked < 1 and is_date(line))


def is_date(line: Line) -> bool:
    return len(line.text) <= DATE_CHARACTERS and bool(DATE.search(line.text))


def _has_date(line: Line) -> bool:
    return len(line.text) <= 3 * DATE_CHARACTERS and bool(DATE.search(line.text))


def is_dated(lines: list[Line], n: int) -> bool:
    beside = (line for line in lines[max(n - 1, 0) : n + 2] if line.linked < 0.5 or line.href == lines[n].href)
    return bool(DATE.search(lines[n].text)) or any(map(is_date, beside))
