"""What a page is called, where its text starts, and its place in the site."""

from __future__ import annotations

import re

from parser.hints import CHROME, HIDDEN, TRAIL
from parser.layout import Layout, Line, tidy
from parser.metadata import Metadata, name_in

# A hyphen or an underscore between Latin letters is part of a word; beside a Han character it is not.
_TITLE_SEPARATOR = re.compile(
    r" (?:[-–—·•»«/_]|--|::) | ?[|｜] ?|(?<=[^\x00-\u2e7f])[-_]+ ?|[-_]+(?=[^\x00-\u2e7f])"
)
_CRUMB_SEPARATOR = re.compile(r"\s*(?:[>»›→|]+\s|\s/\s|[»›→＞]|(?<![\x00-\x7f])>|>(?![\x00-\x7f]))\s*")
_CRUMB_LABEL = re.compile(r"^(?:you are here|[您你]?(?:当前|现在|所在)?的?位置) ?[:：] ?", re.IGNORECASE)
_NOT_WORD = re.compile(r"\W+")


def find_title(metadata: Metadata, lines: list[Line]) -> str:
    """The <title> without the site's name, or else the first heading."""
    headings = [line for line in lines if line.level]
    title = metadata.title or metadata.first("og:title")
    if not title:
        return headings[0].text if headings else ""
    cuts = list(_TITLE_SEPARATOR.finditer(title))
    if not cuts:
        return title
    starts = [title[: cut.start()] for cut in reversed(cuts)]
    ends = [title[cut.end() :] for cut in cuts]
    site = metadata.first("og:site_name", "application-name")
    if site in starts:
        return title[cuts[-1 - starts.index(site)].end() :] or title
    if site in ends:
        return title[: cuts[ends.index(site)].start()] or title
    # The part that a heading repeats is the page's own. A site's name is a heading too, but links home.
    shown = {line.text for line in headings if line.linked < 0.5}
    return next((part for part in (title, *starts, *ends) if part in shown), starts[0] or title)


def find_headline(metadata: Metadata, layout: Layout, title: str) -> int | None:
    """The number of the line that shows the title, or else of the first <h1> that is no logo."""
    titles = [_letters(one) for one in (title, metadata.first("og:title")) if one]
    hidden = {n for box in layout.boxes if box.hints & (CHROME | HIDDEN) for n in range(box.start, box.end)}
    best, best_rank = None, (False, False, False)
    for n, line in enumerate(layout.lines):
        if line.level or line.text == title:
            text = _letters(line.text)
            matches = any(text in one and 2 * len(text) > len(one) for one in titles)
            rank = (
                matches and line.level > 0,
                matches or (line.level == 1 and line.linked < 0.5),
                line.level == 1,
            )
            if rank[1] and (best is None or (rank[0], n not in hidden, rank[2]) > best_rank):
                best, best_rank = n, (rank[0], n not in hidden, rank[2])
    return best


def _letters(text: str) -> str:
    return _NOT_WORD.sub("", text).lower()


def find_breadcrumb(metadata: Metadata, layout: Layout, title: str) -> tuple[str, ...]:
    """The pages above this one, from the top."""
    crumbs = _listed_crumbs(metadata) or _shown_crumbs(layout)
    if not crumbs:
        crumbs = [tidy(metadata.links.get(relation, {}).get("title") or "") for relation in ("home", "up")]
    return tuple(dict.fromkeys(crumb for crumb in crumbs if crumb and crumb != title))


def _listed_crumbs(metadata: Metadata) -> list[str]:
    for item in metadata.items:
        if item.get("@type") == "BreadcrumbList" and isinstance(steps := item.get("itemListElement"), list):
            return [name_in(step) or name_in(step.get("item")) for step in steps if isinstance(step, dict)]
    return []


def _shown_crumbs(layout: Layout) -> list[str]:
    for box in layout.boxes:
        if box.hints & TRAIL and box.tag != "li":
            trail = " > ".join(line.text for line in layout.lines[box.start : box.end])
            return [crumb.strip("/ ") for crumb in _CRUMB_SEPARATOR.split(_CRUMB_LABEL.sub("", trail) + " ")]
    return []
