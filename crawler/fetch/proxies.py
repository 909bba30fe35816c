"""Which proxy carries the next request. The host's pace does not depend on the answer."""

from __future__ import annotations

import ipaddress
import math
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import httpx

from siteseek.crawldb.environment import from_environment
from siteseek.crawldb.errors import UsageError

COOLDOWN_SECONDS = 30
MAX_COOLDOWN_SECONDS = 900


class ProxyPool:
    """Round robin. A proxy that fails is skipped for a cooldown, which doubles with each failure."""

    def __init__(self, urls: Iterable[str]) -> None:
        self._available_at = {_checked(from_environment(url)): -math.inf for url in urls}  # the next one first
        self._failures = dict.fromkeys(self._available_at, 0)

    def __len__(self) -> int:
        return len(self._available_at)

    def choose(self, origin: str, now: float) -> str | None:
        if not self:
            return _system_proxy(origin)
        proxy = min(self._available_at, key=lambda one: max(self._available_at[one], now))
        self._available_at[proxy] = self._available_at.pop(proxy)
        return proxy

    def any_available(self, now: float) -> bool:
        return any(moment <= now for moment in self._available_at.values())

    def report(self, proxy: str, now: float, *, failed: bool) -> None:
        if proxy in self._available_at:
            cooldown = min(COOLDOWN_SECONDS << self._failures[proxy], MAX_COOLDOWN_SECONDS)
            self._available_at[proxy] = now + cooldown if failed else -math.inf
            self._failures[proxy] = min(self._failures[proxy] + 1, 10) if failed else 0


def without_login(proxy: str) -> str:
    return proxy.rpartition("@")[2].rpartition("//")[2]


@lru_cache(maxsize=1024)
def _system_proxy(origin: str) -> str | None:
    """The proxy that the environment names. A proxy's loopback is not ours, so that always goes direct."""
    parts, proxies = urlsplit(origin), getproxies()
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    if not proxy or _is_direct(parts.hostname or "", proxies.get("no", "")) or proxy_bypass(parts.netloc):
        return None
    return _checked(proxy)


def _is_direct(name: str, no_proxy: str) -> bool:
    """For loopback, and for the ranges in no_proxy, such as 10.0.0.0/8, which curl reads and urllib does not."""
    try:
        address = ipaddress.ip_address(name)
    except ValueError:
        return name == "localhost"
    for entry in no_proxy.replace(",", " ").split():
        with suppress(ValueError):
            if address in ipaddress.ip_network(entry.strip("[]"), strict=False):
                return True
    return address.is_loopback


def _checked(proxy: str) -> str:
    proxy = proxy if "://" in proxy else f"http://{proxy}"
    try:
        httpx.Proxy(proxy)
    except (ValueError, httpx.InvalidURL):
        raise UsageError(
            f"The proxy {without_login(proxy)} cannot be used; write one like http://host:8080 or socks5://host:1080."
        ) from None
    return proxy
