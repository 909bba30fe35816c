"""Counters and clocks: text that differs from one visit to the next while the page stays the same."""

from __future__ import annotations

import re

from siteseek.parser.html.layout import Layout
from siteseek.parser.page import Block

SHORT_CHARACTERS = 160  # a longer line is prose

_NUMBER = r"\d[\d,]*(?:\.\d+)?(?![.,]?\d) ?[kKmM万]?\+?"
_COUNTED = "浏览|瀏覽|点击|點擊|阅读|閱讀|访问|访客|下载|查看|人气|热度|点赞|评论|收藏|在线"
_DAY = r"\d{4} ?[-/.年] ?\d\d? ?[-/.月] ?\d\d?日?"
_TIME = r"\d\d?[:：时]\d\d?(?:[:：分]\d\d?秒?)?"
_WEEKDAY = r"(?:星期|周)[一二三四五六日天]"
_VOLATILE = re.compile(
    "|".join(
        (
            rf"(?:已被?|[总今昨]日?)?(?:{_COUNTED})"
            rf"(?:次数|次數|人数|人次|量|数|率)? ?(?:[:：] ?[\[(（]?{_NUMBER}[\])）]?|[\[(（]{_NUMBER}[\])）]"
            rf"|{_NUMBER}(?= ?(?:人?次|$|[|·•/]|{_COUNTED}|分享|\w{{2,4}}[:：]|{_DAY}))) ?(?:人次|次|人)?",
            rf"{_NUMBER} ?(?:人已?|次|条)(?:浏览|阅读|点击|查看|下载|评论|在线)",
            rf"[您你]是本?站?的?第 ?{_NUMBER} ?位\w{{2,3}}",
            rf"\b(?:(?:page )?views|hits|visits|visitors|reads|likes|downloads|comments) ?[:(] ?{_NUMBER}\)?",
            rf"\b{_NUMBER} (?:views?|hits|reads|likes|downloads|comments?)\b(?= ?(?:$|[|·•,]|\d))",
            rf"\b(?:viewed|read|accessed|downloaded) {_NUMBER} times\b",
            # A relative time inside a clause is a deadline: 开考30分钟前, or "less than 30 minutes ago".
            r"(?:(?<![\d\u4e00-\u9fff])|(?<=[于新布表辑复读论览]))\d+ ?(?:秒|分钟|小时|天)前(?![，、；\u4e00-\u9fff])",
            r"(?<!than )(?<!least )(?<!most )(?<!up to )\b\d+ (?:sec|second|min|minute|hour|day|week|month)s? ago\b",
            rf"(?:今天是|现在是|(?:当前|现在|北京|服务器)(?:时间|日期)[是:：])[:：]? ?"
            rf"(?:{_DAY})? ?(?:{_WEEKDAY})? ?(?:{_TIME})?.{{,12}}$",
            rf"^{_DAY} ?(?:{_WEEKDAY} ?(?:{_TIME}|农历.{{,12}})?|{_TIME} ?{_WEEKDAY})$|^\d\d:\d\d:\d\d$",
            r"^(?:today is|current time|server time)\b.{,40}$",
            r"(?:page )?(?:generated|rendered|processed) in [\d.]+ ?(?:ms|s|seconds?)\b.{,30}$",
            r"执行时间[:：]? ?[\d.]+ ?毫?秒",
        )
    ),
    re.IGNORECASE,
)
_DIGIT = re.compile(r"\d")
_SENTENCE = re.compile(r"[。！？]|[a-z]{2}[.!?]$")


def set_counters_aside(layout: Layout) -> None:
    """Cut counters and clocks out of the lines, which may leave one empty. The original line becomes side text."""
    for number, line in enumerate(layout.lines):
        text = line.text
        if len(text) > SHORT_CHARACTERS or not _DIGIT.search(text) or line.level or line.linked > 0.8:
            continue
        if line.tag != "pre" and not _SENTENCE.search(text) and (steady := _VOLATILE.sub("", text)) != text:
            layout.asides.setdefault(number, []).append(Block(text, role="side"))
            line.text = " ".join(steady.split()).strip("|·•, ")
