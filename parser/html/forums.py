"""The posts of a forum thread, or a question and its answers.

Posts share their markup, and so do the names, ranks and buttons between them. Lines are grouped by the
nearest class around them, and a group stays if it is written in sentences. That keeps a reply of one word,
which no measure of the line alone could tell from a button.
"""

from __future__ import annotations

import re
from collections import defaultdict

from siteseek.parser.html.density import find_core, outside_noise
from siteseek.parser.html.hints import ASIDE, BESIDE, CHROME, COMMENTS, HIDDEN
from siteseek.parser.html.layout import Layout, Line
from siteseek.parser.html.metadata import Metadata
from siteseek.parser.html.trimming import is_byline

SENTENCE_SHARE = 0.25  # of a group's characters

_NOISE = CHROME | BESIDE | HIDDEN
_URL = re.compile(
    r"[/.](?:forums?|\w*bbs|(?:view|show)?(?:thread|topic)s?|questions?|discussions?|comments|faq)"
    r"(?![a-z]|-[a-z])"
)
_TYPES = ("DiscussionForumPosting", "QAPage")
_SOFTWARE = re.compile(r"discuz|discourse|phpbb|phpwind|vbulletin", re.IGNORECASE)
_SENTENCE = re.compile(r"[，。！？]|\w[,.!?](?:\s|$)|[^\d|]{50}|[\u4e00-\u9fff]{12}")
_LEGAL = re.compile(r"©|版权所有|all rights reserved", re.IGNORECASE)


def is_thread(metadata: Metadata, url: str) -> bool:
    if _SOFTWARE.search(metadata.first("generator")):
        return True
    types = [item.get("@type") for item in metadata.items]
    return any(kind in _TYPES for kind in types) or (bool(_URL.search(url)) and "NewsArticle" not in types)


def thread_lines(layout: Layout, headline: int | None) -> list[Line]:
    core, _ = find_core(layout, headline, _NOISE)
    first = core.start if headline is None else min(headline, core.start)
    last = max([core.end, *(box.end for box in layout.boxes if box.hints & COMMENTS)])
    area = next(box for box in layout.boxes if box.start <= first and last <= box.end)
    styles = _styles(layout)
    groups = defaultdict(list)
    for n in outside_noise(_NOISE, area, core, layout):
        if n >= first and not (layout.lines[n].level and is_byline(layout.lines[n])):
            groups[styles[n]].append(n)
    kept = {n for group in groups.values() if _in_sentences([layout.lines[n] for n in group]) for n in group}
    if kept and headline is not None:
        kept.add(headline)
    return [layout.lines[n] for n in sorted(kept)]


def _styles(layout: Layout) -> list[str]:
    """For each line, the first class of the nearest box that has one."""
    styles = [""] * len(layout.lines)
    for box in reversed(layout.boxes):
        if box.tag not in ("p", "li") and (names := (box.node.attributes.get("class") or "").split()):
            styles[box.start : box.end] = [names[0]] * (box.end - box.start)
    return styles


def _in_sentences(lines: list[Line]) -> bool:
    written = {line.text for line in lines if _is_written(line)}  # a text that repeats counts once
    return sum(map(len, written)) > SENTENCE_SHARE * sum(len(line.text) for line in lines)


def _is_written(line: Line) -> bool:
    if line.tag == "pre":
        return True
    if line.linked > 0.5 or line.hints & ASIDE or is_byline(line) or _LEGAL.search(line.text):
        return False
    return bool(_SENTENCE.search(line.text))
