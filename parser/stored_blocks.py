"""A stored page as blocks again, for Markdown and for showing what was judged.

Its draft says which blocks there are, and their roles. Markup is not stored, so the same walk runs again over the
body. Where that gives other blocks, as under other settings, the draft's blocks go without markup.
"""

from __future__ import annotations

import json
import sqlite3
from dataclasses import replace

from siteseek.crawldb.bodies import unpack
from siteseek.crawldb.errors import Unreadable
from siteseek.crawldb.media import document_type
from siteseek.crawldb.rows import column
from siteseek.parser.document import parse_document
from siteseek.parser.drafts import assembled, thaw
from siteseek.parser.html.layout import CELL_SEPARATOR
from siteseek.parser.html.markup import noting_markup
from siteseek.parser.page import BLOCK_SEPARATOR, Block, Page, Section
from siteseek.parser.settings import ParseSettings
from siteseek.parser.store import PageRow

_KINDS_WITHOUT_MARKUP = (None, "pdf", "ofd", "zip", "text", "openapi")


class StoredBlocks:
    """Rebuilds pages' blocks from one database snapshot. `settings` are those that its pages were parsed under."""

    def __init__(self, connection: sqlite3.Connection, settings: ParseSettings) -> None:
        self._connection = connection
        self._settings = settings
        self._templates: dict[str, frozenset[str]] = {}

    def page(self, row: PageRow) -> Page:
        """The row as a Page with its title and blocks. The main blocks always add up to the row's text."""
        parts = self._connection.execute(
            # A body that failed to parse is not tried here, where nothing limits its time or memory.
            """SELECT url, page, iif(drafts.error IS NULL, content, NULL), content_type
               FROM drafts JOIN urls ON urls.id = url_id LEFT JOIN bodies ON bodies.id = drafts.body_id
               WHERE page IS NOT NULL AND (url_id = ?1 OR series = (SELECT series FROM drafts WHERE url_id = ?1))
               ORDER BY part, url""",
            (row.id,),
        ).fetchall()
        if parts:
            page = assembled([self._with_markup(*part) for part in parts], self._template_of(row.host))
            if page.text == row.text:  # a running job may have updated the draft but not yet the row
                return replace(page, title=row.title)
        return _from_text(row)

    def _template_of(self, host: str) -> frozenset[str]:
        if host not in self._templates:
            select = "SELECT text FROM template_blocks WHERE host = ?"
            self._templates = {host: frozenset(column(self._connection, select, (host,)))}
        return self._templates[host]

    def _with_markup(self, url: str, frozen: bytes, content: bytes | None, content_type: str) -> Page:
        draft = thaw(frozen)
        if not content or document_type(content_type) in _KINDS_WITHOUT_MARKUP:
            return draft
        try:
            with noting_markup(url):
                blocks = parse_document(unpack(content), content_type, url, self._settings).page.blocks
        except Unreadable:
            return draft
        if [block.text for block in blocks if block.role != "none"] != [block.text for block in draft.blocks]:
            return draft
        stored = iter(draft.blocks)
        marked = [block if block.role == "none" else next(stored)._replace(markup=block.markup) for block in blocks]
        return replace(draft, blocks=tuple(marked))


def _from_text(row: PageRow) -> Page:
    """The page rebuilt from its row alone, as for one that was imported as text."""
    sections = {one[0]: Section(*one) for one in json.loads(row.sections)}
    blocks, at = [], 0
    for line in row.text.split(BLOCK_SEPARATOR):
        if section := sections.get(at):
            blocks.append(Block(line, section.level, section.anchor))
        else:
            blocks.append(Block(line, form="row" if row.kind == "document" and CELL_SEPARATOR in line else "paragraph"))
        at += len(line) + len(BLOCK_SEPARATOR)
    blocks += [Block(line, role="side") for line in row.side_text.split(BLOCK_SEPARATOR) if line]
    return Page(row.title, tuple(blocks))
