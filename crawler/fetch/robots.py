"""The rules in a robots.txt (RFC 9309). Fetching one is in host.py."""

from __future__ import annotations

import re
from functools import lru_cache

from protego import Protego

MAX_ROBOTS_BYTES = 512 << 10  # the RFC asks for at least 500 KiB

_TOKEN = re.compile(r"[\w-]+")
_AGENT_LINE = re.compile(r"^(\s*user[- ]?agent[\s:]+[\w-]+).*", re.I)
_DISALLOW = re.compile(r"^\s*d[a-z]+w(?=[\s:])", re.I)  # Protego accepts several misspellings


@lru_cache(maxsize=64)
def product_token(agent: str) -> str:
    """The name by which robots.txt and meta tags address a crawler: "mybot" for "MyBot/1.0 (...)"."""
    found = re.search(r"compatible; *([\w-]+)", agent)
    return (found[1] if found else next(iter(_TOKEN.findall(agent)), "")).lower()


class RobotsRules:
    """What one host allows. Make one with `RobotsRules.parse`."""

    def __init__(self, text: str) -> None:
        self._lines = text.splitlines()
        # Protego lets "User-agent: site" address "siteseek". A slash after both names makes the match whole.
        self._rules = Protego.parse("\n".join(_AGENT_LINE.sub(r"\1/", line) for line in self._lines))

    @classmethod
    def parse(cls, body: bytes) -> RobotsRules:
        """Reads the first 512 KiB."""
        if len(body) > MAX_ROBOTS_BYTES:
            # Half a rule could allow, or ban, far more than the whole one does.
            body = body[: max(body.rfind(end, 0, MAX_ROBOTS_BYTES) for end in (b"\n", b"\r")) + 1]
        return cls(body.decode("utf-8", "replace").lstrip("\ufeff\ufffd"))

    def allows(self, url: str, agent: str) -> bool:
        """`agent` is a crawler's name or its whole User-Agent."""
        return self._rules.can_fetch(url.partition("#")[0], product_token(agent) + "/")


# These are functions, not methods, to keep them out of the public API of `RobotsRules`.


def text_of(rules: RobotsRules) -> str:
    return "\n".join(rules._lines)


def sitemaps_in(rules: RobotsRules) -> list[str]:
    return list(rules._rules.sitemaps)


def crawl_delay_seconds(rules: RobotsRules, agent: str) -> float:
    return rules._rules.crawl_delay(product_token(agent) + "/") or 0.0


def banning_line(rules: RobotsRules, url: str, agent: str) -> tuple[int, str] | None:
    """The number and text of the line that bans the URL: the one that would allow it, if it said Allow."""
    lines = rules._lines
    if rules.allows(url, agent):
        return None
    for index, line in enumerate(lines):
        if _DISALLOW.match(line) and not RobotsRules(f"User-agent: *\n{line}").allows(url, agent):
            flipped = [*lines[:index], _DISALLOW.sub("Allow", line), *lines[index + 1 :]]
            if RobotsRules("\n".join(flipped)).allows(url, agent):
                return index + 1, line.strip()
    return None
