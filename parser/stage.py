"""Bringing `pages` and `records` up to date with the stored bodies.

parse_queue -> drafts -> each host's template -> page_queue -> pages
"""

from __future__ import annotations

import json
import logging
import sqlite3
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import NamedTuple, TypeVar

from siteseek.crawldb import queues
from siteseek.crawldb.bulk import insert_rows
from siteseek.crawldb.connections import Database
from siteseek.crawldb.marks import write_mark
from siteseek.crawldb.media import document_type
from siteseek.crawldb.queues import Ticket
from siteseek.crawldb.rows import column
from siteseek.crawldb.wording import counted
from siteseek.crawldb.worker_main import Failed
from siteseek.crawldb.workers import Workers
from siteseek.parser import pending, scans, template
from siteseek.parser.attachments import note_links
from siteseek.parser.drafts import (
    Draft,
    Source,
    Unfinished,
    draft_tree,
    finish_drafts,
    make_draft,
    stand_in_draft,
    thaw,
)
from siteseek.parser.settings import LOST_SELECTOR, ParseSettings
from siteseek.parser.store import expect_reparse, put_pages, remove_pages

log = logging.getLogger("siteseek.parser")

BATCH_ROWS = 200
BATCH_BYTES = 2 << 20  # compressed
MAX_EARLY_DRAFTS = 2000


class ToParse(NamedTuple):
    url_id: int
    ticket: int
    url: str
    host: str
    body_id: int | None
    site: str | None
    body_hash: str
    content_type: str
    blob: bytes | None  # the compressed body, if it was kept


class ToFinish(NamedTuple):
    url_id: int
    ticket: int
    url: str
    host: str
    site: str | None
    is_imported_text: bool  # such a page has no body, and needs none
    headers: str | None
    first_fetched_at: str | None
    series: str | None
    link_text: str
    found_on: str
    blob: bytes | None  # the draft
    entry: str | None  # JSON: the title, summary and date that stand in for a page that cannot be fetched


Row = TypeVar("Row", ToParse, ToFinish)


