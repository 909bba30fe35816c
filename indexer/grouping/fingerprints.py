"""128 bits from which to estimate how much wording two pages share.

This is one-permutation MinHash over pairs of words: 32 bins, each with four bits of its least hash, or 0 if empty.
It cannot show that two pages say the same, so it only confirms what their addresses or markup suggest.
"""

from __future__ import annotations

import numpy as np

from siteseek.indexer.arrays import Array, ranges, starts_of
from siteseek.indexer.text.tokenizer import MIX, Words

BINS = 32
_EMPTY = 1 << 32


def fingerprints(words: Words) -> Array:
    """BINS / 2 bytes for each page, from its last field."""
    lengths = words.lengths[:, -1].astype(np.intp)
    sizes = (lengths - 1).clip(0)
    hashes = (words.hashes * MIX ^ words.hashes * MIX >> 32)[words.numbers]
    pairs = (hashes[:-1] * MIX + hashes[1:]) * MIX
    pairs = pairs[ranges(starts_of(words.lengths.sum(axis=1))[1:] - lengths, sizes)]
    bins = (np.arange(len(sizes)) * BINS).repeat(sizes) + (pairs >> 59).view(np.intp)
    least = np.full(len(sizes) * BINS, _EMPTY, np.uint64)
    np.minimum.at(least, bins, pairs >> 27 & 0xFFFFFFFF)
    kept = np.where(least == _EMPTY, 0, least % 15 + 1).astype(np.uint8).reshape(-1, 2, BINS // 2)
    return np.asarray(kept[:, 0] << 4 | kept[:, 1])


def resemblance(first: Array, second: Array) -> Array:
    """The estimated Jaccard similarity of two texts' word pairs, for each pair of rows."""
    ours, theirs = (np.concatenate([one >> 4, one & 15], axis=1) for one in (first, second))
    used = (ours | theirs) > 0
    return np.asarray((used & (ours == theirs)).sum(axis=1) / used.sum(axis=1).clip(1))
