"""Structured records, read from a page as the config describes them."""

from __future__ import annotations

import re
from typing import Any

from selectolax.lexbor import LexborNode

from siteseek.parser.html.layout import text_of, tidy
from siteseek.parser.html.metadata import absolute_url
from siteseek.parser.rules.selectors import Match, Selector
from siteseek.parser.settings import Field, RecordSet

Record = dict[str, Any]


def read_records(shape: RecordSet, selector: Selector, base_url: str) -> tuple[list[Record], list[str]]:
    """The records, and the parts of their description that matched nothing on the whole page."""
    blocks = selector.nodes(shape.block, selector.root)
    if not blocks:
        return [], [f"{shape.name}.block: {shape.block}"]
    items = {item.mem_id: item for block in blocks for item in selector.nodes(shape.items, block)}
    if not items:
        return [], [f"{shape.name}.items: {shape.items}"]
    reader = _Reader(selector, base_url)
    records = [reader.record(shape.fields, item, shape.name) for item in items.values()]
    return records, [miss for miss, found in reader.found.items() if not found]


class _Reader:
    def __init__(self, selector: Selector, base_url: str) -> None:
        self.selector, self.base_url = selector, base_url
        self.found: dict[str, bool] = {}  # for each field that was tried: whether any item had it

    def record(self, fields: dict[str, Field], item: LexborNode, path: str) -> Record:
        return {name: self._field(field, item, f"{path}.{name}") for name, field in fields.items()}

    def _field(self, field: Field, item: LexborNode, path: str) -> Any:
        values: list[Any] = []
        for match in self.selector.select(field.select, item):
            if not field.fields:
                value: Any = self._value(field, match)
            else:
                value = None if isinstance(match, str) else self.record(field.fields, match, path)
            if value is not None:
                values.append(value)
                if not field.many:
                    break
        label = f"{path}: {field.select or field.attribute or field.pattern}"
        self.found[label] = self.found.get(label, False) or bool(values)
        return values if field.many else next(iter(values), None)

    def _value(self, field: Field, match: Match) -> str | None:
        if isinstance(match, str):
            text = tidy(match)
        elif attribute := field.attribute.lower() or ("href" if field.link else ""):
            stated = {name.lower(): value for name, value in match.attributes.items()}
            if attribute not in stated:
                return None
            text = (stated[attribute] or "").strip()
        else:
            text = text_of(match)
        if field.pattern:
            if not (found := re.search(field.pattern, text)):
                return None
            text = found[1 if found.re.groups else 0] or ""
        return (absolute_url(self.base_url, text) or None) if field.link else text
