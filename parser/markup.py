"""What Markdown shows of a block besides its text. It is never stored: the body is read again when it is wanted."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, NamedTuple


class Style(NamedTuple):
    link: str = ""
    script: str = ""  # sup or sub
    strong: bool = False
    emphasis: bool = False
    struck: bool = False


class Run(NamedTuple):
    """A stretch of a line in one style. A formula's text is TeX, and an image's is its description."""

    text: str
    style: Style = Style()
    kind: Literal["text", "code", "formula", "image"] = "text"
    source: str = ""  # an image's URL


# Containers are compared by identity: two passages are in one item if they have the same object.
@dataclass(slots=True, eq=False)
class Quote:
    """A quotation or an admonition."""


@dataclass(slots=True, eq=False)
class Item:
    siblings: object = None  # the same for all items of a list
    number: int | None = None
    is_done: bool | None = None  # for a task list's item


@dataclass(slots=True, eq=False)
class Table:
    has_header: bool = True


@dataclass(slots=True, eq=False)
class Cell:
    table: Table
    slots: list[tuple[int, int]]  # row and column; a merged cell has several


Container = Quote | Item


@dataclass(slots=True, eq=False)
class Passage:
    """A paragraph, a listing or the text of a cell, and where it stands."""

    runs: list[Run]
    containers: tuple[Container, ...] = ()  # from the outside in
    cell: Cell | None = None
    language: str = ""  # of a listing
    # An image with no text has no block, so it is attached to the blocks on both sides, and either may show it.
    is_picture: bool = False


class Markup(NamedTuple):
    text: str  # the block's text as first read; a later step may have cut a counter out of it
    passages: list[Passage]
