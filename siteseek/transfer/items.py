"""The records of import and export. An imported item's `origin` names its file, line or record for the user."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from siteseek.crawldb.surrogates import well_formed
from siteseek.parser.store import PageRow


def name_of(path: Path) -> str:
    """A path as text that can be stored and shown. A file's name may be any bytes."""
    return well_formed(str(path))


class Text(NamedTuple):
    """A page that needs no parsing. Its id is not yet known."""

    origin: str
    row: PageRow


class Document(NamedTuple):
    """A body to parse, or a redirect."""

    origin: str
    url: str
    content: bytes
    content_type: str
    headers: list[tuple[str, str]]  # names in lower case
    fetched_at: str
    status: int | None = None
    is_folder_index: bool = False  # an index.html, which links to its folder also lead to
    location: str = ""  # where a redirect leads


class Rejected(NamedTuple):
    origin: str
    reason: str


class Stored(NamedTuple):
    """A page's body, to be exported."""

    url: str
    content: bytes
    content_type: str
    headers: list[tuple[str, str]]
    fetched_at: str


class Limits(NamedTuple):
    """What an import accepts, and how it reads it."""

    max_bytes: int
    content_types: tuple[str, ...]
    time_zone: str = ""  # for times that state no zone

    def too_large(self, origin: str) -> Rejected:
        return Rejected(origin, f"it is over {self.max_bytes / (1 << 20):g} MB; raise max_body_megabytes")


Item = Text | Document | Rejected | None  # None is something that is no page, such as an image
