"""When a known URL is asked for again, under `revisit = "adaptive"` or `"new"`.

A URL that is not due is still visited, without a request: its stored links stand. `urls.revisit_at` is the end of
its wait. NULL means at its next visit, and "" that it is called for: at once, even if this pass has visited it.
"""

from __future__ import annotations

import sqlite3
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from siteseek.crawldb import url_table
from siteseek.crawldb.bulk import to_json
from siteseek.crawldb.pagers import is_next_text, is_onward_text, is_pager_text, number_in
from siteseek.crawldb.rows import column
from siteseek.crawldb.times import now, stamp
from siteseek.crawler.frontier.passes import Pass
from siteseek.crawler.settings import CrawlSettings
from siteseek.crawler.states import State
from siteseek.crawler.visits import Link, Links

MARGIN = 0.9  # a page due in a day must not slip past tomorrow's run by a few minutes
GROWTH = {"adaptive": 2, "new": 4}  # of the wait, at each visit
KEPT_GROWTH = 4  # with no cap, so that an archive's requests grow only as the logarithm of its size
KEPT_FIRST_WAIT = 24  # times the least wait
RECENT = timedelta(days=7)  # an older article is seldom corrected


class Known(NamedTuple):
    """What decides whether a URL is due."""

    url_id: int
    state: str
    depth: int
    fetched_at: str | None
    revisit_at: str | None
    kind: str | None
    published: str | None
    via_kind: str | None  # of the page that led to it, or "listing"
    lastmod: str | None  # as that listing gives it
    link_texts: str | None
    hides_articles: bool  # its scripts link to them


def due_ids(connection: sqlite3.Connection, url_ids: list[int], settings: CrawlSettings) -> set[int]:
    if settings.revisit == "always":
        return set(url_ids)
    rows = connection.execute(
        """SELECT urls.id, urls.state, urls.depth, urls.fetched_at, urls.revisit_at, drafts.kind, drafts.published,
                  iif(via.state = 'listing', 'listing', (SELECT kind FROM drafts WHERE url_id = via.id)),
                  (SELECT text FROM links WHERE from_id = via.id AND to_id = urls.id AND via.state = 'listing'),
                  (SELECT group_concat(text, char(10)) FROM (
                       SELECT text FROM links WHERE to_id = urls.id AND kind IN ('link', 'guessed') LIMIT 20)),
                  drafts.kind IS NOT 'article' AND EXISTS (
                       SELECT 1 FROM links JOIN drafts AS linked ON linked.url_id = to_id
                       WHERE from_id = urls.id AND links.kind = 'guessed' AND linked.kind = 'article')
           FROM json_each(?) CROSS JOIN urls ON urls.id = value
           LEFT JOIN drafts ON url_id = urls.id LEFT JOIN urls AS via ON via.id = urls.via_id""",
        (to_json(url_ids),),
    )
    moment = now()
    return {url.url_id for url in map(Known._make, rows) if is_due(url, settings.revisit, moment)}


def is_due(url: Known, revisit: str, moment: str) -> bool:
    # A fetch from the future was made while the clock was ahead.
    if not (url.revisit_at and url.fetched_at) or url.depth == 0 or url.fetched_at > moment:
        return True
    has_waited = url.revisit_at <= moment
    if url.state == State.KEPT:
        return has_waited
    if url.kind != "article" and _is_later_page(url.link_texts or ""):
        return has_waited and revisit == "adaptive"
    if url.state == State.LISTING:
        return has_waited or not url.lastmod
    if (url.kind == "list" or url.hides_articles) and url.via_kind != "article":
        return has_waited or not url.lastmod
    if revisit == "adaptive":
        return has_waited
    if url.kind == "article" and url.published:
        return has_waited and datetime.fromisoformat(url.revisit_at) - datetime.fromisoformat(url.published) < RECENT
    if url.kind == "document" or url.lastmod:
        return False
    # A page next to the seed may be a list that the parser did not know for one.
    return has_waited or (url.depth == 1 and url.via_kind != "listing" and url.state == State.FETCHED)


def _is_later_page(link_texts: str) -> bool:
    texts = [text for text in link_texts.split("\n") if text]
    return all(map(is_pager_text, texts)) and any(map(is_onward_text, texts))


def next_wait(last_seconds: float | None, settings: CrawlSettings, *, is_kept: bool) -> tuple[float, str]:
    """The wait after a visit, and its end. It is shortened later if the page's text turns out to have changed."""
    least, most = (hours * 3600 for hours in settings.revisit_hours)
    if is_kept:
        seconds = min(max((last_seconds or 0) * KEPT_GROWTH, least * KEPT_FIRST_WAIT), 1e9)
    else:
        seconds = min(max((last_seconds or 0) * GROWTH[settings.revisit], least), most)
    return seconds, stamp(datetime.now(UTC) + timedelta(seconds=seconds * MARGIN))


def shorten_waits(connection: sqlite3.Connection, site_pass: Pass) -> None:
    """Halve the waits of the pages that the last pass changed. Bytes would not tell: counters and tokens move."""
    settings = site_pass.site.settings
    if settings.revisit == "adaptive" and not site_pass.is_resumed:
        factor, least = 0.5 / GROWTH["adaptive"], settings.revisit_hours[0] * 3600
        url_table.shorten_waits(connection, site_pass.site_id, site_pass.previous_run_id, factor, least, MARGIN)


def call_for_modified(connection: sqlite3.Connection, old_links: Links, new_links: Links) -> None:
    """A listing's links have their `lastmod` as their text."""
    modified = {
        url: (new.text, old_links.get(url, Link("")).text or None) for url, new in new_links.items() if new.text
    }
    ids = """SELECT urls.id FROM json_each(?) CROSS JOIN urls ON url = key
             WHERE json_extract(value, '$[0]') > coalesce(json_extract(value, '$[1]'), fetched_at)"""
    url_table.call_for(connection, column(connection, ids, (to_json(modified),)))


def call_for_next_page(connection: sqlite3.Connection, site_pass: Pass, links: Links, *, failed_before: bool) -> None:
    """Page on if this page of a list has a new URL. After a failure, other pages may have made its URLs known."""
    onward: dict[str, int] = {}
    for url, link in links.items():
        if places := list(filter(None, map(_place, link.text.split("\n")))):
            onward[url] = min(places)
    if not onward:
        return
    has_new = """SELECT 1 FROM json_each(?) CROSS JOIN urls ON url = value
                 WHERE urls.id > ? AND site_id = ? AND reason IS NULL LIMIT 1"""
    others = to_json([url for url in links if url not in onward])
    if failed_before or column(connection, has_new, (others, site_pass.known_url_id, site_pass.site_id)):
        next_page = """SELECT urls.id FROM json_each(?) CROSS JOIN urls ON url = key WHERE NOT EXISTS (
                           SELECT 1 FROM fetches WHERE url_id = urls.id AND run_id >= ?) ORDER BY value LIMIT 1"""
        url_table.call_for(connection, column(connection, next_page, (to_json(onward), site_pass.first_run_id)))


def _place(text: str) -> int:
    """1 for a link to the next page, the number for one to a later page, and otherwise 0."""
    return int(is_next_text(text)) or (number if (number := number_in(text)) > 1 else 0)
