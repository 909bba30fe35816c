"""Small facts about the whole file, such as the version of the rules that made a stage's output."""

from __future__ import annotations

import hashlib
import json
import sqlite3
from collections.abc import Set
from dataclasses import MISSING, Field, fields, is_dataclass
from typing import Any


def read_mark(connection: sqlite3.Connection, name: str) -> str | None:
    row = connection.execute("SELECT value FROM marks WHERE name = ?", (name,)).fetchone()
    return row[0] if row else None


def write_mark(connection: sqlite3.Connection, name: str, value: str) -> None:
    connection.execute("INSERT OR REPLACE INTO marks (name, value) VALUES (?, ?)", (name, value))


def digest_of(*rules: object) -> str:
    """A short hash of settings, to detect when they change.

    It accepts JSON values, sets and dataclasses. A dataclass counts as its `non_defaults`, so the digest
    survives a new field and any renaming of a class. To change a default, raise a version among the `rules`.
    """
    text = json.dumps(rules, default=_as_json)
    return hashlib.blake2b(text.encode(), digest_size=8).hexdigest()


def non_defaults(settings: Any, *names: str) -> dict[str, Any]:
    """The fields of a dataclass that are not at their defaults: all of them, or those among `names`.

    The keys are sorted. They are the config's keys, which no release may rename.
    """
    defaults = {field.name: _default(field) for field in fields(settings)}
    values = {name: getattr(settings, name) for name in sorted(names or defaults)}
    return {name: value for name, value in values.items() if value != defaults[name]}


def _default(field: Field[Any]) -> object:
    return field.default if field.default_factory is MISSING else field.default_factory()


def _as_json(value: object) -> object:
    if is_dataclass(value):
        return non_defaults(value)
    if isinstance(value, Set):
        return sorted(value)
    raise TypeError(f"A digest cannot hold a {type(value).__name__}; pass its text or its number.")
