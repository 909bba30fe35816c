"""What each visit leaves in `urls`, `fetches` and `robots`."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, fields
from operator import attrgetter

from siteseek.crawldb import url_table
from siteseek.crawldb.bulk import from_json, to_json
from siteseek.crawldb.times import now
from siteseek.crawler.frontier import graph
from siteseek.crawler.frontier.graph import Node
from siteseek.crawler.frontier.lifecycle import after_request
from siteseek.crawler.frontier.passes import Pass
from siteseek.crawler.states import NO_ENTRY_BOX, Reach, Recheck, Revisit, Skip, State
from siteseek.crawler.urls import origin_of
from siteseek.crawler.visits import Findings, Visit

_NEVER_ANSWERED = (State.QUEUED, State.SKIPPED, State.UNREACHED, State.FAILED)
_CACHEABLE = (State.FETCHED, State.LISTING, State.OFF_TOPIC)  # what a 304 can stand for
_NOTHING_NEW = Findings()
PRIVATE_HEADERS = ("set-cookie", "set-cookie2", "authorization", "cookie")


@dataclass(slots=True)
class History:
    """The columns of `urls` that tell what the site has answered."""

    id: int
    error: str | None
    status: int | None
    failing_since_run_id: int | None
    first_fetched_at: str | None
    fetched_at: str | None
    revisit_at: str | None
    revisit_seconds: float | None
    revisit_reason: str | None
    etag: str | None
    last_modified: str | None
    latest_body_id: int | None
    body_id: int | None
    text_digest: int | None
    headers: str | None
    resources: str | None


_NAMES = [field.name for field in fields(History)]
_as_row = attrgetter(*_NAMES)


def load_histories(connection: sqlite3.Connection, url_ids: list[int]) -> dict[int, History]:
    (rows,) = connection.execute(
        f"""SELECT json_group_array(json_array({", ".join(_NAMES)})) FROM urls
            WHERE id IN (SELECT value FROM json_each(?))""",
        (to_json(url_ids),),
    ).fetchone()
    return {row[0]: History(*row) for row in from_json(rows)}


@contextmanager
def updating(connection: sqlite3.Connection, urls: list[tuple[Node, History]]) -> Iterator[None]:
    """Store what the block changes, with one write to each URL's row."""

    def rows() -> list[tuple[object, ...]]:
        return [graph.as_row(node) + _as_row(history) for node, history in urls]

    before = rows()
    yield
    url_table.save_changes(connection, [*graph.NAMES, *_NAMES], before, rows())


def save_fetches(connection: sqlite3.Connection, run_id: int, visits: list[tuple[Visit, History]]) -> None:
    rows = [
        (
            *(history.id, reply.at, round(reply.seconds * 1000), reply.status, reply.size),
            *_outcome(reply is visit.replies[-1], visit, history, reply.error, reply.detail),
        )
        for visit, history in visits
        for reply in visit.replies
    ]
    connection.execute(
        f"""INSERT INTO fetches (run_id, url_id, at, duration_ms, status, size, error, detail, body_id)
            SELECT ?, {", ".join(f"json_extract(value, '$[{n}]')" for n in range(8))} FROM json_each(?)""",
        (run_id, to_json(rows)),
    )
    connection.executemany(
        "INSERT OR REPLACE INTO robots (origin, fetched_at, text) VALUES (?, ?, ?)",
        [(origin_of(v.target.url), now(), v.robots_text) for v, _ in visits if v.robots_text is not None],
    )


def _outcome(
    is_last: bool, visit: Visit, history: History, error: str | None, detail: str | None
) -> tuple[str | None, str | None, int | None]:
    if not (is_last and visit.findings):
        return error, detail, None
    findings = visit.findings
    return findings.error or error, findings.detail, history.latest_body_id if findings.body else None


