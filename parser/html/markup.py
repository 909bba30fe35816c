"""The markup of each line: its links and emphasis, and the lists, quotations and tables that hold it.

The walk only says which node each piece of a line came from. The rest follows from that node's ancestors, and each of
those is looked at once.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import groupby
from typing import NamedTuple
from urllib.parse import urljoin

from selectolax.lexbor import LexborHTMLParser, LexborNode

from siteseek.parser.html.formulas import Formula
from siteseek.parser.html.hints import ADMONITION, BESIDE, CHROME, COMMENTS, CONTENT, HIDDEN, STRUCK, hints_of
from siteseek.parser.html.listings import language_of
from siteseek.parser.html.tables import cells_of, grid_of
from siteseek.parser.markup import Cell, Container, Item, Markup, Passage, Quote, Run, Style, Table

MAX_NESTING = 8  # each level indents every line inside it, and renderers give up near ten
CELL_CHARACTERS = 500  # with a longer cell and no <th>, a table lays out the page
ICON_PIXELS = 32
TASK_DEPTH = 4

_CODE_TAGS = ("code", "tt", "kbd", "samp")
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_NOT_IN_CELL = ", ".join(["pre", "div.fragment", "table", *_HEADINGS])
_TYPESETTER = "script[src*=mathjax i], script[src*=katex i], script[type*=mathjax], .math, .arithmatex, .stemblock"
_TEX = re.compile(r"\\\(((?:(?!\\\().)+?)\\\)|\\\[((?:(?!\\\[|\\\\\[).|\\\\\[)+?)\\\]|\$\$([^$]+)\$\$", re.DOTALL)


class _Context(NamedTuple):
    style: Style = Style()
    containers: tuple[Container, ...] = ()
    cell: Cell | None = None
    is_code: bool = False
    is_heading: bool = False
    is_chrome: bool = False


@contextmanager
def noting_markup(url: str) -> Iterator[None]:
    """A context in which `lay_out` gives each line its markup, whichever rule or file format calls it."""
    token = current_reader.set(MarkupReader(url))
    try:
        yield
    finally:
        current_reader.reset(token)


class MarkupReader:
    """Collects the markup of the document at one URL, as `lay_out` walks it."""

    def __init__(self, url: str) -> None:
        self._page_url = self._base = url
        self._tree: LexborHTMLParser | None = None
        self._has_tex = False
        self._contexts: dict[int, _Context] = {}
        self._parts: dict[int, Item | Cell] = {}  # made when their list or table is entered
        self._pieces: list[tuple[Run, _Context]] = []  # of the line being read
        self._last: list[Passage] = []  # the passages of the previous line
        self._pictures: list[Passage] = []  # the images since that line

    def start(self, tree: LexborHTMLParser) -> None:
        """Begin a walk, dropping the pictures left from an earlier one."""
        self._last, self._pictures = [], []
        if tree is not self._tree:
            base = tree.css_first("base[href]")
            self._base = _absolute(self._page_url, base.attributes["href"] if base else None) or self._page_url
            self._tree, self._has_tex, self._contexts, self._parts = tree, bool(tree.css_first(_TYPESETTER)), {}, {}

    def add_text(self, text: str, node: LexborNode) -> None:
        context = self._context_of(node)
        self._pieces.append((Run(text, context.style, "code" if context.is_code else "text"), context))

    def add_formula(self, formula: Formula, node: LexborNode) -> None:
        context = self._context_of(node)
        run = Run(formula.tex, context.style, "formula") if formula.tex.strip() else Run(formula.text, context.style)
        self._pieces.append((run, context))

    def add_image(self, image: LexborNode, description: str) -> None:
        """Add an image to the line. `description` is the alt text that the line's own text includes, if any."""
        context, attributes = self._context_of(image), image.attributes
        source = _absolute(
            self._base, attributes.get("data-src") or attributes.get("data-original") or attributes.get("src")
        )
        is_icon = 0 < (_number(attributes.get("width")) or _number(attributes.get("height")) or 0) <= ICON_PIXELS
        if source and (description or not (is_icon or context.is_heading)):
            self._pieces.append((Run(attributes.get("alt") or "", context.style, "image", source), context))
        elif description:
            self.add_text(f" {description} ", image)

    def end_line(self, text: str) -> Markup | None:
        pieces, self._pieces = self._pieces, []
        if text:
            context = pieces[0][1] if pieces else _Context()
            runs = [run for run, _ in pieces]
            return self._markup(
                text, Passage(_with_tex(runs) if self._has_tex else runs, context.containers, context.cell)
            )
        if images := [(run, context) for run, context in pieces if run.kind == "image" and not context.is_chrome]:
            context = images[0][1]
            picture = Passage([run for run, _ in images], context.containers, context.cell, is_picture=True)
            self._last.append(picture)
            self._pictures.append(picture)
        return None

    def listing(self, text: str, node: LexborNode) -> Markup:
        return self._markup(text, Passage([], self._context_of(node).containers, language=language_of(node)))

    def _markup(self, text: str, passage: Passage) -> Markup:
        self._last, self._pictures = [*self._pictures, passage], []
        return Markup(text, self._last)

    def _context_of(self, node: LexborNode) -> _Context:
        path, one = [], node if node.is_element_node else node.parent
        while one and one.is_element_node and one.mem_id not in self._contexts:
            path.append(one)
            one = one.parent
        context = self._contexts.get(one.mem_id, _Context()) if one else _Context()
        for one in reversed(path):
            context = self._contexts[one.mem_id] = self._inside(one, context)
        return context

    def _inside(self, node: LexborNode, around: _Context) -> _Context:
        tag, attributes = node.tag or "", node.attributes
        hints = hints_of(tag, attributes)
        style, containers, cell = around.style, around.containers, around.cell
        if tag in ("b", "strong"):
            style = style._replace(strong=True)
        elif tag in ("i", "em", "dfn", "var"):
            style = style._replace(emphasis=True)
        elif tag in ("sup", "sub"):
            style = style._replace(script=tag)
        elif tag == "a" and not (around.is_heading and (attributes.get("href") or "").startswith("#")):
            style = style._replace(link=_absolute(self._base, attributes.get("href")))
        elif tag in ("ul", "ol", "menu", "dir"):
            self._parts |= _items_of(node)
        elif tag == "table" and not _is_admonition(node):
            self._parts |= _cells_of(node)
        part = self._parts.get(node.mem_id)
        if isinstance(part, Cell):
            cell = part
        elif (part or tag == "blockquote" or (hints & ADMONITION and tag != "span")) and not cell:
            containers = (*containers, part or Quote())[:MAX_NESTING]
        is_chrome = tag == "header" or bool(hints & (CHROME | BESIDE | COMMENTS | HIDDEN))
        return _Context(
            style._replace(struck=True) if hints & STRUCK else style,
            containers,
            cell,
            around.is_code or tag in _CODE_TAGS,
            around.is_heading or tag in _HEADINGS,
            is_chrome or (around.is_chrome and not hints & CONTENT),
        )


