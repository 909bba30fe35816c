"""Detecting whether a URL is a single page, a feed or a list. It is fetched once, and nothing is stored."""

from __future__ import annotations

from typing import Literal, NamedTuple

from siteseek.config import Config
from siteseek.crawldb.errors import SiteseekError, Unreadable, UsageError
from siteseek.crawldb.markup import decode, parse_tree
from siteseek.crawldb.media import document_type
from siteseek.crawler.discover.interstitials import is_shell
from siteseek.crawler.discover.reading import Reading, ReadingRules, read
from siteseek.crawler.fetch.robots import product_token
from siteseek.crawler.one_page import fetch_page
from siteseek.crawler.settings import DOCUMENT_TYPES
from siteseek.crawler.states import EntryKind, LinkKind, Role, State
from siteseek.crawler.visits import Findings
from siteseek.parser.document import parse_document
from siteseek.parser.entry_finder import find_entries

Kind = Literal["page", "feed", "list"]

MAX_REFRESHES = 5


class Found(NamedTuple):
    kind: Kind
    url: str  # after redirects
    entries: int = 0
    list_box: str = ""  # if the parser takes the page for a list, a selector for its whole content
    says_noindex: bool = False
    feed: str = ""  # one that the page announces


def detect(url: str, config: Config, *, selector: str = "", wanted: Kind | None = None) -> Found:
    """`wanted` overrides the choice between page and list. Raises if the URL cannot be watched."""
    url, content, content_type, findings = _fetch(url, config, selector)
    entries = sum(entry.kind in (EntryKind.ENTRY, EntryKind.OUTSIDE) for entry in findings.entries.values())
    if findings.state == State.LISTING:
        if findings.links and not entries:
            raise UsageError(f"{url} is a sitemap or data with no entries; crawl it with `siteseek schedule URL`.")
        if selector or wanted == "page":
            raise UsageError(f"{url} is a feed, which has no text of its own; leave out the selector and the kind.")
        return Found("feed", url, entries=entries)
    feed = next((one for one, link in findings.links.items() if link.kind == LinkKind.LISTING), "")
    if wanted == "feed":
        raise UsageError(f"{url} is no feed{f'; it announces {feed}' if feed else ''}.")
    try:
        page = parse_document(content, content_type, url, config.parse).page
    except Unreadable as error:
        raise Unreadable(f"{url} cannot be read: {error}") from None
    tree = parse_tree(decode(content, content_type)[1] if document_type(content_type) == "html" else "")
    # A page that scripts render cannot be judged from here. Its first run warns of a selector that found nothing.
    if selector and not (page.kind != "document" and (tree.css_first(selector) or is_shell(tree))):
        raise UsageError(f"The selector {selector!r} matches nothing in {url}; correct it.")
    list_box = "" if page.kind != "list" else "main" if tree.css_first("main") else "body"
    is_list = wanted == "list" if wanted else bool(list_box) and (entries > 1 or not selector)
    if is_list and not entries:  # they all lead to other sites
        entries = len(find_entries(tree, url, selector))
    return Found("list" if is_list else "page", url, entries, list_box, findings.state == State.NOINDEX, feed)


def _fetch(url: str, config: Config, selector: str) -> tuple[str, bytes, str, Findings]:
    token = product_token(config.crawl.user_agent)
    rules = ReadingRules(token, DOCUMENT_TYPES, "", (), "never", True, None, selector)
    for _ in range(MAX_REFRESHES):
        url, content, content_type = fetch_page(url, config.crawl, config.sites, may_render=False)
        findings = read(Reading(url, Role.PAGE, content, content_type, [], "", rules, find_entries=find_entries))
        if findings.error or findings.state == State.SKIPPED:
            cause = findings.detail if findings.error else f"it is {findings.detail or 'a file of no known type'}"
            raise SiteseekError(f"Cannot watch {url}: {cause}.")
        if findings.state != State.REDIRECT or not findings.redirect:
            return url, content, content_type, findings
        url = findings.redirect
    raise SiteseekError(f"Cannot watch {url}: it redirects without end.")
