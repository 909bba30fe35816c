"""A stored page as Markdown.

The stored text says what belongs to the page, since rules and the site's template have been applied to it. Its body is
read again only to learn which of those lines are code, rows or items, and where their links are.
"""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby
from typing import NamedTuple
from urllib.parse import quote

from selectolax.lexbor import LexborHTMLParser

from siteseek.crawldb.errors import Unreadable
from siteseek.crawldb.markup import decode, parse_tree
from siteseek.crawldb.media import document_type
from siteseek.parser.formats.markdown import as_html
from siteseek.parser.html.layout import BOX_TAGS, CELL_SEPARATOR, Layout, lay_out, tidy
from siteseek.parser.html.metadata import absolute_url
from siteseek.parser.page import Section
from siteseek.parser.store import PageRow

# Noncharacters, put into the tree around links and code, and into empty cells.
_LINK, _LINK_TEXT, _LINK_END, _CODE, _CODE_END, _EMPTY = map(chr, range(0xFDD0, 0xFDD6))
_MARKS = re.compile(f"{_LINK}[^{_LINK_TEXT}]*{_LINK_TEXT}|{_EMPTY} \\||\\| {_EMPTY}|[{_LINK}-{_EMPTY}]")
_SPANS = re.compile(f"{_LINK}([^{_LINK_TEXT}]*){_LINK_TEXT}(.*?){_LINK_END}|{_CODE}(.*?){_CODE_END}")
_SYNTAX = re.compile(r"[\\`*\[\]]|<(?=[A-Za-z/!?])|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])")
_BLOCK_START = re.compile(r"^(?=#{1,6} |[-+] |>|~~~|[-=]+$)")


class _Block(NamedTuple):
    text: str  # as the stored page has it
    marked: str
    kind: str = "p"  # or pre, tr, li, heading
    prefix: str = ""


def markdown_of(row: PageRow, body: tuple[bytes, str] | None, start: int = 0, end: int | None = None) -> str:
    """`body` is the content and its type. With `start` and `end`, just that part of the text."""
    known: dict[str, list[_Block]] = defaultdict(list)  # by first line
    if body and (tree := _tree_of(*body)) and tree.root:
        _mark(tree, row.url)
        for block in _blocks_in(lay_out(tree.root)):
            known[block.text.partition("\n")[0]].append(block)
    sections = {one[0]: Section(*one) for one in json.loads(row.sections)}
    blocks = _aligned(row, sections, known, start, len(row.text) if end is None else end)
    parts = [_RENDERERS.get(kind, _paragraphs)(list(run)) for kind, run in groupby(blocks, lambda block: block.kind)]
    if row.title and start == 0 and 0 not in sections:
        parts.insert(0, f"# {_inline(row.title)}")
    return "\n\n".join(parts) + "\n"


def _tree_of(content: bytes, content_type: str) -> LexborHTMLParser | None:
    if (kind := document_type(content_type)) in ("html", "markdown"):
        text = decode(content, content_type)[1]
        with suppress(Unreadable):
            return parse_tree(re.sub(f"[{_LINK}-{_EMPTY}]", "", text if kind == "html" else as_html(text)))
    return None


def _mark(tree: LexborHTMLParser, url: str) -> None:
    base = tree.css_first("base[href]")
    url = (base and absolute_url(url, base.attributes["href"])) or url
    in_listings, boxes = {node.mem_id for node in tree.css("pre *")}, ", ".join(BOX_TAGS)
    for node in tree.css("a[href], code, tt, td, th"):
        if node.mem_id in in_listings:
            continue
        if node.tag in ("td", "th"):
            if not node.text().strip():
                node.insert_child(_EMPTY)
        elif node.text().strip() and not node.css_first(f"{boxes}, br"):
            target = absolute_url(url, node.attributes["href"]) if node.tag == "a" else None
            if target is None or target.startswith(("http://", "https://")):
                node.insert_before(f"{_LINK}{link_target(target)}{_LINK_TEXT}" if target else _CODE)
                node.insert_after(_LINK_END if target else _CODE_END)


