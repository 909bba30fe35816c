"""Links to an anchor that their page lacks. They are found in the stored bodies, so a crawl pays nothing for them."""

from __future__ import annotations

import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from urllib.parse import unquote

from siteseek.crawldb.bodies import unpack
from siteseek.crawldb.errors import Unreadable
from siteseek.crawldb.markup import decode, parse_tree
from siteseek.crawldb.media import document_type
from siteseek.crawldb.rows import Row
from siteseek.crawler.urls import absolute, without_tracking
from siteseek.selection import known_site

MISSING_ANCHOR = "missing_anchor"

_ALWAYS_THERE = ("", "top")  # valid on every page, by the HTML standard
_NO_ANCHOR = ("/", "!", "?")  # fragments that start so are routes


def missing_anchors(connection: sqlite3.Connection, site: str | None, sources: int) -> Iterator[Row]:
    """Rows in the form of `broken_links`. `site` is that of the page that lacks the anchor."""
    anchors: dict[str, set[int]] = {}  # hashes, which take less memory
    wanted: dict[tuple[str, str], list[str]] = defaultdict(list)
    for url, is_chosen, content, content_type in connection.execute(
        """SELECT url, ?1 IS NULL OR ?1 IN (sites.name, host), content, content_type
           FROM urls JOIN bodies ON bodies.id = body_id LEFT JOIN sites ON sites.id = site_id
           WHERE content IS NOT NULL ORDER BY depth, url""",
        (known_site(connection, site) if site else None,),
    ):
        if document_type(content_type) == "html" and (found := _read(url, unpack(content), content_type)):
            if is_chosen:
                anchors[url] = set(map(hash, found[0]))
            for link in found[1]:
                if link[0] not in anchors or hash(link[1]) not in anchors[link[0]]:
                    wanted[link].append(url)

    @lru_cache(4096)
    def landing(url: str) -> str:
        sql = """SELECT target.url FROM urls JOIN links ON from_id = urls.id JOIN urls AS target ON target.id = to_id
                 WHERE urls.url = ? AND kind = 'redirect' AND urls.status BETWEEN 301 AND 308"""
        return url if url in anchors else str((connection.execute(sql, (url,)).fetchone() or [url])[0])

    for (url, anchor), pages in sorted(wanted.items(), key=lambda item: (-len(item[1]), item[0])):
        if landing(url) in anchors and hash(anchor) not in anchors[landing(url)]:
            yield {
                "url": f"{url}#{anchor}",
                "status": None,
                "error": MISSING_ANCHOR,
                "detail": "the page has no such anchor",
                "since": None,
                "new": None,
                "links": len(pages),
                "linked_from": pages[:sources],
                "redirected_from": [],
            }


def _read(url: str, content: bytes, content_type: str) -> tuple[set[str], set[tuple[str, str]]] | None:
    """The page's anchors, and the URL and anchor of each of its links that has one."""
    try:
        tree = parse_tree(decode(content, content_type)[1])
    except Unreadable:
        return None
    names = [
        node.attributes.get(key) or ""
        for key, selector in (("id", "[id]"), ("name", "a[name]"))
        for node in tree.css(selector)
    ]
    # GitHub's and Gitea's scripts lead #usage to the id user-content-usage.
    anchors = {form for name in names for form in (name, unquote(name), name.removeprefix("user-content-"))}
    base = tree.css_first("base[href]")
    base_url = (base and absolute(url, base.attributes["href"] or "")) or url
    links = set()
    for href in {node.attributes["href"] or "" for node in tree.css('a[href*="#"], area[href*="#"]')}:
        address, _, anchor = href.strip().partition("#")
        anchor = unquote(anchor.partition(":~:")[0])
        is_anchor = anchor.lower() not in _ALWAYS_THERE and not anchor.startswith(_NO_ANCHOR) and "=" not in anchor
        if is_anchor and (target := absolute(base_url, address) if address or base else url):
            links.add((without_tracking(target), anchor))
    return anchors, links
