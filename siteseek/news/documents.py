"""Edits that leave the text unchanged: a link that now leads to another document, or a file replaced at its URL."""

from __future__ import annotations

import json
import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import urlsplit

from rapidfuzz.distance import Indel

from siteseek.crawldb.rows import column
from siteseek.crawldb.wording import size
from siteseek.crawler.urls import absolute, without_tracking
from siteseek.news.versions import Version, last_version, version_replaced
from siteseek.parser.store import PageRow
from siteseek.remembered import parse_settings

SAME_SIZE_SHARE = 0.02  # a regenerated file with the same text differs little in size

_FILE_NAME = re.compile(
    r"\.(?:pdf|docx?|xlsx?|pptx?|od[tsp]|rtf|wps|et|dps|ofd|epub|csv|tsv|zip|rar|7z|gz|tgz|xz)$", re.IGNORECASE
)
# The links that a page has lost or gained. A link that was removed and added back is left out.
_EDITED_LINKS = """
    SELECT old_text IS NULL, from_id, to_id, url, coalesce(old_text, links.text),
           to_id IN (SELECT url_id FROM attachments)
    FROM link_edits LEFT JOIN links USING (from_id, to_id) CROSS JOIN urls ON urls.id = to_id
    WHERE (old_text IS NULL) != (links.text IS NULL) AND (SELECT kind FROM pages WHERE id = from_id) != 'list'
      AND (SELECT latest_body_id IS body_id FROM urls WHERE id = from_id)"""


class _Link(NamedTuple):
    is_gained: bool
    from_id: int
    to_id: int
    url: str
    text: str  # the distinct link texts, one to a line
    is_attachment: bool

    @property
    def is_to_document(self) -> bool:
        return bool(self.is_attachment or _FILE_NAME.search(urlsplit(self.url).path))


def note_relinked(connection: sqlite3.Connection, run_id: int) -> None:
    edits = defaultdict(list)
    for link in map(_Link._make, connection.execute(_EDITED_LINKS)):
        if link.is_to_document:
            edits[link.from_id].append(link)
    for page_id, links in edits.items():
        lost, gained = [one for one in links if not one.is_gained], [one for one in links if one.is_gained]
        if lost and gained:
            _note_page(connection, run_id, page_id, lost, gained)


def _note_page(
    connection: sqlite3.Connection, run_id: int, page_id: int, lost: list[_Link], gained: list[_Link]
) -> None:
    new = last_version(connection, page_id)
    assert new
    old, places = version_replaced(connection, page_id, run_id) or new, _lines_by_link(connection, page_id)
    unused = [link for link in gained if link.url in places]
    old_files: dict[int, list[str]] = defaultdict(list)
    new_files: dict[int, list[str]] = defaultdict(list)
    for before in lost:
        for after, old_line in _successors(before, unused, places, old, new):
            unused.remove(after)
            if not _is_same_file(connection, before, after):
                old_files[old_line].append(before.url)
                new_files[places[after.url]].append(after.url)
            break
    if new_files:
        old_notes, new_notes = (
            {line: " ".join(f"<{url}>" for url in urls) for line, urls in files.items()}
            for files in (old_files, new_files)
        )
        _note_edit(connection, run_id, page_id, old, old_notes, new_notes)


def _successors(
    before: _Link, links: list[_Link], places: dict[str, int], old: Version, new: Version
) -> Iterator[tuple[_Link, int]]:
    """The new links that may replace `before`, likeliest first, each with the number of its line in `old`."""
    old_lines, new_lines, words = old.lines, new.lines, max(before.text.split("\n"), key=len)
    links = sorted(links, key=lambda link: Indel.normalized_distance(before.url, link.url))
    edited = [n for n, line in enumerate(old_lines) if n and words and words in line and line not in new_lines]
    for link in links:  # in a paragraph that was edited as well
        if edited and new_lines[places[link.url]] not in old_lines:
            yield link, min(edited, key=lambda n: Indel.distance(old_lines[n], new_lines[places[link.url]]))
    for link in links:
        at = places[link.url]
        if link.text == before.text and (same := [n for n, line in enumerate(old_lines) if line == new_lines[at]]):
            yield link, min(same, key=lambda n: abs(n - at))


