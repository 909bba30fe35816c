"""Opening ZIP files within limits: archives, and the documents that are XML in a ZIP file."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from io import BytesIO
from typing import Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

from lxml import etree

from siteseek.crawldb.errors import Unreadable
from siteseek.crawldb.media import decode_name

MAX_UNPACKED_BYTES = 100 << 20
MAX_PARTS = 20_000

_ENCRYPTED, _UTF8_NAME = 0x1, 0x800  # flags of a member


def members(content: bytes, is_wanted: Callable[[str], bool]) -> Iterator[tuple[str, bytes]]:
    """Each member's name and content, inflated no further than it declares. One that is not wanted is empty."""
    with ZipFile(BytesIO(content)) as archive:
        parts = {part.filename: part for part in archive.infolist()}
        sizes = {name: part.file_size for name, part in parts.items() if is_wanted(name)}
        if sum(sizes.values()) > MAX_UNPACKED_BYTES or len(parts) > MAX_PARTS:
            raise Unreadable(
                f"The file unpacks to more than {MAX_UNPACKED_BYTES >> 20} MiB or {MAX_PARTS:,} parts; split it."
            )
        for name, part in parts.items():
            data = b""
            if name in sizes:
                if part.flag_bits & _ENCRYPTED:
                    raise Unreadable("The ZIP file is encrypted; save a copy without the password.")
                if part.compress_type not in (ZIP_STORED, ZIP_DEFLATED):  # zipfile cannot bound the others
                    raise ValueError(f"{name} is packed in an unusual way")
                with archive.open(part) as stream:
                    data = stream.read(sizes[name])
            yield name if part.flag_bits & _UTF8_NAME else decode_name(name.encode("cp437", "replace")), data


def xml_parts(content: bytes) -> dict[str, bytes]:
    """Pictures and fonts are left empty."""
    return dict(members(content, lambda name: name.lower().endswith((".xml", ".rels"))))


def parse_xml(xml: bytes) -> Any:
    return etree.fromstring(xml, etree.XMLParser(resolve_entities=False))
