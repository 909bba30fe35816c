"""The columns that a table's cells stand in, once merged cells are counted."""

from __future__ import annotations

from selectolax.lexbor import LexborNode

SLOTS_PER_CELL = 10  # spans past this are ignored, or a few bytes could ask for millions of slots
REPEATED_CHARACTERS = 80  # a longer merged cell is prose, and is not repeated in the rows that it spans

Slots = list[LexborNode | None]


def grid_of(table: LexborNode) -> list[tuple[LexborNode, Slots]]:
    """Each row with the cell in each of its columns. A merged cell is in all the slots that it covers."""
    groups = [[(row, cells_of(row)) for row in group.iter() if row.tag == "tr"] for group in table.iter()]
    spare = SLOTS_PER_CELL * sum([len(cells) for rows in groups for _, cells in rows])
    grid = []
    for rows in groups:  # no cell reaches out of its <thead> or <tbody>
        taken: list[dict[int, LexborNode]] = [{} for _ in rows]
        for number, (row, cells) in enumerate(rows):
            column = 0
            for cell in cells:
                while column in taken[number]:
                    column += 1
                left = len(rows) - number
                height, width = min(_span(cell, "rowspan") or left, left), _span(cell, "colspan") or 1
                if (cost := height * (width + column) - column - 1) > spare:
                    height, width, cost = 1, 1, 0
                spare -= cost
                for slots in taken[number : number + height]:
                    slots.update(dict.fromkeys(range(column, column + width), cell))
            grid.append((row, [taken[number].get(column) for column in range(max(taken[number], default=-1) + 1)]))
    return grid


def cells_of(row: LexborNode) -> list[LexborNode]:
    return [cell for cell in row.iter() if cell.tag in ("td", "th")]


def table_of(row: LexborNode) -> LexborNode | None:
    return row.parent and row.parent.parent


def _span(cell: LexborNode, name: str) -> int:
    value = (cell.attributes.get(name) or "").strip()
    return int(value) if value.isdecimal() and len(value) < 6 else 1
