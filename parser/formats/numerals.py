"""A number as documents write it, other than in plain digits."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

_ROMAN = [(1000, "M"), (900, "CM"), (500, "D"), (400, "CD"), (100, "C"), (90, "XC"), (50, "L"), (40, "XL")]
_ROMAN += [(10, "X"), (9, "IX"), (5, "V"), (4, "IV"), (1, "I")]


def chinese(number: int) -> str:
    text = _counted(number, "零一二三四五六七八九", "十百千")
    return text[1:] if text.startswith("一十") else text


def chinese_capitals(number: int) -> str:
    """The number in financial numerals, as on a cheque."""
    return _counted(number, "零壹贰叁肆伍陆柒捌玖", "拾佰仟")


def chinese_digits(number: int) -> str:
    """Digit by digit, as in a year."""
    return str(number).translate(str.maketrans("0123456789", "〇一二三四五六七八九"))


def _counted(number: int, digits: str, units: str) -> str:
    for size, unit in zip((10**8, 10**4, 1000, 100, 10), "亿万" + units[::-1], strict=True):
        if number >= size:
            high, low = divmod(number, size)
            rest = ("零" if low < size // 10 else "") + _counted(low, digits, units) if low else ""
            return _counted(high, digits, units) + unit + rest
    return digits[number]


def roman(number: int) -> str:
    if not 0 < number < 4000:
        return str(number)
    text = ""
    for size, letters in _ROMAN:
        count, number = divmod(number, size)
        text += letters * count
    return text


def letters(number: int) -> str:
    """A to Z, then AA and BB, as Word counts."""
    return chr(ord("A") + (number - 1) % 26) * ((number + 25) // 26) if 0 < number < 800 else str(number)


def _nth(signs: str, number: int) -> str:
    return signs[number - 1] if 0 < number <= len(signs) else str(number)


stem: Callable[[int], str] = partial(_nth, "甲乙丙丁戊己庚辛壬癸")
branch: Callable[[int], str] = partial(_nth, "子丑寅卯辰巳午未申酉戌亥")
circled: Callable[[int], str] = partial(_nth, "①②③④⑤⑥⑦⑧⑨⑩⑪⑫⑬⑭⑮⑯⑰⑱⑲⑳")
