"""HTML to a Page."""

from __future__ import annotations

import re

from crawldb.markup import parse_tree
from parser.dates import find_published
from parser.hints import ASIDE, CHROME, COMMENTS, HIDDEN
from parser.layout import lay_out
from parser.main_text import ARTICLE_BYTES, article_lines, find_core, whole_lines
from parser.metadata import find_breadcrumb, find_title, read_metadata
from parser.page import Block, Page

FORUM = re.compile(r"\b(?:forums?|bbs|threads?|viewthread|viewtopic|topic|questions?|discussions?|faq)\b")


def parse_html(html: str, url: str) -> Page:
    tree = parse_tree(html)
    metadata = read_metadata(tree)
    layout = lay_out(tree.root)
    title = find_title(metadata, [line for line in layout.lines if line.level])
    noise = CHROME | ASIDE | HIDDEN | (0 if FORUM.search(url) else COMMENTS)
    core, score = find_core(layout, noise)
    heads = [
        n for n, x in enumerate(layout.lines[: core.end]) if x.level and (x.level == 1 or x.text == title)
    ]
    headline = max(
        heads, key=lambda n: (layout.lines[n].text == title, -abs(n - core.start)), default=core.start
    )
    published = find_published(tree, metadata, layout.lines, headline, url)
    dated = published or metadata.first("og:type") == "article"
    article = score > ARTICLE_BYTES and dated and layout.permalinks < 2
    lines = article_lines(layout, core, noise, title) if article else whole_lines(layout, core)
    blocks = tuple(Block(line.text, line.level, line.anchor) for line in lines)
    return Page(title, blocks, published, find_breadcrumb(metadata, layout, title))
