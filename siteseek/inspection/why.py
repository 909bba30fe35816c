"""Why a URL can be found, or cannot."""

from __future__ import annotations

import sqlite3
from typing import NamedTuple

from siteseek.config import Project
from siteseek.crawldb.connections import reading
from siteseek.crawldb.rows import Row, column, one_row
from siteseek.crawler.sites import Site
from siteseek.crawler.states import Failure, Fate, Role, Skip, State
from siteseek.crawler.urls import folder_of, host_of, origin_of
from siteseek.inspection import reasons
from siteseek.inspection.groups import describe_group
from siteseek.inspection.reasons import Meaning
from siteseek.inspection.scopes import robots_ban, scope_of, verdict_if_linked
from siteseek.jobs.pipeline import known_sites
from siteseek.parser import scans
from siteseek.selection import other_scheme, stored_spelling

UNKNOWN = "unknown"


class Finding(NamedTuple):
    meaning: Meaning
    reason: str | None = None
    detail: str | None = None  # the rule, robots.txt line or message that decided


def why(project: Project, typed_url: str) -> Row:
    """`reason` names what keeps the URL from being found, if anything does. `similar` lists pages at nearby URLs."""
    with reading(project.db) as connection:
        url, sites = stored_spelling(connection, typed_url), known_sites(project)
        row = _facts(connection, url)
        owner = scope_of(connection, sites).site_of(url)
        group = describe_group(connection, row["id"], url)[0] if row else None
        if row is None:
            finding = _never_seen(connection, url, owner, sites)
        elif row["state"] == State.SKIPPED and row["reason"] == Skip.NOFOLLOW and not owner:
            finding = Finding(reasons.SKIPS[Skip.OUT_OF_SCOPE], Skip.OUT_OF_SCOPE, _scopes_near(url, sites))
        elif row["state"] == State.SKIPPED and row["reason"] == Skip.NOFOLLOW and _is_action(connection, row["id"]):
            finding = Finding(reasons.SKIPS[Skip.TOOL_VIEW], Skip.TOOL_VIEW, "a link or a button that may write")
        else:
            agent = owner.settings.user_agent if owner else project.config.crawl.user_agent
            finding = _finding(connection, row, agent, group)
            if finding.reason == Skip.OUT_OF_SCOPE:
                finding = finding._replace(detail=_scopes_near(url, sites))
        if finding.reason == Skip.OUT_OF_SCOPE and _is_host_only_imported(connection, url, sites):
            finding = Finding(reasons.NOT_IMPORTED, "not_imported")
        row = row or {"state": UNKNOWN}
        fate, due = _fate(row), _due(row)
        return {
            "url": url,
            "state": row["state"],
            "reason": finding.reason and str(finding.reason),
            "searchable": bool(row.get("is_page") and finding.reason != "not_indexed"),
            "explanation": finding.meaning.explanation,
            "detail": finding.detail,
            "advice": finding.meaning.advice,
            "site": owner and owner.name,
            **{key: row.get(key) for key in ("status", "fetched_at", "redirects_to", "kind", "hold")},
            "side_text": _side_text(row),
            "group": group,
            "fate": fate and str(fate),
            "fate_explanation": fate and f"Nothing links to it any more. {reasons.FATES[fate]}",
            "due_at": row["revisit_at"] if due else None,
            "due_reason": row["revisit_reason"] if due else None,
            "due_explanation": due,
            "found_via": _found_via(connection, row) if "id" in row else [],
            "similar": [] if row.get("is_page") else _similar(connection, url),
        }


def _facts(connection: sqlite3.Connection, url: str) -> Row | None:
    return one_row(
        connection,
        """SELECT urls.*, drafts.error AS parse_error, misses,
                  coalesce((SELECT kind FROM pages WHERE id = urls.id), drafts.kind) AS kind,
                  urls.id IN (SELECT id FROM pages) AS is_page,
                  (SELECT length(text) FROM pages WHERE id = urls.id) AS main_length,
                  (SELECT length(side_text) FROM pages WHERE id = urls.id) AS side_length,
                  urls.id IN (SELECT url_id FROM parse_queue) OR urls.id IN (SELECT url_id FROM page_queue) AS to_parse,
                  urls.id IN (SELECT url_id FROM index_queue) AS to_index,
                  EXISTS (SELECT 1 FROM entries WHERE entries.url_id = urls.id AND stands_in) AS stands_in,
                  (SELECT content IS NULL FROM bodies WHERE id = urls.body_id) AS is_body_dropped,
                  (SELECT url FROM links JOIN urls AS target ON target.id = to_id
                   WHERE from_id = urls.id AND links.kind = 'redirect') AS redirects_to
           FROM urls LEFT JOIN drafts ON url_id = urls.id WHERE url = ?""",
        (url,),
    )


