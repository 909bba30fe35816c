"""Paragraphs, headings, listings and tables, inside the lists and quotations that hold them."""

from __future__ import annotations

import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from siteseek.parser.html.layout import CELL_SEPARATOR
from siteseek.parser.html.tables import REPEATED_CHARACTERS
from siteseek.parser.markdown.inline import backticks_around, line_of
from siteseek.parser.markup import Cell, Container, Item, Passage, Run, Table
from siteseek.parser.page import Block, Page

PADDED_COLUMNS = 40  # rows are padded up to this width, so that one wide row cannot swell all the others

_BLOCK_START = re.compile(r"^(?:\d+(?=[.)](?: |$))|(?=#{1,6}(?: |$)|\+(?: |$)|-(?: |$)|[>|]|[-=:| ]+$))")
_CELL_BAR = re.compile(r"(?<!\S)\|(?!\S)")  # the bars around an empty cell share their space
_HEADING_END = re.compile(r"(?<![^ ])(?=#+$)")


class _Leaf(NamedTuple):
    lines: list[str]
    containers: tuple[Container, ...]
    is_paragraph: bool = False


def as_paragraph(line: str) -> str:
    """Escapes a start that would open a heading, a list or another block."""
    return _BLOCK_START.sub(r"\g<0>\\", line)


def markdown_of(page: Page, start: int = 0, end: int | None = None) -> str:
    """The main text as Markdown. With `start` and `end`, only the blocks that begin in that range of `page.text`."""
    blocks, at = [], 0
    for block in page.main_blocks:
        if block.text and start <= at and (end is None or at < end):
            blocks.append(block)
        at += len(block.text) + 1
    if page.title and start == 0 and not (blocks and blocks[0].level):
        blocks.insert(0, Block(page.title, 1))
    return "\n".join(_nested(_leaves(blocks))) + "\n"


def _leaves(blocks: list[Block]) -> Iterator[_Leaf]:
    for table, group in groupby(_passages(blocks), lambda pair: pair[1].cell and pair[1].cell.table):
        if table:
            yield _table(table, [passage for _, passage in group])
            continue
        for block, passage in group:
            if block.form == "listing" and not passage.is_picture:
                fence = backticks_around(block.text, 3)
                yield _Leaf([fence + passage.language, *re.split(r"\r\n?|\n", block.text), fence], passage.containers)
            elif not (line := line_of(passage.runs)):
                continue
            elif block.level and not passage.is_picture:
                heading = "#" * min(max(block.level, 1), 6) + " " + _HEADING_END.sub(r"\\", line)
                yield _Leaf([heading], passage.containers)
            else:
                yield _Leaf([as_paragraph(line)], passage.containers, is_paragraph=True)


def _passages(blocks: list[Block]) -> Iterator[tuple[Block, Passage]]:
    shown: set[Passage] = set()  # a picture belongs to the blocks on both sides, but is shown once
    for are_plain_rows, group in groupby(blocks, lambda block: block.form == "row" and not block.markup):
        table = Table()
        for number, block in enumerate(group):
            if are_plain_rows:
                texts = enumerate(_CELL_BAR.split(block.text))
                passages = [Passage([Run(text)], cell=Cell(table, [(number, column)])) for column, text in texts]
            else:
                passages = [passage for passage in _passages_of(block) if passage not in shown]
                shown.update(passages)
            yield from ((block, passage) for passage in passages)


def _passages_of(block: Block) -> list[Passage]:
    if not block.markup:
        return [Passage([Run(block.text)])]
    passages = block.markup.passages
    first, *later = [one for one in passages if not one.is_picture]
    if first.cell or not (later or block.markup.text != block.text):
        return passages
    runs = [Run(block.text)]  # if a counter was cut out of it
    if block.markup.text == block.text:  # a heading of several lines, or a row that only lays out the page
        gap = Run(" " if block.level else CELL_SEPARATOR)
        runs = [*first.runs, *(run for one in later for run in (gap, *one.runs))]
    whole = Passage(runs, first.containers)
    return [whole if one is first else one for one in passages if one is first or one.is_picture]


