"""A stored body of any supported type to a Page and its records."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from crawldb.errors import Unreadable
from crawldb.markup import decode
from parser.extract import parse_html
from parser.page import Page
from parser.settings import ParseSettings


@dataclass(frozen=True, slots=True)
class Parsed:
    page: Page
    records: tuple[tuple[str, dict[str, Any]], ...] = ()  # the record set's name, and one item
    misses: tuple[str, ...] = ()  # selectors of this URL's rules that matched nothing


def parse_document(content: bytes, content_type: str, url: str, settings: ParseSettings) -> Parsed:
    if "html" not in content_type.lower():
        raise Unreadable(f"unsupported type {content_type}")
    return Parsed(parse_html(decode(content, content_type)[1], url))
