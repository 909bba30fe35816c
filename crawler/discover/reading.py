"""From a body to findings. This runs in a worker process, so a page that hangs or crashes it affects no other."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser

from siteseek.crawldb.bodies import hash_of, pack
from siteseek.crawldb.errors import Unreadable
from siteseek.crawldb.markup import decode, parse_tree
from siteseek.crawldb.media import TEXT_KINDS, document_type, guess_content_type, holds_documents, media_type
from siteseek.crawler.discover import feeds, sections, sitemaps
from siteseek.crawler.discover.data_lists import read_data_list
from siteseek.crawler.discover.interstitials import (
    has_loading_box,
    has_own_text,
    is_blank,
    is_challenge,
    is_login_form,
    is_shell,
    is_storybook_preview,
    text_digest,
)
from siteseek.crawler.discover.links import Directives, PageLinks, Refresh, read_directives, read_refresh
from siteseek.crawler.discover.navigation import doxygen_entries, doxygen_files, is_doxygen_file
from siteseek.crawler.discover.scripted import guess_links, script_redirect, scripted_controls
from siteseek.crawler.fetch.compression import GZIP_MAGIC, inflate
from siteseek.crawler.states import NO_ENTRY_BOX, UNRENDERED_PART, EntryKind, Failure, LinkKind, Role, Skip, State
from siteseek.crawler.urls import absolute, without_tracking
from siteseek.crawler.visits import Entries, Entry, Findings, Link, Rendered

_DATA_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:<\?xml|<datastore|(?:[\w.$]+\(|var \w+ ?= ?)?(?:\[\s*)?\{)")
MOVED_SECONDS = 1  # a page that refreshes away this fast is never read by anyone

TopicTest = Callable[[bytes, str, str], bool]  # takes a body, its content type and its URL; must be picklable
TreeReader = Callable[[LexborHTMLParser, str], object]  # takes a page's tree and URL; must be picklable
# Takes a list page's tree, its URL and `entry_selector`. Gives each entry's href, title, summary and date.
EntryFinder = Callable[[LexborHTMLParser, str, str], Iterable[tuple[str, str, str, str | None]]]


@dataclass(frozen=True)
class ReadingRules:
    """The part of a site's settings that decides what a body means. It holds no secret."""

    token: str
    content_types: tuple[str, ...]
    encoding: str
    drop_parameters: tuple[str, ...]
    render: str
    obeys_noindex: bool
    is_on_topic: TopicTest | None
    entry_selector: str = ""
    has_login: bool = False


class Reading(NamedTuple):
    url: str
    role: Role
    content: bytes
    content_type: str
    robots_tags: list[str]
    refresh: str
    rules: ReadingRules
    also: TreeReader | None = None
    rendered: Rendered | None = None  # None until the browser has been asked
    stored_hash: str | None = None  # of the body that is searchable
    find_entries: EntryFinder | None = None  # for a list page whose entries are followed
    is_entry: bool = False

    @property
    def is_rendered(self) -> bool:
        return bool(self.rendered and not self.rendered.no_browser)


def read(reading: Reading) -> Findings:
    if not reading.content.strip():  # what a crashed application sends, far more often than an emptied page
        return Findings(error=Failure.UNREADABLE, detail="its body is empty")
    try:
        content_type = guess_content_type(reading.url.partition("?")[0], reading.content, reading.content_type)
        return _read_listing(reading, content_type) or _read_document(reading, content_type)
    except Unreadable as error:
        return Findings(error=Failure.UNREADABLE, detail=str(error))


def _read_listing(reading: Reading, content_type: str) -> Findings | None:
    content, kind = reading.content, document_type(content_type)
    may_be_listing = reading.role == Role.LISTING or "sitemap" in reading.url.rpartition("/")[2]
    is_data = bool(_DATA_START.match(content))  # many servers call any answer text/html
    if kind in ("openapi", "ipynb", "rtf") or (kind and not (may_be_listing or is_data)):
        return None
    if content.startswith(GZIP_MAGIC) and (may_be_listing or ".xml" in reading.url):
        content, kind = inflate(content, sitemaps.MAX_LISTING_BYTES), "text"
    entries: Iterable[sitemaps.Listed]
    if may_be_listing and is_doxygen_file(reading.url):
        entries = doxygen_entries(decode(content, content_type)[1])
    elif sitemaps.is_listing(content):
        entries = sitemaps.read_xml_listing(content, content_type)
    elif is_data and (guessed := read_data_list(decode(content, content_type)[1])) is not None:
        entries = guessed
    elif may_be_listing and kind == "text":
        entries = sitemaps.read_text_listing(content, content_type)
    else:
        return None
    findings = Findings(State.LISTING, has_weak_validators=feeds.has_weak_validators(content))
    try:
        for listed in entries:
            _add_listed(findings, feeds.with_edited_page(listed), reading)
    except Unreadable as error:
        return Findings(error=Failure.UNREADABLE, detail=str(error), links=findings.links, entries=findings.entries)
    if reading.find_entries and not findings.entries:  # a list that comes as data
        findings.entries = sections.of_list(reading.url, findings.links, {})
    return findings


def _add_listed(findings: Findings, listed: sitemaps.Listed, reading: Reading) -> None:
    url = absolute(reading.url, listed.href) if listed.href else None
    if url:
        url = without_tracking(url, reading.rules.drop_parameters)
        link = Link(listed.kind.value, listed.text[:200])
        if listed.item and url in findings.links:  # a page that was edited twice is named twice
            link = max(link, findings.links[url])
        findings.links[url] = link
    if listed.item and (url or listed.item.title or listed.item.summary):
        url = url or feeds.address_for(listed.item, reading.url)
        findings.entries.setdefault(url, feeds.entry_of(listed.item, url, reading.url))


