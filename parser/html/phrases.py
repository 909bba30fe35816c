"""The stock phrases that sites put in and after an article. Too few Chinese pages are labelled to learn them from."""

from __future__ import annotations

import re

# A short line that starts like this is about the article, not part of it.
_NOTICE = re.compile(
    r"\W*(?:原标题|发布于|分享到|[上下]一篇|扫一扫|扫码|点击(?:进入|查看|关注)|广告\W*$"
    r"|(?:本文|图片)?(?:来源|图源|作者|编辑|校对|审核|监制|发布时间) ?[:：|丨/]"
    r"|(?:read(?: more| also| next)?|related(?: \w+)?|also read|see also|more|watch|tags?) ?:"
    r"|(?:photo|foto|image|credit)s? ?:|advert(?:isement)?\b.{,30}$|share (?:this|on)\b"
    r"|sign up (?:for|to|here)|subscribe to|follow (?:us|\w+ \w+ on|@)|(?:story|article) continues)",
    re.IGNORECASE,
)
# Phrases that usually come after the article has ended.
_TRAILER = re.compile(
    r"\W*(?:相[关關](?:阅读|閱讀|新闻|新聞|文章|推荐|报道)|(?:推荐|延伸)(?:阅读|閱讀)"
    r"|[责責]任(?:编辑|編輯)|责编|(?:免责|版权|平台|郑重|特别)声明"
    r"|(?:(?:related|more|recommended) (?:articles?|posts?|stories|news|coverage)|about the author"
    r"|you (?:may|might) also like|leave a (?:reply|comment)|(?:share|like) this(?: post| article)?)\W*$)",
    re.IGNORECASE,
)
# Calls to subscribe, follow or not reprint. They are sure to be boilerplate only in the very last lines.
_CALL_TO_ACTION = re.compile(
    r"newsletter|\bfollow .{,60}\b(?:twitter|facebook|instagram)\b|share it with|^(?:comments|tags)$"
    r"|关注.{,20}公众号|(?:不得|禁止|谢绝)转载|转载请",
    re.IGNORECASE,
)
_CHINESE_STOP = re.compile("[。！？]")
_LATIN_STOP = re.compile(r"\w[.!?]")


def has_sentence(text: str) -> bool:
    return bool(_LATIN_STOP.fullmatch(text[-2:]) or (not text.isascii() and _CHINESE_STOP.search(text)))


def is_call_to_action(text: str) -> bool:
    return bool(_CALL_TO_ACTION.search(text))


def is_notice(text: str) -> bool:
    return bool(_NOTICE.match(text))


def is_trailer(text: str) -> bool:
    return bool(_TRAILER.match(text))
