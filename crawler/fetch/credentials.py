"""The headers that only a site's own hosts may see."""

from __future__ import annotations

import base64
import re
from collections.abc import Iterable
from urllib.parse import urlsplit

from siteseek.crawldb.environment import from_environment
from siteseek.crawldb.errors import UsageError
from siteseek.crawler.fetch.saved_login import SavedLogin, read_saved_login
from siteseek.crawler.settings import CrawlSettings
from siteseek.crawler.urls import host_of, origin_of


class Credentials:
    def __init__(self, settings: CrawlSettings, named_urls: Iterable[str]) -> None:
        # http may be upgraded to https, but never the reverse.
        self._origins = {one for url in named_urls for one in (origin_of(url), f"https://{host_of(url)}")}
        headers = {name.title(): from_environment(value) for name, value in settings.headers.items()}
        if settings.basic_auth:
            login = from_environment(settings.basic_auth).encode()
            headers["Authorization"] = "Basic " + base64.b64encode(login).decode()
        if cookies := [f"{name}={from_environment(value)}" for name, value in settings.cookies.items()]:
            headers["Cookie"] = "; ".join(cookies)
        for name, value in headers.items():
            if re.search(r"[\x00-\x08\x0a-\x1f\x7f]", value):
                raise UsageError(f"The {name} header would hold a line break or control character; remove it.")
        self._headers = {name: value.strip().encode() for name, value in headers.items()}
        self._login = read_saved_login(settings.cookies_file) if settings.cookies_file else SavedLogin([], [])
        self.storage = [one for one in self._login.storage if one["origin"] in self._origins]

    def saved_cookies(self, host: str) -> list[str]:
        """As Set-Cookie values. A file may hold a whole browser's cookies, so only the site's own hosts get any."""
        name = urlsplit(f"//{host}").hostname or ""
        is_own = f"https://{host}" in self._origins
        return [cookie.as_header() for cookie in self._login.cookies if is_own and cookie.is_for(name)]

    def headers_for(self, url: str) -> dict[str, bytes]:
        return self._headers if self._headers and origin_of(url) in self._origins else {}
