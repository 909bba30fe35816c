"""A cell's value as its number format shows it (ECMA-376, part 1, 18.8.30 and 18.8.31).

The libraries that read workbooks leave this out or give every date in one form.
"""

from __future__ import annotations

import operator
import re
from datetime import datetime, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from siteseek.parser.formats import numerals

# The formats that a file names only by number. 14 and 22 follow the reader's locale, so we use ISO's order.
# 27 to 36 and 50 to 58 are those of Chinese Excel.
BUILT_IN = {
    1: "0", 2: "0.00", 3: "#,##0", 4: "#,##0.00", 9: "0%", 10: "0.00%", 11: "0.00E+00", 12: "# ?/?", 13: "# ??/??",
    14: "yyyy-mm-dd", 15: "d-mmm-yy", 16: "d-mmm", 17: "mmm-yy", 18: "h:mm AM/PM", 19: "h:mm:ss AM/PM",
    20: "h:mm", 21: "h:mm:ss", 22: "yyyy-mm-dd h:mm", 45: "mm:ss", 46: "[h]:mm:ss", 47: "mm:ss.0", 48: "##0.0E+0",
    30: "m-d-yy", 31: "yyyy年m月d日", 32: "h时mm分", 33: "h时mm分ss秒",
    **dict.fromkeys([5, 6, 37, 38, 41, 42], "#,##0;(#,##0)"),
    **dict.fromkeys([7, 8, 39, 40, 43, 44], "#,##0.00;(#,##0.00)"),
    **dict.fromkeys([27, 36, 50, 52, 57], "yyyy年m月"),
    **dict.fromkeys([28, 29, 51, 53, 54, 58], "m月d日"),
    **dict.fromkeys([34, 55], "上午/下午h时mm分"),
    **dict.fromkeys([35, 56], "上午/下午h时mm分ss秒"),
}  # fmt: skip
MAX_LENGTH = 255  # of a format, as in Excel

_TOKEN = re.compile(
    r"""  "(?P<quoted>[^"]*)"? | \\(?P<escaped>.) | (?P<padding>[_*].) | (?P<general>general|G/通用格式)
        | (?P<date>\[(?:h+|m+|s+)\]|am/pm|a/p|上午/下午|y+|m+|d+|h+|s+(?:\.0+)?|a{3,4}|e+(?![+-]))
        | \[(?P<bracket>[^\]]*)\] | (?P<exponent>e[+-]) | (?P<digit>[0#?]) | (?P<sign>[.,%/@;]) | (?P<other>.)""",
    re.IGNORECASE | re.VERBOSE | re.DOTALL,
)
_CONDITION = re.compile(r"(<>|[<>]=?|=) *(-?\d+\.?\d*)")
_TESTS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "=": operator.eq, "<>": operator.ne}
_MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
_DAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday".split()  # noqa: SIM905
_ROUNDING = Context(prec=1000, rounding=ROUND_HALF_UP)
_LAST_DAY = 2_958_465  # 9999-12-31


class _Token(NamedTuple):
    kind: str  # literal, general, date, exponent or digit; a sign is its own kind
    text: str


class _Section(NamedTuple):
    tokens: list[_Token]
    brackets: list[str]  # colours, conditions, locales and kinds of numerals


@lru_cache(10_000)
def shown(value: float | str, code: str, is_1904: bool = False) -> str:
    """The value as the format `code` displays it. With `is_1904` the workbook counts days from 1904, not 1900."""
    if code in ("", "General") or len(code) > MAX_LENGTH:
        return value if isinstance(value, str) else _general(value)
    sections = _sections(code)
    if isinstance(value, str):
        tokens = sections[-1].tokens
        has_place = any(token.kind == "@" for token in tokens)
        return "".join([value if kind == "@" else text for kind, text in tokens]) if has_place else value
    section, is_signed = _choose(sections, value)
    kinds = {token.kind for token in section.tokens}
    if "date" in kinds:
        return _date(value, section, is_1904) if 0 <= value < _LAST_DAY - 1462 else _general(value)
    if "digit" in kinds:
        text = _number(Decimal(f"{abs(value):.15g}"), section.tokens)
    else:
        number = _in_words(abs(value), section.brackets) or _general(abs(value))
        text = "".join([number if kind in ("general", "@") else text for kind, text in section.tokens])
    return f"-{text}" if is_signed and value < 0 and re.search("[^\\W0]", text) else text


