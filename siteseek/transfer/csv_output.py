"""CSV output, with cells escaped so that a spreadsheet does not run them as formulas."""

from __future__ import annotations

import codecs
import csv
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from types import SimpleNamespace
from typing import Protocol

EXCEL_CELL_UNITS = 32_767  # of UTF-16
_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")


class Sink(Protocol):
    def write(self, data: bytes, /) -> object: ...


def write_csv(out: Sink, names: Sequence[str], rows: Iterable[Mapping[str, object]], *, for_excel: bool = False) -> int:
    """Write UTF-8 CSV, and return the number of rows.

    `for_excel` adds a byte order mark, and cuts long cells, at which Excel would otherwise split the row.
    """
    writer, count = csv.writer(SimpleNamespace(write=lambda line: out.write(line.encode()))), 0
    if for_excel:
        out.write(codecs.BOM_UTF8)
    writer.writerow(map(_cell, names))
    for row in rows:
        cells = [_cell(row.get(name)) for name in names]
        writer.writerow(map(_cut, cells) if for_excel else cells)
        count += 1
    return count


def _cut(cell: object) -> object:
    if not isinstance(cell, str) or len(units := cell.encode("utf-16-le")) <= 2 * EXCEL_CELL_UNITS:
        return cell
    return units[: 2 * (EXCEL_CELL_UNITS - 1)].decode("utf-16-le", "ignore") + "…"


def _cell(value: object) -> object:
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False)
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value
