"""128 bits that differ little between pages with nearly the same text.

This is one-permutation MinHash over runs of three words: 64 bins, and two bits kept of each bin's least hash.
Two texts that share a fraction J of their runs differ in about 64 * (1 - J) bits.
"""

from __future__ import annotations

import numpy as np

from siteseek.indexer.arrays import Array, ranges, starts_of
from siteseek.indexer.text.tokenizer import MIX, Words

BINS = 64
MIN_WORDS = 100  # a shorter text leaves too many bins empty to judge
NEAR_BITS = 6


def fingerprints(words: Words, text_hashes: Array, keys: Array) -> Array:
    """Two uint64 for each page, from its last field. A short one is near to nothing, and so are pages of two keys."""
    lengths = words.lengths[:, -1]
    sizes = np.where(lengths >= MIN_WORDS, lengths - 2, 0)
    hashes = (words.hashes * MIX ^ words.hashes * MIX >> 32)[words.numbers]
    runs = ((hashes[:-2] * MIX + hashes[1:-1]) * MIX + hashes[2:]) * MIX
    runs = runs[ranges(starts_of(words.lengths.sum(axis=1))[1:] - lengths, sizes)]
    bins = (np.arange(len(sizes)) * BINS).repeat(sizes) + (runs >> 58).view(np.intp)
    least = np.full(len(sizes) * BINS, 1 << 32, np.uint64)
    np.minimum.at(least, bins, runs >> 26 & 0xFFFFFFFF)
    kept = (least & 3).reshape(-1, 2, BINS // 2) << np.arange(0, BINS, 2, dtype=np.uint64)
    return np.asarray(
        np.where(sizes[:, None] > 0, np.bitwise_or.reduce(kept, axis=2) ^ _noise(keys), _noise(text_hashes))
    )


def _noise(hashes: Array) -> Array:
    noise = hashes.astype(np.uint64)[:, None] * MIX * np.array([1, MIX], np.uint64)
    return np.asarray((noise ^ noise >> 32) * MIX)


def are_near(fingerprints: Array, others: Array) -> Array:
    """A matrix of bool, with a row for each fingerprint and a column for each of the others."""
    bits = np.bitwise_count(fingerprints.T[:, :, None] ^ others.T[:, None].copy())
    near: Array = bits[0] + bits[1] <= NEAR_BITS
    return near
