"""Text to words, and a word to the terms that stand at its position.

    Running          run  =running
    shared_ptr       shared_ptr  share  ptr  =shared_ptr
    C++              c++  =c++
    羽毛球            羽 羽毛 | 毛 毛球 | 球

A term that starts with "=" is a spelling: the word as written, for `prefix*`, completion and correction.

Chinese is indexed as characters and pairs, and jieba cuts only the query. So a word is found wherever its
characters stand in a row, and a new dictionary needs no new index.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from functools import cache, lru_cache, partial
from operator import add

import Stemmer

from siteseek.indexer.text.folding import UNSPACED, fold

SPELLING = "="
BY_CHANCE = "!"
NAME = "#"
SECTION = "§"  # indexed at the first word of each section
STEM = "~"  # as in ~de:haus
SIDE = "\t"  # the prefix of side text's terms; it sorts before every other term
MAX_WORD_CHARACTERS = 64
MAX_PARTS = 10  # a word with more is a hash or base64

_STEMMERS = """ar arabic ca catalan da danish de german el greek en english es spanish et estonian eu basque fi finnish
    fr french ga irish hi hindi hu hungarian hy armenian id indonesian it italian lt lithuanian nb norwegian
    ne nepali nl dutch nn norwegian no norwegian pt portuguese ro romanian ru russian sr serbian sv swedish
    ta tamil tr turkish""".split()  # noqa: SIM905
STEMMERS = dict(zip(_STEMMERS[0::2], _STEMMERS[1::2], strict=True))  # Snowball's, by language

UNSPACED_RUN = re.compile(f"([{UNSPACED}]+)")
is_unspaced = re.compile(f"[{UNSPACED}]").match


def is_word_byte(code: int) -> bool:
    return code > 127 or chr(code).isalnum() or chr(code) == "_"


_SEPARATORS = bytes(code if is_word_byte(code) else 32 for code in range(256))
_PART = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![^\W\dA-Z_])|[A-Z]?[^\W\dA-Z_]+|\d+")
_OPERATOR = r"<=>|<<=?|>>=?|->\*?|\(\)|\[\]|\+\+|--|&&|\|\||[-+*/%^&|<>=!]=?|~"
# Each starts with a literal, which `re` finds far faster than an alternation.
_SYMBOLS_IN_WORDS = (
    ("++", re.compile(r"(\+\+)(?<=[A-Za-z]\+\+)(?:(?<!\w\w\+\+)|(?![(;)]))", re.ASCII)),
    ("#", re.compile(r"(#)(?<=\b[A-Za-z]#)(?!\w)", re.ASCII)),
    ("operator", re.compile(rf"operator(?: (?=(?:{_OPERATOR}) ?(?:[(\0]|$)))?({_OPERATOR})")),
)
# Folded text has no full-width forms, so they can carry a word's own symbols through the split.
_HIDE = {code: code + 0xFEE0 for code in range(33, 127) if not chr(code).isalnum()} | {32: None}
_REVEAL = {hidden: code for code, hidden in _HIDE.items() if hidden}


def split_runs(text: str) -> list[str]:
    """The text's words, folded. A run of unspaced characters stays whole."""
    spaced = UNSPACED_RUN.sub(r" \1 ", hide_symbols(fold(text)))
    return [reveal(word) for word in spaced.encode().translate(_SEPARATORS).split()]


def pairs_of(run: str) -> list[str]:
    return list(map(add, run, run[1:]))


def hide_symbols(folded: str) -> str:
    for sign, pattern in _SYMBOLS_IN_WORDS:
        if sign in folded:
            folded = pattern.sub(lambda match: match[0].translate(_HIDE) + " ", folded)
    return folded


def reveal(word: bytes) -> str:
    return word.decode() if word.isascii() else word.decode().translate(_REVEAL)


def part_spans(word: str) -> list[tuple[int, int]]:
    return [part.span() for part in _PART.finditer(word)]


class Analyser:
    def __init__(self, stemmer: str) -> None:
        self.stemmer = stemmer
        self._stem: Callable[[str], str] = str if stemmer == "none" else Stemmer.Stemmer(stemmer, 0).stemWord
        self.whole = lru_cache(1 << 16)(self._whole)
        self.terms_at = lru_cache(1 << 17)(self._terms_at)

    def _whole(self, word: str) -> str:
        """The term for the whole word, as opposed to its parts: case-folded, and stemmed if it is all letters."""
        lower = word[:MAX_WORD_CHARACTERS].casefold()
        return self._stem(lower) or lower if lower.isalpha() else lower

    def parts(self, word: str) -> list[str]:
        """The other terms of an identifier. A plain word has none."""
        if (word.isalpha() and (word.islower() or word.istitle())) or word[1:] in ("++", "#"):
            return []
        parts = _PART.findall(word[:MAX_WORD_CHARACTERS])
        if len(parts) > MAX_PARTS or parts == [word]:
            return []
        return list(dict.fromkeys(map(self.whole, parts)))

    def _terms_at(self, spaced: bytes) -> tuple[str, ...]:
        word = reveal(spaced)
        whole = self._whole(word)  # uncached: each word comes once, and would only evict cached parts
        terms = tuple(dict.fromkeys([whole, *parts])) if (parts := self.parts(word)) else (whole,)
        is_spelled = len(word) <= MAX_WORD_CHARACTERS and not word[0].isdigit()
        return (*terms, SPELLING + word.casefold()) if is_spelled else terms


@cache
def analyser(stemmer: str) -> Analyser:
    return Analyser(stemmer)


def stems_in(languages: Iterable[str], usual: Analyser) -> dict[str, Callable[[str], str | None]]:
    """A word-to-term function for each of the languages that needs a stemmer other than the usual one."""

    def stem(language: str, word: str) -> str | None:
        return f"{STEM}{language}:{analyser(STEMMERS[language]).whole(word)}" if word.isalpha() else None

    others = sorted({one for one in languages if STEMMERS.get(one, usual.stemmer) != usual.stemmer})
    return {language: partial(stem, language) for language in others if usual.stemmer != "none"}
