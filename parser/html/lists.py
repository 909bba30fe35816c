"""Lists of articles: a page that is one, and a "latest news" box on a page that is not.

A list rolls: it is there for its entries, and new ones push the old ones out. A table of contents and a shop's
catalogue do not, and an article with related posts has text of its own.
"""

from __future__ import annotations

import re
from functools import cached_property
from itertools import accumulate, pairwise
from statistics import median_low

from siteseek.crawldb.media import ATTACHMENT_EXTENSION
from siteseek.crawldb.pagers import is_next_text
from siteseek.parser.html.dates import has_byline
from siteseek.parser.html.entries import (
    DATE,
    DATE_CHARACTERS,
    Entry,
    Place,
    guessed_entries,
    is_date,
    is_dated,
    is_headline,
    marked_entries,
    posts_in,
)
from siteseek.parser.html.hints import BESIDE, CHROME, COMMENTS, MAIN
from siteseek.parser.html.layout import Layout, Line
from siteseek.parser.html.metadata import Metadata
from siteseek.parser.html.phrases import has_sentence

LEAST_ENTRIES = 5  # for a list of guessed entries, unless all are dated
LEAST_BOX_ENTRIES = 3
OWN_PROSE_BYTES = 300
SUMMARY_FACTOR = 3  # prose this many times longer than the entries' summaries is the page's own
WRAPPER_SHARE = 0.8  # a box with this share of the text is not a sidebar, whatever its name

_FILE = re.compile(rf"(?:{ATTACHMENT_EXTENSION}|\.rar)\b|^附件", re.IGNORECASE)
_PRICE = re.compile(r"(?:[$£€¥￥]|USD|EUR) ?\d[\d,.]*(?![\d,.]| ?(?i:[mbt]r?illion|[kmb]\b))|\d ?[€元]")
_DAY_IN_URL = re.compile(r"[/_t]20\d\d[-/]?[01]\d")
_THREAD_URL = re.compile(r"/(?:threads/|thread-\d|(?:view|show)(?:thread|topic))", re.IGNORECASE)
_RELATED = re.compile(r"related|also like|read next|more (?:from|posts|stories)|相[关關]|推[荐薦]", re.IGNORECASE)
_BOX_LABEL = re.compile(
    r"\W*(?:(?:最新|最近|热门|热点|相关|推荐|本周|今日|图片|点击|阅读)\w{,4}"
    r"|(?:latest|recent|popular|related|trending|most read|top|more)(?: \w+)?)\W*",
    re.IGNORECASE,
)


