"""Many small segments into one, leaving out deleted pages.

A merge writes its segment a range of terms at a time, unseen by searchers, and one short commit swaps it for
its sources. So memory is flat, the crawl's writes are never kept waiting, and a kill leaves only rows to sweep.
"""

from __future__ import annotations

import json
import sqlite3
from bisect import bisect_left
from collections.abc import Callable
from itertools import chain, compress, count, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from siteseek.crawldb.connections import Database, reading
from siteseek.crawldb.workers import Workers
from siteseek.indexer import segments
from siteseek.indexer.arrays import Array, ranges, starts_of
from siteseek.indexer.codec import Postings, Row, encode
from siteseek.indexer.segments import AFTER_ALL_TERMS, Kind, Summary

MERGE_WIDTH = 3  # fewer segments than this are not worth a merge
BUSY_MERGE_WIDTH = 24  # the same limit during a crawl, when a merge would soon have to be repeated
MAX_SEGMENT_WORDS = 48_000_000  # bounds a merge's memory, as one term's postings must fit in it
MAX_DELETED_SHARE = 0.3
RANGE_BYTES = 2 << 20


def next_merge(summaries: list[Summary], final: bool) -> list[int]:
    """The ids of the segments to merge next, if any.

    A segment joins in once the smaller ones together are as large. It then at least doubles, so a page is
    rewritten a logarithmic number of times, and a bulk load is merged just once.
    """

    def size(summary: Summary) -> float:
        return (summary.word_count + summary.page_count) * (1 - summary.deleted_count / summary.page_count)

    chosen: list[Summary] = []
    growing = sorted((one for one in summaries if size(one) < MAX_SEGMENT_WORDS / 2), key=size)
    smaller = 0.0
    for number, summary in enumerate(growing):
        if smaller + size(summary) > MAX_SEGMENT_WORDS:
            break
        if size(summary) <= smaller:
            chosen = growing[: number + 1]
        smaller += size(summary)
    if len(chosen) < (MERGE_WIDTH if final else BUSY_MERGE_WIDTH):
        chosen = [one for one in summaries if one.deleted_count > MAX_DELETED_SHARE * one.page_count][:1]
    return sorted(summary.id for summary in chosen)


class TermRange(NamedTuple):
    path: Path
    segment_ids: list[int]
    low: str
    high: str


def merge(db: Database, kind: Kind, ids: list[int], workers: Workers, keep_going: Callable[[], bool]) -> None:
    with reading(db.path) as connection:
        sources = [segments.read_segment(connection, segment_id) for segment_id in ids]
        tasks = [TermRange(db.path, ids, low, high) for low, high in pairwise(_range_bounds(connection, ids))]
    page_ids = np.concatenate([source.page_ids[source.live] for source in sources])
    merged_id = None
    if len(page_ids):
        facts = np.concatenate([source.facts[source.live] for source in sources])
        with db.write() as connection:
            merged_id = segments.add_segment(connection, kind, page_ids, facts, ready=False)
        merged = workers.map(merge_range, tasks, lambda task: task) if len(tasks) > 1 else [(0, merge_range(tasks[0]))]
        for _, rows in merged:
            if not keep_going():
                return
            with db.write() as connection:
                segments.add_rows(connection, merged_id, rows)
    with db.write() as connection:
        connection.executemany("UPDATE segments SET ready = 0 WHERE id = ?", [(one,) for one in ids])
        connection.execute("UPDATE segments SET ready = 1 WHERE id = ?", (merged_id,))
        segments.announce(connection)
    sweep(db)


def sweep(db: Database) -> None:
    """Delete the segments that a merge has replaced, or left unfinished."""
    with db.read() as connection:
        unused = connection.execute("SELECT id FROM segments WHERE NOT ready").fetchall()
    for segment in unused:
        swept = 1
        while swept:
            with db.write() as connection:
                swept = connection.execute(
                    "DELETE FROM postings WHERE id IN (SELECT id FROM postings WHERE segment_id = ? LIMIT 2000)",
                    segment,
                ).rowcount
                if not swept:
                    connection.execute("DELETE FROM deletions WHERE segment_id = ?", segment)
                    connection.execute("DELETE FROM segments WHERE id = ?", segment)


def _range_bounds(connection: sqlite3.Connection, ids: list[int]) -> list[str]:
    bounds, size = [""], 0
    for first_term, row_bytes in connection.execute(
        """SELECT first_term, sum(2 * length(frequencies) + length(positions)) FROM postings
           WHERE segment_id IN (SELECT value FROM json_each(?)) GROUP BY first_term ORDER BY first_term""",
        (json.dumps(ids),),
    ):
        if size > RANGE_BYTES:
            bounds.append(first_term)
            size = 0
        size += row_bytes
    return [*bounds, AFTER_ALL_TERMS]


def merge_range(task: TermRange) -> list[Row]:
    rows: list[Postings] = []
    pages_before = 0
    with reading(task.path) as connection:
        for segment_id in task.segment_ids:
            live = segments.read_segment(connection, segment_id, with_facts=False).live
            renumbered = np.where(live, pages_before + live.cumsum() - 1, -1)
            pages_before += int(live.sum())
            found = segments.scan(connection, segment_id, task.low, task.high, with_positions=True)
            rows += [row._replace(pages=renumbered[row.pages]) for row in found]
    return list(encode(_interleave(rows, task.low, task.high))) if rows else []


def _interleave(rows: list[Postings], low: str, high: str) -> Postings:
    """The rows merged, keeping terms in [low, high) and dropping deleted pages (-1).

    Earlier rows must have lower page numbers.
    """
    all_terms = list(chain.from_iterable(row.terms for row in rows))
    sizes, spans, pages, counts, positions = (
        np.concatenate(arrays, axis=-1) for arrays in list(zip(*rows, strict=True))[1:]
    )
    terms = list(dict.fromkeys(sorted(all_terms)))
    ranks = np.fromiter(map(dict(zip(terms, count())).__getitem__, all_terms), np.intp, len(all_terms))

    lists = ranks.argsort(kind="stable")
    lists = lists[(ranks[lists] >= bisect_left(terms, low)) & (ranks[lists] < bisect_left(terms, high))]
    order = ranges(starts_of(sizes)[lists], sizes[lists])
    alive = pages[order] >= 0
    order, posting_ranks = order[alive], ranks[lists].repeat(sizes[lists])[alive]

    lengths: Array = counts.sum(axis=0, dtype=np.intp) * (spans > 0).repeat(sizes)
    positions = positions[ranges(starts_of(lengths)[order], lengths[order])]
    sizes = np.bincount(posting_ranks, minlength=len(terms))
    used = sizes > 0
    spans = np.diff(starts_of(lengths[order])[starts_of(sizes[used])])
    return Postings(
        list(compress(terms, used.tolist())),
        sizes[used],
        spans,
        pages[order],
        counts.take(order, 1),
        positions,
    )