def _blocks_in(layout: Layout) -> Iterator[_Block]:
    depths, bullets = [0] * len(layout.lines), {}
    for box in layout.boxes:
        if box.tag == "li":
            depths[box.start : box.end] = [depth + 1 for depth in depths[box.start : box.end]]
            bullets[box.start] = "1. " if box.node.parent and box.node.parent.tag == "ol" else "- "
    for number, (text, tag) in enumerate((line.text, line.tag) for line in layout.lines):
        if tag == "pre":
            yield _Block(text, text, tag)
        elif number in bullets:
            yield _Block(tidy(_MARKS.sub("", text)), text, "li", "    " * (depths[number] - 1) + bullets[number])
        else:
            yield _Block(tidy(_MARKS.sub("", text)), text, "tr" if tag == "tr" else "p")


def _aligned(
    row: PageRow, sections: dict[int, Section], known: dict[str, list[_Block]], at: int, end: int
) -> Iterator[_Block]:
    while at < end:
        line = row.text[at : found if (found := row.text.find("\n", at)) >= 0 else None]
        fitting = [one for one in known.get(line, ()) if row.text.startswith(one.text, at)]
        is_row = row.kind == "document" and CELL_SEPARATOR in line
        block = max(fitting, key=lambda one: len(one.text), default=_Block(line, line, "tr" if is_row else "p"))
        if len(fitting) > 1:  # a line that recurs takes its readings in turn
            known[line].remove(block)
        if at in sections:
            block = _Block(line, line, "heading", "#" * min(max(sections[at].level, 1), 6) + " ")
        if line:
            yield block
        at += len(block.text) + 1


def _inline(marked: str) -> str:
    parts, at = [], 0
    for span in _SPANS.finditer(marked):
        target, text, code = span.groups()
        parts.append(escaped(marked[at : span.start()]))
        if code is None:
            parts.append(f"[{_inline(text)}]({target})" if text.strip() else text)
        elif code := _MARKS.sub("", code):
            ticks = _longer_fence(code, 1)
            parts.append(f"{ticks} {code} {ticks}" if "`" in code else f"`{code}`")
        at = span.end()
    return "".join(parts) + escaped(marked[at:])


def escaped(text: str) -> str:
    return _SYNTAX.sub(r"\\\g<0>", _MARKS.sub("", text)).replace("\n", " ")


def link_target(url: str) -> str:
    return quote(url, "%/:?#[]@!$&*+,;=")


def _longer_fence(code: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", code))])


def _paragraphs(blocks: list[_Block]) -> str:
    return "\n\n".join([one.prefix + _BLOCK_START.sub(r"\\", _inline(one.marked)) for one in blocks])


def _items(blocks: list[_Block]) -> str:
    """The page may hold only part of a list, and an item that is indented under no other would be code."""
    lines, most = [], 0
    for block in blocks:
        indent = min(len(block.prefix) - len(block.prefix.lstrip()), most)
        lines.append(" " * indent + block.prefix.lstrip() + _inline(block.marked))
        most = indent + 4
    return "\n".join(lines)


def _listings(blocks: list[_Block]) -> str:
    return "\n\n".join([f"{(fence := _longer_fence(one.text, 3))}\n{one.text}\n{fence}" for one in blocks])


def _table(blocks: list[_Block]) -> str:
    def cells(marked: str) -> list[str]:
        protected = _SPANS.sub(lambda span: span[0].replace("|", "\0"), marked)
        return [_inline(cell).replace("|", "\0").replace("\0", "\\|") for cell in protected.split(CELL_SEPARATOR)]

    head, *rest = rows = [cells(block.marked) for block in blocks]
    width = max(map(len, rows))
    return "\n".join([f"| {' | '.join(one + [''] * (width - len(one)))} |" for one in (head, ["---"] * width, *rest)])


_RENDERERS = {"li": _items, "pre": _listings, "tr": _table}
