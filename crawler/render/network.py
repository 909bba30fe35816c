"""A tab's requests. Each is paused in Chromium, and answered by the crawler or refused.

This speaks the DevTools protocol itself, since Playwright's routes do not see the request that follows a redirect.
"""

from __future__ import annotations

import asyncio
import re
import time
from base64 import b64decode, b64encode
from contextlib import suppress
from typing import Any

from playwright.async_api import CDPSession, Error

from siteseek.crawler.fetch.client import Reply
from siteseek.crawler.fetch.host import location_of
from siteseek.crawler.render.messages import Loaded, PageRequest, RenderRequest
from siteseek.crawler.render.permits import reason_to_refuse
from siteseek.crawler.render.resources import is_tracker
from siteseek.crawler.states import Skip
from siteseek.crawler.urls import absolute, origin_of, without_route

MAX_REQUESTS = 500  # for one page

_CODE = ("Script", "Stylesheet")
_DATA = ("XHR", "Fetch", "Other", "Document")  # a worker's script is "Other"
_PASSED_HEADERS = ("content-type", "set-cookie", "link", "x-", "access-control-")
_NO_TEXT = ("image/", "text/event-stream")
_ANY_ORIGIN = ("access-control-allow-origin", "*")

Event = dict[str, Any]
Answer = tuple[int, list[tuple[str, str]], bytes]


