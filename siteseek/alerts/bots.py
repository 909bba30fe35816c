"""The chat services whose webhook formats are supported.

A service is recognised by the URL's path, since a company may run it, or a relay to it, on its own host. DingTalk,
WeCom and Feishu get plain text, because their Markdown has no documented way to escape a page's text.
"""

from __future__ import annotations

import hmac
import json
import re
import time
from base64 import b64encode
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from siteseek.alerts.markup import as_chat_text, as_discord, as_slack_blocks, as_slack_text
from siteseek.alerts.messages import Span
from siteseek.alerts.posting import Cause

Fields = dict[str, Any]

SUPPRESS_EMBEDS = 4  # a flag of Discord's

_TOO_FAST = Cause("it was sent too many messages, and the rest waits")
_GONE = Cause("the bot is gone or its URL is wrong, so copy the URL again")


def json_bytes(text: str) -> int:
    """An upper bound on a text's size, whether a service counts characters, UTF-16 units or bytes."""
    return len(json.dumps(text, ensure_ascii=False).encode())


def _utf16_units(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2


@dataclass(frozen=True)
class Bot:
    name: str
    path: str  # a regular expression
    payload: Callable[[Sequence[Span]], Fields]
    size: Callable[[Sequence[Span]], int]
    max_size: int
    rate: tuple[int, float]  # so many messages in so many seconds
    query: Mapping[str, str] = field(default_factory=dict)  # added to its URL
    # From a secret, the signature's query parameters and payload fields.
    sign: Callable[[str], tuple[Fields, Fields]] | None = None
    code_keys: tuple[str, ...] = ()  # keys besides `errcode` that hold an error code in a 200 reply
    causes: Mapping[int, Cause] = field(default_factory=dict)  # by code or status


def _text_message(spans: Sequence[Span]) -> Fields:
    return {"msgtype": "text", "text": {"content": as_chat_text(spans)}}


def _text_bytes(spans: Sequence[Span]) -> int:
    return json_bytes(as_chat_text(spans))


def _slack_message(spans: Sequence[Span]) -> Fields:
    """With `blocks`, Slack uses `text` only for notifications. Relays that do not support blocks show it instead."""
    fields = {"text": as_slack_text(spans), "mrkdwn": False, "unfurl_links": False, "unfurl_media": False}
    has_marks = any(span.style in ("removed", "added") for span in spans)
    return fields | {"blocks": as_slack_blocks(spans)} if has_marks else fields


def _dingtalk_signature(secret: str) -> tuple[Fields, Fields]:
    milliseconds = int(time.time() * 1000)
    digest = hmac.digest(secret.encode(), f"{milliseconds}\n{secret}".encode(), "sha256")
    return {"timestamp": milliseconds, "sign": b64encode(digest).decode()}, {}


def _feishu_signature(secret: str) -> tuple[Fields, Fields]:
    seconds = int(time.time())
    digest = hmac.digest(f"{seconds}\n{secret}".encode(), b"", "sha256")
    return {}, {"timestamp": str(seconds), "sign": b64encode(digest).decode()}


DINGTALK = Bot(
    "DingTalk",
    r"/robot/send",
    _text_message,
    _text_bytes,
    max_size=19_000,  # of 20,000 for the whole request
    rate=(20, 61),  # one more, and the bot is blocked for ten minutes
    sign=_dingtalk_signature,
    causes={
        **dict.fromkeys((130101, 410100), _TOO_FAST),
        **dict.fromkeys((300001, 300005, 400101, 400102, 400106), _GONE),
        310000: Cause(
            "name the alert with the bot's keyword, add &secret=… to the URL, or allow this machine's address",
            may_be_the_message=True,
        ),
    },
)
WECOM = Bot(
    "WeCom",
    r"/cgi-bin/webhook/send",
    _text_message,
    _text_bytes,
    max_size=2048,
    rate=(20, 61),
    causes={45009: _TOO_FAST, 93000: _GONE},
)
FEISHU = Bot(
    "Feishu",
    r"/open-apis/bot/v2/hook/[\w-]+",
    lambda spans: {"msg_type": "text", "content": {"text": as_chat_text(spans)}},
    _text_bytes,
    max_size=19_000,
    rate=(4, 2.5),  # it takes 5 in a second, and 100 in a minute
    sign=_feishu_signature,
    code_keys=("code", "StatusCode"),
    causes={
        11232: _TOO_FAST,
        19021: Cause("add the bot's secret to the URL as ?secret=…, and check this machine's clock"),
        19022: Cause("allow this machine's address in the bot's settings"),
        19024: Cause("name the alert with the bot's keyword", may_be_the_message=True),
    },
)
SLACK = Bot(
    "Slack",
    r"/services/T[A-Z\d]+/B[A-Z\d]+/\w+",
    _slack_message,
    lambda spans: _utf16_units(as_slack_text(spans)),
    max_size=4000,
    rate=(5, 5),  # one a second, with short bursts
    causes={404: _GONE, 429: _TOO_FAST},
)
DISCORD = Bot(
    "Discord",
    r"/api(?:/v\d+)?/webhooks/\d{17,20}/[\w-]+",
    lambda spans: {"content": as_discord(spans), "allowed_mentions": {"parse": []}, "flags": SUPPRESS_EMBEDS},
    lambda spans: _utf16_units(as_discord(spans)),
    max_size=2000,
    rate=(5, 2),
    query={"wait": "true"},  # or it reports no error for a message that it did not save
    causes={401: _GONE, 404: _GONE, 429: _TOO_FAST},
)


def bot_at(path: str) -> Bot | None:
    bots = (DINGTALK, WECOM, FEISHU, SLACK, DISCORD)
    return next((bot for bot in bots if re.fullmatch(bot.path, path.rstrip("/"))), None)
