"""The navigation that Doxygen and Storybook keep in data files."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from urllib.parse import quote

from selectolax.lexbor import LexborHTMLParser

from siteseek.crawler.discover.sitemaps import MAX_ENTRIES, Listed
from siteseek.crawler.states import LinkKind

_DOXYGEN_FILE = re.compile(r"(?:^|/)(?:menudata|navtreedata|navtreeindex\d+)\.js$")
_DOXYGEN_PAGE = re.compile(r'"([\w./%-]+\.x?html?)(?:#[^"]*)?"')
_STORYBOOK_FILE = re.compile(r"/(?:index|stories)\.json$")


def is_doxygen_file(url: str) -> bool:
    return url.endswith(".js") and bool(_DOXYGEN_FILE.search(url))


def doxygen_files(tree: LexborHTMLParser, html: str) -> list[str]:
    if "menudata.js" not in html and "navtreedata.js" not in html:  # cheaper than the selector
        return []
    return list(filter(is_doxygen_file, (node.attrs.get("src") or "" for node in tree.css("script[src]"))))


def doxygen_entries(text: str) -> Iterator[Listed]:
    """The pages that a Doxygen navigation file names, and its index files.

    NAVTREEINDEX has a line for each navtreeindexN.js. Together those files list the whole tree.
    """
    tree, _, index = text.partition("var NAVTREEINDEX =")
    for page in list(dict.fromkeys(_DOXYGEN_PAGE.findall(tree)))[:MAX_ENTRIES]:
        yield Listed(page, LinkKind.GUESSED, "")
    for number in range(min(index.partition("]")[0].count('"') // 2, MAX_ENTRIES)):
        yield Listed(f"navtreeindex{number}.js", LinkKind.LISTING, "")


def storybook_routes(page_url: str, url: str, content: bytes) -> list[str]:
    """The routes in a Storybook index file, relative to the page that loaded it.

    There are none for any other file, or for the preview frame, which loads the index too.
    """
    if "/iframe.html" in page_url or not (_STORYBOOK_FILE.search(url) and b'"importPath"' in content):
        return []
    try:
        index = json.loads(content)
        entries = (index.get("entries") or index["stories"]).values()
        kinds = {one["id"]: "docs" if one.get("type") == "docs" else "story" for one in entries}
        return [f"?path=/{kind}/{quote(name)}" for name, kind in kinds.items()][:MAX_ENTRIES]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return []
