"""What a page says about itself: meta tags, JSON-LD and bylines."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from html import unescape
from typing import Any, Literal
from urllib.parse import urljoin

from selectolax.lexbor import LexborHTMLParser

from siteseek.crawldb.surrogates import well_formed_json
from siteseek.parser.html.hints import PICTURE
from siteseek.parser.html.layout import Line, tidy

TITLE_LENGTH = 500  # a <title> that is never closed holds the whole page
BYLINE_LENGTH = 120
LINES_BEFORE, LINES_AFTER = 6, 16  # how far from the headline a byline stands

# A name ends where the next label begins, since spans that touch leave no space between them.
_NEXT_LABEL = (
    r"(?:文章|信息|稿件|责任|发布)?(?:作者|[来來]源|编辑|时间|日期|浏览|点击|阅读|审核|字[号体]|摄影|记者)\w{,2} ?[:：]"
)
_NAME = rf"(?:(?!{_NEXT_LABEL})[^\s|,，:：)）【]){{2,30}}"
# As in "By Friday" and "By default, it is off".
_NO_NAME = r"(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day\b|[a-z]\S*,? (?!(?:on|in|at|and|for)\b)[a-z]"
_AUTHOR = re.compile(rf"(?:^By (?!{_NO_NAME})|作者 ?[:：] ?)([A-Z][\w.'’-]+(?: [A-Z][\w.'’-]+){{1,3}}|{_NAME})")
_LABEL = re.compile(r"^(?:[Bb]y |(?:作者|[来來]源) ?[:：] ?)")
_SOURCE = re.compile(rf"[来來]源 ?[:：][ |]*({_NAME})")

# A standing page is one that is no news, such as a product's or a help page.
Declared = Literal["list", "article", "thread", "standing", ""]
_ARCHIVE_CLASSES = {"archive", "blog", "search-results"}  # of WordPress's <body>
_SINGLE_CLASSES = {"single", "page", "singular"}
_THREAD_TYPES = {"DiscussionForumPosting", "QAPage"}
_STANDING_TYPES = {"Product", "ProductGroup", "Service"}


@dataclass(frozen=True, slots=True)
class Metadata:
    title: str  # as the <title> has it
    language: str
    tags: dict[str, str]  # each <meta>'s content by its lower-case name
    links: dict[str, dict[str, str | None]]  # each <link>'s attributes by its relation
    items: list[dict[str, Any]]  # JSON-LD objects
    declares: Declared = ""  # what the markup says that the page is

    def first(self, *names: str) -> str:
        """The first of these meta tags that the page has."""
        return next((self.tags[name] for name in names if name in self.tags), "")

    def name_of(self, role: str) -> str:
        """Who JSON-LD says is the author or the publisher."""
        return next(filter(None, (name_in(item.get(role)) for item in self.items)), "")


def read_metadata(tree: LexborHTMLParser) -> Metadata:
    tags: dict[str, str] = {}
    for node in tree.tags("meta"):
        stated = node.attributes
        name = stated.get("property") or stated.get("name") or stated.get("itemprop") or stated.get("http-equiv")
        if name and (content := tidy(stated.get("content") or "")):
            tags.setdefault(name.lower(), content)
    links = {(stated.get("rel") or "").lower(): stated for stated in [n.attributes for n in tree.tags("link")]}
    titles = [node for node in tree.tags("title") if node.parent and node.parent.tag != "svg"]
    root = tree.root.attributes if tree.root else {}
    language = root.get("lang") or root.get("xml:lang") or tags.get("content-language") or tags.get("og:locale")
    title = tidy(titles[0].text())[:TITLE_LENGTH] if titles else ""
    items = _json_ld(tree)
    return Metadata(title, tidy(language or "").replace("_", "-"), tags, links, items, _declared(tree, tags, items))


def _declared(tree: LexborHTMLParser, tags: dict[str, str], items: list[dict[str, Any]]) -> Declared:
    types = {name for item in items for name in types_of(item)}
    classes = set((tree.body.attributes.get("class") or "").split()) if tree.body else set()
    is_wordpress = bool(classes and tree.css_first("link[href*='/wp-']"))
    if is_wordpress and classes & _ARCHIVE_CLASSES and not classes & _SINGLE_CLASSES:
        return "list"
    item_types = [node.attributes.get("itemtype") or "" for node in (tree.root, tree.body) if node]
    if types & _THREAD_TYPES or any(one.endswith("QAPage") for one in item_types):
        return "thread"
    if "articletitle" in tags or "article:published_time" in tags or any(map(is_article_type, types)):
        return "list" if "CollectionPage" in types and tags.get("og:type") != "article" else "article"
    if is_wordpress and "single-post" in classes:
        return "article"
    if types & _STANDING_TYPES or "product" in tags.get("og:type", "") or tree.css_first("[itemprop=softwareHelp]"):
        return "standing"
    return ""


def types_of(item: dict[str, Any]) -> list[str]:
    stated = item.get("@type")
    return [name for name in (stated if isinstance(stated, list) else [stated]) if isinstance(name, str)]


def is_article_type(name: str) -> bool:
    return name.endswith(("Article", "BlogPosting"))


def stated_keywords(tree: LexborHTMLParser, metadata: Metadata, is_manual: bool) -> list[str]:
    """The page's own keywords. The tag in the head counts only in a manual: elsewhere it describes the whole site."""
    if "keywords" not in metadata.tags:
        return []
    nodes = tree.css('body meta[itemprop="keywords"]' + (', meta[name="keywords"]' if is_manual else ""))
    return [tidy(one) for node in nodes for one in re.split("[,，]", node.attributes.get("content") or "")]


