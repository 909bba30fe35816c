"""Telling our files from others, and one format from the next."""

from __future__ import annotations

import sqlite3
from contextlib import closing
from pathlib import Path

from siteseek.crawldb.errors import SiteseekError
from siteseek.crawldb.rows import column

APPLICATION_ID = 0x5345454B  # "SEEK"
FORMAT_VERSION = 2


def stored_format(connection: sqlite3.Connection, path: Path) -> int:
    """The file's format version, 0 for a blank file. Refuses a file that this release must not touch."""
    application_id, version, tables = connection.execute(
        """SELECT application_id, user_version,
                  (SELECT count(*) FROM sqlite_schema WHERE tbl_name != '_sqlite_migrations')
           FROM pragma_application_id, pragma_user_version"""
    ).fetchone()
    if application_id != APPLICATION_ID and (application_id or version or tables):
        raise SiteseekError(f"{path} is another program's database; choose a different file with --db.")
    if version > FORMAT_VERSION:
        raise SiteseekError(
            f"{path} has format {version}, from a newer siteseek (this one reads up to {FORMAT_VERSION}); "
            "upgrade siteseek to open it."
        )
    return int(version)


def schema_scripts(version: int) -> list[str]:
    """The SQL that makes this format out of the one before it: the files schema/VERSION_*.sql, in order of name."""
    folder = Path(__file__).with_name("schema")
    return [path.read_text(encoding="utf-8") for path in sorted(folder.glob(f"{version}_*.sql"))]


def show_as_current(connection: sqlite3.Connection) -> None:
    """Let a reader query a file of an older format as if it had been migrated, without writing to it.

    Temporary objects shadow the file's own: a view gives a table its new columns, at their defaults, and a new
    table or view is made as it is defined. So a format may add things, but must not rename or drop any.
    """
    with closing(sqlite3.connect(":memory:")) as current:
        for version in range(1, FORMAT_VERSION + 1):
            current.executescript("".join(schema_scripts(version)))
        objects = (
            "SELECT type, name, sql FROM sqlite_schema WHERE type IN ('table', 'view') AND name != 'sqlite_sequence'"
        )
        for kind, name, sql in current.execute(objects).fetchall():
            stored = column(connection, "SELECT name FROM pragma_table_info(?, 'main')", (name,))
            wanted = current.execute("SELECT name, dflt_value FROM pragma_table_info(?)", (name,)).fetchall()
            if len(stored) >= len(wanted):
                continue
            if kind == "table" and stored:
                columns = [one if one in stored else f"{default or 'NULL'} AS {one}" for one, default in wanted]
                sql = f"CREATE VIEW {name} AS SELECT {', '.join(columns)} FROM main.{name}"
            connection.execute(sql.replace("CREATE", "CREATE TEMP", 1))
