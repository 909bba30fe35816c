"""The `segments`, `deletions` and `postings` tables."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

import numpy as np

from siteseek.crawldb.bulk import insert_rows
from siteseek.crawldb.marks import write_mark
from siteseek.indexer.arrays import Array
from siteseek.indexer.codec import Postings, Row, decode
from siteseek.indexer.text.analysis import SIDE

Kind = Literal["text", "links"]

TEXT_FIELDS = ("title", "headings", "body")  # from the page's own content
LINK_FIELDS = ("url", "links")  # from its URL and the anchor text of links to it
FIELDS = (*TEXT_FIELDS, *LINK_FIELDS)
UNDATED = -(1 << 62)
PAGE_ID = np.dtype("<i8")
FACTS: dict[Kind, np.dtype[np.void]] = {
    "text": np.dtype(
        [
            ("lengths", "<u4", (len(TEXT_FIELDS),)),
            ("text_hash", "<i8"),  # with the title, unless the text has it
            ("fingerprint", "u1", (16,)),
            ("published", "<i8"),  # seconds since 1970, or UNDATED
            ("stated", "?"),  # whether the page itself gives that date
            ("language", "S3"),  # without its region
            ("traditional", "?"),  # whether it is in Traditional Chinese
            *[(name, "<i8") for name in ("address", "canonical", "folder", "standing", "translation", "title")],
            ("mark", "u1"),  # these eight are the page's GroupKeys
            ("has_version_name", "?"),
        ]
    ),
    "links": np.dtype([("lengths", "<u4", (len(LINK_FIELDS),)), ("inbound", "<u4"), ("depth", "<u4"), ("site", "<i8")]),
}
AFTER_ALL_TERMS = "\U0010ffff"
ROWS_AT_ONCE = 32

GENERATION_MARK = "index_generation"  # new at each commit that a searcher must notice


class Segment(NamedTuple):
    id: int
    page_ids: Array
    facts: Array
    live: Array  # bool, for each page


class Summary(NamedTuple):
    id: int
    page_count: int
    deleted_count: int
    word_count: int


def announce(connection: sqlite3.Connection) -> None:
    write_mark(connection, GENERATION_MARK, os.urandom(8).hex())


def add_segment(connection: sqlite3.Connection, kind: Kind, page_ids: Array, facts: Array, *, ready: bool) -> int:
    sizes = len(page_ids), int(facts["lengths"].sum()), int(page_ids.min()), int(page_ids.max())
    cursor = connection.execute(
        """INSERT INTO segments (kind, ready, page_count, word_count, first_page_id, last_page_id, page_ids, facts)
           VALUES (?, ?, ?, ?, ?, ?, ?, ?)""",
        (kind, ready, *sizes, page_ids.astype(PAGE_ID).tobytes(), facts.tobytes()),
    )
    assert cursor.lastrowid
    return cursor.lastrowid


def add_rows(connection: sqlite3.Connection, segment_id: int, rows: Iterable[Row]) -> None:
    insert_rows(
        connection,
        "INSERT INTO postings (segment_id, first_term, terms, frequencies, positions) VALUES {}",
        [(segment_id, *row) for row in rows],
    )


def mark_deleted(connection: sqlite3.Connection, kind: Kind, page_ids: list[int]) -> int:
    """Mark these pages as deleted in every segment of this kind, and return how many were newly marked."""
    before = connection.total_changes
    for segment_id, blob in connection.execute(
        """SELECT id, page_ids FROM segments
           WHERE kind = ? AND ready AND first_page_id <= ? AND last_page_id >= ?""",
        (kind, max(page_ids), min(page_ids)),
    ).fetchall():
        held = np.frombuffer(blob, PAGE_ID)
        marks = [(segment_id, page_id) for page_id in held[np.isin(held, page_ids)].tolist()]
        connection.executemany("INSERT OR IGNORE INTO deletions (segment_id, page_id) VALUES (?, ?)", marks)
    return connection.total_changes - before


def summaries(connection: sqlite3.Connection, kind: Kind) -> list[Summary]:
    rows = connection.execute(
        """SELECT id, page_count, (SELECT count(*) FROM deletions WHERE segment_id = id), word_count
           FROM segments WHERE kind = ? AND ready ORDER BY id""",
        (kind,),
    )
    return [Summary(*row) for row in rows]


def has_side_text(connection: sqlite3.Connection, segment_id: int) -> bool:
    (first_term,) = connection.execute(
        "SELECT coalesce(min(first_term), '') FROM postings WHERE segment_id = ?", (segment_id,)
    ).fetchone()
    return bool(first_term.startswith(SIDE))


def live_facts(connection: sqlite3.Connection) -> tuple[Array, Array]:
    """The ids and text facts of the pages that are in the index."""
    held = [read_segment(connection, one.id) for one in summaries(connection, "text")]
    page_ids = np.concatenate([np.empty(0, PAGE_ID), *(one.page_ids[one.live] for one in held)])
    return page_ids, np.concatenate([np.empty(0, FACTS["text"]), *(one.facts[one.live] for one in held)])


def read_segment(connection: sqlite3.Connection, segment_id: int, *, with_facts: bool = True) -> Segment:
    kind, page_ids, facts = connection.execute(
        "SELECT kind, page_ids, iif(?, facts, x'') FROM segments WHERE id = ?", (with_facts, segment_id)
    ).fetchone()
    deleted = connection.execute("SELECT page_id FROM deletions WHERE segment_id = ?", (segment_id,))
    page_ids = np.frombuffer(page_ids, PAGE_ID)
    live = np.isin(page_ids, [page_id for (page_id,) in deleted], invert=True)
    return Segment(segment_id, page_ids, np.frombuffer(facts, FACTS[kind]), live)


def scan(
    connection: sqlite3.Connection, segment_id: int, low: str, high: str, *, with_positions: bool
) -> Iterator[Postings]:
    """The terms from `low` up to `high`, some rows at a time. The first and last row may hold others too."""
    rows = connection.execute(
        """SELECT terms, frequencies, iif(:with_positions, positions, NULL) FROM postings
           WHERE segment_id = :id AND first_term < :high AND first_term >= coalesce(
               (SELECT max(first_term) FROM postings WHERE segment_id = :id AND first_term <= :low), '')
           ORDER BY first_term""",
        {"id": segment_id, "low": low, "high": high, "with_positions": with_positions},
    )
    while some := rows.fetchmany(ROWS_AT_ONCE):
        if some[-1][0].rpartition(" ")[2] >= low:
            yield decode(some)
