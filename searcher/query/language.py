"""Typed text to words, by the word lists that the index was built with."""

from __future__ import annotations

import re
from collections.abc import Iterator, Set
from functools import cached_property, lru_cache
from itertools import groupby
from typing import TYPE_CHECKING

from siteseek.indexer.text.analysis import analyser, is_unspaced, pairs_of, split_runs, stems_in
from siteseek.indexer.text.folding import fold, is_traditional
from siteseek.indexer.text.lexicon import Lexicon
from siteseek.indexer.text.names import name_term
from siteseek.searcher.query.chinese_forms import (
    FROM_TRADITIONAL,
    TO_TRADITIONAL,
    TRADITIONAL,
    converted,
    other_numeral,
)
from siteseek.searcher.query.nodes import Phrase, Prefix, Term, Word, either

if TYPE_CHECKING:
    from siteseek.indexer.text.chinese import Cutter

MAX_SYNONYM_WORDS = 6
MAX_PHRASE_TERMS = 64
MAX_REMEMBERED_CHARACTERS = 64

# Each of these is one word, though the index holds it as several.
_UNITS = re.compile(
    r"""(?P<option>^--[A-Za-z]\w*(?:-\w+)*|^-[A-Za-z]\b)
      | (?<![\w.,])(?P<number>[1-9]\d{0,2}(?:,\d{3})+|(?!(?:19|20)\d\d\b)[1-9]\d{3,11})(?![\w*]|[.,]\d)
      | (?:\b[vV])?(?P<dotted>\d+(?:\.\d[A-Za-z\d]*)+)(?![\w*])
      | 第(?P<ordinal>\d{1,4}|[零〇一二三四五六七八九十百千]{1,7})[条章节款项编届期号卷册课]""",
    re.X | re.ASCII,
)


