"""The flags that every command takes."""

from __future__ import annotations

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from siteseek.config import DB_VARIABLE, DEFAULT_DB, DEFAULT_FILE, Config, Project, find_project, project_of
from siteseek.crawldb.errors import UsageError
from siteseek.crawldb.wording import printable

FILE = click.Path(dir_okay=False, path_type=Path)

# Reading the remembered settings migrates an older file, which `backup` must not do, and a running job would prevent.
_NEED_NO_SETTINGS = ("backup", "pause", "resume", "stop")
_UPKEEP = ("check", "compact", "forget")


def command(
    name: str | None = None, *, default_db: str = DEFAULT_DB, **extras: Any
) -> Callable[[Callable[..., None]], click.Command]:
    """Make a command of a function that takes `project`, `as_json` and its own options."""

    def decorate(function: Callable[..., None]) -> click.Command:
        @functools.wraps(function)
        def invoke(db: Path, config: Path | None, **options: Any) -> None:
            function(project=_project(click.get_current_context(), db, config), **options)

        made: click.Command = click.command(name, **extras)(invoke)
        variable = DB_VARIABLE if default_db == DEFAULT_DB else None  # the demo stays out of the user's own file
        made.params += [
            click.Option(
                ["--db"],
                type=FILE,
                default=default_db,
                envvar=variable,
                show_default=True,
                show_envvar=True,
                help="The database.",
            ),
            click.Option(
                ["--config"], type=FILE, help="The config file.  [default: config.toml, or the stored settings]"
            ),
            click.Option(["--json", "as_json"], is_flag=True, help="Print only JSON on standard output."),
        ]
        return made

    return decorate


def _project(context: click.Context, db: Path, config: Path | None) -> Project:
    name = context.command.name
    if name in _NEED_NO_SETTINGS:
        return Project(db)
    if config is None and context.get_parameter_source("db") is ParameterSource.DEFAULT and DEFAULT_FILE.exists():
        from siteseek.config_file import is_another_programs

        if is_another_programs(DEFAULT_FILE, Config):
            raise UsageError(f"{DEFAULT_FILE} is another program's; name your database with --db, or use --config.")
        config = DEFAULT_FILE
    if config and name == "watch" and not config.exists():  # it will write the file
        return find_project(db, config)
    if config:
        return project_of(db, config)
    project = find_project(db, DEFAULT_FILE, for_search=name == "search", for_upkeep=name in _UPKEEP)
    if project.notice:
        click.echo(printable(project.notice), err=True)
    return project