def _side_text(row: Row) -> str | None:
    if not (side := row.get("side_length")):
        return None
    return (
        f"{side:,} of {side + row['main_length']:,} characters were judged not to be main text. They are found only"
        " when no page has all the words in its main text. `siteseek show URL --blocks` marks them."
    )


def _fate(row: Row) -> Fate | None:
    """The stored decision about an unlinked URL, unless a later answer, such as a 404, has made it out of date."""
    is_current = row["state"] in (State.KEPT, State.QUEUED, State.FAILED) or (
        row["state"] == State.UNREACHED and row["fate"] in (Fate.REMOVED, Fate.LEFT_OUT) and row["first_fetched_at"]
    )
    return Fate(row["fate"]) if is_current and row["fate"] else None


def _due(row: Row) -> str | None:
    """When it is next asked for, and why."""
    is_dropped = row["state"] in (UNKNOWN, State.UNREACHED, State.SKIPPED, State.IMPORTED, State.FORGOTTEN)
    if not row.get("fetched_at") or row["role"] == Role.ROBOTS or (is_dropped and not row["hold"]):
        return None
    when = row["revisit_at"] or "in the next run"
    return f"{when}: {reasons.REVISITS[row['revisit_reason']]}" if row["revisit_reason"] else when


def _is_action(connection: sqlite3.Connection, url_id: int) -> bool:
    return bool(connection.execute("SELECT 1 FROM links WHERE to_id = ? AND kind = 'action'", (url_id,)).fetchone())


def _never_seen(connection: sqlite3.Connection, url: str, owner: Site | None, sites: list[Site]) -> Finding:
    if verdict := verdict_if_linked(connection, owner, url):
        explanation, advice = reasons.SKIPS[verdict.reason]
        detail = verdict.detail if owner else _scopes_near(url, sites)
        return Finding(
            Meaning(f"No link to it was seen, and none would help. {explanation}", advice), verdict.reason, detail
        )
    if owner and url in owner.seeds:
        return Finding(Meaning("It is a seed that has yet to be crawled.", "Run `siteseek run`."))
    if column(connection, "SELECT 1 FROM frontier LIMIT 1"):
        return Finding(Meaning("It is in scope, and the crawl is unfinished.", reasons.STATES[State.QUEUED].advice))
    return Finding(reasons.NEVER_LINKED)


def _finding(connection: sqlite3.Connection, row: Row, agent: str, group: Row | None) -> Finding:
    state = State(row["state"])
    if state == State.FORGOTTEN:
        return Finding(reasons.STATES[state])
    if row["hold"] and row["reason"] in (Skip.EXCLUDED, Skip.NOT_INCLUDED, Skip.OUT_OF_SCOPE):
        explanation = f"{reasons.SKIPS[row['reason']].explanation} {reasons.HELD_BY_SETTINGS}"
        return Finding(Meaning(explanation, reasons.HOLDS[row["hold"]].advice), "held", row["detail"])
    if row["hold"]:
        return Finding(reasons.HOLDS[row["hold"]], "held", row["detail"])
    if state != State.IMPORTED and (obstacle := _obstacle(connection, row, agent)):
        if row["is_page"]:
            explanation, advice = obstacle.meaning
            rest = reasons.STANDS_IN if row["stands_in"] else "Its last good text is still searchable."
            return obstacle._replace(meaning=Meaning(f"{explanation} {rest}", advice))
        return obstacle
    if row["stands_in"]:
        return Finding(Meaning(f"No page of its own could be fetched. {reasons.STANDS_IN}"))
    if row["role"] == Role.ROBOTS:
        return Finding(Meaning("It is a robots.txt, which is read for its rules and is no page itself."))
    if state == State.UNREACHED and not row["reached_run_id"]:
        return Finding(reasons.FORGET_UNDONE)
    if state not in (State.FETCHED, State.KEPT, State.IMPORTED):
        return Finding(reasons.STATES[state])
    if row["redirects_to"] and not (row["body_id"] or row["is_page"]):
        return Finding(reasons.STATES[State.REDIRECT])
    if group and group["reason"] == "part" and not row["is_page"]:
        return Finding(reasons.STAGES["joined"], "joined", group["leader"])
    if row["parse_error"] == scans.UNREAD and not row["to_parse"]:
        cause, pages = scans.obstacle(connection, row["body_id"])
        return Finding(reasons.STAGES[cause], cause, pages)
    if stage := _stage(row):
        return Finding(reasons.STAGES[stage], stage, row["parse_error"])
    misses = row["misses"] and f"these rules matched nothing: {row['misses']}"
    return Finding(reasons.STATES[state], None, "; ".join(filter(None, [row["detail"], misses])) or None)


