"""One spelling for each character: no width, no accents, no Traditional forms, no exotic punctuation.

Each character folds alone, whatever its neighbours. Converting whole phrases would read better, but a word
could then fold one way in a page and another way in a query. Case is kept, for camelCase.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable
from functools import cache

HAN = "\u3007\u3400-\u4dbf\u4e00-\u9fff\U00020000-\U000323af"
# Scripts that do not put a space after each word: Han, kana, Hangul and Thai.
UNSPACED = HAN + "\u3005\u3041-\u30ff\uac00-\ud7a3\u0e01-\u0e5b"

_NON_ASCII = re.compile(r"[^\x00-\x7f]+")
_IS_HAN = re.compile(f"[{HAN}]").match
_INVISIBLE = re.compile("[\u00ad\u0300-\u036f\u200b-\u200d\u2060\ufe00-\ufe0f\ufeff]")  # accents among them
_UNDECOMPOSED = dict(zip("øØłŁđĐıßẞæÆœŒς", "o O l L d D i ss SS ae AE oe OE σ".split(), strict=True))  # noqa: SIM905


@cache
def _simplifier() -> Callable[[str], str]:
    from opencc import OpenCC

    return OpenCC("t2s").convert  # type: ignore[no-any-return]


def _fold_character(character: str) -> str:
    if unicodedata.category(character) == "So" and not unicodedata.normalize("NFKC", character) > "\u3400":
        return " "  # ™ is no part of the word before it, but a Kangxi radical stands for its character
    bare = unicodedata.normalize("NFC", _INVISIBLE.sub("", unicodedata.normalize("NFKD", character)))
    if _IS_HAN(bare):
        return _simplifier()(_simplifier()(bare))  # a few simplified forms simplify again
    kept = (one if one.isascii() or unicodedata.category(one)[0] in "LNM" else " " for one in bare)
    return "".join(_UNDECOMPOSED.get(one, one) for one in kept)


class _Table(dict[int, str]):
    """A table for `str.translate` that fills as characters are met."""

    def __init__(self, convert: Callable[[str], str]) -> None:
        self._convert = convert

    def __missing__(self, code: int) -> str:
        converted = self[code] = self._convert(chr(code))
        return converted


_FOLDED = _Table(_fold_character)
_FOLDED_IN_PLACE = _Table(lambda character: _fold_character(character)[:1] or " ")


def fold(text: str) -> str:
    """What remains outside ASCII is all letters, digits and marks."""
    return text if text.isascii() else _NON_ASCII.sub(lambda run: run[0].translate(_FOLDED), text)


def fold_in_place(text: str) -> str:
    """Like `fold`, but one character for each, so that an offset in the result is one in the text."""
    return text if text.isascii() else _NON_ASCII.sub(lambda run: run[0].translate(_FOLDED_IN_PLACE), text)
