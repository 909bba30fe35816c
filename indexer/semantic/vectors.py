"""Keeping the `vectors` table up to date. It runs after the words are indexed, and commits as it goes."""

from __future__ import annotations

import json
import logging
import sqlite3
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple
from zlib import crc32

import numpy as np

from siteseek.crawldb import queues
from siteseek.crawldb.connections import Database
from siteseek.crawldb.marks import read_mark, write_mark
from siteseek.crawldb.rows import column
from siteseek.indexer.arrays import Array
from siteseek.indexer.pending import MODEL_MARK
from siteseek.indexer.segments import announce
from siteseek.indexer.semantic.loading import current_encoder_of
from siteseek.indexer.settings import IndexSettings

if TYPE_CHECKING:
    from siteseek.indexer.semantic.encoder import Encoder

log = logging.getLogger("siteseek")

OPENING_TOKENS = 192
SECTION_TOKENS = 80
MAX_SECTIONS = 16  # per page; those with the highest-level headings are kept
LEAST_SECTION_BYTES = 300
PAGES_AT_ONCE = 32
PASSAGE = np.dtype([("start", "<u4"), ("digest", "<u4")])

SAMPLED_PAGES = 3
SAME_COSINE = 0.995  # processors round differently, so a recomputed vector may differ slightly

# The digest of the model that made the vectors. It outlasts `semantic = false`, so turning that on again is cheap.
_DIGEST_MARK = "vectors_digest"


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
    _record_model(db, model)
    if not model:
        return
    if isinstance(encoder := current_encoder_of(model), str):
        log.warning("Pages are found by their words alone, since %s.", encoder)
        return
    left = _switch_to(db, encoder)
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


def vectors_are_of(connection: sqlite3.Connection, encoder: Encoder) -> bool:
    """Whether this model made the stored vectors. If no digest is recorded, a few are recomputed and compared."""
    if digest := read_mark(connection, _DIGEST_MARK):
        return digest == encoder.digest
    sample = column(connection, "SELECT page_id FROM vectors ORDER BY page_id LIMIT ?", (20 * SAMPLED_PAGES,))
    pages = list(islice(filter(_is_current, _pages(connection, sample)), SAMPLED_PAGES))
    if not pages:
        return not column(connection, "SELECT 1 FROM vectors LIMIT 1")
    return all(_has_vector_of(page, encoder) for page in pages)


def vector_problems(connection: sqlite3.Connection) -> list[str]:
    """Problems for `siteseek check`. A model that cannot be loaded is no fault of the file; searches report it."""
    model = read_mark(connection, MODEL_MARK)
    if not model or isinstance(encoder := current_encoder_of(model), str) or vectors_are_of(connection, encoder):
        return []
    return [f"The vectors were not made by the model {model} as it is now, so only words are searched."]


def _record_model(db: Database, model: str) -> None:
    with db.read() as connection:
        if (read_mark(connection, MODEL_MARK) or "") == model:
            return
    with db.write() as connection:
        write_mark(connection, MODEL_MARK, model)
        connection.execute("DELETE FROM vector_queue")
        if model:
            _queue_all(connection)
        announce(connection)


def _switch_to(db: Database, encoder: Encoder) -> int:
    """Delete the vectors if another model made them, and return how many pages are queued."""
    with db.write() as connection:
        if not vectors_are_of(connection, encoder):
            log.info("The model is not the one that made the vectors, so every page is encoded again.")
            connection.execute("DELETE FROM vectors")
            _queue_all(connection)
            announce(connection)
        write_mark(connection, _DIGEST_MARK, encoder.digest)
        return int(connection.execute("SELECT count(*) FROM vector_queue").fetchone()[0])


def _queue_all(connection: sqlite3.Connection) -> None:
    connection.execute("INSERT OR IGNORE INTO vector_queue (url_id) SELECT id FROM pages")


class _Page(NamedTuple):
    id: int
    title: str
    text: str
    sections: str
    old_passages: bytes
    old_vectors: bytes

    def passages(self) -> list[Passage]:
        return passages_of(self.title, self.text, json.loads(self.sections))


def _pages(connection: sqlite3.Connection, url_ids: list[int]) -> list[_Page]:
    rows = connection.execute(
        """SELECT id, title, iif(text = '', description, text), sections,
                  coalesce(passages, x''), coalesce(vectors, x'')
           FROM pages LEFT JOIN vectors ON page_id = id WHERE id IN (SELECT value FROM json_each(?))""",
        (json.dumps(url_ids),),
    )
    return list(map(_Page._make, rows))


def _keys_of(passages: list[Passage]) -> Array:
    return np.array([(one.start, crc32(one.text.encode())) for one in passages], PASSAGE)


def _is_current(page: _Page) -> bool:
    return _keys_of(page.passages()).tobytes() == page.old_passages


def _has_vector_of(page: _Page, encoder: Encoder) -> bool:
    opening, *_ = passages = page.passages()
    made = np.frombuffer(encoder.stored(opening.text, opening.max_tokens), np.int8).astype(float)
    stored = np.frombuffer(page.old_vectors, np.int8).reshape(len(passages), -1)[0].astype(float)
    return len(made) == len(stored) and made @ stored >= SAME_COSINE * np.linalg.norm(made) * np.linalg.norm(stored)


def _row(encoder: Encoder, page: _Page) -> tuple[int, bytes, bytes] | None:
    """The page's new row for `vectors`, or None if the stored one is current. Only changed passages are encoded."""
    passages = page.passages()
    keys = _keys_of(passages)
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
