"""HTML to a Page."""

from __future__ import annotations

from crawldb.markup import parse_tree
from parser.hints import CHROME
from parser.layout import lay_out
from parser.page import Block, Page


def parse_html(html: str, url: str) -> Page:
    tree = parse_tree(html)
    lines, boxes = lay_out(tree.body) if tree.body else ([], [])
    dropped = {
        n
        for box in boxes
        if box.hints & CHROME and 2 * (box.end - box.start) < len(lines)
        for n in range(box.start, box.end)
    }
    blocks = tuple(Block(x.text, x.level, x.anchor) for n, x in enumerate(lines) if n not in dropped)
    title = tree.css_first("title") or tree.css_first("h1, h2, h3")
    return Page(" ".join(title.text().split()) if title else "", blocks)
