"""What passes through a crawl: a target comes out of the frontier, and a visit goes back in."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from siteseek.crawldb.bodies import PackedBody
from siteseek.crawler.states import Failure, LinkKind, Role, Skip, State

if TYPE_CHECKING:
    from siteseek.crawler.fetch.client import Reply  # workers import this module, and have no use for httpx


class Link(NamedTuple):
    """All of one page's links to one URL."""

    kind: str  # a `LinkKind`
    text: str = ""  # the distinct texts, one to a line
    anchors: str = ""  # a line for each link to a section: its anchor, a tab and its text


Links = dict[str, Link]  # by URL


class Entry(NamedTuple):
    """What a feed or list says of a URL."""

    kind: str  # an `EntryKind`
    title: str = ""
    summary: str = ""
    published: str | None = None


Entries = dict[str, Entry]  # by URL


class LaneKey(NamedTuple):
    site: str
    host: str


class Resource(NamedTuple):
    """Something that a rendered page loaded, as it was then."""

    url: str
    accept: str
    etag: str
    last_modified: str
    fingerprint: str  # see `Reply.fingerprint`
    language: str = ""

    @property
    def has_content(self) -> bool:
        return self.fingerprint.startswith("content")


UNCOMPARABLE = "content unknown"  # a fingerprint that never matches, so its page is rendered in every run


class Rendered(NamedTuple):
    content: bytes = b""
    content_type: str = ""
    resources: tuple[Resource, ...] = ()  # the shell is the first
    trouble: str = ""  # the first request or script that failed
    fault: str = ""  # why what it shows is not its text
    note: str = ""  # what its text may lack
    no_browser: str = ""  # why it could not be rendered at all

    @property
    def is_html(self) -> bool:
        return self.content_type.startswith("text/html")


class Target(NamedTuple):
    url: str
    role: Role = Role.PAGE
    redirects: int = 0  # how many in a row led here
    etag: str | None = None
    last_modified: str | None = None
    resources: tuple[Resource, ...] = ()
    failed_before: bool = False
    body_hash: str | None = None  # of the body that is searchable
    is_due: bool = True

    @property
    def is_of_app(self) -> bool:
        """Whether it is known to be rendered by scripts, and so may share its shell with other pages."""
        return bool(self.resources) or "#" in self.url


@dataclass(slots=True)
class Findings:
    """What a visit showed. With no state, the stored text and links stand, and `links` adds to them."""

    state: State | None = None
    error: Failure | None = None
    reason: Skip | None = None
    detail: str | None = None
    body: PackedBody | None = None
    links: Links = field(default_factory=dict)
    entries: Entries = field(default_factory=dict)
    has_own_text: bool = False  # of a page that scripts may add to
    has_weak_validators: bool = False  # a 304 may hide a change
    extra: object = None  # what a `TreeConsumer` made of the page
    text_digest: int | None = None  # of a web page whose body is not the stored one

    @property
    def redirect(self) -> str | None:
        return next((url for url, link in self.links.items() if link.kind == LinkKind.REDIRECT), None)


@dataclass(slots=True)
class Visit:
    lane: LaneKey
    target: Target
    replies: list[Reply]  # one for each attempt
    findings: Findings | None  # None until a worker has read the last reply's body
    had_cookies: bool = False
    robots_text: str | None = None
    rendered: Rendered | None = None  # None until the browser has been asked

    @property
    def is_unrendered_shell(self) -> bool:
        return bool(self.findings and self.findings.error == Failure.NEEDS_SCRIPTS) and self.rendered is None


def redirects_in(links: Links) -> Links:
    return {url: link for url, link in links.items() if link.kind == LinkKind.REDIRECT}
