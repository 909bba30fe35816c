"""Tables of comma-separated values, or with semicolons or tabs in place of commas."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Iterator
from io import StringIO
from itertools import islice

from siteseek.crawldb.markup import decode
from siteseek.parser.formats.common import MAX_CHARACTERS, build_page
from siteseek.parser.formats.sheets import sheet_blocks
from siteseek.parser.page import Page

DELIMITERS = "\t;,|"  # in a tie the first wins, since commas also stand in numbers and sentences
SAMPLE_ROWS = 200

_STATED_DELIMITER = re.compile(r'"?sep=([^\r\n"])"?[\r\n]+')  # Excel's convention


def read(content: bytes, content_type: str) -> Page:
    text = decode(content, content_type)[1]
    csv.field_size_limit(MAX_CHARACTERS)
    if stated := _STATED_DELIMITER.match(text):
        text, delimiter = text[stated.end() :], stated[1]
    else:
        delimiter = max(DELIMITERS, key=lambda one: _fit(text, one))
    rows = (dict(enumerate(row)) for row in _rows(text, delimiter))
    return build_page(Page(), sheet_blocks("", enumerate(rows)))


def _rows(text: str, delimiter: str) -> Iterator[list[str]]:
    return csv.reader(StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)


def _fit(text: str, delimiter: str) -> int:
    """How many sample rows the delimiter splits into the same number of fields.

    `csv.Sniffer` fails on a title above the table, and may choose a letter.
    """
    widths = Counter(len(row) for row in islice(_rows(text, delimiter), SAMPLE_ROWS) if len(row) > 1)
    return max(widths.values(), default=0)
