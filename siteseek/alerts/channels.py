"""The kinds of channel: a JSON webhook, a chat bot, mail, and any other service that Apprise supports."""

from __future__ import annotations

import logging
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol
from urllib.parse import SplitResult, unquote, urlencode

from siteseek.alerts import bots
from siteseek.alerts.mail import send_mail
from siteseek.alerts.markup import as_chat_text, as_discord, as_text
from siteseek.alerts.messages import DETAILS, NEW_LINE, Message, Span, body_of, pieces_of, subject_of
from siteseek.alerts.pacing import paced
from siteseek.alerts.posting import Refused, parse_url, post
from siteseek.crawldb.environment import from_environment
from siteseek.crawldb.errors import SiteseekError

HITS_PER_MESSAGE = 20
HITS_PER_MAIL = 100
MAX_MAIL_BYTES = 200_000  # of its text
TEXT_SHARE = 0.95  # of the limit that Apprise states; the rest is for what it wraps around the text

Body = Sequence[Span]


class Channel(Protocol):
    service: str  # a name for logs and reports, with no part of the URL, which is a secret
    max_hits: int

    def fits(self, message: Message) -> bool:
        """Whether the message can be sent in one piece, without being shortened."""

    def send(self, message: Message) -> None:
        """Raises SiteseekError unless all of it was accepted. No error names the URL."""


def open_channel(name: str, url: str) -> Channel:
    """`name` is a key of `AlertSettings.channels`. A bot's own URL may stand under either key."""
    url = from_environment(url).strip()
    if name == "webhook" or re.match(r"https?://", url):
        parts = parse_url(url)
        if bot := bots.bot_at(parts.path):
            return _bot_channel(bot, parts)
        if name == "webhook":
            return _JsonChannel(parts)
    return _apprise_channel(url)


@dataclass(repr=False)
class _JsonChannel:
    url: SplitResult
    service: str = "JSON"
    max_hits: int = HITS_PER_MESSAGE

    def fits(self, message: Message) -> bool:
        return True

    def send(self, message: Message) -> None:
        post(self.url, message)


@dataclass(repr=False)
class _TextChannel:
    service: str
    send_text: Callable[[str, Body], None]  # both take a subject and a body
    has_room: Callable[[str, Body], bool]
    max_hits: int = HITS_PER_MESSAGE

    def fits(self, message: Message) -> bool:
        return self.has_room(subject_of(message), body_of(message))

    def send(self, message: Message) -> None:
        """If the message is too long, show less of each hit, and as a last resort send it in pieces."""
        subject = subject_of(message)
        for detail in DETAILS:
            if self.has_room(subject, body := body_of(message, detail)):
                break
        for piece in pieces_of(body, partial(self.has_room, subject)):
            self.send_text(subject, piece)


def _bot_channel(bot: bots.Bot, url: SplitResult, secret: str = "", **more_fields: object) -> Channel:
    """A `secret` parameter in the URL is used to sign each message, and is not sent to the service."""
    given = [part.partition("=") for part in url.query.split("&") if part]
    secret = next((unquote(value) for key, _, value in given if key == "secret" and bot.sign), secret)

    def whole(subject: str, body: Body) -> Body:
        return [Span("kept", subject), NEW_LINE, *body]

    def send_text(subject: str, body: Body) -> None:
        with paced(url.geturl(), *bot.rate):
            query, fields = bot.sign(secret) if bot.sign and secret else ({}, {})
            query |= bot.query
            kept = ["".join(part) for part in given if part[0] not in query and not (secret and part[0] == "secret")]
            address = url._replace(query="&".join(filter(None, [*kept, urlencode(query)])))
            post(address, bot.payload(whole(subject, body)) | fields | more_fields, bot.code_keys, bot.causes)

    return _TextChannel(bot.name, send_text, lambda subject, body: bot.size(whole(subject, body)) <= bot.max_size)


def _apprise_channel(url: str) -> Channel:
    try:
        import apprise
    except ImportError:
        raise SiteseekError("it needs the notify extra; run `pip install '.[notify]'` in siteseek's folder") from None
    logging.getLogger("apprise").propagate = False  # its log has URLs and replies
    service: Any = apprise.Apprise.instantiate(url)
    if service is None:
        raise SiteseekError("it is not a URL that Apprise knows")
    # For these services Apprise hides the cause of a refusal, or takes any 200 for a delivery. So it only parses the
    # URL, and we send the message.
    match service.secure_protocol:
        case "wecombot":
            return _bot_channel(bots.WECOM, parse_url(service.api_url))
        case "dingtalk":
            address = parse_url(service.notify_url.format(token=service.token))
            return _bot_channel(bots.DINGTALK, address, service.secret or "", at={"atMobiles": service.targets})
        case "feishu":
            return _bot_channel(bots.FEISHU, parse_url(service.notify_url.format(token=service.token)))
        case "lark":
            return _bot_channel(bots.FEISHU, parse_url(service.webhook_url))
        case "mailtos" if service.pgp_mode not in ("sign", "encrypt"):
            return _TextChannel("mail", partial(send_mail, service), _has_room_in_mail, HITS_PER_MAIL)
    service.overflow_mode = apprise.OverflowMode.SPLIT  # its escapes can take a text past the limit
    # Discord reads Markdown in what Apprise passes on as plain text.
    is_markdown = service.secure_protocol == "discord" and service.resolve_format("text") == "text"
    write = as_discord if is_markdown else as_chat_text

    def has_room(subject: str, body: Body) -> bool:
        text = write(body)
        is_short = bots.json_bytes(f"{subject}\n{text}") <= service.body_maxlen * TEXT_SHARE
        return is_short and not 0 < service.body_max_line_count <= text.count("\n")

    def send_text(subject: str, body: Body) -> None:
        # Declared as plain text, it is escaped for the services that take HTML or Markdown.
        if not apprise.Apprise(service).notify(write(body), subject, body_format="text"):
            # Of several recipients some may have got it, and shorter messages would repeat it to them.
            raise (Refused if len(service) == 1 else SiteseekError)("the service refused it or cannot be reached")

    return _TextChannel(str(service.service_name), send_text, has_room)


def _has_room_in_mail(subject: str, body: Body) -> bool:
    return len(as_text(body).encode()) <= MAX_MAIL_BYTES
