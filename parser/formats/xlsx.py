"""Excel workbooks, through openpyxl: a heading for each sheet and a line for each row."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime
from typing import Any

from openpyxl import load_workbook

from siteseek.parser.formats.common import build_page, table_row
from siteseek.parser.formats.office import unpack
from siteseek.parser.page import Block, Page


def read(content: bytes) -> Page:
    file, about = unpack(content)
    with (
        warnings.catch_warnings(action="ignore"),  # of features that openpyxl would lose on saving
        closing(load_workbook(file, read_only=True, data_only=True, keep_links=False)) as workbook,
    ):
        return build_page(about, _blocks(workbook))


def _blocks(workbook: Any) -> Iterator[Block]:
    for sheet in workbook.worksheets:
        yield Block(sheet.title, 1)
        sheet.reset_dimensions()  # some programs declare too few cells, and others all 17 billion
        for row in sheet.iter_rows(values_only=True):
            yield table_row([_shown(value) for value in row if value is not None])


def _shown(value: object) -> str:
    if isinstance(value, datetime):
        return str(value).removesuffix(" 00:00:00")
    return f"{value:.15g}" if isinstance(value, float) else str(value)
