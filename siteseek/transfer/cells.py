"""CSV that a spreadsheet shows and never runs."""

from __future__ import annotations

import csv
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import IO

_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")


def write_csv(out: IO[str], names: Sequence[str], rows: Iterable[Mapping[str, object]]) -> int:
    """Returns the number of rows."""
    writer, count = csv.writer(out), 0
    writer.writerow(map(_cell, names))
    for count, row in enumerate(rows, 1):  # noqa: B007
        writer.writerow([_cell(row.get(name)) for name in names])
    return count


def _cell(value: object) -> object:
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False)
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value
