"""When a page was published, from the surest source that tells."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta, timezone

from selectolax.lexbor import LexborHTMLParser, LexborNode

from parser.layout import Line
from parser.metadata import BYLINE_LENGTH, Metadata

YEARS = range(1990, 2100)  # outside them, a date is a placeholder or the page's subject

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
    tree: LexborHTMLParser, metadata: Metadata, bylines: list[str], lines: list[Line], url: str
) -> datetime | None:
    return next(filter(None, map(parse_date, _candidates(tree, metadata, bylines, lines, url))), None)


def _candidates(
    tree: LexborHTMLParser, metadata: Metadata, bylines: list[str], lines: list[Line], url: str
) -> Iterator[str]:
    """Texts that may hold the date, the surest first."""
    yield from (str(item["datePublished"]) for item in metadata.items if "datePublished" in item)
    for key in (_PUBLISHED_KEY, _DATE_KEY):
        yield from (value for name, value in metadata.tags.items() if key.search(name))
    yield from map(stated_date, tree.css("[itemprop~=datePublished], time[pubdate], .published"))
    yield from (_before_revision(text) for text in bylines if _YEAR.search(text))
    yield from ("-".join(match.groups()) for match in _IN_URL.finditer(url))
    yield from map(stated_date, tree.tags("time")[:1])
    dated = [line for line in lines if len(line.text) <= BYLINE_LENGTH and _YEAR.search(line.text)]
    yield from (_before_revision(line.text) for line in dated if _POSTED.search(line.text))


def stated_date(node: LexborNode) -> str:
    """An element's date as written for machines, then as shown."""
    stated = node.attributes
    return " ; ".join(
        [*(stated.get(name) or "" for name in ("content", "datetime", "title")), node.text()[:200]]
    )


def _before_revision(text: str) -> str:
    return _REVISED.split(text)[0]