class Network:
    def __init__(self, session: CDPSession, main_frame: str, page: RenderRequest) -> None:
        self._session, self._main_frame = session, main_frame
        self._pending = 0
        self._scripts: set[str] = set()  # request ids of the scripts and style sheets still loading
        self.is_cut_off = False  # never reset, since a click may schedule a request for later
        self._answers: dict[tuple[str, bytes | None], Answer] = {}
        self.begin(page, awaits_shell=False)

    @classmethod
    async def open(cls, session: CDPSession, page: RenderRequest) -> Network:
        network = cls(session, (await session.send("Page.getFrameTree"))["frameTree"]["frame"]["id"], page)
        session.on("Fetch.requestPaused", network._on_paused)
        session.on("Network.requestWillBeSent", network._on_started)
        session.on("Network.loadingFinished", network._on_ended)
        session.on("Network.loadingFailed", network._on_ended)
        session.on("Network.webSocketCreated", lambda event: network._refuse("a WebSocket to", event["url"], ""))
        await session.send("Network.enable", {"maxTotalBufferSize": 0, "maxResourceBufferSize": 0})
        await session.send("Fetch.enable")
        return network

    def begin(self, page: RenderRequest, *, awaits_shell: bool) -> None:
        self._page, self._awaits_shell = page, awaits_shell
        self.loaded: list[Loaded] = []
        self.refused: list[str] = []
        self.requests = self.script_events = 0
        self.answered_at = time.monotonic()
        self.leaves_for: str | None = None
        self._scripts.clear()
        if awaits_shell:
            self._answers.clear()

    @property
    def is_fetching(self) -> bool:
        return self._pending > 0

    @property
    def is_idle(self) -> bool:
        return not (self._pending or self._scripts)

    @property
    def is_over_limit(self) -> bool:
        return self.requests > MAX_REQUESTS

    def _on_started(self, event: Event) -> None:
        # a worker's request has no loaderId, and no end event here
        if event.get("type") in _CODE and event["loaderId"]:
            self._scripts.add(event["requestId"])
            self.script_events += 1

    def _on_ended(self, event: Event) -> None:
        self.script_events += event["requestId"] in self._scripts
        self._scripts.discard(event["requestId"])

    async def _on_paused(self, event: Event) -> None:
        self._pending += 1
        try:
            answer = await self._answer(event)
            with suppress(Error):  # the tab may have closed or moved on
                await self._send(event["requestId"], answer)
        finally:
            self._pending -= 1
            self.answered_at = time.monotonic()

    async def _send(self, request_id: str, answer: Answer | None) -> None:
        if answer is None:
            await self._session.send("Fetch.failRequest", {"requestId": request_id, "errorReason": "Failed"})
            return
        status, headers, content = answer
        # Disable Chromium's cache, or a later page would load this without our seeing the request.
        lines = "\0".join(f"{name}: {value}" for name, value in [*headers, ("cache-control", "no-store")])
        response = {
            "requestId": request_id,
            "responseCode": status,
            "responsePhrase": "OK" if status == 200 else "Status",  # Chromium rejects a code that it cannot name
            "binaryResponseHeaders": b64encode(lines.encode("latin-1", "replace")).decode(),
            "body": b64encode(content).decode(),
        }
        await self._session.send("Fetch.fulfillRequest", response)

    async def _answer(self, event: Event) -> Answer | None:
        kind, request = event["resourceType"], _request_in(event)
        if request is None:
            return None
        if request.method == "OPTIONS" and "access-control-request-method" in request.headers:
            return _preflight(request)
        if kind == "Document" and event["frameId"] == self._main_frame:
            return self._navigate(request, event["request"].get("urlFragment", ""))
        answer = await self._load(request) if self._is_wanted(request, kind) else None
        if kind == "Stylesheet" and (answer is None or answer[0] >= 400):  # an app may wait for it
            return 200, [("content-type", "text/css"), _ANY_ORIGIN], b""
        if kind == "Document" and (answer is None or answer[0] >= 400):
            return 204, [], b""  # which leaves the frame as it is
        return answer

    def _navigate(self, request: PageRequest, fragment: str) -> Answer:
        page = self._page
        if self._awaits_shell:
            self._awaits_shell = False
            return (
                200,
                [("content-type", page.content_type), *(("set-cookie", one) for one in page.cookies)],
                page.shell,
            )
        if request.method == "GET" and request.url != without_route(page.url) and not self.is_cut_off:
            self.leaves_for = request.url + fragment
        return 204, [], b""

    def _is_wanted(self, request: PageRequest, kind: str) -> bool:
        """Whether the request may contribute to the page's text."""
        if kind == "Document":
            is_excluded = any(re.search(pattern, request.url) for pattern in self._page.settings.exclude)
            return origin_of(request.url) == origin_of(self._page.url) and not is_excluded
        is_extra = "sec-purpose" in request.headers or request.headers.get("accept", "").startswith(_NO_TEXT)
        return kind in (*_CODE, *_DATA) and not is_extra and not is_tracker(request.url)

    async def _load(self, request: PageRequest) -> Answer | None:
        page, loaded, key = self._page, self.loaded, (request.url, request.body)
        if self.is_cut_off:
            return self._answers.get(key)
        if reason := reason_to_refuse(request, page.settings):
            self._refuse(request.method, request.url, reason)
            return None
        self.requests += 1
        if self.is_over_limit:
            return None
        if not request.is_code:
            request.headers.setdefault("accept-language", page.language)
        reply = await asyncio.to_thread(page.fetch, request)
        loaded.append(Loaded(request, reply))
        if isinstance(reply.error, Skip) and not request.headers.get("accept", "").startswith("text/css"):
            self._refuse(request.method, request.url, reply.detail or "")
        if answer := _as_answer(reply):
            self._answers[key] = answer
        return answer

    def _refuse(self, what: str, url: str, reason: str) -> None:
        if not self.is_cut_off:  # the query is left out, as it may hold a token
            self.refused.append(f"{what} {url.partition('?')[0][:200]}" + (f" ({reason})" if reason else ""))


def _request_in(event: Event) -> PageRequest | None:
    request = event["request"]
    if not (url := absolute("about:blank", request["url"])):
        return None
    headers = {name.lower(): value for name, value in request["headers"].items()}
    body = b"".join(b64decode(part.get("bytes", "")) for part in request.get("postDataEntries", []))
    method = request["method"]
    return PageRequest(url, headers, method, body if method == "POST" else None, event["resourceType"] in _CODE)


def _preflight(request: PageRequest) -> Answer:
    """An answer that allows any CORS preflight.

    The real request is checked on its own, and its reply must still allow the page to read it.
    """
    allowed = {
        "origin": request.headers.get("origin", "*"),
        "methods": request.headers["access-control-request-method"],
        "headers": request.headers.get("access-control-request-headers", "*"),
        "credentials": "true",
    }
    return 204, [(f"access-control-allow-{name}", value) for name, value in allowed.items()], b""


def _as_answer(reply: Reply) -> Answer | None:
    if reply.error or not reply.status:
        return None
    headers = [(name, value) for name, value in reply.headers if name.startswith(_PASSED_HEADERS) and "\0" not in value]
    if location := location_of(reply):
        return reply.status, [*headers, ("location", location)], b""
    return reply.status, headers, reply.content or reply.error_content
