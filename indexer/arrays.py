"""The few array helpers that the indexer and the searcher share."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def starts_of(sizes: Array) -> Array:
    """The start offset of each run of these sizes, laid end to end, followed by their total size."""
    starts = np.zeros(len(sizes) + 1, np.intp)
    sizes.cumsum(out=starts[1:])
    return starts


def ranges(starts: Array, sizes: Array) -> Array:
    """`range(start, start + size)` for each pair, end to end. Both arrays are intp."""
    ends = sizes.cumsum()
    indices: Array = (starts - ends + sizes).repeat(sizes)
    indices += np.arange(len(indices))
    return indices


def run_starts(ordered: Array) -> Array:
    """The index of each value that differs from the one before."""
    differs = np.ones(len(ordered), bool)
    np.not_equal(ordered[1:], ordered[:-1], out=differs[1:])
    return differs.nonzero()[0]


def distinct(values: Array) -> Array:
    """The distinct values, sorted. `np.unique` gives the same, but imports numpy.ma and is slower."""
    ordered = np.sort(values)
    return ordered[run_starts(ordered)]


def locate(ordered: Array, wanted: Array) -> tuple[Array, Array]:
    """For each wanted value, an index into a sorted, non-empty array, and whether the value is there."""
    index = ordered[:-1].searchsorted(wanted)
    return index, ordered[index] == wanted
