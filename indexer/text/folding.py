"""One spelling for each character: no width, no accents, no Traditional forms, no exotic punctuation.

Each character folds alone, whatever its neighbours. Converting whole phrases would read better, but a word
could then fold one way in a page and another way in a query. Case is kept, for camelCase.
"""

from __future__ import annotations

import re
import sys
import unicodedata
from collections.abc import Callable, Sequence
from functools import cache
from itertools import pairwise
from operator import add

import numpy as np

from siteseek.indexer.arrays import Array, distinct

# The scripts that put no space after a word, in order: Thai, symbols, kana, Han, Hangul, emoji and rare Han.
UNSPACED_RANGES = (
    ("\u0e01", "\u0e5b"),
    ("\u2600", "\u27bf"),
    ("\u3005", "\u3007"),
    ("\u3041", "\u30ff"),
    ("\u3400", "\u9fff"),
    ("\uac00", "\ud7a3"),
    ("\U0001f1e6", "\U0001faff"),
    ("\U00020000", "\U000323af"),
)
UNSPACED = "".join(f"{first}-{last}" for first, last in UNSPACED_RANGES)
CODE_BITS = 21  # of a Unicode code point
SHORT_CHARACTERS = 200  # for a longer text, arrays are quicker than `str.translate`

# Accents are among these, and the vowel marks of Hebrew and Arabic.
_INVISIBLE = re.compile(
    "[\u00ad\u0300-\u036f\u0591-\u05bd\u05c1\u05c2\u0640\u064b-\u065f\u0670\u200b-\u200d\u2060\ufe00-\ufe0f\ufeff]"
)
_EMOJI = re.compile("[\u2600-\u27bf\U0001f1e6-\U0001faff]")
_HAN = re.compile("[\u3400-\u9fff]+")
# What Unicode composes with the character before it, accents aside: Hangul's vowels and finals, Indic vowel signs,
# and kana's voicing marks.
_COMPOSING = (
    "[\u1161-\u1175\u11a8-\u11c2\u093c\u09be\u09d7\u0b3e\u0b56\u0b57\u0bbe\u0bd7\u0c56\u0cc2\u0cd5\u0cd6\u0d3e\u0d57"
    "\u0dca\u0dcf\u0ddf\u102e\u1b35\U000110ba\U00011127\U0001133e\U00011357\U000114b0\U000114ba\U000114bd\U000115af"
    "\U00011930\u3099\u309a\uff9e\uff9f]"
)
_has_composing = re.compile(_COMPOSING).search
_DECOMPOSED = re.compile(f"[^\0-\x7f]{_COMPOSING}+")
_CHARACTER = re.compile(f".{_COMPOSING}*")
_NOT_ASCII = re.compile("[^\0-\x7f]+")
_UNDECOMPOSED = dict(zip("øØłŁđĐıßẞæÆœŒς", "o O l L d D i ss SS ae AE oe OE σ".split(), strict=True))  # noqa: SIM905


@cache
def _simplifier() -> Callable[[str], str]:
    from opencc import OpenCC

    return OpenCC("t2s").convert


def _fold_character(character: str) -> str:
    if character in "\u2010\u2011":
        return "-"
    if unicodedata.category(character) == "So" and _EMOJI.match(character):
        return character
    if unicodedata.category(character) == "So" and not unicodedata.normalize("NFKC", character) > "\u3400":
        return " "  # ™ is no part of the word before it, but a Kangxi radical stands for its character
    bare = unicodedata.normalize("NFC", _INVISIBLE.sub("", unicodedata.normalize("NFKD", character)))
    if unicodedata.name(bare[:1] or " ", "").startswith("CJK UNIFIED"):
        return _simplifier()(_simplifier()(bare))  # a few simplified forms simplify again
    kept = (one if one.isascii() or unicodedata.category(one)[0] in "LNM" else " " for one in bare)
    return "".join(_UNDECOMPOSED.get(one, one) for one in kept)


class CharacterTable(dict[int, str]):
    """A table for `str.translate` that fills as characters are met."""

    def __init__(self, convert: Callable[[str], str]) -> None:
        self._convert = convert

    def __missing__(self, code: int) -> str:
        converted = self[code] = self._convert(chr(code))
        return converted


