"""Which new or changed pages are duplicates of another page, according to the indexer's groups."""

from __future__ import annotations

import sqlite3

import numpy as np

from siteseek.crawldb.bulk import to_json
from siteseek.indexer import segments
from siteseek.indexer.arrays import Array
from siteseek.indexer.grouping.groups import group_pages


class Copies:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._page_ids, facts = segments.live_facts(connection)
        self._groups = group_pages(facts, np.ones(len(facts), bool))

    def originals(self, url_ids: list[int], *, only_among_them: bool) -> dict[int, int]:
        """Map the id of each given page that is a duplicate to the id of its original."""
        is_chosen = np.isin(self._page_ids, url_ids)
        is_related = np.isin(self._groups.keys, self._groups.keys[is_chosen]) & ~is_chosen
        seen = [] if only_among_them else self._in_order(is_related.nonzero()[0])
        repeats = self._groups.repeats(self._in_order(is_chosen.nonzero()[0]), seen)
        return {int(self._page_ids[page]): int(self._page_ids[original]) for page, original in repeats.items()}

    def _in_order(self, pages: Array) -> list[int]:
        select = "SELECT url, depth FROM json_each(?) CROSS JOIN urls ON urls.id = value"
        found = self._connection.execute(select, (to_json(self._page_ids[pages].tolist()),)).fetchall()
        urls, depths = [url for url, _ in found], np.array([depth for _, depth in found])
        return [
            page for *_, page in sorted(zip(*self._groups.precedence(pages, depths), urls, pages.tolist(), strict=True))
        ]
