"""A tree as a reader sees it: lines of text, and the nested boxes that hold them.

This walk is the only Python loop over a page's nodes, and most of the parser's time. Everything after it
works on the few lines and boxes. It keeps its own stack, since pages nest deeper than Python recurses.
"""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass, field, replace

from selectolax.lexbor import LexborNode

from siteseek.parser.html.formulas import formula_in, script_signs
from siteseek.parser.html.hints import (
    ADMONITION,
    ASIDE,
    BREADCRUMB,
    CHROME,
    DECORATION,
    DEFINED,
    FORMULA,
    HIDDEN,
    LABEL,
    LISTING,
    NAVIGATION,
    NUMBERING,
    PICTURE,
    PLACE,
    SIGNATURE,
    STRUCK,
    TABS,
    TAG_HINTS,
    attribute_hints,
    hints_of,
)
from siteseek.parser.html.listings import is_line_number, listing_text
from siteseek.parser.html.markup import current_reader, joined
from siteseek.parser.html.tables import REPEATED_CHARACTERS, Slots, cells_of, grid_of, table_of
from siteseek.parser.html.tabs import labels_by_panel
from siteseek.parser.markup import Markup
from siteseek.parser.page import Block, Form, Role

HEADING_LEVELS = {f"h{level}": level for level in range(1, 7)}
TERM_LEVEL = 6
TERM_CHARACTERS = 120
LABEL_CHARACTERS = 80
MENU_DEPTH = 40  # the test for a menu reads a whole subtree, so it is skipped below this depth
SCRIPT_DEPTH = 200  # likewise for <sup> and <sub>
CELL_SEPARATOR = " | "
PERMALINK_SIGNS = {"¶", "#", "§", "🔗", "\uf0c1", "\u200b", ""}
BOX_TAGS = {
    *HEADING_LEVELS,
    *("address", "article", "aside", "blockquote", "body", "caption", "center", "dd", "details", "dialog"),
    *("dir", "div", "dl", "dt", "fieldset", "figcaption", "figure", "footer", "form", "header", "hgroup"),
    *("hr", "legend", "li", "main", "menu", "nav", "noscript", "ol", "p", "pre", "section", "summary"),
    *("table", "td", "th", "tr", "ul", "xmp"),
}
# Neither kind has text to read. OBJECT_TAGS take up space, so they separate the words on either side.
UNSEEN_TAGS = {
    *("-comment", "head", "title", "script", "style", "template", "noframes", "noembed"),
    *("rt", "rp", "annotation", "annotation-xml", "mat-icon", "md-icon"),  # readings, a formula's source, icons
}
OBJECT_TAGS = {"img", "svg", "canvas", "audio", "video", "iframe", "input", "select", "textarea", "button"}
_FORMS: dict[str, Form] = {"pre": "listing", "tr": "row", "li": "item", "dt": "label"}
_TITLE_TAGS = {*HEADING_LEVELS, "dt", "summary"}
_NOT_INLINE = {"br", "link", "meta", *UNSEEN_TAGS, *OBJECT_TAGS}
_NOT_TEXT = "script, style, svg :is(title, desc, text)"
_ICONS = "mat-icon, md-icon, [class*=material-icons], [class*=-symbols]"
_TESTED_ON_ENTRY = CHROME | DECORATION | NUMBERING | LISTING | TABS
_MAY_BE_UNSEEN = HIDDEN | DECORATION | NUMBERING
_MEANINGFUL_INLINE_TAGS = {"code", "dfn", "sup", "sub", *TAG_HINTS}

# These noncharacters enclose each piece of struck-out text until its line is complete.
_STRIKE, _UNSTRIKE = "\ufdd0", "\ufdd1"
_STRUCK = re.compile(f"{_STRIKE}((?:[^{_STRIKE}{_UNSTRIKE}]|{_UNSTRIKE}\\s*{_STRIKE})*){_UNSTRIKE}")
_LISTING_LABEL = re.compile(r"(?:\w+ ?){1,2}[:：](?: ?\S+)?|[\w./-]+\.\w+")  # "Output:", "Filename: a.rs", "a.rs"
_MADE_UP_ID = re.compile(r"id\d+")  # Sphinx's, which changes from one build to the next
_LIGATURE = re.compile(r"(?:^| )[a-z_]+$|^[a-z_]+ ")  # what an icon font may draw as a picture
_INVISIBLE = re.compile("[\xad\u200b\u2060\ufeff]")
_DESCRIPTION = re.compile(r"(?!.*(?:\\|\.(?:png|jpe?g|gif|svg|webp)\b))(?:\S+ \S+ \S|.*[\u4e00-\u9fff]{5})", re.I)
_WRAPPED_HAN = re.compile(r"\n(?<=[\u3001-\u9fff\uff01-\uff5e]\n)\s*(?=[\u3001-\u9fff\uff01-\uff5e])")


