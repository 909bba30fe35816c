"""A page's publication date, from the most reliable source that gives one."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta, timezone
from enum import IntEnum
from functools import cached_property
from itertools import chain, pairwise, takewhile

from selectolax.lexbor import LexborHTMLParser, LexborNode

from siteseek.parser.html.dates import MAYBE_DATE, POSTED, parse_date, stated_date
from siteseek.parser.html.hints import BESIDE, CHROME, COMMENTS, TAG_HINTS, attribute_hints
from siteseek.parser.html.layout import Layout, Line, tidy
from siteseek.parser.html.metadata import BYLINE_LENGTH, Metadata, bylines_near, types_of

MOST_ELEMENTS = 12  # the most elements of one kind that are examined
MOST_DEPTH = 40
HEAD_LINES = 5  # under the headline
LABEL_CHARACTERS = 40
CARD_CHARACTERS = 1000
LINK_CHARACTERS = 25  # a longer link beside a date is another article's headline

_IN_URL = re.compile(r"(?<![\da-z])t?((?:19|20)\d\d)[-/_]?(\d\d)[-/_]?(\d\d)(?![\da-z])")
_PUBLISHED_KEY = re.compile(r"publi(?:sh|cation)|pub.?(?:date|time)|issued|creat(?:ed|ion)|release.?date")
_DATE_KEY = re.compile(r"(?:^|[.:_-])(?:date|time)$")
_IN_SCRIPT = re.compile(
    r"""(?:datePublished|[pP]ub(?:lish(?:ed)?)?_?(?:[dD]ate|[tT]ime))["']? ?[:=] ?["']([^"']{8,40})"""
)
_DATE_CLASSES = ".date, .post-date, .entry-date, .postdate, .date-header, .time, [class*=created], abbr[title]"
_DATELINE = re.compile(r".{,40}?\d{4}(?= ?\)? [-–—] )")
# A forum shows each author's joining date.
_JOINED = re.compile(r"joined|regist(?:ered|ration date|riert|ra[dt]o)|注册(?:时间|日期|于)?\W*\d", re.IGNORECASE)
_REVISED = re.compile(r"(?i)updated?|revised|modified|edited|generated|reviewed|aktualisiert|更新|修改|编辑于")
# A date after one of these is what the notice is about.
_EVENT = re.compile(
    r"截[止至]|有效期|(?:开标|报名|会议|活动|考试|讲座|实施|施行|生效|废止|失效|开始|结束)(?:时间|日期)"
    r"|deadline|closing date|due (?:date|by)|expir(?:es|y)|apply by|event date",
    re.IGNORECASE,
)
_RELEASE_LABEL = re.compile(r"发[布表](?:时间|日期)[:：| ]+(.*)")
_SIGNING_LINE = re.compile(r"(?:\S{2,30} )?\S{4} ?年 ?\S{1,2} ?月 ?\S{1,3} ?日")
_IN_WECHAT = re.compile(r"""\b(?:var ct|create_time) ?[=:] ?["']?(1\d{9})\b""")
_WECHAT_ZONE = timezone(timedelta(hours=8))
# Spelled out, since Lexbor's :is() fails on a far ancestor.
_LINKED_HEADING = ", ".join(f"{tag} a[href]:not([href*='#']), a {tag}" for tag in ("h2", "h3", "h4"))
_CODE_TAGS = ("pre", "code", "samp", "kbd", "tt")
_SENTENCE = re.compile(r"[a-z]{3}, [a-z].* [a-z]+ [a-z]+ [a-z]+|(?: [a-z]+){3}.*\.$")
_DATE_ALONE = re.compile(
    r"(?i)(?:(?:published|posted)(?: on)?:? |on )?[\d\W年月日]*(?:(?:st|nd|rd|th) )?(?:[a-z]{3,9}\b[\d\W]*)?"
    r"(?:(?:st|nd|rd|th),? \d+)?"
)
_FIRST_PUBLISHED = re.compile(r"(?i)(?:originally|first) (?:published|posted)(.*)")
_FIRST_POST = re.compile(r"(?:^| )#1(?: |$)")
_SIGNED = re.compile(r"(?i)\d:\d\d|[来來]源|作者|^by |(?:started|written|posted|published) (?:by|on)\b")
_OWN_TYPES = re.compile(r"Article$|Posting$|^(?:Question|Recipe|Report)$")
_PAGE_TYPES = re.compile(r"Page$|^WebSite$")