class ListReader:
    """Tells whether a page is a list, and gives a list's lines their roles."""

    def __init__(self, layout: Layout, metadata: Metadata, url: str, headline: int | None) -> None:
        self._layout, self._lines, self._metadata, self._headline = layout, layout.lines, metadata, headline
        self._place = Place(url, metadata)
        self._posts = posts_in(layout)
        self._entries: list[Entry] = []
        self._is_marked = False

    @cached_property
    def shown(self) -> list[int]:
        return _outside_chrome(self._layout)

    def is_list(self, *, may_guess: bool) -> bool:
        if _THREAD_URL.search(self._place.url):
            return False
        if marked := marked_entries(self._posts, self._lines, self._place, self._metadata.title):
            self._entries = self._of_the_list(marked)
        self._is_marked = bool(self._entries) and self._is_marked_list()
        if self._is_marked or not may_guess:
            return self._is_marked
        self._entries = guessed_entries(self._lines, self.shown, self._place)
        return bool(self._entries) and self._is_guessed_list()

    def _of_the_list(self, posts: list[Entry]) -> list[Entry]:
        """The posts outside the chrome; and the newest, which a theme may feature in an <aside> above them."""
        shown = set(self.shown)
        entries = [post for post in posts if not shown.isdisjoint(range(post.start, post.end))]
        lead = posts[0]
        has_text = lead.is_dated and any(map(_is_sentence, self._lines[lead.start : lead.end]))
        return [lead, *entries] if has_text and entries and posts[1:2] == entries[:1] else entries

    def likely_entries(self) -> tuple[list[Entry], bool]:
        """The entries, even if the page is not classed as a list, and whether the markup declares them as entries."""
        self.is_list(may_guess=False)
        if marked := self._entries:
            if self._is_marked or not self.is_list(may_guess=True):
                return marked, True
            return self._entries, False
        return guessed_entries(self._lines, self.shown, self._place), False

    def give_roles(self) -> None:
        """Set each line's role.

        An excerpt is side text, since its own page has it. An off-site entry is main text, since no page of this site
        has it.
        """
        lines, entries = self._lines, self._entries
        first, last = (entries[0].start, self._end_of_last()) if entries else (len(lines), len(lines))
        main = {n for n in self.shown if n < first and _is_introduction(lines[n])}
        main.update(n for n in self.shown if n >= last and _is_sentence(lines[n]))
        for entry, end in zip(entries, [*(one.start for one in entries[1:]), last], strict=False):
            if not self._place.is_on_site(entry.href):
                main.update(range(entry.start, entry.end if self._is_marked else end))
        main.intersection_update(self.shown)
        for n, line in enumerate(lines):
            line.role = "main" if n in main else "side"

    def _end_of_last(self) -> int:
        """Where the last entry ends.

        A guessed entry is only a headline, so its excerpt is taken to end with the box that it shares with the entry
        before.
        """
        *others, last = self._entries
        if self._is_marked or not others:
            return last.end if self._is_marked else len(self._lines)
        box = next(box for box in self._layout.boxes if box.start <= others[-1].start and last.end <= box.end)
        return box.end

    def _is_marked_list(self) -> bool:
        entries = self._entries
        if self._is_catalogue():
            return False
        if self._metadata.declares == "list":
            return True
        inside = {n for entry in entries for n in range(entry.start, entry.end)}
        rest = [n for n in self.shown if n not in inside]
        opening = self._opening()
        if self._has_byline(opening) or self._has_own_post(inside):
            return False
        if any(map(_is_sentence, opening)) and any(one.level and _RELATED.search(one.text) for one in opening[-2:]):
            return False
        own, theirs = (_prose_bytes([self._lines[n] for n in numbers]) for numbers in (rest, inside))
        if 2 * sum(entry.is_dated for entry in entries) <= len(entries):  # cards of services and of people look so too
            return len(entries) > 1 and SUMMARY_FACTOR * own <= theirs
        if len(entries) == 1:
            return not own or self._place.is_archive
        return own <= max(OWN_PROSE_BYTES, theirs / SUMMARY_FACTOR)

    def _has_own_post(self, inside: set[int]) -> bool:
        """Whether the headline stands in an article that has prose, and no entries."""
        return self._headline is not None and any(
            box.start <= self._headline < box.end
            and inside.isdisjoint(range(box.start, box.end))
            and any(map(_is_sentence, self._lines[box.start : box.end]))
            for box in self._posts
        )

    def _is_guessed_list(self) -> bool:
        lines, entries, opening = self._lines, self._entries, self._opening()
        if self._is_catalogue():
            return False
        if self._metadata.declares == "list":
            return True
        if self._has_byline(opening) or self._is_post_of_links():
            return False
        gaps, starts = [0], {entry.start for entry in entries}
        for n in self.shown:
            if n in starts:
                gaps.append(0)
            else:
                gaps[-1] += _prose_bytes([lines[n]])
        dated = sum(entry.is_dated for entry in entries)
        is_archive = self._place.is_tag_page or (self._place.is_archive and entries[0].is_dated)
        if is_archive and gaps[0] <= OWN_PROSE_BYTES:
            return True
        excerpts = [gap for entry, gap in zip(entries, gaps[1:], strict=True) if gap and entry.is_dated]
        usual = median_low(excerpts if len(excerpts) >= LEAST_ENTRIES else gaps[1:] if len(gaps) > 3 else gaps)
        if max(gaps) > max(OWN_PROSE_BYTES, SUMMARY_FACTOR * usual):
            return False
        if len(entries) < LEAST_ENTRIES:
            return dated == len(entries) and not any(map(_is_sentence, opening))
        return 2 * dated >= len(entries) or self._seems_to_roll()

    def _is_post_of_links(self) -> bool:
        """Whether the entries all lead to other sites, from within a post that has the headline and its own date."""
        if self._headline is None or any(self._place.is_on_site(entry.href) for entry in self._entries):
            return False
        own = (box for box in self._posts if box.start <= self._headline and self._entries[-1].end <= box.end)
        return any(len(box.node.css("time, .published")) in (1, 2) for box in own)  # published, and perhaps updated

    def _seems_to_roll(self) -> bool:
        """Whether undated headlines are a rolling list and not references.

        They are if they have dates in their URLs, a next page, or little text among them.
        """
        headlines = [self._lines[entry.start] for entry in self._entries]
        if 2 * sum(self._place.is_on_site(line.href) for line in headlines) < len(headlines):
            return False
        if 2 * sum(bool(_DAY_IN_URL.search(line.href)) for line in headlines) > len(headlines):
            return True
        below = self._lines[self._entries[-1].end :]
        if any(line.href and is_next_text(line.text.rpartition(" ")[2]) for line in below):
            return True
        among = [self._lines[n] for n in self.shown if self._entries[0].start <= n < self._entries[-1].end]
        notes = sum(len(line.text.encode()) * (1 - line.linked) for line in among)
        return SUMMARY_FACTOR * notes < sum(len(line.text.encode()) * line.linked for line in headlines)

    def _is_catalogue(self) -> bool:
        after = (self._lines[one.start : other.start] for one, other in pairwise(self._entries) if not one.is_dated)
        priced = sum(any(map(_is_price, lines)) for lines in after)
        return 4 * priced > len(self._entries)

    def _opening(self) -> list[Line]:
        """The lines from the headline to the first entry."""
        start = 0 if self._headline is None else self._headline + 1
        if any(entry.start < start <= entry.end for entry in self._entries):
            return []
        end = next((entry.start for entry in self._entries if entry.start >= start), len(self._lines))
        return [self._lines[n] for n in self.shown if start <= n < end]

    def _has_byline(self, opening: list[Line]) -> bool:
        own = opening[:-1]  # a date right above the first entry is that entry's
        has_prose = any(map(_is_sentence, opening)) or len(opening) > LEAST_ENTRIES
        return has_byline([line.text for line in opening]) or (has_prose and any(map(is_date, own[:2])))


