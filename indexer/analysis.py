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
from collections.abc import Callable
from functools import cache, lru_cache
from operator import add

import Stemmer

from indexer.folding import UNSPACED, fold

ANALYSIS_VERSION = 1  # raise it when any text would give other terms; indexes then rebuild themselves
SPELLING = "="
MAX_WORD_CHARACTERS = 64
MAX_PARTS = 10  # a word with more is a hash or base64

UNSPACED_RUN = re.compile(f"([{UNSPACED}]+)")
is_unspaced = re.compile(f"[{UNSPACED}]").match

_SEPARATORS = bytes(code if code > 127 or chr(code).isalnum() or code == 95 else 32 for code in range(256))
_PART = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![^\W\dA-Z_])|[A-Z]?[^\W\dA-Z_]+|\d+")
_OPERATOR = r"<=>|<<=?|>>=?|->\*?|\(\)|\[\]|\+\+|--|&&|\|\||[-+*/%^&|<>=!]=?|~"
# Each starts with a literal, which `re` finds far faster than an alternation.
_SYMBOLS_IN_WORDS = (
    ("++", re.compile(r"(\+\+)(?<=[A-Za-z]\+\+)(?:(?<!\w\w\+\+)|(?![(;)]))", re.ASCII)),
    ("#", re.compile(r"(#)(?<=\b[A-Za-z]#)(?!\w)", re.ASCII)),
    ("operator", re.compile(rf"operator(?: (?=(?:{_OPERATOR}) ?(?:\(|$)))?({_OPERATOR})")),
)
# Folded text has no full-width forms, so they can carry a word's own symbols through the split.
_HIDE = {code: code + 0xFEE0 for code in range(33, 127) if not chr(code).isalnum()} | {32: None}
_REVEAL = {hidden: code for code, hidden in _HIDE.items() if hidden}


def split_words(text: str) -> list[bytes]:
    """One item for each position, in UTF-8: a word, or an unspaced character with the one after it."""
    text = fold(text)
    if not text.isascii():
        text = UNSPACED_RUN.sub(lambda run: f" {' '.join(map(add, run[0], run[0][1:] + ' '))} ", text)
    return _split_spaced(text)


def split_runs(text: str) -> list[str]:
    """Like `split_words`, but a run of unspaced characters stays whole."""
    return [reveal(word) for word in _split_spaced(UNSPACED_RUN.sub(r" \1 ", fold(text)))]


def _split_spaced(text: str) -> list[bytes]:
    for sign, pattern in _SYMBOLS_IN_WORDS:
        if sign in text:
            text = pattern.sub(lambda match: match[0].translate(_HIDE) + " ", text)
    return text.encode().translate(_SEPARATORS).split()


def reveal(word: bytes) -> str:
    return word.decode() if word.isascii() else word.decode().translate(_REVEAL)


def part_spans(word: str) -> list[tuple[int, int]]:
    return [part.span() for part in _PART.finditer(word)]


class Analyser:
    def __init__(self, stemmer: str) -> None:
        self._stem: Callable[[str], str] = str if stemmer == "none" else Stemmer.Stemmer(stemmer, 0).stemWord
        self.terms_at = lru_cache(1 << 17)(self._terms_at)

    def whole(self, word: str) -> str:
        """The term for all of a spaced word."""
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

    def _terms_at(self, item: bytes) -> tuple[str, ...]:
        word = reveal(item)
        if is_unspaced(word):
            return (word[0], word) if len(word) > 1 else (word,)
        terms = [self.whole(word), *self.parts(word)]
        if len(word) <= MAX_WORD_CHARACTERS and not word[0].isdigit():
            terms.append(SPELLING + word.casefold())
        return tuple(dict.fromkeys(terms))


@cache
def analyser(stemmer: str) -> Analyser:
    return Analyser(stemmer)


def terms_of(text: str, stemmer: str = "english") -> set[str]:
    """The text's terms, spellings aside. A text has a keyword if `terms_of(keyword) <= terms_of(text)`."""
    terms_at = analyser(stemmer).terms_at
    return {term for word in set(split_words(text)) for term in terms_at(word) if term[0] != SPELLING}
