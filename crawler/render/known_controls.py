"""A cache of where a site's buttons lead. Probing uses up a tab, so buttons on every page are seldom probed."""

from __future__ import annotations

from collections import defaultdict
from typing import TypedDict


class Control(TypedDict):
    name: str  # its tag and label
    routes: list[str] | None  # None if it was not probed


class KnownControls:
    """A control is known once it has led to the same routes on two pages, which "Next" and "Details" never do."""

    def __init__(self) -> None:
        self._first: dict[str, set[str] | None] = {}  # None once two pages have differed
        self._known: dict[str, set[str]] = {}

    def among(self, controls: list[Control]) -> list[str]:
        return [one["name"] for one in controls if one["name"] in self._known]

    def routes_of(self, controls: list[Control]) -> set[str]:
        """The routes that one page's controls lead to, probed or already known. The probed ones are recorded."""
        probed: dict[str, set[str]] = defaultdict(set)
        for one in controls:
            if one["routes"] is not None:
                probed[one["name"]].update(one["routes"])
        for name, routes in probed.items():
            if name not in self._first:
                self._first[name] = routes
            elif self._first[name] == routes:
                self._known[name] = routes
            else:
                self._first[name] = None
        return set[str]().union(*probed.values(), *(self._known[name] for name in self.among(controls)))
