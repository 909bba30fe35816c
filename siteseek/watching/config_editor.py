"""Editing config.toml while keeping its comments, order and line ends. New tables are appended."""

from __future__ import annotations

import codecs
import shutil
from collections.abc import Mapping
from dataclasses import replace
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.items import AoT, Array, InlineTable

from siteseek import remembered
from siteseek.config import Config, Project, Source, load_config
from siteseek.crawldb.errors import UsageError
from siteseek.crawldb.text_files import read_text
from siteseek.files import replacing


def editable_file(project: Project) -> Path:
    """The config's path. Raises if the file is new or unrelated, as it would replace the database's stored settings."""
    path, own = project.config_file, {key: getattr(project.config, key) for key in remembered.NOT_REMEMBERED}
    is_blank = project.source is Source.REMEMBERED and project.config == Config(**own)
    if path and (project.source is Source.GIVEN or (is_blank and not path.exists())):
        return path
    raise UsageError(f"{project.db} has settings of its own; name the file that holds them with --config.")


def with_saved_config(project: Project) -> Project:
    assert project.config_file
    fresh = replace(project, config=load_config(project.config_file), source=Source.GIVEN, notice="")
    return fresh.with_config(serve=project.config.serve, log=project.config.log)


class ConfigEditor:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._original = path.read_bytes() if path.exists() else None
        self._document = tomlkit.parse("" if self._original is None else read_text(path))
        # tomlkit would put a new table beside its siblings, between the next table and the comment above that.
        self._appended: list[str] = []

    def get(self, *keys: str) -> Any:
        """The value at these keys, or None. Tables that were appended by this editor are not seen."""
        value: Any = self._document
        for key in keys:
            value = value.get(key) if isinstance(value, Mapping) else None
        return value

    def set_table(self, section: str, name: str, values: Mapping[str, Any]) -> None:
        """Keys that are not given keep their values."""
        if (table := self.get(section, name)) is not None:
            _update(table, values)
        elif isinstance(parent := self.get(section), InlineTable):
            parent[name] = _inline(values)
        else:
            self._appended.append(tomlkit.dumps({section: {name: values}}))

    def set_rule(self, values: Mapping[str, Any]) -> None:
        """Update the table of [[parse.rules]] that has this `url`, or append one."""
        rules = self.get("parse", "rules")
        known = [rule for rule in rules if rule.get("url") == values["url"]] if isinstance(rules, AoT | Array) else []
        if known:
            _update(known[0], values)
        else:
            self.append("parse", "rules", values)

    def append(self, section: str, key: str, values: Mapping[str, Any]) -> None:
        """Add a table to the array [[section.key]]."""
        tables = self.get(section, key)
        if isinstance(tables, Array):
            tables.append(_inline(values))
        elif tables is not None and not isinstance(tables, AoT):
            raise UsageError(f"{self._path} has [{section}.{key}] as one table; write it as [[{section}.{key}]].")
        elif isinstance(parent := self.get(section), InlineTable):
            parent[key] = [_inline(values)]
        else:
            self._appended.append(tomlkit.dumps({section: {key: [values]}}))

    def set_key(self, section: str, key: str, value: str) -> None:
        if (table := self.get(section)) is None:
            self._appended.append(tomlkit.dumps({section: {key: value}}))
        else:
            table[key] = value

    def comment_out(self, section: str, name: str) -> None:
        """Comment a table out. Deleting it would lose its settings, and the comments above the next table."""
        before = self._document.as_string().split("\n")
        del self.get(section)[name]
        after, lines = self._document.as_string().split("\n"), list[str]()
        for change, start, end, new_start, new_end in SequenceMatcher(None, before, after, False).get_opcodes():
            if change != "equal":
                lines += [line if line.lstrip()[:1] in ("", "#") else f"# {line}" for line in before[start:end]]
            lines += after[new_start:new_end]
        self._document = tomlkit.parse("\n".join(lines))

    def save(self, database: Path) -> None:
        """Replace the file atomically, and only if the result is a valid config."""
        original, parts = self._original or b"", [self._document.as_string(), *self._appended]
        text = "\n".join(part if part.endswith("\n") else part + "\n" for part in parts if part)
        with replacing(self._path, database) as partial:
            partial.touch(0o600)  # a webhook's URL is a secret
            partial.write_text(
                text,
                "utf-8-sig" if original.startswith(codecs.BOM_UTF8) else "utf-8",
                newline="\r\n" if b"\r\n" in original else "\n",
            )
            try:
                load_config(partial)
            except UsageError as error:
                raise UsageError(str(error).replace(str(partial), f"{self._path} was not changed")) from None
            if self._original != (self._path.read_bytes() if self._path.exists() else None):
                raise UsageError(f"{self._path} was edited meanwhile, and is left as it is; try again.")
            if self._original is not None:
                shutil.copymode(self._path, partial)


def _update(table: Any, values: Mapping[str, Any]) -> None:
    for key, value in values.items():
        if table.get(key) != value:
            table[key] = value


def _inline(values: Mapping[str, Any]) -> InlineTable:
    table = tomlkit.inline_table()
    table.update(values)
    return table
