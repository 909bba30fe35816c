"""Whether an edit changed what a page says, or only renamed it or moved lines in or out of its main text."""

from __future__ import annotations

import re
import sqlite3
from collections import Counter
from collections.abc import Set

from siteseek.crawldb.rows import column
from siteseek.news.verdicts import Verdict
from siteseek.news.versions import Version
from siteseek.parser.template import SIDE_MARK

_FIGURES = re.compile(r"\d+")


def judge_edit(old: Version, new: Version, moved: Set[str]) -> Verdict:
    old, new = (
        one._replace(text="\n".join(line for line in one.text.split("\n") if line not in moved)) for one in (old, new)
    )
    if old == new:
        return Verdict.SIDE_TEXT
    if old.title == new.title or body_of(old) != body_of(new):
        return Verdict.NEWS
    # A title change is news if the page has no other text, or if only numbers changed, as in a price or a date.
    is_rename = body_of(new) and _FIGURES.sub("", old.title) != _FIGURES.sub("", new.title)
    return Verdict.RENAMED if is_rename else Verdict.NEWS


def body_of(version: Version) -> list[str]:
    """The version's paragraphs, without a first heading that repeats the title."""
    lines = version.text.splitlines()
    return lines[1:] if lines and lines[0] in version.title else lines


def moved_lines(
    connection: sqlite3.Connection, url_id: int, old: Version, new: Version, old_side_text: str
) -> set[str]:
    """The lines that are on the page in both versions, but are main text in only one of them."""
    old_lines, new_lines = (Counter(filter(None, one.text.split("\n"))) for one in (old, new))
    gone, gained = set(old_lines - new_lines), set(new_lines - old_lines)
    old_side = set(old_side_text.split("\n"))
    new_side = set("".join(column(connection, "SELECT side_text FROM pages WHERE id = ?", (url_id,))).split("\n"))
    select = "SELECT text FROM template_blocks WHERE host = (SELECT host FROM urls WHERE id = ?)"
    template = column(connection, select, (url_id,))
    in_template = {line for key in template for line in key.removeprefix(SIDE_MARK).split("\n")}
    in_side_template = {line for key in template if key.startswith(SIDE_MARK) for line in key[1:].split("\n")}
    # A line that is side text in both versions, such as a price in a box of offers, has not moved.
    moved = gone & (new_side - old_side | in_template) | gained & (old_side - new_side | in_side_template)
    if old.title != new.title and old.title in gone and new.title in gained:  # the headline was edited
        return moved
    return moved | (gone | gained) & {old.title, new.title}
