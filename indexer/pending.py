"""What the index was built under, and whether it is behind. This loads no numpy, since many runs change no page."""

from __future__ import annotations

import sqlite3

from siteseek.crawldb.marks import read_mark
from siteseek.indexer.settings import IndexSettings
from siteseek.indexer.text.lexicon import Lexicon

# Raise it when a page would be indexed differently: the next job then reindexes every page. The old segments answer
# until then, so a change in their layout needs a migration as well.
INDEX_VERSION = 3

# Names in the `marks` table.
STEMMER_MARK = "index_stemmer"
LEXICON_MARK = "index_lexicon"
MODEL_MARK = "index_model"  # empty or missing unless semantic search is on
VERSION_MARK = "index_version"


def outdated_marks(connection: sqlite3.Connection, lexicon: Lexicon) -> dict[str, str]:
    """The marks that differ from this version and lexicon, with their new values."""
    wanted = {VERSION_MARK: str(INDEX_VERSION), STEMMER_MARK: lexicon.stemmer, LEXICON_MARK: lexicon.to_json()}
    return {name: value for name, value in wanted.items() if read_mark(connection, name) != value}


def has_work(connection: sqlite3.Connection, lexicon: Lexicon) -> bool:
    """A job that was cut short may have served the queues and left a merge undone."""
    found = connection.execute(
        """SELECT 1 FROM index_queue UNION ALL SELECT 1 FROM link_queue UNION ALL SELECT 1 FROM segments WHERE NOT ready
           UNION ALL SELECT 1 FROM runs WHERE id = (SELECT max(id) - 1 FROM runs) AND state NOT IN ('done', 'capped')"""
    )
    return bool(found.fetchone() or outdated_marks(connection, lexicon))


def has_vectors(connection: sqlite3.Connection, settings: IndexSettings) -> bool:
    """Whether semantic search is on, or was until now."""
    return settings.semantic or bool(read_mark(connection, MODEL_MARK))
