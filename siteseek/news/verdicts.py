"""The values of `changes.verdict`. Users query them, so they never change."""

from __future__ import annotations

from enum import StrEnum
from typing import NamedTuple


class Verdict(StrEnum):
    NEWS = "news"
    HEADLINE = "headline"  # a list's new entry that links to another site; it is reported as news
    LIST = "list"
    FIRST_CRAWL = "first_crawl"
    RULES = "rules"  # caused by the user's settings, robots.txt or `forget`
    SIDE_TEXT = "side_text"  # lines only moved between the main text and the side text, the title or the template
    MOVED = "moved"
    RENAMED = "renamed"
    FILLED_IN = "filled_in"  # an entry that was known only by its summary has been fetched
    LISTED_LATE = "listed_late"  # a second site's feed or list has named a page that was news before
    COPY = "copy"
    RETURNED = "returned"  # restored with the text that it had before its removal


# The last five are news only to some queries; see `selecting.Interest`.
MAY_BE_NEWS = (
    Verdict.NEWS,
    Verdict.HEADLINE,
    Verdict.RENAMED,
    Verdict.FILLED_IN,
    Verdict.LISTED_LATE,
    Verdict.COPY,
    Verdict.RETURNED,
)


class Unjudged(NamedTuple):
    """A row of `changes` that has no verdict yet."""

    run_id: int
    url_id: int
    change: str
    of_list: bool
    by_rules: bool
    has_files: bool
    state: str  # of its URL
    is_filled_in: bool
    is_behind_skipped: bool  # it lost its last path when a rule left out a page on that path
