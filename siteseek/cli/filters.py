"""Flags and types of value that several commands share."""

from __future__ import annotations

from typing import Any

import click


class _Number(click.ParamType[int]):
    """A whole number that SQLite can hold. A plain IntRange would print its 19-digit limit in every --help."""

    name = "n"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int:
        return click.IntRange(0, 1 << 62).convert(value, param, ctx)


NUMBER = _Number()

site_option = click.option("--site", metavar="NAME", help="Only this site, or host.")
url_option = click.option("--url", metavar="TEXT", help="Only URLs that contain this.")