@lru_cache(1000)
def _sections(code: str) -> list[_Section]:
    sections = [_Section([], [])]
    for found in _TOKEN.finditer(code or "General"):
        kind = found.lastgroup or ""
        text, (tokens, brackets) = found[kind], sections[-1]
        if kind == "bracket":
            brackets.append(text.lower())
            if text.startswith("$"):  # a currency's sign, then a locale
                tokens.append(_Token("literal", text[1:].partition("-")[0]))
        elif kind == "sign" and text == ";":
            sections.append(_Section([], []))
        elif kind == "padding":
            tokens.append(_Token("literal", " " if text[0] == "_" else ""))
        elif kind in ("quoted", "escaped", "other"):
            tokens.append(_Token("literal", text))
        else:
            tokens.append(_Token(text if kind == "sign" else kind, text.lower() if kind == "date" else text))
    return sections


def _choose(sections: list[_Section], value: float) -> tuple[_Section, bool]:
    """The format's section for this value, and whether a minus sign must be added.

    A section for negative numbers has its own sign, or parentheses.
    """
    sections = [one for one in sections[:3] if _Token("@", "@") not in one.tokens] or _sections("")
    defaults = [[], [(">=", "0")], [(">", "0"), ("<", "0")]][len(sections) - 1]
    has_conditions = False
    for number, section in enumerate(sections):
        own = [found.groups() for found in map(_CONDITION.fullmatch, section.brackets) if found]
        has_conditions |= bool(own)
        for sign, limit in own[:1] or defaults[number : number + 1]:
            if _TESTS[sign](value, float(limit)):
                return section, not (sign in ("<", "<=") and float(limit) <= 0)
    return sections[-1], has_conditions or len(sections) == 1


def _general(value: float) -> str:
    """The value in General format.

    Unlike Excel, this keeps a long integer whole: it is most often an id that someone will search for.
    """
    if value == int(value) and abs(value) < 1e18:
        return str(int(value))
    return f"{value:.{10 if abs(value) < 1e9 else 15}G}"


def _in_words(value: float, brackets: list[str]) -> str:
    write = numerals.chinese if "dbnum1" in brackets else numerals.chinese_capitals if "dbnum2" in brackets else None
    if not write or "E" in (text := _general(value)):
        return ""
    whole, point, decimals = text.partition(".")
    return write(int(whole)) + point + "".join([write(int(digit)) for digit in decimals])


def _number(value: Decimal, tokens: list[_Token]) -> str:
    kinds = [token.kind for token in tokens]
    if "exponent" in kinds:
        return _scientific(value, tokens[: (at := kinds.index("exponent"))], tokens[at].text, tokens[at + 1 :])
    if "/" in kinds and kinds[: (at := kinds.index("/"))][-1:] == ["digit"]:
        return _fraction(value, tokens[:at], "".join([token.text for token in tokens[at + 1 :]]))
    point = kinds.index(".") if "." in kinds else len(kinds)
    places = [at for at, kind in enumerate(kinds) if kind == "digit"] or [0]
    commas = [at for at, kind in enumerate(kinds) if kind == "," and at > places[0]]
    grouping = [at for at in commas if "digit" in kinds[at:point]]  # each of the others divides by 1,000
    value = value.scaleb(2 * kinds.count("%") - 3 * (len(commas) - len(grouping)))
    rounded = value.quantize(Decimal(1).scaleb(-kinds[point:].count("digit")), context=_ROUNDING)
    whole, _, decimals = f"{rounded:f}".partition(".")
    before, after = (
        [one for one in part if one.kind != "," or not commas] for part in (tokens[:point], tokens[point:])
    )
    return _whole(whole.lstrip("0"), before, bool(grouping)) + _decimals(decimals.rstrip("0"), after)


def _whole(digits: str, tokens: list[_Token], is_grouped: bool = False) -> str:
    """The integer part. Digit placeholders are filled from the right, and the first takes all remaining digits."""
    places = [at for at, token in enumerate(tokens) if token.kind == "digit"]
    pieces = [token.text for token in tokens]
    if not places:
        return "".join(pieces) + digits
    digits = digits.zfill(len("".join([pieces[at] for at in places]).lstrip("#?")))
    signs = [digit + ("," if is_grouped and n and n % 3 == 0 else "") for n, digit in enumerate(reversed(digits))]
    for n, at in enumerate(reversed(places)):
        pieces[at] = "".join(reversed(signs[n:] if at == places[0] else signs[n : n + 1]))
    return "".join(pieces)


