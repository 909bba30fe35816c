"""Stored changes as objects that can be matched against a query and reported."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from siteseek.alerts.hits import Change
from siteseek.crawldb.bulk import to_json
from siteseek.crawldb.rows import column
from siteseek.news import versions
from siteseek.news.verdicts import MAY_BE_NEWS, Verdict
from siteseek.news.versions import Version


@dataclass
class Item:
    """One change. Its texts are read lazily, so it is valid only while the connection's snapshot is open."""

    connection: sqlite3.Connection
    run_id: int
    at: str
    url_id: int
    url: str
    site: str  # the site's name, or else the host
    stored_change: Change
    verdict: Verdict | None
    origin_id: int | None

    @cached_property
    def old(self) -> Version | None:
        return versions.version_replaced(self.connection, self.url_id, self.run_id)

    @cached_property
    def new(self) -> Version | None:
        return versions.version_made(self.connection, self.url_id, self.run_id)

    @cached_property
    def diff(self) -> str:
        return versions.diff_of(self.connection, self.url_id, self.run_id)

    @property
    def change(self) -> Change:
        """The kind of change as it is reported. A page that was edited while it moved is "changed", not "new"."""
        if self.verdict == Verdict.FILLED_IN:
            return "new"
        return "changed" if self.stored_change == "new" and self.old else self.stored_change

    @property
    def title(self) -> str:
        version = self.new or self.old
        return version.title if version else ""

    @cached_property
    def found_on(self) -> str:
        """The list that has a headline, or the page that links to a document."""
        select = """SELECT url FROM urls WHERE id = ?1 UNION ALL SELECT found_on FROM attachments WHERE url_id = ?2
                    UNION ALL SELECT via.url FROM urls JOIN urls AS via ON via.id = urls.via_id
                    JOIN drafts ON url_id = urls.id WHERE urls.id = ?2 AND kind IS NULL"""
        list_id = self.origin_id if self.verdict == Verdict.HEADLINE else None
        return str(next(iter(column(self.connection, select, (list_id, self.url_id))), ""))


_SELECT = """
    SELECT run_id, started_at, url_id, urls.url, coalesce(sites.name, urls.host), change, verdict, origin_id
    FROM changes CROSS JOIN urls ON urls.id = url_id JOIN runs ON runs.id = run_id
    LEFT JOIN urls AS list ON list.id = origin_id AND verdict = 'headline'
    LEFT JOIN sites ON sites.id = coalesce(list.site_id, urls.site_id)"""


def items_of_runs(
    connection: sqlite3.Connection, run_ids: Iterable[int], *, site: str | None = None, only_news: bool = False
) -> Iterator[Item]:
    """The changes of these runs, without those of list pages; or with `only_news`, those that may be news."""
    kinds = "verdict IN (SELECT value FROM json_each(:verdicts))" if only_news else "NOT of_list"
    select = f"""{_SELECT} WHERE run_id = :run AND {kinds}
                 AND (:site IS NULL OR :site IN (sites.name, urls.host, list.host) OR EXISTS (
                     SELECT 1 FROM entries WHERE entries.url_id = urls.id
                       AND entries.site_id = (SELECT id FROM sites WHERE name = :site)))
                 ORDER BY urls.url"""
    for run_id in run_ids:
        for row in connection.execute(select, {"run": run_id, "site": site, "verdicts": to_json(MAY_BE_NEWS)}):
            yield Item(connection, *row)


def history_of(connection: sqlite3.Connection, url_id: int) -> list[Item]:
    """A page's changes, newest first, including those under the URLs that it has moved from."""
    found = connection.execute(
        f"""WITH RECURSIVE former (id) AS (
                SELECT ?1 UNION SELECT origin_id FROM former JOIN changes ON url_id = id
                WHERE change = 'new' AND verdict IN ('moved', 'news') AND origin_id IS NOT NULL)
            {_SELECT} WHERE url_id IN former AND (url_id = ?1 OR change != 'removed') ORDER BY run_id DESC""",
        (url_id,),
    )
    return [Item(connection, *row) for row in found]
