"""A draft is a page as parsed, with its site's template still in it. Workers make them and finish them.

Keeping drafts means that a change of template costs no parsing.
"""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import fields
from datetime import datetime
from typing import TYPE_CHECKING, NamedTuple

import orjson

from siteseek.crawldb.bodies import compress, unpack
from siteseek.crawldb.errors import Unreadable
from siteseek.parser.page import Page, as_block
from siteseek.parser.settings import ParseSettings
from siteseek.parser.store import PageRow, page_row
from siteseek.parser.template import hash_blocks, without_template

if TYPE_CHECKING:
    from selectolax.lexbor import LexborHTMLParser

    from siteseek.parser.document import Parsed

_FIELDS = [field.name for field in fields(Page)]


class Source(NamedTuple):
    url: str
    content: bytes  # compressed
    content_type: str
    settings: ParseSettings
    records_only: bool


class Draft(NamedTuple):
    error: str | None = None
    misses: tuple[str, ...] = ()
    block_hashes: bytes | None = None
    page: bytes | None = None
    records: tuple[tuple[str, str], ...] = ()  # the set's name, and the item as JSON


class Unfinished(NamedTuple):
    url_id: int
    url: str
    host: str
    last_modified: str | None
    first_fetched_at: str | None
    page: bytes
    template: frozenset[str]


def make_draft(source: Source) -> Draft:
    from siteseek.parser.document import parse_document  # only workers need it

    return _draft_of(
        lambda: parse_document(unpack(source.content), source.content_type, source.url, source.settings),
        source.records_only,
    )


def draft_tree(settings: ParseSettings, records_only: bool, tree: LexborHTMLParser, url: str) -> Draft:
    """What `make_draft` would give for the body that this tree was built from."""
    from siteseek.parser.document import parse_markup

    return _draft_of(lambda: parse_markup(tree, url, settings), records_only)


def _draft_of(parse: Callable[[], Parsed], records_only: bool) -> Draft:
    try:
        parsed = parse()
    except Unreadable as error:
        return Draft(str(error))
    records = tuple((name, json.dumps(item, ensure_ascii=False)) for name, item in parsed.records)
    if records_only or not (parsed.page.title or parsed.page.blocks):
        return Draft(None, parsed.misses, records=records)
    return Draft(None, parsed.misses, hash_blocks(parsed.page.blocks), _freeze(parsed.page), records)


def finish_drafts(drafts: list[Unfinished]) -> list[PageRow]:
    return [
        page_row(
            one.url_id,
            one.url,
            one.host,
            without_template(thaw(one.page), one.template),
            last_modified=one.last_modified,
            first_fetched_at=one.first_fetched_at,
        )
        for one in drafts
    ]


def _freeze(page: Page) -> bytes:
    values = {name: getattr(page, name) for name in _FIELDS}
    values["blocks"] = list(map(tuple, page.blocks))
    try:
        return compress(orjson.dumps(values))
    except TypeError:  # half of a surrogate pair, which some PDFs hold
        return compress(json.dumps(values, ensure_ascii=False, default=str).encode(errors="replace"))


def thaw(frozen: bytes) -> Page:
    values = orjson.loads(unpack(frozen))
    values["blocks"] = tuple(map(as_block, values["blocks"]))
    values["breadcrumb"] = tuple(values["breadcrumb"])
    values["published"] = values["published"] and datetime.fromisoformat(values["published"])
    return Page(**values)
