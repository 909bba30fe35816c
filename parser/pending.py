"""Whether the pages are behind their bodies or the rules. This loads no parser, since many runs fetch nothing new."""

from __future__ import annotations

import sqlite3
from collections.abc import Collection

from siteseek.crawldb.marks import digest_of, read_mark
from siteseek.parser.settings import RULES_VERSION, ParseSettings

VERSION_MARK = "parser_version"
RULES_MARK = "parse_rules"


def outdated_marks(
    connection: sqlite3.Connection, settings: ParseSettings, records_only: Collection[str], time_zone: str
) -> dict[str, str]:
    """The marks that differ from this parser and these rules, with their new values."""
    wanted = {VERSION_MARK: str(RULES_VERSION), RULES_MARK: digest_of(settings, sorted(records_only), time_zone)}
    return {name: value for name, value in wanted.items() if read_mark(connection, name) != value}


def has_queued(connection: sqlite3.Connection) -> bool:
    """A new link counts, since it may give a document its title."""
    found = connection.execute(
        """SELECT 1 FROM parse_queue UNION ALL SELECT 1 FROM page_queue UNION ALL SELECT 1 FROM link_queue
           UNION ALL SELECT 1 FROM reparsing"""
    )
    return bool(found.fetchone())


def has_unread_scans(connection: sqlite3.Connection) -> bool:
    return bool(connection.execute("SELECT 1 FROM scans WHERE text IS NULL AND error IS NULL").fetchone())
