"""Markdown, by way of HTML. All of it is main text."""

from __future__ import annotations

import re
from contextlib import suppress

import yaml
from markdown_it import MarkdownIt

from siteseek.crawldb.markup import parse_tree
from siteseek.parser.attachments import TITLE_LENGTH
from siteseek.parser.formats.common import clean, without_colours
from siteseek.parser.html.dates import parse_date
from siteseek.parser.html.layout import Line, lay_out
from siteseek.parser.page import Page

_FRONT_MATTER = re.compile(r"\s*(---|\+\+\+) *\n(\s*[\w-]+ *[:=].*?)\n\1 *(?:\n|$)", re.DOTALL)  # YAML or TOML
_MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
_QUOTED = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^']|'')*'""")
_PROPERTY = re.compile(r"^(\w+) *[:=] *(.+)", re.MULTILINE)


def read(text: str) -> Page:
    text = without_colours(text).replace("\r\n", "\n").replace("\r", "\n")
    stated: dict[str, str] = {}
    if front := _FRONT_MATTER.match(text):
        stated = {key.lower(): _scalar(value) for key, value in _PROPERTY.findall(front[2])}
        text = text[front.end() :]
    lines = lines_of(text)
    openings = [line for line in lines if line.level] or lines
    return Page(
        title=stated.get("title") or (clean(openings[0].text)[:TITLE_LENGTH] if openings else ""),
        blocks=tuple(line.as_block() for line in lines),
        published=None if "date_from" in stated else parse_date(stated.get("date", "")),
        description=stated.get("description", ""),
        author=stated.get("author", ""),
        kind="document",
    )


def _scalar(value: str) -> str:
    """A front matter value as text.

    Only single values are read as YAML, since hand-written front matter is often not valid as a whole.
    """
    if _QUOTED.fullmatch(value.strip()):
        with suppress(yaml.YAMLError, ValueError):
            return clean(yaml.load(value, yaml.BaseLoader))
    return clean(value).strip("\"'")


def lines_of(text: str) -> list[Line]:
    root = parse_tree(_MARKDOWN.render(text)).root
    return lay_out(root).lines if root else []
