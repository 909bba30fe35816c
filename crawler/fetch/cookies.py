"""The cookies that one host set during this run. They are never stored."""

from __future__ import annotations

import warnings
from email.message import Message
from http.client import HTTPResponse
from http.cookiejar import CookieJar
from types import SimpleNamespace
from typing import cast
from urllib.request import Request

MAX_COOKIES = 50
MAX_COOKIE_BYTES = 4096  # both are RFC 6265's figures
MAX_HEADER_BYTES = 8000  # servers refuse a longer line


class Cookies:
    """Values are Latin-1, one character to a byte, so raw UTF-8 and GBK go back as they came."""

    def __init__(self) -> None:
        self._jar = CookieJar()
        self._has_any = False  # asked twice for each request, and the jar is slow to count

    def __bool__(self) -> bool:
        return self._has_any

    def remember(self, url: str, set_cookie_values: list[str]) -> None:
        headers = Message()
        for value in set_cookie_values[:MAX_COOKIES]:
            if len(value) <= MAX_COOKIE_BYTES:
                headers["Set-Cookie"] = value
        with warnings.catch_warnings(action="ignore"):  # the jar prints a traceback for a date that it cannot read
            self._jar.extract_cookies(cast(HTTPResponse, SimpleNamespace(info=lambda: headers)), Request(url))
        size = 0
        for number, cookie in enumerate(list(self._jar)):
            size += len(f"{cookie.name}={cookie.value}; ")
            if number >= MAX_COOKIES or size > MAX_HEADER_BYTES:
                self._jar.clear(cookie.domain, cookie.path, cookie.name)
        self._has_any = len(self._jar) > 0

    def for_scripts(self) -> list[str]:
        """As Set-Cookie values, but for those that a page's scripts may not read."""
        return [
            f"{one.name}={one.value or ''}; Path={one.path}{'; Secure' * one.secure}"
            for one in self._jar
            if not any(map(one.has_nonstandard_attr, ("HttpOnly", "httponly", "Httponly", "HTTPOnly", "httpOnly")))
        ]

    def header_for(self, url: str) -> bytes:
        if not self:
            return b""
        self._jar.add_cookie_header(request := Request(url))
        return request.get_header("Cookie", "").encode("latin-1")
