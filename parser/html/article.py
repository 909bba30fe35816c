"""The lines that a page would have as a plain news article: its core, less bylines, teasers and trailers."""

from __future__ import annotations

import re

from siteseek.crawldb.media import ATTACHMENT_EXTENSION
from siteseek.parser.html.dates import parse_date
from siteseek.parser.html.hints import NOISE
from siteseek.parser.html.layout import Line
from siteseek.parser.html.phrases import is_call_to_action, is_notice, is_trailer

SHORT_BYTES = 200  # a longer line is prose, whatever it starts with
BYLINE_BYTES = 120
LABEL_BYTES = 40
LINKED_SHARE = 0.7
TAIL_SHARE = 0.25  # the largest share of the text that may be cut off after a trailer

_ATTACHMENT = re.compile(rf"附件|{ATTACHMENT_EXTENSION}\b", re.IGNORECASE)
_SENTENCE_END = re.compile(r"[.!?:。！？：…][\"'”’)）]*$")


def trim_article(lines: list[Line]) -> list[Line]:
    lines = [line for line in before_trailer(lines) if not _is_noise(line)]
    start = next((n for n, line in enumerate(lines) if not _is_lead_in(line)), 0)
    end = next((n for n in range(len(lines), start, -1) if not _is_tail(lines[n - 1])), len(lines))
    return lines[start:end]


def _is_byline(line: Line) -> bool:
    """Whether the line is a date with a few words, in either order of day and month."""
    return (
        _is_short(line, BYLINE_BYTES)
        and not _SENTENCE_END.search(line.text)
        and parse_date(line.text, "en-GB") is not None
    )


def _is_short(line: Line, limit: int = SHORT_BYTES) -> bool:
    return line.tag not in ("pre", "tr") and len(line.text.encode()) < limit


def before_trailer(lines: list[Line]) -> list[Line]:
    sizes = [len(line.text) * (1 - line.linked) for line in lines]
    allowance, end = TAIL_SHARE * sum(sizes), len(lines)
    for n in reversed(range(len(lines))):
        if allowance < 0:
            break
        if lines[n].tag != "pre" and is_trailer(lines[n].text):
            end = n
        allowance -= sizes[n]
    return lines[:end]


def _is_noise(line: Line) -> bool:
    if not _is_short(line):
        return False
    return bool(line.hints & NOISE or is_notice(line.text) or is_trailer(line.text) or _is_teaser(line))


def _is_teaser(line: Line) -> bool:
    """Whether the line is another story's headline, set between paragraphs. A list of links is the author's own."""
    return line.linked > 0.9 and line.tag != "li" and line.text.count(" ") >= 5


def _is_lead_in(line: Line) -> bool:
    return line.linked > LINKED_SHARE or _is_byline(line)


def _is_tail(line: Line) -> bool:
    if line.linked > LINKED_SHARE or line.level:
        return not _ATTACHMENT.search(line.text)
    if _is_short(line, 2 * SHORT_BYTES) and is_call_to_action(line.text):
        return True
    is_label = _is_short(line, LABEL_BYTES) and not _SENTENCE_END.search(line.text)
    return line.tag == "div" and (is_label or _is_byline(line))
