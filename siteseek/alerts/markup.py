"""Writing spans in each channel's format, with a page's text and URL escaped so that they never become markup."""

from __future__ import annotations

import html
import re
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

from siteseek.alerts.messages import Span

# What chat services act on even in plain text: a tag such as <at>, <a> or <!channel>, a [link](url), and a mention.
# A mail address and a path such as /@ann are no mentions.
_ACTIVE_MARKUP = re.compile(
    r"<(?=[a-z/@!#])|\](?=\()|(?<![a-z\d/_.+-])@(?=\w)|@(?=(?:all|everyone|here|channel)(?![a-z])|所有人|\d{11})",
    re.IGNORECASE,
)
_URL = re.compile(r"(https?://[!#-;=?-~]*[\w/=])", re.ASCII)
_DISCORD_SYNTAX = re.compile(r"[\\*_~`|\[\]<>#]|:(?=[a-z]\w*:)|(?<!\S)[-+](?=\s)|(?<=\d)\.(?=\s)", re.IGNORECASE)

_TEXT_MARKS = {"removed": "[-{}-]", "added": "{{+{}+}}"}  # as wdiff and `git diff --word-diff` write them
_DISCORD_MARKS = {"removed": "~~{}~~", "added": "**{}**", "title": "**{}**"}
_SLACK_STYLES = {"removed": {"strike": True}, "added": {"bold": True}, "title": {"bold": True}}
_HTML_MARKS = {
    "removed": '<del style="background:#ffd7d5;color:#82071e">{}</del>',
    "added": '<ins style="background:#ccf2d4;color:#0a5223;font-weight:bold;text-decoration:none">{}</ins>',
    "title": "<b>{}</b>",
}


def as_text(spans: Sequence[Span]) -> str:
    def marked(style: str, text: str) -> str:
        if style == "link":
            return _address(text)
        if style not in _TEXT_MARKS:
            return text
        # A reader's program would take the closing mark for a part of the URL.
        return _TEXT_MARKS[style].format(f"{text} " if _URL.search(text.rpartition(" ")[2]) else text)

    return "".join(marked(*span) for span in spans)


def as_chat_text(spans: Sequence[Span]) -> str:
    """Mentions and links are neutralised after joining, since our `-]` and a page's `(` would form a Markdown link."""
    return _neutralised(as_text(spans))


def as_discord(spans: Sequence[Span]) -> str:
    def marked(style: str, text: str) -> str:
        if style == "link":
            return _discord_link(text)
        # A backslash inside a URL would become part of it.
        parts = [
            _discord_link(part) if n % 2 else _DISCORD_SYNTAX.sub(r"\\\g<0>", _neutralised(part))
            for n, part in enumerate(_URL.split(text))
        ]
        escaped = "".join(parts)
        words = escaped.strip()
        return escaped.replace(words, _DISCORD_MARKS.get(style, "{}").format(words), 1) if words else escaped

    return "".join(marked(*span) for span in spans)


def as_slack_text(spans: Sequence[Span]) -> str:
    return html.escape(as_chat_text(spans), quote=False)


def as_slack_blocks(spans: Sequence[Span]) -> list[dict[str, Any]]:
    """Slack's mrkdwn has no way to escape `*` or `~`. In rich text the style is a field, and the text is literal."""

    def element(style: str, text: str) -> dict[str, Any]:
        if style == "link" and _is_web_address(text):
            return {"type": "link", "url": _address(text)}
        marks = {"style": _SLACK_STYLES[style]} if style in _SLACK_STYLES else {}
        return {"type": "text", "text": _neutralised(text), **marks}

    section = {"type": "rich_text_section", "elements": [element(*span) for span in spans]}
    return [{"type": "rich_text", "elements": [section]}]


def as_html(spans: Sequence[Span]) -> str:
    def marked(style: str, text: str) -> str:
        if style == "link" and _is_web_address(text):
            return f'<a href="{html.escape(text)}">{html.escape(text)}</a>'
        return _HTML_MARKS.get(style, "{}").format(html.escape(text)).replace("\n", "<br>\n")

    body = "".join(marked(*span) for span in spans)
    return f'<!doctype html>\n<meta charset="utf-8">\n<div style="font:15px/1.6 sans-serif">{body}</div>\n'


def _neutralised(text: str) -> str:
    return _ACTIVE_MARKUP.sub("\\g<0>\u200b", text)  # a zero-width space


def _address(url: str, unsafe: str = r"[\s<>`|\x00-\x1f\x7f]") -> str:
    """Neutralise markup in a URL by percent-encoding, which keeps the URL working."""
    return _ACTIVE_MARKUP.sub(_percent_encoded, re.sub(unsafe, _percent_encoded, url))


def _percent_encoded(match: re.Match[str]) -> str:
    return quote(match[0], safe="").replace("~", "%7E")


def _discord_link(url: str) -> str:
    """Between angle brackets it has no preview, and its underscores are no markup."""
    address = _address(url, r"[\s<>`|\x00-\x1f\x7f\\]|[*~](?=[*~])|[*~]$")
    return f"<{address}>" if _is_web_address(url) else _DISCORD_SYNTAX.sub(r"\\\g<0>", address)


def _is_web_address(url: str) -> bool:
    """An imported page may have any URL."""
    return url.startswith(("http://", "https://"))
