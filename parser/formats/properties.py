"""What an office file or a book says about itself: its title, date, author and so on."""

from __future__ import annotations

import re
from contextlib import suppress
from datetime import UTC, datetime
from io import BytesIO

import anydoc
from lxml import etree
from olefile import OleFileIO

from siteseek.parser.formats.common import clean
from siteseek.parser.formats.zipped import parse_xml
from siteseek.parser.html.dates import parse_date
from siteseek.parser.page import Page

_PART = re.compile(r"docProps/core\.xml|meta\.xml|.*\.opf")  # of Office, OpenDocument and EPUB
_CODE_PAGE, _TITLE, _SUBJECT, _AUTHOR, _CREATED = 1, 2, 3, 4, 12  # in an OLE file's SummaryInformation
_CODECS = {65001: "utf-8", 1200: "utf-16-le", 10000: "mac-roman", 10008: "gbk"}
_RTF_CREATED = re.compile(rb"\\creatim\s*\\yr(\d+)\s*\\mo(\d+)\s*\\dy(\d+)")


def of_package(parts: dict[str, bytes]) -> Page:
    """The metadata of an Office, OpenDocument or EPUB package. All three use Dublin Core's names."""
    stated: dict[str, str] = {}
    if name := next(filter(_PART.fullmatch, parts), None):
        for one in parse_xml(parts[name]).iter("{*}*"):
            stated.setdefault(etree.QName(one).localname, clean(one.text or ""))

    def first(*names: str) -> str:
        return next(filter(None, map(stated.get, names)), "")

    return Page(
        first("title"),
        published=parse_date(first("created", "creation-date", "date")),
        description=first("subject", "description"),
        author=first("initial-creator", "creator"),
        language=first("language"),
    )


def of_ole(content: bytes) -> Page:
    with suppress(OSError, LookupError, ValueError), OleFileIO(BytesIO(content)) as ole:
        stated = ole.getproperties("\x05SummaryInformation", convert_time=True)
        code_page = stated.get(_CODE_PAGE, 1252) & 0xFFFF

        def text(key: int) -> str:
            value = stated.get(key) or ""
            codec = _CODECS.get(code_page, f"cp{code_page}")
            return clean(value.decode(codec, "replace") if isinstance(value, bytes) else str(value))

        created = stated.get(_CREATED)
        published = created.replace(tzinfo=UTC) if isinstance(created, datetime) and created.year > 1980 else None
        return Page(text(_TITLE), published=published, description=text(_SUBJECT), author=text(_AUTHOR))
    return Page()


def of_rtf(content: bytes) -> Page:
    code_page = b"".join(re.findall(rb"\\ansicpg\d+", content[:200]))

    def text(name: bytes) -> str:
        """The text of a property. Where it is given twice, the last is the Unicode one."""
        for value in re.findall(rb"\{\\%s\b([^{}]*)\}" % name, content)[-1:]:
            blocks = anydoc.to_document(b"{\\rtf1\\ansi%s {%s}}" % (code_page, value), "rtf").blocks
            return clean("".join([inline.text or "" for block in blocks for inline in block.content or ()]))
        return ""

    created = _RTF_CREATED.search(content)
    published = parse_date(b"-".join(created.groups()).decode()) if created else None
    return Page(text(b"title"), published=published, description=text(b"subject"), author=text(b"author"))
