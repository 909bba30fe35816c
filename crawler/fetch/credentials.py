"""The headers that only a site's own hosts may see."""

from __future__ import annotations

import base64
import re
from collections.abc import Iterable

from siteseek.crawldb.environment import from_environment
from siteseek.crawldb.errors import UsageError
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

    def headers_for(self, url: str) -> dict[str, bytes]:
        return self._headers if self._headers and origin_of(url) in self._origins else {}