@dataclass(slots=True)
class Line:
    """A paragraph, list item, table row, code listing or heading."""

    text: str
    tag: str  # the tag of the box that holds it
    linked: float = 0  # the share of its text inside links
    hints: int = 0  # the hints of inline elements that hold most of its text
    level: int = 0
    anchor: str = ""  # the nearest id at or before it
    href: str = ""  # the href of its last link
    term: str = ""  # the terms that it defines, one to a line
    role: Role = "main"
    markup: Markup | None = None

    def as_block(self) -> Block:
        anchor = self.anchor if self.level else ""
        form = "label" if self.hints & LABEL else _FORMS.get(self.tag, "paragraph")
        return Block(self.text, self.level, anchor, self.role, form, self.markup)


@dataclass(slots=True, eq=False)
class Box:
    """A block element that holds `lines[start:end]`."""

    node: LexborNode
    tag: str
    hints: int
    start: int
    end: int
    children: list[Box]
    classes: str = ""  # its class attribute

    def holds(self, other: Box) -> bool:
        return self.start <= other.start and other.end <= self.end


@dataclass(slots=True)
class Layout:
    lines: list[Line]
    boxes: list[Box]  # children before their parents, so the last one holds every line
    permalinks: int  # headings that link to themselves
    # Text that is never main, by the line that it precedes. It is kept apart so that it does not sway the classifiers.
    asides: dict[int, list[Block]] = field(default_factory=dict)

    def blocks(self) -> tuple[Block, ...]:
        """The lines and asides in page order.

        An emptied line is skipped here; it stays in `lines` for the boxes' sake.
        """
        blocks: list[Block] = []
        for number, line in enumerate(self.lines):
            blocks += self.asides.get(number, ())
            if line.text:
                blocks.append(line.as_block())
        return (*blocks, *self.asides.get(len(self.lines), ()))


# A frame of the walk's stack: the element, the enclosing `in_link` and `in_hints`, the parent box (None for an inline
# element), and either a box's id or the sign that closes an inline element.
_Open = tuple[LexborNode, bool, int, Box | None, str]


def tidy(text: str) -> str:
    """One line, without the invisible characters that would split a word."""
    return " ".join((text if text.isascii() else _INVISIBLE.sub("", text)).split())


def unwrap_han(text: str) -> str:
    """As in CSS, a line break between Han characters is no space: it may stand inside a word."""
    return _WRAPPED_HAN.sub("", text)


def text_of(node: LexborNode) -> str:
    """A node's text, with a line for each block. For a node with no visible text, such as <script>, its raw text."""
    return "\n".join([line.text for line in lay_out(node).lines]) or (
        node.text().strip() if node.tag in UNSEEN_TAGS or node.tag in OBJECT_TAGS else ""
    )


