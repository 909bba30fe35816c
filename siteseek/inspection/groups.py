"""A URL's group of duplicates, versions and translations, worded for `why` and `show`."""

from __future__ import annotations

import sqlite3
from collections import Counter

from siteseek.crawldb.rows import Row

# For each reason, the phrase for a member's relation to the leader, and the name for such members.
_WORDS = {
    "exact": ("has the same text as", "same text"),
    "version": ("is a version of", "version"),
    "print_copy": ("is a print copy of", "print copy"),
    "copy": ("is a copy of", "copy"),
    "translation": ("is a translation of", "translation"),
    "part": ("is a part of the series at", "part of a series"),
}


def describe_group(connection: sqlite3.Connection, url_id: int, url: str) -> tuple[Row | None, list[Row]]:
    """The URL's place in its group, and the other members."""
    from siteseek.indexer.grouping.members import group_of  # numpy is slow to load

    if not (group := group_of(connection, url_id)):
        return None, []
    others = [{"url": other, "kind": str(reason)} for other, reason in group.reasons.items() if other != url]
    if url == group.leader:
        counts = Counter(group.reasons.values()).most_common()
        reason, listed = counts[0][0], ", ".join(f"{_WORDS[one][1]} ({count:,})" for one, count in counts)
        explanation = f"It leads a group: {listed}."
    else:
        reason = group.reasons[url]
        others.insert(0, {"url": group.leader, "kind": str(reason)})
        explanation = f"It {_WORDS[reason][0]} {group.leader}, and the two are one hit."
    return {"leader": group.leader, "reason": str(reason), "explanation": explanation}, others
