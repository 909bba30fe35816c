"""The ASGI application: each route's access check and errors, and the headers of every response."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from siteseek.crawldb.errors import NotStored, SiteseekError, UsageError
from siteseek.web import api, assistants, console, feeds, rendering, search_page
from siteseek.web.link import FAULT
from siteseek.web.routes import Endpoint, Kind
from siteseek.web.service import Service

log = logging.getLogger("siteseek")

MAX_BODY_BYTES = 16_384  # the console's small forms and assistants' calls are the only bodies
BODY_SECONDS = 10

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = [
    (b"content-security-policy", POLICY.encode()),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"same-origin"),  # a hit's site does not learn the query
]

_MODULES = api, assistants, search_page, console, feeds, rendering
_ENDPOINTS = {(one.method, one.path): one for module in _MODULES for one in module.routes}

Answer = Callable[[Endpoint, Request], Awaitable[Response]]


class Forwarded(NamedTuple):
    """A request that has passed the access check, on its way to another process."""

    route: tuple[str, str]
    scope: Scope

    @classmethod
    def of(cls, endpoint: Endpoint, request: Request) -> Forwarded:
        keys = "type", "method", "scheme", "server", "client", "path", "path_params", "query_string", "headers", "state"
        return cls((endpoint.method, endpoint.path), {key: request.scope[key] for key in keys})

    def opened(self) -> tuple[Endpoint, Request]:
        return _ENDPOINTS[self.route], Request(self.scope)


def create_app(service: Service, answer: Answer) -> Starlette:
    """`answer` gets each request that is allowed, and has `respond` called in the right queue and process."""
    origins = service.access.origins

    def route(endpoint: Endpoint) -> Route:
        is_shared = bool(origins) and endpoint.kind.is_public and endpoint.path.startswith("/api/")
        return Route(
            endpoint.path,
            _authorized(endpoint, service, answer),
            methods=[endpoint.method, *["OPTIONS"] * is_shared],
            middleware=[Middleware(CORSMiddleware, allow_origins=origins)] if is_shared else None,
        )

    async def error_response(request: Request, error: Exception) -> Response:
        http_error = error if isinstance(error, HTTPException) else HTTPException(500, FAULT)
        path = request.scope["path"]
        if path.startswith("/api/") or path in ("/api", "/metrics", "/healthz", "/mcp", "/llms.txt"):
            response = api.json({"error": http_error.detail}, http_error.status_code)
        else:
            template = "sign_in.html" if http_error.status_code == 401 else "error.html"
            wanted = getattr(request.state, "wanted", None) or f"{path}?{request.url.query}".removesuffix("?")
            code, message = http_error.status_code, http_error.detail
            response = rendering.page(service, request, template, code, message=message, wanted=wanted)
        response.headers.update(http_error.headers or {})
        return response

    app = Starlette(
        routes=[route(one) for one in _ENDPOINTS.values()],
        middleware=[Middleware(PathAndHeaderMiddleware, service.access.root)],
        exception_handlers={HTTPException: error_response, 500: error_response},
        max_body_size=MAX_BODY_BYTES,
    )
    app.router.redirect_slashes = False  # it would build a URL from the Host header
    return app


def respond(endpoint: Endpoint, service: Service, request: Request) -> Response:
    try:
        response = endpoint.handler(service, request)
    except SiteseekError as error:
        raise _http_error(error, endpoint.kind, service.access.is_owner(request)) from None
    response.headers.setdefault("cache-control", "private, no-cache" if endpoint.kind.is_public else "no-store")
    return response


def _authorized(endpoint: Endpoint, service: Service, answer: Answer) -> Callable[[Request], Awaitable[Response]]:
    searches = endpoint.kind in (Kind.SEARCH, Kind.READ) and endpoint.path != "/healthz"

    async def check_and_answer(request: Request) -> Response:
        service.access.authorize(request, public=endpoint.kind.is_public, searches=searches)
        if endpoint.method == "POST":
            try:
                request.state.body = await _body_in_time(request)
            except ClientDisconnect:
                return Response(status_code=400)
        return await answer(endpoint, request)

    return check_and_answer


async def _body_in_time(request: Request) -> bytes:
    try:
        async with asyncio.timeout(BODY_SECONDS):
            return await request.body()
    except TimeoutError:
        raise HTTPException(408, "The request did not arrive in time.", {"Connection": "close"}) from None


def _http_error(error: SiteseekError, kind: Kind, is_owner: bool) -> HTTPException:
    if isinstance(error, UsageError):
        return HTTPException(400, str(error))
    if isinstance(error, NotStored):
        return HTTPException(404, str(error))
    if kind is Kind.CONTROL:
        return HTTPException(409, str(error))
    log.error("%s", error)
    return HTTPException(503, str(error) if is_owner else "Search is not available just now.")  # it names files


class PathAndHeaderMiddleware:
    """Takes a proxy's prefix and any last slash off a request's path, and adds the security headers."""

    def __init__(self, app: ASGIApp, root: str) -> None:
        self._app, self._root = app, root

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        if self._root and f"{scope.get('path')}/".startswith(f"{self._root}/"):
            scope["path"] = scope["path"].removeprefix(self._root) or "/"
        if "path" in scope:
            scope["path"] = scope["path"].rstrip("/") or "/"
        await self._app(scope, receive, send_with_headers)