def lay_out(root: LexborNode, *, skip_menus: bool = False) -> Layout:
    """The lines and boxes under `root`.

    With `skip_menus`, menus and footers are set aside whole, which saves much time: they are half a news page's lines.
    Within `noting_markup`, each line also has its markup. The lines and boxes are the same either way.
    """
    lines: list[Line] = []
    boxes: list[Box] = []
    box = Box(root, "", 0, 0, 0, [])
    parts: list[str] = []  # of the line being read
    linked = marked = marks = 0  # its characters in links and in hinted inline elements; their hints
    anchor = ""  # the last id met since the line before
    link = ""  # the href of the last link entered
    term = ""
    permalinks = 0
    asides: dict[int, list[Block]] = {}
    tab_labels: dict[int, LexborNode] = {}  # by the panel that each waits for
    columns = _Columns()
    markup = current_reader.get()

    def set_aside(text: str, role: Role = "side") -> None:
        if text:
            asides.setdefault(len(lines), []).append(Block(text, role=role))

    def add(text: str, node: LexborNode) -> None:
        parts.append(text)
        if markup:
            markup.add_text(text, node)

    def add_formula(node: LexborNode) -> bool:
        if formula := formula_in(node):
            parts.append(formula.text)
            if markup:
                markup.add_formula(formula, node)
        return formula is not None

    def end_line() -> None:
        nonlocal linked, marked, marks, anchor, term
        text = _STRUCK.sub(_struck_out, "".join(parts)) if marks & STRUCK else "".join(parts)
        if text := " ".join(text.split()) if text.isascii() else tidy(text):
            size = len(text)
            share = linked / size if linked < size else 1
            lines.append(
                Line(text, box.tag, share, marks if 2 * marked > size else 0, 0, anchor, link if linked else "", term)
            )
            anchor = ""
        if markup and (found := markup.end_line(text)):
            lines[-1].markup = found
        parts.clear()
        linked = marked = marks = 0
        term = ""

    def take_whole(node: LexborNode, tag: str, hints: int) -> bool:
        """Handle a tab strip, menu, decoration or listing without walking it. False if the box is none of these."""
        nonlocal anchor
        is_shallow = len(stack) < MENU_DEPTH
        if hints & TABS and is_shallow and (labels := labels_by_panel(node)):
            tab_labels.update(labels)
        elif hints & CHROME and skip_menus and is_shallow and _is_menu(node, tag, hints):
            set_aside(_whole_text(node), "none" if hints & NAVIGATION else "side")
        elif hints & (DECORATION | NUMBERING) and _is_decoration(node, hints):
            pass
        elif hints & LISTING and (text := listing_text(node)) is not None:
            if text:
                if lines and not lines[-1].linked and _labels_listing(lines[-1]):
                    lines[-1].hints |= LABEL
                elif len(lines) == box.start + 1 and not box.children and _names_language(lines[-1], box):
                    set_aside(lines.pop().text)
                lines.append(Line(text, "pre", markup=markup.listing(text, node) if markup else None))
                anchor = ""
        else:
            return False
        return True

    if markup:
        markup.start(root.parser)
    node: LexborNode | None = root
    in_link, in_hints = False, 0
    stack: list[_Open] = []
    while True:
        if node is None:  # past an element's last child
            node, in_link, in_hints, parent, own_id = stack.pop()
            if parent:
                if parts or markup:
                    end_line()
                if len(lines) > box.start:
                    if (
                        box.tag in HEADING_LEVELS
                        or (box.tag == "dt" and lines[box.start].anchor and (own_id or lines[box.start].linked < 0.9))
                        or (box.hints & SIGNATURE and len(lines) == box.start + 1)
                    ):
                        _mark_heading(box, lines, own_id)
                    elif box.tag == "tr":
                        _join_cells(box, lines, boxes, columns)
                    elif box.hints and (box.hints & (ADMONITION | LABEL) or lines[box.start].level):
                        _settle_hints(box, lines)
                    box.end = len(lines)
                    boxes.append(box)
                    parent.children.append(box)
                box = parent
            elif own_id:
                parts.append(own_id)
        elif text := node.text_content:
            if parts or not text.isspace():
                parts.append(text if text.isascii() else unwrap_han(text))
                if markup:
                    markup.add_text(parts[-1], node)
                if in_link:
                    linked += len(" ".join(text.split()))
                if in_hints:
                    marked += len(text.strip())
                    marks |= in_hints
                    if in_hints & STRUCK:
                        parts[-1] = f"{_STRIKE}{parts[-1]}{_UNSTRIKE}"
        elif (tag := node.tag or "") in BOX_TAGS:
            if parts or markup:
                end_line()
            hints, own_id, classes = TAG_HINTS.get(tag, 0), "", ""
            if attributes := node.attributes:
                hints |= attribute_hints(tag, attributes)
                own_id, classes = attributes.get("id") or "", attributes.get("class") or ""
                if "rowspan" in attributes and box.tag == "tr":
                    columns.notice_merged(box.node)
            if tab_labels and (label := tab_labels.pop(node.mem_id, None)):
                add(_whole_text(label), node)
                marked, marks = len(parts[0]), LABEL
                end_line()
                hints &= ~HIDDEN
            anchor = own_id or anchor
            if not (hints & _TESTED_ON_ENTRY and take_whole(node, tag, hints)):
                if hints & HIDDEN and _has_opener(node):
                    hints &= ~HIDDEN
                if tag == "dt" or hints & SIGNATURE:  # a definition must not borrow an earlier anchor
                    anchor = own_id
                stack.append((node, in_link, in_hints, box, own_id))
                box = Box(node, tag, hints, len(lines), 0, [], classes)
                node, in_hints = node.first_child, (in_hints | hints) & STRUCK
                continue
        elif tag not in _NOT_INLINE or (tag == "button" and (box.tag in _TITLE_TAGS or _is_question(node))):
            hints, is_link, is_shown, closing = 0, False, True, ""
            if attributes := node.attributes:
                if (hints := attribute_hints(tag, attributes)) & _MAY_BE_UNSEEN:
                    # Inline hidden text is a tooltip or a guard against copying, but the `hidden` attribute marks a
                    # variant.
                    if hints & HIDDEN and parts and "hidden" not in attributes:
                        is_shown = False
                        set_aside(_whole_text(node))
                    elif hints & (DECORATION | NUMBERING) and _is_decoration(node, hints | TAG_HINTS.get(tag, 0)):
                        is_shown = False
                if is_shown and ("id" in attributes or "name" in attributes):
                    anchor = attributes.get("id") or attributes.get("name") or anchor
                if is_link := is_shown and "href" in attributes:
                    if "#" in (href := (attributes["href"] or ""))[:-1]:
                        if href[0] == "#" and box.tag in HEADING_LEVELS:
                            fragment = href[1:].rpartition("?id=")[2]  # docsify's comes after the route
                            permalinks += fragment in (anchor, box.node.id) or node.text() in PERMALINK_SIGNS
                            is_link = False
                            if _MADE_UP_ID.fullmatch(anchor):
                                anchor = fragment
                        is_shown = node.text().strip() not in PERMALINK_SIGNS
                    link = href
                    if is_shown and linked and (before := node.prev) and before.tag == "a":
                        add(" ", before)  # style sheets put space between adjacent links
            if hints or tag in _MEANINGFUL_INLINE_TAGS:
                if stack:  # a root <del> is not marked: its caller knows that it is struck out
                    hints |= TAG_HINTS.get(tag, 0)
                if (
                    tag == "dfn"
                    or hints & DEFINED
                    or (tag == "code" and not (parts or in_link) and _opens_item(box, stack))
                ):
                    term += tidy(node.text())[:TERM_CHARACTERS] + "\n"
                if is_shown and hints & FORMULA:
                    is_shown = not add_formula(node)
                elif is_shown and tag in ("sup", "sub") and len(stack) < SCRIPT_DEPTH:
                    opening, closing = script_signs(node, "".join(parts[-3:]).rstrip(_UNSTRIKE))
                    if opening:
                        parts.append(opening)
            if is_shown:
                stack.append((node, in_link, in_hints, None, closing))
                node, in_link, in_hints = node.first_child, in_link or is_link, in_hints | hints
                continue
        elif tag == "br":
            if parts:
                end_line()
        elif tag == "img":
            if "class" in (attributes := node.attributes) and attribute_hints(tag, attributes) & FORMULA:
                add_formula(node)
            else:
                text = "" if in_link or box.tag in HEADING_LEVELS else _description(attributes.get("alt") or "")
                if text:
                    parts.append(f" {text} ")
                    marked += len(text)
                    marks |= ASIDE | PICTURE  # like a caption
                if markup:
                    markup.add_image(node, text)
                if parts:
                    add(" ", node)
        elif tag in OBJECT_TAGS:
            if text := _text_of_object(node, tag):
                set_aside(text)
            if parts:
                add(" ", node)
        elif tag == "script" and (node.attributes.get("type") or "").startswith("math/tex"):
            add_formula(node)
        if not stack:
            break
        node = node.next
    end_line()
    box.end = len(lines)
    for label in tab_labels.values():  # their panels were taken whole with something else
        set_aside(_whole_text(label))
    for position in [one for one in asides if one > len(lines)]:  # cells and headings are joined after they are read
        asides.setdefault(len(lines), []).extend(asides.pop(position))
    return Layout(lines, [*boxes, box], permalinks, asides)


