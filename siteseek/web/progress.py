"""How runs went, or are going: their rates, and the counts behind the charts."""

from __future__ import annotations

import sqlite3
from collections import Counter
from datetime import datetime

from siteseek.crawldb.rows import Row, column, rows
from siteseek.inspection.status import run_of

RECENT_SECONDS = 5  # a live rate is the mean over this long
MAX_STEPS = 90
STEP_SECONDS = (1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 21600, 86400)
LOG_LINES = 200


def list_runs(connection: sqlite3.Connection, window: slice, is_running: bool) -> list[Row]:
    """Newest first."""
    sql = "SELECT id FROM runs ORDER BY id DESC LIMIT ? OFFSET ?"
    ids = column(connection, sql, (window.stop - window.start, window.start))
    return [run for run_id in ids if (run := _run(connection, run_id, is_running))]


def totals(connection: sqlite3.Connection) -> Row:
    """Over every run there has been."""
    sums = ", ".join(f"total({name}) AS {name}" for name in ("fetches", "bytes", "new", "changed", "removed"))
    return next(rows(connection, f"SELECT count(*) AS runs, {sums} FROM runs"))


def progress_of(connection: sqlite3.Connection, run_id: int, is_running: bool) -> Row | None:
    """Run 0 is the latest. Rates are those of the last few seconds, or of the whole run once it has ended."""
    if not (run := _run(connection, run_id or column(connection, "SELECT max(id) FROM runs")[0], is_running)):
        return None
    seconds = connection.execute(
        """SELECT max(strftime('%s', at) - strftime('%s', :started_at), 0), count(*), sum(size)
           FROM fetches WHERE run_id = :id GROUP BY at""",
        run,
    ).fetchall()
    elapsed, is_live = run["seconds"], run["state"] in ("running", "paused")
    if is_live:  # the second under way is not whole yet
        recent = [one for one in seconds if elapsed - RECENT_SECONDS <= one[0] < elapsed]
        span, fetches, size = min(elapsed, RECENT_SECONDS), sum(one[1] for one in recent), sum(one[2] for one in recent)
    else:
        span, fetches, size = elapsed, run["fetches"], run["bytes"]
    rate = fetches / max(span, 1)
    step = next((one for one in STEP_SECONDS if elapsed < one * MAX_STEPS), STEP_SECONDS[-1])
    steps: Counter[int] = Counter()
    for second, count, _ in seconds:
        steps[second // step] += count
    return run | {
        "fetches_per_second": round(rate, 2),
        "bytes_per_second": round(size / max(span, 1)),
        "remaining_seconds": round(run["queued"] / rate)
        if run["state"] == "running" and rate and run["queued"]
        else None,
        "step_seconds": step,
        "fetches_by_step": [steps[number] for number in range(elapsed // step + 1)],
        "fetches_by_status": _count(connection, run, "coalesce(fetches.status, fetches.error)"),
        "fetches_by_depth": _count(connection, run, "depth"),
        "log": list(
            rows(
                connection,
                "SELECT at, level, message FROM log WHERE run_id = ? ORDER BY id DESC LIMIT ?",
                (run["id"], LOG_LINES),
            )
        ),
    }


def _run(connection: sqlite3.Connection, run_id: int | None, is_running: bool) -> Row | None:
    if run := run_of(connection, run_id, is_running):
        started, updated = (datetime.fromisoformat(run[key]) for key in ("started_at", "updated_at"))
        run["seconds"] = max(int((updated - started).total_seconds()), 0)
        if run["state"] in ("running", "paused", "killed"):  # its row gets these only at its end
            run |= _changes_so_far(connection, run)
    return run


def _changes_so_far(connection: sqlite3.Connection, run: Row) -> dict[str, int]:
    counts = dict(connection.execute("SELECT change, count(*) FROM changes WHERE run_id = :id GROUP BY 1", run))
    (first_fetched,) = column(
        connection,
        """SELECT count(DISTINCT url_id) FROM fetches JOIN urls ON urls.id = url_id
           WHERE run_id = :id AND fetches.body_id IS NOT NULL AND first_fetched_at = at""",
        run,
    )
    return counts | {"new": max(counts.get("new", 0), first_fetched)}


def _count(connection: sqlite3.Connection, run: Row, by: str) -> dict[str, int]:
    sql = f"SELECT {by}, count(*) FROM fetches JOIN urls ON urls.id = url_id WHERE run_id = :id GROUP BY 1 ORDER BY 1"
    return {str(key): count for key, count in connection.execute(sql, run)}
