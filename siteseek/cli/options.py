"""The flags that every command takes."""

from __future__ import annotations

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from siteseek.config import DEFAULT_FILE, Project, load_config

FILE = click.Path(dir_okay=False, path_type=Path)


def command(
    name: str | None = None, *, default_db: str = "crawl.db", **extras: Any
) -> Callable[[Callable[..., None]], click.Command]:
    """Make a command of a function that takes `project`, `as_json` and its own options."""

    def decorate(function: Callable[..., None]) -> click.Command:
        @functools.wraps(function)
        def invoke(db: Path, config: Path | None, **options: Any) -> None:
            function(project=Project(db, load_config(config), (config or DEFAULT_FILE).absolute()), **options)

        made: click.Command = click.command(name, **extras)(invoke)
        made.params += [
            click.Option(["--db"], type=FILE, default=default_db, show_default=True, help="The database."),
            click.Option(["--config"], type=FILE, help="Settings.  [default: config.toml, if there is one]"),
            click.Option(["--json", "as_json"], is_flag=True, help="Print JSON alone on standard output."),
        ]
        return made

    return decorate
