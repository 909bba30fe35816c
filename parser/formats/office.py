"""Word processors' files, slides and EPUB books, through anydoc."""

from __future__ import annotations

import re
import struct
from collections.abc import Callable, Iterator
from contextlib import suppress
from io import BytesIO
from typing import Any
from zipfile import ZipFile

import anydoc
from lxml import etree

from siteseek.crawldb.errors import Unreadable
from siteseek.crawldb.markup import parse_tree
from siteseek.parser.formats import numbering, properties
from siteseek.parser.formats.common import Encrypted, build_page
from siteseek.parser.formats.office_html import LOWER, RAISE, html_of
from siteseek.parser.formats.zipped import parse_xml, xml_parts
from siteseek.parser.html.layout import lay_out
from siteseek.parser.page import Block, Page

_MARGINS = re.compile(r"word/(?:header|footer)\d*\.xml")
_RTF_HEADING_STYLE = re.compile(rb"(\{\\s\d+\\[^{};]*?) (heading ([1-9]);\})", re.IGNORECASE)


def read(content: bytes, kind: anydoc.Format) -> Page:
    margins: list[Block] = []
    if kind == "rtf":
        about, content = properties.of_rtf(content), _with_outline_levels(numbering.numbered_rtf(content))
    elif kind in ("doc", "ppt"):
        about = properties.of_ole(content)
        with suppress(OSError, LookupError, ValueError, struct.error):  # if it is odd or encrypted, anydoc reports it
            content = numbering.marked_doc(content) if kind == "doc" else content
    else:
        parts = xml_parts(content, kind)
        about, margins, content = properties.of_package(parts), list(_margins(parts)), _repacked(parts, kind)
    try:
        # Unlike the library's functions for Markdown, this one has no way to call a hosted service.
        document = anydoc.to_document(content, kind)
    except anydoc.EncryptedError as error:
        raise Encrypted(kind) from error
    except anydoc.ResourceLimitError as error:
        raise Unreadable(f"The {kind.upper()} file is too large to read ({error.limit}); split it.") from error
    root = parse_tree(html_of(document)).root
    blocks = [line.as_block()._replace(anchor="") for line in lay_out(root).lines] if root else []
    if kind == "ppt":
        blocks = [block for block in blocks if block.text != "*"]  # a placeholder for the slide's number
    if kind == "epub" and blocks and blocks[0].text == about.title:  # anydoc prepends the title
        del blocks[0]
    return build_page(about, blocks + margins)


def _with_outline_levels(rtf: bytes) -> bytes:
    """The RTF with an outline level on each heading style. LibreOffice marks headings only by the style's name."""
    return _RTF_HEADING_STYLE.sub(lambda m: b"%s\\outlinelevel%d %s" % (m[1], int(m[3]) - 1, m[2]), rtf)


def _margins(parts: dict[str, bytes]) -> Iterator[Block]:
    """The headers and footers of a DOCX file, as side text. A letterhead may be the only mention of the author."""
    for name in filter(_MARGINS.fullmatch, parts):
        for paragraph in parse_xml(parts[name]).iter("{*}p"):
            text = "".join([run.text or " " for run in paragraph.iter("{*}t", "{*}tab")])
            if any(map(str.isalpha, text)):
                yield Block(text, role="side")


def _patch_runs(root: Any) -> None:
    """Patch the runs, since anydoc would show hidden text, drop non-breaking hyphens, and read 10⁵ as 105."""
    w = f"{{{etree.QName(root).namespace}}}"
    for hyphen in list(root.iter(f"{w}noBreakHyphen")):
        hyphen.tag, hyphen.text = f"{w}t", "-"
    for setting in root.iter(f"{w}vanish", f"{w}vertAlign"):
        for text in setting.getparent().itersiblings(f"{w}t"):
            if setting.get(f"{w}val") == "superscript" and text.text:
                text.text = RAISE + text.text + LOWER
            elif setting.tag == f"{w}vanish" and setting.get(f"{w}val") not in ("0", "false"):
                text.text = ""


def _drop_slide_numbers(root: Any) -> None:
    etree.strip_elements(root, "{*}page-number", with_tail=False)


# By kind and part: what is changed before anydoc reads it.
_EDITS: dict[tuple[str, str], Callable[[Any], None]] = {
    ("docx", "word/document.xml"): _patch_runs,
    ("docx", "word/numbering.xml"): numbering.mark_docx,
    ("odt", "content.xml"): numbering.mark_odt,
    ("odt", "styles.xml"): numbering.mark_odt,
    ("odp", "content.xml"): _drop_slide_numbers,
}


def _repacked(parts: dict[str, bytes], kind: str) -> bytes:
    file = BytesIO()
    with ZipFile(file, "w") as copy:
        for name, content in parts.items():
            if edit := _EDITS.get((kind, name)):
                edit(root := parse_xml(content))
                content = etree.tostring(root, encoding="utf-8")
            copy.writestr(name, content)
    return file.getvalue()
