"""Making drafts, pages and postings again from the stored bodies."""

from __future__ import annotations

import json
import logging
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from siteseek.config import Project
from siteseek.crawldb import url_table
from siteseek.crawldb.connections import Database, reading
from siteseek.crawldb.control import Control, Tally
from siteseek.crawldb.errors import SiteseekError
from siteseek.crawldb.lock import job_lock
from siteseek.crawldb.rows import column
from siteseek.indexer.stage import rebuild_index
from siteseek.jobs.job import Summary, open_job
from siteseek.jobs.processing import Processing
from siteseek.parser.store import expect_reparse
from siteseek.upkeep.checking import damaged_bodies, damaged_texts, file_problems

log = logging.getLogger("siteseek")

# Tables that a rebuild fills, or that it can do without.
_DERIVED = ("segments", "deletions", "postings", "template_blocks")
_EXPENDABLE = ("log", "fetches", "changes", "frontier", "robots", "drafts", "marks", "link_edits")


def repair(project: Project, *, control: Control | None = None, tally: Tally | None = None) -> Summary:
    with job_lock(project.db):
        with reading(project.db) as connection:
            is_damaged = bool(file_problems(connection))
        if is_damaged:
            _salvage(project.db)
    with open_job(project, "repair", control=control, tally=tally) as job:
        with job.db.write() as connection:
            _drop_dangling_rows(connection)
            _mend_texts(connection)
            if lost := _drop_damaged_bodies(connection):
                log.warning("Bodies that are lost, and that the next run or import will bring again: %s.", lost)
            connection.execute(
                """INSERT OR IGNORE INTO parse_queue (url_id)
                   SELECT id FROM urls WHERE body_id IS NOT NULL OR id IN (SELECT id FROM pages)
                                          OR id IN (SELECT url_id FROM drafts)"""
            )
            connection.execute("DELETE FROM template_blocks")
            expect_reparse(connection, "internal")
        rebuild_index(job.db)
        processing = Processing(job)
        processing.parse()
        processing.index()
    return job.summary


def _drop_dangling_rows(connection: sqlite3.Connection) -> None:
    """Fix broken foreign keys, as deleting rows by hand leaves them. A nullable key is cleared, and other rows go."""
    while keys := connection.execute(
        """SELECT DISTINCT bad."table", "from", parent, "to", "notnull" OR pk
           FROM pragma_foreign_key_check AS bad
           JOIN pragma_foreign_key_list(bad."table") AS key ON key.id = fkid
           JOIN pragma_table_info(bad."table") ON name = "from" """
    ).fetchall():
        for table, key, parent, parent_key, is_required in keys:
            action = f'DELETE FROM "{table}"' if is_required else f'UPDATE "{table}" SET "{key}" = NULL'
            connection.execute(f'{action} WHERE "{key}" NOT IN (SELECT "{parent_key or "rowid"}" FROM "{parent}")')


def _drop_damaged_bodies(connection: sqlite3.Connection) -> int:
    """Drop damaged bodies but keep their pages. The URLs lose their validators, so the next fetch gets a body, not a
    304.
    """
    lost, among_lost = damaged_bodies(connection), "IN (SELECT value FROM json_each(?))"
    connection.execute(f"UPDATE bodies SET content = NULL WHERE id {among_lost}", (json.dumps(lost),))
    url_table.forget_validators(
        connection,
        f"state IN ('fetched', 'kept') AND (latest_body_id IS NULL OR latest_body_id {among_lost})",
        (json.dumps(lost),),
    )
    return len(lost)


def _mend_texts(connection: sqlite3.Connection) -> None:
    """Replace bytes that are not UTF-8 with U+FFFD, so that each row can be read and then rebuilt."""
    for table, name, row_id, raw in list(damaged_texts(connection)):
        connection.execute(f"UPDATE {table} SET {name} = ? WHERE rowid = ?", (raw.decode(errors="replace"), row_id))
        if table == "pages":
            for url in column(connection, "SELECT url FROM urls WHERE id = ? AND body_id IS NULL", (row_id,)):
                log.warning("The %s of %s is damaged, and has no stored body to come from; import it again.", name, url)


def _salvage(path: Path) -> None:
    """Copy the tables that cannot be rebuilt to a new file, and copy that over the old. If one is unreadable, raise."""
    with tempfile.TemporaryDirectory(dir=path.absolute().parent) as folder:
        fresh = Path(folder, "salvage.db")
        with closing(Database(fresh, create=True)) as db, reading(path) as old, db.write() as new:
            old.text_factory = lambda raw: raw.decode(errors="replace")
            _copy_tables(old, new, path)
        # SQLite's own copy takes the locks, so a reader sees the old file or the new.
        with closing(sqlite3.connect(fresh)) as new, closing(sqlite3.connect(path)) as damaged:
            new.backup(damaged)


def _copy_tables(old: sqlite3.Connection, new: sqlite3.Connection, path: Path) -> None:
    for table in column(
        new, r"SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE '%sqlite\_%' ESCAPE '\'"
    ):
        if table in _DERIVED or table.endswith("_queue"):
            continue
        try:
            names = column(new, "SELECT name FROM pragma_table_info(?)", (table,))
            rows = old.execute(f"SELECT {', '.join(names)} FROM {table} NOT INDEXED")
            insert = "REPLACE" if table == "marks" else "INSERT"  # a new file has marks of its own
            new.executemany(f"{insert} INTO {table} ({', '.join(names)}) VALUES ({', '.join('?' * len(names))})", rows)
        except sqlite3.DatabaseError as error:
            is_damage = getattr(error, "sqlite_errorcode", 0) & 0xFF not in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)
            if not is_damage:
                raise
            if table not in _EXPENDABLE and not (table == "pages" and _all_have_bodies(new)):
                raise SiteseekError(
                    f"Cannot repair {path}: its table {table} is damaged, and cannot be rebuilt; "
                    "restore a backup, or crawl into a new file."
                ) from error


def _all_have_bodies(connection: sqlite3.Connection) -> bool:
    """Whether every page can be rebuilt. One that was imported as text has no body to rebuild it from."""
    return not column(
        connection,
        """SELECT 1 FROM urls WHERE state = 'imported' AND body_id IS NULL
           AND id NOT IN (SELECT from_id FROM links) LIMIT 1""",
    )
