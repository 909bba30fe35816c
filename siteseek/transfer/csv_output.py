"""CSV output, with cells escaped so that a spreadsheet does not run them as formulas."""

from __future__ import annotations

import csv
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from types import SimpleNamespace
from typing import Protocol

_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")


class Sink(Protocol):
    def write(self, data: bytes, /) -> object: ...


def write_csv(out: Sink, names: Sequence[str], rows: Iterable[Mapping[str, object]]) -> int:
    """In UTF-8. Returns the number of rows."""
    writer, count = csv.writer(SimpleNamespace(write=lambda line: out.write(line.encode()))), 0
    writer.writerow(map(_cell, names))
    for row in rows:
        writer.writerow([_cell(row.get(name)) for name in names])
        count += 1
    return count


def _cell(value: object) -> object:
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False)
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value
