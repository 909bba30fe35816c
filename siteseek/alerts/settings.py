"""What an [alerts.NAME] table holds."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from siteseek.alerts.hits import Change
from siteseek.timetable import parse_timetable


@dataclass(frozen=True)
class AlertSettings:
    query: str = ""
    webhook: str = field(default="", repr=False)
    notify: tuple[str, ...] = field(default=(), repr=False)
    on: tuple[Change, ...] = ("new", "changed")
    digest: str = ""
    on_problems: bool = False

    def __post_init__(self) -> None:
        if not (self.query.strip() or self.on_problems):
            raise ValueError("query: is missing; add one, or set on_problems = true")
        if not self.on:
            raise ValueError('on: is empty; choose among "new", "changed" and "removed"')
        try:
            if self.digest:
                parse_timetable(self.digest)
        except ValueError as error:
            raise ValueError(f"digest: {error}") from None
        if not (self.webhook or self.notify):
            raise ValueError("webhook: is missing; add one, or a list of notify URLs")
        if self.webhook and not re.match(r"https?://|\$\{", self.webhook):
            raise ValueError('webhook: write a URL like "https://example.com/hook", or "${NAME}"')

    @property
    def channels(self) -> dict[str, str]:
        """The URLs by channel name. Logs and the database use only the names, since a URL may hold a secret."""
        channels = {"webhook": self.webhook} | {f"notify {n}": url for n, url in enumerate(self.notify, 1)}
        return {name: url for name, url in channels.items() if url}
