"""A ZIP file of documents, as one page with a section for each. An archive inside it is not opened."""

from __future__ import annotations

from collections.abc import Iterator

from siteseek.crawldb.errors import Unreadable
from siteseek.crawldb.media import TEXT_KINDS, document_type, guess_content_type, is_zipped_document
from siteseek.parser.formats import read_file
from siteseek.parser.formats.common import build_page
from siteseek.parser.formats.zipped import members
from siteseek.parser.page import Block, Page

MAX_DOCUMENTS = 200


def read(content: bytes, kind: str) -> Page:
    return build_page(Page(), _blocks(content))


def _blocks(archive: bytes) -> Iterator[Block]:
    documents = ((name, content) for name, content in members(archive, is_zipped_document) if content)
    for number, (name, content) in enumerate(documents):
        if number == MAX_DOCUMENTS:
            raise Unreadable(f"The ZIP file holds more than {MAX_DOCUMENTS} documents; split it.")
        yield Block(name, 1)
        content_type = guess_content_type(name, content)
        try:
            if document_type(content_type) not in ("zip", *TEXT_KINDS):
                yield from read_file(content, content_type).blocks
        except Unreadable as error:  # one bad document must not hide the others
            yield Block(f"({error})")
