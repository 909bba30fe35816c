"""What all spreadsheets share: a line for each row, with its merged cells filled in."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from siteseek.parser.formats.common import clean, table_row
from siteseek.parser.html.markup import current_reader
from siteseek.parser.html.tables import REPEATED_CHARACTERS
from siteseek.parser.markup import Cell, Markup, Passage, Run, Table
from siteseek.parser.page import Block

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
    for number, texts in rows:
        if not (own := {column: cleaned for column, text in texts.items() if (cleaned := clean(text))}):
            continue
        spanning = {column: one for column, one in spanning.items() if one[0] >= number}
        cells = dict(sorted((own | {column: text for column, (_, text) in spanning.items()}).items()))
        for column, text in own.items() if last_rows else ():
            if (number, column) in last_rows and len(text) <= REPEATED_CHARACTERS:
                spanning[column] = last_rows[number, column], text
        block = table_row(cells.values())
        if current_reader.get() and (table_rows or len(cells) > 1):  # a title above the table is no row of it
            passages = [Passage([Run(text)], cell=Cell(table, [(table_rows, at)])) for at, text in cells.items()]
            block, table_rows = block._replace(markup=Markup(block.text, passages)), table_rows + 1
        yield block
