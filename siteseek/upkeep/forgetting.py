"""Removing URLs permanently. The text is erased, and the row stays as `forgotten` so that no job adds it again."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from siteseek.config import Project
from siteseek.crawldb import queues, url_table
from siteseek.crawldb.control import Control, Tally
from siteseek.crawldb.errors import SiteseekError
from siteseek.crawldb.retention import drop_unused_bodies
from siteseek.crawldb.rows import column
from siteseek.crawler.urls import typed_url
from siteseek.indexer.grouping.companions import companions_of
from siteseek.indexer.stage import purge_index
from siteseek.jobs.job import open_job
from siteseek.jobs.processing import Processing
from siteseek.parser.store import expect_reparse
from siteseek.selection import known_site, stored_spelling

_CHOSEN = "(SELECT id FROM chosen)"
_IDS = "(SELECT value FROM json_each(?))"
_OF_NAMED_SITE = "role != 'robots' AND site_id = (SELECT id FROM sites WHERE name = ?) AND reason IS NOT 'out_of_scope'"
# A site that is named after its host covers the whole host, unless other sites have pages there.
_OF_SITE = """role != 'robots' AND (
    site_id = (SELECT id FROM sites WHERE name = ?) AND reason IS NOT 'out_of_scope'
    OR host = ? AND NOT EXISTS (
        SELECT 1 FROM sites JOIN urls AS other ON other.host = name AND other.site_id != sites.id
        WHERE name = ? AND other.body_id IS NOT NULL))"""


@dataclass(frozen=True)
class Choice:
    urls: Sequence[str] = ()
    prefixes: Sequence[str] = ()
    sites: Sequence[str] = ()  # names of sites, or hosts
    is_removal: bool = False  # erase only the named sites' own URLs, and let a later crawl add them again


@dataclass(frozen=True)
class Forgotten:
    urls: int
    pages: int
    companions: tuple[str, ...] = ()  # URLs that went along with the named ones: later pages and print copies


def forget(
    project: Project, choice: Choice, *, control: Control | None = None, tally: Tally | None = None
) -> Forgotten:
    with open_job(project, "forget", control=control, tally=tally) as job:
        processing = Processing(job)
        processing.parse()  # only a parsed page is known to be part of a series
        with job.db.write() as connection:
            connection.execute("PRAGMA secure_delete = ON")
            named, companions = _to_forget(connection, choice)
            forgotten = _summary(connection, named, companions)
            _choose(connection, [*named, *companions])
            _erase_under_former_urls(connection)
            _erase_attachment_titles(connection)
            _erase(connection, job.run_id)
            connection.executemany(
                "INSERT INTO forgotten_companions (url_id, named_id) VALUES (?, ?)", companions.items()
            )
            _drop_seeds(connection, [known_site(connection, name) for name in choice.sites])
            if choice.is_removal:
                _allow_again(connection)
        processing.parse()  # the host's template may hold some of the text
        processing.index()
        purge_index(job.db, job.workers)
    return forgotten


def undo(project: Project, choice: Choice) -> Forgotten:
    """Allow crawls and imports to add the URLs again. Their text was erased, so it returns only when one does."""
    with open_job(project, "forget") as job, job.db.write() as connection:
        named = _named(connection, choice, "state = 'forgotten'")
        companions = column(
            connection,
            f"SELECT url_id FROM forgotten_companions WHERE named_id IN {_IDS} AND url_id NOT IN {_IDS}",
            (json.dumps(named),) * 2,
        )
        allowed = _summary(connection, named, companions)
        _choose(connection, [*named, *companions])
        connection.execute(f"DELETE FROM forgotten_companions WHERE url_id IN {_CHOSEN}")
        url_table.unmark_forgotten(connection, _CHOSEN)
        rows = connection.execute(
            f"DELETE FROM forgotten_seeds WHERE url_id IN {_CHOSEN} RETURNING url_id, site_id, scope"
        )
        connection.executemany(
            """UPDATE sites SET seeds = json_patch(seeds, json_object((SELECT url FROM urls WHERE id = ?1), json(?3)))
               WHERE id = ?2""",
            rows.fetchall(),
        )
    return allowed


def _allow_again(connection: sqlite3.Connection) -> None:
    """Allow the chosen URLs again, without restoring seeds. URLs that an earlier `forget` took stay forgotten."""
    for table in ("forgotten_companions", "forgotten_seeds"):
        connection.execute(f"DELETE FROM {table} WHERE url_id IN {_CHOSEN}")
    url_table.unmark_forgotten(connection, _CHOSEN)


def preview(connection: sqlite3.Connection, choice: Choice) -> Forgotten:
    """What `forget` would remove. Raises if the choice names something unknown."""
    return _summary(connection, *_to_forget(connection, choice))


def _to_forget(connection: sqlite3.Connection, choice: Choice) -> tuple[list[int], dict[int, int]]:
    named = _named(connection, choice, "state != 'forgotten'")
    return named, companions_of(connection, named)


def _named(connection: sqlite3.Connection, choice: Choice, state: str) -> list[int]:
    condition, values = _condition(connection, choice)
    return column(connection, f"SELECT id FROM urls WHERE {state} AND ({condition})", values)


def _summary(connection: sqlite3.Connection, named: Collection[int], companions: Collection[int]) -> Forgotten:
    (pages,) = column(
        connection, f"SELECT count(*) FROM pages WHERE id IN {_IDS}", (json.dumps([*named, *companions]),)
    )
    urls = column(connection, f"SELECT url FROM urls WHERE id IN {_IDS} ORDER BY url", (json.dumps([*companions]),))
    return Forgotten(len(named) + len(companions), pages, tuple(urls))


def _condition(connection: sqlite3.Connection, choice: Choice) -> tuple[str, list[str]]:
    """An SQL condition on `urls`, and its values. A site does not include the out-of-scope URLs that it links to."""
    urls = [stored_spelling(connection, url) for url in choice.urls]
    prefixes = [typed_url(prefix) for prefix in choice.prefixes]
    sites = [known_site(connection, name) for name in choice.sites]
    for url in urls:
        if not connection.execute("SELECT 1 FROM urls WHERE url = ?", (url,)).fetchone():
            raise SiteseekError(f"{url} was never seen, so nothing of it is stored; to keep it out, use exclude.")
    for prefix in prefixes:
        if not connection.execute("SELECT 1 FROM urls WHERE url BETWEEN ?1 AND ?1 || char(127)", (prefix,)).fetchone():
            raise SiteseekError(f"No URL starts with {prefix}; `siteseek pages --url TEXT` helps to find them.")
    of_site = _OF_NAMED_SITE if choice.is_removal else _OF_SITE
    terms = [
        *["url = ?"] * len(urls),
        *["instr(url, ?) = 1"] * len(prefixes),
        *[of_site] * len(sites),
    ]
    return " OR ".join(terms), [*urls, *prefixes, *(name for name in sites for _ in range(of_site.count("?")))]


def _choose(connection: sqlite3.Connection, url_ids: list[int]) -> None:
    connection.execute("CREATE TEMP TABLE chosen (id INTEGER PRIMARY KEY)")
    connection.execute("INSERT INTO chosen (id) SELECT value FROM json_each(?)", (json.dumps(url_ids),))


def _erase_under_former_urls(connection: sqlite3.Connection) -> None:
    """Erase the history that moved pages have under their old URLs, which now redirect.

    The title must match, since a retired page may redirect to an unrelated one.
    """
    former = column(
        connection,
        f"""WITH RECURSIVE redirecting (id, title) AS (
                SELECT id, title FROM pages WHERE id IN {_CHOSEN}
                UNION SELECT from_id, title FROM redirecting JOIN links ON to_id = id WHERE kind = 'redirect')
            SELECT id FROM redirecting WHERE id NOT IN (SELECT id FROM pages)
            AND EXISTS (SELECT 1 FROM changes WHERE url_id = id AND old_title = title)""",
    )
    for action in (
        "DELETE FROM changes",
        "DELETE FROM alert_outbox",
        "DELETE FROM alert_digests",
        "UPDATE fetches SET body_id = NULL",
    ):
        connection.execute(f"{action} WHERE url_id IN {_IDS}", (json.dumps(former),))


def _erase_attachment_titles(connection: sqlite3.Connection) -> None:
    """Erase attachments' titles that came from the link text of a forgotten page, since those are that page's words."""
    names = connection.execute(
        f"""DELETE FROM attachments WHERE found_on IN (SELECT url FROM urls WHERE id IN {_CHOSEN})
            RETURNING url_id, link_text"""
    ).fetchall()
    connection.executemany("UPDATE pages SET title = '' WHERE id = ? AND instr(?, title)", names)
    for title in ("old_title", "new_title"):
        connection.executemany(f"UPDATE changes SET {title} = '' WHERE url_id = ? AND instr(?, {title})", names)
    for table in ("alert_outbox", "alert_digests"):
        connection.executemany(
            f"""UPDATE {table} SET message = json_replace(message, '$.title', '', '$.found_on', '',
                    '$.diff', replace(json_extract(message, '$.diff'), json_extract(message, '$.title'), ''))
                WHERE url_id = ? AND instr(?, json_extract(message, '$.title'))""",
            names,
        )
    documents = [url_id for url_id, _ in names]
    expect_reparse(connection, "internal", documents)
    queues.enqueue(connection, "page_queue", documents)


def _erase(connection: sqlite3.Connection, run_id: int) -> None:
    headlines = f"SELECT url_id FROM changes WHERE verdict = 'headline' AND origin_id IN {_CHOSEN}"
    for table in ("alert_outbox", "alert_digests", "changes"):
        connection.execute(f"DELETE FROM {table} WHERE url_id IN ({headlines})")
    for table, key in [
        ("changes", "url_id"),
        ("drafts", "url_id"),
        ("records", "url_id"),
        ("attachments", "url_id"),
        ("entries", "url_id"),
        ("alert_outbox", "url_id"),
        ("alert_digests", "url_id"),
        ("frontier", "url_id"),
        ("links", "from_id"),
        ("link_edits", "from_id"),
        ("replaced_files", "url_id"),
    ]:
        connection.execute(f"DELETE FROM {table} WHERE {key} IN {_CHOSEN}")
    connection.execute(
        f"INSERT INTO changes (run_id, url_id, change) SELECT ?, id, 'removed' FROM pages WHERE id IN {_CHOSEN}",
        (run_id,),
    )
    connection.execute(f"DELETE FROM pages WHERE id IN {_CHOSEN}")
    connection.execute(f"UPDATE fetches SET body_id = NULL WHERE url_id IN {_CHOSEN}")
    url_table.mark_forgotten(connection, _CHOSEN)
    drop_unused_bodies(connection)


def _drop_seeds(connection: sqlite3.Connection, names: Sequence[str]) -> None:
    """Drop forgotten URLs from the stored seeds, and clear the named sites' frontiers and held removals."""
    connection.execute(
        """INSERT OR IGNORE INTO forgotten_seeds (url_id, site_id, scope)
           SELECT urls.id, sites.id, value FROM sites, json_each(seeds) JOIN urls ON url = key
           WHERE state = 'forgotten'"""
    )
    connection.execute(
        """UPDATE sites SET seeds = (
               SELECT json_group_object(key, json(value)) FROM json_each(seeds)
               WHERE NOT EXISTS (SELECT 1 FROM urls WHERE url = key AND state = 'forgotten'))"""
    )
    for name in names:
        connection.execute("DELETE FROM frontier WHERE site_id = (SELECT id FROM sites WHERE name = ?)", (name,))
        connection.execute(
            "UPDATE sites SET seeds = '{}', landings = '[]', pass_open = 0, held = 0 WHERE name = ?", (name,)
        )