@dataclass
class ParseStage:
    db: Database
    run_id: int
    settings: ParseSettings
    workers: Workers
    records_only: Collection[str] = ()  # names of sites
    time_zone: str = ""
    watched_alone: Collection[str] = ()  # names of the sites that follow no links
    keeps_drafts: bool = False  # for upkeep of a file whose rules are unknown: bodies wait, and no draft is made
    _troubles: Counter[str] = field(default_factory=Counter)
    _examples: dict[str, str] = field(default_factory=dict)
    _early: dict[tuple[str, str], Draft | Failed] = field(default_factory=dict)  # by URL and the body's hash

    def tree_reader(self, site_name: str) -> Callable[..., Draft] | None:
        """A function with which the crawl drafts a page from its own tree, saving a second parse.

        None when too many such drafts are waiting.
        """
        has_room = len(self._early) < MAX_EARLY_DRAFTS
        return partial(draft_tree, self.settings, site_name in self.records_only) if has_room else None

    def take(self, url: str, body_hash: str, draft: Draft | Failed) -> None:
        self._early[url, body_hash] = draft

    def update(self, keep_going: Callable[[], bool]) -> None:
        """Process both queues. Once `keep_going` returns False, the rest waits for the next call."""
        self.make_drafts(keep_going)
        if keep_going():
            self._learn_templates()
            with self.db.write() as connection:
                renamed = note_links(connection)
                expect_reparse(connection, "internal", renamed)
                queues.enqueue(connection, "page_queue", renamed)
            self._finish_pages(keep_going)

    def conclude(self) -> None:
        """Log the run's warnings and clean up. Call this when no more bodies will come."""
        for trouble, count in self._troubles.most_common(10):
            log.warning("%s on %s, such as %s.", trouble, counted(count, "page"), self._examples[trouble])
        self._troubles.clear()
        with self.db.write() as connection:
            connection.execute(
                """DELETE FROM reparsing WHERE url_id NOT IN (SELECT url_id FROM parse_queue)
                   AND url_id NOT IN (SELECT url_id FROM page_queue)"""
            )
            if self.records_only:
                _drop_bodies(connection, self.records_only)

    def make_drafts(self, keep_going: Callable[[], bool]) -> None:
        if self.keeps_drafts:
            return
        self.notice_new_rules()
        batches = self._batches(
            ToParse,
            """SELECT url_id, ticket, url, host, body_id, sites.name, hash, content_type, content
               FROM parse_queue JOIN urls ON urls.id = url_id
               LEFT JOIN sites ON sites.id = site_id LEFT JOIN bodies ON bodies.id = body_id""",
            keep_going,
        )
        for results in self.workers.map_each(make_draft, batches, self._source_of):
            self._store_drafts(results)
            if not keep_going():
                break

    def _source_of(self, row: ToParse) -> Source | None:
        if not row.blob or (row.url, row.body_hash) in self._early:
            return None
        source = Source(row.url, row.blob, row.content_type, self.settings, row.site in self.records_only)
        if row.body_id and document_type(row.content_type) in ("pdf", "zip"):
            with self.db.read() as connection:
                return source._replace(scans=scans.texts_of(connection, row.body_id))
        return source

    def notice_new_rules(self) -> bool:
        """Queue every page if the settings or the parser have changed. Returns whether a reparse is under way."""
        with self.db.write() as connection:
            if outdated := pending.outdated_marks(connection, self.settings, self.records_only, self.time_zone):
                expect_reparse(connection, "internal" if pending.VERSION_MARK in outdated else "rules")
                for name, value in outdated.items():
                    write_mark(connection, name, value)
                connection.execute("INSERT OR IGNORE INTO parse_queue (url_id) SELECT url_id FROM drafts")
            return bool(connection.execute("SELECT 1 FROM reparsing").fetchone())

    def _batches(self, kind: type[Row], select: str, keep_going: Callable[[], bool]) -> Iterator[list[Row]]:
        last_id = 0
        while keep_going():
            rows, size = [], 0
            with self.db.read() as connection:
                cursor = connection.execute(f"{select} WHERE url_id > ? ORDER BY url_id LIMIT {BATCH_ROWS}", (last_id,))
                while size < BATCH_BYTES and (row := cursor.fetchone()):
                    rows.append(kind(*row))
                    size += len(rows[-1].blob or b"")
                cursor.close()
            if not rows:
                return
            last_id = rows[-1].url_id
            yield rows

    def _store_drafts(self, results: list[tuple[ToParse, Draft | Failed | None]]) -> None:
        stored, failed, records, replaced, served = [], [], [], [], []
        for row, result in results:
            draft = result or self._early.pop((row.url, row.body_hash), None)
            place = (row.url_id, row.body_id, row.host, template.text_hash(row.url))
            if isinstance(draft, Draft) and draft.unread_scans and self._defers_to_ocr(row, draft):
                failed.append((*place, scans.UNREAD))
                served.append(row)
                continue
            if isinstance(draft, Draft) and (selector := self._lost_selector(row, draft)):
                failed.append((*place, f"{LOST_SELECTOR} {selector}"))
                self._count_troubles(row.url, [f'The last text was kept, since "{selector}" matched no text'])
                served.append(row)
                continue
            if isinstance(draft, Failed):
                failed.append((*place, draft.reason))
                again = ", and the next run tries again" if draft.is_transient else ""
                self._count_troubles(row.url, [f"The last text was kept{again}, since {draft.reason},"])
            elif draft:
                misses = json.dumps(draft.misses, ensure_ascii=False) if draft.misses else None
                stored.append(
                    (
                        *place,
                        draft.error,
                        misses,
                        draft.block_hashes,
                        draft.page,
                        draft.kind,
                        draft.published,
                        draft.series,
                        draft.part,
                    )
                )
                records += [(row.url_id, position, *record) for position, record in enumerate(draft.records)]
                self._count_troubles(row.url, _troubles_of(row.url, draft))
            # A body that was not kept cannot be parsed again: what was made of it stays.
            if isinstance(draft, Draft) or not row.body_id:
                replaced.append(row.url_id)
            if not (isinstance(draft, Failed) and draft.is_transient):
                served.append(row)
        with self.db.write() as connection:
            other_parts = _other_parts(connection, replaced)
            for table in ("drafts", "records"):
                connection.execute(
                    f"DELETE FROM {table} WHERE url_id IN (SELECT value FROM json_each(?))", (json.dumps(replaced),)
                )
            into = "INSERT INTO drafts (url_id, body_id, host, sample_key, error"
            insert_rows(
                connection, f"{into}, misses, block_hashes, page, kind, published, series, part) VALUES {{}}", stored
            )
            insert_rows(
                connection,
                f"{into}) VALUES {{}} ON CONFLICT DO UPDATE SET body_id = excluded.body_id, error = excluded.error",
                failed,
            )
            insert_rows(connection, "INSERT INTO records (url_id, position, name, data) VALUES {}", records)
            queues.enqueue(connection, "page_queue", {*replaced, *other_parts, *_other_parts(connection, replaced)})
            queues.served(connection, "parse_queue", _tickets(served))

    def _defers_to_ocr(self, row: ToParse, draft: Draft) -> bool:
        """Record the scanned pages, and return whether the file keeps its last text until OCR has read them."""
        assert row.body_id
        with self.db.write() as connection:
            scans.note(connection, row.body_id, draft.unread_scans)
            has_text = column(connection, "SELECT 1 FROM drafts WHERE url_id = ? AND page IS NOT NULL", (row.url_id,))
            return bool(has_text) and scans.is_waiting(connection, row.body_id) and scans.has_ocr()

    def _lost_selector(self, row: ToParse, draft: Draft) -> str:
        """The content selector that matched a watched page's last body but not this one, or an empty string.

        Falling back on the whole page would be reported as an edit.
        """
        missed = [miss for miss in draft.misses if miss.startswith("content: ")]
        if not missed or row.site not in self.watched_alone:
            return ""
        with self.db.read() as connection:
            earlier = column(
                connection,
                """SELECT coalesce(misses, '[]') FROM drafts
                   WHERE url_id = ? AND page IS NOT NULL AND (error IS NOT NULL OR body_id IS NOT ?)""",
                (row.url_id, row.body_id),
            )
        lost = (miss for misses in earlier for miss in missed if miss not in json.loads(misses))
        return next(lost, "").removeprefix("content: ")

    def _count_troubles(self, url: str, troubles: list[str]) -> None:
        self._troubles.update(troubles)
        self._examples = dict.fromkeys(troubles, url) | self._examples

    def _learn_templates(self) -> None:
        with self.db.read() as connection:
            hosts = connection.execute("SELECT DISTINCT host FROM page_queue CROSS JOIN urls ON id = url_id").fetchall()
        for (host,) in hosts:
            with self.db.write() as connection:
                _learn_template(connection, host)

    def _finish_pages(self, keep_going: Callable[[], bool]) -> None:
        template_of = lru_cache(1000)(partial(_template_of, self.db))
        batches = self._batches(
            ToFinish,
            """SELECT url_id, ticket, url, urls.host, (SELECT name FROM sites WHERE id = urls.site_id),
                      state = 'imported' AND urls.body_id IS NULL, headers,
                      first_fetched_at, series, coalesce(link_text, ''), coalesce(found_on, ''), page,
                      (SELECT json_array(title, summary, published) FROM entries
                       WHERE entries.url_id = urls.id AND stands_in ORDER BY entries.id)
               FROM page_queue JOIN urls ON urls.id = url_id
               LEFT JOIN drafts USING (url_id) LEFT JOIN attachments USING (url_id)""",
            keep_going,
        )

        def task_of(rows: list[ToFinish]) -> list[Unfinished]:
            return [
                Unfinished(
                    *(row.url_id, row.url, row.host, row.headers, row.first_fetched_at, parts),
                    *(row.link_text, row.found_on, template_of(row.host), self.time_zone),
                    is_watched_alone=row.site in self.watched_alone,
                )
                for row in rows
                if (parts := self._parts_of(row))
            ]

        for rows, pages in self.workers.map(finish_drafts, batches, task_of):
            gone = {row.url_id for row in rows if not row.is_imported_text} - {page.id for page in pages}
            alone = {row.url_id for row in rows if row.site in self.watched_alone}
            with self.db.write() as connection:
                put_pages(connection, self.run_id, pages, watched_alone=alone)
                remove_pages(connection, self.run_id, gone)
                queues.served(connection, "page_queue", _tickets(rows))

    def _parts_of(self, row: ToFinish) -> list[bytes]:
        """The drafts that make up the row's page. An article's later pages have none, as they join its first."""
        if not row.series:
            return [row.blob] if row.blob else [stand_in_draft(*json.loads(row.entry))] if row.entry else []
        with self.db.read() as connection:
            parts = connection.execute(
                "SELECT url_id, page FROM drafts JOIN urls ON id = url_id WHERE series = ? ORDER BY part, url",
                (row.series,),
            ).fetchall()
        return [page for _, page in parts] if parts[0][0] == row.url_id else []


