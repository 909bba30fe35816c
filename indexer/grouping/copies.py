"""Duplicates that a listing of a site's pages can omit, because it has the same text at a better URL."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from siteseek.indexer.arrays import Array
from siteseek.indexer.grouping.groups import Groups
from siteseek.indexer.grouping.keys import version_folder


def copies_among(listed: Iterable[tuple[int, str, str, int]], page_ids: Array, groups: Groups) -> set[int]:
    """The ids of the duplicates in `listed`, which has each page's id, site, URL and depth.

    The copy that a search shows is kept, one for each site and version. A page not yet indexed is never a duplicate.
    """
    numbers = {page_id: number for number, page_id in enumerate(page_ids.tolist())}
    indexed = [page for page in listed if page[0] in numbers]
    pages = np.array([numbers[page[0]] for page in indexed], np.intp)
    precedence = [row.tolist() for row in groups.precedence(pages, np.array([page[3] or 0 for page in indexed]))]
    order = sorted(zip(*precedence, [page[2] for page in indexed], range(len(indexed)), strict=True))
    wordings, seen, copies = groups.wordings[pages].tolist(), set(), set()
    for *_, at in order:
        page_id, site, url, _ = indexed[at]
        if (key := (site, version_folder(url), wordings[at])) in seen:
            copies.add(page_id)
        seen.add(key)
    return copies
