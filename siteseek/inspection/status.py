"""How the database and each of its sites are doing."""

from __future__ import annotations

import json
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

from siteseek.config import Project
from siteseek.crawldb.connections import reading
from siteseek.crawldb.lock import job_is_running
from siteseek.crawldb.marks import read_mark
from siteseek.crawldb.rows import Row, column, one_row, rows
from siteseek.crawldb.times import stamp
from siteseek.inspection.site_runs import own_counts
from siteseek.jobs.job import SHARD_MARK
from siteseek.jobs.pipeline import known_sites
from siteseek.jobs.problems import Kind, site_problems
from siteseek.jobs.schedule import due_times
from siteseek.searcher.query.sites import named_sites, unknown_sites
from siteseek.searcher.tuning.query_log import query_log_trouble

IMPORTED = "(imported)"  # stands for the URLs of no site
OVERDUE = timedelta(hours=1)
MAX_WARNINGS = 20
_NO_PAGE_STATES = {"skipped", "unreached", "forgotten"}  # all that is left of a site that was removed or taken over
NO_PAGES = "There are no searchable pages"


def status(project: Project, max_age_hours: float | None = None) -> Row:
    """`problems` need someone's attention; `warnings` are worth knowing. It is `healthy` with no problems."""
    is_running, now = job_is_running(project.db), datetime.now(UTC)
    with reading(project.db) as connection:
        known = known_sites(project)
        seeds = {site.name: list(site.seeds) for site in known}
        due = due_times(project)
        sites = {site["name"]: site for site in _sites(connection, is_running)}
        sites |= {name: _blank_site(name) for name in seeds if name not in sites}
        for name, site in sites.items():
            site["seeds"] = seeds.get(name, [])
            site["next_run_at"] = stamp(max(due[name], now)) if name in due else None
        sites = {name: site for name, site in sites.items() if site["seeds"] or site["states"].keys() - _NO_PAGE_STATES}
        (last_id,) = column(connection, "SELECT max(id) FROM runs")
        report = {
            "db": str(project.db),
            **_totals(connection),
            "file_bytes": file_bytes(project.db),
            "running": is_running,
            "last_run": run_of(connection, last_id, is_running),
            "sites": list(sites.values()),
        }
        found = {site.name: site_problems(connection, site) for site in known}
        unaffected = {name for name, site in sites.items() if _failed_for_another(connection, name, site["last_run"])}
        said = "\n".join(text for problems in found.values() for text in problems.values())
        report["warnings"] = [one for one in _warnings(connection, report) if one not in said]
        report["warnings"] += _lost_pins(connection, project)
        report["warnings"] += _alerts_of_no_site(connection, project, seeds)
    if project.config.search.query_log and (trouble := query_log_trouble(project.db)):
        report["warnings"].append(trouble)
    problems = [
        problem
        for site in sites.values()
        if site["seeds"]
        for problem in _site_problems(
            site, found[site["name"]], None if is_running else due.get(site["name"]), max_age_hours, unaffected
        )
    ]
    report["problems"] = problems or list(_file_problems(report))
    return report | {"healthy": not report["problems"]}


def revision(connection: sqlite3.Connection) -> tuple[object, ...] | None:
    """A cache key for slow reports. It changes after every job, and every second during one."""
    found = connection.execute("SELECT id, state, updated_at FROM runs ORDER BY id DESC LIMIT 1").fetchone()
    return found and tuple(found)


def file_bytes(path: Path) -> int:
    return sum(file.stat().st_size for file in (path, Path(f"{path}-wal")) if file.exists())


def run_of(connection: sqlite3.Connection, run_id: int | None, is_running: bool) -> Row | None:
    """A row of `runs`. An unfinished run with no live job is reported as killed, before the next job records that."""
    run = one_row(connection, "SELECT * FROM runs WHERE id = ?", (run_id,))
    if run and not (run["finished_at"] or is_running):
        run["state"] = "killed"
    return run


def _totals(connection: sqlite3.Connection) -> Row:
    return next(
        rows(
            connection,
            """SELECT (SELECT count(*) FROM pages) AS pages,
                      (SELECT count(*) FROM records) AS records,
                      (SELECT count(*) FROM parse_queue) + (SELECT count(*) FROM page_queue) AS to_parse,
                      (SELECT count(*) FROM index_queue) AS to_index,
                      (SELECT count(*) FROM vector_queue) AS to_encode,
                      (SELECT count(*) FROM segments WHERE ready) AS segments,
                      (SELECT coalesce(sum(length(terms) + length(frequencies) + length(positions)), 0) FROM postings)
                        + (SELECT coalesce(sum(length(page_ids) + length(facts)), 0) FROM segments) AS index_bytes,
                      freelist_count * page_size AS free_bytes
               FROM pragma_freelist_count, pragma_page_size""",
        )
    )


def _blank_site(name: str) -> Row:
    counts: Row = {"states": Counter(), "skipped": Counter(), "errors": Counter()}
    return {"name": name, "pages": 0, "answered": 0, "held": 0, **counts, "last_run": None}