def _lines_by_link(connection: sqlite3.Connection, page_id: int) -> dict[str, int]:
    """Map each URL that the main text links to, to the number of the first of `Version.lines` that has the link."""
    from siteseek.parser.stored_blocks import StoredBlocks  # it loads the whole parser

    row = PageRow(
        *connection.execute(f"SELECT {', '.join(PageRow._fields)} FROM pages WHERE id = ?", (page_id,)).fetchone()
    )
    places: dict[str, int] = {}
    line = 1
    for block in StoredBlocks(connection, parse_settings(connection)).page(row).main_blocks:
        for passage in block.markup.passages if block.markup else ():
            for run in passage.runs:
                if run.style.link and (url := absolute(row.url, run.style.link)):
                    places.setdefault(without_tracking(url), line)
        line += block.text.count("\n") + 1
    return places


def _is_same_file(connection: sqlite3.Connection, before: _Link, after: _Link) -> bool:
    """Whether two links lead to the same document.

    If both files were fetched, their texts or bytes decide. Otherwise the same file name with another query string
    counts as the same file, since the query is usually a cache-busting or access token.
    """
    old, new = (last_version(connection, link.to_id) for link in (before, after))
    if old and new and old.text and new.text:
        return old.text == new.text
    select = "SELECT body_id FROM fetches WHERE url_id = ? AND body_id IS NOT NULL ORDER BY id DESC LIMIT 1"
    old_body, new_body = (column(connection, select, (link.to_id,)) for link in (before, after))
    if old_body and new_body:
        return old_body == new_body
    old_path, new_path = (link.url.partition("?")[0].partition("://")[2] for link in (before, after))
    return old_path == new_path and bool(_FILE_NAME.search(new_path))


def note_replaced(connection: sqlite3.Connection, run_id: int) -> None:
    """Record an edit for each file whose bytes changed but whose text did not, such as a scan or a drawing."""
    files = connection.execute(
        """SELECT url_id, old.hash, old.size, new.hash, new.size,
                  coalesce(pages.title, (SELECT max(text) FROM links WHERE to_id = url_id AND kind = 'link'), ''),
                  coalesce(pages.text, '')
           FROM replaced_files AS old CROSS JOIN urls ON urls.id = url_id JOIN bodies AS new ON new.id = body_id
           LEFT JOIN pages ON pages.id = url_id
           WHERE old.hash != new.hash
             AND NOT EXISTS (SELECT 1 FROM changes WHERE url_id = old.url_id AND verdict IS NULL)"""
    )
    for url_id, old_hash, old_size, new_hash, new_size, title, text in files.fetchall():
        if not text or abs(new_size - old_size) > SAME_SIZE_SHARE * old_size:
            old, new = (
                {0: f"<{size(n)}, checksum {digest[:8]}>"} for n, digest in ((old_size, old_hash), (new_size, new_hash))
            )
            _note_edit(connection, run_id, url_id, Version(title, text), old, new)


def _note_edit(
    connection: sqlite3.Connection,
    run_id: int,
    url_id: int,
    version: Version,
    old_files: dict[int, str],
    new_files: dict[int, str],
) -> None:
    """Record which files differ. If the run left the text unchanged, `version` is stored as both old and new."""
    connection.execute(
        """INSERT INTO changes (run_id, url_id, change, old_title, old_text, new_title, new_text, old_files, new_files)
           VALUES (?1, ?2, 'changed', ?3, ?4, ?3, ?4, ?5, ?6)
           ON CONFLICT DO UPDATE SET old_files = ?5, new_files = ?6 WHERE change = 'changed'""",
        (run_id, url_id, *version, json.dumps(old_files), json.dumps(new_files)),
    )
