"""What the crawl asks of the browser, and what it gets back."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from siteseek.crawler.fetch.client import Reply
from siteseek.crawler.render.known_controls import KnownControls
from siteseek.crawler.settings import CrawlSettings


class NoBrowser(Exception):
    """The message says what is missing, and how to get it."""


class NotRendered(Exception):
    """The page hung, crashed its tab or passed a limit."""


class PageRequest(NamedTuple):
    """A request that a page makes."""

    url: str
    headers: dict[str, str]  # names in lower case
    method: str = "GET"
    body: bytes | None = None
    is_code: bool = False  # a script or a style sheet, and not data or a frame


@dataclass(frozen=True)
class RenderRequest:
    url: str
    site: str
    settings: CrawlSettings
    shell: bytes
    content_type: str
    title: str  # the shell's
    language: str  # likewise
    cookies: list[str]  # as Set-Cookie values
    storage: list[dict[str, Any]]  # what a saved login keeps in localStorage, as Playwright lists it
    known_controls: KnownControls
    fetch: Callable[[PageRequest], Reply]  # it blocks


class Loaded(NamedTuple):
    request: PageRequest
    reply: Reply

    @property
    def url(self) -> str:
        return self.request.url

    @property
    def has_failed(self) -> bool:
        return bool(self.reply.error) or (self.reply.status or 0) >= 400


@dataclass
class Rendering:
    url: str  # where the page ended up
    html: str = ""  # with no <title>; empty if the page left for another
    title: str = ""
    headings: list[tuple[int, str]] = field(default_factory=list)  # each with its level
    routes: list[str] = field(default_factory=list)  # where its controls lead, each as an <a>
    fault: str = ""  # why what it shows is not its text
    is_loading: bool = False  # a box among its text still says "Loading"
    says_not_found: bool = False
    is_cut_short: bool = False  # a limit ended the opening or the probing
    loaded: list[Loaded] = field(default_factory=list)  # for this page
    loaded_before: list[Loaded] = field(default_factory=list)  # for earlier pages in the tab; this one may use them
    refused: list[str] = field(default_factory=list)  # each a request and the reason
    errors: list[str] = field(default_factory=list)  # uncaught errors of its scripts
