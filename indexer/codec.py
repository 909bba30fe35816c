"""Postings to rows and back.

Python pays for each call and each row, not for each number. So there are no varints or bit-packing here:
numbers are arrays of the narrowest unsigned type that holds them, which numpy reads in place, and zstd takes
out the slack. For the same reason rare terms share a row. Most terms are rare, and a row for each would make
SQLite's inserts the main cost of a build.

    frequencies   zstd of: the header; u32 starts of each term's postings, then of its positions;
                  gaps between page numbers, restarting at each term; counts, one field after another
    positions     for each posting in turn, its word positions, ascending

Positions stay uncompressed: a query reads those of a few pages out of thousands, straight from the bytes.
"""

from __future__ import annotations

import struct
import threading
from collections.abc import Iterator, Sequence
from itertools import pairwise
from operator import sub
from typing import NamedTuple

import numpy as np
import zstandard

from siteseek.indexer.arrays import Array, starts_of

ROW_POSTINGS = 1024  # a full row takes about 8 µs to decompress
MAX_SHARED_POSTINGS = ROW_POSTINGS // 2  # a term with more has a row to itself; completions rely on that
_HEADER = struct.Struct("<IIBBBx")  # terms, postings, fields, and the bytes in a gap and in a count
_TYPES = {width: np.dtype(f"<u{width}") for width in (1, 2, 4)}


class Postings(NamedTuple):
    """The postings of some terms: sorted by term, then by page."""

    terms: list[str]
    sizes: Array  # for each term, how many postings
    spans: Array  # for each term, how many positions; spelling terms store none
    pages: Array  # for each posting, the page's number in its segment
    counts: Array  # [field, posting]
    positions: Array


class Row(NamedTuple):
    first_term: str
    terms: str
    frequencies: bytes
    positions: bytes


class _Zstd(threading.local):
    def __init__(self) -> None:
        self.compress = zstandard.ZstdCompressor(level=1).compress
        decompressor = zstandard.ZstdDecompressor()
        self.decompress, self.stream_reader = decompressor.decompress, decompressor.stream_reader


_zstd = _Zstd()


def encode(postings: Postings) -> Iterator[Row]:
    terms, sizes, spans, pages, counts, positions = postings
    if not terms:
        return
    starts = np.stack([starts_of(sizes), starts_of(spans)]).astype(_TYPES[4])
    gaps = np.diff(pages, prepend=pages[:1])
    gaps[starts[0, :-1]] = pages[starts[0, :-1]]
    breaks = _row_breaks(sizes, spans)
    bounds, position_bounds = starts[:, breaks]
    for (first, last), row_gaps, row_counts, row_positions in zip(
        pairwise(breaks),
        _narrowed(gaps, bounds),
        _narrowed(counts, bounds),
        _narrowed(positions, position_bounds),
        strict=True,
    ):
        header = _HEADER.pack(last - first, len(row_gaps), len(counts), row_gaps.itemsize, row_counts.itemsize)
        row_starts = starts[:, first : last + 1] - starts[:, first, None]
        frequencies = b"".join([header, row_starts.tobytes(), row_gaps.tobytes(), row_counts.tobytes()])
        yield Row(terms[first], " ".join(terms[first:last]), _zstd.compress(frequencies), row_positions.tobytes())


def _row_breaks(sizes: Array, spans: Array) -> list[int]:
    costs = sizes + spans // 8 + 2
    alone = costs > MAX_SHARED_POSTINGS
    breaks = (np.diff(costs.cumsum() // ROW_POSTINGS) > 0) | alone[1:] | alone[:-1]
    return [0, *(breaks.nonzero()[0] + 1).tolist(), len(sizes)]


def _narrowed(numbers: Array, bounds: Array) -> Iterator[Array]:
    """The slice between each two adjacent bounds, in the narrowest type that holds it."""
    largest, is_filled = np.zeros(len(bounds) - 1, np.intp), bounds[1:] > bounds[:-1]
    largest[is_filled] = np.maximum.reduceat(np.atleast_2d(numbers), bounds[:-1][is_filled], axis=1).max(axis=0)
    for (begin, end), most in zip(pairwise(bounds.tolist()), largest.tolist(), strict=True):
        yield numbers[..., begin:end].astype(_TYPES[1 if most < 1 << 8 else 2 if most < 1 << 16 else 4])


def _unpack(frequencies: bytes) -> tuple[Array, Array, Array]:
    data = _zstd.decompress(frequencies)
    terms, postings, fields, gap_bytes, count_bytes = _HEADER.unpack_from(data)
    gaps_at = _HEADER.size + 8 * (terms + 1)
    return (
        np.ndarray((2, terms + 1), _TYPES[4], data, _HEADER.size),
        np.ndarray(postings, _TYPES[gap_bytes], data, gaps_at),
        np.ndarray((fields, postings), _TYPES[count_bytes], data, gaps_at + postings * gap_bytes),
    )


def decode(rows: Sequence[tuple[str, bytes, bytes | None]]) -> Postings:
    """The postings of all terms in these rows. Each row is its terms, frequencies and positions (or None)."""
    starts, row_gaps, counts = zip(*[_unpack(frequencies) for _, frequencies, _ in rows], strict=True)
    positions = [read_positions(row[2] or b"", its.item(-1)) for row, its in zip(rows, starts, strict=True)]
    sizes, spans = np.concatenate([its[:, 1:] - its[:, :-1] for its in starts], axis=1, dtype=np.intp)
    gaps, firsts = np.concatenate(row_gaps, dtype=np.intp), starts_of(sizes)[:-1]
    pages = gaps.cumsum()
    pages -= (pages[firsts] - gaps[firsts]).repeat(sizes)
    terms = " ".join([terms for terms, _, _ in rows]).split(" ")
    return Postings(terms, sizes, spans, pages, np.concatenate(counts, axis=1), np.concatenate(positions))


class Extent(NamedTuple):
    """The range of one term's positions within its row, and the row's total number of positions."""

    begin: int
    end: int
    total: int


def term_number(term: str, terms: str) -> int | None:
    """Its place among a row's terms, or None if the row lacks it."""
    at = f" {terms} ".find(f" {term} ")
    return terms.count(" ", 0, at) if at >= 0 else None


def decode_term(number: int, frequencies: bytes) -> tuple[Array, Array, Extent]:
    """The gaps between pages, and the counts, of one of a row's terms."""
    starts, gaps, counts = _unpack(frequencies)
    (begin, end), extent = starts[:, number : number + 2].tolist()
    return gaps[begin:end], counts[:, begin:end], Extent(extent[0], extent[1], starts.item(-1))


def page_counts(frequencies: bytes) -> list[int]:
    """For each of a row's terms, how many pages have it. Only the start of the row is decompressed."""
    with _zstd.stream_reader(frequencies) as stream:
        terms = _HEADER.unpack(stream.read(_HEADER.size))[0]
        starts = struct.unpack(f"<{terms + 1}I", stream.read(4 * (terms + 1)))
    return list(map(sub, starts[1:], starts))


def read_positions(positions: bytes, total: int) -> Array:
    return np.frombuffer(positions, _TYPES[len(positions) // int(total) if positions else 1])
