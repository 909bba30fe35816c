"""The steps that bring a file to the current format. A released step never changes; a new one follows it.

Each step is one transaction, together with its version number, so a kill leaves the format before it or after it.
All knowledge of old formats lives here. Layouts and rules are spelled out, since the code that they came from moves on.
"""

from __future__ import annotations

import sqlite3
import struct

import sqlite_utils
from sqlite_utils.migrations import Migrations

from siteseek.crawldb.bodies import unpack
from siteseek.crawldb.format import APPLICATION_ID, schema_scripts, upgrade_listeners

migrations = Migrations("siteseek")


@migrations()
def format_1(db: sqlite_utils.Database) -> None:
    db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    _apply_schema(db, 1)


@migrations()
def format_2(db: sqlite_utils.Database) -> None:
    _apply_schema(db, 2)


@migrations()
def format_3(db: sqlite_utils.Database) -> None:
    """A file of format 2 may still hold what the first release wrote, which the second read in place."""
    _apply_schema(db, 3)
    _widen_text_facts(db)
    _fetch_shells_again(db)
    # The first release's digests cannot be compared. With none, the next crawl takes its settings to be unchanged.
    db.executescript("""
        UPDATE sites SET pass_open = 0, scope_rules = NULL, content_rules = NULL WHERE content_rules NOT LIKE '2:%';
        UPDATE sites SET scope_rules = substr(scope_rules, 3), content_rules = substr(content_rules, 3);
        UPDATE marks SET value = substr(value, 3) WHERE name = 'parse_rules' AND value LIKE '2:%';
        -- Each release's digest of the default parse settings, which show that a file needs no config.
        UPDATE marks SET value = '98841f55430c4af9' WHERE name = 'parse_rules' AND value = '073cef3a9f6ad92f';
        UPDATE marks SET name = 'index_stemmer', value = substr(value, 3) WHERE name = 'index_analysis';
        DELETE FROM marks WHERE name = 'vectors_model';
        -- The second release may have stored a rendered page empty, and opened none of its folds.
        UPDATE urls SET resources = NULL, revisit_at = NULL WHERE resources IS NOT NULL;
        -- More types of file are read now, and a 304 would keep them skipped, or stored under a wrong type.
        UPDATE urls SET etag = NULL, last_modified = NULL, revisit_at = NULL
        WHERE reason = 'file_type' OR id IN (SELECT url_id FROM drafts WHERE error LIKE '% file is corrupt%');
    """)


def _widen_text_facts(db: sqlite_utils.Database) -> None:
    """Until a page is indexed again, it is grouped by the keys that its release gave it."""
    for (segment_id,) in db.execute("SELECT id FROM segments WHERE kind = 'text'").fetchall():
        page_ids, facts = db.execute("SELECT page_ids, facts FROM segments WHERE id = ?", [segment_id]).fetchone()
        size, wide = len(facts) * 8 // len(page_ids), []
        for n, (page_id,) in enumerate(struct.iter_unpack("<q", page_ids)):
            old = facts[n * size : (n + 1) * size]
            # The first release had no language and no keys. A page's id in their place groups it with none.
            keys = old[45:] or struct.pack("<4x5q", page_id, page_id, 0, 1, page_id)
            # Every page gets the same fingerprint and title key, so that neither splits an existing group.
            wide.append(old[:20] + b"\xff" * 16 + old[36:45] + keys + bytes(10))
        db.execute("UPDATE segments SET facts = ? WHERE id = ?", [b"".join(wide), segment_id])


def _fetch_shells_again(db: sqlite_utils.Database) -> None:
    """The first release stored a page that needs scripts as its empty shell, which a 304 would keep for ever."""
    bodies = db.execute(
        """SELECT urls.id, content FROM sites JOIN urls ON site_id = sites.id JOIN bodies ON bodies.id = urls.body_id
           LEFT JOIN pages ON pages.id = urls.id
           WHERE content_rules NOT LIKE '2:%' AND coalesce(length(text), 0) < 500 AND content IS NOT NULL"""
    )
    for url_id in [url_id for url_id, content in bodies if b"<script" in unpack(content).lower()]:
        db.execute("UPDATE urls SET etag = NULL, last_modified = NULL, revisit_at = NULL WHERE id = ?", [url_id])


def _apply_schema(db: sqlite_utils.Database, version: int) -> None:
    for script in schema_scripts(version):
        db.executescript(script)
    db.execute(f"PRAGMA user_version = {version}")


def migrate(connection: sqlite3.Connection, name: str = "") -> None:
    """The caller holds the job lock. `name` is what to call the file in reports, and empty for a new one."""
    db = sqlite_utils.Database(connection, execute_plugins=False)
    steps = [step.name for step in migrations.pending(db)]
    for step, following in zip(steps, [*steps[1:], None], strict=False):
        for listener in upgrade_listeners if name else ():
            listener(f"Upgrading {name} to {step.replace('_', ' ')}. Nothing is lost if this is interrupted.")
        migrations.apply(db, stop_before=following)
