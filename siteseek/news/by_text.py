"""The verdicts that need texts compared: edits, moves, returns and copies."""

from __future__ import annotations

import sqlite3

from siteseek.crawldb.rows import column
from siteseek.news.edits import judge_edit, moved_lines
from siteseek.news.moves import Moves, is_reissue
from siteseek.news.verdicts import Unjudged, Verdict
from siteseek.news.versions import Version, version_made, version_replaced


def judge_by_text(connection: sqlite3.Connection, changes: list[Unjudged]) -> None:
    added, edited, removed = ([one for one in changes if one.change == kind] for kind in ("new", "changed", "removed"))
    moves = Moves(connection, [one.url_id for one in added], [one.url_id for one in removed])
    fresh = [one for one in added if _judge_added(connection, one, moves)]
    for one in edited:
        old, new = (version(connection, one.url_id, one.run_id) for version in (version_replaced, version_made))
        verdict = _compare(connection, one, one.url_id, old, new) if old and new else Verdict.NEWS
        _store(connection, one, Verdict.NEWS if one.has_files else verdict)
    _mark_copies(connection, fresh, edited)
    for one in removed:
        old = version_replaced(connection, one.url_id, one.run_id) or Version("", "")
        has_moved = _is_later_part(connection, one.url_id) or moves.has_moved(one.url_id, old)
        _store(connection, one, Verdict.MOVED if has_moved else Verdict.NEWS)


def _judge_added(connection: sqlite3.Connection, one: Unjudged, moves: Moves) -> bool:
    """Store an added page's verdict. Return True if it is really new, and has neither moved nor been restored."""
    new = version_made(connection, one.url_id, one.run_id) or Version("", "")
    removal = connection.execute(
        """SELECT old_title, old_text, verdict FROM changes WHERE url_id = ? AND run_id < ? AND change = 'removed'
           ORDER BY run_id DESC LIMIT 1""",
        (one.url_id, one.run_id),
    ).fetchone()
    if removal and removal[2] != Verdict.MOVED:
        title, text, verdict = removal
        old = new if text is None else Version(title, text)  # `forget` keeps no text
        _judge_continuation(
            connection, one, new, None, old, Verdict.RULES if verdict == Verdict.RULES else Verdict.RETURNED
        )
    elif origin := moves.origin_of(one.url_id, new):
        _judge_continuation(connection, one, new, *origin, Verdict.MOVED)
    else:
        _store(connection, one, Verdict.NEWS)
        return True
    return False


def _judge_continuation(
    connection: sqlite3.Connection, one: Unjudged, new: Version, origin_id: int | None, old: Version, if_same: Verdict
) -> None:
    """Judge a page that moved or was restored. If its text changed too, store the old text and report an edit."""
    is_edited = old != new and _compare(connection, one, origin_id or one.url_id, old, new) == Verdict.NEWS
    _store(connection, one, Verdict.NEWS if is_edited else if_same, origin_id)
    if is_edited:
        update = "UPDATE changes SET old_title = ?, old_text = ? WHERE run_id = ? AND url_id = ?"
        connection.execute(update, (*old, one.run_id, one.url_id))


def _compare(connection: sqlite3.Connection, one: Unjudged, old_id: int, old: Version, new: Version) -> Verdict:
    """Judge an edit, and store the lines that its diff should leave out. `old_id` is the URL of the old version."""
    side_texts = column(
        connection,
        """SELECT side_text FROM pages WHERE id = ?1 AND id != ?2 UNION ALL SELECT * FROM (
               SELECT old_side_text FROM changes WHERE url_id = ?1 AND run_id <= ?3 AND old_side_text IS NOT NULL
               ORDER BY run_id DESC LIMIT 1)""",
        (old_id, one.url_id, one.run_id),
    )
    moved = moved_lines(connection, one.url_id, old, new, next(iter(side_texts), ""))
    connection.execute(
        "UPDATE changes SET moved_lines = ?, old_side_text = NULL WHERE run_id = ? AND url_id = ?",
        ("\n".join(sorted(moved)) or None, one.run_id, one.url_id),
    )
    return judge_edit(old, new, moved)


def _mark_copies(connection: sqlite3.Connection, added: list[Unjudged], edited: list[Unjudged]) -> None:
    if not added and len(edited) < 2:
        return
    from siteseek.news.copies import Copies  # it loads numpy

    copies = Copies(connection)
    for changes in (added, edited):
        originals = copies.originals([one.url_id for one in changes], only_among_them=changes is edited)
        connection.executemany(
            "UPDATE changes SET verdict = 'copy', origin_id = ? WHERE run_id = ? AND url_id = ? AND verdict = 'news'",
            [
                (originals[one.url_id], one.run_id, one.url_id)
                for one in changes
                if one.url_id in originals and not is_reissue(connection, one.url_id, originals[one.url_id])
            ],
        )


def _is_later_part(connection: sqlite3.Connection, url_id: int) -> bool:
    """Whether the URL is a later page of an article, whose text is now joined to the first page."""
    return bool(column(connection, "SELECT 1 FROM drafts WHERE url_id = ? AND series IS NOT NULL", (url_id,)))


def _store(connection: sqlite3.Connection, one: Unjudged, verdict: Verdict, origin_id: int | None = None) -> None:
    update = "UPDATE changes SET verdict = ?, origin_id = ? WHERE run_id = ? AND url_id = ?"
    connection.execute(update, (verdict, origin_id, one.run_id, one.url_id))
