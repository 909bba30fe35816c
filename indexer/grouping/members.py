"""The group of one URL, with its leader and the reason for each member."""

from __future__ import annotations

import json
import sqlite3
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from siteseek.indexer import segments
from siteseek.indexer.arrays import Array
from siteseek.indexer.grouping.companions import article_of, other_parts
from siteseek.indexer.grouping.groups import Groups, group_pages
from siteseek.indexer.grouping.keys import VERSION_MASK, Mark


class Reason(StrEnum):
    SAME_TEXT = "exact"
    VERSION = "version"
    PRINT_COPY = "print_copy"
    COPY = "copy"  # a mobile copy, or a page that names the leader as canonical
    TRANSLATION = "translation"
    PART = "part"


class Group(NamedTuple):
    leader: str  # the URL that a search shows, other things being equal
    reasons: dict[str, Reason]  # by URL, what ties each other member to the leader


def group_of(connection: sqlite3.Connection, url_id: int) -> Group | None:
    """The URL's group, or None if it has no duplicates, versions, translations or other parts."""
    page_id = article_of(connection, url_id) or url_id
    page_ids, facts = segments.live_facts(connection)
    parts = dict.fromkeys(_urls(connection, [part for part, _ in other_parts(connection, [page_id])]), Reason.PART)
    (leader_url,), reasons = _urls(connection, [page_id]), {}
    parts.pop(leader_url, None)
    for page in (page_ids == page_id).nonzero()[0]:  # none, if it is not indexed
        groups = group_pages(facts, np.ones(len(facts), bool))
        is_folded = groups.keys == groups.keys[page]
        (leader, leader_url), *others = _in_order(connection, groups, page_ids, is_folded.nonzero()[0])
        reasons = {url: _reason(facts[other], facts[leader]) for other, url in others}
        is_translation = (groups.translations == groups.translations[page]) & ~is_folded
        is_translation &= facts["language"] != facts["language"][page]
        reasons |= dict.fromkeys(sorted(_urls(connection, page_ids[is_translation].tolist())), Reason.TRANSLATION)
    return Group(leader_url, reasons | parts) if reasons or parts else None


def _reason(own: np.void, leader: np.void) -> Reason:
    if own["mark"] == Mark.PRINT != leader["mark"]:
        return Reason.PRINT_COPY
    if own["address"] == leader["address"] and (own["standing"] ^ leader["standing"]) & VERSION_MASK:
        return Reason.VERSION
    return Reason.SAME_TEXT if own["text_hash"] == leader["text_hash"] else Reason.COPY


def _in_order(connection: sqlite3.Connection, groups: Groups, page_ids: Array, pages: Array) -> list[tuple[int, str]]:
    sql = "SELECT url, depth FROM json_each(?) CROSS JOIN urls ON urls.id = value"
    urls, depths = zip(*connection.execute(sql, (json.dumps(page_ids[pages].tolist()),)), strict=True)
    rows = zip(*groups.precedence(pages, np.array(depths)), urls, pages.tolist(), strict=True)
    return [(page, url) for *_, url, page in sorted(rows)]


def _urls(connection: sqlite3.Connection, url_ids: list[int]) -> list[str]:
    sql = "SELECT url FROM json_each(?) CROSS JOIN urls ON urls.id = value"
    return [url for (url,) in connection.execute(sql, (json.dumps(url_ids),))]