class Where(IntEnum):
    """The place of an element that holds a date, the surest first."""

    ARTICLE = 0  # with the headline
    PAGE = 1
    CHROME = 2  # or a comment
    OTHER_PAGE = 3  # in another page's card, or in code


class DateReader:
    """Finds the date of one page."""

    def __init__(
        self, tree: LexborHTMLParser, layout: Layout, metadata: Metadata, url: str, headline: int | None
    ) -> None:
        self._tree, self._layout, self._metadata, self._url, self._headline = tree, layout, metadata, url, headline

    def find(self, main: list[Line], is_manual: bool) -> tuple[datetime | None, bool]:
        """The date, and whether it marks the page as an article. A date of creation or last change does not."""
        is_standing = self._metadata.declares == "standing"
        if stated := self._first(self._stated()):
            return self._as_shown(stated), not is_standing
        # A date in the body of a manual is an example, or the day that it was built.
        if is_manual:
            shown = self._first(chain(self._times(Where.ARTICLE), self._near_headline()))
        else:
            shown = self._first(chain(self._shown(), self._guessed(main)))
        if made := self._first(self._linked_data("datePublished", _PAGE_TYPES)):
            is_news = self._metadata.declares == "article" or bool(shown and _days_between(shown, made) <= 1)
            return self._as_shown(made), is_news and not is_standing
        if shown:
            return shown, not is_standing
        weak = chain(self._on_short_lines(main), self._revised(main), self._named_dates())
        return None if is_manual else self._first(weak), False

    def _first(self, texts: Iterable[str]) -> datetime | None:
        dates = (parse_date(text, self._metadata.language) for text in texts if not _JOINED.search(text))
        return next(filter(None, dates), None)

    def _linked_data(self, key: str, types: re.Pattern[str]) -> list[str]:
        items = (item for item in self._metadata.items if key in item)
        return [str(item[key]) for item in items if any(map(types.search, types_of(item)))]

    def _stated(self) -> Iterator[str]:
        """The dates in JSON-LD and meta tags."""
        metadata = self._metadata
        yield from self._linked_data("datePublished", _OWN_TYPES)
        if metadata.declares == "thread":
            yield from self._linked_data("dateCreated", _OWN_TYPES)
        others = (item for item in metadata.items if not any(map(_PAGE_TYPES.search, types_of(item))))
        yield from (str(item["datePublished"]) for item in others if "datePublished" in item)
        for key in (_PUBLISHED_KEY, _DATE_KEY):
            yield from (text for name, text in metadata.tags.items() if key.search(name) and not _REVISED.search(name))

    def _as_shown(self, stated: datetime) -> datetime:
        """The stated date, or the one shown under the headline if that is earlier.

        Site builders often state the day of their last build.
        """
        stated = self._in_own_zone(stated)
        if self._headline is None:
            return stated
        below = self._layout.lines[self._headline + 1 : self._headline + 1 + HEAD_LINES]
        head = [line.text for line in takewhile(lambda line: not line.level or len(line.text) > 40, below)]
        head = [text for text in self._unrevised(head) if _DATE_ALONE.fullmatch(text)]
        shown = self._first([*(found[1] for text in self._bylines if (found := _FIRST_PUBLISHED.search(text))), *head])
        if not shown or (stated.date() - shown.date()).days <= 1:  # a day may be a matter of time zones
            return stated
        texts = [line.text for line in self._layout.lines if len(line.text) <= BYLINE_LENGTH]
        dates = (self._first([text]) for text in chain(self._times(Where.ARTICLE), self._unrevised(texts)))
        return stated if any(date and _days_between(date, stated) <= 1 for date in dates) else shown

    def _in_own_zone(self, stated: datetime) -> datetime:
        """The date in the site's own zone, if a <time> gives the same moment in it. The head often has UTC."""
        if stated.utcoffset() != timedelta(0):
            return stated
        dates = (self._first([stated_date(node)]) for node in self._tree.tags("time")[:3])
        return next((date for date in dates if date == stated and date.utcoffset()), stated)

    @cached_property
    def _bylines(self) -> list[str]:
        return bylines_near(self._headline, self._layout.lines)

    def _near_headline(self) -> Iterator[str]:
        yield from (found[1] for text in self._bylines if (found := _RELEASE_LABEL.search(text)))
        if any(map(MAYBE_DATE.search, self._bylines)):
            yield from self._unrevised([text for text in self._bylines if not _is_prose(text)])
        canonical = self._metadata.links.get("canonical", {}).get("href")
        yield _in_url(f"{self._url} {self._metadata.first('og:url')} {canonical}")

    def _shown(self) -> Iterator[str]:
        marked = self._tree.css("[itemprop~=datePublished], time[itemprop~=dateCreated], time[pubdate], .published")
        yield from (stated_date(node) for node in marked[:MOST_ELEMENTS] if self._where(node) < Where.CHROME)
        yield from self._times(Where.ARTICLE)
        yield from (text for text in self._bylines if _FIRST_POST.search(text))
        foreign = {tidy(node.text()) for node, where in self._time_elements if where >= Where.CHROME}
        if not self._first(text for text in self._unrevised(self._bylines) if _is_byline(text) and text not in foreign):
            yield from self._times(Where.PAGE)
        yield from self._near_headline()
        yield from self._times(Where.PAGE)
        is_read = any("datePublished" in item for item in self._metadata.items)
        for script in [] if is_read else self._tree.tags("script"):
            yield from _IN_SCRIPT.findall(code := script.text())
            yield from (datetime.fromtimestamp(int(one), _WECHAT_ZONE).isoformat() for one in _IN_WECHAT.findall(code))
        short = [line.text for line in self._layout.lines if len(line.text) <= BYLINE_LENGTH and line.tag != "pre"]
        if any(map(MAYBE_DATE.search, short)):
            yield from self._unrevised([text for text in short if POSTED.search(text)])
            named = [node for node in self._tree.css(_DATE_CLASSES)[:3] if not _in_code(node)]
            yield from self._unrevised(list(map(stated_date, named)))
            labels = (pair for pair in pairwise(short) if len(pair[0]) < 16 and POSTED.match(pair[0]))
            yield from (text for _, text in labels if _DATE_ALONE.fullmatch(text))
        yield from self._times(Where.CHROME)

    def _times(self, where: Where) -> Iterator[str]:
        return (stated_date(node) for node, at in self._time_elements if at == where and not _tells_other_time(node))

    @cached_property
    def _time_elements(self) -> list[tuple[LexborNode, Where]]:
        return [(node, self._where(node)) for node in self._tree.tags("time")[:MOST_ELEMENTS]]

    @cached_property
    def _around_headline(self) -> dict[int, bool]:
        """For each ancestor of the headline, by mem_id: whether it is within an <article> or the <main>."""
        at = self._headline
        node = None if at is None else next(box for box in self._layout.boxes if box.start <= at < box.end).node
        path = []
        while node:
            path.append(node)
            node = node.parent
        top = max((n for n, one in enumerate(path) if one.tag in ("article", "main")), default=2)
        return {one.mem_id: n <= top and one.tag not in ("body", "html") for n, one in enumerate(path)}

    def _where(self, node: LexborNode) -> Where:
        at: LexborNode | None = node
        where = Where.ARTICLE
        for _ in range(MOST_DEPTH):
            if at is None:
                break
            if at.mem_id in self._around_headline:
                return where if self._around_headline[at.mem_id] else max(where, Where.PAGE)
            tag = at.tag or ""
            if tag in _CODE_TAGS or (tag in ("li", "article") and self._headline is not None and _is_card(at)):
                return Where.OTHER_PAGE
            # An article has a footer of its own, and a thread's posts are named like comments.
            hints = TAG_HINTS.get(tag, 0) | attribute_hints(tag, at.attributes)
            is_footer = "footer" in f"{tag} {at.attributes.get('class')}"
            is_thread = self._metadata.declares == "thread"
            if hints & (BESIDE | (0 if is_thread else COMMENTS) | (0 if is_footer else CHROME)):
                where = Where.CHROME
            at = at.parent
        return max(where, Where.PAGE)

    def _guessed(self, main: list[Line]) -> Iterator[str]:
        """Fallbacks: a dateline, the date in an image's URL, a signature, or a short line at either end."""
        texts = _own_texts(main)
        yield from self._unrevised([found[0] for text in texts if (found := _DATELINE.match(text))])
        yield from (str(item.get("dateCreated")) for item in self._metadata.items)
        yield _in_url(self._metadata.first("og:image"))
        yield from self._unrevised([text for text in reversed(texts) if _SIGNING_LINE.fullmatch(text)])
        yield from self._on_short_lines(main[:HEAD_LINES] + main[-HEAD_LINES:])

    def _on_short_lines(self, lines: list[Line]) -> Iterator[str]:
        short = [text for text in _own_texts(lines) if len(text) <= BYLINE_LENGTH]
        yield from self._unrevised([text for text in short if not text.endswith((".", "。"))])

    def _named_dates(self) -> Iterator[str]:
        for node in self._tree.css("[class*=date i]")[:MOST_ELEMENTS]:
            if len(text := tidy(node.text())) <= BYLINE_LENGTH and self._where(node) < Where.CHROME:
                yield _EVENT.split(text)[0]

    def _revised(self, main: list[Line]) -> Iterator[str]:
        """The texts that may give the date of the last change."""
        yield from self._labelled_revisions(self._bylines)
        yield from (value for name, value in self._metadata.tags.items() if _REVISED.search(name))
        yield from (str(item.get("dateModified")) for item in self._metadata.items)
        yield from self._labelled_revisions([text for text in _own_texts(main) if len(text) <= BYLINE_LENGTH])

    def _labelled_revisions(self, texts: list[str]) -> Iterator[str]:
        for before, text in pairwise(["", *texts]):
            if _REVISED.search(text) or (before.endswith((":", "：")) and _REVISED.search(before)):
                yield self._without_code(text)

    def _unrevised(self, texts: list[str]) -> Iterator[str]:
        """Each text up to a word such as "updated" or "deadline", and none that follows such a word as its label."""
        for before, text in pairwise(["", *texts]):
            if MAYBE_DATE.search(text) and not (before.endswith((":", "：")) and _names_other_time(before)):
                yield self._without_code(_EVENT.split(_REVISED.split(text)[0])[0])

    def _without_code(self, text: str) -> str:
        return "" if any(sample in text for sample in self._samples) else text

    @cached_property
    def _samples(self) -> set[str]:
        """The short pieces of code that may hold a date."""
        texts = (node.text() for node in self._tree.css(", ".join(_CODE_TAGS)))
        return {tidy(text) for text in texts if len(text) <= BYLINE_LENGTH and parse_date(text, "en-GB")}


