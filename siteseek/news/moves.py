"""Detecting that a page has moved to another URL, with or without a redirect."""

from __future__ import annotations

import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

from siteseek.crawldb.bulk import to_json
from siteseek.crawldb.rows import column
from siteseek.crawler.frontier.graph import redirect_ends
from siteseek.news.edits import body_of
from siteseek.news.versions import Version, last_facts, last_version
from siteseek.parser.store import hash_of_text

# The least similarity of two texts (normalised longest common subsequence) for a move. The first applies
# where there is other strong evidence, such as a redirect, and the second where there is not.
LIKELY_SIMILARITY, DOUBTFUL_SIMILARITY = 0.6, 0.8
COMPARED_CHARACTERS = 5000
# A shorter text, such as "See the attachment", is too common to identify a page without its title.
DISTINCTIVE_CHARACTERS = 100
MAX_CANDIDATES = 20

_SAME_SITE = "(SELECT site_id FROM urls WHERE id = {}) IS (SELECT site_id FROM urls WHERE id = :id)"


class Moves:
    """Finds the moves in one batch of changes, given the ids of the pages that it added and removed."""

    def __init__(self, connection: sqlite3.Connection, added: Iterable[int], removed: Iterable[int]) -> None:
        self._connection, self._added, self._removed = connection, set(added), set(removed)

    def origin_of(self, url_id: int, new: Version) -> tuple[int, Version] | None:
        """The URL that an added page had before, and its last version there."""
        for old_id, old in self._versions(self._redirecting_to(url_id)):
            if _is_same_page(old, new):
                return old_id, old
        alike = [
            (old_id, old)
            for old_id, old in self._versions(self._candidates(url_id, new))
            if not is_reissue(self._connection, old_id, url_id)
        ]
        for old_id, old in alike:
            if body_of(old) == body_of(new) and (old.title == new.title or len(new.text) >= DISTINCTIVE_CHARACTERS):
                return old_id, old
        for old_id, old in alike:
            is_gone, is_dated = old_id in self._removed, last_facts(self._connection, old_id).kind == "article"
            # Notices written from one template look alike too, so two of these three signs are required as well.
            if is_gone + is_dated + (old.title == new.title) >= 2:
                least = LIKELY_SIMILARITY if is_gone and is_dated else DOUBTFUL_SIMILARITY
                if _similarity(old, new) >= least:
                    return old_id, old
        return None

    def has_moved(self, url_id: int, old: Version) -> bool:
        """Whether a removed page now exists at another URL. Call this after the added pages have been judged."""
        connection = self._connection
        if (end := redirect_ends(connection, [url_id]).get(url_id)) and end.id != url_id and end.state != "gone":
            new = last_version(connection, end.id)
            if new is None or _is_same_page(old, new):  # with no text to compare, trust the redirect
                return True
        new_ids = column(
            connection,
            f"""SELECT id FROM pages WHERE id != :id AND {_SAME_SITE.format("pages.id")} AND id IN (
                    SELECT id FROM pages WHERE text_hash = :hash AND title = :title
                    UNION ALL SELECT url_id FROM changes WHERE origin_id = :id AND change = 'new'
                    UNION ALL SELECT origin_id FROM changes WHERE url_id = :id AND verdict = 'copy')""",
            {"id": url_id, "hash": hash_of_text(*old), "title": old.title},
        )
        return any(not is_reissue(connection, url_id, new_id) for new_id in new_ids)

    def _versions(self, url_ids: list[int]) -> Iterator[tuple[int, Version]]:
        for url_id in url_ids:
            if url_id not in self._added and (version := last_version(self._connection, url_id)):
                yield url_id, version

    def _redirecting_to(self, url_id: int) -> list[int]:
        """The URL and those that redirect to it, the most recently changed first."""
        return column(
            self._connection,
            """WITH RECURSIVE chain (id) AS (
                   SELECT ?1 UNION SELECT from_id FROM chain JOIN links ON to_id = id WHERE kind = 'redirect')
               SELECT id FROM chain ORDER BY (SELECT max(run_id) FROM changes WHERE url_id = id) DESC, id""",
            (url_id,),
        )

    def _candidates(self, url_id: int, new: Version) -> list[int]:
        """The URLs that a new page may have moved from: the site's removed or unlinked pages with its title or
        paragraphs.
        """
        shared = Counter(one for line in body_of(new) for one in self._removed_by_paragraph.get(hash(line), ()))
        others = [*(one for one, _ in shared.most_common(MAX_CANDIDATES // 2)), *self._unlinked.get(new.title, ())]
        return column(
            self._connection,
            f"""SELECT url_id FROM (
                    SELECT url_id, run_id FROM changes WHERE change = 'removed' AND old_title = :title
                      AND url_id NOT IN (SELECT id FROM pages)
                    UNION ALL SELECT value, 1 << 62 FROM json_each(:others))
                WHERE {_SAME_SITE.format("url_id")} ORDER BY run_id DESC LIMIT {MAX_CANDIDATES}""",
            {"id": url_id, "title": new.title, "others": to_json(others)},
        )

    @cached_property
    def _removed_by_paragraph(self) -> dict[int, list[int]]:
        """Map a paragraph's hash to the removed pages that had it. Very common paragraphs are left out."""
        found = defaultdict(list)
        for url_id, old in self._versions(sorted(self._removed)):
            for line in set(body_of(old)):
                found[hash(line)].append(url_id)
        return {key: url_ids for key, url_ids in found.items() if len(url_ids) <= MAX_CANDIDATES}

    @cached_property
    def _unlinked(self) -> dict[str, list[int]]:
        """Map a title to the unlinked or held articles that have it. They are not removed until a later run fetches
        them.
        """
        found = defaultdict(list)
        for url_id, title in self._connection.execute(
            """SELECT id, title FROM pages CROSS JOIN urls USING (id)
               WHERE kind = 'article' AND title IN (SELECT title FROM json_each(?) CROSS JOIN pages ON pages.id = value)
                 AND (state = 'kept' OR hold IS NOT NULL)""",
            (to_json(list(self._added)),),
        ):
            found[title].append(url_id)
        return found


def is_reissue(connection: sqlite3.Connection, one_id: int, other_id: int) -> bool:
    """Whether both are articles with different dates. They are then distinct even with equal text, as weekly notices
    are.
    """
    one, other = last_facts(connection, one_id), last_facts(connection, other_id)
    return one.kind == other.kind == "article" and one.published != other.published


def _is_same_page(old: Version, new: Version) -> bool:
    """Whether a redirect is a move. It is not if a retired page redirects to the home page or to a successor."""
    return bool(old.title and old.title == new.title) or _similarity(old, new) >= LIKELY_SIMILARITY


def _similarity(old: Version, new: Version) -> float:
    from rapidfuzz.distance import Indel

    return Indel.normalized_similarity(*((one.text or one.title)[:COMPARED_CHARACTERS] for one in (old, new)))
