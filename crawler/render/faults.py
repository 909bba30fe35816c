"""Telling a rendered page's real text from a blank, a spinner or an error screen."""

from __future__ import annotations

import re
from typing import NamedTuple

from siteseek.crawler.discover.interstitials import FRAME_BYTES, SHELL_BYTES, is_loading_line
from siteseek.crawler.render.messages import Loaded

ERROR_BYTES = 400

# A whole sentence that only an error screen has.
_ERROR_LINE = re.compile(
    r"""(?:^|[.!:,，！：]\ ?)(?:something\ went\ wrong|(?:unexpected\ )?application\ error|internal\ server\ error
        |an?\ (?:unexpected\ |unknown\ )?error\ (?:has\ )?occurred|network\ error|failed\ to\ fetch
        |(?:failed|unable)\ to\ load(?:\ \w+){0,3}
        |(?:页面|数据)?(?:加载|请求)失败|(?:页面)?出错了|(?:网络|系统|服务器)(?:错误|异常|繁忙)
        )(?:$|[.!:,，。！：])""",
    re.I | re.X | re.M,
)
# Words that mean an error only after a request has failed.
_ERROR_WORD = re.compile(
    r"""\b(?:error|failed|could\ ?n.?o?t|cannot|unable|unavailable|unauthori[sz]ed|forbidden|denied|sorry|oops
        |try\ again|undefined|(?:log|sign)\ ?in\ (?:to|first|again))\b
        |错误|失败|异常|无法|无权|未授权|重试|未登录|请先?登录""",
    re.I | re.X,
)
_NOT_FOUND_LINE = re.compile(
    r"""\W*(?:(?:oops|sorry|error|抱歉)\W*)?(?:404\W*)?(?:404|(?:page\ )?not\ found
        |(?:this|that|the)\ page\ (?:could\ not\ be\ found|does\ ?n.?t\ exist|was\ not\ found)
        |(?:[你您]访问的)?页面(?:不存在|未找到|找不到了?|走丢了)|找不到(?:该|此)?页面)\W*(?:404\W*)?""",
    re.I | re.X,
)


class View(NamedTuple):
    """What a page at rest shows outside its menus."""

    text: str  # the start of it, a block to a line
    has_spinner: bool = False
    is_unchanged: bool = False  # the last click or route change left the text as it was
    may_change_soon: bool = False  # a timer, a loop or a worker is alive
    may_change: bool = False  # the same, or a long or repeating timer is pending
    lacks_selector: bool = False

    @property
    def is_sparse(self) -> bool:
        return _size(self.text) < SHELL_BYTES

    @property
    def is_loading(self) -> bool:
        return self.has_spinner or any(map(is_loading_line, self.text.splitlines()))

    @property
    def has_empty_frame(self) -> bool:
        """Whether it is a frame of text around a box that says "Loading"."""
        return _size(self.text) < FRAME_BYTES and any(map(is_loading_line, self.text.splitlines()))

    @property
    def says_not_found(self) -> bool:
        """Whether its first line says "not found", and it has little else."""
        return self.is_sparse and bool(_NOT_FOUND_LINE.fullmatch(self.text.partition("\n")[0]))

    @property
    def has_error_word(self) -> bool:
        return bool(_ERROR_WORD.search(self.text))


def fault_of(view: View, loaded: list[Loaded], *, has_refusals: bool) -> str:
    """Why the view is not the page's text, or "" if it is. A long page may well have one box that never loads."""
    if view.lacks_selector:
        return "nothing in it matches wait_for"
    if not view.text:
        return "it shows no text"
    if view.is_sparse and view.is_loading:
        return "it still shows that it is loading"
    if _size(view.text) < ERROR_BYTES:
        failed = [one.reply for one in loaded if one.has_failed and not one.request.is_code]
        messages = [text for reply in failed for text in _messages_in(reply.error_content)]
        is_worded = _ERROR_LINE.search(view.text) or ((failed or has_refusals) and view.has_error_word)
        if is_worded or any(message in view.text for message in messages):
            return f'it shows an error: "{" ".join(view.text.split())[:80]}"'
    return ""


def _messages_in(content: bytes) -> list[str]:
    """The messages in an error response that a page may display: the whole text, and the sentences in its JSON."""
    text = content.decode(errors="replace").strip()
    return [one for one in (text, *re.findall(r':\s*"([^"\\]*[ \u4e00-\u9fff][^"\\]*)"', text)) if _size(one) > 5]


def _size(text: str) -> int:
    """The size of the text without whitespace, in UTF-8 bytes, since a Han character says as much as three letters."""
    return len("".join(text.split()).encode())
