"""What a section is, for the index, the score and the link alike.

A section runs from its heading to the next heading of any level. What comes before the first is the page's opening.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import pairwise
from typing import Any, NamedTuple

from siteseek.indexer.text.tokenizer import MAX_FIELD_CHARACTERS

_has_word = re.compile(r"\w|[\u2600-\u27bf\U0001f1e6-\U0001faff]").search


class Section(NamedTuple):
    """An item of `pages.sections`."""

    start: int
    level: int
    heading: str
    anchor: str


def divide(text: str, items: Iterable[Any]) -> list[Section]:
    """The page's opening, then its sections.

    A heading at offset 0 belongs to the opening, and a heading without a word starts no section.
    """
    sections, end = [Section(0, 0, "", "")], min(len(text), MAX_FIELD_CHARACTERS)
    for section in map(Section._make, items):
        if not section.start:
            sections[0] = section
        elif sections[-1].start < section.start < end and _has_word(section.heading):
            sections.append(section)
    return sections


def texts_of(text: str, sections: list[Section]) -> list[str]:
    return [text[start:end] for start, end in pairwise([*(one.start for one in sections), MAX_FIELD_CHARACTERS])]
