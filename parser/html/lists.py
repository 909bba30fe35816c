"""Lists of articles: a page that is one, and a "latest news" box on a page that is not.

An entry is a linked headline that has a date beside it, or whose address has a serial number. The entries of a
manual's table of contents have neither, so it keeps its text.
"""

from __future__ import annotations

import re
from itertools import pairwise

from siteseek.parser.html.dates import has_byline
from siteseek.parser.html.layout import Line
from siteseek.parser.html.metadata import Metadata

LEAST_ENTRIES = 5  # unless all are dated
LEAST_BOX_ENTRIES = 3
HEADLINE_BYTES = range(15, 400)
DATE_CHARACTERS = 30  # a line with a date and little else
OWN_PROSE_BYTES = 300
SUMMARY_FACTOR = 3  # prose so many times longer than the entries' summaries is the page's own

_DATE = re.compile(
    r"(?<![\d.])(?:(?:19|20)\d\d[-/.年] ?\d\d?|[01]\d[-/][0-3]\d(?!\d)|\d\d?月\d\d?日)"
    r"|\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.? \d",
    re.IGNORECASE,
)
_SERIAL = re.compile(r"^[^#]*(?:\d{4}|/\d+(?:\.\w+|/)?$|id=\d)|^\d+\.\w+$|^javascript:.*\d", re.IGNORECASE)
_FILE = re.compile(r"\.(?:pdf|docx?|xlsx?|pptx?|wps|ofd|zip|rar)\b|^附件", re.IGNORECASE)
_SENTENCE = re.compile(r"[。！？]|\w[.!?]$")
_BOX_LABEL = re.compile(
    r"\W*(?:(?:最新|最近|热门|热点|相关|推荐|本周|今日|图片|点击|阅读)\w{,4}"
    r"|(?:latest|recent|popular|related|trending|most read|top|more)(?: \w+)?)\W*",
    re.IGNORECASE,
)
_ARTICLE_TYPES = ("NewsArticle", "Article", "BlogPosting")


def is_list(lines: list[Line], headline: Line | None) -> bool:
    """`lines` are the page without its chrome."""
    entries = _entries(lines)
    if not entries:
        return False
    start = next((n + 1 for n, line in enumerate(lines) if line is headline), 0)
    opening = lines[start : next((n for n in entries if n >= start), len(lines))]
    has_sentence = any(_SENTENCE.search(line.text) for line in opening)
    if has_byline([line.text for line in opening]) or (has_sentence and any(_is_date(line) for line in opening[:2])):
        return False
    gaps = sorted(_prose_bytes(lines[a + 1 : b]) for a, b in pairwise([-1, *entries, len(lines)]))
    if gaps[-1] > max(OWN_PROSE_BYTES, SUMMARY_FACTOR * gaps[len(gaps) // 2 - (len(gaps) < 4)]):
        return False
    return len(entries) >= LEAST_ENTRIES or (not has_sentence and all(_is_dated(lines, n) for n in entries))


def introduction(lines: list[Line]) -> list[Line]:
    """What a list says before its first link, which does not roll."""
    opening = lines[: _entries(lines)[0]]
    return [line for line in opening if not line.href and not _DATE.search(line.text) and not line.text.isdigit()]


def without_boxes(lines: list[Line]) -> list[Line]:
    """Drops each run of headlines that has a label such as "Latest", or dates."""
    kept: list[Line] = []
    start = 0
    while start < len(lines):
        end = start
        while end < len(lines) and (_is_headline(lines[end]) or (end > start and _is_date(lines[end]))):
            end += 1
        links = [n for n in range(start, end) if lines[n].href]
        is_labelled = len(links) >= LEAST_BOX_ENTRIES and bool(kept and _BOX_LABEL.fullmatch(kept[-1].text))
        is_dated = len(links) >= LEAST_BOX_ENTRIES and all(_is_dated(lines, n) for n in links)
        if is_labelled:
            kept.pop()
        elif not is_dated or any(is_attachment(lines[n]) for n in links):
            kept += lines[start : max(end, start + 1)]
        start = max(end, start + 1)
    return kept or lines


def is_attachment(line: Line) -> bool:
    return bool(line.href and (_FILE.search(line.text) or _FILE.search(line.href)))


def may_be_list(lines: list[Line], metadata: Metadata) -> bool:
    """A quick test on all of a page's lines, which most articles fail."""
    if metadata.first("articletitle", "article:published_time"):
        return False
    return not any(item.get("@type") in _ARTICLE_TYPES for item in metadata.items) and bool(_entries(lines))


def _entries(lines: list[Line]) -> list[int]:
    return [n for n, one in enumerate(lines) if _is_headline(one) and (_SERIAL.search(one.href) or _is_dated(lines, n))]


def _is_headline(line: Line) -> bool:
    if line.linked < 0.3 or not line.href or line.href.startswith(("#", "mailto:")):
        return False
    return int(len(line.text.encode()) * line.linked) in HEADLINE_BYTES or (line.linked < 1 and _is_date(line))


def _is_date(line: Line) -> bool:
    return len(line.text) <= DATE_CHARACTERS and bool(_DATE.search(line.text))


def _is_dated(lines: list[Line], n: int) -> bool:
    beside = (line for line in lines[max(n - 1, 0) : n + 2] if not line.href)
    return bool(_DATE.search(lines[n].text)) or any(map(_is_date, beside))


def _prose_bytes(lines: list[Line]) -> int:
    return sum(len(line.text.encode()) for line in lines if line.linked < 0.5 and len(line.text) > DATE_CHARACTERS)