def _outside_chrome(layout: Layout) -> list[int]:
    """The numbers of the lines that are in no menu, sidebar or comment."""
    totals = [0, *accumulate([len(line.text) for line in layout.lines])]
    mains = [box for box in layout.boxes if box.hints & MAIN == MAIN][:1]
    numbers: list[int] = []
    at, stack = 0, [layout.boxes[-1]]
    while stack:
        box = stack.pop()
        is_chrome = box.hints & (CHROME | BESIDE | COMMENTS) or box.tag == "aside"
        is_wrapper = totals[box.end] - totals[box.start] >= WRAPPER_SHARE * totals[-1] or any(map(box.holds, mains))
        if is_chrome and not is_wrapper:
            numbers += range(at, box.start)
            at = box.end
        else:
            stack += reversed(box.children)
    return [*numbers, *range(at, len(layout.lines))]


def _is_sentence(line: Line) -> bool:
    return line.linked < 0.5 and has_sentence(line.text)


def _is_price(line: Line) -> bool:
    return len(line.text) <= 2 * DATE_CHARACTERS and bool(_PRICE.search(line.text))


def _is_introduction(line: Line) -> bool:
    return _is_sentence(line) or not (line.href or DATE.search(line.text) or line.text.isdigit())


def _prose_bytes(lines: list[Line]) -> int:
    return sum(len(line.text.encode()) for line in lines if line.linked < 0.5 and len(line.text) > DATE_CHARACTERS)


def without_boxes(lines: list[Line], place: Place, *, keep_related: bool) -> list[Line]:
    """Drops each run of headlines that has a label such as "Latest", or dates. Dated links to other sites stay."""
    kept: list[Line] = []
    start = 0
    while start < len(lines):
        end = start
        while end < len(lines) and (is_headline(lines[end]) or (end > start and is_date(lines[end]))):
            end += 1
        links = [n for n in range(start, end) if lines[n].href]
        label = kept[-1].text if kept and len(links) >= LEAST_BOX_ENTRIES else ""
        is_labelled = bool(_BOX_LABEL.fullmatch(label)) and not (keep_related and _RELATED.search(label))
        has_dates = len(links) >= LEAST_BOX_ENTRIES and all(is_dated(lines, n) for n in links)
        if is_labelled:
            kept.pop()
        elif (
            not has_dates
            or any(is_attachment(lines[n]) for n in links)
            or all(is_reference(lines[n], place) for n in links)
        ):
            kept += lines[start : max(end, start + 1)]
        start = max(end, start + 1)
    return kept or lines


def is_reference(line: Line, place: Place) -> bool:
    """Whether the line is an item in a list of links to other sites. Teasers lead to the site's own pages."""
    return line.tag == "li" and is_headline(line) and not place.is_on_site(line.href)


def is_attachment(line: Line) -> bool:
    return bool(line.href and (_FILE.search(line.text) or _FILE.search(line.href)))
