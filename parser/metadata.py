"""What a page says about itself: meta tags, JSON-LD, its title and its place in the site."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from html import unescape
from typing import Any
from urllib.parse import urljoin

from selectolax.lexbor import LexborHTMLParser

from parser.hints import CHROME
from parser.layout import Layout, Line

# A hyphen or an underscore between Latin letters is part of a word; beside a Han character it is not.
_TITLE_SEPARATOR = re.compile(
    r" (?:[-–—·•»«/_]|--|::) | ?[|｜] ?|(?<=[^\x00-\u2e7f])[-_]+ ?|[-_]+(?=[^\x00-\u2e7f])"
)
_CRUMB_SEPARATOR = re.compile(r"\s*(?:[>»›→|]+\s|\s/\s|[»›→＞]|(?<![\x00-\x7f])>|>(?![\x00-\x7f]))\s*")
_CRUMB_LABEL = re.compile(r"^(?:you are here|[您你]?(?:当前|现在|所在)?的?位置) ?[:：] ?", re.IGNORECASE)
_AUTHOR = re.compile(r"(?:^By |作者 ?[:：] ?)([A-Z][\w.'’-]+(?: [A-Z][\w.'’-]+){1,3}|[^\s|,，:：)）]{2,20})")
_SOURCE = re.compile(r"[来來]源 ?[:：] ?([^\s|,，:：)）]{2,30})")


@dataclass(frozen=True, slots=True)
class Metadata:
    title: str  # as the <title> has it
    language: str
    tags: dict[str, str]  # each <meta>'s content by its lower-case name
    links: dict[str, dict[str, str | None]]  # each <link>'s attributes by its relation
    items: list[dict[str, Any]]  # JSON-LD objects

    def first(self, *names: str) -> str:
        """The first of these meta tags that the page has."""
        return next((self.tags[name] for name in names if name in self.tags), "")

    def name_of(self, role: str) -> str:
        """Who JSON-LD says is the author or the publisher."""
        return next(filter(None, (_name(item.get(role)) for item in self.items)), "")


def read_metadata(tree: LexborHTMLParser) -> Metadata:
    tags: dict[str, str] = {}
    for node in tree.tags("meta"):
        stated = node.attributes
        name = (
            stated.get("property") or stated.get("name") or stated.get("itemprop") or stated.get("http-equiv")
        )
        if name and (content := _tidy(stated.get("content"))):
            tags.setdefault(name.lower(), content)
    links = {
        (stated.get("rel") or "").lower(): stated for stated in [n.attributes for n in tree.tags("link")]
    }
    titles = [node for node in tree.tags("title") if node.parent and node.parent.tag != "svg"]
    root = tree.root.attributes if tree.root else {}
    language = (
        root.get("lang") or root.get("xml:lang") or tags.get("content-language") or tags.get("og:locale")
    )
    title = _tidy(titles[0].text()) if titles else ""
    return Metadata(title, _tidy(language).replace("_", "-"), tags, links, _json_ld(tree))


def _json_ld(tree: LexborHTMLParser) -> list[dict[str, Any]]:
    found: list[Any] = []
    for script in tree.tags("script"):
        if script.attributes.get("type") == "application/ld+json":
            with suppress(ValueError, RecursionError):
                found.append(json.loads(script.text(), strict=False))
    for value in found:  # grows as it is read
        if isinstance(value, list):
            found += value
        elif isinstance(value, dict):
            found += [value[key] for key in ("@graph", "mainEntity", "breadcrumb") if key in value]
    return [value for value in found if isinstance(value, dict)]


def _name(value: Any) -> str:
    names = [
        one.get("name") if isinstance(one, dict) else one
        for one in (value if isinstance(value, list) else [value])
    ]
    # JSON can spell half of a surrogate pair, which no database stores.
    text = ", ".join(name for name in names if isinstance(name, str)).encode(errors="ignore").decode()
    return _tidy(unescape(text))


def _tidy(text: str | None) -> str:
    return " ".join(text.split()) if text else ""


def find_title(metadata: Metadata, headings: list[Line]) -> str:
    """The <title> without the site's name, or else the first heading."""
    title = metadata.title or metadata.first("og:title")
    if not title:
        return headings[0].text if headings else ""
    cuts = list(_TITLE_SEPARATOR.finditer(title))
    if not cuts:
        return title
    starts = [title[: cut.start()] for cut in reversed(cuts)]
    ends = [title[cut.end() :] for cut in cuts]
    site = metadata.first("og:site_name", "application-name")
    if site in starts:
        return title[cuts[-1 - starts.index(site)].end() :] or title
    if site in ends:
        return title[: cuts[ends.index(site)].start()] or title
    # The part that a heading repeats is the page's own. A site's name is a heading too, but links home.
    shown = {line.text for line in headings if line.linked < 0.5}
    return next((part for part in (title, *starts, *ends) if part in shown), starts[0] or title)


def find_breadcrumb(metadata: Metadata, layout: Layout, title: str) -> tuple[str, ...]:
    """The pages above this one, from the top."""
    crumbs = _listed_crumbs(metadata) or _shown_crumbs(layout)
    if not crumbs:
        crumbs = [_tidy(metadata.links.get(relation, {}).get("title")) for relation in ("home", "up")]
    return tuple(dict.fromkeys(crumb for crumb in crumbs if crumb and crumb != title))


def _listed_crumbs(metadata: Metadata) -> list[str]:
    for item in metadata.items:
        if item.get("@type") == "BreadcrumbList" and isinstance(steps := item.get("itemListElement"), list):
            return [_name(step) or _name(step.get("item")) for step in steps if isinstance(step, dict)]
    return []


def _shown_crumbs(layout: Layout) -> list[str]:
    for box in layout.boxes:
        if box.hints & CHROME and "crumb" in str(box.node.attributes).lower() and box.tag != "li":
            trail = " > ".join(line.text for line in layout.lines[box.start : box.end])
            return [crumb.strip("/ ") for crumb in _CRUMB_SEPARATOR.split(_CRUMB_LABEL.sub("", trail) + " ")]
    return []


def find_author(metadata: Metadata, bylines: list[str]) -> str:
    stated = metadata.name_of("author") or metadata.first("author", "dc.creator", "article:author")
    return stated if stated and "://" not in stated else _first_group(_AUTHOR, bylines)


def find_source(metadata: Metadata, bylines: list[str]) -> str:
    """The publication that the text comes from."""
    stated = metadata.first("source", "contentsource") or _first_group(_SOURCE, bylines)
    return stated or metadata.name_of("publisher") or metadata.first("og:site_name")


def _first_group(pattern: re.Pattern[str], texts: list[str]) -> str:
    return next((match[1] for text in texts if (match := pattern.search(text))), "")


def absolute_url(base: str, reference: str | None) -> str:
    """Empty where there is no reference, or it is no URL."""
    try:
        return urljoin(base, reference.strip()) if reference else ""
    except ValueError:
        return ""
