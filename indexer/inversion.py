"""Texts to postings, by one sort.

Python touches each distinct word once. Every occurrence becomes a 64-bit key of term, page, field and
position, so the sorted keys are the postings in order.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, count
from typing import NamedTuple

import numpy as np

from indexer.analysis import SPELLING, Analyser, split_words
from indexer.arrays import Array, ranges, run_starts, starts_of
from indexer.codec import Postings

POSITION_BITS, FIELD_BITS, PAGE_BITS = 23, 2, 14  # the term has the other 25
MAX_PAGES = 1 << PAGE_BITS
MAX_FIELD_WORDS = 2_000_000  # four such fields fit in POSITION_BITS
FIELD_GAP = 16  # positions left empty after a field, so that no phrase runs into the next


class Words(NamedTuple):
    """The words of some pages, in reading order."""

    distinct: list[bytes]
    numbers: Array  # for each occurrence, its index in `distinct`
    lengths: Array  # [page, field]


def read_words(pages: Iterable[Sequence[str]], fields: int) -> Words:
    number_of: defaultdict[bytes, int] = defaultdict(count().__next__)
    numbers: list[int] = []
    lengths = []
    for page in pages:
        for text in page:
            words = split_words(text)[:MAX_FIELD_WORDS] if text else []
            numbers += map(number_of.__getitem__, words)
            lengths.append(len(words))
    return Words(
        list(number_of),
        np.fromiter(numbers, np.intp, len(numbers)),
        np.array(lengths, np.intp).reshape(-1, fields),
    )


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
    counts[(field_keys & (1 << FIELD_BITS) - 1).view(np.intp), postings] = np.diff(
        field_starts, append=len(keys)
    )

    spans = np.diff(field_starts[posting_starts[term_starts]], append=len(keys))
    placed = np.array([term[0] != SPELLING for term in terms], bool)
    positions = keys.astype(np.uint32)[placed.repeat(spans)] & (1 << POSITION_BITS) - 1
    pages = (posting_keys & MAX_PAGES - 1).view(np.intp)
    return Postings(terms, np.diff(term_starts, append=len(pages)), spans * placed, pages, counts, positions)


def _keys(words: Words, analyser: Analyser) -> tuple[list[str], Array]:
    terms_by_word = list(map(analyser.terms_at, words.distinct))
    all_terms = list(chain.from_iterable(terms_by_word))
    terms = sorted(set(all_terms))
    rank = dict(zip(terms, count()))
    term_keys = np.fromiter(map(rank.__getitem__, all_terms), np.uint64, len(all_terms))
    term_keys <<= PAGE_BITS + FIELD_BITS + POSITION_BITS

    pages, fields = np.indices(words.lengths.shape)
    first_positions = (words.lengths + FIELD_GAP).cumsum(axis=1) - words.lengths - FIELD_GAP
    first_places = (pages << FIELD_BITS | fields) << POSITION_BITS | first_positions
    places = ranges(first_places.ravel(), words.lengths.ravel()).view(np.uint64)

    sizes = np.fromiter(map(len, terms_by_word), np.intp, len(terms_by_word))
    repeats = sizes[words.numbers]
    keys = term_keys[ranges(starts_of(sizes)[words.numbers], repeats)]
    keys |= places.repeat(repeats)
    return terms, keys
