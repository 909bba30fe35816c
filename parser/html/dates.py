"""Dates as people and machines write them."""

from __future__ import annotations

import re
from contextlib import suppress
from datetime import datetime, timedelta, timezone
from functools import lru_cache

from selectolax.lexbor import LexborNode

from siteseek.parser.html.metadata import BYLINE_LENGTH

YEARS = range(1990, 2100)  # outside them, a date is a placeholder or the page's subject

_MONTH_NAMES = (  # English, German, French, Spanish, Italian and Portuguese
    "january jan januar jänner janvier enero gennaio janeiro",
    "february feb februar février febrero febbraio fevereiro",
    "march mar märz mär mrz mars marzo março",
    "april apr avril abril aprile",
    "may mai mayo maggio maio",
    "june jun juni juin junio giugno junho",
    "july jul juli juillet julio luglio julho",
    "august aug août agosto",
    "september sep sept septembre septiembre settembre setembro",
    "october oct oktober okt octobre octubre ottobre outubro",
    "november nov novembre noviembre novembro",
    "december dec dezember dez décembre diciembre dicembre dezembro",
)
MONTHS = {name: number for number, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}

MAYBE_DATE = re.compile(r"(?:19|20)\d\d|[一二][九〇○零OΟО0]..年|\d[./]\d\d?[./]\d\d")
_Y, _M, _D, _NAME = r"(?P<year>\d{4})", r"(?P<month>\d\d?)", r"(?P<day>\d\d?)", r"(?P<month>[^\W\d]{3,10})"
_YY = r"(?P<year>[0-4]\d)(?=,? ?\d\d?:\d\d)"  # only a time of day tells it from a version number
_FORMS = [
    re.compile(form, re.IGNORECASE)
    for form in (
        rf"(?<![\d.]){_Y} ?[-/.年] ?{_M} ?[-/.月] ?{_D}(?: ?[日号])?(?:(?!\d)|(?=\d\d:))",
        rf"(?<!\d){_D}(?:\.|st|nd|rd|th|er)?[ -]?(?:of |de )?{_NAME}\.?,?[ -](?:de )?{_Y}",
        rf"(?<![a-z]){_NAME}\.? {_D}(?:st|nd|rd|th)?(?:, ?| ){_Y}",
        rf"(?<![\d.]){_D}\. ?{_M}\. ?{_Y}",
        rf"(?<![\d.])(?P<day>\d\d)\.(?P<month>\d\d)\.{_YY}",
        rf"(?<![\d/])(?P<either>{_D}/{_M})/{_YY}",
        rf"(?<![\d/-])(?P<either>{_D}[/-]{_M})[/-]{_Y}",
        r"^(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)(?!\d)",
    )
]
_NUMERALS = str.maketrans("〇○零OΟО一二三四五六七八九", "000000123456789") | {ord("廿"): "2十", ord("卅"): "3十"}
_IN_NUMERALS = re.compile(
    r"([一二][九〇○零OΟО0][一二三四五六七八九〇○零OΟО0]{2})年([一二三四五六七八九十]{1,2})月([一二三四五六七八九十廿卅]{1,3})日"
)
_CLOCK = re.compile(
    r"(?:T|,? ?(?:at |um |[-|] )?)(?:(上午|下午|晚上) ?)?(\d\d?)[:：时](\d\d)(?::(\d\d)(?:\.\d+)?)?"
    r" ?(?:([ap])\.?m\b\.?)? ?(Z\b|(?:GMT|UTC)?[+-]\d\d:?\d\d|\+\d\d\b|GMT|UTC)?",
    re.IGNORECASE,
)
POSTED = re.compile(r"publi(?:shed|é|cado)|posted|veröffentlich|发[布表稿]|[时時][间間][:：]|日期[:：]", re.IGNORECASE)
_BYLINE = re.compile(rf"{POSTED.pattern}|[来來]源|作者|\bby ", re.IGNORECASE)


def parse_date(text: str, language: str = "") -> datetime | None:
    """The first date in a text. It has a time zone only where the text gives one."""
    if not MAYBE_DATE.search(text):
        return None
    return _date_in(_IN_NUMERALS.sub(_in_digits, " ".join(text.split())), language)


def _in_digits(date: re.Match[str]) -> str:
    """二〇二六年十一月一日 as 2026年11月1日."""
    year, month, day = (part.translate(_NUMERALS) for part in date.groups())
    return f"{year}年{_tens(month)}月{_tens(day)}日"


def _tens(digits: str) -> str:
    tens, ten, units = digits.partition("十")
    return (tens or "1") + (units or "0") if ten else digits


def has_byline(texts: list[str]) -> bool:
    """Whether a line says, with a label or with its source, when an article was published."""
    return any(len(one) <= BYLINE_LENGTH and _BYLINE.search(one) and parse_date(one, "en-GB") for one in texts)


@lru_cache(maxsize=256)  # a site's copyright line comes on every page
def _date_in(text: str, language: str) -> datetime | None:
    for match in sorted((found for form in _FORMS for found in form.finditer(text)), key=re.Match.start):
        year, day = int(match["year"]), int(match["day"])
        month = int(match["month"]) if match["month"].isdecimal() else MONTHS.get(match["month"].lower(), 0)
        if "either" in match.re.groupindex:
            day, month = _day_and_month(day, month, language.lower())
        with suppress(ValueError):
            date = datetime(year + 2000 if len(match["year"]) == 2 else year, month, day)
            if date.year in YEARS:
                return _with_clock(date, text[match.end() :])
    return None


def _day_and_month(first: int, second: int, language: str) -> tuple[int, int]:
    """The day and month of a date like 3/4/2024, which is March in America and April elsewhere.

    Both are 0 if the page's language does not settle it.
    """
    if first == second or max(first, second) > 12:
        return max(first, second), min(first, second)
    if language in ("", "en") or language.startswith("zh"):
        return 0, 0
    return (second, first) if language == "en-us" else (first, second)


def _with_clock(day: datetime, rest: str) -> datetime:
    if not (clock := _CLOCK.match(rest)):
        return day
    chinese_half, hour, minute, second, half, zone = clock.groups()
    half = half or chinese_half
    hours = int(hour) % 12 + (12 if half in ("p", "P", "下午", "晚上") else 0) if half else int(hour)
    digits = re.sub(r"\D", "", zone or "").ljust(4, "0")
    offset = timedelta(hours=int(digits[:2]), minutes=int(digits[2:])) * (-1 if "-" in (zone or "") else 1)
    try:
        return day.replace(
            hour=hours, minute=int(minute), second=int(second or 0), tzinfo=timezone(offset) if zone else None
        )
    except ValueError:
        return day


def stated_date(node: LexborNode) -> str:
    """An element's date as written for machines, then as shown."""
    stated = node.attributes
    return " ; ".join([*(stated.get(name) or "" for name in ("content", "datetime", "title")), node.text()[:200]])
