"""What a page is called, where its text starts, and its place in the site."""

from __future__ import annotations

import re

from siteseek.parser.html.dates import has_byline
from siteseek.parser.html.entries import HEAD_LINES
from siteseek.parser.html.hints import ASIDE, BESIDE, BREADCRUMB, CHROME, HIDDEN, MAIN
from siteseek.parser.html.layout import TERM_LEVEL, Layout, Line, tidy
from siteseek.parser.html.metadata import TITLE_LENGTH, Metadata, name_in
from siteseek.parser.html.phrases import has_sentence

MOST_HEADLINES = 20
NAMESPACE_LENGTH = 120

# A hyphen or an underscore between Latin letters is part of a word; beside a Han character it is not.
_TITLE_SEPARATOR = re.compile(
    r" (?:[-–—·•»«/_]|--|::) | ?[|｜] ?| [-–]$|(?<=[^\x00-\u2e7f])[-_]+ ?|[-_]+(?=[^\x00-\u2e7f])"
)
_CRUMB_SEPARATOR = re.compile(r"[»›→＞|\n]|\s[/>]+\s")
_BARE_ARROW = re.compile(r"(<[^<>]*>)|-?>+")  # but for the one that closes a C++ template
_CRUMB_LABEL = re.compile(r"^(?:you are here|[您你]?(?:当前|现在|所在)?的?位置) ?[:：] ?", re.IGNORECASE)
_COLUMN = re.compile(r"\w{2}(?:公告|公示|动态|新闻|要闻|文件|中心|公开|详情)(?![^\W_])")
_HOME = re.compile(r"/|(?:\w+:)?//[^/]+/?")
_NOT_WORD = re.compile(r"\W+")


def find_title(metadata: Metadata, layout: Layout) -> str:
    """The title that the page states, without the site's name; or else its headline."""
    lines = layout.lines
    if stated := metadata.first("articletitle"):  # one of the standard tags of Chinese government sites
        return stated[:TITLE_LENGTH]
    subheadings = _subheadings(metadata, lines)
    tops = [n for n, line in enumerate(lines) if line.level and n not in subheadings]
    headings = [line for n, line in enumerate(lines) if line.level and line.text in subheadings.get(n, line).text]
    title = _own_part(metadata.title or metadata.first("og:title")[:TITLE_LENGTH], metadata, headings, _logos(layout))
    return _unnamed_headline(metadata, lines, tops) or title or next((line.text for line in headings), metadata.title)


def _logos(layout: Layout) -> set[str]:
    """The headings above a <main> that opens with one as high. They may name the site without linking home."""
    main = next((box for box in layout.boxes if box.hints & MAIN == MAIN), None)
    opening = [line for line in layout.lines[main.start : main.end][:HEAD_LINES] if line.level] if main else []
    if not (main and opening):
        return set()
    return {line.text for line in layout.lines[: main.start] if line.level >= opening[0].level} - {opening[0].text}


def _subheadings(metadata: Metadata, lines: list[Line]) -> dict[int, Line]:
    """The headings that come after the text of a higher one has begun, each with that higher one."""
    site = metadata.first("og:site_name", "application-name") or _TITLE_SEPARATOR.split(metadata.title)[-1]
    logos = {site} if site != metadata.title else set()
    found: dict[int, Line] = {}
    top, has_text = None, False
    for n, line in enumerate(lines):
        if not line.level:
            has_text = has_text or (line.linked < 0.5 and has_sentence(line.text))
        elif top and line.level > top.level:
            if has_text:
                found[n] = top
        elif line.linked < 0.5 and line.text not in logos:
            top, has_text = line, False
    return found


def _unnamed_headline(metadata: Metadata, lines: list[Line], headings: list[int]) -> str:
    """The heading right above a byline, if the <title> names only the site or its section."""
    for n in headings:
        line, below = lines[n], lines[n + 1 : n + 3]
        if line.level > 3 or line.linked >= 0.5:
            continue
        if has_byline([one.text for one in below]) or (line.level == 1 and _COLUMN.match(metadata.title)):
            is_unrelated = len(_letters(line.text)) > 5 and _share_in(line.text, metadata.title) < 0.25
            return line.text[:TITLE_LENGTH] if is_unrelated and not any(one.level for one in below[:1]) else ""
    return ""


def lone_headline(metadata: Metadata, layout: Layout) -> str:
    """The only <h1>, if it opens the text and has nothing to do with a <title> that names one thing."""
    lines = layout.lines
    tops = [n for n, line in enumerate(lines[:-1]) if line.level == 1 and line.linked < 0.5]
    if len(tops) != 1 or _TITLE_SEPARATOR.search(metadata.title):
        return ""
    line, below = lines[tops[0] : tops[0] + 2]
    if below.level or below.linked >= 0.5 or _share_in(line.text, metadata.title) >= 0.25:
        return ""
    is_logo = line.text == metadata.first("og:site_name") or any(
        box.hints & CHROME and box.start <= tops[0] < box.end for box in layout.boxes
    )
    is_shown = any(one.text == metadata.title for one in lines[tops[0] :])
    return "" if is_logo or is_shown else line.text[:TITLE_LENGTH]


