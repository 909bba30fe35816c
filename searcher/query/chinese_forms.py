"""Other ways to write a Chinese word: in the other script, in Taiwan's words, or with other numerals.

The index folds each character alone. That misses 瞭解 for 了解, so the query asks for both.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cache

from siteseek.indexer.text.folding import fold

TRADITIONAL = "zh-Hant"

# Names of OpenCC's conversions.
FROM_TRADITIONAL = ("t2s", "tw2s", "tw2sp")
TO_TRADITIONAL = ("s2t", "s2tw")
ACROSS_THE_STRAIT = ("tw2sp", "s2twp")  # these change words, so they are for one that no page has

_DIGITS = "零一二三四五六七八九"
_UNITS = {"千": 1000, "百": 100, "十": 10}


@cache
def converter(name: str) -> Callable[[str], str]:
    from opencc import OpenCC

    return OpenCC(name).convert


def reads_traditional(tag: str) -> bool | None:
    """None unless a language tag, such as zh-TW or zh-Hans-HK, tells the script of Chinese."""
    code, *subtags = re.split("[-_]", tag.lower())
    if code != "zh" or not subtags:
        return None
    return subtags[0] in ("hant", "tw", "hk", "mo")


def converted(word: str, conversions: tuple[str, ...]) -> list[str]:
    """Folded, and only those that then differ from the word."""
    forms = dict.fromkeys([fold(converter(name)(word)) for name in conversions])
    return [form for form in forms if form != fold(word)]


def other_numeral(number: str) -> str:
    """十五 for 15, and 15 for 十五. For numbers below 10,000."""
    if number.isdecimal():
        places = zip(f"{int(number):04}", (*_UNITS, ""), strict=True)
        spelled = "".join([_DIGITS[int(digit)] + (unit if digit != "0" else "") for digit, unit in places])
        return re.sub("^一十", "十", re.sub("零+", "零", spelled).strip("零")) or "零"
    total = digit = 0
    for character in number:
        if unit := _UNITS.get(character):
            total, digit = total + (digit or 1) * unit, 0
        else:
            digit = 10 * digit + max(_DIGITS.find(character), 0)
    return str(total + digit)
