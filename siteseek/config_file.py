"""Reading config.toml into the settings' dataclasses, with errors that say what to type."""

from __future__ import annotations

import dataclasses
import difflib
import json
import math
import os.path
import re
import tomllib
import types
import typing
import unicodedata
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, TypeVar

from siteseek.crawldb.errors import UsageError
from siteseek.crawldb.text_files import read_text

T = TypeVar("T")

# Seeds make a site, and credentials belong to one: neither passes from [crawl] to a named site.
NOT_INHERITED = ("seeds", "seeds_file", "scope", "basic_auth", "cookies", "cookies_file", "headers")

_WANTED = {bool: "true or false", int: "a whole number", float: "a number", str: "text in quotes"}


def read_config(path: Path, root: type[T]) -> T:
    """The file as an instance of `root`, the dataclass that has a field for each top-level key."""
    text = read_text(path)
    try:
        table = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path} is not valid TOML: {error}; {_syntax_hint(text, str(error))}.") from None
    converter = _Converter(root, path.absolute().parent)
    try:
        # [crawl] is checked alone first, so that its mistakes are not blamed on a site that inherits them.
        converter.convert({**table, "sites": {}}, root, "")
        return typing.cast(T, converter.convert(_with_inheritance(table), root, ""))
    except ValueError as error:
        raise UsageError(f"{path}: {str(error).rstrip('.')}.".replace("?.", "?")) from None


def read_keywords(keywords: Mapping[str, Any], section: type) -> dict[str, Any]:
    """Settings that a program passes, checked as a file's are, and as the dataclass `section` holds them."""
    plain = {key: _as_toml(value) for key, value in keywords.items()}
    try:
        settings = _Converter(section, Path.cwd()).convert(plain, section, "")
    except ValueError as error:
        raise UsageError(f"{str(error).rstrip('.')}.".replace("?.", "?")) from None
    return {key: getattr(settings, key) for key in keywords}


def _as_toml(value: Any) -> Any:
    return list(value) if isinstance(value, tuple | set) else str(value) if isinstance(value, Path) else value


def _syntax_hint(text: str, error: str) -> str:
    """A web page or a Chinese input method leaves characters that look like the right ones, or like nothing."""
    if place := re.search(r"line (\d+), column (\d+)", error):
        found = text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :][:1]
        if not found.isascii() and not unicodedata.category(found).startswith("L"):
            name = unicodedata.name(found, "character").lower()
            return f"that character is a {name}; type straight quotes, plain spaces and ASCII signs"
    return "note that text needs straight quotes, and text with a backslash needs 'single' ones"


def _with_inheritance(table: dict[str, Any]) -> dict[str, Any]:
    shared = {key: value for key, value in table.get("crawl", {}).items() if key not in NOT_INHERITED}
    sites = table.get("sites", {})
    if isinstance(sites, dict):
        sites = {name: shared | site if isinstance(site, dict) else site for name, site in sites.items()}
    return {**table, "sites": sites}


@dataclasses.dataclass(frozen=True)
class _Converter:
    """Checks plain values against the types of a dataclass's fields, and builds it."""

    root: type  # the dataclass of the whole file, searched for the section where a misplaced key belongs
    folder: Path  # what relative paths start from

    def convert(self, value: Any, kind: Any, key: str) -> Any:
        origin, arguments = typing.get_origin(kind), typing.get_args(kind)
        if origin in (types.UnionType, typing.Union):  # X | None, where TOML's "" stands for None
            return None if value == "" else self.convert(value, arguments[0], key)
        if dataclasses.is_dataclass(kind):
            return self._build(_table(value, key), kind, key)
        if origin is dict:
            return {name: self.convert(one, arguments[1], f"{key}.{name}") for name, one in _table(value, key).items()}
        if origin is tuple:
            open_ended = arguments[-1] is ...
            items = value if isinstance(value, list) else [value] * (1 if open_ended else len(arguments))
            if not open_ended and len(items) != len(arguments):
                raise _wrong(key, value, f"a list of {len(arguments)} values")
            return tuple(self.convert(item, arguments[0], key) for item in items)
        if origin is Literal:
            if (word := value.lower() if isinstance(value, str) else value) not in arguments:
                raise _wrong(key, value, " or ".join(map(json.dumps, arguments)))
            return word
        if kind is Path:
            return self.folder / os.path.expanduser(self.convert(value, str, key))  # noqa: PTH111 (Path's can raise)
        if kind is float and type(value) in (int, float) and math.isfinite(value):
            return float(value)
        if type(value) is not kind or kind is float:
            raise _wrong(key, value, _WANTED[kind] + (", without quotes" if isinstance(value, str) else ""))
        return value

    def _build(self, table: dict[str, Any], kind: Any, key: str) -> Any:
        kinds = typing.get_type_hints(kind)
        fields = {field.name: field for field in dataclasses.fields(kind) if field.init}
        prefix = f"{key}." if key else ""
        for name in table.keys() - fields.keys():
            raise ValueError(f"{prefix}{name} is not a setting; {_likely_fix(name, fields, self.root)}")
        for name, field in fields.items():
            if name not in table and field.default is field.default_factory is dataclasses.MISSING:
                raise ValueError(f"{prefix}{name} is missing; add it")
        values = {name: self.convert(value, kinds[name], prefix + name) for name, value in table.items()}
        try:
            return kind(**values)
        except ValueError as error:
            raise ValueError(f"{prefix}{error}") from None


def _likely_fix(name: str, known: Iterable[str], root: type) -> str:
    name = name.lower().replace("-", "_")
    near = difflib.get_close_matches(name, known, 1, 0.75) or [one for one in known if name in one.split("_")]
    if near:
        return f"did you mean {near[0]}?"
    sections = list(typing.get_type_hints(root).items())
    for section, kind in sections:  # the list grows, so that the outermost section wins
        if dataclasses.is_dataclass(kind):
            if name in (members := typing.get_type_hints(kind)):
                return f"it belongs under [{section}]"
            sections += [(f"{section}.{member}", its_kind) for member, its_kind in members.items()]
    if name in typing.get_type_hints(root):
        return "it belongs at the top of the file, before any [section]"
    near = difflib.get_close_matches(name, known, 1, 0.5)
    return f"did you mean {near[0]}?" if near else f"the settings here are {', '.join(known)}"


def _table(value: Any, key: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ValueError(f"{key} should be a table; write [{key}] with its keys below")
    return value


def _wrong(key: str, value: Any, wanted: str) -> ValueError:
    secret = any(
        part in key.split(".")
        for part in ("basic_auth", "cookies", "headers", "proxies", "token", "reader_token", "webhook", "notify")
    )
    shown = "" if secret else f", not {json.dumps(value, ensure_ascii=False, default=str)}"
    return ValueError(f"{key} should be {wanted}{shown}")
