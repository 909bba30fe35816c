"""What is wrong with a site, as its last crawl left it. `status` and the alerts both ask here.

A problem is known by its site and its kind. Its text may change from run to run, and it is still the same problem.
"""

from __future__ import annotations

import sqlite3
from collections.abc import Collection
from datetime import date
from enum import StrEnum

from siteseek.crawldb.bulk import to_json
from siteseek.crawldb.rows import column
from siteseek.crawldb.times import now
from siteseek.crawldb.wording import counted
from siteseek.crawler.frontier.passes import has_answered
from siteseek.crawler.sites import Site
from siteseek.crawler.states import INTERSTITIALS, NO_ENTRY_BOX
from siteseek.jobs import advice
from siteseek.jobs.silence import TIMES_USUAL, unusual_silence
from siteseek.parser.settings import LOST_SELECTOR

EXAMPLES = 3
FAILING_SHARE = 0.5

_NEWS = """FROM changes CROSS JOIN urls ON urls.id = url_id JOIN runs ON runs.id = run_id
           WHERE +site_id = ?1 AND change != 'removed' AND verdict IN ('news', 'headline')"""


class Kind(StrEnum):
    """The values are stored."""

    RUN_FAILED = "run_failed"
    UNREACHABLE = "unreachable"
    HELD = "held"
    BLOCKED = "blocked"
    SEED_GONE = "seed_gone"
    SEED_FAILING = "seed_failing"
    SELECTOR = "selector"
    FAILING = "failing"
    SILENT = "silent"


ENDINGS = {
    Kind.RUN_FAILED: "Runs of {} work again.",
    Kind.UNREACHABLE: "{} answers again.",
    Kind.HELD: "No pages of {} are held any more.",
    Kind.BLOCKED: "No login, challenge or script hides the pages of {} any more.",
    Kind.SEED_GONE: "No seed of {} is gone any more.",
    Kind.SEED_FAILING: "No seed of {} keeps failing any more.",
    Kind.SELECTOR: "The selector of {} matches again.",
    Kind.FAILING: "Most URLs of {} answer again.",
    Kind.SILENT: "{} has something new again.",
}


def site_problems(connection: sqlite3.Connection, site: Site) -> dict[Kind, str]:
    """Of a site that does not answer, nothing else can be known."""
    row = connection.execute(
        "SELECT id, pass_run_id, pass_open FROM sites WHERE name = ? AND pass_run_id IS NOT NULL", (site.name,)
    ).fetchone()
    if row is None:
        return {}
    site_id, first_run_id, is_under_way = row
    if not is_under_way and (outage := _outage(connection, site, site_id, first_run_id)):
        return {Kind.UNREACHABLE: outage}
    found = {
        Kind.HELD: " ".join(advice.holds(connection, site.name)),
        Kind.BLOCKED: " ".join(advice.interstitials(connection, site.name, only_serious=True)),
        Kind.SEED_GONE: gone_seeds(connection, site.name, site.seeds),
        Kind.SEED_FAILING: _failing_seeds(connection, site, first_run_id),
        Kind.SELECTOR: _lost_selectors(connection, site, site_id),
        Kind.FAILING: _mostly_failing(connection, site.name, site_id),
        Kind.SILENT: _silence(connection, site.name, site_id),
    }
    return {kind: text for kind, text in found.items() if text}


def has_news_after(connection: sqlite3.Connection, name: str, run_id: int) -> bool:
    (site_id,) = column(connection, "SELECT id FROM sites WHERE name = ?", (name,))
    return bool(column(connection, f"SELECT 1 {_NEWS} AND run_id > ?2 LIMIT 1", (site_id, run_id)))


def _examples(items: list[str]) -> str:
    more = len(items) - EXAMPLES
    return ", ".join(items[:EXAMPLES]) + (f" and {more:,} more" if more > 0 else "")


def _outage(connection: sqlite3.Connection, site: Site, site_id: int, first_run_id: int) -> str:
    # A shard that lacks the seeds sees only a part of the site.
    own_seeds = "SELECT 1 FROM json_each(?) CROSS JOIN urls ON url = value WHERE reason IS NOT 'other_shard'"
    if has_answered(connection, site_id, first_run_id) or not column(connection, own_seeds, (to_json([*site.seeds]),)):
        return ""
    if not (cause := advice.why_unreachable(connection, site, site_id, first_run_id)):
        return ""
    (pages,) = column(connection, "SELECT count(body_id) FROM urls WHERE site_id = ?", (site_id,))
    unchecked = f", so its {counted(pages, 'page')} cannot be checked" if pages else ""
    return f"The last crawl of {site.name} failed{unchecked}. {cause}"


# Each seed, with the URL at which its redirects end.
_SEED_ENDS = """
    WITH RECURSIVE chain (seed, id) AS (
        SELECT value, urls.id FROM json_each(?1) CROSS JOIN urls ON url = value
        UNION SELECT seed, to_id FROM chain CROSS JOIN links ON from_id = id WHERE kind = 'redirect')
    SELECT seed || ' (' || coalesce(iif(error = 'http' OR state = 'gone', status, error), reason) || ')'
    FROM chain CROSS JOIN urls USING (id) WHERE {} GROUP BY seed"""


