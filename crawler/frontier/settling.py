"""Letting what a pass found take effect.

A new page is searchable at once. A changed or vanished one is only noted, in `urls.latest_body_id`, and takes effect
when the run ends and the whole picture is known. Absence proves something only if the pass emptied its frontier.
"""

from __future__ import annotations

import sqlite3
from collections.abc import Collection

from siteseek.crawldb import url_table
from siteseek.crawldb.bulk import to_json
from siteseek.crawldb.rows import column
from siteseek.crawler.frontier import entries, facts, graph, lifecycle, passes, paths, revisits, unlinked
from siteseek.crawler.frontier.lifecycle import Change, SiteFacts
from siteseek.crawler.frontier.passes import Pass
from siteseek.crawler.states import Hold, Revisit, State
from siteseek.crawler.visits import redirects_in


def end_pass(connection: sqlite3.Connection, site_pass: Pass, *, is_stopped: bool, is_capped: bool, force: bool) -> int:
    """Returns how many pages are held. A stopped pass stays open for the next run, and a capped one is closed."""
    site_id, first_run_id = site_pass.site_id, site_pass.first_run_id
    is_complete = not (is_stopped or is_capped)
    revisits.note_paging(connection, site_pass, is_complete=is_complete)
    url_table.excuse_errors(connection, site_id)
    removed = unlinked.judge_parsed(connection, site_id, site_pass.policy)
    if is_complete:
        url_table.mark_absent(connection, site_id, first_run_id)
        removed += column(
            connection,
            "SELECT id FROM urls WHERE site_id = ? AND recheck = 'fate' AND fate = 'removed' AND state = 'fetched'",
            (site_id,),
        )
    if not is_stopped:
        passes.close_pass(connection, site_pass)
    held = _apply_changes(connection, site_id, removed, force=force)
    entries.choose_stand_ins(connection, site_pass)
    if is_complete:
        _drop_links(connection, url_table.end_rechecks(connection, site_id, first_run_id))
    elif not is_stopped:
        paths.distrust(connection, [site_id])
    return held


def note_redirects_to_errors(connection: sqlite3.Connection, site_pass: Pass) -> dict[int, list[str]]:
    """A temporary redirect keeps the page's text and links, unless it ends at the site's own page for "not found".

    Returns the URLs that each such page links to no more.
    """
    redirecting = column(
        connection,
        """SELECT id FROM urls WHERE site_id = ? AND visited_run_id >= ? AND status IN (302, 303, 307) AND error IS NULL
             AND (latest_body_id IS NOT NULL
                  OR EXISTS (SELECT 1 FROM links WHERE from_id = id AND kind != 'redirect'))""",
        (site_pass.site_id, site_pass.first_run_id),
    )
    gone = [url_id for url_id, end in graph.redirect_ends(connection, redirecting).items() if end.state == State.GONE]
    url_table.mark_redirected(connection, gone)
    dropped = {}
    for url_id, links in graph.links_from_each(connection, gone).items():
        graph.drop_stale_links(connection, url_id, links, redirect := redirects_in(links))
        dropped[url_id] = [url for url in links if url not in redirect]
    return dropped


def settle_parsed(connection: sqlite3.Connection) -> None:
    """For a job that parses what earlier crawls left undecided."""
    for site_id, policy in facts.stored_policies(connection).items():
        if removed := unlinked.judge_parsed(connection, site_id, policy):
            _apply_changes(connection, site_id, removed, force=False)
            _drop_links(connection, removed)
        revisits.schedule(connection, site_id, policy)


def _drop_links(connection: sqlite3.Connection, url_ids: list[int]) -> None:
    """Of URLs that are out of the site, unless their pages are held. No path goes on from them, so none is cut."""
    connection.execute(
        """DELETE FROM links WHERE from_id IN (
               SELECT urls.id FROM json_each(?) CROSS JOIN urls ON urls.id = value WHERE body_id IS NULL)""",
        (to_json(url_ids),),
    )


def _apply_changes(connection: sqlite3.Connection, site_id: int, removed: Collection[int], *, force: bool) -> int:
    """`removed` are the unlinked pages that are not to be kept."""
    values = {"site": site_id, "removed": to_json(list(removed))}
    changed = """has_body AND id IN (SELECT id FROM url_facts WHERE site_id = :site AND is_pending
                                     UNION ALL SELECT value FROM json_each(:removed))"""
    changes = list(facts.select(connection, Change, changed, values))
    site = _site_facts(connection, site_id, changes)
    holds = lifecycle.holds_of(changes, site, force=force)
    if force:  # the site may yet recover
        url_table.ask_again(connection, lifecycle.holds_of(changes, site, force=False), Revisit.REFETCH)
    # What a maintenance page answered must stay on record, or the next run would see only a missing link.
    url_table.mark_unreached(connection, [url_id for url_id in removed if holds.get(url_id) != Hold.SAME_BODY])
    url_table.publish_bodies(connection, site_id, holds)
    held = [url_id for url_id, hold in holds.items() if hold != Hold.PASS_OPEN]
    url_table.ask_again(connection, held, Revisit.HELD)
    connection.execute("UPDATE sites SET held = ? WHERE id = ?", (len(held), site_id))
    return len(held)


def _site_facts(connection: sqlite3.Connection, site_id: int, changes: list[Change]) -> SiteFacts:
    first_run_id, known_url_id, is_open, was_held = connection.execute(
        "SELECT pass_run_id, known_url_id, pass_open, held FROM sites WHERE id = ?", (site_id,)
    ).fetchone()
    pages = new_pages = 0
    if len(changes) > lifecycle.MASS_PAGES:  # fewer are no mass loss on a site of any size, and counting reads it all
        pages, new_pages = connection.execute(
            """SELECT total(state != 'kept' OR visited_run_id >= ?), total(id > ?)
               FROM urls WHERE site_id = ? AND body_id IS NOT NULL""",
            (first_run_id, known_url_id, site_id),
        ).fetchone()
    ends = graph.redirect_ends(connection, [one.id for one in changes if one.is_lost or one.is_unlinked])
    is_down = was_held and not passes.has_answered(connection, site_id, first_run_id)
    destinations = {url_id: end.id for url_id, end in ends.items() if end.is_page}
    return SiteFacts(int(pages), int(new_pages), is_open, is_down, destinations)
