"""Which lines of a page are its main text.

Text that is dropped can never be found, so a page is cut only as far as its kind allows. An article is cut
to its core, a thread to its posts, and any other page, such as a manual's, loses only its chrome.
"""

from __future__ import annotations

import re
from collections import defaultdict
from itertools import accumulate

from parser.core import find_core
from parser.hints import ASIDE, BESIDE, CHROME, COMMENTS, CONTENT, HIDDEN, LANDMARK, MAIN, NOISE
from parser.layout import Box, Layout, Line
from parser.metadata import Metadata
from parser.trimming import trim_article

LEAST_ARTICLE_BYTES = 100
LEAST_PROSE_BYTES = 300
LONG_LIST = 8
AREA_SHARE = 0.9
SENTENCE_SHARE = 0.3

_THREAD_URL = re.compile(
    r"(?<![a-z-])(?:forums?|\w*bbs|(?:view|show)?(?:thread|topic)s?|questions?|discussions?|comments|faq)(?![a-z])(?!-[a-z])"
)
_THREAD_TYPES = ("DiscussionForumPosting", "QAPage")
_FORUM_SOFTWARE = re.compile(r"discuz|discourse|phpbb|phpwind|vbulletin", re.IGNORECASE)
_MANUAL_SOFTWARE = re.compile(
    r"doc|sphinx|doxygen|texinfo|makeinfo|publican|gitbook|vuepress|vitepress", re.IGNORECASE
)
_SENTENCE = re.compile(r"[，。！？]|\w[,.!?](?:\s|$)|[^\d|]{50}|[\u4e00-\u9fff]{12}")


def main_lines(layout: Layout, metadata: Metadata, url: str, headline: int | None, dated: bool) -> list[Line]:
    if is_manual(layout, metadata):
        return _whole(layout, headline)
    if _is_thread(metadata, url) and (posts := _posts(layout, headline)):
        return posts
    if (
        dated
        or metadata.first("og:type") == "article"
        or any(box.hints & COMMENTS or box.hints & (CONTENT | LANDMARK) == CONTENT for box in layout.boxes)
    ):
        core, score = find_core(layout, headline, NOISE)
        if score > LEAST_ARTICLE_BYTES:
            numbers = _outside(NOISE, core, core, layout)
            if lines := trim_article([layout.lines[n] for n in numbers if n != headline]):
                return lines
    return _whole(layout, headline)


def is_manual(layout: Layout, metadata: Metadata) -> bool:
    return (
        "up" in metadata.links
        or bool(_MANUAL_SOFTWARE.search(metadata.first("generator")))
        or (layout.permalinks > 0 and not metadata.first("article:published_time"))
    )


def _is_thread(metadata: Metadata, url: str) -> bool:
    return bool(
        _THREAD_URL.search(url)
        or _FORUM_SOFTWARE.search(metadata.first("generator"))
        or any(item.get("@type") in _THREAD_TYPES for item in metadata.items)
    )


def _outside(noise: int, area: Box, core: Box, layout: Layout) -> list[int]:
    """The numbers of the area's lines that no box of noise holds. A box around the core is never noise."""
    kept: list[int] = []
    position, stack = area.start, area.children[::-1]
    while stack:
        box = stack.pop()
        if box.hints & noise and not box.holds(core) and not _is_exhibit(box, layout):
            kept += range(position, box.start)
            position = box.end
        else:
            stack += box.children[::-1]
    return [*kept, *range(position, area.end)]


def _is_exhibit(box: Box, layout: Layout) -> bool:
    """Code is content whatever its box is called. So is a table or a long list in a mere aside."""
    if box.hints & (COMMENTS | HIDDEN):
        return False
    tags = [line.tag for line in layout.lines[box.start : box.end] if line.linked < 0.5]
    if box.hints & NOISE == ASIDE and not box.hints & LANDMARK:
        return "pre" in tags or "tr" in tags or (box.tag != "figure" and tags.count("li") >= LONG_LIST)
    return "pre" in tags


def _whole(layout: Layout, headline: int | None) -> list[Line]:
    """All but the chrome, and the unnamed menus that lie outside the box of the text."""
    page = layout.boxes[-1]
    if headline is None:
        core, _ = find_core(layout, None, CHROME | BESIDE)
    else:
        core = next(box for box in layout.boxes if box.start <= headline < box.end)
    main = next((box for box in layout.boxes if box.hints & MAIN == MAIN and box.holds(core)), None)
    numbers = _outside(CHROME | BESIDE, main or page, core, layout)
    area, size = _area_of(numbers, core.start if headline is None else headline, layout)
    if area.end - area.start < page.end:
        numbers = sorted({*numbers, *_outside(CHROME, area, core, layout)})
        if not main and headline is not None and size > LEAST_PROSE_BYTES:
            numbers = [n for n in numbers if area.start <= n < area.end]
    return [layout.lines[n] for n in numbers] or layout.lines


def _area_of(numbers: list[int], start: int, layout: Layout) -> tuple[Box, float]:
    """The smallest box around line `start` with nearly all the unlinked text of these lines; and its bytes."""
    sizes = [0.0] * len(layout.lines)
    for n in numbers:
        sizes[n] = len(layout.lines[n].text.encode()) * (1 - layout.lines[n].linked)
    totals = [0, *accumulate(sizes)]
    for box in layout.boxes:
        if box.start <= start < box.end and totals[box.end] - totals[box.start] >= AREA_SHARE * totals[-1]:
            return box, totals[-1]
    return layout.boxes[-1], totals[-1]


def _posts(layout: Layout, headline: int | None) -> list[Line]:
    """Posts share their markup, and so do the names, ranks and buttons between them.

    Lines are grouped by the nearest class around them, and a group stays if it is written in sentences.
    That keeps a reply of one word, which no measure of the line alone could tell from a button.
    """
    noise = CHROME | BESIDE | HIDDEN
    core, _ = find_core(layout, headline, noise)
    first = core.start if headline is None else headline
    replies = [box for box in layout.boxes if box.hints & COMMENTS and box.start > first]
    last = max([core.end, *[box.end for box in replies]])
    area = next(box for box in layout.boxes if box.holds(core) and box.start <= first and last <= box.end)
    styles = [""] * len(layout.lines)
    for box in reversed(layout.boxes):
        if box.tag not in ("p", "li") and (names := (box.node.attributes.get("class") or "").split()):
            styles[box.start : box.end] = [names[0]] * (box.end - box.start)
    groups = defaultdict(list)
    for n in _outside(noise, area, core, layout):
        if n > first or headline is None:
            groups[styles[n]].append(n)
    kept = [n for group in groups.values() if _in_sentences([layout.lines[n] for n in group]) for n in group]
    return [layout.lines[n] for n in sorted(kept if headline is None or not kept else [headline, *kept])]


def _in_sentences(lines: list[Line]) -> bool:
    written = {
        line.text
        for line in lines
        if line.tag == "pre" or (line.linked < 0.3 and not line.hints & ASIDE and _SENTENCE.search(line.text))
    }
    return sum(map(len, written)) > SENTENCE_SHARE * sum(len(line.text) for line in lines)
