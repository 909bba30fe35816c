"""Sending one JSON POST, and interpreting the reply.

The URL holds secrets and the reply may echo them, so errors quote neither. httpx is not used, since it logs each URL.
"""

from __future__ import annotations

import http.client
import json
import re
import time
import urllib.request
from base64 import b64encode
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple
from urllib.error import HTTPError, URLError
from urllib.parse import SplitResult, unquote_to_bytes, urlsplit

from siteseek.crawldb.errors import SiteseekError

TIMEOUT_SECONDS = 20
MAX_REPLY_BYTES = 1 << 16

_INVALID_URL = "it is not a valid http or https URL"
_REFUSALS = (400, 403, 413, 422)  # statuses that the message can cause; a firewall may answer 403


class Refused(SiteseekError):
    """The service rejected this message, but may accept a shorter or different one."""


class PartlyDelivered(SiteseekError):
    """Some recipients got the message, and the others were rejected permanently."""


class Cause(NamedTuple):
    """Advice for one of a service's error codes or HTTP statuses."""

    advice: str
    may_be_the_message: bool = False


def unreachable(cause: object) -> SiteseekError:
    return SiteseekError(f"it cannot be reached ({getattr(cause, 'strerror', 0) or type(cause).__name__})")


def parse_url(url: str) -> SplitResult:
    try:
        parts = urlsplit(url)
    except ValueError:
        raise SiteseekError(_INVALID_URL) from None
    if parts.scheme not in ("http", "https"):
        raise SiteseekError(_INVALID_URL)
    return parts


def post(url: SplitResult, payload: object, code_keys: Sequence[str] = (), causes: Mapping[int, Cause] = {}) -> None:
    """Raises SiteseekError unless the payload was accepted."""
    try:
        reply = _reply_to(_request(url, payload))
    except HTTPError as error:
        error.close()
        raise _failure(f"it answered {error.code}", causes.get(error.code), error.code in _REFUSALS) from None
    except (ValueError, http.client.InvalidURL):
        raise SiteseekError(_INVALID_URL) from None
    except (OSError, http.client.HTTPException) as error:
        raise unreachable(error.reason if isinstance(error, URLError) else error) from None
    _check_codes(reply, ("errcode", *code_keys), causes)


def _failure(text: str, cause: Cause | None, may_be_the_message: bool) -> SiteseekError:
    if cause:
        text, may_be_the_message = f"{text}; {cause.advice}", cause.may_be_the_message
    return (Refused if may_be_the_message else SiteseekError)(text)


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """A redirect would turn the POST into a GET, and its 200 would pass for a delivery."""

    def redirect_request(self, *_: Any) -> None:
        return None


def _request(url: SplitResult, payload: object) -> urllib.request.Request:
    headers = {"Content-Type": "application/json", "User-Agent": "siteseek"}
    if url.username or url.password:
        login = unquote_to_bytes(f"{url.username}:{url.password or ''}")
        headers["Authorization"] = f"Basic {b64encode(login).decode()}"
    address = url._replace(netloc=url.netloc.rpartition("@")[2]).geturl()
    return urllib.request.Request(address, json.dumps(payload, ensure_ascii=False).encode(), headers)


def _reply_to(request: urllib.request.Request, *, may_wait: bool = True) -> bytes:
    """Chat services take only a few messages in a burst, so one short Retry-After is waited out."""
    try:
        with urllib.request.build_opener(_NoRedirects).open(request, timeout=TIMEOUT_SECONDS) as response:
            return bytes(response.read(MAX_REPLY_BYTES))
    except HTTPError as error:
        wait = error.headers.get("Retry-After", "")
        if not (may_wait and error.code == 429 and re.fullmatch(r"\d(\.\d+)?", wait)):
            raise
        error.close()
    time.sleep(float(wait))
    return _reply_to(request, may_wait=False)


def _check_codes(reply: bytes, keys: Sequence[str], causes: Mapping[int, Cause]) -> None:
    try:
        fields = json.loads(reply)
    except (ValueError, RecursionError):
        return
    for key in keys if isinstance(fields, dict) else ():
        if (code := fields.get(key)) and code != "0":
            number = int(code) if re.fullmatch(r"-?[0-9]{1,9}", str(code)) else 0
            raise _failure(f"it refused the message with {key} {number or 'other than 0'}", causes.get(number), True)
