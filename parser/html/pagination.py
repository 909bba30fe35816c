"""An article that is cut into numbered pages: story.html, story_2.html and so on."""

from __future__ import annotations

import re
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser

from siteseek.crawldb.pagers import is_pager_text
from siteseek.parser.html.metadata import absolute_url
from siteseek.parser.page import Page

_NUMBER_IN_URL = re.compile(
    r"[?&](?:p|pn|pg|page|pageno|pagenum|pageindex)=(\d\d?)(?=&|$)|[_-]p?(\d\d?)(?=\.\w+$)|/(?:page/)?(\d\d?)/?$",
    re.IGNORECASE,
)
_NUMBER_IN_TITLE = re.compile(
    r"[\W_]*(?:[(（\[]\s*(?:\d+(?:/\d+)?|[一二三四五六七八九十]+)\s*[)）\]]"
    r"|第\s*\w{1,3}\s*页\W*|page \d+(?: of \d+)?\W*)$",
    re.IGNORECASE,
)


class Part(NamedTuple):
    series: str  # the same for all of an article's pages
    number: int


def find_part(tree: LexborHTMLParser, url: str, page: Page) -> Part | None:
    """The page's series and its number in it, or None if it has no pager.

    Pages form one article if they have the same title, and the same URL but for a number.
    """
    if not has_pager(tree, url):
        return None
    stem, number = _split(url)
    title = _NUMBER_IN_TITLE.sub("", page.title)
    return Part(f"{stem} {title}{'' if page.kind == 'article' else _own_heading(page, title)}", number)


def _own_heading(page: Page, title: str) -> str:
    """The page's opening heading, if it differs from the title. It tells apart lessons that share one title."""
    for block in page.blocks:
        if block.level and block.role != "none" and (heading := _NUMBER_IN_TITLE.sub("", block.text)) != title:
            return f" {heading}"
        if block.role == "main" and not block.level and block.text.endswith((".", "。")):
            break
    return ""


def has_pager(tree: LexborHTMLParser, url: str) -> bool:
    """Whether a link such as "Next" leads to the same address with another number."""
    stem, _ = _split(url)
    name = re.sub(r"[^\w%-].*", "", stem.partition("?")[0].rpartition("/")[2])
    for link in tree.css(f'a[href^="?"], a[href*="{name}"]'):
        if is_pager_text(link.text()):
            other = absolute_url(url, link.attributes["href"]).partition("#")[0]
            if other != url and _split(other)[0] == stem:
                return True
    return False


def _split(url: str) -> tuple[str, int]:
    """The address without its number, and the number. The first page most often has none."""
    if not (found := _NUMBER_IN_URL.search(url)):
        return url.rstrip("/"), 0
    rest = url[found.end() :]
    stem = url[: found.start()] + (rest.replace("&", "?", 1) if found[0][0] == "?" else rest)
    return stem.rstrip("/"), int(found[1] or found[2] or found[3])
