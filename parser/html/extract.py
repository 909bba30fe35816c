"""HTML to a Page."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from siteseek.crawldb.markup import parse_tree
from siteseek.parser.html.entries import Place, names_period, unlink_own_headline
from siteseek.parser.html.layout import Layout, Line, lay_out, mark_terms
from siteseek.parser.html.lists import ListReader
from siteseek.parser.html.main_text import is_manual, judge
from siteseek.parser.html.metadata import (
    Metadata,
    absolute_url,
    bylines_near,
    find_author,
    find_source,
    read_metadata,
    stated_keywords,
)
from siteseek.parser.html.pagination import has_pager
from siteseek.parser.html.published import DateReader
from siteseek.parser.html.titles import find_breadcrumb, find_headline, find_title, lone_headline
from siteseek.parser.html.volatile import set_counters_aside
from siteseek.parser.page import Kind, Page


@dataclass(frozen=True, slots=True)
class Known:
    """What a rule or a file format has settled already. The rest is found in the page."""

    title: str = ""
    lines: list[Line] | None = None
    published: datetime | None = None
    kind: Kind | None = None


def parse_html(html: str, url: str) -> Page:
    """The main text of a page, and what the page says about itself."""
    return read_page(parse_tree(html.removeprefix("\ufeff")), url, Known())


class Survey(NamedTuple):
    """What is known of a page before its lines are judged."""

    metadata: Metadata
    layout: Layout
    manual: bool
    title: str
    headline: int | None


def survey(tree: LexborHTMLParser, root: LexborNode, url: str, known_title: str = "") -> Survey:
    metadata = read_metadata(tree)
    layout = lay_out(root, skip_menus=True)
    if not layout.lines:
        layout = lay_out(root)
    unlink_own_headline(layout, Place(url, metadata))
    manual = is_manual(layout, metadata)
    if not manual:
        set_counters_aside(layout)
    title = known_title or find_title(metadata, layout)
    if not (known_title or manual) and (own := lone_headline(metadata, layout)) and has_pager(tree, url):
        title = own  # numbered lessons share the title of their course
    return Survey(metadata, layout, manual, title, find_headline(metadata, layout, title))


def read_page(tree: LexborHTMLParser, url: str, known: Known) -> Page:
    if tree.root is None:
        return Page()
    metadata, layout, manual, title, headline = survey(tree, tree.root, url, known.title)
    # A rule for the content has left out all the rest.
    layout_of_text = layout if known.lines is None else Layout(known.lines, [], 0)
    kind, published = known.kind, known.published
    may_be_list = not (kind or known.lines or published) and (metadata.declares in ("", "list") or names_period(url))
    if kind == "list" or may_be_list:
        reader = ListReader(layout, metadata, url, headline)
        if reader.is_list(may_guess=bool(kind) or not manual) or kind:
            kind = "list"
            if known.lines is None:
                reader.give_roles()
    if kind != "list" and known.lines is None:
        judge(layout, metadata, url, headline, manual=manual)
    lines = [line for line in layout_of_text.lines if line.role == "main"]
    bylines = [] if kind == "list" else bylines_near(headline, layout.lines)
    is_news = published is not None
    if kind != "list" and not published:
        published, is_news = DateReader(tree, layout, metadata, url, headline).find(lines, manual)
    kind = kind or ("article" if is_news and not manual else "page")
    keywords = []
    if kind == "page":
        mark_terms(lines)
        keywords = [term for line in lines if line.term for term in line.term.split("\n")]
        keywords += stated_keywords(tree, metadata, manual)
    return Page(
        title=title,
        kind=kind,
        blocks=layout_of_text.blocks(),
        published=published,
        breadcrumb=find_breadcrumb(metadata, layout, title, headline),
        description=metadata.first("description", "og:description"),
        author=find_author(metadata, bylines),
        source=find_source(metadata, bylines),
        language=metadata.language,
        keywords="\n".join(dict.fromkeys(filter(None, keywords))),
        canonical=absolute_url(url, metadata.links.get("canonical", {}).get("href")),
    )
