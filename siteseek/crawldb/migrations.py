"""The steps that bring a file to the current format. A released step never changes; a new one follows it.

Each step is one transaction, together with its version number, so a kill leaves the format before it or after it.
"""

from __future__ import annotations

import sqlite3

import sqlite_utils
from sqlite_utils.migrations import Migrations

from siteseek.crawldb.format import APPLICATION_ID, schema_scripts

migrations = Migrations("siteseek")


@migrations()
def format_1(db: sqlite_utils.Database) -> None:
    db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    _apply_schema(db, 1)


@migrations()
def format_2(db: sqlite_utils.Database) -> None:
    _apply_schema(db, 2)


def _apply_schema(db: sqlite_utils.Database, version: int) -> None:
    for script in schema_scripts(version):
        db.executescript(script)
    db.execute(f"PRAGMA user_version = {version}")


def migrate(connection: sqlite3.Connection) -> None:
    """The caller holds the job lock."""
    migrations.apply(sqlite_utils.Database(connection, execute_plugins=False))