def _other_parts(connection: sqlite3.Connection, url_ids: list[int]) -> list[int]:
    """The ids of all parts of the multi-page articles that these URLs belong to."""
    return column(
        connection,
        """SELECT other.url_id FROM json_each(?) CROSS JOIN drafts ON drafts.url_id = value
           JOIN drafts AS other ON other.series = drafts.series""",
        (json.dumps(url_ids),),
    )


def _troubles_of(url: str, draft: Draft) -> list[str]:
    troubles = [f'The rule "{selector}" matched nothing' for selector in draft.misses]
    if draft.error and not (draft.page or draft.unread_scans):
        log.info("%s cannot be read: %s", url, draft.error)
        troubles.append("No text could be read (`siteseek why URL` has the cause)")
    return troubles


def _tickets(rows: list[Row]) -> list[Ticket]:
    return [(row.url_id, row.ticket) for row in rows]


def _template_of(db: Database, host: str) -> frozenset[str]:
    with db.read() as connection:
        return frozenset(
            row[0] for row in connection.execute("SELECT text FROM template_blocks WHERE host = ?", (host,))
        )


def _learn_template(connection: sqlite3.Connection, host: str) -> None:
    """Store the host's template, and queue just the pages that a change in it touches."""
    sample = connection.execute(
        """SELECT url_id, block_hashes FROM drafts WHERE host = ? AND block_hashes IS NOT NULL
           ORDER BY sample_key LIMIT ?""",
        (host, template.SAMPLE_PAGES),
    ).fetchall()
    new = template.repeated_hashes(hashes for _, hashes in sample)
    old = {row[0] for row in connection.execute("SELECT hash FROM template_blocks WHERE host = ?", (host,))}
    if new == old:
        return
    connection.executemany("DELETE FROM template_blocks WHERE host = ? AND hash = ?", [(host, h) for h in old - new])
    unnamed = new - old
    for url_id, hashes in sample:
        if not unnamed.isdisjoint(template.hashes_in(hashes)):
            (frozen,) = connection.execute("SELECT page FROM drafts WHERE url_id = ?", (url_id,)).fetchone()
            texts = {template.text_hash(key): key for key in map(template.key_of, thaw(frozen).blocks)}
            found = [(host, block_hash, texts[block_hash]) for block_hash in unnamed & texts.keys()]
            connection.executemany("INSERT INTO template_blocks (host, hash, text) VALUES (?, ?, ?)", found)
            unnamed -= texts.keys()
    moved = new ^ old
    others = connection.execute(
        """SELECT url_id, block_hashes FROM drafts WHERE host = ? AND block_hashes IS NOT NULL
           AND url_id NOT IN (SELECT url_id FROM page_queue)""",
        (host,),
    )
    touched = [url_id for url_id, hashes in others if not moved.isdisjoint(template.hashes_in(hashes))]
    expect_reparse(connection, "internal", touched)
    queues.enqueue(connection, "page_queue", touched)


def _drop_bodies(connection: sqlite3.Connection, site_names: Collection[str]) -> None:
    connection.execute(
        """WITH chosen AS (SELECT id FROM sites WHERE name IN (SELECT value FROM json_each(?)))
           UPDATE bodies SET content = NULL
           WHERE content IS NOT NULL AND id IN (SELECT body_id FROM urls WHERE site_id IN chosen)
             AND NOT EXISTS (SELECT 1 FROM urls WHERE body_id = bodies.id AND (
                 coalesce(site_id, 0) NOT IN chosen OR urls.id IN (SELECT url_id FROM parse_queue)))""",
        (json.dumps(list(site_names)),),
    )