_FOLDED = CharacterTable(_fold_character)
_FOLDED_IN_PLACE = CharacterTable(lambda character: _FOLDED[ord(character)][:1] or " ")
_FOLDED_IF_REGULAR = CharacterTable(lambda character: "" if _is_irregular(character) else _FOLDED[ord(character)])
_IN_PLACE_CODES = np.zeros(sys.maxunicode + 1, np.uint32)  # _FOLDED_IN_PLACE as an array; 0 until first seen
_IS_IRREGULAR = np.zeros(sys.maxunicode + 1, bool)


def _is_irregular(character: str) -> bool:
    """Whether it folds to several characters or to none, or joins the one before."""
    return len(_FOLDED[ord(character)]) != 1 or bool(_has_composing(character))


def fold(text: str) -> str:
    """The text in its normal form, in which every non-ASCII character is a letter, digit, mark or emoji."""
    if text.isascii():
        return text
    if len(text) > SHORT_CHARACTERS:
        codes = code_points(text)
        offsets = _fold_codes(codes).tolist()
        irregular = "".join([text[at] for at in offsets])
        if not _has_composing(irregular):
            folded = text_of(codes)
            between = [folded[start + 1 : end] for start, end in pairwise([-1, *offsets, len(text)])]
            return "".join(map(add, between, [*(_FOLDED[ord(one)] for one in irregular), ""]))
    if _has_composing(text):  # the one case in which a character folds with its neighbour
        text = _DECOMPOSED.sub(lambda letters: unicodedata.normalize("NFKC", letters[0]), text)
    return text.translate(_FOLDED)


def fold_in_place(text: str) -> str:
    """Like `fold`, but one character for each, so that an offset in the result is one in the text."""
    if text.isascii():
        return text
    if len(text) <= SHORT_CHARACTERS:
        return text.translate(_FOLDED_IN_PLACE)
    codes = code_points(text)
    _fold_codes(codes)
    return text_of(codes)


def fold_with_offsets(text: str) -> tuple[str, Sequence[int]]:
    """The folded text; and for each of its characters, and then for its end, the offset in `text`."""
    regular = text if text.isascii() else text.translate(_FOLDED_IF_REGULAR)
    if len(regular) == len(text):
        return regular, range(len(text) + 1)
    folded, offsets, at = [], list[int](), 0
    for run in _NOT_ASCII.finditer(text):
        if (new := fold(run[0])) != run[0].translate(_FOLDED_IN_PLACE):
            offsets += range(at, run.start())
            offsets += [run.start() + one.start() for one in _CHARACTER.finditer(run[0]) for _ in fold(one[0])]
            at = run.end()
        folded.append(new)
    rest = iter(folded)
    return _NOT_ASCII.sub(lambda _: next(rest), text), [*offsets, *range(at, len(text) + 1)]


def is_traditional(text: str) -> bool:
    """Whether the text is in Traditional Chinese: over 5% of its Han characters change when simplified."""
    if text.isascii() or not (han := "".join(_HAN.findall(text))):
        return False
    folded = code_points(han)
    _fold_codes(folded)
    return 20 * int(np.count_nonzero(folded != code_points(han))) > len(han)


def _fold_codes(codes: Array) -> Array:
    """Fold the code points in place, one for one.

    Returns the offsets where that is not enough: the character folds to several or none, or composes with the one
    before.
    """
    at = (codes > 127).nonzero()[0]
    foreign = codes[at].astype(np.intp)
    folded = _IN_PLACE_CODES[foreign]
    if not folded.all():
        for code in distinct(foreign[folded == 0]).tolist():
            _IS_IRREGULAR[code] = _is_irregular(chr(code))
            _IN_PLACE_CODES[code] = ord(_FOLDED_IN_PLACE[code])
        folded = _IN_PLACE_CODES[foreign]
    codes[at] = folded
    offsets: Array = at[_IS_IRREGULAR[foreign]]
    return offsets


def code_points(text: str) -> Array:
    return np.frombuffer(bytearray(text, "utf-32-le", "surrogatepass"), "<u4")


def text_of(codes: Array) -> str:
    return str(codes.data, "utf-32-le")