def _share_in(text: str, other: str) -> float:
    """The share of a text's trigrams that the other has too."""
    text, other = _letters(text), _letters(other)
    starts = range(max(len(text) - 2, 1))
    return sum(text[at : at + 3] in other for at in starts) / len(starts)


def _own_part(title: str, metadata: Metadata, headings: list[Line], logos: set[str]) -> str:
    cuts = list(_TITLE_SEPARATOR.finditer(title))
    if not cuts:
        return title
    starts = {title[: cut.start()].strip(): title[cut.end() :] for cut in reversed(cuts)}  # longest first
    site = metadata.first("og:site_name", "application-name")
    # The part that a heading repeats is the page's own. A site's name is a heading too, but links home.
    shown = {_letters(line.text) for line in headings if line.linked < 0.5 and line.text != site}
    homes = {line.text for line in headings if _HOME.fullmatch(line.href)}
    ends = [end for start, end in starts.items() if (len(end) > len(start) or start in homes) and end not in logos]
    if own := next((part for part in (title, *starts, *ends) if _letters(part) in shown), ""):
        return own
    if site and site in starts:
        if metadata.first("og:title") == site and starts[site] == metadata.first("description", "og:description"):
            return next((line.text for line in headings if line.level == 1 and line.linked < 0.5), site)  # a tagline
        return starts[site]
    first = min(starts, key=len)
    unsuffixed = [start for start, end in starts.items() if end == site]
    return first if 5 * len(first) > 2 * len(title) else [*unsuffixed, *starts][0]


def find_headline(metadata: Metadata, layout: Layout, title: str) -> int | None:
    """The number of the line that shows the title, or else of the first <h1> that is no logo."""
    titles = [one for one in map(_letters, (title, metadata.first("og:title"))) if one]
    subheadings = _subheadings(metadata, layout.lines)
    ranks = {}
    for n, line in enumerate(layout.lines):
        if 0 < line.level < TERM_LEVEL or line.text == title:
            text = _letters(line.text)
            # The heading above may be that of a banner or a column, if it has nothing to do with the title.
            if n in subheadings and (text not in titles or _share_in(title, subheadings[n].text) >= 0.5):
                continue
            matches = any(text in one and 2 * len(text) > len(one) for one in titles)
            if matches or (line.level == 1 and line.linked < 0.5):
                ranks[n] = 4 * (matches and line.level > 0) + (line.level == 1) + (line.linked < 0.5)
    if len(ranks) > 1:  # sticky bars and lists of latest posts repeat the title
        noise = [box for box in layout.boxes if box.hints & (CHROME | BESIDE | HIDDEN)]
        for n in list(ranks)[:MOST_HEADLINES]:
            ranks[n] += 2 * (not any(box.start <= n < box.end for box in noise))
    return max(ranks, key=ranks.__getitem__, default=None)


def _letters(text: str) -> str:
    return _NOT_WORD.sub("", text).lower()


def find_breadcrumb(metadata: Metadata, layout: Layout, title: str, headline: int | None) -> tuple[str, ...]:
    """The pages above this one, from the top."""
    crumbs = _listed_crumbs(metadata) or _shown_crumbs(layout)
    if not crumbs:
        crumbs = [tidy(metadata.links.get(relation, {}).get("title") or "") for relation in ("home", "up")]
    crumbs += _namespace(layout, title, headline)
    return tuple(dict.fromkeys(crumb for crumb in crumbs if crumb and crumb not in (title, "正文")))


def _namespace(layout: Layout, title: str, headline: int | None) -> list[str]:
    """API references reuse short titles, and spell the whole name below: `geometry::circle::area`."""
    if headline is None or not title:
        return []
    for line in layout.lines[headline + 1 : headline + 2]:
        namespace, found, _ = line.text.partition(" — ")[0].rpartition("::" + title.split()[-1])
        if found and len(namespace) < NAMESPACE_LENGTH and namespace.partition("::")[0].isidentifier():
            return [namespace]
    return []


def _listed_crumbs(metadata: Metadata) -> list[str]:
    for item in metadata.items:
        if item.get("@type") == "BreadcrumbList" and isinstance(steps := item.get("itemListElement"), list):
            return [name_in(step) or name_in(step.get("item")) for step in steps if isinstance(step, dict)]
    return []


def _shown_crumbs(layout: Layout) -> list[str]:
    for box in layout.boxes:
        if box.hints & BREADCRUMB and box.tag != "li":
            end = next((child.start for child in box.children[1:] if child.hints & ASIDE), box.end)
            trail = "\n".join([line.text for line in layout.lines[box.start : end]])
            trail = _BARE_ARROW.sub(lambda found: found[1] or "\n", _CRUMB_LABEL.sub("", trail))
            return [crumb.strip("/ ") for crumb in _CRUMB_SEPARATOR.split(trail)]
    return []
