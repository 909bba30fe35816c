"""Which lines of a page are its main text."""

from __future__ import annotations

import re
from itertools import accumulate

from parser.hints import ASIDE, CHROME, CONTENT, LANDMARK
from parser.layout import Box, Layout, Line

LINE_COST = 20
LINK_COST = 0.5
NOISE_COST = 0.1
IN_NOISE = 0.25
IN_ASIDE = 0.6
CLAIMED = 1.3
LINKED = 0.7
SHORT = 60
ARTICLE_BYTES = 200
CORE = 0.85

TRAILER = re.compile(
    r"^\W*(?:相关(?:阅读|新闻|文章|推荐|报道|链接)|(?:推荐|延伸)阅读|责任编辑|责编|原标题|免责声明|版权声明|分享到|[上下]一篇|扫一扫|扫码|点击进入"
    r"|(?:read (?:more|also|next)|related(?: \w+)?|also read|see also|more|tags?|source|photo|image)\s?:"
    r"|advertisement\W*$|share (?:this|on)\b|sign up (?:for|to)|subscribe to|follow (?:us|\w+ \w+ on|@)|click here|copyright (?:©|\d)|©)",
    re.IGNORECASE,
)


def _worth(line: Line) -> float:
    size = len(line.text.encode())
    if line.tag in ("pre", "tr"):
        return size * (1 - line.linked)
    return size * (1 - line.linked * (1 + LINK_COST)) - min(size, LINE_COST)


def find_core(layout: Layout, noise: int) -> tuple[Box, float]:
    worths = [0, *accumulate(map(_worth, layout.lines))]
    scores: dict[int, float] = {}
    for box in layout.boxes:
        score = worths[box.end] - worths[box.start]
        for child in box.children:
            worth = worths[child.end] - worths[child.start]
            score += (-NOISE_COST * abs(worth) if child.hints & noise else scores[id(child)]) - worth
        scores[id(box)] = score
    best, most = layout.boxes[-1], 0.0
    stack = [(best, 1.0)]
    while stack:
        box, trust = stack.pop()
        if box.hints & noise:
            trust = min(trust, IN_NOISE if box.hints & noise & ~ASIDE else IN_ASIDE)
        score = scores[id(box)] * trust * (CLAIMED if box.hints & CONTENT else 1)
        if score >= most:
            best, most = box, score
        stack += [(child, trust) for child in box.children]
    while inner := [
        c
        for c in best.children
        if not c.hints & noise and c.end - c.start > 1 and scores[id(c)] > CORE * scores[id(best)] > 0
    ]:
        best = inner[0]
    return best, scores[id(best)]


def lines_outside(noise: int, area: Box, core: Box, layout: Layout) -> list[Line]:
    kept, position = [], area.start
    stack = area.children[::-1]
    while stack:
        box = stack.pop()
        holds_core = box.start <= core.start and core.end <= box.end
        if (
            box.hints & noise
            and not holds_core
            and not (
                box.tag == "figure" and any(l.tag in ("pre", "tr") for l in layout.lines[box.start : box.end])
            )
        ):
            kept += layout.lines[position : box.start]
            position = box.end
        else:
            stack += box.children[::-1]
    return kept + layout.lines[position : area.end]


def article_lines(layout: Layout, core: Box, noise: int, title: str) -> list[Line]:
    lines = lines_outside(noise, core, core, layout)
    lines = [
        line
        for line in lines
        if not line.hints & noise
        and line.text != title
        and not (len(line.text) < 200 and line.tag != "pre" and TRAILER.match(line.text))
    ]
    prose = [n for n, line in enumerate(lines) if line.linked < LINKED and not line.level]
    return lines[prose[0] : prose[-1] + 1] if prose else lines


def whole_lines(layout: Layout, core: Box) -> list[Line]:
    mains = [box for box in layout.boxes if box.hints & CONTENT and box.hints & LANDMARK]
    area = mains[-1] if mains else layout.boxes[-1]
    return lines_outside(CHROME, area, core, layout) or layout.lines
