"""Giving each change its verdict. This waits until all pages are parsed and indexed, so moves and copies are known."""

from __future__ import annotations

import sqlite3
from collections.abc import Set

from siteseek.crawldb.marks import read_mark, write_mark
from siteseek.crawldb.rows import column
from siteseek.news.first_crawl import is_first_import, take_archive
from siteseek.news.headlines import note_headlines
from siteseek.news.late_entries import note_late_entries
from siteseek.news.verdicts import Unjudged, Verdict

URL_MARK = "judged_url_id"  # URLs with a higher id were first seen since the last judging
RUN_MARK = "judged_run_id"
_STILL_ON_THE_SITE = ("skipped", "noindex", "off_topic", "forgotten")


def judged_run_id(connection: sqlite3.Connection) -> int:
    """The id of the last run whose changes all have verdicts."""
    return int(read_mark(connection, RUN_MARK) or 0)


def judge_changes(connection: sqlite3.Connection, run_id: int) -> None:
    """Judge every change that has no verdict, whichever job made it, unless pages await parsing or indexing."""
    if column(
        connection,
        """SELECT 1 FROM page_queue UNION ALL SELECT 1 FROM index_queue
           UNION ALL SELECT 1 FROM parse_queue LEFT JOIN drafts USING (url_id) WHERE error IS NULL LIMIT 1""",
    ):
        return
    # Changes recorded here belong to the run that parsed the pages, even if a later `index` job judges them.
    (making_run_id,) = column(
        connection,
        "SELECT coalesce(max(id), ?) FROM runs WHERE id > ? AND command IN ('run', 'parse', 'import')",
        (run_id, judged_run_id(connection)),
    )
    if column(connection, "SELECT 1 FROM link_edits UNION ALL SELECT 1 FROM replaced_files LIMIT 1"):
        from siteseek.news.documents import note_relinked, note_replaced

        note_relinked(connection, making_run_id)
        note_replaced(connection, making_run_id)
    changes, known_url_id = _unjudged(connection), int(read_mark(connection, URL_MARK) or 0)
    new_ids = [one.url_id for one in changes if one.change == "new"]
    archive = take_archive(connection, known_url_id, judged_run_id(connection), new_ids)
    if changes := _judge_by_cause(connection, changes, archive):
        from siteseek.news.by_text import judge_by_text  # it loads a part of the parser

        judge_by_text(connection, changes)
    note_late_entries(connection, judged_run_id(connection))
    note_headlines(connection, making_run_id, known_url_id, archive)
    # The links of a held page are compared once its new text takes effect.
    connection.execute(
        "DELETE FROM link_edits WHERE from_id NOT IN (SELECT id FROM urls WHERE latest_body_id IS NOT body_id)"
    )
    connection.execute("DELETE FROM replaced_files")
    write_mark(connection, URL_MARK, str(*column(connection, "SELECT coalesce(max(id), 0) FROM urls")))
    write_mark(connection, RUN_MARK, str(run_id))


def _unjudged(connection: sqlite3.Connection) -> list[Unjudged]:
    # An entry of a watched feed is reported even if it looks like a list, as a round-up of links does.
    connection.execute(
        """UPDATE changes SET of_list = 0 WHERE verdict IS NULL AND of_list AND EXISTS (
               SELECT 1 FROM entries CROSS JOIN urls ON urls.id = entries.url_id
               CROSS JOIN urls AS feed ON feed.id = urls.via_id
               WHERE entries.url_id = changes.url_id AND kind = 'entry' AND feed.state = 'listing')"""
    )
    # A page whose entries the user follows counts as a list, whatever kind the parser gave it.
    connection.execute(
        """UPDATE changes SET of_list = 1 WHERE verdict IS NULL AND url_id IN (
               SELECT url_id FROM entries WHERE kind = 'list_page'
               UNION SELECT seed.id FROM entries CROSS JOIN urls ON urls.id = url_id
               CROSS JOIN urls AS seed ON seed.id = urls.via_id
               WHERE kind IN ('entry', 'outside') AND seed.depth = 0 AND seed.site_id = entries.site_id)"""
    )
    select = """
        SELECT run_id, url_id, change, of_list, by_rules, new_files IS NOT NULL, state,
               change = 'changed' AND url_id IN (SELECT url_id FROM entries)
               AND first_fetched_at >= (SELECT min(started_at) FROM runs WHERE id > ?1)
               AND NOT EXISTS (SELECT 1 FROM fetches WHERE url_id = urls.id AND run_id <= ?1 AND body_id IS NOT NULL),
               state = 'unreached' AND EXISTS (
                   WITH RECURSIVE path (id) AS (
                       SELECT urls.via_id
                       UNION SELECT via.via_id FROM path JOIN urls AS via USING (id) WHERE via.reach = 'lost')
                   SELECT 1 FROM path JOIN urls AS via USING (id) WHERE via.reach = 'left_out')
        FROM changes CROSS JOIN urls ON id = url_id WHERE verdict IS NULL ORDER BY run_id"""
    return list(map(Unjudged._make, connection.execute(select, (judged_run_id(connection),))))


def _judge_by_cause(connection: sqlite3.Connection, changes: list[Unjudged], archive: Set[int]) -> list[Unjudged]:
    """Store the verdicts that need no comparison of texts, and return the remaining changes."""
    imports = {one.run_id for one in changes if one.state == "imported"}
    first_imports = {run_id for run_id in imports if is_first_import(connection, run_id)}
    decided, rest = [], []
    for one in changes:
        is_archive = one.run_id in first_imports if one.state == "imported" else one.url_id in archive
        if verdict := _verdict_by_cause(one, is_archive):
            decided.append((verdict, one.run_id, one.url_id))
        else:
            rest.append(one)
    connection.executemany(
        "UPDATE changes SET verdict = ?, old_side_text = NULL WHERE run_id = ? AND url_id = ?", decided
    )
    return rest


def _verdict_by_cause(one: Unjudged, is_archive: bool) -> Verdict | None:
    if one.of_list:
        return Verdict.LIST
    if one.by_rules or (one.change == "removed" and (one.state in _STILL_ON_THE_SITE or one.is_behind_skipped)):
        return Verdict.RULES
    if is_archive and (one.change == "new" or one.is_filled_in):
        return Verdict.FIRST_CRAWL
    return Verdict.FILLED_IN if one.is_filled_in else None
