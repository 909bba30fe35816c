"""The core of a page: the box where its prose is densest.

A line scores its unlinked bytes, less a fixed cost that penalises menus and labels. A box scores the sum of its lines,
so the best box extends over paragraphs and not over links. Sizes are in bytes, because a Han character says about as
much as three letters. The constants were set on the tuning part of benchmarks/extraction.py.
"""

from __future__ import annotations

from itertools import accumulate

from siteseek.parser.html.hints import ASIDE, BESIDE, CHROME, COMMENTS, CONTENT, HIDDEN, LANDMARK, NOISE
from siteseek.parser.html.layout import Box, Layout, Line

LINE_COST_BYTES = 20
LINK_COST = 0.8  # for each linked byte
NOISE_COST = 0.2  # for each byte in a box of noise
# Names mislead, so a box inside noise can still win, with this share of its score.
TRUST = {COMMENTS: 0.05, CHROME: 0.15, BESIDE: 0.15, HIDDEN: 0.15, ASIDE: 0.6}
CLAIM_BONUS = 1.3  # for a box that calls itself the content
HALVING_BYTES = 2000  # this much prose between the headline and a box halves its score
NARROWING_SHARE = 0.85  # a child with this share of the score replaces its parent
WRAPPER_SHARE = 0.4
LONG_LIST_ITEMS = 8
OWN_ARTICLE_BYTES = 300  # with less, the <article> around a headline may be only its lead


def _line_score(line: Line) -> float:
    size = len(line.text.encode())
    if line.tag in ("pre", "tr"):
        return size * (1 - line.linked)
    return max(size * (1 - line.linked) - LINE_COST_BYTES, 0) - size * line.linked * LINK_COST


def find_core(layout: Layout, headline: int | None, noise: int) -> tuple[Box, float]:
    """The best box and its score. `noise` has the hints that count against a box."""
    line_scores = [_line_score(line) for line in layout.lines]
    prose = [0, *accumulate([value if value > 0 else 0 for value in line_scores])]
    if headline is not None:
        _correct_hints(layout, headline, prose, noise)
    scores = _scores(layout, [0, *accumulate(line_scores)], noise)

    best, most = layout.boxes[-1], 0.0
    stack = [(best, 1.0)]
    while stack:
        box, trust = stack.pop()
        if box.hints & noise:
            trust = min(trust, *(share for hint, share in TRUST.items() if box.hints & noise & hint))
        score = scores[box] * trust * (CLAIM_BONUS if box.hints & CONTENT else 1)
        if headline is not None and box.start > headline:
            score /= 1 + (prose[box.start] - prose[headline]) / HALVING_BYTES
        if score >= most:
            best, most = box, score
        stack += [(child, trust) for child in box.children]

    while inner := [
        child
        for child in best.children
        if scores[child] > NARROWING_SHARE * scores[best] > 0
        and child.end - child.start > 1
        and child.tag not in ("table", "ul", "ol", "dl", "blockquote")  # these come with an introduction
        and not child.hints & noise
        and not _is_one_part(child, best, scores)
    ]:
        best = inner[0]
    return best, scores[best]


def _is_one_part(box: Box, parent: Box, scores: dict[Box, float]) -> bool:
    """Whether a sibling with prose has the same tag and classes, as in text that is split by sections or adverts."""
    return bool(box.classes or box.tag == "section") and any(
        other is not box and scores[other] > 0 and other.tag == box.tag and other.classes == box.classes
        for other in parent.children
    )


def _scores(layout: Layout, totals: list[float], noise: int) -> dict[Box, float]:
    scores: dict[Box, float] = {}
    for box in layout.boxes:
        score = totals[box.end] - totals[box.start]
        for child in box.children:
            plain = totals[child.end] - totals[child.start]
            score += (-NOISE_COST * abs(plain) if child.hints & noise else scores[child]) - plain
        scores[box] = score
    return scores


def _correct_hints(layout: Layout, headline: int, prose: list[float], noise: int) -> None:
    """Correct the boxes' hints in place.

    A box with the headline and much prose is not noise, and boxes outside the headline's <article> count as comments.
    """
    around = [box for box in layout.boxes if box.start <= headline < box.end]  # from the inside out
    held = {box: prose[box.end] - prose[box.start] for box in around}
    # The outermost, since some sites make an <article> of each section.
    own = next((box for box in reversed(around) if box.tag == "article" and held[box] > OWN_ARTICLE_BYTES), None)
    for box in around:
        if held[box] > WRAPPER_SHARE * prose[-1] or (own and box.holds(own)):
            box.hints &= ~NOISE
        if own and not own.holds(box):
            for child in box.children:
                if not child.holds(own):
                    child.hints |= noise & COMMENTS


def outside_noise(noise: int, area: Box, core: Box, layout: Layout) -> list[int]:
    """The numbers of the area's lines that no box of noise holds. A box around the core is never noise."""
    kept = set(range(area.start, area.end))
    for box in layout.boxes[: layout.boxes.index(area)]:  # children come before their parents
        if box.hints & noise and area.holds(box) and not box.holds(core) and not _is_content_anyway(box, layout):
            kept.difference_update(range(box.start, box.end))
    return sorted(kept)


def _is_content_anyway(box: Box, layout: Layout) -> bool:
    """Whether a noise box is content anyway: it holds code, or is a mere aside with a table or a long list."""
    if box.hints & (COMMENTS | HIDDEN):
        return False
    tags = [line.tag for line in layout.lines[box.start : box.end] if line.linked < 0.5]
    if box.hints & NOISE == ASIDE and not box.hints & LANDMARK:
        return "pre" in tags or "tr" in tags or (box.tag != "figure" and tags.count("li") >= LONG_LIST_ITEMS)
    return "pre" in tags