def _table(table: Table, passages: list[Passage]) -> _Leaf:
    """The table in Markdown, which has no merged cells: a short one is repeated in each slot that it covers."""
    cells: dict[Cell, list[Passage]] = defaultdict(list)
    for passage in passages:
        if passage.cell:
            cells[passage.cell].append(passage)
    rows: dict[int, dict[int, str]] = {cell.slots[0][0]: {} for cell in cells}
    columns = sorted({cell.slots[0][1] for cell in cells})
    for cell, held in cells.items():
        text = "<br>".join(filter(None, [line_of(one.runs) for one in held])).replace("|", "\\|")
        is_short = sum([len(run.text) for one in held for run in one.runs]) <= REPEATED_CHARACTERS
        is_caption = cell.slots[0][1] <= columns[0] and cell.slots[-1][1] >= columns[-1]
        for row, column in cell.slots if is_short and not is_caption else cell.slots[:1]:
            if row in rows:
                rows[row][column] = text

    def line(texts: dict[int, str], least: int) -> str:
        width = max(least, bisect(columns, max(texts, default=-1)))
        return f"| {' | '.join([texts.get(column, '') for column in columns[:width]])} |"

    head = rows.pop(0, {}) if table.has_header else {}
    lines = [line(head, len(columns)), line(dict.fromkeys(columns, "---"), 0)]
    return _Leaf([*lines, *(line(rows[number], PADDED_COLUMNS) for number in sorted(rows))], passages[0].containers)


def _nested(leaves: Iterable[_Leaf]) -> Iterator[str]:
    before: _Leaf | None = None
    signs: list[str] = []  # the marker that opened each of its containers
    for leaf in leaves:
        open_ones = before.containers if before else ()
        depth = sum(a is b for a, b in zip(open_ones, leaf.containers, strict=False))
        entered = leaf.containers[depth:]
        if before and not (before.is_paragraph and entered and _follows_closely(entered[0], open_ones, depth)):
            yield _indent(signs[:depth]).rstrip()
        left = (open_ones[depth], signs[depth]) if depth < len(open_ones) else None
        signs[depth:] = [_sign(one, None if number else left) for number, one in enumerate(entered)]
        first, *rest = leaf.lines
        if leaf.is_paragraph and entered and isinstance(item := entered[-1], Item) and item.is_done is not None:
            first = f"[{'x' if item.is_done else ' '}] {first}"
        yield _indent(signs[:depth]) + "".join(signs[depth:]) + first
        indent = _indent(signs)
        yield from (indent + line if line else indent.rstrip() for line in rest)
        before = leaf


def _follows_closely(entered: Container, open_ones: tuple[Container, ...], depth: int) -> bool:
    """Whether `entered` needs no blank line before it: it is a list's next item, or opens a list inside an item."""
    if not (isinstance(entered, Item) and open_ones and isinstance(other := open_ones[: depth + 1][-1], Item)):
        return False
    if depth == len(open_ones):
        return entered.number in (None, 1)  # no other number may interrupt a paragraph
    return entered.siblings == other.siblings and (entered.number is None or entered.number - 1 == other.number)


def _sign(container: Container, left: tuple[Container, str] | None) -> str:
    """The marker that opens a container. `left` is the one that just ended at the same depth, with its marker."""
    if not isinstance(container, Item):
        return "> "
    if container.number is None:
        return "- "
    mark = "."
    if left and isinstance(other := left[0], Item) and other.number is not None:
        # Renderers number items from a list's first number, so a jump needs a new list. Changing the mark starts one.
        mark = left[1][-2] if container.number == other.number + 1 else ")" if "." in left[1] else "."
    return f"{container.number}{mark} "


def _indent(signs: list[str]) -> str:
    return "".join([sign if sign == "> " else " " * len(sign) for sign in signs])