def _struck_out(found: re.Match[str]) -> str:
    """The struck text in Markdown's ~~, so that a snippet or a diff does not give an old price as the current one."""
    text = found[1].replace(_STRIKE, "").replace(_UNSTRIKE, "")
    words = text.strip()
    return text.replace(words, f"~~{words}~~", 1) if any(map(str.isalnum, words)) else text


def _whole_text(node: LexborNode) -> str:
    if (only := node.first_child) and only.next is None and (text := only.text_content):  # as most buttons are
        return tidy(text)
    if node.css_first(_NOT_TEXT):
        node = node.clone()
        node.strip_tags(["script", "style", "svg"], recursive=True)
    return tidy(node.text(separator=" "))


def _text_of_object(node: LexborNode, tag: str) -> str:
    """The words on a control or in a drawing."""
    if tag == "input":
        attributes = node.attributes
        return tidy(attributes.get("value") or "") if attributes.get("type") in ("submit", "button") else ""
    if tag == "svg" and node.text().strip():
        return tidy(" ".join([one.text(separator=" ") for one in node.css("text, foreignObject")]))
    text = _whole_text(node) if tag in ("button", "select", "textarea") else ""
    if tag == "button" and _LIGATURE.search(text):
        for icon in node.css(_ICONS):
            text = tidy(text.replace(icon.text().strip(), "", 1))
    return text