def _days_between(one: datetime, other: datetime) -> int:
    return abs((one.date() - other.date()).days)


def _is_byline(text: str) -> bool:
    return bool(POSTED.search(text) or _SIGNED.search(text) or _DATE_ALONE.fullmatch(text)) and not _is_prose(text)


def _is_prose(text: str) -> bool:
    return "。" in text or (bool(_SENTENCE.search(text)) and not (POSTED.search(text) or _SIGNED.search(text)))


def _own_texts(lines: list[Line]) -> list[str]:
    return [line.text for line in lines if line.tag not in ("pre", "tr") and line.linked < 0.5]


def _in_url(url: str) -> str:
    return " ; ".join("-".join(match.groups()) for match in _IN_URL.finditer(url))


def _in_code(node: LexborNode) -> bool:
    parent = node.parent
    return any(one and one.tag in _CODE_TAGS for one in (node, parent, parent and parent.parent))


def _is_card(node: LexborNode) -> bool:
    if node.tag == "article":
        return len(tidy(node.text())) < CARD_CHARACTERS and bool(node.css_first(_LINKED_HEADING))
    links = (link.text().strip() for link in node.css("a[href]:not(:has(time))"))
    return any(len(text.encode()) > LINK_CHARACTERS for text in links)


def _names_other_time(text: str) -> bool:
    return bool(_REVISED.search(text) or _EVENT.search(text))


def _tells_other_time(time: LexborNode) -> bool:
    """Whether a <time> dates a revision or an event, judging by its attributes and the words just before it.

    One that is part of a sentence counts too.
    """
    marks = f"{time.attributes.get('class')} {time.attributes.get('itemprop')}"
    if POSTED.search(marks):
        return False
    before, node = "", time.parent
    if node and node.tag == "p" and _is_prose(tidy(node.text())):
        return True
    while node and len(text := tidy(node.text())) <= 2 * BYLINE_LENGTH and not before.strip():
        before, node = text.partition(tidy(time.text()) or "\0")[0], node.parent
    return _names_other_time(f"{marks} {before[-LABEL_CHARACTERS:]}") or bool(
        re.search("startDate|endDate|dt-start|dt-end", marks)
    )