def apply_visit(
    body_ids: Mapping[str, int],
    run_id: int,
    site_pass: Pass,
    visit: Visit,
    findings: Findings,
    node: Node,
    history: History,
) -> None:
    """Bring the node and its history up to date with what the visit showed."""
    is_news = findings != _NOTHING_NEW
    if node.reach == Reach.LEFT_OUT or (node.reach == Reach.LOST and not (is_news or visit.replies)):
        return  # its path changed while it was waiting
    if node.reach == Reach.LOST:
        node.recheck = node.recheck or Recheck.FATE
    else:
        history.revisit_reason = None if node.state == State.KEPT else history.revisit_reason
        node.mark_wanted()
        if findings.reason == Skip.ROBOTS and node.depth and not history.body_id:
            node.reach = Reach.LEFT_OUT  # until robots.txt changes
    is_recheck = node.state == State.KEPT
    node.visited_run_id = run_id
    if not is_news and node.state in (State.QUEUED, State.SKIPPED):  # only an unwanted file waits or gets a 304
        node.state, node.reason = State.SKIPPED, node.reason or Skip.FILE_TYPE
        if visit.replies:
            history.fetched_at = visit.replies[-1].at
            _note_wait(site_pass, history, is_answer=True, is_kept=False)
        return
    if not (is_news or visit.replies):  # it was not due, so all stands
        return
    is_note_of_body = history.resources or node.detail == NO_ENTRY_BOX
    is_note_current = not is_news and is_note_of_body and not (history.error or node.reason)
    node.reason, node.detail = findings.reason, node.detail if is_note_current else findings.detail
    history.error = findings.error
    history.failing_since_run_id = (history.failing_since_run_id or run_id) if findings.error else None
    if visit.replies:
        history.status, history.fetched_at = visit.replies[-1].status, visit.replies[-1].at
    elif findings.error or findings.reason:
        history.status = None
    if node.state == State.IMPORTED and not findings.body:
        return
    if findings.state:
        node.state = findings.state
        history.latest_body_id = body_ids[findings.body.hash] if findings.body else None
        history.body_id = history.body_id or history.latest_body_id  # a new page need not wait
        history.text_digest = findings.text_digest
        is_cacheable = findings.state in _CACHEABLE or findings.reason == Skip.FILE_TYPE
        is_only_source = findings.has_weak_validators and node.depth == 0  # no list would show what a 304 hides
        _note_reply(visit, history, keep_validators=is_cacheable and not is_only_source)
    else:
        _keep_last_good(findings, node, history)
    if is_recheck and node.state == State.FETCHED:
        node.state = State.KEPT
    is_gone = node.state == State.GONE and not history.body_id
    is_answer = bool(visit.replies) and (is_gone or not (findings.error or findings.reason == Skip.PRIVATE_ADDRESS))
    is_held = history.revisit_reason == Revisit.HELD and not findings.state
    if not is_held:
        _note_wait(site_pass, history, is_answer=is_answer, is_kept=node.state == State.KEPT and bool(visit.replies))


def _note_wait(site_pass: Pass, history: History, *, is_answer: bool, is_kept: bool) -> None:
    history.revisit_at = None
    history.revisit_seconds, history.revisit_reason = after_request(
        site_pass.policy, history.revisit_seconds, history.revisit_reason, is_answer=is_answer, is_kept=is_kept
    )


def _note_reply(visit: Visit, history: History, *, keep_validators: bool) -> None:
    history.etag = history.last_modified = history.resources = None
    if visit.replies:
        reply = visit.replies[-1]
        history.headers = to_json([pair for pair in reply.headers if pair[0] not in PRIVATE_HEADERS])
        if history.latest_body_id:
            history.first_fetched_at = history.first_fetched_at or reply.at
        if keep_validators and visit.rendered:
            history.resources = to_json(visit.rendered.resources)
        elif keep_validators:
            history.etag, history.last_modified = (
                reply.header("etag") or None,
                reply.header("last-modified") or None,
            )


def _keep_last_good(findings: Findings, node: Node, history: History) -> None:
    history.latest_body_id = history.latest_body_id or history.body_id
    if history.latest_body_id:
        node.state = State.FETCHED
    elif findings.redirect:
        node.state = State.REDIRECT
    elif node.state in _NEVER_ANSWERED:
        node.state = State.FAILED
    if findings.links:  # only a full response can show which of the stored links are gone
        history.etag = history.last_modified = history.resources = None
