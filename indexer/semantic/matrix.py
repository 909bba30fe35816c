"""Stored vectors, laid out for a quick product with a query's."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from siteseek.indexer.arrays import Array

BLOCK_VECTORS = 4000  # the sums of so many stay in the processor's first cache


class Matrix(NamedTuple):
    blocks: list[Array]  # with a column for each vector
    sums: Array  # of each vector's numbers


def matrix_of(stored: bytes, dimensions: int) -> Matrix:
    vectors = np.frombuffer(stored, np.int8).reshape(-1, dimensions)
    blocks = [vectors[at : at + BLOCK_VECTORS].T.copy() for at in range(0, len(vectors), BLOCK_VECTORS)]
    return Matrix(blocks, vectors.sum(axis=1, dtype=np.int32))
