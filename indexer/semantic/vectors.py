"""Keeping the `vectors` table up to date. It runs after the words are indexed, and commits as it goes."""

from __future__ import annotations

import json
import logging
import sqlite3
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, NamedTuple
from zlib import crc32

import numpy as np

from siteseek.crawldb import queues
from siteseek.crawldb.connections import Database
from siteseek.crawldb.marks import read_mark, write_mark
from siteseek.indexer.segments import MODEL_MARK, announce
from siteseek.indexer.semantic.loading import encoder_of
from siteseek.indexer.settings import IndexSettings

if TYPE_CHECKING:
    from siteseek.indexer.semantic.encoder import Encoder

log = logging.getLogger("siteseek")

OPENING_TOKENS = 192
SECTION_TOKENS = 80
MAX_SECTIONS = 16  # of a page; the highest headings are kept
LEAST_SECTION_BYTES = 300
PAGES_AT_ONCE = 32
PASSAGE = np.dtype([("start", "<u4"), ("digest", "<u4")])

_VECTORS_MARK = "vectors_model"  # what made them; it outlasts `semantic = false`, so turning it on again is cheap


class Passage(NamedTuple):
    start: int
    text: str
    max_tokens: int


def passages_of(title: str, text: str, sections: list[tuple[int, int, str, str]]) -> list[Passage]:
    """The page's opening, and that of each larger section. A section's first lines say what it is about."""
    ends = [*(start for start, *_ in sections[1:]), len(text)]
    larger = [
        (level, start)
        for (start, level, _, _), end in zip(sections, ends, strict=False)
        if start > 2 * OPENING_TOKENS and len(text[start:end].encode()) >= LEAST_SECTION_BYTES
    ]
    opening = f"{title}\n{text.removeprefix(title)[: 8 * OPENING_TOKENS]}"
    return [Passage(0, opening, OPENING_TOKENS)] + [
        Passage(start, f"{title[:60]}\n{text[start : start + 6 * SECTION_TOKENS]}", SECTION_TOKENS)
        for start in sorted([start for _, start in sorted(larger)[:MAX_SECTIONS]])
    ]


def update_vectors(
    db: Database, settings: IndexSettings, threads: int, keep_going: Callable[[], bool], report: Callable[[int], None]
) -> None:
    """`report` is told how many pages are left."""
    model = settings.model_name if settings.semantic else ""
    left = _adopt(db, model)
    if not left:
        return
    if isinstance(encoder := encoder_of(model), str):
        log.warning("Pages are found by their words alone, since %s.", encoder)
        return
    with ThreadPoolExecutor(threads) as pool:
        while keep_going():
            report(left)
            with db.read() as connection:
                tickets = queues.waiting(connection, "vector_queue", 0, PAGES_AT_ONCE)
                pages = _pages(connection, [url_id for url_id, _ in tickets])
            if not tickets:
                break
            rows = [row for row in pool.map(lambda page: _row(encoder, page), pages) if row]
            with db.write() as connection:
                connection.executemany(
                    "INSERT OR REPLACE INTO vectors (page_id, passages, vectors) VALUES (?, ?, ?)", rows
                )
                queues.served(connection, "vector_queue", tickets)
                if rows:
                    announce(connection)
            left -= len(tickets)


def _adopt(db: Database, model: str) -> int:
    """Returns how many pages are queued."""
    with db.read() as connection:
        is_same = (read_mark(connection, MODEL_MARK) or "") == model
    if not is_same:
        with db.write() as connection:
            write_mark(connection, MODEL_MARK, model)
            connection.execute("DELETE FROM vector_queue")
            if model:
                connection.execute("INSERT INTO vector_queue (url_id) SELECT id FROM pages")
            if model and read_mark(connection, _VECTORS_MARK) != model:
                connection.execute("DELETE FROM vectors")
                write_mark(connection, _VECTORS_MARK, model)
            announce(connection)
    with db.read() as connection:
        return int(connection.execute("SELECT count(*) FROM vector_queue").fetchone()[0])


class _Page(NamedTuple):
    id: int
    title: str
    text: str
    sections: str
    old_passages: bytes
    old_vectors: bytes


def _pages(connection: sqlite3.Connection, url_ids: list[int]) -> list[_Page]:
    rows = connection.execute(
        """SELECT id, title, iif(text = '', description, text), sections,
                  coalesce(passages, x''), coalesce(vectors, x'')
           FROM pages LEFT JOIN vectors ON page_id = id WHERE id IN (SELECT value FROM json_each(?))""",
        (json.dumps(url_ids),),
    )
    return list(map(_Page._make, rows))


def _row(encoder: Encoder, page: _Page) -> tuple[int, bytes, bytes] | None:
    """None if the stored row is right. Only a passage whose text has changed is encoded."""
    passages = passages_of(page.title, page.text, json.loads(page.sections))
    keys = np.array([(one.start, crc32(one.text.encode())) for one in passages], PASSAGE)
    if keys.tobytes() == page.old_passages:
        return None
    digests = np.frombuffer(page.old_passages, PASSAGE)["digest"].tolist()
    size = len(page.old_vectors) // max(len(digests), 1)
    old = {digest: page.old_vectors[at * size : (at + 1) * size] for at, digest in enumerate(digests)}
    vectors = [
        old.get(digest) or encoder.stored(one.text, one.max_tokens)
        for one, digest in zip(passages, keys["digest"].tolist(), strict=True)
    ]
    return page.id, keys.tobytes(), b"".join(vectors)
