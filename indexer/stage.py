"""Bringing the index up to date with `pages` and `links`."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Callable, Iterator
from itertools import chain, islice

from siteseek.crawldb import queues
from siteseek.crawldb.bulk import from_json
from siteseek.crawldb.connections import Database
from siteseek.crawldb.marks import read_mark, write_mark
from siteseek.crawldb.queues import Queue, Ticket
from siteseek.crawldb.workers import Workers
from siteseek.indexer import segments
from siteseek.indexer.building import MAX_INBOUND, Batch, NewSegment, build_segment
from siteseek.indexer.inversion import MAX_PAGES
from siteseek.indexer.merging import MERGE_WIDTH, merge, next_merge, sweep
from siteseek.indexer.pending import MODEL_MARK, STEMMER_MARK, VERSION_MARK, outdated_marks
from siteseek.indexer.segments import Kind
from siteseek.indexer.settings import IndexSettings
from siteseek.indexer.text.lexicon import Lexicon, read_lexicon

QUEUES: dict[Kind, Queue] = {"text": "index_queue", "links": "link_queue"}
BATCH_BYTES = 12 << 20  # of text; inverting it takes some 25 times as much memory
INLINE_BYTES = 200_000  # less work than this takes no longer than starting a worker
SHARED_BYTES = 1 << 20  # more than this is worth two workers, though it makes two segments

_WORK_BYTES = {
    "text": """SELECT length(CAST(text AS BLOB)) + length(CAST(side_text AS BLOB)) + length(title) + 100
               FROM pages WHERE id = url_id""",
    "links": f"SELECT 100 + 20 * count(*) FROM (SELECT 1 FROM links WHERE to_id = url_id LIMIT {MAX_INBOUND})",
}


def update_index(
    db: Database,
    settings: IndexSettings,
    workers: Workers,
    keep_going: Callable[[], bool] = lambda: True,
    *,
    final: bool = True,
    lexicon: Lexicon | None = None,
) -> None:
    """Index the pages in both queues, then merge. Once `keep_going` returns False, the rest waits for the next call.

    While a crawl is still changing the links, pass `final=False`: new pages are then found by their own words.
    A `lexicon` overrides the stemmer and the word lists that `settings` name.
    """
    lexicon = lexicon or read_lexicon(settings)
    _apply_lexicon(db, lexicon)
    sweep(db)
    _serve_queue(db, "text", lexicon.stemmer, workers, keep_going)
    for _ in range(2 if final else 0):  # serving a redirect's links queues its target, for the second pass
        _serve_queue(db, "links", lexicon.stemmer, workers, keep_going)
    for kind in QUEUES:
        while keep_going():
            with db.read() as connection:
                ids = next_merge(segments.summaries(connection, kind), final)
            if not ids:
                break
            merge(db, kind, ids, workers, keep_going)
    if final:  # a merge leaves as much free space as its segment takes
        db.shrink(keep_going)


def rebuild_index(db: Database) -> None:
    """Drop the index and queue every page, for the next `update_index`."""
    with db.write() as connection:
        _start_over(connection)
    sweep(db)


def purge_index(db: Database, workers: Workers) -> None:
    """Rewrite the segments that still hold words of changed or removed pages. Call `update_index` first."""
    for kind in QUEUES:
        with db.read() as connection:
            summaries = segments.summaries(connection, kind)
        for summary in summaries:
            if summary.deleted_count:
                merge(db, kind, [summary.id], workers, lambda: True)


def _start_over(connection: sqlite3.Connection) -> None:
    connection.execute("UPDATE segments SET ready = 0")
    connection.execute("INSERT OR IGNORE INTO index_queue (url_id) SELECT id FROM pages")
    segments.announce(connection)


def _apply_lexicon(db: Database, lexicon: Lexicon) -> None:
    """Record the index version and the lexicon, and queue every page if the version or the stemmer changed.

    Only a new stemmer invalidates the stored terms: the word lists apply to queries alone.
    """
    with db.read() as connection:
        changed = outdated_marks(connection, lexicon)
    if not changed:
        return
    with db.write() as connection:
        if STEMMER_MARK in changed:
            _start_over(connection)
        elif VERSION_MARK in changed:
            connection.execute("INSERT OR IGNORE INTO index_queue (url_id) SELECT id FROM pages")
        for name, value in changed.items():
            write_mark(connection, name, value)
        segments.announce(connection)


def _serve_queue(db: Database, kind: Kind, stemmer: str, workers: Workers, keep_going: Callable[[], bool]) -> None:
    batches = _batches(db, kind, BATCH_BYTES)
    first = list(islice(batches, MERGE_WIDTH))
    total_bytes = sum([size for _, size in first])
    if len(first) < MERGE_WIDTH and total_bytes > SHARED_BYTES and workers.count > 1:
        # Two equal halves keep two workers busy to the end. A third part would call for a merge.
        first = list(_batches(db, kind, total_bytes // 2 + 1))
    is_small = all(size < INLINE_BYTES and len(tickets) < MAX_PAGES for tickets, size in first)

    def batch_of(tickets: list[Ticket]) -> Batch:
        return Batch(db.path, kind, [url_id for url_id, _ in tickets], stemmer)

    queued = (tickets for tickets, _ in chain(first, batches))
    inline = ((tickets, build_segment(batch_of(tickets))) for tickets in queued)
    built = inline if is_small else workers.map(build_segment, queued, batch_of)
    while keep_going() and (done := next(built, None)):
        with db.write() as connection:
            _store(connection, kind, *done)


def _batches(db: Database, kind: Kind, max_bytes: int) -> Iterator[tuple[list[Ticket], int]]:
    """The queue in order of id, in batches that each make a segment, with the bytes of work in each."""
    tickets: list[Ticket] = []
    size = last_id = 0
    while True:
        with db.read() as connection:
            (found,) = connection.execute(
                f"""SELECT json_group_array(json_array(url_id, ticket, coalesce(({_WORK_BYTES[kind]}), 0)))
                    FROM (SELECT * FROM {QUEUES[kind]} WHERE url_id > ? ORDER BY url_id LIMIT 500)""",
                (last_id,),
            ).fetchone()
        rows = sorted(from_json(found))
        for last_id, ticket, work_bytes in rows:
            tickets.append((last_id, ticket))
            size += work_bytes
            if size >= max_bytes or len(tickets) == MAX_PAGES:
                yield tickets, size
                tickets, size = [], 0
        if len(rows) < 500:
            break
    if tickets:
        yield tickets, size


def _store(connection: sqlite3.Connection, kind: Kind, tickets: list[Ticket], segment: NewSegment) -> None:
    url_ids = [url_id for url_id, _ in tickets]
    if segments.mark_deleted(connection, kind, url_ids) or len(segment.page_ids):
        segments.announce(connection)
    if len(segment.page_ids):
        segment_id = segments.add_segment(connection, kind, segment.page_ids, segment.facts, ready=True)
        segments.add_rows(connection, segment_id, segment.rows)
    if kind == "text" and read_mark(connection, MODEL_MARK):
        queues.enqueue(connection, "vector_queue", url_ids)
    if kind == "links":
        connection.execute(
            "DELETE FROM section_links WHERE page_id IN (SELECT value FROM json_each(?))", (json.dumps(url_ids),)
        )
        connection.executemany("INSERT INTO section_links (page_id, texts) VALUES (?, ?)", segment.section_links)
    queues.served(connection, QUEUES[kind], tickets)
    queues.enqueue(connection, "link_queue", url_ids if kind == "text" else _redirect_targets(connection, url_ids))


def _redirect_targets(connection: sqlite3.Connection, url_ids: list[int]) -> list[int]:
    """The pages that these URLs redirect to, and so pass their links to."""
    rows = connection.execute(
        """SELECT to_id FROM links JOIN pages ON pages.id = to_id
           WHERE from_id IN (SELECT value FROM json_each(?)) AND links.kind = 'redirect'""",
        (json.dumps(url_ids),),
    )
    return [to_id for (to_id,) in rows]
