"""The steps that bring a file to the current format. A released step never changes; a new one follows it."""

from __future__ import annotations

import sqlite3
from importlib.resources import files

import sqlite_utils
from sqlite_utils.migrations import Migrations

from siteseek.crawldb.format import APPLICATION_ID

migrations = Migrations("siteseek")


@migrations()
def format_1(db: sqlite_utils.Database) -> None:
    for part in ("crawl", "pages", "queues", "index", "views"):
        db.executescript(files("siteseek.crawldb").joinpath(f"schema/1_{part}.sql").read_text(encoding="utf-8"))
    db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    db.execute("PRAGMA user_version = 1")


def migrate(connection: sqlite3.Connection) -> None:
    migrations.apply(sqlite_utils.Database(connection, execute_plugins=False))
