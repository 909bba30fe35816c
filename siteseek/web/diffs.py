"""A unified diff for display: within a changed paragraph, the words that changed are marked."""

from __future__ import annotations

import re
from difflib import SequenceMatcher
from itertools import accumulate, groupby, pairwise
from typing import NamedTuple

from siteseek.searcher.results import Span

MAX_LINES = 80
MAX_COMPARED_WORDS = 1000  # comparing takes quadratic time at worst
MIN_SIMILARITY = 0.4  # below this it is another paragraph, and marks would be noise

_WORDS = re.compile(r"[A-Za-zÀ-ӿ0-9_]+|.", re.S).findall  # each Chinese character is one


class Line(NamedTuple):
    sign: str  # "+", "-", " ", or "@" for a gap
    text: str
    spans: list[Span]


def lines(diff: str, offset: int = 0) -> tuple[list[Line], int]:
    """Some lines, and how many more follow."""
    every = diff.split("\n")[1 + offset :]
    shown = [Line(line[0], line[1:], []) for line in every[:MAX_LINES]]
    blocks = [list(block) for _, block in groupby(shown, lambda line: line.sign)]
    for removed, added in pairwise(blocks):
        if (removed[0].sign, added[0].sign) == ("-", "+"):
            for old, new in zip(removed, added, strict=False):
                _mark(old, new)
    return shown, len(every) - len(shown)


def _mark(old: Line, new: Line) -> None:
    words = _WORDS(old.text), _WORDS(new.text)
    if max(map(len, words)) > MAX_COMPARED_WORDS:
        return
    matcher = SequenceMatcher(None, *words)
    if matcher.ratio() < MIN_SIMILARITY:
        return
    old_starts, new_starts = ([0, *accumulate(map(len, side))] for side in words)
    for tag, old_begin, old_end, new_begin, new_end in matcher.get_opcodes():
        if tag in ("replace", "delete"):
            old.spans.append((old_starts[old_begin], old_starts[old_end]))
        if tag in ("replace", "insert"):
            new.spans.append((new_starts[new_begin], new_starts[new_end]))
