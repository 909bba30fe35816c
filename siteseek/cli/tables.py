"""Rows as a table, JSON or CSV. All three stream, so a list of any length takes little memory."""

from __future__ import annotations

import functools
import re
import shutil
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain, islice, zip_longest
from typing import Any, Literal

import click

from siteseek.cli.filters import NUMBER
from siteseek.cli.output import json_text, say
from siteseek.crawldb.wording import printable

Form = Literal["table", "json", "csv", "excel"]
Row = Mapping[str, Any]

ALL_ROWS = 10**9
MEASURED_ROWS = 200  # the columns are sized to these
GAP = "  "
NARROWEST_TEXT = 20
WIDEST_PADDING = 100

_WORD = re.compile(
    r"(?:(?:→ )?[^ \u2e80-\uffef]+|.)[，。、；：！？）]* ?"
)  # a line may break after any Chinese character


def row_options(function: Callable[..., None]) -> Callable[..., None]:
    """Adds --csv and --excel. The function gets `form` in place of `as_json`, and hands it to `print_rows`."""

    @click.option("--csv", "as_csv", is_flag=True, help="Print plain CSV in UTF-8, for programs.")
    @click.option("--excel", is_flag=True, help="Print CSV for Excel: marked as UTF-8, and with long cells cut.")
    @functools.wraps(function)
    def invoke(as_json: bool, as_csv: bool, excel: bool, **options: Any) -> None:
        if as_json and (as_csv or excel):
            raise click.UsageError("Choose one of --json, --csv and --excel.")
        function(form="json" if as_json else "excel" if excel else "csv" if as_csv else "table", **options)

    return invoke


def limit_option(things: str, default: int) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Adds --limit; put it below `row_options`. CSV has no place to say that rows are left out, so it has them all."""

    def decorate(function: Callable[..., None]) -> Callable[..., None]:
        text = f"{things} to show.  [default: {default}; all of them with --csv or --excel]"

        @click.option("--limit", type=NUMBER, help=text)
        @functools.wraps(function)
        def invoke(form: Form, limit: int | None, **options: Any) -> None:
            if limit is None:
                limit = ALL_ROWS if form in ("csv", "excel") else default
            function(form=form, limit=min(limit, ALL_ROWS), **options)

        return invoke

    return decorate


def print_rows(form: Form, names: Sequence[str], rows: Iterable[Row], *, if_none: str = "No rows.") -> None:
    """JSON has each row whole; the other forms have the columns named."""
    if form == "json":
        _print_json_list(rows)
    elif form != "table":
        from siteseek.transfer.csv_output import write_csv

        write_csv(DataOutput(), names, rows, for_excel=form == "excel")
    elif not print_table(names, rows):
        say(if_none)


class DataOutput:
    """Standard output for data: exact, unless it is a terminal, which could act on it."""

    def __init__(self) -> None:
        self._is_terminal, self.flush = sys.stdout.isatty(), sys.stdout.buffer.flush

    def write(self, data: bytes) -> None:
        if self._is_terminal:
            data = printable(data.decode(errors="replace").replace("\r\n", "\n")).encode()
        sys.stdout.buffer.write(data)


def _print_json_list(rows: Iterable[Row]) -> None:
    write, lead = sys.stdout.buffer.write, b"[\n  "
    for row in rows:
        write(lead + json_text(row).encode())
        lead = b",\n  "
    write(b"[]\n" if lead.startswith(b"[") else b"\n]\n")


def print_table(names: Sequence[str], rows: Iterable[Row], indent: str = "") -> bool:
    """Says whether there was a row. On a terminal long texts are cut to fit, but never a URL."""
    from rich.cells import cell_len

    rest = iter(rows)
    if not (first := list(islice(rest, MEASURED_ROWS))):
        return False
    columns = [[_text(row[name]) for row in first] for name in names]
    widths = [max(map(cell_len, [name, *cells])) for name, cells in zip(names, columns, strict=True)]
    is_number = [all(isinstance(row[name], int | float | None) for row in first) for name in names]
    is_prose = [any(" " in cell or not cell.isascii() for cell in cells) for cells in columns]
    room = shutil.get_terminal_size().columns - len(indent) if sys.stdout.isatty() else None
    fitted = widths if room is None else _fit(widths, is_prose, room)
    if fitted is None:
        _print_as_cards(names, chain(first, rest), indent)
        return True

    def line(cells: Iterable[str]) -> str:
        laid = (
            _lay(cell, min(width, WIDEST_PADDING) if room is None else width, right, cut and room is not None)
            for cell, width, right, cut in zip(cells, fitted, is_number, is_prose, strict=True)
        )
        return indent + GAP.join(laid).rstrip()

    click.secho(line(map(_text, names)), bold=True)
    for row in chain(first, rest):
        click.echo(line(_text(row[name]) for name in names))
    return True


def _fit(widths: list[int], may_shrink: list[bool], room: int) -> list[int] | None:
    """The widest texts give way first."""
    room -= len(GAP) * (len(widths) - 1)
    for cap in range(max(room, NARROWEST_TEXT), NARROWEST_TEXT - 1, -1):
        capped = [min(width, cap) if may else width for width, may in zip(widths, may_shrink, strict=True)]
        if sum(capped) <= room:
            return capped
    return None


def _lay(text: str, width: int, right: bool, cut: bool) -> str:
    from rich.cells import cell_len, set_cell_size

    if cut and cell_len(text[: width + 1]) > width:
        text = set_cell_size(text[: width + 1], width - 1) + "…"
    padding = " " * (width - cell_len(text))
    return padding + text if right else text + padding


def _print_as_cards(names: Sequence[str], rows: Iterable[Row], indent: str) -> None:
    for number, row in enumerate(rows):
        if number:
            say()
        print_facts({name: row[name] for name in names}, indent)


def print_facts(facts: Row, indent: str = "") -> None:
    """A name and its value on each line, or a list of values below each other. Empty ones are left out."""
    from rich.cells import cell_len

    lists = {name: value if isinstance(value, list) else [value] for name, value in facts.items()}
    shown = {_text(name): texts for name, values in lists.items() if any(texts := list(map(_text, values)))}
    width = max(map(cell_len, shown), default=0)
    for name, texts in shown.items():
        lines = [line for text in texts for line in _wrapped(text, len(indent + GAP) + width)]
        for label, line in zip_longest([name], lines, fillvalue=""):
            click.echo(indent + click.style(_lay(label, width, False, False), dim=True) + GAP + line)


def say_wrapped(text: str, indent: str = "") -> None:
    for line in _wrapped(_text(text), len(indent)):
        click.echo(indent + line)


def _wrapped(text: str, margin: int) -> list[str]:
    """Lines that fit a terminal. A URL stays in one piece, so that it can be clicked and copied."""
    from rich.cells import cell_len

    room, lines = shutil.get_terminal_size().columns - margin, [""]
    if not sys.stdout.isatty():
        return [text]
    for word in _WORD.findall(text):
        if lines[-1] and cell_len(lines[-1] + word.rstrip()) > room:
            lines.append("")
        lines[-1] += word
    return [line.rstrip() for line in lines]


def _text(value: object) -> str:
    return "" if value is None else printable(" ".join(str(value).split()))
