"""Documents other than HTML. Each reader is a module with a function `read`."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

from siteseek.crawldb.errors import Unreadable
from siteseek.crawldb.markup import decode
from siteseek.crawldb.media import TEXT_KINDS, document_type
from siteseek.parser.page import NO_SCANS, Page, ScanTexts

_READERS = dict.fromkeys(["doc", "docx", "odt", "rtf", "ppt", "pptx", "odp", "epub"], "office") | {"zip": "archive"}


def read_file(content: bytes, content_type: str, scans: ScanTexts = NO_SCANS) -> Page:
    """The file as a Page, whose title is empty if the file states none.

    `scans` has what OCR found earlier. Raises Unreadable.
    """
    if (kind := document_type(content_type)) is None:
        raise Unreadable(f"{content_type or 'This'} is not a type of document that siteseek reads.")
    # A reader's library takes longer to load than most pages to parse.
    reader = import_module(f"{__name__}.{_READERS.get(kind, kind)}")
    with damage_as_unreadable(kind):
        if kind == "openapi":
            page: Page = reader.read(decode(content, content_type)[1], content_type.partition("viewer=")[2])
        elif kind in ("pdf", "zip"):
            page = reader.read(content, scans)
        elif kind == "csv":
            page = reader.read(content, content_type)
        elif kind in (*TEXT_KINDS, "ipynb"):
            page = reader.read(decode(content, content_type)[1])
        else:
            page = reader.read(content, kind)
    return page


@contextmanager
def damage_as_unreadable(kind: str) -> Iterator[None]:
    try:
        yield
    except (Unreadable, MemoryError):
        raise
    except Exception as error:  # each library has errors of its own for a damaged file, and lets others through
        cause = " ".join(str(error).split())[:120] or type(error).__name__
        raise Unreadable(f"The {kind.upper()} file is corrupt ({cause}); save it again.") from error