def _has_opener(hidden: LexborNode) -> bool:
    """Whether the hidden element follows the button that unfolds it, which may be inside a heading."""
    before = hidden.prev
    while before and not before.is_element_node:
        before = before.prev
    return bool(
        before and (before.tag in _TITLE_TAGS or before.tag in ("button", "a")) and before.css_first("[aria-expanded]")
    )


def _labels_listing(line: Line) -> bool:
    return line.tag != "pre" and len(line.text) < LABEL_CHARACTERS and bool(_LISTING_LABEL.fullmatch(line.text))


def _names_language(line: Line, box: Box) -> bool:
    """Whether the line is the language badge in a listing's corner."""
    return line.tag == "div" and f"language-{line.text}" in box.classes.split()


def _settle_hints(box: Box, lines: list[Line]) -> None:
    """Adjust the hints of a finished box, since the meaning of its name depends on its content."""
    first, count = lines[box.start], len(lines) - box.start
    if first.level:
        if box.hints & PLACE and first.linked < 0.5 and _is_named_for_heading(box, lines):
            box.hints &= ~PLACE
    elif first.tag != "pre" and len(first.text) < LABEL_CHARACTERS:
        is_title = box.hints & ADMONITION and count > 1 and first.text[-1] not in ".。"
        if is_title or (box.hints & LABEL and count == 1):
            first.hints |= LABEL


def _is_named_for_heading(box: Box, lines: list[Line]) -> bool:
    """Whether the box is named after its heading, like <div id="cookies"> around a section on cookies.

    A real menu under the heading "Menu" differs in holding links or a form.
    """
    attributes = box.node.attributes
    if hints_of(box.tag, {"role": attributes.get("role")}) & PLACE:
        return False
    if len(lines) == box.start + 1:  # it only wraps the heading
        return True
    names = f"{attributes.get('id') or ''} {attributes.get('class') or ''}".split()
    heading = _letters(lines[box.start].text)
    others = " ".join([name for name in names if _letters(name) != heading])
    if attribute_hints("div", {"class": others}) & PLACE:
        return False
    held = lines[box.start + 1 :]
    is_prose = 2 * sum([line.linked * len(line.text) for line in held]) < sum([len(line.text) for line in held])
    return is_prose and not box.node.css_first("form, button:not(pre ~ *, pre *)")


def _letters(text: str) -> str:
    return "".join(filter(str.isalpha, text.lower()))


def _is_menu(node: LexborNode, tag: str, hints: int) -> bool:
    """Whether a chrome element is certainly just a menu or footer. One with a missing end tag holds the whole page."""
    if not (tag in ("ul", "ol", "footer") or hints & NAVIGATION) or hints & BREADCRUMB:
        return False
    return not node.css_first("h1, main, pre, p + p, br + br, [class*=crumb]")


def _opens_item(box: Box, stack: list[_Open]) -> bool:
    """Whether the text being read opens a list item. A name in that place, such as an option's, is being defined."""
    parent = stack[-1][3] if box.tag == "p" else box
    return parent is not None and parent.tag == "li" and parent.start == box.start


def _is_decoration(node: LexborNode, hints: int) -> bool:
    return (
        not hints & FORMULA if hints & DECORATION else is_line_number(node)
    )  # MathJax 3 has both hints on one element


def _is_question(button: LexborNode) -> bool:
    """Whether the button opens an answer, rather than being a control such as "Copy" or "Show more"."""
    text = tidy(button.text())
    return text.endswith(("?", "？")) or ("aria-expanded" in button.attributes and bool(_DESCRIPTION.match(text)))


def _description(alt: str) -> str:
    """An image's alt text, unless that is a word or two, a file's name or TeX."""
    text = tidy(alt)
    return text if _DESCRIPTION.match(text) else ""


def _mark_heading(box: Box, lines: list[Line], own_id: str) -> None:
    anchor = own_id or lines[box.start].anchor
    if not box.children and len(lines) > box.start + 1:
        lines[box.start :] = [_joined(lines[box.start :], " ", box.tag)]
    line = lines[box.start]
    line.level, line.anchor = HEADING_LEVELS.get(box.tag, TERM_LEVEL), anchor
    line.hints &= ~PLACE  # such as those from <span id="Navigation"> or <a class="header"> inside it


