"""128 bits that differ little between pages with nearly the same text.

This is one-permutation MinHash over runs of three words: 64 bins, and two bits kept of each bin's least hash.
Two texts that share a fraction J of their runs differ in about 64 * (1 - J) bits.
"""

from __future__ import annotations

import numpy as np

from indexer.arrays import Array, ranges, starts_of
from indexer.words import MIX, Words

BINS = 64
MIN_WORDS = 100  # a shorter text leaves too many bins empty to judge
NEAR_BITS = 6


def fingerprints(words: Words) -> Array:
    """Two uint64 for each page, from its last field. Both are 0 if that is too short."""
    lengths = words.lengths[:, -1]
    sizes = np.where(lengths >= MIN_WORDS, lengths - 2, 0)
    hashes = (words.hashes * MIX ^ words.hashes * MIX >> 32)[words.numbers]
    runs = ((hashes[:-2] * MIX + hashes[1:-1]) * MIX + hashes[2:]) * MIX
    runs = runs[ranges(starts_of(words.lengths.sum(axis=1))[1:] - lengths, sizes)]
    bins = (np.arange(len(sizes)) * BINS).repeat(sizes) + (runs >> 58).view(np.intp)
    least = np.full(len(sizes) * BINS, 1 << 32, np.uint64)
    np.minimum.at(least, bins, runs >> 26 & 0xFFFFFFFF)
    kept = (least & 3).reshape(-1, 2, BINS // 2) << np.arange(0, BINS, 2, np.uint64)
    return np.asarray(np.bitwise_or.reduce(kept, axis=2))
