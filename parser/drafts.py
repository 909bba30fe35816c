"""A draft is a page as parsed, with its site's template still in it. Workers make them and finish them.

Keeping drafts means that a change of template costs no parsing.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable
from dataclasses import fields, replace
from datetime import datetime
from itertools import starmap
from typing import TYPE_CHECKING, NamedTuple

import orjson

from siteseek.crawldb.bodies import compress, unpack
from siteseek.crawldb.errors import Unreadable
from siteseek.crawldb.media import file_name_in
from siteseek.crawldb.times import stamp
from siteseek.parser.attachments import best_title
from siteseek.parser.page import NO_SCANS, Block, Page, Scan, ScanTexts
from siteseek.parser.scans import UNREAD
from siteseek.parser.settings import ParseSettings
from siteseek.parser.store import PageRow, page_row
from siteseek.parser.template import hash_blocks, key_of, without_template
from siteseek.parser.watched import with_entries_as_text

if TYPE_CHECKING:
    from selectolax.lexbor import LexborHTMLParser

    from siteseek.parser.document import Parsed

_FIELDS = [field.name for field in fields(Page) if field.name != "unread_scans"]


class Source(NamedTuple):
    url: str
    content: bytes  # compressed
    content_type: str
    settings: ParseSettings
    records_only: bool
    scans: ScanTexts = NO_SCANS


class Draft(NamedTuple):
    error: str | None = None
    misses: tuple[str, ...] = ()
    block_hashes: bytes | None = None
    page: bytes | None = None
    records: tuple[tuple[str, str], ...] = ()  # the set's name, and the item as JSON
    kind: str | None = None
    published: str | None = None
    series: str | None = None
    part: int | None = None
    unread_scans: tuple[Scan, ...] = ()


class Unfinished(NamedTuple):
    url_id: int
    url: str
    host: str
    headers: str | None  # JSON pairs
    first_fetched_at: str | None
    parts: list[bytes]  # its draft, and those of the article's later pages
    link_text: str
    found_on: str
    template: frozenset[str]
    time_zone: str
    is_watched_alone: bool = False


def make_draft(source: Source) -> Draft:
    from siteseek.parser.document import parse_document  # only workers need it

    return _draft_of(
        lambda: parse_document(
            unpack(source.content),
            source.content_type,
            source.url,
            source.settings,
            guess_title=False,
            scans=source.scans,
        ),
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
    page = replace(parsed.page, blocks=tuple([block for block in parsed.page.blocks if block.role != "none"]))
    draft = Draft(None, parsed.misses, None, None, records, page.kind, _stamp(page.published), *parsed.part or ())
    if page.unread_scans and not records_only:
        draft = draft._replace(error=UNREAD, unread_scans=page.unread_scans)
        if not page.blocks:
            return draft
    if records_only or not (page.title or page.blocks):
        return draft._replace(series=None, part=None)
    return draft._replace(block_hashes=hash_blocks(page.blocks), page=_freeze(page))


def stand_in_draft(title: str, summary: str, published: str | None) -> bytes:
    """A draft for an entry that cannot be fetched, made from what its feed or list says."""
    blocks = tuple(map(Block, summary.splitlines() or [title]))
    return _freeze(Page(title, blocks, datetime.fromisoformat(published) if published else None, kind="article"))


def _stamp(moment: datetime | None) -> str | None:
    return stamp(moment) if moment else None


def finish_drafts(drafts: list[Unfinished]) -> list[PageRow]:
    return list(map(_finished, drafts))


def assembled(parts: Iterable[Page], template: frozenset[str]) -> Page:
    """One page from its draft and those of the article's later pages, without the host's template."""
    page, *later = (without_template(part, template) for part in parts)
    return replace(page, blocks=_joined(page, later)) if later else page


def _finished(draft: Unfinished) -> PageRow:
    page = assembled(map(thaw, draft.parts), draft.template)
    if draft.is_watched_alone:
        page = with_entries_as_text(page)
    headers = dict(orjson.loads(draft.headers or "[]"))
    if not page.title:
        name = file_name_in(headers.get("content-disposition", ""))
        page = replace(page, title=best_title(page, draft.link_text, name) if page.kind == "document" else "")
    row = page_row(
        draft.url_id,
        draft.url,
        draft.host,
        page,
        last_modified=headers.get("last-modified"),
        first_fetched_at=draft.first_fetched_at,
        time_zone=draft.time_zone,
    )
    domain = re.sub(r"^www\.|:\d+$", "", draft.host)
    return row._replace(source=row.source or domain, found_on=draft.found_on)


def _joined(first: Page, later: list[Page]) -> tuple[Block, ...]:
    """The blocks of all of an article's pages, without the repeated headline and byline.

    Later pages lose their anchors, which would not work at the first page's URL.
    """
    seen = set(map(key_of, first.blocks))
    more = [block._replace(anchor="") for page in later for block in page.blocks if key_of(block) not in seen]
    return (*first.blocks, *more)


def _freeze(page: Page) -> bytes:
    values = {name: getattr(page, name) for name in _FIELDS}
    values["blocks"] = [block[:-1] for block in page.blocks]
    return compress(orjson.dumps(values))


def thaw(frozen: bytes) -> Page:
    values = orjson.loads(unpack(frozen))
    values["blocks"] = tuple(starmap(Block, values["blocks"]))
    values["breadcrumb"] = tuple(values["breadcrumb"])
    values["published"] = values["published"] and datetime.fromisoformat(values["published"])
    return Page(**{name: values[name] for name in _FIELDS if name in values})
