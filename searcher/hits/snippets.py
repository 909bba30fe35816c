"""A passage of a page, cut to fit."""

from __future__ import annotations

import re
from unicodedata import east_asian_width

from siteseek.indexer.text.folding import CharacterTable

COLUMNS = 200  # a Chinese character takes two
LEAD_COLUMNS = 60  # at most this much comes before the match
STUB_CHARACTERS = 8
ELLIPSIS = "…"

_SENTENCE_END = re.compile(r"\n|[.!?] |[。！？；]")
_LAST_STOP = re.compile(r"(?<=[a-z\d)][a-z)])[.!?](?= |$)|[。！？][」”）]?")
# A character for each column. The bar is in the last column that a character takes.
_COLUMNS_OF = CharacterTable(lambda character: " |" if east_asian_width(character) in ("W", "F") else "|")


def passage_at(text: str, earliest: int, at: int) -> str:
    """From the start of the sentence at `at` if that is near, for as much as fits, and not cut in a word."""
    lead = text[max(earliest, at - LEAD_COLUMNS) : at]
    lead = lead[len(lead) - _characters_that_fit(lead[::-1], LEAD_COLUMNS) :]
    begin = at - len(lead)
    is_cut = begin > earliest
    if ends := [match.end() for match in _SENTENCE_END.finditer(lead)]:
        begin, is_cut = begin + ends[-1], False
    elif is_cut and lead[:1].isascii():
        begin += lead.find(" ") + 1
    rest = " ".join(text[begin : begin + 2 * COLUMNS].split())
    passage = rest[: _characters_that_fit(rest, COLUMNS)]
    if len(passage) < len(rest) or begin + 2 * COLUMNS < len(text):
        space = passage.rfind(" ", -30)
        passage = passage[:space] if space > 0 and passage[space:].isascii() else passage
        # The first word or two of another sentence would tell nothing.
        stop = _LAST_STOP.search(passage, len(passage) - STUB_CHARACTERS)
        passage = passage[: stop.end()] if stop else passage.rstrip(" ,，、「“（(") + ELLIPSIS
    return ELLIPSIS + passage if is_cut else passage


def with_label(label: str, at: int, passage: str) -> str:
    """A passage behind a label that matched at `at`, cut to fit together."""
    shown = passage_at(label, 0, at)
    return passage_at(f"{shown} · {passage}", 0, 0) if passage and passage != shown else shown


def _characters_that_fit(text: str, columns: int) -> int:
    """How many of the first characters fit in so many columns."""
    if text.isascii():
        return min(len(text), columns)
    return text[:columns].translate(_COLUMNS_OF).count("|", 0, columns)
