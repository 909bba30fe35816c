"""Texts to postings, by one sort.

Python touches each distinct word once. Every occurrence becomes a 64-bit key of term, page, field and
position, so the sorted keys are the postings in order.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence
from itertools import chain, count

import numpy as np

from siteseek.indexer.arrays import Array, distinct, ranges, run_starts, starts_of
from siteseek.indexer.codec import Postings
from siteseek.indexer.text.analysis import SPELLING, Analyser
from siteseek.indexer.text.folding import CODE_BITS
from siteseek.indexer.text.tokenizer import ExtraTerms, Words

POSITION_BITS, FIELD_BITS, PAGE_BITS = 24, 2, 14  # the term has the other 24
MAX_PAGES = 1 << PAGE_BITS
FIELD_GAP = 16  # positions left empty after a field, so that no phrase runs into the next


def invert(words: Words, analyser: Analyser) -> Postings:
    terms, keys = _keys(words, analyser)
    keys.sort()
    field_starts = run_starts(keys >> POSITION_BITS)
    field_keys = keys[field_starts] >> POSITION_BITS
    posting_starts = run_starts(field_keys >> FIELD_BITS)
    posting_keys = field_keys[posting_starts] >> FIELD_BITS
    term_starts = run_starts(posting_keys >> PAGE_BITS)

    counts = np.zeros((words.lengths.shape[1], len(posting_keys)), np.uint32)
    postings = np.arange(len(posting_keys)).repeat(np.diff(posting_starts, append=len(field_keys)))
    counts[(field_keys & (1 << FIELD_BITS) - 1).view(np.intp), postings] = np.diff(field_starts, append=len(keys))

    spans = np.diff(field_starts[posting_starts[term_starts]], append=len(keys))
    placed = np.ones(len(terms), bool)
    placed[bisect_left(terms, SPELLING) : bisect_left(terms, chr(ord(SPELLING) + 1))] = False
    positions = keys.astype(np.uint32)[placed.repeat(spans)] & (1 << POSITION_BITS) - 1
    pages = (posting_keys & MAX_PAGES - 1).view(np.intp)
    return Postings(terms, np.diff(term_starts, append=len(pages)), spans * placed, pages, counts, positions)


def terms_of_words(words: Words, analyser: Analyser) -> tuple[list[str], Array, Array]:
    """The sorted terms, the number of terms of each distinct word, and those terms' indices, word by word."""
    by_word = list(map(analyser.terms_at, words.spaced))
    spaced_terms = list(chain.from_iterable(by_word))
    terms = sorted(set(spaced_terms))
    numbers = np.fromiter(map(dict(zip(terms, count())).__getitem__, spaced_terms), np.intp, len(spaced_terms))
    sizes = np.fromiter(map(len, by_word), np.intp, len(by_word))
    if not len(words.pairs):
        return terms, sizes, numbers

    # A pair's terms are its first character and itself. As numbers they sort just as they do as text.
    firsts = words.pairs >> CODE_BITS << CODE_BITS
    is_used = np.stack([np.ones(len(firsts), bool), firsts != words.pairs], axis=1)
    codes = np.stack([firsts, words.pairs], axis=1)[is_used]
    known = distinct(codes)
    numbers = np.concatenate([numbers, known.searchsorted(codes) + len(terms)])
    characters = np.stack([known >> CODE_BITS, known & (1 << CODE_BITS) - 1], axis=1).astype("<u4")
    terms += characters.view("<U2").ravel().tolist()
    order = np.array(sorted(range(len(terms)), key=terms.__getitem__))
    return sorted(terms), np.concatenate([sizes, is_used.sum(axis=1)]), order.argsort(kind="stable")[numbers]


def _keys(words: Words, analyser: Analyser) -> tuple[list[str], Array]:
    terms, sizes, term_numbers = terms_of_words(words, analyser)
    terms, term_numbers, extra_numbers = _with_extra_terms(terms, term_numbers, words.extra)
    term_keys = term_numbers.view(np.uint64) << PAGE_BITS + FIELD_BITS + POSITION_BITS

    pages, fields = np.indices(words.lengths.shape)
    first_positions = (words.lengths + FIELD_GAP).cumsum(axis=1) - words.lengths - FIELD_GAP
    first_places = (pages << FIELD_BITS | fields) << POSITION_BITS | first_positions
    places = ranges(first_places.ravel(), words.lengths.ravel()).view(np.uint64)

    repeats = sizes[words.numbers]
    keys = term_keys[ranges(starts_of(sizes)[words.numbers], repeats)]
    keys |= places.repeat(repeats)
    extra_keys = [
        numbers.view(np.uint64) << PAGE_BITS + FIELD_BITS + POSITION_BITS | places[extra.occurrences]
        for extra, numbers in zip(words.extra, extra_numbers, strict=True)
    ]
    return terms, np.concatenate([keys, *extra_keys])


def _with_extra_terms(
    terms: list[str], numbers: Array, extras: Sequence[ExtraTerms]
) -> tuple[list[str], Array, list[Array]]:
    """The sorted terms with the extra ones merged in, then `numbers` and each extra's numbers as indices into them."""
    slots = {term: bisect_left(terms, term) for extra in extras for term in extra.terms}
    added = sorted([term for term, at in slots.items() if at == len(terms) or terms[at] != term])
    added_at = np.array([slots[term] for term in added], np.intp)
    renumbered = np.arange(len(terms)) + added_at.searchsorted(np.arange(len(terms)), "right")
    places = {term: at + bisect_left(added, term) for term, at in slots.items()}
    extra_numbers = [np.array([places[term] for term in one.terms], np.intp)[one.numbers] for one in extras]
    return sorted(terms + added), renumbered[numbers], extra_numbers