def _sites(connection: sqlite3.Connection, is_running: bool) -> list[Row]:
    sites: dict[int | None, Row] = {}
    counts = own_counts(connection)
    for site_id, name, held, run_id in connection.execute("SELECT id, name, held, last_run_id FROM sites"):
        run = run_of(connection, run_id, is_running)
        sites[site_id] = _blank_site(name) | {"held": held, "last_run": run and run | counts[site_id]}
    # Counted here, since GROUP BY would first sort every URL.
    kinds = Counter(
        connection.execute(
            """SELECT site_id, state, reason, iif(error = 'http', 'http ' || status, error), status IS NOT NULL,
                      EXISTS (SELECT 1 FROM pages WHERE id = urls.id)
               FROM urls WHERE role = 'page' AND (site_id IS NOT NULL OR state = 'imported')"""
        )
    )
    for (site_id, state, reason, error, has_status, is_page), count in kinds.most_common():
        site = sites.setdefault(site_id, _blank_site(IMPORTED))
        site["pages"] += count * is_page
        site["answered"] += count * (has_status and not error)
        site["states"][state] += count
        if state == "skipped":
            site["skipped"][reason] += count
        if error:
            site["errors"][error] += count
    return list(sites.values())


def _failed_for_another(connection: sqlite3.Connection, name: str, run: Row | None) -> bool:
    """Whether the run failed only because another site's new seed did not answer. Its error then names that seed."""
    sql = """SELECT 1 FROM urls JOIN sites ON sites.id = site_id
             WHERE depth = 0 AND coalesce(reason, error) IS NOT NULL AND name != ? AND instr(?, url) LIMIT 1"""
    return bool(run and run["state"] == "failed" and column(connection, sql, (name, run["error"])))


def _site_problems(
    site: Row, found: dict[Kind, str], due: datetime | None, max_age_hours: float | None, unaffected: set[str]
) -> Iterator[str]:
    name, run, now = site["name"], site["last_run"], datetime.now(UTC)
    if run is None:
        yield f"{name} has never been crawled; start with `siteseek run`."
        return
    yield from found.values()
    if run["state"] == "failed" and Kind.UNREACHABLE not in found and name not in unaffected:
        yield f"The last run of {name} failed: {run['error']}"
    elif run["state"] == "killed":
        yield f"The last run of {name} was killed; `siteseek run` goes on from where it was."
    if due and now - due > OVERDUE and run["state"] not in ("killed", "interrupted"):
        yield f"{name} was due at {stamp(due)}; check that `siteseek schedule` or its timer is running."
    age_hours = (now - datetime.fromisoformat(run["updated_at"])) / timedelta(hours=1)
    if age_hours < -1:
        yield f"The last run of {name} is dated {run['updated_at']}, which is in the future; check the clock."
    if max_age_hours is not None and age_hours > max_age_hours:
        yield f"{name} was last crawled {age_hours:,.1f} hours ago, which is over {max_age_hours:g}."


def _lost_pins(connection: sqlite3.Connection, project: Project) -> Iterator[str]:
    sql = "SELECT 1 FROM json_each(?) JOIN urls ON urls.url = value JOIN pages ON pages.id = urls.id"
    for pin in project.config.search.pins:
        if not column(connection, sql, (json.dumps(pin.spellings),)):
            yield f'The page pinned for "{pin.query}" is not searchable; see `siteseek why {pin.url}`.'


def _alerts_of_no_site(connection: sqlite3.Connection, project: Project, known: Iterable[str]) -> Iterator[str]:
    if read_mark(connection, SHARD_MARK):  # another shard may have the host
        return
    to_come = {name.lower() for name in known}
    for alert, settings in project.config.alerts.items():
        for name in unknown_sites(
            connection, [one for one in named_sites(settings.query) if one.lower() not in to_come]
        ):
            yield f'The query of the alert "{alert}" names a site "{name}", and there is no such site or host.'


def _file_problems(report: Row) -> Iterator[str]:
    run = report["last_run"]
    if run and run["state"] in ("failed", "killed"):
        yield f"The last {run['command']} ended as {run['state']}: {run['error'] or 'run it again.'}"
    elif not (report["pages"] or report["records"] or report["running"]):
        step = "`siteseek parse` and `siteseek index`" if report["to_parse"] else "`siteseek why` with a seed"
        yield f"{NO_PAGES}; run {step}."


def _warnings(connection: sqlite3.Connection, report: Row) -> Iterator[str]:
    runs = [report["last_run"], *(site["last_run"] for site in report["sites"])]
    yield from column(
        connection,
        """SELECT DISTINCT message FROM log
           WHERE run_id IN (SELECT value FROM json_each(?)) AND level = 'warning' LIMIT ?""",
        (str([run["id"] for run in runs if run]), MAX_WARNINGS),
    )
    if (run := report["last_run"]) and run["state"] == "refused":
        yield f"The last {run['command']} was refused: {run['error']}"
    if not report["running"] and (report["to_parse"] or report["to_index"]):
        waiting = report["to_parse"] + report["to_index"]
        pages = "1 page is" if waiting == 1 else f"{waiting:,} pages are"
        yield f"{pages} stored but not yet searchable; run `siteseek parse` and `siteseek index`."
    if left := report["to_encode"]:
        advice = "" if report["running"] else "; `siteseek index` goes on from there"
        yield f"Embeddings are yet to be computed for {left:,} of {max(left, report['pages']):,} pages{advice}."
    if report["free_bytes"] > max(report["file_bytes"] / 2, 10 << 20):
        yield "Over half of the file is free space; `siteseek compact` gives it back."
