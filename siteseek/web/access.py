"""Who may do what.

Search is public. Everything else is for the owner, who shows the token or, if none is set, sits at this machine.
Three things can pass for that person:

- A reverse proxy connects from loopback for anyone. So being local counts only while `public_url` is unset,
  and never for a request that has a proxy's headers.
- A hostile page can point its own name at 127.0.0.1 and read the answers (DNS rebinding). Its name is then in
  the Host header. Addresses cannot be rebound, so any address will do as a Host.
- A hostile page can post a form here. Browsers say so in Sec-Fetch-Site, or else in Origin.
"""

from __future__ import annotations

import base64
import hmac
import ipaddress
import socket
import time
from contextlib import suppress
from functools import lru_cache
from urllib.parse import urlsplit

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from siteseek.web.settings import ServeSettings

COOKIE = "siteseek_session"
SESSION_SECONDS = 14 * 24 * 3600

_PROXY_HEADERS = frozenset(
    ("forwarded", "via", "x-forwarded-for", "x-forwarded-host", "x-forwarded-proto", "x-real-ip")
)


class AccessControl:
    def __init__(self, settings: ServeSettings, address: str) -> None:
        """`address` is the one that the server is bound to."""
        self._token, self._public = settings.token.encode(), urlsplit(settings.public_url.lower())
        self._names = {"localhost", socket.gethostname().lower(), settings.host.lower(), self._public.hostname}
        self.root = urlsplit(settings.public_url).path.rstrip("/")
        self.is_exposed = bool(settings.public_url) or not ipaddress.ip_address(address).is_loopback

    def authorize(self, request: Request, *, public: bool) -> None:
        if not (public and self.is_exposed) and not self._is_own_host(request):
            raise HTTPException(403, "This server does not go by that name; set serve.public_url to use it.")
        if request.method == "POST" and self._is_cross_site(request):
            raise HTTPException(403, "That request came from another site, so it was refused.")
        if public or self.is_owner(request):
            return
        if self._token:
            message = "This needs the token; send it as `Authorization: Bearer TOKEN`."
            challenge = 'Basic realm="siteseek"' if _is_feed(request) else "Bearer"
            raise HTTPException(401, message, {"WWW-Authenticate": challenge})
        raise HTTPException(403, "Only search is public; to open the rest, set SITESEEK_TOKEN or serve.token.")

    def is_owner(self, request: Request) -> bool:
        if not self._token:
            return not self.is_exposed and not _is_proxied(request)
        scheme, _, offered = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "basic" and _is_feed(request):  # all that a feed reader can send
            with suppress(ValueError):
                return self.is_token(base64.b64decode(offered).decode().partition(":")[2])
        return self.is_token(offered) if scheme.lower() == "bearer" else self._has_session(request)

    def is_token(self, offered: str) -> bool:
        return bool(self._token) and hmac.compare_digest(offered.strip().encode(), self._token)

    def begin_session(self, response: Response) -> None:
        """The cookie is signed with the token and does not hold it. A new token ends every session."""
        response.set_cookie(
            COOKIE,
            self._session(str(int(time.time()) + SESSION_SECONDS)),
            max_age=SESSION_SECONDS,
            path=self.root or "/",
            secure=self._public.scheme == "https",
            httponly=True,
        )

    def end_session(self, response: Response) -> None:
        response.delete_cookie(COOKIE, path=self.root or "/")

    def _session(self, expiry: str) -> str:
        return f"{expiry}.{hmac.digest(self._token, expiry.encode(), 'sha256').hex()}"

    def _has_session(self, request: Request) -> bool:
        cookie = request.cookies.get(COOKIE, "")
        expiry = cookie.partition(".")[0]
        return hmac.compare_digest(cookie.encode(), self._session(expiry).encode()) and int(expiry) > time.time()

    def _is_own_host(self, request: Request) -> bool:
        name, is_address = _read_host(request.headers.get("host", "localhost"))
        return is_address or name in self._names or name.endswith(".localhost")

    def _is_cross_site(self, request: Request) -> bool:
        if relation := request.headers.get("sec-fetch-site"):
            return relation not in ("same-origin", "none")
        if origin := request.headers.get("origin"):
            return origin.partition("://")[2] not in (request.headers.get("host"), self._public.netloc or None)
        return False  # not a browser


def _is_feed(request: Request) -> bool:
    return bool(request.scope["path"].endswith(".atom"))


def _is_proxied(request: Request) -> bool:
    # Left to its defaults, nginx adds no header. It long spoke HTTP/1.0 by default, as no browser does.
    return request.scope["http_version"] == "1.0" or not _PROXY_HEADERS.isdisjoint(request.headers)


@lru_cache(64)
def _read_host(header: str) -> tuple[str, bool]:
    name = ""
    with suppress(ValueError):
        name = urlsplit(f"//{header}").hostname or ""
        ipaddress.ip_address(name)
        return name, True
    return name, False