def _entries_in(reading: Reading, tree: LexborHTMLParser, page_links: PageLinks, findings: Findings) -> Entries:
    if not reading.find_entries:
        return sections.of_entry(reading.url, findings.links) if reading.is_entry else {}
    listed = {
        url: Entry(EntryKind.ENTRY.value, title, summary, published)
        for href, title, summary, published in reading.find_entries(tree, reading.url, reading.rules.entry_selector)
        if (url := page_links.resolve_link(href))
    }
    marked_next = (page_links.resolve_link(node.attributes["href"] or "") for node in tree.css('[rel~="next"][href]'))
    return sections.of_list(reading.url, findings.links, listed, set(filter(None, marked_next)))


def _read_document(reading: Reading, content_type: str) -> Findings:
    rules, kind = reading.rules, document_type(content_type)
    if rules.encoding and kind in TEXT_KINDS and not reading.is_rendered:
        content_type = f"{media_type(content_type)}; charset={rules.encoding}"
    findings = Findings(State.FETCHED, detail=(reading.rendered and reading.rendered.note) or None)
    directives = _directives(reading.robots_tags, rules)
    if kind == "html":  # read even if HTML is not kept, since it leads to the documents that are
        encoding, html = decode(reading.content, content_type)
        if encoding == "gb18030" and "18030" not in content_type + html[:4096]:
            encoding = "gbk"  # it is read as its superset, but a browser writes a query in what was declared
        tree = parse_tree(html)
        if is_challenge(tree, html):
            return Findings(error=Failure.CHALLENGE, detail="a bot challenge stands in its place")
        if is_login_form(tree, html):
            return Findings(error=Failure.LOGIN, detail="it shows a login form")
        anchors = ("id",) if reading.is_rendered and "$docsify" in html else ()  # also where its routes are paths
        page_links = PageLinks(
            tree,
            reading.url,
            encoding,
            rules.drop_parameters + anchors,
            routes=reading.is_rendered,
            has_login=rules.has_login,
        )
        page_links.read_controls(controls := scripted_controls(tree))
        page_links.refresh = read_refresh(reading.refresh) or page_links.refresh
        if not (page_links.refresh or reading.is_rendered) and (href := script_redirect(tree, html)):
            page_links.refresh = Refresh(0, href)
        directives = _directives(reading.robots_tags + page_links.robots_values(rules.token), rules)
        guesses = guess_links(tree, controls, is_rendered=reading.is_rendered)
        findings.links = page_links.links(guesses, nofollow=directives.nofollow)
        for url in filter(None, map(page_links.resolve, [] if directives.nofollow else doxygen_files(tree, html))):
            findings.links[url] = Link(LinkKind.LISTING.value)
        if not rules.obeys_noindex:
            findings.links = {url: _followed(link) for url, link in findings.links.items()}
        if page_links.refresh and page_links.refresh.seconds <= MOVED_SECONDS and findings.redirect:
            findings.state = State.REDIRECT
            return findings
        if unfinished := _unfinished(reading, tree, html):
            unfinished.links = findings.links
            return unfinished
        if reading.rendered and reading.rendered.no_browser and has_loading_box(tree, html):
            findings.detail = f"{UNRENDERED_PART}, and {reading.rendered.no_browser}"
        if reading.stored_hash and reading.stored_hash != hash_of(reading.content, content_type):
            if is_blank(tree):
                return Findings(error=Failure.UNREADABLE, detail="its markup holds no text")
            findings.text_digest = text_digest(tree)
        findings.entries = _entries_in(reading, tree, page_links, findings)
        if reading.find_entries and rules.entry_selector and not tree.css_first(rules.entry_selector):
            findings.detail = findings.detail or NO_ENTRY_BOX
    if kind not in rules.content_types or (kind == "zip" and not holds_documents(reading.content)):
        findings.state, findings.reason = State.SKIPPED, Skip.FILE_TYPE
        findings.detail = media_type(content_type)
    elif directives.noindex:
        findings.state = State.NOINDEX
    elif rules.is_on_topic and not rules.is_on_topic(reading.content, content_type, reading.url):
        findings.state = State.OFF_TOPIC
    else:
        findings.body = pack(reading.content, content_type)
        if reading.also and kind == "html":
            findings.extra = reading.also(tree, reading.url)
    return findings


def _directives(values: list[str], rules: ReadingRules) -> Directives:
    return read_directives(values if rules.obeys_noindex else [], rules.token)


def _followed(link: Link) -> Link:
    return link._replace(kind=LinkKind.LINK.value) if link.kind == LinkKind.NOFOLLOW else link


def _unfinished(reading: Reading, tree: LexborHTMLParser, html: str) -> Findings | None:
    """The failure for a page that still needs rendering, or whose rendering failed. None for any other page."""
    rendered, render = reading.rendered, reading.rules.render
    if rendered and (rendered.fault or (rendered.trouble and is_shell(tree))):
        return Findings(error=Failure.NOT_RENDERED, detail="; ".join(filter(None, [rendered.fault, rendered.trouble])))
    if rendered or render == "never":
        return None
    if render == "always" or "#" in reading.url or is_storybook_preview(tree, html):
        return Findings(error=Failure.NEEDS_SCRIPTS)
    if is_shell(tree):
        return Findings(error=Failure.NEEDS_SCRIPTS, has_own_text=has_own_text(tree))
    return Findings(error=Failure.NEEDS_SCRIPTS, has_own_text=True) if has_loading_box(tree, html) else None
