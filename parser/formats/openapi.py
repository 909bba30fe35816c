"""An OpenAPI or Swagger file, in JSON or YAML, with a section for each operation and schema."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

import yaml

from siteseek.crawldb.errors import Unreadable
from siteseek.crawldb.surrogates import well_formed_json
from siteseek.parser.formats import markdown
from siteseek.parser.formats.common import build_page, clean
from siteseek.parser.html.layout import CELL_SEPARATOR
from siteseek.parser.page import Block, Page

METHODS = ("get", "post", "put", "patch", "delete", "head", "options", "trace")
SCHEMA_DEPTH = 4
# Aliases and references let a small file repeat itself without end, so its text may outgrow it only so far.
MAX_GROWTH, FREE_CHARACTERS = 20, 1_000_000
BLOCK_CHARACTERS = 20  # what a block counts for besides its text, so that empty ones add up too

# It makes only strings, lists and mappings, so a value such as `on` or a date stays as it was written.
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


def read(text: str, viewer: str = "") -> Page:
    """`viewer` is the program that shows the file, if any: swagger or redoc. Each names its anchors differently."""
    spec = _load(text)
    info = _mapping(spec.get("info"))
    blocks = _limited(_blocks(spec, info, viewer), MAX_GROWTH * len(text) + FREE_CHARACTERS)
    return build_page(Page(title=clean(_text(info, "title"))), blocks)


def _limited(blocks: Iterator[Block], characters: int) -> Iterator[Block]:
    for block in blocks:
        characters -= BLOCK_CHARACTERS + len(block.text)
        if characters < 0:
            raise Unreadable(f"The file's aliases or references make it over {MAX_GROWTH} times as long; use fewer.")
        yield block


def _load(text: str) -> dict[str, Any]:
    if text.lstrip().startswith("{"):
        return _mapping(json.loads(well_formed_json(text)))
    try:
        return _mapping(yaml.load(text, _LOADER))
    except yaml.scanner.ScannerError:  # libyaml refuses the escapes of surrogates, even of a whole pair
        return _mapping(yaml.load(well_formed_json(text), _LOADER))


def _blocks(spec: dict[str, Any], info: dict[str, Any], viewer: str) -> Iterator[Block]:
    yield Block(_text(info, "title"), 1)
    yield from _prose(info)
    for tag in _mappings(spec.get("tags")):
        yield _table_row([_text(tag, "name"), _text(tag, "description")])
    for path, item in (_mapping(spec.get("paths")) | _mapping(spec.get("webhooks"))).items():
        for method in METHODS:
            if operation := _mapping(_mapping(item).get(method)):
                heading = f"{method.upper()} {path} {_text(operation, 'summary')}"
                yield Block(heading, 2, _anchor(viewer, method, path, operation))
                yield from _operation(spec, operation, _mappings(item.get("parameters")))
    for name, schema in _mapping(_mapping(spec.get("components")).get("schemas") or spec.get("definitions")).items():
        yield Block(name, 2, f"model-{name}" if viewer == "swagger" else "")
        yield from _prose(_mapping(schema))
        yield from _properties(schema, SCHEMA_DEPTH, set())


def _operation(spec: dict[str, Any], operation: dict[str, Any], shared: list[dict[str, Any]]) -> Iterator[Block]:
    yield from _prose(operation)
    yield Block(_text(operation, "operationId"))
    parts = [(_text(one, "name"), one) for one in (*shared, *_mappings(operation.get("parameters")))]
    parts += [("", _mapping(operation.get("requestBody"))), *_mapping(operation.get("responses")).items()]
    for name, part in parts:
        part = _resolved(spec, _mapping(part))
        yield _table_row([name or _text(part, "name"), _text(part, "description")])
        for holder in [part, *list(_mapping(part.get("content")).values())[:1]]:
            yield from _properties(_mapping(holder).get("schema"), SCHEMA_DEPTH, set())


def _properties(schema: object, depth: int, seen: set[tuple[int, int]]) -> Iterator[Block]:
    """A row for each of the schema's properties, down to `depth`.

    A $ref is not followed, since its schema has its own section. A schema repeated by YAML aliases is listed once per
    depth.
    """
    yield Block("")  # it is dropped later, but counts towards the limit
    if not (isinstance(schema, dict) and depth) or (id(schema), depth) in seen:
        return
    seen.add((id(schema), depth))
    for name, one in _mapping(schema.get("properties")).items():
        choices = _mapping(one).get("enum")
        listed = ", ".join([str(c) for c in choices if isinstance(c, str | int)]) if isinstance(choices, list) else ""
        yield _table_row([name, _text(_mapping(one), "description"), listed])
        yield from _properties(one, depth - 1, seen)
    for part in [
        schema.get("items"),
        *(one for key in ("allOf", "oneOf", "anyOf") for one in _mappings(schema.get(key))),
    ]:
        yield from _properties(part, depth - 1, seen)


def _prose(holder: dict[str, Any]) -> Iterator[Block]:
    if description := _text(holder, "description"):
        yield from (Block(line.text) for line in markdown.lines_of(description))


def _anchor(viewer: str, method: str, path: str, operation: dict[str, Any]) -> str:
    tags, name = operation.get("tags"), _text(operation, "operationId")
    tag = tags[0] if isinstance(tags, list) and tags and isinstance(tags[0], str) else ""
    if viewer == "swagger":
        name = name or re.sub(r"\W", "_", method + path)
        return f"/{quote(tag or 'default')}/{quote(name)}"
    if viewer == "redoc":
        place = f"operation/{name}" if name else f"paths/{path.replace('~', '~0').replace('/', '~1')}/{method}"
        return f"tag/{tag.replace(' ', '-')}/{place}" if tag else place
    return ""


def _resolved(spec: dict[str, Any], part: dict[str, Any]) -> dict[str, Any]:
    if not _text(part, "$ref").startswith("#/"):
        return part
    for key in part["$ref"].split("/")[1:]:
        spec = _mapping(spec.get(key))
    return spec


def _mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _mappings(value: object) -> list[dict[str, Any]]:
    return [one for one in value if isinstance(one, dict)] if isinstance(value, list) else []


def _text(holder: dict[str, Any], key: str) -> str:
    return value if isinstance(value := holder.get(key), str) else ""


def _table_row(cells: list[str]) -> Block:
    filled = [cell for cell in cells if cell.strip()]
    return Block(CELL_SEPARATOR.join(filled), form="row" if len(filled) > 1 else "paragraph")
