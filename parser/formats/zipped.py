"""Opening ZIP files within limits: archives, and the documents that are XML in a ZIP file."""

from __future__ import annotations

import re
from collections.abc import Iterator
from io import BytesIO
from typing import Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

from lxml import etree

from siteseek.crawldb.errors import Unreadable
from siteseek.crawldb.media import OLE_SIGNATURE, decode_name
from siteseek.parser.formats.common import Encrypted

MAX_UNPACKED_BYTES = 100 << 20
MAX_PARTS = 20_000

_MARKUP = re.compile(r"(?:\.(?:xml|rels|x?html?|opf|ncx|css)|^mimetype|/[^./]+)$", re.IGNORECASE)
_ENCRYPTED_FLAG, _UTF8_NAME_FLAG = 0x1, 0x800


def name_of(part: ZipInfo) -> str:
    return part.filename if part.flag_bits & _UTF8_NAME_FLAG else decode_name(part.filename.encode("cp437", "replace"))


def is_encrypted(part: ZipInfo) -> bool:
    return bool(part.flag_bits & _ENCRYPTED_FLAG)


def unpacked(archive: ZipFile, part: ZipInfo) -> bytes:
    """The member's content, inflated no further than its declared size."""
    if is_encrypted(part):
        raise Encrypted("zip")
    if part.compress_type not in (ZIP_STORED, ZIP_DEFLATED):  # zipfile cannot bound the others
        raise ValueError(f"{name_of(part)} is packed in an unusual way")
    with archive.open(part) as stream:
        return stream.read(part.file_size)


def xml_parts(content: bytes, kind: str) -> dict[str, bytes]:
    """The package's parts by name. Pictures and fonts are left empty."""
    if content.startswith(OLE_SIGNATURE):  # Office wraps a password-protected file in an OLE container
        raise Encrypted(kind)
    with ZipFile(BytesIO(content)) as archive:
        parts = {name_of(part): part for part in archive.infolist()}
        xml = {name: part for name, part in parts.items() if _MARKUP.search(name)}
        if sum(part.file_size for part in xml.values()) > MAX_UNPACKED_BYTES or len(parts) > MAX_PARTS:
            raise Unreadable(
                f"The file unpacks to more than {MAX_UNPACKED_BYTES >> 20} MiB or {MAX_PARTS:,} parts; split it."
            )
        contents = {name: unpacked(archive, part) if name in xml else b"" for name, part in parts.items()}
    if _lists_encrypted_text(contents):
        raise Encrypted(kind)
    return contents


def _lists_encrypted_text(parts: dict[str, bytes]) -> bool:
    """Whether an OpenDocument, OFD or EPUB package lists text as encrypted. Many books obfuscate only their fonts."""
    if b"encryption-data" in parts.get("META-INF/manifest.xml", b"") or "Encryptions.xml" in parts:
        return True
    locked = parse_xml(parts.get("META-INF/encryption.xml") or b"<none/>").iter("{*}CipherReference")
    return any(_MARKUP.search(one.get("URI", "")) for one in locked)


def parse_xml(xml: bytes) -> Any:
    return etree.fromstring(xml, etree.XMLParser(resolve_entities=False))


def each_element(xml: bytes, name: str) -> Iterator[Any]:
    """Stream the elements with this name. Each is cleared when the next is requested, so memory stays flat."""
    elements = etree.iterparse(BytesIO(xml), tag=f"{{*}}{name}", resolve_entities=False, remove_comments=True)
    for _, element in elements:
        yield element
        element.clear()
