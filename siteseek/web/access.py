"""Who may do what.

Search is public, unless there is a token for readers. Everything else is for the owner, who shows the token.
Where a request comes from proves nothing, since a proxy or a tunnel connects from loopback for anyone.
A browser can be made to act for someone else in two ways:

- A hostile page can point its own name at 127.0.0.1 and read the answers (DNS rebinding). Its name is then in
  the Host header. Addresses cannot be rebound, so any address will do as a Host.
- A hostile page can post a form here. Browsers say so in Sec-Fetch-Site, or else in Origin.
"""

from __future__ import annotations

import base64
import hmac
import ipaddress
import socket
from contextlib import suppress
from functools import lru_cache
from urllib.parse import urlsplit

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from siteseek.config import Project
from siteseek.web.sessions import Sessions
from siteseek.web.shared import Shared


class AccessControl:
    def __init__(self, project: Project, shared: Shared) -> None:
        settings = project.config.serve
        self._token, self._reader_token = settings.token, settings.reader_token
        self._public = urlsplit(settings.public_url.lower())
        self._names = {"localhost", socket.gethostname().lower(), settings.host.lower(), self._public.hostname}
        self.origins = [origin.lower().rstrip("/") for origin in settings.cors_origins]
        self.root = urlsplit(settings.public_url).path.rstrip("/")
        self.is_exposed = bool(settings.public_url) or not ipaddress.ip_address(shared.address).is_loopback
        server, is_secure = settings.public_url or str(shared.port), self._public.scheme == "https"
        self._sessions = Sessions(project.db, shared.signed_out, server, self.root or "/", is_secure=is_secure)

    def authorize(self, request: Request, *, public: bool, searches: bool) -> None:
        # MCP requires a check of the Origin, and a page that has rebound its name passes for the same origin.
        is_mcp_from_page = request.scope["path"] == "/mcp" and "origin" in request.headers
        takes_any_host = public and self.is_exposed and not is_mcp_from_page
        if not takes_any_host and not self._is_own_host(request):
            raise HTTPException(403, "This server does not go by that name; set serve.public_url to use it.")
        if request.method == "POST" and self._is_cross_site(request) and not (searches and self._is_shared(request)):
            raise HTTPException(403, "That request came from another site, so it was refused.")
        if public and not (searches and self._reader_token):
            return
        if self.is_owner(request) or (public and self._shows(request, self._reader_token)):
            return
        message = "This needs the token; send it as `Authorization: Bearer TOKEN`."
        challenge = 'Basic realm="siteseek"' if _is_feed(request) else "Bearer"
        raise HTTPException(401, message, {"WWW-Authenticate": challenge})

    def is_owner(self, request: Request) -> bool:
        return self._shows(request, self._token)

    def sign_in(self, response: Response, offered: str) -> bool:
        token = next((one for one in (self._token, self._reader_token) if _is_token(offered, one)), None)
        if token:
            self._sessions.begin(response, token)
        return bool(token)

    def sign_out(self, request: Request, response: Response) -> None:
        self._sessions.end(request, response, [self._token, self._reader_token])

    def _shows(self, request: Request, token: str) -> bool:
        scheme, _, offered = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "basic" and _is_feed(request):  # all that a feed reader can send
            with suppress(ValueError):
                return _is_token(base64.b64decode(offered).decode().partition(":")[2], token)
        return _is_token(offered, token) if scheme.lower() == "bearer" else self._sessions.is_open(request, token)

    def _is_shared(self, request: Request) -> bool:
        is_listed = "*" in self.origins or request.headers.get("origin", "").lower() in self.origins
        return is_listed and request.scope["path"].startswith("/api/")

    def _is_own_host(self, request: Request) -> bool:
        name, is_address = _read_host(request.headers.get("host", "localhost"))
        return is_address or name in self._names or name.endswith(".localhost")

    def _is_cross_site(self, request: Request) -> bool:
        if relation := request.headers.get("sec-fetch-site"):
            return relation not in ("same-origin", "none")
        if origin := request.headers.get("origin"):
            return origin.partition("://")[2] not in (request.headers.get("host"), self._public.netloc or None)
        return False  # not a browser


def _is_token(offered: str, token: str) -> bool:
    return bool(token) and hmac.compare_digest(offered.strip().encode(), token.encode())


def _is_feed(request: Request) -> bool:
    return bool(request.scope["path"].endswith(".atom"))


@lru_cache(64)
def _read_host(header: str) -> tuple[str, bool]:
    name = ""
    with suppress(ValueError):
        name = urlsplit(f"//{header}").hostname or ""
        ipaddress.ip_address(name)
        return name, True
    return name, False
