"""A tree as a reader sees it: lines of text, and the nested boxes that hold them.

This walk is the only Python loop over a page's nodes, and most of the parser's time. Everything after it
works on the few lines and boxes. It keeps its own stack, since pages nest deeper than Python recurses.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from selectolax.lexbor import LexborNode

from parser.hints import ASIDE, CHROME, HIDDEN, element_hints, name_hints

HEADING_LEVELS = {f"h{level}": level for level in range(1, 7)}
TERM_LEVEL = 6
CELL_SEPARATOR = " | "
PERMALINK_SIGNS = {"¶", "#", "§", "🔗", "", "\u200b"}
BOX_TAGS = {
    *HEADING_LEVELS,
    *("address", "article", "aside", "blockquote", "body", "caption", "center", "dd", "details", "dialog"),
    *("dir", "div", "dl", "dt", "fieldset", "figcaption", "figure", "footer", "form", "header", "hgroup"),
    *("hr", "legend", "li", "main", "menu", "nav", "ol", "p", "pre", "section", "summary", "table", "td"),
    *("th", "tr", "ul", "xmp"),
}
UNSEEN_TAGS = {
    *("-comment", "head", "title", "script", "style", "template", "noscript", "noframes", "noembed"),
    *("iframe", "svg", "canvas", "audio", "video", "select", "datalist", "textarea", "button"),
    *("rt", "rp", "annotation", "img", "input", "link", "meta"),
}


@dataclass(slots=True)
class Line:
    """A paragraph, list item, table row, code listing or heading."""

    text: str
    tag: str  # of the box that holds it
    linked: float = 0  # the share of its text inside links
    hints: int = 0  # of inline elements that hold most of its text
    level: int = 0
    anchor: str = ""


@dataclass(slots=True)
class Box:
    """A block element that holds `lines[start:end]`."""

    node: LexborNode
    tag: str
    hints: int
    start: int
    end: int = 0
    children: list[Box] = field(default_factory=list)


@dataclass(slots=True)
class Layout:
    lines: list[Line]
    boxes: list[Box]  # children before their parents, so the last one holds every line
    permalinks: int  # headings that link to themselves


def text_of(node: LexborNode) -> str:
    """A node's text, with a line for each block."""
    return "\n".join([line.text for line in lay_out(node).lines])


def lay_out(root: LexborNode) -> Layout:
    lines: list[Line] = []
    boxes: list[Box] = []
    box = Box(root, "", 0, 0)
    parts: list[str] = []  # of the line being read
    linked = marked = marks = permalinks = (
        0  # its characters in links and in inline noise; that noise's hints
    )
    anchor = ""  # the last id met since the line before

    def end_line() -> None:
        nonlocal linked, marked, marks, anchor
        if text := " ".join("".join(parts).split()):
            size = len(text)
            line = Line(
                text, box.tag, linked / size if linked < size else 1, marks if 2 * marked > size else 0
            )
            lines.append(line)
            anchor = ""
        parts.clear()
        linked = marked = marks = 0

    children: Iterator[LexborNode] = iter([root])
    in_link, in_noise = False, 0
    stack: list[tuple[Iterator[LexborNode], bool, int, Box | None, str]] = []
    while True:
        for node in children:
            tag = node.tag
            if tag == "-text":
                text = node.text_content or ""
                if parts or not text.isspace():
                    parts.append(text)
                    if in_link:
                        linked += len(" ".join(text.split()))
                    if in_noise:
                        marked += len(text.strip())
                        marks |= in_noise
            elif tag in BOX_TAGS:
                if parts:
                    end_line()
                attributes = node.attributes
                anchor = attributes.get("id") or anchor
                if tag == "pre":
                    if text := _listing(node):
                        lines.append(Line(text, tag))
                        anchor = ""
                    continue
                stack.append((children, in_link, in_noise, box, anchor))
                box = Box(node, tag, element_hints(tag, attributes), len(lines))
                children = node.iter(True)
                break
            elif tag == "br":
                if parts:
                    end_line()
            elif tag not in UNSEEN_TAGS:
                attributes = node.attributes
                is_link = tag == "a" and "href" in attributes
                if is_link and "#" in (attributes["href"] or "") and node.text().strip() in PERMALINK_SIGNS:
                    permalinks += box.tag in HEADING_LEVELS
                    continue
                if tag == "a" and not is_link:
                    anchor = attributes.get("name") or attributes.get("id") or anchor
                stack.append((children, in_link, in_noise, None, ""))
                in_link |= is_link
                if names := attributes.get("class"):
                    in_noise |= name_hints(names) & (CHROME | ASIDE | HIDDEN)
                children = node.iter(True)
                break
        else:
            if not stack:
                break
            children, in_link, in_noise, parent, box_anchor = stack.pop()
            if parent:
                if parts:
                    end_line()
                if len(lines) > box.start:
                    if box.tag in HEADING_LEVELS or box.tag == "dt":
                        _mark_heading(box, lines, box_anchor)
                    elif box.tag == "tr":
                        _join_cells(box, lines, boxes)
                    box.end = len(lines)
                    boxes.append(box)
                    parent.children.append(box)
                box = parent
    end_line()
    box.end = len(lines)
    return Layout(lines, [*boxes, box], permalinks)


def _listing(pre: LexborNode) -> str:
    """Highlighted code is most of a manual's nodes, so Lexbor reads it in one call."""
    for node in pre.css("br, div, p, li, tr, script, style, button"):
        if node.tag in UNSEEN_TAGS:
            node.decompose(recursive=False)
        elif node.tag == "br" or not node.text().endswith("\n"):
            node.insert_after("\n")
    return pre.text().rstrip().lstrip("\n")


def _mark_heading(box: Box, lines: list[Line], anchor_before: str) -> None:
    inside = box.node.css_first("[id], a[name]")
    anchor = (inside.id or inside.attributes.get("name") or "") if inside else ""
    if box.tag == "dt" and not anchor:
        return
    if not box.children:
        lines[box.start :] = [_joined(lines[box.start :], " ", box.tag)]
    line = lines[box.start]
    line.level = HEADING_LEVELS.get(box.tag, TERM_LEVEL)
    line.anchor = anchor or anchor_before


def _join_cells(row: Box, lines: list[Line], boxes: list[Box]) -> None:
    """A row of data becomes one line. A row that lays out the page has more lines than cells, and stays."""
    cells = lines[row.start :]
    if len(cells) == len(row.children) > 1 and not any(line.level or line.tag == "pre" for line in cells):
        lines[row.start :] = [_joined(cells, CELL_SEPARATOR, row.tag)]
        row.children.clear()
        while boxes and boxes[-1].start >= row.start:
            boxes.pop()


def _joined(lines: list[Line], separator: str, tag: str) -> Line:
    linked = sum([line.linked * len(line.text) for line in lines]) / sum([len(line.text) for line in lines])
    return Line(separator.join([line.text for line in lines]), tag, linked)