def _obstacle(connection: sqlite3.Connection, row: Row, agent: str) -> Finding | None:
    """What stopped the crawler the last time."""
    if reason := row["reason"]:
        detail = (reason == Skip.ROBOTS and robots_ban(connection, row["url"], agent)) or row["detail"]
        return Finding(reasons.SKIPS[Skip(reason)], reason, detail)
    if error := row["error"]:
        meaning = reasons.STATES[State.GONE] if row["state"] == State.GONE else reasons.FAILURES[Failure(error)]
        advice = reasons.ADVICE_BY_STATUS.get(error == Failure.HTTP and row["status"], meaning.advice)
        return Finding(meaning._replace(advice=advice), error, row["detail"])
    return None


def _stage(row: Row) -> str | None:
    if row["to_parse"]:
        return "not_parsed"
    if row["is_page"] and row["parse_error"]:
        return "not_reparsed"
    if row["is_page"]:
        return "not_indexed" if row["to_index"] else None
    return "unreadable" if row["parse_error"] else "records_only" if row["is_body_dropped"] else "no_text"


def _is_host_only_imported(connection: sqlite3.Connection, url: str, sites: list[Site]) -> bool:
    host = host_of(url)
    if any(host_of(seed) == host for site in sites for seed in site.seeds):
        return False
    return bool(column(connection, "SELECT 1 FROM urls WHERE host = ? AND state = 'imported' LIMIT 1", (host,)))


def _scopes_near(url: str, sites: list[Site]) -> str:
    watches = [site for site in sites if site.settings.follow != "links"]
    sites = [site for site in sites if site not in watches]
    near = [site for site in watches if host_of(url) in map(host_of, site.seeds)]
    if near and not any(host_of(url) in map(host_of, site.named_urls) for site in sites):
        return ", ".join(f'{one.name} has follow = "{one.settings.follow}"' for one in near[:3]) + (
            f", and {len(near) - 3:,} more watch this host" if near[3:] else ""
        )
    if watches and not sites:
        return f"no site has a seed on {host_of(url)}"
    prefixes = [one for site in sites for seed, scope in site.seeds.items() for one in scope or [folder_of(seed)]]
    shown = list(dict.fromkeys([one for one in prefixes if host_of(one) == host_of(url)] or prefixes))
    return f"the scope is {', '.join(shown[:3])}{' and more' if shown[3:] else ''}" if shown else "there are no seeds"


def _found_via(connection: sqlite3.Connection, row: Row) -> list[str]:
    """The path of links from a seed to the page that links to the URL.

    A URL that was never followed has no path of its own, so that of a page that links to it is given.
    """
    via_id = row["via_id"]
    if row["state"] == State.SKIPPED and not row["reached_run_id"]:
        via_id = next(iter(column(connection, "SELECT from_id FROM links WHERE to_id = ? LIMIT 1", (row["id"],))), None)
    path = {row["id"]: row["url"]}
    while via_id and via_id not in path:  # the steps of different passes may form a circle
        path[via_id], via_id = connection.execute("SELECT url, via_id FROM urls WHERE id = ?", (via_id,)).fetchone()
    return list(path.values())[:0:-1]


def _similar(connection: sqlite3.Connection, url: str) -> list[str]:
    bare = url.partition("?")[0].removesuffix("index.html").rstrip("/")
    with_www = bare.replace("://www.", "://", 1) if "://www." in bare else bare.replace("://", "://www.", 1)
    stems = (bare, other_scheme(bare), with_www, other_scheme(with_www))
    spellings = [stem + ending for stem in stems for ending in ("", "/", "/index.html", ".html")]
    is_page = "SELECT 1 FROM urls JOIN pages USING (id) WHERE urls.url = ?"
    in_other_case = """SELECT urls.url FROM urls CROSS JOIN pages USING (id)
                       WHERE urls.url BETWEEN ?1 AND ?1 || char(127) AND urls.url = ?2 COLLATE NOCASE"""
    found = [one for one in spellings if column(connection, is_page, (one,))]
    return found or column(connection, in_other_case, (origin_of(url) + "/", url))