class Language:
    def __init__(self, lexicon: Lexicon, languages: Set[str] = frozenset(), rare: Set[str] = frozenset()) -> None:
        """`languages` are those of the pages. Each adds forms of a word and so time, unless it is `rare`."""
        self.analyser, self.languages = analyser(lexicon.stemmer), languages
        self._stems = list(stems_in(languages - rare, self.analyser).values())
        self._has_traditional, self._rare = TRADITIONAL in languages - rare, rare
        self._lexicon = lexicon
        self._stop_words = frozenset(lexicon.stop_words)
        self._remembered_words = lru_cache(1 << 14)(self._words)
        self._synonyms: dict[str, list[str]] = {}
        for group in lexicon.synonyms:
            for entry in group:
                self._synonyms.setdefault(self._key(split_runs(entry)), []).extend(group)

    @cached_property
    def cutter(self) -> Cutter:
        from siteseek.indexer.text.chinese import Cutter  # English alone never loads jieba

        return Cutter(self._lexicon.dictionary)

    @cached_property
    def with_rare_languages(self) -> Language:
        return Language(self._lexicon, self.languages) if self._rare else self

    def words(self, text: str) -> tuple[Word, ...]:
        """The words of a text with no spaces. A star at its end makes a prefix of the last."""
        return self._remembered_words(text) if len(text) < MAX_REMEMBERED_CHARACTERS else self._words(text)

    def _words(self, text: str) -> tuple[Word, ...]:
        if text.isascii() and text.isalpha():
            return (self._word(text, text),)
        folded = fold(text)
        typed = text if len(folded) == len(text) else folded
        conversions: tuple[str, ...] = FROM_TRADITIONAL if is_traditional(text) else ()
        if self._has_traditional:
            conversions += TO_TRADITIONAL
        words, at = [], 0
        for unit in _UNITS.finditer(folded):
            words += self._plain_words(typed[at : unit.start()], conversions)
            words.append(self._unit(typed[unit.start() : unit.end()], unit))
            at = unit.end()
        words += self._plain_words(typed[at:], conversions)
        if words and (last := words[-1]) and folded.endswith(f"{last.folded}*") and not is_unspaced(last.folded):
            words[-1] = Word(f"{last.text}*", Prefix(last.folded.casefold().lstrip("-")), last.folded)
        return tuple(words)

    def _plain_words(self, text: str, conversions: tuple[str, ...]) -> list[Word]:
        folded, end = fold(text), 0
        words: list[Word] = []
        for piece in self._cut(text):
            at = folded.find(piece, end)
            word = self._word(text[at : at + len(piece)] if at >= 0 else piece, piece)
            if is_unspaced(piece):
                word = word.also(*[self._term(split_runs(form)) for form in converted(word.text, conversions)])
            elif words and folded[end:at] == "-" and (joined := words[-1].folded + piece).isalpha():
                term = self.analyser.whole(joined)  # e-mail finds email
                words[-1], word = words[-1].also(term), word.also(term)
            words.append(word)
            end = at + len(piece) if at >= 0 else end
        return words

    def _unit(self, typed: str, unit: re.Match[str]) -> Word:
        if number := unit["number"]:
            digits = number.replace(",", "")
            return Word(typed, either(digits, self._term(f"{int(digits):,}".split(","))), unit[0])
        if ordinal := unit["ordinal"]:
            forms = unit[0], unit[0].replace(ordinal, other_numeral(ordinal))
            return Word(typed, either(*[self._term(split_runs(form)) for form in forms]), unit[0], len(unit[0]))
        runs = split_runs(unit["dotted"] or unit[0])
        if unit["dotted"]:
            return Word(typed, self._term(runs), unit["dotted"], len(runs))
        _, *rest = pieces = tuple(map(self.analyser.whole, runs))
        first = unit[0][: unit[0].index(runs[0])] + runs[0].casefold()
        term = Phrase(tuple(enumerate([first, *rest]))) if rest else first
        return Word(typed, term, unit[0], len(runs), pieces=pieces, is_unknown=True)

    def _cut(self, text: str) -> Iterator[str]:
        for run in split_runs(text):
            if len(run) == 1 or not is_unspaced(run):
                yield run
                continue
            # Lone characters side by side are most often a word that the dictionary lacks.
            for is_lone, words in groupby(self.cutter.cut(run), self._is_lone_character):
                stretch = list(words)
                yield from ["".join(stretch)] if is_lone else stretch

    def name(self, text: str) -> str | None:
        return name_term(text, self.analyser)

    def is_stop_word(self, folded: str) -> bool:
        return folded in self._stop_words

    @property
    def may_be_chinese(self) -> bool:
        return "zh" in self.languages or self.languages == {""}

    def _is_lone_character(self, word: str) -> bool:
        return len(word) == 1 and word not in self._stop_words

    def _word(self, typed: str, folded: str) -> Word:
        is_name = len(folded) > 1 and folded.isupper() and folded not in ("AND", "OR")  # like IT and WHO
        is_stop = not is_name and folded.casefold() in self._stop_words
        if is_unspaced(folded):
            inner = [pair for pair in pairs_of(folded) if len(folded) > 3 and self.cutter.is_word(pair)]
            pieces = (*inner, *folded) if len(folded) > 1 else ()
            is_unknown = len(folded) > 1 and not self.cutter.is_word(folded)
            return Word(typed, self._term([folded]), folded, len(folded), is_stop, pieces, is_unknown)
        word = Word(typed, self.analyser.whole(folded), folded, 1, is_stop, tuple(self.analyser.parts(folded)))
        return word.also(*filter(None, [stem(folded) for stem in self._stems])) if self._stems else word

    def phrase(self, text: str) -> Word | None:
        runs = split_runs(text)
        if not runs:
            return None
        width = sum(len(run) if is_unspaced(run) else 1 for run in runs)
        word = Word(text.strip(), self._term(runs), " ".join(runs), width)
        if is_unspaced(runs[0]) and self._has_traditional:
            return word.also(*[self._term(split_runs(form)) for form in converted(text, TO_TRADITIONAL)])
        return word

    def _term(self, runs: list[str]) -> Term:
        terms: list[tuple[int, str]] = []
        offset = 0
        for run in runs:
            if is_unspaced(run):
                terms += enumerate(pairs_of(run) or [run], offset)
                offset += len(run)
            else:
                terms.append((offset, self.analyser.whole(run)))
                offset += 1
        return terms[0][1] if len(terms) == 1 else Phrase(tuple(terms[:MAX_PHRASE_TERMS]))

    def with_synonyms(self, words: list[Word]) -> list[Word]:
        """Where words in a row spell an entry of the list, the other entries can stand in for each."""
        if not self._synonyms:
            return words
        widened = list(words)
        for start in range(len(words)):
            for end in range(start + 1, min(start + MAX_SYNONYM_WORDS, len(words)) + 1):
                key = self._key([word.folded for word in words[start:end]])
                entries = [split_runs(entry) for entry in self._synonyms.get(key, ())]
                others = [self._term(runs) for runs in entries if self._key(runs) != key]
                for at in range(start, end) if others else ():
                    widened[at] = widened[at].also(*others)
        return widened

    @cached_property
    def synonym_entries(self) -> list[str]:
        return [entry for group in self._lexicon.synonyms for entry in group]

    def _key(self, runs: list[str]) -> str:
        return "".join(map(self.analyser.whole, runs))
