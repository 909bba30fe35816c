"""Terms that depend on more than the word: on its neighbours, or on its page's language.

    e-mail           email, at the e
    --force          --force
    湖北大雪          !北大, since that word stands here only by chance
    gitignore        git and ignore, in the title of a page that uses both
    Häuser           ~de:haus, on a page in German

They are indexed in addition to the usual terms, so an index that lacks them still answers every query.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from siteseek.indexer.arrays import Array, distinct, locate, ranges, starts_of
from siteseek.indexer.text.analysis import BY_CHANCE, MAX_WORD_CHARACTERS, NAME, SECTION, Analyser, reveal, stems_in
from siteseek.indexer.text.folding import CODE_BITS
from siteseek.indexer.text.names import name_term
from siteseek.indexer.text.tokenizer import DASH_BEFORE, DASHES_BEFORE, FIRST_CELL, HYPHEN_AFTER, ExtraTerms, Words

CHANCE_FACTOR = 100  # how much likelier two words must be than the one that lies across them
MIN_HALF_LETTERS = 3
MIN_HALF_USES = 2


def joined_words(words: Words, analyser: Analyser) -> ExtraTerms:
    at, count = (words.joints & HYPHEN_AFTER).nonzero()[0], len(words.spaced)

    def term_of(pair: int) -> str | None:
        joined = (words.spaced[pair // count] + words.spaced[pair % count]).decode()
        return analyser.whole(joined) if joined.isalnum() and joined[0].isalpha() else None

    return _extra(at, words.numbers[at] * count + words.numbers[at + 1], term_of)


def options(words: Words) -> ExtraTerms:
    at = (words.joints & (DASH_BEFORE | DASHES_BEFORE)).nonzero()[0]

    def term_of(key: int) -> str | None:
        word, is_long = reveal(words.spaced[key // 2]).casefold()[:MAX_WORD_CHARACTERS], key % 2
        return ("--" if is_long else "-") + word if word[0].isalpha() and (is_long or len(word) == 1) else None

    return _extra(at, words.numbers[at] * 2 + (words.joints[at] & DASHES_BEFORE > 0), term_of)


def row_names(words: Words, analyser: Analyser) -> ExtraTerms:
    """Name terms for the first cell of each table row, which a table of options or types defines."""
    at = (words.joints & FIRST_CELL).nonzero()[0]

    def term_of(number: int) -> str | None:
        word = reveal(words.spaced[number])
        return None if word[0].isdigit() else NAME + analyser.whole(word)

    return _extra(at, words.numbers[at], term_of)


def names(starts: Array, by_text: Sequence[Sequence[str]], analyser: Analyser) -> ExtraTerms:
    """Name terms, placed at the first word of their title or heading.

    `starts` has the offset of each text's first word, followed by the end of the last text.
    """
    terms: list[str] = []
    occurrences: list[int] = []
    for its_names, (start, end) in zip(by_text, pairwise(starts.tolist()), strict=True):
        if its_names and start < end:
            its_terms = set(filter(None, [name_term(name, analyser) for name in its_names]))
            terms += its_terms
            occurrences += [start] * len(its_terms)
    return ExtraTerms(terms, np.arange(len(terms)), np.array(occurrences, np.intp))


def title_halves(words: Words, analyser: Analyser) -> ExtraTerms:
    """Terms for both halves of a compound word in a title.

    The body must use both halves as words, so that `important` is not split into `import ant`.
    """
    starts, numbers = starts_of(words.lengths.ravel()), {word: number for number, word in enumerate(words.spaced)}
    in_titles = ranges(starts[:-1:3], words.lengths[:, 0])

    def splits_of(word: bytes) -> list[tuple[bytes, bytes]]:
        if not (word.isalpha() and word[1:].islower() and len(word) <= MAX_WORD_CHARACTERS):
            return []
        halves = [(word[:at].lower(), word[at:]) for at in range(MIN_HALF_LETTERS, len(word) - MIN_HALF_LETTERS + 1)]
        return [(first, second) for first, second in halves if first in numbers and second in numbers]

    title_words = distinct(words.numbers[in_titles])
    splits = {one: splits_of(words.spaced[one]) for one in title_words[title_words < len(words.spaced)].tolist()}
    can_split = np.isin(words.numbers[in_titles], [one for one in splits if splits[one]])
    pages, in_titles = np.arange(len(words.lengths)).repeat(words.lengths[:, 0])[can_split], in_titles[can_split]
    terms: list[str] = []
    occurrences: list[int] = []
    for page, at, number in zip(pages.tolist(), in_titles.tolist(), words.numbers[in_titles].tolist(), strict=True):
        for halves in splits[number]:
            body = words.numbers[starts[3 * page + 2] : starts[3 * page + 3]]
            if all(np.count_nonzero(body == numbers[half]) >= MIN_HALF_USES for half in halves):
                own = analyser.terms_at(words.spaced[number])
                new = {analyser.whole(half.decode()) for half in halves}.difference(own)
                terms += new
                occurrences += [at] * len(new)
                break
    return ExtraTerms(terms, np.arange(len(terms)), np.array(occurrences, np.intp))


def section_starts(occurrences: Array) -> ExtraTerms:
    return ExtraTerms([SECTION] if len(occurrences) else [], np.zeros(len(occurrences), np.intp), occurrences)


def stems(words: Words, languages: Sequence[str], analyser: Analyser) -> list[ExtraTerms]:
    """Stems for the pages whose language needs its own stemmer. `languages` has one item per page."""

    def in_language(language: str, stem: Callable[[str], str | None]) -> ExtraTerms:
        on_pages = np.array([one == language for one in languages]).repeat(words.lengths.sum(axis=1))
        at = (on_pages & (words.numbers < len(words.spaced))).nonzero()[0]
        return _extra(at, words.numbers[at], lambda number: stem(reveal(words.spaced[number])))

    return [in_language(language, stem) for language, stem in stems_in(languages, analyser).items()]


def words_by_chance(words: Words) -> ExtraTerms:
    """Terms that mark an accidental two-character word: each of its characters belongs to a likelier word."""
    if not (words.pairs & (1 << CODE_BITS) - 1).any():  # a lone symbol is no reason to load the dictionary
        return _extra(words.numbers[:0], words.numbers[:0], str)
    from siteseek.indexer.text.chinese import pair_frequencies

    pairs, frequencies = pair_frequencies()
    index, is_word = locate(pairs, words.pairs)
    by_word = np.concatenate([np.zeros(len(words.spaced), np.float32), frequencies[index] * is_word])
    here = by_word[words.numbers]
    at = ((here[1:-1] > 0) & (here[:-2] * here[2:] > CHANCE_FACTOR * here[1:-1])).nonzero()[0] + 1
    pairs_there = words.pairs[words.numbers[at] - len(words.spaced)]
    return _extra(at, pairs_there, lambda pair: BY_CHANCE + chr(pair >> CODE_BITS) + chr(pair & (1 << CODE_BITS) - 1))


def _extra(occurrences: Array, keys: Array, term_of: Callable[[int], str | None]) -> ExtraTerms:
    """The extra terms at these occurrences. `term_of` is called once per distinct key, and None means no term."""
    known = distinct(keys)
    terms = list(map(term_of, known.tolist()))
    has_term = np.array([term is not None for term in terms], bool)
    places = known.searchsorted(keys)
    kept = has_term[places]
    return ExtraTerms(list(filter(None, terms)), (has_term.cumsum() - 1)[places[kept]], occurrences[kept])
