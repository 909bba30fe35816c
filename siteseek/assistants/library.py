"""The stored texts that assistants read, whether they are in one file or in shards."""

from __future__ import annotations

import re
import threading
from collections.abc import Callable
from functools import cached_property
from itertools import accumulate, chain
from typing import NamedTuple, Protocol, TypeVar

from siteseek.config import Project
from siteseek.crawldb.connections import reading
from siteseek.inspection.catalogue import Listed, SiteSummary, listed_pages, summarise_sites
from siteseek.inspection.sections import Heading, Span, names_section, outline, span_of
from siteseek.inspection.show import stored_blocks, stored_row
from siteseek.inspection.status import revision
from siteseek.parser.markdown.blocks import markdown_of
from siteseek.parser.page import BLOCK_SEPARATOR, Page
from siteseek.transfer.llms_txt import Entry, llms_txt

R = TypeVar("R")


class Files(Protocol):
    """Calls `function(project, *arguments)` in the process that has the database, or on each shard."""

    def ask_all(self, function: Callable[..., R], *arguments: object) -> dict[int, R]: ...

    def ask_owner(self, url: str, function: Callable[..., R], *arguments: object) -> R: ...


class OneFile:
    def __init__(self, project: Project) -> None:
        self._project = project

    def ask_all(self, function: Callable[..., R], *arguments: object) -> dict[int, R]:
        return {0: self.ask_owner("", function, *arguments)}

    def ask_owner(self, url: str, function: Callable[..., R], *arguments: object) -> R:
        return function(self._project, *arguments)


class Excerpt(NamedTuple):
    markdown: str
    span: Span
    lacks_section: bool  # the URL names one that the page does not have, so this is the whole page
    from_snippet: str  # the end of `markdown`, from the block that has the snippet; empty if none has it


class Outline(NamedTuple):
    url: str
    title: str
    characters: int
    headings: list[Heading]
    lacks_section: bool


class Catalogue:
    def __init__(self, pages: list[Listed]) -> None:
        self._pages = pages

    @cached_property
    def sites(self) -> list[SiteSummary]:
        return summarise_sites(self._pages)

    @cached_property
    def llms_txt(self) -> str:
        current = (page for page in self._pages if not (page.is_old or page.is_copy))
        return llms_txt([Entry(page.site, page.url, page.title, page.description, page.depth) for page in current])


class Library:
    def __init__(self, files: Files) -> None:
        self._files = files
        self._catalogue: tuple[object, Catalogue] | None = None  # with the revision that it was read at
        self._lock = threading.Lock()

    def excerpts(self, urls: list[str], snippet: str = "") -> list[Excerpt]:
        """The Markdown of each URL's section. All must be URLs of one page, which is parsed only once."""
        return self._files.ask_owner(urls[0], _excerpts, urls, snippet)

    def outline(self, url: str) -> Outline:
        return self._files.ask_owner(url, _outline, url)

    def catalogue(self) -> Catalogue:
        with self._lock:
            now = self._files.ask_all(_revision)
            if not self._catalogue or self._catalogue[0] != now:
                self._catalogue = now, Catalogue(list(chain(*self._files.ask_all(_listed).values())))
            return self._catalogue[1]


def _excerpts(project: Project, urls: list[str], snippet: str) -> list[Excerpt]:
    with reading(project.db) as connection:
        row, page = stored_blocks(connection, urls[0])
        spans = [span_of(connection, row, url) for url in urls]
    excerpts = []
    for url, span in zip(urls, spans, strict=True):
        start, end = span or (0, len(row.text))
        at = _block_with(page, snippet, start, end)
        from_snippet = "" if at is None else markdown_of(page, at, end)
        lacks_section = not span and names_section(row, url)
        excerpts.append(Excerpt(markdown_of(page, *span or ()), (start, end), lacks_section, from_snippet))
    return excerpts


def _block_with(page: Page, snippet: str, start: int, end: int) -> int | None:
    """Where the block starts that the snippet begins in."""
    words = re.findall(r"\w+", snippet)
    if not (words and (found := re.compile(r"\W*".join(words)).search(page.text, start, end))):
        return None
    starts = accumulate((len(block.text) + len(BLOCK_SEPARATOR) for block in page.main_blocks), initial=0)
    return max(at for at in starts if at <= found.start())


def _outline(project: Project, url: str) -> Outline:
    with reading(project.db) as connection:
        row = stored_row(connection, url)
        span = span_of(connection, row, url)
    return Outline(row.url, row.title, len(row.text), outline(row, span), not span and names_section(row, url))


def _listed(project: Project) -> list[Listed]:
    with reading(project.db) as connection:
        return listed_pages(connection)


def _revision(project: Project) -> object:
    with reading(project.db) as connection:
        return revision(connection)