def _decimals(digits: str, tokens: list[_Token]) -> str:
    left = iter(digits)
    return "".join([next(left, text.strip("#?")) if kind == "digit" else text for kind, text in tokens])


def _scientific(value: Decimal, mantissa: list[_Token], letter: str, rest: list[_Token]) -> str:
    kinds = [token.kind for token in mantissa]
    point = kinds.index(".") if "." in kinds else len(kinds)
    step = max(kinds[:point].count("digit"), 1)
    rounded = Context(prec=step + kinds[point:].count("digit"), rounding=ROUND_HALF_UP).plus(value)
    power = rounded.adjusted() // step * step if value else 0
    sign = "-" if power < 0 else letter[1].strip("-")
    return _number(value.scaleb(-power), mantissa) + letter[0] + sign + _whole(str(abs(power)), rest)


def _fraction(value: Decimal, before: list[_Token], after: str) -> str:
    below, suffix = re.findall(r"(?s)^([\d#?]*)(.*)", after)[0]
    while before and before[-1].kind == "digit":  # the numerator's places
        before = before[:-1]
    if below.isdecimal() and int(below):
        numerator, denominator = round(value * int(below)), int(below)
    else:
        numerator, denominator = Fraction(value).limit_denominator(max(10 ** len(below) - 1, 1)).as_integer_ratio()
    if not any(token.kind == "digit" for token in before):
        return f"{_whole('', before)}{numerator}/{denominator}{suffix}"
    whole, numerator = divmod(numerator, denominator)
    rest = f"{numerator}/{denominator}{suffix}" if numerator else f"{suffix}"
    return _whole(str(whole) if whole or not numerator else "", [one for one in before if one.kind != ","]) + rest


def _date(days: float, section: _Section, is_1904: bool) -> str:
    codes = [text for kind, text in section.tokens if kind == "date"]
    seconds = round(days * 86400, max(len(code.partition(".")[2]) for code in codes))
    # Excel counts 29 February 1900, a day that did not exist.
    start = datetime(1904, 1, 1) if is_1904 else datetime(1899, 12, 30 if days >= 60 else 31)
    moment = start + timedelta(seconds=seconds)
    has_halves = any("/" in code for code in codes)
    letters = ["", *(code.strip("[")[0] for code in codes), ""]
    fields = iter(
        _field(code, moment, seconds, has_halves, is_minute=before == "h" or after == "s")
        for code, before, after in zip(codes, letters, letters[2:], strict=False)
    )
    text = "".join([next(fields) if kind == "date" else text for kind, text in section.tokens])
    if "dbnum1" in section.brackets:
        return re.sub(r"\d+", lambda n: (numerals.chinese_digits if n[0][3:] else numerals.chinese)(int(n[0])), text)
    return text


def _field(code: str, moment: datetime, seconds: float, has_halves: bool, *, is_minute: bool) -> str:
    letter, size = code[0], len(code)
    if "/" in code:
        return code.upper().split("/")[moment.hour >= 12]
    if letter == "[":
        return str(int(seconds // {"h": 3600, "m": 60, "s": 1}[code[1]])).zfill(size - 2)
    if letter in "ye":
        return str(moment.year)[2 if code in ("y", "yy") else 0 :]
    if letter == "a":
        return ("星期" if size == 4 else "") + "一二三四五六日"[moment.weekday()]
    if letter in "md" and size > 2:
        name = _MONTHS[moment.month - 1] if letter == "m" else _DAYS[moment.weekday()]
        return name[:3] if size == 3 else name[0] if code == "mmmmm" else name
    whole, point, zeros = code.partition(".")
    hour = (moment.hour % 12 or 12) if has_halves else moment.hour
    number = {"d": moment.day, "h": hour, "m": moment.minute if is_minute else moment.month, "s": moment.second}[letter]
    return str(number).zfill(min(len(whole), 2)) + point + f"{moment.microsecond:06}"[: len(zeros)]
