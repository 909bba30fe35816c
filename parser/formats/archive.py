"""A ZIP file of documents, as one page with a section for each. An archive inside it is not opened."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from io import BytesIO
from zipfile import ZipFile, ZipInfo

from siteseek.crawldb.errors import Unreadable
from siteseek.crawldb.media import TEXT_KINDS, document_type, guess_content_type, is_zipped_document
from siteseek.parser.formats import damage_as_unreadable, read_file
from siteseek.parser.formats.common import Encrypted, build_page
from siteseek.parser.formats.zipped import MAX_UNPACKED_BYTES, is_encrypted, name_of, unpacked
from siteseek.parser.page import Block, Page, Scan, ScanTexts

MAX_DOCUMENTS = 200


def read(content: bytes, scans: ScanTexts) -> Page:
    """The archive as one page. An unreadable document still appears by name, with the error as its text."""
    unread: list[Scan] = []
    with ZipFile(BytesIO(content)) as archive:
        parts = [part for part in archive.infolist() if part.file_size and is_zipped_document(part.filename)]
        if len(parts) > MAX_DOCUMENTS:
            raise Unreadable(f"The ZIP file holds more than {MAX_DOCUMENTS} documents; split it.")
        if parts and all(map(is_encrypted, parts)):
            raise Encrypted("zip")
        page = build_page(Page(), _blocks(archive, parts, scans, unread))
    return replace(page, unread_scans=tuple(unread))


def _blocks(archive: ZipFile, parts: list[ZipInfo], scans: ScanTexts, unread: list[Scan]) -> Iterator[Block]:
    room = MAX_UNPACKED_BYTES
    for part in parts:
        yield Block(name := name_of(part), 1)
        try:
            if part.file_size > room:
                raise Unreadable(f"The ZIP file unpacks to more than {MAX_UNPACKED_BYTES >> 20} MiB; split it.")
            room -= part.file_size
            with damage_as_unreadable("zip"):
                content = unpacked(archive, part)
                content_type = guess_content_type(name, content)
            if document_type(content_type) not in ("zip", *TEXT_KINDS):
                page = read_file(content, content_type, scans)
                unread += page.unread_scans
                yield from page.blocks
        except Unreadable as error:
            yield Block(f"({error})")