def _json_ld(tree: LexborHTMLParser) -> list[dict[str, Any]]:
    found: list[Any] = []
    for script in tree.tags("script"):
        if script.attributes.get("type") == "application/ld+json":
            with suppress(ValueError, RecursionError):
                found.append(json.loads(well_formed_json(script.text()), strict=False))
    for value in found:  # grows as it is read
        if isinstance(value, list):
            found += value
        elif isinstance(value, dict):
            found += [value[key] for key in ("@graph", "mainEntity", "breadcrumb") if key in value]
    return [value for value in found if isinstance(value, dict)]


def name_in(value: Any) -> str:
    """The name of a JSON-LD thing, or the names of several."""
    names = [
        one.get("name") if isinstance(one, dict) else one for one in (value if isinstance(value, list) else [value])
    ]
    return tidy(unescape(", ".join(name for name in names if isinstance(name, str))))


def bylines_near(headline: int | None, lines: list[Line]) -> list[str]:
    """The short lines after the headline, then those before it."""
    at = headline or 0
    near = lines[at + (headline is not None) : at + LINES_AFTER] + lines[max(0, at - LINES_BEFORE) : at][::-1]
    # The date beside a linked headline is another article's.
    own = (line for line in near if not (line.tag in ("li", "tr") and line.linked > 0.4 and len(line.text) > 24))
    return [
        line.text for line in own if len(line.text) <= BYLINE_LENGTH and line.tag != "pre" and not line.hints & PICTURE
    ]


def find_author(metadata: Metadata, bylines: list[str]) -> str:
    stated = metadata.first("author", "dc.creator", "article:author")
    return _first_name(
        metadata.name_of("author"),
        _first_group(_AUTHOR, [one for one in bylines if one.startswith("By ") or "作者" in one]),
        stated,
    )


def find_source(metadata: Metadata, bylines: list[str]) -> str:
    """The publication that the text comes from."""
    stated, shown = metadata.first("source", "contentsource"), _first_group(_SOURCE, bylines)
    return _first_name(stated, shown, metadata.name_of("publisher"), metadata.first("og:site_name"))


def _first_name(*values: str) -> str:
    """The first value that is a name, without its label. Sites put URLs and numbers where names belong."""
    names = (_LABEL.sub("", value) for value in values if "://" not in value and not value.isdigit())
    return next(filter(None, names), "")


def _first_group(pattern: re.Pattern[str], texts: list[str]) -> str:
    return next((match[1] for text in texts if (match := pattern.search(text))), "")


def absolute_url(base: str, reference: str | None) -> str:
    """The reference resolved against `base`; empty if it is missing or not a URL."""
    try:
        return urljoin(base, reference.strip()) if reference else ""
    except ValueError:
        return ""
