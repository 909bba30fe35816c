"""Which links a watched list follows: its entries and its pager, and then each entry's own parts."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Mapping

from siteseek.crawldb.media import ATTACHMENT_EXTENSION
from siteseek.crawldb.pagers import is_next_text, is_onward_text, is_pager_text
from siteseek.crawler.states import EntryKind, LinkKind
from siteseek.crawler.urls import bare_host, is_home
from siteseek.crawler.visits import Entries, Entry, Links

HEADLINE_BYTES = 15
PAGE_DIGITS = 5

_ATTACHMENT = re.compile(rf"{ATTACHMENT_EXTENSION}(?:$|[?&])", re.I)
_DATA_LIST = re.compile(r"\.json(?:$|\?)")
# The URL endings that a list's later pages drop, and the page number that they add.
_ENDING = re.compile(r"(?:\.\w{2,5})?/?$")
_NUMBERED_ENDING = re.compile(r"(?:[/_-](?:index|default|list|page|p)?[/_-]?\d{0,5})?(?:\.\w{2,5})?/?$")
_PAGE_NUMBER = re.compile(rf"(?:[/_.-](?:index|default|list|page|p)?){{1,3}}\d{{1,{PAGE_DIGITS}}}(?:\.\w{{2,5}})?/?")
_INDEX_FILE = re.compile(r"(?<=/)(?:index|default)\.\w+$")
_DIGITS = re.compile(r"\d+")


def of_list(url: str, links: Links, listed: Mapping[str, Entry], next_urls: Collection[str] = ()) -> Entries:
    """The entries and later list pages to follow from a list page.

    `listed` has the entries that the page shows, and `next_urls` the URLs that its markup marks as the next page.
    An entry on another site is left out, since it is main text of the list's own page.
    """
    links = {
        one: link for one, link in links.items() if bare_host(one) == bare_host(url) and link.kind != LinkKind.ACTION
    }
    found = {one: entry for one, entry in listed.items() if one in links and not _lies_above(one, url)}
    if not found:  # the entries are written by scripts
        guessed = {one: link.text for one, link in links.items() if link.kind == LinkKind.GUESSED}
        found = {one: Entry(EntryKind.LIST_PAGE) for one in guessed if _DATA_LIST.search(one)}
        found |= {one: Entry(EntryKind.ENTRY, text) for one, text in guessed.items() if _is_headline(text)}
    for one, link in links.items():
        texts = link.text.split("\n")
        says_next = one in next_urls or any(is_next_text(text) and any(map(str.isalpha, text)) for text in texts)
        if says_next or (one not in found and _turns_page(url, one, texts)):
            found[one] = Entry(EntryKind.LIST_PAGE)
    return found


def of_entry(url: str, links: Links) -> Entries:
    """An entry's attachments and later pages.

    A later page must extend the entry's URL, since "Next" on an article as often leads to the next article.
    """
    stem = _stem(url, keep_number=True)
    return {
        one: Entry(EntryKind.PART)
        for one, link in links.items()
        if bare_host(one) == bare_host(url)
        and link.kind != LinkKind.ACTION
        and (
            _ATTACHMENT.search(one) or (any(map(is_onward_text, link.text.split("\n"))) and _continues(url, stem, one))
        )
    }


def _lies_above(url: str, list_url: str) -> bool:
    """Whether the URL is the home page or a folder above the list. Logos and breadcrumbs lead there; entries do not."""
    folder = _INDEX_FILE.sub("", url)
    return is_home(url) or (folder.endswith("/") and list_url.startswith(folder))


def _is_headline(text: str) -> bool:
    return len(text.encode()) >= HEADLINE_BYTES and not is_pager_text(text)


def _turns_page(source: str, url: str, texts: list[str]) -> bool:
    """Whether the link is a number, arrow or icon that leads to the list's own URL with another page number.

    A calendar's days are numbers too, but their addresses add a year and a month.
    """
    if not any(is_onward_text(text) or not text for text in texts):
        return False
    path, source_path = url.partition("?")[0], source.partition("?")[0]
    if path == source_path:
        added = Counter(_DIGITS.findall(url)) - Counter(_DIGITS.findall(source))
        return any(texts) and added.total() == 1 and len(next(iter(added))) <= PAGE_DIGITS
    stems = (_stem(source, keep_number=True), _stem(source, keep_number=False))
    is_numbered = any(path.startswith(stem) and _PAGE_NUMBER.fullmatch(path, len(stem)) for stem in stems)
    return is_numbered and (any(texts) or "page" in path.removeprefix(stems[1]))


def _continues(source: str, stem: str, url: str) -> bool:
    if url.startswith((f"{source}?", f"{source}&")):
        return True
    stem = re.sub(r"(?<=\d)_\d\d?$", "", stem)  # the source may be a later page itself
    return url.startswith(stem) and bool(_PAGE_NUMBER.fullmatch(url, len(stem)))


def _stem(url: str, *, keep_number: bool) -> str:
    path = url.partition("?")[0]
    start = path.index("/", 8)
    return path[:start] + (_ENDING if keep_number else _NUMBERED_ENDING).sub("", path[start:], count=1)
