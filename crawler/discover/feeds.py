"""Feed entries: which pages changed and when, and the fallback text for an entry that cannot be fetched."""

from __future__ import annotations

import re
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from siteseek.crawldb.bodies import hash_of
from siteseek.crawldb.markup import parse_tree
from siteseek.crawler.discover.sitemaps import Item, Listed, as_stamp
from siteseek.crawler.states import EntryKind
from siteseek.crawler.urls import absolute, bare_host
from siteseek.crawler.visits import Entry

MAX_TITLE_CHARACTERS = 300
MAX_HTML_CHARACTERS = 100_000  # of a summary
HEAD_BYTES = 8192

_WORDPRESS = re.compile(rb'<generator(?:>| uri=")https?://wordpress\.org/')
_HAN = re.compile("[\u4e00-\u9fff]")
_BLOCKS = "p, div, br, li, tr, dt, dd, pre, blockquote, h1, h2, h3, h4, h5, h6"
_MEDIAWIKI_DIFF = re.compile(r"(?P<page>[^?]*\?title=(?P<title>[^&]+))&(?:curid=\d+&)?diff=\w+&oldid=\w+")
_MEDIAWIKI_HOME = re.compile(r"(\w+://[^/]+.*[/=])[^/=:]+:[^/=:]+")  # such as /wiki/Special:RecentChanges
_DOKUWIKI_DIFF = re.compile(r"(.*)[?&]rev=\d{10}&do=(?:diff|revisions)")


def with_edited_page(listed: Listed) -> Listed:
    """The entry, changed to name the edited page and the time of the edit.

    A wiki's recent changes link to diffs, and a changelog's entries to sections of one page.
    """
    if not listed.item:
        return listed
    if diff := _MEDIAWIKI_DIFF.fullmatch(listed.href):
        home = _MEDIAWIKI_HOME.fullmatch(listed.item.home)
        page = home[1] + diff["title"] if home else diff["page"]
    elif diff := _DOKUWIKI_DIFF.fullmatch(listed.href):
        page = diff[1]
    elif "#" in listed.href:
        page = listed.href
    else:
        return listed
    return listed._replace(href=page, text=listed.text or as_stamp(_time_of(listed.item)))


def has_weak_validators(content: bytes) -> bool:
    """Whether a 304 for this feed cannot be trusted.

    WordPress dates its feeds by its newest post or page, so it answers 304 after a backdated post.
    """
    return bool(_WORDPRESS.search(content, 0, HEAD_BYTES))


def address_for(item: Item, feed_url: str) -> str:
    """A synthetic URL for an item that has no page of its own: the feed's URL with a fragment."""
    return f"{feed_url}#{hash_of((item.id or item.title or item.summary).encode(), '')[:12]}"


def entry_of(item: Item, url: str, feed_url: str) -> Entry:
    """The item as an entry, inside or outside the feed's site.

    That site is the feed's host and its home page's host, with their subdomains, since a third party may serve the
    feed.
    """
    hosts = [bare_host(one) for one in (feed_url, absolute(feed_url, item.home)) if one]
    is_on_site = "#" not in url and any(f".{bare_host(url)}".endswith(f".{host}") for host in hosts)
    summary, content = _plain_text(item.summary), _plain_text(item.content)
    if not content.startswith(summary[:50]):  # many a summary is only the start of the content
        content = f"{summary}\n{content}".strip()
    title = " ".join((_plain_text(item.title) or content.partition("\n")[0]).split())[:MAX_TITLE_CHARACTERS]
    published = _time_of(item)
    kind = EntryKind.ENTRY if is_on_site else EntryKind.OUTSIDE
    return Entry(kind.value, title, content, published.isoformat() if published else None)


def _time_of(item: Item) -> datetime | None:
    # The standard's CST is Chicago's, but Chinese feeds mean China Standard Time.
    text = item.published.replace("CST", "+0800") if _HAN.search(item.title + item.summary) else item.published
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    with suppress(ValueError, OverflowError):
        moment = parsedate_to_datetime(text)
        return moment.replace(tzinfo=UTC) if text.endswith("-0000") else moment
    return None


def _plain_text(html: str) -> str:
    body = parse_tree(f"<body>{' '.join(html[:MAX_HTML_CHARACTERS].split())}").body
    if body is None:
        return ""
    body.strip_tags(["script", "style"])
    for node in body.css(_BLOCKS):
        node.insert_before("\n")
        node.insert_after("\n")
    for node in body.css("td, th"):
        node.insert_after(" ")
    return "\n".join(filter(None, map(str.strip, body.text().split("\n"))))
