"""Questions about the index itself, for `siteseek check`."""

from __future__ import annotations

import sqlite3
import struct

import numpy as np
from zstandard import ZstdError

from siteseek.crawldb.marks import read_mark
from siteseek.indexer import segments
from siteseek.indexer.arrays import Array, starts_of
from siteseek.indexer.building import read_pages
from siteseek.indexer.inversion import terms_of_words
from siteseek.indexer.pending import INDEX_VERSION, STEMMER_MARK, VERSION_MARK
from siteseek.indexer.segments import AFTER_ALL_TERMS, Kind, Segment
from siteseek.indexer.stage import QUEUES
from siteseek.indexer.text.analysis import analyser
from siteseek.indexer.text.tokenizer import Words

PAGES_AT_ONCE = 500


def index_problems(connection: sqlite3.Connection) -> list[str]:
    """Where the index disagrees with the pages, leaving aside those still queued. Reads every page."""
    stemmer = read_mark(connection, STEMMER_MARK)
    if stemmer and read_mark(connection, VERSION_MARK) != str(INDEX_VERSION):
        return []  # the next job indexes every page again
    try:
        return [problem for kind in QUEUES for problem in _problems(connection, kind, stemmer or "none")]
    except (ZstdError, struct.error, ValueError, IndexError, TypeError, KeyError) as error:
        return [f"A row of the index cannot be decoded ({error})."]


def _problems(connection: sqlite3.Connection, kind: Kind, stemmer: str) -> list[str]:
    queued = _ids(connection, f"SELECT url_id FROM index_queue UNION SELECT url_id FROM {QUEUES[kind]}")
    if kind == "links":
        heirs = "SELECT to_id FROM link_queue JOIN links ON from_id = url_id WHERE kind = 'redirect'"
        queued = np.union1d(queued, _ids(connection, heirs))
    pages = np.setdiff1d(_ids(connection, "SELECT id FROM pages"), queued)
    indexed, differing = [pages[:0]], []
    for summary in segments.summaries(connection, kind):
        segment = segments.read_segment(connection, summary.id)
        indexed.append(segment.page_ids[segment.live])
        numbers = (segment.live & np.isin(segment.page_ids, pages)).nonzero()[0]
        differing += _differing(connection, kind, segment, numbers[segment.page_ids[numbers].argsort()], stemmer)
    ids, copies = np.unique(np.concatenate(indexed), return_counts=True)
    faults = {
        "lacks": np.setdiff1d(pages, ids),
        "has removed": np.setdiff1d(ids, np.union1d(pages, queued)),
        "has two copies of": ids[copies > 1],
        "disagrees with": np.array(differing),
    }
    return [
        f"The {kind} index {fault} pages: {len(found)}, such as {_name_of(connection, int(found[0]))}."
        for fault, found in faults.items()
        if len(found)
    ]


def _name_of(connection: sqlite3.Connection, url_id: int) -> str:
    row = connection.execute("SELECT url FROM urls WHERE id = ?", (url_id,)).fetchone()
    return row[0] if row else f"the one with id {url_id}"


def _differing(connection: sqlite3.Connection, kind: Kind, segment: Segment, numbers: Array, stemmer: str) -> list[int]:
    """Compares each page's facts, and a sum over its terms, with what indexing it now would give."""
    stored = np.zeros(len(segment.page_ids), np.int64)
    for row in segments.scan(connection, segment.id, "", AFTER_ALL_TERMS, with_positions=True):
        if len(row.positions) != row.spans.sum():
            raise ValueError(f"the positions of {row.terms[0]} are cut short")
        hashes = np.array([hash(term) for term in row.terms], np.int64).repeat(row.sizes)
        np.add.at(stored, row.pages, hashes * row.counts.sum(axis=0, dtype=np.int64))
    differing = []
    for start in range(0, len(numbers), PAGES_AT_ONCE):
        some = numbers[start : start + PAGES_AT_ONCE]
        page_ids, facts, words = read_pages(connection, kind, segment.page_ids[some].tolist(), stemmer)
        expected = sum(_term_sums(its_words, mark, stemmer) for mark, its_words in words.items())
        differing += page_ids[(expected != stored[some]) | (facts != segment.facts[some])].tolist()
    return differing


def _term_sums(words: Words, mark: str, stemmer: str) -> Array:
    """For each page, the sum of the hashes of its terms."""

    def hashes_of(terms: list[str]) -> Array:
        return np.array([hash(mark + term) for term in terms], np.int64)

    terms, sizes, term_numbers = terms_of_words(words, analyser(stemmer))
    by_word = np.diff(starts_of(hashes_of(terms)[term_numbers])[starts_of(sizes)])
    sums = np.zeros(len(words.lengths), np.int64)
    owners = np.arange(len(sums)).repeat(words.lengths.sum(axis=1))
    np.add.at(sums, owners, by_word[words.numbers])
    for extra in words.extra:
        np.add.at(sums, owners[extra.occurrences], hashes_of(extra.terms)[extra.numbers])
    return sums


def _ids(connection: sqlite3.Connection, sql: str) -> Array:
    return np.fromiter((row[0] for row in connection.execute(sql)), np.int64)
