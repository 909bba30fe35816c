"""An alert's report of one page. The keys are those of the webhook's JSON."""

from __future__ import annotations

from typing import Literal, NotRequired, TypedDict

Change = Literal["new", "changed", "removed"]
CHANGES: tuple[Change, ...] = ("new", "changed", "removed")


class AlertHit(TypedDict):
    url: str
    section_url: str
    title: str
    snippet: str
    published: str | None
    found_on: str
    change: Change
    diff: NotRequired[str]  # of an edit, in the unified format. `diffs.changed_paragraphs` splits it into words
