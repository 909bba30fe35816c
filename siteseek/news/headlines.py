"""New entries of a list that link to another site. They are never crawled, so each is recorded as a change itself."""

from __future__ import annotations

import sqlite3
from collections.abc import Set

from siteseek.crawldb.rows import column
from siteseek.news.verdicts import Verdict

# The share of its line that a headline's link text must have. A shorter link is a reference inside a sentence.
LEAST_SHARE = 0.3


def note_headlines(connection: sqlite3.Connection, run_id: int, known_url_id: int, archive: Set[int]) -> None:
    """An entry is new only if its URL is, so one that merely moves to the list's next page is not recorded."""
    links = connection.execute(
        """SELECT from_id, to_id, links.text FROM urls CROSS JOIN links ON to_id = urls.id
           CROSS JOIN pages ON pages.id = from_id
           WHERE urls.id > ? AND state = 'skipped' AND pages.kind = 'list' AND links.kind IN ('link', 'nofollow')
             AND urls.id NOT IN (SELECT id FROM pages) ORDER BY from_id, to_id""",
        (known_url_id,),
    )
    if not (new_links := [link for link in links if link[0] not in archive]):
        return
    # A link with the same text as one that the list dropped is the same entry, as when the URL holds a session id.
    dropped = column(connection, "SELECT old_text FROM link_edits WHERE old_text IS NOT NULL")
    known = {text for texts in dropped for text in texts.split("\n")}
    for list_id, url_id, texts in new_links:
        (main_text,) = column(connection, "SELECT text FROM pages WHERE id = ?", (list_id,))
        title = max(texts.split("\n"), key=len)
        line = next((one for one in main_text.split("\n") if title in one and len(title) > LEAST_SHARE * len(one)), "")
        if line and title not in known:
            connection.execute(
                """INSERT OR IGNORE INTO changes
                       (run_id, url_id, change, new_title, new_text, of_list, verdict, origin_id)
                   VALUES (?, ?, 'new', ?, ?, 1, ?, ?)""",
                (run_id, url_id, title, line, Verdict.HEADLINE, list_id),
            )