current_reader: ContextVar[MarkupReader | None] = ContextVar("current_reader", default=None)


def _absolute(base: str, address: str | None) -> str:
    """The address as an absolute http, https or mailto URL. Empty for any other, which may be unsafe to follow."""
    try:
        url = urljoin(base, address.strip()) if address else ""
    except ValueError:
        return ""
    return url if url.lower().startswith(("http://", "https://", "mailto:")) else ""


def joined(text: str, markups: list[Markup]) -> Markup:
    """The markup of several lines that are joined into one."""
    return Markup(text, list(dict.fromkeys([passage for markup in markups for passage in markup.passages])))


def _is_admonition(table: LexborNode) -> bool:
    """Whether the table is an admonition, as Asciidoctor and DocBook lay one out: its first cell is the icon."""
    if not (table.parent and hints_of("div", table.parent.attributes) & ADMONITION and (cell := table.css_first("td"))):
        return False
    return cell.attributes.get("class") == "icon" or ("rowspan" in cell.attributes and not cell.text().strip())


def _with_tex(runs: list[Run]) -> list[Run]:
    """The runs, with the TeX that a script on the page would typeset split out as formulas."""
    found: list[Run] = []
    for (style, kind), group in groupby(runs, lambda run: (run.style, run.kind)):
        if kind != "text":
            found += group
            continue
        text, at = "".join([run.text for run in group]), 0
        for formula in _TEX.finditer(text):
            found += [Run(text[at : formula.start()], style), Run(formula[formula.lastindex or 0], style, "formula")]
            at = formula.end()
        found.append(Run(text[at:], style))
    return found


def _items_of(holder: LexborNode) -> dict[int, Item]:
    nodes = [node for node in holder.iter() if node.tag == "li"]
    step = -1 if "reversed" in holder.attributes else 1
    number = _number(holder.attributes.get("start"))
    if number is None:
        number = 1 if step > 0 else len(nodes)
    items = {}
    for node in nodes:
        stated = _number(node.attributes.get("value"))
        number = max(number, 0) if stated is None else stated
        items[node.mem_id] = Item(holder.mem_id, number if holder.tag == "ol" else None, _is_done(node))
        number += step
    return items


def _is_done(item: LexborNode) -> bool | None:
    """Whether a task item is checked, or None if the item does not start with a checkbox."""
    node: LexborNode | None = item
    for _ in range(TASK_DEPTH):
        node = node and next(
            (one for one in node.iter(include_text=True) if not (one.text_content or "").isspace()), None
        )
        if node is None or node.tag in ("ul", "ol", "-text"):
            break
        if node.tag == "input" and node.attributes.get("type") == "checkbox":
            return "checked" in node.attributes
    return None


def _cells_of(node: LexborNode) -> dict[int, Cell]:
    """The cells of the table's data rows, by mem_id.

    A row that holds a listing, a heading or a whole article is read as paragraphs.
    """
    grid = grid_of(node)
    if node.attributes.get("role") == "presentation" or not any(len(slots) > 1 for _, slots in grid):
        return {}
    tags = [{cell.tag for cell in cells_of(row)} for row, _ in grid]
    is_data = any("th" in one for one in tags)
    # A first row of a <th> and then values has a row header and is not the table's header, unless it is in <thead>.
    first = grid[0][0]
    table = Table(
        tags[0] != {"th", "td"} or cells_of(first)[0].tag == "td" or bool(first.parent and first.parent.tag == "thead")
    )
    cells: dict[int, Cell] = {}
    for number, (row, slots) in enumerate(grid):
        if any(map(_holds_blocks, cells_of(row))) or not (is_data or all(map(_is_brief, cells_of(row)))):
            continue
        for column, cell in enumerate(slots):
            if cell and cell.mem_id in cells:
                cells[cell.mem_id].slots.append((number, column))
            elif cell and cell.parent and cell.parent.mem_id == row.mem_id:
                cells[cell.mem_id] = Cell(table, [(number, column)])
    return cells


def _holds_blocks(cell: LexborNode) -> bool:
    return bool(cell.css_first(_NOT_IN_CELL))


def _is_brief(cell: LexborNode) -> bool:
    return not cell.css_first("p + p, br + br, li") and len(cell.text()) <= CELL_CHARACTERS


def _number(text: str | None) -> int | None:
    return int(text) if text and text.isdecimal() and len(text) < 9 else None
