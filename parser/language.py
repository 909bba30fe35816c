"""A page's language, where it declares none or one that its script rules out."""

from __future__ import annotations

import re

SAMPLE_CHARACTERS = (400, 1600, 8000)  # the longer ones where a page opens with code or a table of contents
LEAST_WORDS = 2

_SCRIPTS = {
    "ja": "\u3041-\u30ff",
    "ko": "\uac00-\ud7a3",
    "zh": "\u3400-\u9fff",
    "ru": "\u0400-\u04ff",
    "ar": "\u0620-\u064a",
    "he": "\u05d0-\u05ea",
    "el": "\u0386-\u03ce",
    "th": "\u0e01-\u0e5b",
    "hi": "\u0904-\u0939",
}
_SAME_SCRIPT = {"ru": ("uk", "їєґ"), "ar": ("fa", "پچژگ")}  # another language in it, and the letters that show it
_LETTERS = {code: re.compile(f"[{letters}]+") for code, letters in _SCRIPTS.items()}
_NOT_LATIN = re.compile(f"[{''.join(_SCRIPTS.values())}]")
# Common words that the other languages here seldom have.
_COMMON_WORDS = {
    "en": "the and of to with that this for are be it you from by which",
    "de": "der die und das ist nicht mit von für ein eine auf den dem sie werden wird im zu sind",
    "fr": "le les et est une dans pour qui pas sur du au avec sont vous ce",
    "es": "el los las y es por con del más como pero su está",
    "it": "il di che è per della gli non sono nel anche dei alla",
    "pt": "não uma com em são ao dos pelo você é mais seu",
    "nl": "het een van niet zijn op voor dat wordt met ook naar",
    "sv": "och att är för på med inte till av ett",
}
_LANGUAGE_OF_WORD = {word: code for code, words in _COMMON_WORDS.items() for word in words.split()}


def language_of(declared: str, title: str, text: str) -> str:
    """The page's language code, or "" if it cannot be determined."""
    guesses = (_language_of_sample(declared, f"{title} {text[:size]}") for size in SAMPLE_CHARACTERS)
    return next(filter(None, guesses), "")


def _language_of_sample(declared: str, sample: str) -> str:
    by_script = None if sample.isascii() else _by_script(sample)
    is_template_default = by_script and declared.lower().partition("-")[0] == "en"
    return (declared if not is_template_default else "") or by_script or _by_words(sample)


def _by_script(sample: str) -> str | None:
    sizes, rest = dict.fromkeys(_SCRIPTS, 0), sample
    while letter := _NOT_LATIN.search(rest):  # most samples have one script, so the others are never looked for
        code = next(code for code, letters in _LETTERS.items() if letters.match(letter[0]))
        before, rest = rest, _LETTERS[code].sub("", rest)
        sizes[code] = len(before.encode()) - len(rest.encode())
    if 5 * sizes["ja"] > sizes["zh"]:
        sizes["ja"] += sizes["zh"]
    code = max(sizes, key=sizes.__getitem__)
    if 3 * sizes[code] <= len(sample.encode()):
        return None
    other, own_letters = _SAME_SCRIPT.get(code, ("", ""))
    return other if any(letter in sample for letter in own_letters) else code


def _by_words(sample: str) -> str:
    codes = list(filter(None, map(_LANGUAGE_OF_WORD.get, sample.lower().split())))
    return max(dict.fromkeys(codes), key=codes.count) if len(codes) >= LEAST_WORDS else ""
