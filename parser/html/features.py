"""A page's lines and boxes as numbers, for the model that tells main text from the rest.

Python touches each line and box once, and numpy does the rest. Sizes are in bytes, since a Han character says about as
much as three letters. A change here calls for new weights: see benchmarks/train_main_text.py.
"""

from __future__ import annotations

import re
from collections import Counter
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from siteseek.parser.html import hints
from siteseek.parser.html.heuristics import Heuristics
from siteseek.parser.html.layout import Box, Layout, Line
from siteseek.parser.html.metadata import Metadata
from siteseek.parser.html.phrases import is_notice, is_trailer

Array = np.ndarray[Any, Any]

LEVELS = 4  # of the boxes around a line that it is compared with
OPENING_CHARACTERS = 40  # the words of a line's start say what it is, and the rest only what it is about
SHORT_BYTES = 200

_FLAGS = np.array(
    [
        hints.CHROME,
        hints.COMMENTS,
        hints.ASIDE,
        hints.HIDDEN,
        hints.CONTENT,
        hints.LANDMARK,
        hints.BREADCRUMB,
        hints.BESIDE,
    ]
)
_TEXT_WORD = re.compile(r"[a-z]+|[\u4e00-\u9fff]{2}|[©$£€¥%|:：@?？]")
_NAME_WORD = re.compile(r"[A-Z]?[a-z]{2,}")
_URL_WORD = re.compile(r"[a-z]{3,}")
_DATE = re.compile(r"(?:19|20)\d\d|\d:\d\d")
_PAUSE = re.compile(r"[,.!?] |[，。！？；]")
_SENTENCE_ENDS = frozenset('.!?。！？…"”’)）')
_DIGITS, _CAPITALS = b"0123456789", bytes(range(ord("A"), ord("Z") + 1))


class Features(NamedTuple):
    """The model's inputs for one page. Boxes that hold the same lines count as one, and box 0 is the page."""

    lines: Array  # [line, number]
    boxes: Array  # [box, number]
    line_words: list[list[str]]
    box_words: list[list[str]]  # their tags and the words of their names; the page has its types and its URL's words
    spans: Array  # [box, 2]: its first line, and the one after its last
    around: Array  # [level, line]: the boxes around the line, from the inside out
    styles: Array  # [line]: equal for lines in boxes of the same tags and classes
    sizes: Array  # [line]


def features_of(layout: Layout, metadata: Metadata, url: str, headline: int | None, heuristics: Heuristics) -> Features:
    """The features of a page, which must have at least one line."""
    count = len(layout.lines)
    spans, parents, box_hints, box_words, box_styles = _boxes(layout.boxes[-1])
    box_words[0] += _page_words(metadata, url)
    inner = np.zeros(count, int)
    for number, (start, end) in enumerate(spans.tolist()):  # parents come first
        inner[start:end] = number
    around = [inner]
    while len(around) < LEVELS:
        around.append(parents[around[-1]])

    repeats = Counter([line.text for line in layout.lines])
    shapes = np.array([_shape(line, repeats[line.text]) for line in layout.lines], float)
    firsts = {line.text: number for number, line in reversed(list(enumerate(layout.lines)))}
    is_copy = np.array([firsts[line.text] for line in layout.lines]) < np.arange(count)
    line_words = [_TEXT_WORD.findall(line.text[:OPENING_CHARACTERS].lower()) for line in layout.lines]
    subject, summary = _subject(metadata)
    on_subject = np.array([len(subject.intersection(words)) for words in line_words])
    is_summary = [len(line.text) > 25 and line.text[:25] in summary for line in layout.lines]
    sizes, linked, pauses, digits, capitals, line_hints = shapes[:, :6].T
    prose = np.maximum(sizes * (1 - linked) - 20, 0)  # a label or a menu's item has none
    prose_before = np.concatenate([[0], prose.cumsum()]) / (prose.sum() + 1)
    places, top = np.arange(count), -1 if headline is None else headline
    said = np.zeros((5, count))
    said[0, heuristics.outside_chrome] = said[1, heuristics.in_core] = said[2, heuristics.in_article] = 1
    said[3], said[4] = heuristics.is_article, heuristics.is_thread
    lines = np.column_stack(
        [
            *(np.log1p(sizes) / 3, np.log1p(prose) / 3, linked, linked > 0.9, linked == 0, np.log1p(pauses)),
            *(digits / sizes, capitals / sizes, shapes[:, 6:], line_hints.astype(int)[:, None] & _FLAGS > 0),
            *(places / count, prose_before[:-1], places == top, places < top, np.full(count, headline is None)),
            *(np.log1p(np.abs(places - top)) / 3, is_copy, np.log1p(on_subject), is_summary),
            np.log1p(np.abs(prose_before[:-1] - prose_before[max(top, 0)]) * prose.sum()) / 6,
            *(*said, said[2] * said[3]),
        ]
    )
    starts, ends = spans.T
    totals = np.vstack([np.zeros(3), np.column_stack([sizes, sizes * linked, prose]).cumsum(0)])
    box_sizes, box_linked, box_prose = (totals[ends] - totals[starts]).T
    share = prose_before[ends] - prose_before[starts]
    boxes = np.column_stack(
        [
            *(np.log1p(box_sizes) / 6, np.log(ends - starts) / 3, np.log1p(box_sizes / (ends - starts)) / 3),
            *(box_linked / (box_sizes + 1), box_prose / (box_sizes + 1), share, box_prose / (box_prose[parents] + 1)),
            *((starts <= top) & (top < ends), np.log1p(np.bincount(parents, minlength=len(parents))) / 2),
            np.log(np.bincount(box_styles)[box_styles]) / 2,
            box_hints[:, None] & _FLAGS > 0,
        ]
    )
    for line, words in zip(layout.lines, line_words, strict=True):
        words.append(f"<{line.tag}>")
    return Features(lines, boxes, line_words, box_words, spans, np.array(around), box_styles[inner], sizes)