def _join_cells(row: Box, lines: list[Line], boxes: list[Box], columns: _Columns) -> None:
    """A row of data becomes one line. A row that lays out the page has more lines than cells, and stays."""
    if len(lines) - row.start != len(row.children):
        return
    cells = lines[row.start :]
    for line in cells:
        if line.level or line.tag == "pre":
            return
    is_header = all(cell.tag == "th" for cell in row.children)
    cells = columns.filled_in(row, cells, is_header)
    if len(cells) > 1:
        lines[row.start :] = [_joined(cells, CELL_SEPARATOR, row.tag)]
        if is_header:
            lines[-1].hints |= LABEL
        row.children.clear()
        while boxes and boxes[-1].start >= row.start:
            boxes.pop()


@dataclass(slots=True)
class _Columns:
    """Keeps each value of a row under its column, which a merged cell or an empty one would hide."""

    slots: dict[int, Slots] = field(default_factory=dict)  # by row, for the tables that have merged cells
    lines: dict[int, Line] = field(default_factory=dict)  # of short cells, by cell
    widths: dict[int, int] = field(default_factory=dict)  # by table, once a header or a full row has shown its columns
    headed: set[int] = field(default_factory=set)  # the tables that have had a header row

    def notice_merged(self, row: LexborNode) -> None:
        if row.mem_id not in self.slots and (table := table_of(row)):
            self.slots |= {one.mem_id: slots for one, slots in grid_of(table)}

    def filled_in(self, row: Box, cells: list[Line], is_header: bool) -> list[Line]:
        """The row's lines, by column.

        A short cell is repeated in each row that it spans. It is repeated across columns only under a header, since a
        form merges cells just to make room.
        """
        if not (len(cells) > 1 or row.node.mem_id in self.slots) or not (table := table_of(row.node)):
            return cells
        nodes, is_headed = cells_of(row.node), table.mem_id in self.headed and not is_header
        if is_headed and len(nodes) < self.widths[table.mem_id]:
            self.notice_merged(row.node)
        slots = self.slots.get(row.node.mem_id)
        width = len(slots or nodes)
        if is_header or len(cells) == len(nodes):
            self.widths[table.mem_id] = width
            if is_header and len(cells) > 1:
                self.headed.add(table.mem_id)
            if len(cells) == width and not slots:
                return cells
        found = self._by_column(row, cells, slots or [*nodes], repeats=is_headed)
        if self.widths.get(table.mem_id) != width:  # its empty cells only make space
            return list(filter(None, found))
        last = max(at for at, line in enumerate(found) if line)
        return [line or Line("", "td") for line in found[: last + 1]]

    def _by_column(self, row: Box, cells: list[Line], slots: Slots, *, repeats: bool) -> list[Line | None]:
        own = {box.node.mem_id: line for box, line in zip(row.children, cells, strict=True)}
        keys = [cell.mem_id for cell in slots if cell]
        self.lines |= {
            key: replace(one, markup=None) for key, one in own.items() if len(one.text) <= REPEATED_CHARACTERS
        }
        if len({key for key in keys if key in own or key in self.lines}) < 2:  # a title across the table
            return [*cells]
        found = [own.pop(key, None) or self.lines.get(key) for key in (keys if repeats else dict.fromkeys(keys))]
        return [*found, *own.values()]


def _joined(lines: list[Line], separator: str, tag: str) -> Line:
    linked = sum([line.linked * len(line.text) for line in lines]) / sum([len(line.text) for line in lines])
    href = max(lines, key=lambda line: line.linked * len(line.text)).href if linked else ""
    text = " ".join(separator.join([line.text for line in lines]).split())
    markups = [line.markup for line in lines if line.markup]
    return Line(text, tag, linked, href=href, markup=joined(text, markups) if markups else None)


def mark_terms(lines: list[Line]) -> None:
    """Make options and glossary terms headings, even with no anchor. A label such as "Returns" is left alone."""
    terms = [line for line in lines if line.tag == "dt" and not line.level]
    repeats = Counter([line.text for line in terms])
    for line in terms:
        if (
            line.linked < 0.5
            and len(line.text) < TERM_CHARACTERS
            and repeats[line.text] == 1
            and line.text[-1] not in ":："
        ):
            line.level = TERM_LEVEL
