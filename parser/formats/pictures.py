"""A picture of a PDF file's page, for OCR."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing, suppress
from io import BytesIO
from typing import NamedTuple
from zipfile import BadZipFile, ZipFile
from zlib import error as InflateError

import pypdfium2

from siteseek.crawldb.errors import Unreadable
from siteseek.crawldb.media import is_zipped_document
from siteseek.parser.formats.pdf import file_hash
from siteseek.parser.formats.zipped import MAX_UNPACKED_BYTES, unpacked
from siteseek.parser.page import Scan

PICTURE_PIXELS = 2000  # on the longer side
MAX_DPI = 300


class Picture(NamedTuple):
    pixels: bytes  # BGR, row by row
    width: int
    height: int
    scale: float  # pixels per point


def picture_of(body: bytes, scan: Scan) -> Picture:
    """The scanned page as a bitmap. `body` is the PDF file, or a ZIP file that holds it."""
    content = next(one for one in _files_in(body) if file_hash(one) == scan.file)
    with closing(pypdfium2.PdfDocument(content)) as document, closing(document[scan.page - 1]) as page:
        scale = min(PICTURE_PIXELS / max(page.get_size()), MAX_DPI / 72)
        bitmap = page.render(scale, force_bitmap_format=pypdfium2.raw.FPDFBitmap_BGR)
        return Picture(bitmap.to_numpy().tobytes(), bitmap.width, bitmap.height, scale)


def _files_in(body: bytes) -> Iterator[bytes]:
    yield body
    with ZipFile(BytesIO(body)) as archive:
        for part in archive.infolist():
            if is_zipped_document(part.filename) and part.file_size <= MAX_UNPACKED_BYTES:
                with suppress(Unreadable, BadZipFile, ValueError, EOFError, InflateError):
                    yield unpacked(archive, part)