def gone_seeds(connection: sqlite3.Connection, name: str, seeds: Collection[str]) -> str:
    gone = column(connection, _SEED_ENDS.format("state = 'gone'"), (to_json(list(seeds)),))
    if not gone:
        return ""
    return (
        f"{name} has lost {counted(len(gone), 'seed')}: {_examples(gone)}. Put the new address in the config, "
        "or drop the old one: from the config, or with `siteseek forget URL` if it was typed."
    )


def _failing_seeds(connection: sqlite3.Connection, site: Site, first_run_id: int) -> str:
    """One failure may be chance, so it takes two crawls in a row."""
    condition = """state != 'gone' AND (reason = 'robots'
                   OR failing_since_run_id < ?2 AND error NOT IN (SELECT value FROM json_each(?3)))"""
    values = (to_json(list(site.seeds)), first_run_id, to_json(INTERSTITIALS))
    if not (failing := column(connection, _SEED_ENDS.format(condition), values)):
        return ""
    return (
        f"{site.name} keeps failing to give {counted(len(failing), 'seed')}: {_examples(failing)}. "
        "`siteseek why URL` tells the cause and what to do."
    )


def _lost_selectors(connection: sqlite3.Connection, site: Site, site_id: int) -> str:
    lost = column(
        connection,
        """SELECT url || ' (' || substr(drafts.error, length(?2) + 2) || ')' FROM urls JOIN drafts ON url_id = id
           WHERE site_id = ?1 AND depth = 0 AND instr(drafts.error, ?2) = 1
           UNION ALL SELECT url || ' (' || ?4 || ')' FROM urls WHERE site_id = ?1 AND depth = 0 AND detail = ?3""",
        (site_id, LOST_SELECTOR, NO_ENTRY_BOX, site.settings.entry_selector),
    )
    if not lost:
        return ""
    return (
        f"The selector of {site.name} no longer finds anything in {_examples(lost)}, so no news can be seen there. "
        "If the page has a new design, give another with `siteseek watch URL --selector CSS`."
    )


def _mostly_failing(connection: sqlite3.Connection, name: str, site_id: int) -> str:
    failing = column(
        connection,
        """SELECT url || ' (' || iif(error = 'http', status, error) || ')' FROM urls
           WHERE site_id = ? AND error IS NOT NULL AND role = 'page' AND NOT (error = 'http' AND status IN (404, 410))
             AND error NOT IN (SELECT value FROM json_each(?)) ORDER BY depth, id""",
        (site_id, to_json(INTERSTITIALS)),
    )
    if not failing:
        return ""
    answered = """SELECT count(*) FROM (SELECT 1 FROM urls
                      WHERE site_id = ? AND role = 'page' AND error IS NULL AND status IS NOT NULL LIMIT ?)"""
    total = len(failing) + column(connection, answered, (site_id, int(len(failing) / FAILING_SHARE)))[0]
    if len(failing) <= FAILING_SHARE * total:
        return ""
    return (
        f"Most URLs of {name} fail, {len(failing):,} of {total:,}: {_examples(failing)}. `siteseek broken` lists them."
    )


def _silence(connection: sqlite3.Connection, name: str, site_id: int) -> str:
    """The dates of the articles that the first crawl found tell the site's pace before we have watched it."""
    lately = "SELECT min(id) FROM runs WHERE date(started_at) >= date(?2, -?3 || ' days')"
    if column(connection, f"SELECT 1 {_NEWS} AND run_id >= ({lately}) LIMIT 1", (site_id, now(), TIMES_USUAL)):
        return ""  # no silence is shorter, and the rest reads every page
    first, last = connection.execute(
        "SELECT date(min(first_fetched_at)), date(max(fetched_at)) FROM urls WHERE site_id = ?", (site_id,)
    ).fetchone()
    if not (first and last):
        return ""
    news = connection.execute(
        f"""SELECT day, max(url) FROM (
                SELECT date(started_at) AS day, url {_NEWS} AND date(started_at) > ?2
                UNION ALL
                SELECT date(published), urls.url FROM urls JOIN pages USING (id)
                WHERE site_id = ?1 AND kind = 'article' AND published_from = 'page' AND date(published) <= ?2)
            GROUP BY day ORDER BY day""",
        (site_id, first),
    ).fetchall()
    days = [date.fromisoformat(day) for day, _ in news]
    if not (silence := unusual_silence(days, date.fromisoformat(first), date.fromisoformat(last))):
        return ""
    return (
        f"{name} has had nothing new for {counted(silence.days, 'day')}, and usually has something within "
        f"{counted(silence.usual_days, 'day')}. The last was {news[-1][1]}, on {days[-1]}. If the site shows a newer "
        "page, `siteseek why URL` tells why it was missed; the site may have moved, or changed its lists."
    )
