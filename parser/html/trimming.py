"""What is left in an article's core that is not the article: bylines, teasers and trailers."""

from __future__ import annotations

import re

from siteseek.parser.html.dates import parse_date
from siteseek.parser.html.hints import NOISE
from siteseek.parser.html.layout import Line

SHORT_BYTES = 200  # a longer line is prose, whatever it starts with
BYLINE_BYTES = 120
LABEL_BYTES = 40
LINKED_SHARE = 0.7
TAIL_SHARE = 0.25  # of the text: the most that a trailer takes with it

# A short line that starts so is dropped.
_NOTICE = re.compile(
    r"\W*(?:原标题|发布于|分享到|[上下]一篇|扫一扫|扫码|点击(?:进入|查看|关注)|广告\W*$"
    r"|(?:本文|图片)?(?:来源|图源|作者|编辑|校对|审核|监制) ?[:：|丨/]"
    r"|(?:read(?: more| also| next)?|related(?: \w+)?|also read|see also|more|watch|tags?) ?:"
    r"|(?:photo|foto|image|credit)s? ?:|advert(?:isement)?\b.{,30}$|share (?:this|on)\b"
    r"|sign up (?:for|to|here)|subscribe to|follow (?:us|\w+ \w+ on|@)|(?:story|article) continues)",
    re.IGNORECASE,
)
# Near the end, the rest goes with it.
_TRAILER = re.compile(
    r"\W*(?:相[关關](?:阅读|閱讀|新闻|新聞|文章|推荐|报道)|(?:推荐|延伸)(?:阅读|閱讀)"
    r"|[责責]任(?:编辑|編輯)|责编|(?:免责|版权|平台)声明"
    r"|(?:(?:related|more|recommended) (?:articles?|posts?|stories|news|coverage)|about the author"
    r"|you (?:may|might) also like|leave a (?:reply|comment)|(?:share|like) this(?: post| article)?)\W*$)",
    re.IGNORECASE,
)
# Only as the very last lines is one with these words sure to be about the site.
_PLEA = re.compile(
    r"newsletter|\bfollow .{,60}\b(?:twitter|facebook|instagram)\b|share it with|^(?:comments|tags)$"
    r"|关注.{,20}公众号|(?:不得|禁止|谢绝)转载|转载请",
    re.IGNORECASE,
)
_ATTACHMENT = re.compile(r"附件|\.(?:pdf|docx?|xlsx?|zip)\b", re.IGNORECASE)
_SENTENCE_END = re.compile(r"[.!?:。！？：…][\"'”’)）]*$")


def trim_article(lines: list[Line]) -> list[Line]:
    lines = [line for line in _before_trailer(lines) if not _is_noise(line)]
    start = next((n for n, line in enumerate(lines) if not _is_lead_in(line)), 0)
    end = next((n for n in range(len(lines), start, -1) if not _is_tail(lines[n - 1])), len(lines))
    return lines[start:end]


def is_trailer(line: Line) -> bool:
    return line.tag != "pre" and bool(_TRAILER.match(line.text))


def is_byline(line: Line) -> bool:
    """A date with a few words, in whichever order its day and month stand."""
    return (
        _is_short(line, BYLINE_BYTES)
        and not _SENTENCE_END.search(line.text)
        and parse_date(line.text, "en-GB") is not None
    )


def _is_short(line: Line, limit: int = SHORT_BYTES) -> bool:
    return line.tag not in ("pre", "tr") and len(line.text.encode()) < limit


def _before_trailer(lines: list[Line]) -> list[Line]:
    sizes = [len(line.text) * (1 - line.linked) for line in lines]
    allowance, end = TAIL_SHARE * sum(sizes), len(lines)
    for n in reversed(range(len(lines))):
        if allowance < 0:
            break
        if is_trailer(lines[n]):
            end = n
        allowance -= sizes[n]
    return lines[:end]


def _is_noise(line: Line) -> bool:
    if not _is_short(line):
        return False
    return bool(line.hints & NOISE or _NOTICE.match(line.text) or is_trailer(line) or _is_teaser(line))


def _is_teaser(line: Line) -> bool:
    """Another story's headline, set between paragraphs. A list of links is the author's own."""
    return line.linked > 0.9 and line.tag != "li" and line.text.count(" ") >= 5


def _is_lead_in(line: Line) -> bool:
    return line.linked > LINKED_SHARE or is_byline(line)


def _is_tail(line: Line) -> bool:
    if line.linked > LINKED_SHARE or line.level:
        return not _ATTACHMENT.search(line.text)
    if _is_short(line, 2 * SHORT_BYTES) and _PLEA.search(line.text):
        return True
    is_label = _is_short(line, LABEL_BYTES) and not _SENTENCE_END.search(line.text)
    return line.tag == "div" and (is_label or is_byline(line))
