"""Typed text to words, by the word lists that the index was built with."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import groupby
from typing import TYPE_CHECKING

from siteseek.indexer.text.analysis import analyser, is_unspaced, pairs_of, split_runs
from siteseek.indexer.text.folding import fold
from siteseek.indexer.text.lexicon import Lexicon
from siteseek.searcher.query.nodes import Phrase, Prefix, Synonyms, Term, Word

if TYPE_CHECKING:
    from siteseek.indexer.text.chinese import Cutter

MAX_SYNONYM_WORDS = 6
MAX_PHRASE_TERMS = 64
MAX_REMEMBERED_CHARACTERS = 64


class Language:
    def __init__(self, lexicon: Lexicon) -> None:
        self.analyser = analyser(lexicon.stemmer)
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

    def words(self, text: str) -> tuple[Word, ...]:
        """The words of a text with no spaces. A star at its end makes a prefix of the last."""
        return self._remembered_words(text) if len(text) < MAX_REMEMBERED_CHARACTERS else self._words(text)

    def _words(self, text: str) -> tuple[Word, ...]:
        if text.isascii() and text.isalpha():
            return (self._word(text, text),)
        folded = fold(text)
        words, at = [], 0
        for piece in self._cut(text):
            at = folded.find(piece, at)
            typed = text[at : at + len(piece)] if at >= 0 and len(folded) == len(text) else piece
            words.append(self._word(typed, piece))
            at += len(piece)
        if words and (last := words[-1]) and folded.endswith(f"{last.folded}*") and not is_unspaced(last.folded):
            words[-1] = Word(f"{last.text}*", Prefix(last.folded.casefold()), last.folded)
        return tuple(words)

    def _cut(self, text: str) -> Iterator[str]:
        for run in split_runs(text):
            if len(run) == 1 or not is_unspaced(run):
                yield run
                continue
            # Lone characters side by side are most often a word that the dictionary lacks.
            for is_lone, words in groupby(self.cutter.cut(run), self._is_lone_character):
                stretch = list(words)
                yield from ["".join(stretch)] if is_lone else stretch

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
        return Word(typed, self.analyser.whole(folded), folded, 1, is_stop, tuple(self.analyser.parts(folded)))

    def phrase(self, text: str) -> Word | None:
        runs = split_runs(text)
        if not runs:
            return None
        width = sum(len(run) if is_unspaced(run) else 1 for run in runs)
        return Word(text.strip(), self._term(runs), " ".join(runs), width)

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
                    widened[at] = words[at]._replace(term=Synonyms((widened[at].term, *others)))
        return widened

    def _key(self, runs: list[str]) -> str:
        return "".join(map(self.analyser.whole, runs))
