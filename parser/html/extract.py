"""HTML to a Page."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime

from selectolax.lexbor import LexborHTMLParser

from siteseek.crawldb.markup import parse_tree
from siteseek.parser.html.dates import find_published, guess_published
from siteseek.parser.html.layout import Line, lay_out
from siteseek.parser.html.main_text import is_manual, main_lines
from siteseek.parser.html.metadata import absolute_url, bylines_near, find_author, find_source, read_metadata
from siteseek.parser.html.titles import find_breadcrumb, find_headline, find_title
from siteseek.parser.page import Page, as_block


@dataclass(frozen=True, slots=True)
class Known:
    """What a rule or a file format has settled already. The rest is found in the page."""

    title: str = ""
    lines: list[Line] | None = None
    published: datetime | None = None


def parse_html(html: str, url: str) -> Page:
    """The main text of a page, and what the page says about itself."""
    return read_page(parse_tree(html.removeprefix("\ufeff")), url, Known())


def read_page(tree: LexborHTMLParser, url: str, known: Known) -> Page:
    if tree.root is None:
        return Page()
    metadata = read_metadata(tree)
    layout = lay_out(tree.root, skip_menus=True)
    if not layout.lines:
        layout = lay_out(tree.root)
    title = known.title or find_title(metadata, layout.lines)
    headline = find_headline(metadata, layout, title)
    bylines = bylines_near(headline, layout.lines)
    manual = is_manual(layout, metadata)
    # A date in the body of a manual is an example, or the day that it was built.
    published = known.published or find_published(metadata, bylines, url, None if manual else tree, layout.lines)
    lines = known.lines
    if lines is None:
        lines = main_lines(layout, metadata, url, headline, dated=published is not None)
    if not published and not manual:
        published = guess_published(metadata, lines)
    return Page(
        title=title,
        blocks=tuple([as_block((line.text, line.level, line.anchor if line.level else "")) for line in lines]),
        published=published,
        breadcrumb=find_breadcrumb(metadata, layout, title, headline),
        description=metadata.first("description", "og:description"),
        author=find_author(metadata, bylines),
        source=find_source(metadata, bylines),
        language=metadata.language,
        canonical=absolute_url(url, metadata.links.get("canonical", {}).get("href")),
    )