def _subject(metadata: Metadata) -> tuple[set[str], str]:
    """The title's longer words, and the texts in which the page sums itself up."""
    words = {word for word in _TEXT_WORD.findall(metadata.title.lower()) if len(word.encode()) > 3}
    stated = [item.get(key) for item in metadata.items[:20] for key in ("description", "articleBody", "text")]
    texts = [metadata.first("description"), metadata.first("og:description"), *stated]
    return words, " ".join(text[:2000] for text in texts if isinstance(text, str))


def _shape(line: Line, repeats: int) -> tuple[float, ...]:
    text, encoded = line.text, line.text.encode()
    size, href = len(encoded) or 1, line.href
    is_short = size < SHORT_BYTES
    return (
        *(size, line.linked, len(_PAUSE.findall(text))),
        *(size - len(encoded.translate(None, _DIGITS)), size - len(encoded.translate(None, _CAPITALS)), line.hints),
        *(text[-1:] in _SENTENCE_ENDS, text.endswith((":", "：")), text.endswith(("...", "…", "…]"))),
        *(line.level > 0, line.level == 1, repeats > 1, repeats > 3, href.startswith("#"), href.startswith("http")),
        *(is_short and bool(_DATE.search(text)), is_short and is_notice(text), is_trailer(text)),
    )


def _boxes(page: Box) -> tuple[Array, Array, Array, list[list[str]], Array]:
    """The spans, parents, hints, words and styles of the boxes, with each parent before its children."""
    rows: list[tuple[int, int, int, int, int]] = []
    words: list[list[str]] = []
    styles: dict[tuple[int, str], int] = {}
    stack = [(page, 0, -1)]
    while stack:
        box, parent, style = stack.pop()
        its_hints, its_words = 0, list[str]()
        while True:
            attributes = box.node.attributes
            classes = attributes.get("class") or ""
            its_hints |= box.hints
            if box.tag != "body":  # its classes describe the page's state
                its_words += _name_words(box.tag, classes, attributes.get("id"), attributes.get("role"))
            if len(box.children) != 1 or box.children[0].end - box.children[0].start != box.end - box.start:
                break
            box = box.children[0]
        style = styles.setdefault((style, box.tag + classes.partition(" ")[0].rstrip("0123456789")), len(styles))
        stack += [(child, len(rows), style) for child in box.children]
        rows.append((box.start, box.end, parent, its_hints, style))
        words.append(its_words)
    table = np.array(rows)
    return table[:, :2], table[:, 2], table[:, 3], words, table[:, 4]


@lru_cache(maxsize=8192)
def _name_words(tag: str, *names: str | None) -> list[str]:
    words = _NAME_WORD.findall(" ".join(filter(None, names))[:200])
    return [f"<{tag}>", *(f".{word}" for word in dict.fromkeys(map(str.lower, words)))]


def _page_words(metadata: Metadata, url: str) -> list[str]:
    types = {kind for item in metadata.items if isinstance(kind := item.get("@type"), str)}
    software = metadata.first("generator").lower().partition(" ")[0]
    tags = [name for name in ("article:published_time", "author") if name in metadata.tags]
    words = [*sorted(types), metadata.first("og:type"), software, *tags, *_URL_WORD.findall(url.partition("//")[2])[:6]]
    return [f"/{word}" for word in words if word]
