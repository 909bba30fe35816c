"""What a searcher holds in memory of one state of the index: a few arrays with an item for each page.

Pages are numbered through the text segments in turn. A deleted page keeps its number, and its postings until a merge.
"""

from __future__ import annotations

import sqlite3
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from siteseek.crawldb.marks import read_mark
from siteseek.indexer import segments
from siteseek.indexer.arrays import Array, distinct, locate, run_starts
from siteseek.indexer.grouping.groups import group_pages
from siteseek.indexer.pending import LEXICON_MARK, MODEL_MARK
from siteseek.indexer.segments import FACTS, PAGE_ID
from siteseek.indexer.semantic.matrix import Matrix
from siteseek.indexer.settings import IndexSettings
from siteseek.indexer.text.lexicon import read_lexicon
from siteseek.searcher.query.chinese_forms import TRADITIONAL

UNKNOWN_DEPTH = 3  # of a page whose links are not indexed yet


class Totals(NamedTuple):
    """Sums over live pages, which add up over shards."""

    pages: int
    lengths: tuple[int, ...]  # words in each field
    filled: tuple[int, ...]  # pages with any word in each field


class State(NamedTuple):
    generation: str
    totals: Totals
    languages: tuple[tuple[str, int], ...]  # its pages in each, and in TRADITIONAL Chinese
    model: str  # that made its vectors, if semantic search is on
    has_side_text: bool
    sites: frozenset[int]  # the keys of two of its sites, if it has so many


class Snapshot:
    def __init__(self, connection: sqlite3.Connection, generation: str) -> None:
        self.generation = generation
        self.lexicon = read_mark(connection, LEXICON_MARK) or read_lexicon(IndexSettings()).to_json()
        self.firsts: dict[int, int] = {}  # by text segment, the number of its first page
        self.link_numbers: dict[int, Array] = {}  # by link segment, those of its pages; -1 for a deleted one
        text = self._read_text_segments(connection)
        links = self._read_link_segments(connection)

        self.lengths: Array = np.concatenate([text["lengths"].T, links["lengths"].T]).copy("C")  # [field, page]
        self.groups = group_pages(text, self.live)
        self.hashes = self.groups.keys  # pages with one hash make one hit
        self.languages, self.is_traditional = text["language"].copy(), text["traditional"].astype(bool)
        self.published, self.is_stated = text["published"].copy(), text["stated"].copy()
        self.inbound, self.depths, self.sites = (links[name].copy() for name in ("inbound", "depth", "site"))

        counted = self.lengths * self.live
        lengths, filled = counted.sum(axis=1).tolist(), np.count_nonzero(counted, axis=1).tolist()
        totals = Totals(int(self.live.sum()), tuple(lengths), tuple(filled))
        has_side_text = any(segments.has_side_text(connection, segment_id) for segment_id in self.firsts)
        model = read_mark(connection, MODEL_MARK) or ""
        sites = self.sites[self.live & (self.sites != 0)]
        some_sites = frozenset([int(sites.min()), int(sites.max())] if len(sites) else [])
        self.state = State(generation, totals, self._languages_in(text), model, has_side_text, some_sites)

        self.by_hash = self._live_in_order(self.hashes)
        self.sorted_hashes = self.hashes[self.by_hash]
        repeats = (self.sorted_hashes[1:] == self.sorted_hashes[:-1]).nonzero()[0]
        shared = distinct(np.concatenate([repeats, repeats + 1]))
        self.copies = self.by_hash[shared]  # the pages that share a text, in a run for each text
        self.copy_starts = run_starts(self.sorted_hashes[shared])
        self.sole_numbers = np.arange(self.size, dtype=np.int32)
        self.sole_numbers[self.copies] = -1
        self.url_ranks: Array | None = None
        self.urls_looked_up = 0
        self.site_names: dict[int, str] = {}  # those read so far, by their hash in `sites`
        self.vectors: tuple[Array, Array, Matrix] | None = None  # kept here by the first semantic search
        self.chinese_headings: str | None = None  # kept here, as reading them again would stall a search
        self.scorer: Any = None  # kept here by the ranking
        self.common_term_stats: dict[object, tuple[int, int, int]] = {}

    def _read_text_segments(self, connection: sqlite3.Connection) -> Array:
        loaded = [segments.read_segment(connection, one.id) for one in segments.summaries(connection, "text")]
        self.size = 0
        for segment in loaded:
            self.firsts[segment.id] = self.size
            self.size += len(segment.live)
        self.page_ids: Array = np.concatenate([np.empty(0, PAGE_ID), *(one.page_ids for one in loaded)])
        self.live: Array = np.concatenate([np.empty(0, bool), *(one.live for one in loaded)])
        self.dead = (~self.live).nonzero()[0]
        return np.frombuffer(b"".join([one.facts.data for one in loaded]), FACTS["text"])

    def _read_link_segments(self, connection: sqlite3.Connection) -> Array:
        facts = np.zeros(self.size, FACTS["links"])
        facts["depth"] = UNKNOWN_DEPTH
        for summary in segments.summaries(connection, "links"):
            segment = segments.read_segment(connection, summary.id)
            numbers = np.where(segment.live, self.numbers_of(segment.page_ids), -1)
            facts[numbers[numbers >= 0]] = segment.facts[numbers >= 0]
            self.link_numbers[segment.id] = numbers
        return facts

    def _languages_in(self, facts: Array) -> tuple[tuple[str, int], ...]:
        codes = np.sort(self.languages[self.live].astype("S4").view(np.uint32))
        starts = run_starts(codes)
        counts = dict(
            zip(codes[starts].view("S4").astype(str).tolist(), np.diff(starts, append=len(codes)).tolist(), strict=True)
        )
        if traditional := int(np.count_nonzero(facts["traditional"][self.live])):
            counts[TRADITIONAL] = traditional
        return tuple(counts.items())

    def _live_in_order(self, keys: Array) -> Array:
        numbers = self.live.nonzero()[0]
        return numbers[keys[numbers].argsort()]

    @cached_property
    def _by_id(self) -> tuple[Array, Array]:
        numbers = self._live_in_order(self.page_ids)
        return self.page_ids[numbers], numbers

    def numbers_of(self, page_ids: Array) -> Array:
        """-1 for an id that is not in the index."""
        ids, numbers = self._by_id
        if not len(ids):
            return np.full(len(page_ids), -1)
        index, found = locate(ids, page_ids)
        return np.where(found, numbers[index], -1)
