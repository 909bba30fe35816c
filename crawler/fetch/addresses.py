"""Keeping a public site from steering the crawler into the user's own network.

A private address is allowed if the user named its host, or if everything the user named is private too:
an intranet may redirect within itself. A host once seen at a public address stays public. The addresses
that were vetted are the ones connected to, so a second DNS answer cannot differ from the first.
"""

from __future__ import annotations

import ipaddress
import socket
from collections.abc import Iterable
from contextvars import ContextVar
from typing import Any
from urllib.parse import urlsplit

import trio

from siteseek.crawler.urls import host_of

LOOKUP_KEPT_SECONDS = 300

_vetted: ContextVar[tuple[str, list[str]]] = ContextVar("vetted", default=("", []))


class PrivateAddress(Exception):
    """A public site pointed at one."""


async def look_up(name: str) -> list[str]:
    """Raises `OSError` if the name has no address."""
    try:
        found = await trio.to_thread.run_sync(
            lambda: socket.getaddrinfo(name, None, type=socket.SOCK_STREAM), abandon_on_cancel=True
        )
    except UnicodeError:  # an empty or overlong label
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known") from None
    return [str(entry[4][0]) for entry in found]


def is_public(address: str) -> bool:
    ip = ipaddress.ip_address(address)
    if isinstance(ip, ipaddress.IPv6Address):
        translated = ipaddress.IPv4Address(ip.packed[12:]) if ip in ipaddress.ip_network("64:ff9b::/96") else None
        ip = ip.ipv4_mapped or ip.sixtofour or translated or ip
    return ip.is_global and not ip.is_multicast


class AddressGuard:
    """One for each site."""

    def __init__(self, named_urls: Iterable[str]) -> None:
        self._named = dict.fromkeys(map(host_of, named_urls))
        self._public: set[str] = set()
        self._allowed: dict[str, tuple[float, str, list[str]]] = {}

    async def vet(self, host: str) -> None:
        """Raise `PrivateAddress`, or else fix the addresses that this task's next connection will use."""
        known = self._allowed.get(host)
        if known is None or known[0] < trio.current_time():
            name = _name_of(host)
            addresses = await self._permitted(host, await look_up(name))
            known = self._allowed[host] = (trio.current_time() + LOOKUP_KEPT_SECONDS, name, addresses)
        _vetted.set(known[1:])

    async def _permitted(self, host: str, addresses: list[str]) -> list[str]:
        if public := list(filter(is_public, addresses)):
            self._public.add(host)
            return public
        if host not in self._public and (host in self._named or await self._is_intranet()):
            return addresses
        raise PrivateAddress(f"{host} is at {addresses[0]}")

    async def _is_intranet(self) -> bool:
        if self._public or not self._named:
            return False
        try:
            for host in self._named:
                if any(map(is_public, await look_up(_name_of(host)))):
                    return False
        except OSError:
            return False
        return True


class VettedResolver(trio.abc.HostnameResolver):
    """Gives trio the addresses that `AddressGuard.vet` chose. Any other name is a proxy's."""

    async def getaddrinfo(
        self, host: bytes | None, port: Any, family: int = 0, type: int = 0, proto: int = 0, flags: int = 0
    ) -> list[Any]:
        name, addresses = _vetted.get()
        if host != name.encode():
            addresses = await look_up((host or b"").decode())
        numeric = flags | socket.AI_NUMERICHOST
        return [one for ip in addresses for one in socket.getaddrinfo(ip, port, family, type, proto, numeric)]

    async def getnameinfo(self, sockaddr: Any, flags: int) -> tuple[str, str]:
        return await trio.to_thread.run_sync(socket.getnameinfo, sockaddr, flags)


def _name_of(host: str) -> str:
    return urlsplit(f"//{host}").hostname or ""
