"""Finding a query's words in a short text, in whatever form it has them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from siteseek.indexer.text.analysis import STEM, STEMMERS, Analyser, analyser, is_unspaced, part_spans
from siteseek.indexer.text.folding import UNSPACED, fold, fold_with_offsets
from siteseek.searcher.protocol import Search
from siteseek.searcher.query.nodes import InTitle, Phrase, Prefix, Synonyms, Term
from siteseek.searcher.results import Span

JOINED_BONUS = 0.25
MAX_JOINED = 12

_HYPHENATED = re.compile(r"\b([A-Za-z]++)-([A-Za-z\d]+)")
_REST_OF_WORD = re.compile(rf"[^\W{UNSPACED}]*").match


class Substrings(NamedTuple):
    """What to look for in a folded text in lower case, to tell roughly how much of the query it has."""

    weights: dict[str, float]  # of the needles, rarest first
    joined: list[str]  # words of the query in a row

    def score(self, lower: str) -> float:
        score = 0.0
        for needle, weight in self.weights.items():
            if needle in lower:
                score += weight
        for joined in self.joined if score else ():
            if joined in lower:
                score *= 1 + JOINED_BONUS
        return score


class Highlighter:
    """A needle is the start that all forms of a word share, so a substring test finds the candidates for a match."""

    def __init__(self, search: Search, usual: Analyser) -> None:
        self.analyser, self._stemmers = usual, {usual.whole}
        self.search = search
        self._terms: set[str] = set()
        self.prefixes: tuple[str, ...] = ()
        weights: dict[str, float] = {}
        self._needles_of: dict[Term, list[str]] = {}  # by word; any one will do
        for word in search.plan.words:
            fallbacks = [piece for piece in word.pieces if piece in search.plan.any_of]
            for term in [*self._plain_terms(word.term), *fallbacks]:
                self._terms.add(term)
                self._needles_of.setdefault(word.term, []).append(_needle(term))
                weights[_needle(term)] = max(search.weights.get(term if term in fallbacks else word.term, 0), 0.01)
        self.needles = sorted(weights, key=lambda needle: -weights[needle])  # in lower case, rarest first
        # These match wherever they stand: Chinese, and words such as c++ and operator<<.
        self._free = {one for one in self.needles if is_unspaced(one) or not (one[-1].isalnum() or one[-1] == "_")}
        self._lengths: dict[tuple[str, int], int] = {}  # of the match, by word and offset
        self.is_ascii = "".join(self.needles).isascii()

        typed = [word.folded.casefold() for word in search.plan.sequence]
        self._whole = ("" if is_unspaced(typed[0]) else " ").join(typed) if typed else ""
        quoted = [word.folded for word in search.plan.words if word.is_quoted and word.width > 1]
        self._quoted = self._pattern_of(quoted[0]) if quoted else None
        pairs = [
            first + joint + second
            for first, second in pairwise(typed)
            for joint in (("",) if is_unspaced(first) or is_unspaced(second) else (" ", "."))
        ]
        self.substrings = Substrings(
            weights={needle: weights[needle] for needle in self.needles},
            joined=[*(one for one in typed if " " in one), *pairs][:MAX_JOINED],
        )

    def _plain_terms(self, term: Term) -> Iterator[str]:
        match term:
            case str() if term.startswith(STEM):
                self._stemmers.add(analyser(STEMMERS[term[1 : term.index(":")]]).whole)
                yield term.partition(":")[2]
            case str():
                yield self._without_dashes(term)
            case Phrase():
                yield from (self._without_dashes(one) for _, one in term.terms)
            case Prefix():
                self.prefixes += (term.start,)
                yield term.start
            case Synonyms():
                for one in term.terms:
                    yield from self._plain_terms(one)
            case InTitle():
                yield from self._plain_terms(term.term)

    def _without_dashes(self, term: str) -> str:
        """The term of an option such as --force is not stemmed, and that of its word is."""
        return self.analyser.whole(term.lstrip("-")) if term.startswith("-") else term

    def terms_in(self, lower: str) -> set[Term]:
        """Roughly which words of the query a folded text in lower case has. A phrase needs all of its own."""
        return {
            term
            for term, needles in self._needles_of.items()
            if (all if isinstance(term, Phrase) else any)(needle in lower for needle in needles)
        }

    def has_every_word(self, text: str) -> bool:
        lower = fold(text).lower()
        for needles in self._needles_of.values():
            if not any(map(lower.__contains__, needles)):
                return False
        if self._quoted and not self._quoted.search(lower):
            return False
        marked = " ".join([text[begin:end] for begin, end in self.spans(text)])
        return len(self.terms_in(fold(marked).lower())) == len(self._needles_of)

    def phrase_in(self, lower: str) -> Span | None:
        """The query's first quoted phrase, in any form of its words; or else the whole query, as it was typed."""
        if self._quoted:
            return found.span() if (found := self._quoted.search(lower)) else None
        if not (self._whole and (starts := word_starts(lower, self._whole, limit=1))):
            return None
        at = starts[0]
        end = at + len(self._whole)
        return at, end if is_unspaced(self._whole[-1]) else _REST_OF_WORD(lower, end).end()  # type: ignore[union-attr]

    def _pattern_of(self, phrase: str) -> re.Pattern[str]:
        def any_form(run: str) -> str:
            return rf"(?<![a-z]){re.escape(_needle(self.analyser.whole(run)))}[^\W{UNSPACED}]*+"

        runs = phrase.split()[:MAX_JOINED]
        return re.compile(r"\W*+".join([re.escape(run) if is_unspaced(run) else any_form(run) for run in runs]))

    def spans(self, text: str) -> list[Span]:
        """Where the query's words stand, in order and without overlaps."""
        folded, offsets = fold_with_offsets(text)
        lower, spans = folded.lower(), []
        for needle in self.needles:
            at = lower.find(needle)
            while at >= 0:
                if end := at + len(needle) if needle in self._free else self._end_of_match(folded, at):
                    spans.append((at, end))
                at = lower.find(needle, at + 1)
        if "-" in folded:
            spans += [one.span() for one in _HYPHENATED.finditer(folded) if self._is_wanted(one[1] + one[2])]
        merged: list[Span] = []
        for begin, end in sorted(spans):
            if merged and begin <= merged[-1][1]:
                begin, end = merged[-1][0], max(end, merged.pop()[1])
            merged.append((begin, end))
        if isinstance(offsets, range):
            return merged
        return [(offsets[begin], max(offsets[end], offsets[end - 1] + 1)) for begin, end in merged]

    def _end_of_match(self, folded: str, at: int) -> int:
        """0 unless a wanted word, or a wanted part of an identifier, starts here."""
        begin, end = at, _REST_OF_WORD(folded, at).end()  # type: ignore[union-attr]
        while begin and (before := folded[begin - 1]) != " " and _REST_OF_WORD(before)[0]:  # type: ignore[index]
            begin -= 1
        key = folded[begin:end], at - begin
        if (length := self._lengths.get(key)) is None:
            length = self._lengths[key] = self._wanted_length(*key)
        return length and at + length

    def _wanted_length(self, word: str, at: int) -> int:
        if not at and self._is_wanted(word):
            return len(word)
        return next((end - at for begin, end in part_spans(word) if begin == at and self._is_wanted(word[at:end])), 0)

    def _is_wanted(self, word: str) -> bool:
        for whole in self._stemmers:
            if whole(word) in self._terms:
                return True
        return word.casefold().startswith(self.prefixes)


def _needle(term: str) -> str:
    """What every form of a word starts with. A stem may end in a vowel that they lack: librari, make."""
    return term[:-1] if len(term) > 3 and term.isalpha() and term[-1] in "ie" else term


def word_starts(lower: str, needle: str, *, limit: int) -> list[int]:
    """The first places where a word starts with the needle. Chinese may stand anywhere."""
    starts: list[int] = []
    at = -1
    while len(starts) < limit and (at := lower.find(needle, at + 1)) >= 0:
        if not (at and "a" <= lower[at - 1] <= "z") or is_unspaced(needle):
            starts.append(at)
    return starts
