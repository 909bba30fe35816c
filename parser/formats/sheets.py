"""What all spreadsheets share: a line for each row, with its merged cells filled in."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from siteseek.parser.formats.common import clean
from siteseek.parser.html.layout import CELL_SEPARATOR
from siteseek.parser.html.markup import current_reader
from siteseek.parser.html.tables import REPEATED_CHARACTERS
from siteseek.parser.markup import Cell, Markup, Passage, Run, Table
from siteseek.parser.page import Block

PADDED_COLUMNS = 40  # further empty cells are left out, or a wide and sparse sheet would be mostly separators

Row = tuple[int, dict[int, str]]  # its number, and its texts by column


class Merge(NamedTuple):
    """The first row and column of a merged cell, and its last row."""

    row: int
    column: int
    last_row: int


def sheet_blocks(name: str, rows: Iterable[Row], merges: Iterable[Merge] = ()) -> Iterator[Block]:
    """The sheet's name, and a block for each row.

    As on a web page, a short cell that spans rows is repeated in each, since their values make no sense without it.
    """
    yield Block(name, 1)
    last_rows = {(merge.row, merge.column): merge.last_row for merge in merges if merge.last_row > merge.row}
    spanning: dict[int, tuple[int, str]] = {}  # by column: the last row, and the text
    table, table_rows = Table(), 0
    header: list[int] = []  # the columns of the first row that has several cells
    for number, texts in rows:
        if not (own := {column: cleaned for column, text in texts.items() if (cleaned := clean(text))}):
            continue
        spanning = {column: one for column, one in spanning.items() if one[0] >= number}
        cells = dict(sorted((own | {column: text for column, (_, text) in spanning.items()}).items()))
        for column, text in own.items() if last_rows else ():
            if (number, column) in last_rows and len(text) <= REPEATED_CHARACTERS:
                spanning[column] = last_rows[number, column], text
        header = header or (list(cells)[:PADDED_COLUMNS] if len(cells) > 1 else [])
        block = _row_block(cells, header)
        if current_reader.get() and (table_rows or len(cells) > 1):  # a title above the table is no row of it
            passages = [Passage([Run(text)], cell=Cell(table, [(table_rows, at)])) for at, text in cells.items()]
            block, table_rows = block._replace(markup=Markup(block.text, passages)), table_rows + 1
        yield block


def _row_block(cells: dict[int, str], header: list[int]) -> Block:
    """An empty cell under the header keeps its place, or a value that moves to another column would read the same."""
    last = max(cells)
    if len(cells) == 1:
        return Block(cells[last])
    columns = sorted({*cells, *(column for column in header if column < last)})
    return Block(CELL_SEPARATOR.join([cells.get(column, "") for column in columns]), form="row")
