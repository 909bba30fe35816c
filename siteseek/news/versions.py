"""The versions of a page before and after a change."""

from __future__ import annotations

import json
import sqlite3
from typing import NamedTuple

from siteseek.diffs import unified


class Version(NamedTuple):
    title: str
    text: str

    @property
    def lines(self) -> list[str]:
        """The title, and then each paragraph."""
        return [self.title, *self.text.split("\n")]


class Facts(NamedTuple):
    kind: str = "page"
    language: str = ""
    published: str | None = None


# A row of `changes` holds the version that it replaced. The version that it made is the next change's old
# version, or else the current page. If a reparse has replaced that since, the row holds it as `new_text`.
_VERSION_MADE = """
    SELECT new_title, new_text FROM changes WHERE url_id = ?1 AND run_id = ?2
      AND (new_text IS NOT NULL OR change = 'removed')
    UNION ALL
    SELECT * FROM (SELECT old_title, old_text FROM changes WHERE url_id = ?1 AND run_id > ?2 ORDER BY run_id LIMIT 1)
    UNION ALL SELECT title, text FROM pages WHERE id = ?1"""


def version_replaced(connection: sqlite3.Connection, url_id: int, run_id: int) -> Version | None:
    select = "SELECT old_title, old_text FROM changes WHERE url_id = ? AND run_id = ?"
    return _version(connection.execute(select, (url_id, run_id)).fetchone())


def version_made(connection: sqlite3.Connection, url_id: int, run_id: int) -> Version | None:
    return _version(connection.execute(_VERSION_MADE, (url_id, run_id)).fetchone())


def last_version(connection: sqlite3.Connection, url_id: int) -> Version | None:
    """The current version of a page, or its last one if it was removed."""
    select = """SELECT title, text FROM pages WHERE id = ?1 UNION ALL SELECT * FROM (
                    SELECT old_title, old_text FROM changes WHERE url_id = ?1 ORDER BY run_id DESC LIMIT 1)"""
    return _version(connection.execute(select, (url_id,)).fetchone())


def last_facts(connection: sqlite3.Connection, url_id: int) -> Facts:
    select = """SELECT kind, language, published FROM pages WHERE id = ?1 UNION ALL SELECT * FROM (
                    SELECT old_kind, old_language, old_published FROM changes
                    WHERE url_id = ?1 AND old_kind IS NOT NULL ORDER BY run_id DESC LIMIT 1)"""
    return Facts(*connection.execute(select, (url_id,)).fetchone() or ())


def diff_of(connection: sqlite3.Connection, url_id: int, run_id: int) -> str:
    """A unified diff with the title as its first line. If a line's linked document changed, its URL is appended."""
    select = "SELECT old_files, new_files, moved_lines FROM changes WHERE url_id = ? AND run_id = ?"
    old_files, new_files, moved = connection.execute(select, (url_id, run_id)).fetchone() or (None, None, None)
    old, new = version_replaced(connection, url_id, run_id), version_made(connection, url_id, run_id)
    return unified(_lines(old, old_files, moved), _lines(new, new_files, moved))


def _lines(version: Version | None, files: str | None, moved: str | None) -> list[str]:
    notes, lines = json.loads(files or "{}"), version.lines if version else []
    noted = [f"{line} {notes[str(n)]}" if str(n) in notes else line for n, line in enumerate(lines)]
    left_out = set(moved.split("\n")) if moved else set()
    noted[1:] = [line for line in noted[1:] if line not in left_out]
    return "\n".join(noted).strip("\n").splitlines()


def _version(row: tuple[str | None, str | None] | None) -> Version | None:
    return Version(row[0] or "", row[1]) if row and row[1] is not None else None
