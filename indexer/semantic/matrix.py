"""Stored vectors, laid out for a quick product with a query's."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from siteseek.indexer.arrays import Array

BLOCK_VECTORS = 4000  # the sums for this many vectors fit in the L1 cache


class Matrix(NamedTuple):
    blocks: list[Array]  # with a column for each vector
    sums: Array  # the sum of each vector's components


def matrix_of(stored: bytes, dimensions: int) -> Matrix:
    vectors = np.frombuffer(stored, np.int8).reshape(-1, dimensions)
    blocks = [vectors[at : at + BLOCK_VECTORS].T.copy() for at in range(0, len(vectors), BLOCK_VECTORS)]
    return Matrix(blocks, vectors.sum(axis=1, dtype=np.int32))
