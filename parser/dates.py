"""When a page was published, from the surest source that tells."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime, timedelta, timezone

from selectolax.lexbor import LexborHTMLParser

from parser.layout import Line
from parser.metadata import Metadata

YEARS = range(1990, 2100)  # outside them, a date is a placeholder or the page's subject
BYLINE_LENGTH = 120
LINES_BEFORE, LINES_AFTER = 6, 12  # how far from the headline a byline stands

_MONTH_NAMES = (  # English, German, French and Spanish
    "january jan januar jänner janvier enero",
    "february feb februar février febrero",
    "march mar märz mär mrz mars marzo",
    "april apr avril abril",
    "may mai mayo",
    "june jun juni juin junio",
    "july jul juli juillet julio",
    "august aug août agosto",
    "september sep sept septembre septiembre",
    "october oct oktober okt octobre octubre",
    "november nov novembre noviembre",
    "december dec dezember dez décembre diciembre",
)
MONTHS = {name: number for number, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}

_YEAR = re.compile(r"(?:19|20)\d\d")
_FORMS = [
    re.compile(form, re.IGNORECASE)
    for form in (
        r"(?<![\d.])(?P<year>\d{4}) ?[-/.年] ?(?P<month>\d\d?) ?[-/.月] ?(?P<day>\d\d?)(?: ?[日号])?(?:(?!\d)|(?=\d\d:))",
        r"(?<!\d)(?P<day>\d\d?)(?:\.|st|nd|rd|th|er)?[ -]?(?:of |de )?(?P<month>[^\W\d]{3,10})\.?,?[ -](?:de )?(?P<year>\d{4})",
        r"(?<![a-z])(?P<month>[a-z]{3,9})\.? (?P<day>\d\d?)(?:st|nd|rd|th)?,? (?P<year>\d{4})",
        r"(?<![\d.])(?P<day>\d\d?)\. ?(?P<month>\d\d?)\. ?(?P<year>\d{4})",
        # With slashes, only a number above 12 tells the day from the month.
        r"(?<!\d)(?P<day>1[3-9]|[23]\d)[/-](?P<month>\d\d?)[/-](?P<year>\d{4})",
        r"(?<!\d)(?P<month>\d\d?)[/-](?P<day>1[3-9]|[23]\d)[/-](?P<year>\d{4})",
        r"^(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)(?!\d)",
    )
]
_CLOCK = re.compile(
    r"(?:T|,? ?(?:at |um |[-|] )?)(\d\d?)[:：时](\d\d)(?::(\d\d)(?:\.\d+)?)? ?(?:([ap])\.?m\b\.?)?"
    r" ?(Z\b|(?:GMT|UTC)?[+-]\d\d:?\d\d|GMT|UTC)?",
    re.IGNORECASE,
)
_IN_URL = re.compile(r"(?<![\da-z])t?((?:19|20)\d\d)[-/_]?(\d\d)[-/_]?(\d\d)(?![\da-z])")
_PUBLISHED_KEY = re.compile(r"publi(?:sh|cation)|pub.?(?:date|time)|issued|creat(?:ed|ion)|release.?date")
_DATE_KEY = re.compile(r"(?:^|[.:_-])(?:date|time)$")
_REVISED = re.compile(
    r"updated|revised|modified|edited|generated|aktualisiert|更新|修改|编辑于", re.IGNORECASE
)
_POSTED = re.compile(r"published|posted|veröffentlicht|发[布表稿]|[时時][间間][:：]|日期[:：]", re.IGNORECASE)


def parse_date(text: str) -> datetime | None:
    """The first date in a text. It has a time zone only where the text gives one."""
    if not _YEAR.search(text):
        return None
    text = " ".join(text.split())
    for match in sorted((m for form in _FORMS for m in form.finditer(text)), key=re.Match.start):
        month = int(match["month"]) if match["month"].isdecimal() else MONTHS.get(match["month"].lower(), 0)
        with suppress(ValueError):
            day = datetime(int(match["year"]), month, int(match["day"]))
            if day.year in YEARS:
                return _with_clock(day, text[match.end() :])
    return None


def _with_clock(day: datetime, rest: str) -> datetime:
    if not (clock := _CLOCK.match(rest)):
        return day
    hour, minute, second, half, zone = clock.groups()
    hours = int(hour) % 12 + 12 * (half in "pP") if half else int(hour)
    digits = re.sub(r"\D", "", zone or "") or "0000"
    offset = timedelta(hours=int(digits[:2]), minutes=int(digits[2:])) * (-1 if "-" in (zone or "") else 1)
    try:
        return day.replace(
            hour=hours, minute=int(minute), second=int(second or 0), tzinfo=timezone(offset) if zone else None
        )
    except ValueError:
        return day


def find_published(
    tree: LexborHTMLParser, metadata: Metadata, lines: list[Line], headline: int, url: str
) -> datetime | None:
    """`headline` is the index of the line at which the main text starts."""
    return next(filter(None, map(parse_date, _candidates(tree, metadata, lines, headline, url))), None)


def _candidates(
    tree: LexborHTMLParser, metadata: Metadata, lines: list[Line], headline: int, url: str
) -> Iterator[str]:
    yield from (str(item["datePublished"]) for item in metadata.items if "datePublished" in item)
    for key in (_PUBLISHED_KEY, _DATE_KEY):
        yield from (value for name, value in metadata.tags.items() if key.search(name))
    for node in tree.css("[itemprop~=datePublished], time[pubdate], .published"):
        stated = node.attributes
        yield stated.get("content") or stated.get("datetime") or stated.get("title") or node.text()[:200]
    yield from _bylines(lines[headline : headline + LINES_AFTER])
    yield from _bylines(reversed(lines[max(0, headline - LINES_BEFORE) : headline]))
    yield from ("-".join(match.groups()) for match in _IN_URL.finditer(url))
    for node in tree.tags("time")[:1]:
        yield node.attributes.get("datetime") or node.text()
    yield from filter(_POSTED.search, _bylines(lines))


def _bylines(lines: Iterable[Line]) -> Iterator[str]:
    for line in lines:
        if len(line.text) <= BYLINE_LENGTH and line.tag != "pre" and _YEAR.search(line.text):
            yield _REVISED.split(line.text)[0]
