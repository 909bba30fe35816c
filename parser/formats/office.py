"""What DOCX, XLSX and PPTX share: a ZIP file of XML parts, one of which has the document's properties."""

from __future__ import annotations

from io import BytesIO
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

from lxml import etree

from siteseek.crawldb.errors import Unreadable
from siteseek.parser.formats.common import clean
from siteseek.parser.html.dates import parse_date
from siteseek.parser.page import Page

MAX_XML_BYTES = 100 * 2**20
MAX_PARTS = 20_000

_OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"  # Office wraps an encrypted file in its older container
_PROPERTIES = "docProps/core.xml"


def unpack(content: bytes) -> tuple[BytesIO, Page]:
    """A copy of the file that is safe to hand to a library, and what its properties say.

    The libraries inflate each part whole, whatever size it declares. In the copy, the XML is inflated already
    and no further than declared, and pictures are empty.
    """
    if content.startswith(_OLE_SIGNATURE):
        raise Unreadable("The Office file is encrypted or from before 2007; save a plain copy in today's format.")
    copy = BytesIO()
    with ZipFile(BytesIO(content)) as source, ZipFile(copy, "w") as target:
        parts = {part.filename: part for part in source.infolist()}
        sizes = {name: part.file_size for name, part in parts.items() if name.lower().endswith((".xml", ".rels"))}
        if sum(sizes.values()) > MAX_XML_BYTES or len(parts) > MAX_PARTS:
            limits = f"{MAX_XML_BYTES >> 20} MiB of XML or {MAX_PARTS:,} parts"
            raise Unreadable(f"The Office file unpacks to more than {limits}; split it.")
        for name, part in parts.items():
            if part.compress_type not in (ZIP_STORED, ZIP_DEFLATED):  # zipfile cannot bound the others
                raise ValueError(f"{name} is not packed as Office packs it")
            with source.open(part) as stream:
                target.writestr(name, stream.read(sizes.get(name, 0)))
        return copy, _properties(target.read(_PROPERTIES)) if _PROPERTIES in parts else Page()


def _properties(xml: bytes) -> Page:
    """Read here because the libraries make up a title and a date where the file has none."""
    root = etree.fromstring(xml, etree.XMLParser(resolve_entities=False))
    stated = {etree.QName(one).localname: clean(one.text or "") for one in root.iterchildren("{*}*")}
    return Page(
        stated.get("title", ""),
        published=parse_date(stated.get("created", "")),
        description=stated.get("subject") or stated.get("description", ""),
        author=stated.get("creator", ""),
        language=stated.get("language", ""),
    )
