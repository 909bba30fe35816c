"""What is left in an article's core that is not the article: bylines, teasers and trailers."""

from __future__ import annotations

import re

from parser.dates import parse_date
from parser.hints import NOISE
from parser.layout import Line

SHORT_BYTES = 200  # a longer line is prose, whatever it starts with
LABEL_BYTES = 40
LINKED_SHARE = 0.7
TAIL_SHARE = 0.25

# A line that starts so is dropped.
_NOTICE = re.compile(
    r"\W*(?:原标题|(?:本文)?(?:来源|作者|编辑|校对|审核|监制|图片来源|图源) ?[:：|丨/]|发布于|分享到|[上下]一篇|扫一扫|扫码|点击(?:进入|查看|关注)|广告\W*$"
    r"|(?:read(?: more| also| next)?|related(?: \w+)?|also read|see also|more|watch|tags?|[pf]h?otos?|image|credit) ?:"
    r"|advert(?:isement)?\b.{,30}$|share (?:this|on)\b|sign up (?:for|to|here)|subscribe to"
    r"|follow (?:us|\w+ \w+ on|@)|(?:story|article) continues)",
    re.IGNORECASE,
)
# Near the end, the rest goes with it.
_TRAILER = re.compile(
    r"\W*(?:相[关關](?:阅读|閱讀|新闻|新聞|文章|推荐|报道|链接)|(?:推荐|延伸)(?:阅读|閱讀)|[责責]任(?:编辑|編輯)|责编|(?:免责|版权|特别|平台)声明"
    r"|(?:(?:related|more|recommended) (?:articles?|posts?|stories|news|coverage|reading)|related|comments"
    r"|you (?:may|might) also like|leave a (?:reply|comment)|share this(?: post| article| story)?|like this|about the author)\W*$)",
    re.IGNORECASE,
)
_SENTENCE_END = re.compile(r"[.!?:。！？：…][\"'”’)）]*$")


def trim_article(lines: list[Line]) -> list[Line]:
    lines = [line for line in _before_trailer(lines) if not _is_noise(line)]
    start = next((n for n, line in enumerate(lines) if not _is_lead_in(line)), 0)
    end = next((n for n in range(len(lines), 0, -1) if not _is_tail(lines[n - 1])), len(lines))
    return lines[start:end]


def _is_short(line: Line, limit: int = SHORT_BYTES) -> bool:
    return line.tag not in ("pre", "tr") and len(line.text.encode()) < limit


def _before_trailer(lines: list[Line]) -> list[Line]:
    sizes = [len(line.text) * (1 - line.linked) for line in lines]
    allowance, end = TAIL_SHARE * sum(sizes), len(lines)
    for n in reversed(range(len(lines))):
        if allowance < 0:
            break
        if lines[n].tag != "pre" and _TRAILER.match(lines[n].text):
            end = n
        allowance -= sizes[n]
    return lines[:end]


def _is_noise(line: Line) -> bool:
    if not _is_short(line):
        return False
    return bool(
        line.hints & NOISE or _NOTICE.match(line.text) or _TRAILER.match(line.text) or _is_teaser(line)
    )


def _is_teaser(line: Line) -> bool:
    """Another story's headline, set between paragraphs. A list of links is the author's own."""
    return line.linked > 0.9 and line.tag != "li" and line.text.count(" ") >= 5


def _is_lead_in(line: Line) -> bool:
    if line.linked > LINKED_SHARE or line.level == 1:
        return True
    return (
        _is_short(line, 2 * LABEL_BYTES)
        and not _SENTENCE_END.search(line.text)
        and bool(parse_date(line.text))
    )


def _is_tail(line: Line) -> bool:
    if line.linked > LINKED_SHARE or line.level:
        return True
    return _is_short(line, LABEL_BYTES) and line.tag == "div" and not _SENTENCE_END.search(line.text)
