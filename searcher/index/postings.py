"""Where a term occurs, gathered from all segments. A phrase or a prefix gives the same as a plain term."""

from __future__ import annotations

import sqlite3
from bisect import bisect_right
from collections.abc import Callable, Iterable
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from siteseek.indexer import segments
from siteseek.indexer.arrays import Array, distinct, locate, ranges, run_starts
from siteseek.indexer.codec import decode_term, read_positions, term_number
from siteseek.indexer.inversion import FIELD_GAP, POSITION_BITS
from siteseek.indexer.segments import AFTER_ALL_TERMS, LINK_FIELDS, TEXT_FIELDS, Kind
from siteseek.indexer.text.analysis import SPELLING
from siteseek.searcher.index.snapshot import Snapshot
from siteseek.searcher.query.nodes import InTitle, Phrase, Prefix, Synonyms, Term

SEEK_SHARE = 30  # seeking one page in a list costs as much as looking up this many in a mask
NO_PAGES = np.empty(0, np.intp)


class Counts(NamedTuple):
    pages: Array  # ascending
    counts: Array  # [field, page]

    def within(self, mask: Array) -> Counts:
        index = mask.take(self.pages).nonzero()[0]
        return Counts(self.pages.take(index), self.counts.take(index, 1))


_NONE: dict[Kind, Counts] = {
    "text": Counts(NO_PAGES, np.empty((len(TEXT_FIELDS), 0), np.uint8)),
    "links": Counts(NO_PAGES, np.empty((len(LINK_FIELDS), 0), np.uint8)),
}


class Stored(NamedTuple):
    """Where one segment has a term's positions, which were left unread."""

    first: int  # how many of the term's positions the earlier segments have
    row_id: int
    offset: int  # in the row's positions
    width: int  # bytes in each


class Occurrences:
    """`in_text` is in the pages' own text, and `in_links` in their URLs and the links to them.

    Deleted pages are still among `in_text`, as taking them out would copy every array. They never match.
    """

    __slots__ = ("_starts", "in_links", "in_text", "positions", "stats", "stored")

    def __init__(self, in_text: Counts, in_links: Counts = _NONE["links"], positions: Array = NO_PAGES) -> None:
        self.in_text, self.in_links = in_text, in_links
        self.positions = positions  # for each of `in_text.pages` in turn; a prefix or a spelling has none
        self.stored: list[Stored] = []
        self._starts: Array | None = None
        self.stats = 0, 0, 0

    def count(self, snapshot: Snapshot) -> None:
        """Set `stats`: the live pages with the term in their text, those with it in links, and its occurrences."""
        pages, counts = self.in_text
        in_text, occurrences = len(pages), len(self.positions) or int(np.add.reduce(counts, None, np.uint32))
        if in_text and len(snapshot.dead):
            if len(snapshot.dead) * SEEK_SHARE < in_text:
                index, present = locate(pages, snapshot.dead)
                dead = index[present]
            else:
                dead = (~snapshot.live.take(pages)).nonzero()[0]
            in_text, occurrences = in_text - len(dead), occurrences - int(counts.take(dead, 1).sum())
        self.stats = in_text, len(self.in_links.pages), occurrences

    @property
    def starts(self) -> Array:
        """Where each page's positions start, and then where the last page's end."""
        if self._starts is None:
            title, headings, body = self.in_text.counts
            starts = np.zeros(len(body) + 1, np.uint32)
            np.add(title, body, out=starts[1:], dtype=np.uint32)
            starts[1:] += headings
            self._starts = np.add.accumulate(starts, out=starts, dtype=np.uint32)
        return self._starts

    def within(self, mask: Array) -> Occurrences:
        """Just the counts, in the pages that a mask has."""
        return Occurrences(self.in_text.within(mask), self.in_links.within(mask))

    def size_in_bytes(self) -> int:
        arrays = *self.in_text, *self.in_links, self.positions
        starts_bytes = 4 * len(self.in_text.pages) if len(self.positions) or self.stored else 0
        return sum([array.nbytes for array in arrays]) + starts_bytes

    def places(self, index: Array) -> Array:
        """Page and position as one ascending number, for the pages at these indices of `in_text.pages`."""
        starts = self.starts[index].astype(np.intp)
        sizes = self.starts[index + 1] - starts
        places: Array = (self.in_text.pages[index] << POSITION_BITS).repeat(sizes)
        places += self.positions[ranges(starts, sizes)]
        return places


NOWHERE = Occurrences(_NONE["text"])


def read_compound(
    connection: sqlite3.Connection,
    snapshot: Snapshot,
    term: Phrase | Prefix | Synonyms | InTitle,
    find: Callable[[Term], Occurrences],
) -> Occurrences:
    """`find` gives the occurrences of a simpler term, perhaps from a cache."""
    match term:
        case Phrase():
            return _phrase(snapshot, [(offset, find(one)) for offset, one in term.terms])
        case Prefix():
            in_text, in_links = (_read_prefix(connection, snapshot, kind, term) for kind in ("text", "links"))
            return Occurrences(in_text, in_links)
        case Synonyms():
            return _any_of(snapshot, [find(one) for one in term.terms])
        case InTitle():
            pages, counts = find(term.term).in_text
            return Occurrences(Counts(pages[counts[0] > 0], counts[:, counts[0] > 0]))


def read_term(connection: sqlite3.Connection, snapshot: Snapshot, term: str, *, with_positions: bool) -> Occurrences:
    """Without positions, `read_in_pages` can still give those of a few pages."""
    in_text, in_links, positions, stored, before = [], [], [], [], 0
    # Most of the terms that a query tries are in no row, and Python finds that out several times faster than SQL.
    for segment_id, row_id, terms in connection.execute(
        """SELECT segments.id, postings.id, terms FROM segments CROSS JOIN postings ON postings.id = (
               SELECT id FROM postings WHERE segment_id = segments.id AND first_term <= ?
               ORDER BY first_term DESC LIMIT 1)
           WHERE ready ORDER BY segments.id""",
        (term,),
    ).fetchall():
        if (number := term_number(term, terms)) is None:
            continue
        frequencies, blob, size = connection.execute(
            "SELECT frequencies, iif(?, positions, NULL), length(positions) FROM postings WHERE id = ?",
            (with_positions and segment_id in snapshot.firsts, row_id),
        ).fetchone()
        gaps, counts, extent = decode_term(number, frequencies)
        pages = gaps.astype(np.intp)
        pages[0] += snapshot.firsts.get(segment_id, 0)
        np.add.accumulate(pages, out=pages)
        if segment_id in snapshot.link_numbers:
            in_links.append(_renumbered(snapshot.link_numbers[segment_id], pages, counts))
            continue
        in_text.append(Counts(pages, counts))
        if blob:
            positions.append(read_positions(blob, extent.total)[extent.begin : extent.end])
        elif extent.end > extent.begin:
            stored.append(Stored(before, row_id, extent.begin, size // extent.total))
            before += extent.end - extent.begin
    if not (in_text or in_links):
        return NOWHERE
    # The arrays are copied even from one segment, so that the cache does not keep whole rows alive.
    found = Occurrences(
        _join("text", in_text), _add("links", in_links), np.concatenate(positions) if positions else NO_PAGES
    )
    found.stored = stored
    return found


def read_in_pages(connection: sqlite3.Connection, found: Occurrences, pages: Array) -> Occurrences:
    """A term in just these pages, with their positions."""
    index, is_there = locate(found.in_text.pages, np.sort(pages))
    index, runs = index[is_there], [NO_PAGES]
    extents = zip(found.starts[index].tolist(), found.starts[index + 1].tolist(), strict=True)
    for number, in_row in groupby(extents, lambda extent: bisect_right(found.stored, extent[0], key=itemgetter(0))):
        first, row_id, offset, width = found.stored[number - 1]
        with connection.blobopen("postings", "positions", row_id, readonly=True) as blob:
            for begin, end in in_row:
                blob.seek((offset + begin - first) * width)
                runs.append(np.frombuffer(blob.read((end - begin) * width), f"<u{width}"))
    in_text = Counts(found.in_text.pages[index], found.in_text.counts[:, index])
    return Occurrences(in_text, positions=np.concatenate(runs))


def _renumbered(numbers: Array, pages: Array, counts: Array) -> Counts:
    pages = numbers.take(pages)
    live = pages >= 0
    return Counts(pages[live], counts.compress(live, 1))


def _read_prefix(connection: sqlite3.Connection, snapshot: Snapshot, kind: Kind, prefix: Prefix) -> Counts:
    """Spellings have what stemming cut off, and the other terms have numbers and the parts of identifiers."""
    lists = []
    for segment_id, numbering in (snapshot.firsts if kind == "text" else snapshot.link_numbers).items():
        for low in (prefix.mark + SPELLING + prefix.start, prefix.mark + prefix.start):
            for row in segments.scan(connection, segment_id, low, low + AFTER_ALL_TERMS, with_positions=False):
                pages = row.pages + numbering if isinstance(numbering, int) else numbering[row.pages]
                kept = np.array([term.startswith(low) for term in row.terms]).repeat(row.sizes) & (pages >= 0)
                lists.append(Counts(pages[kept], row.counts[:, kept]))
    return _add(kind, lists)


def _join(kind: Kind, lists: list[Counts]) -> Counts:
    if not lists:
        return _NONE[kind]
    pages, counts = zip(*lists, strict=True)
    return Counts(np.concatenate(pages) if len(lists) > 1 else pages[0], np.concatenate(counts, axis=1))


def _add(kind: Kind, lists: list[Counts]) -> Counts:
    """The sum of lists in any order, which may share pages."""
    pages, counts = joined = _join(kind, lists)
    if len(pages) < 2 or (pages[1:] > pages[:-1]).all():
        return joined
    order = pages.argsort(kind="stable")
    firsts = run_starts(pages[order])
    return Counts(pages[order[firsts]], np.add.reduceat(counts.take(order, 1), firsts, axis=1, dtype=np.uint32))


def _phrase(snapshot: Snapshot, members: list[tuple[int, Occurrences]]) -> Occurrences:
    members.sort(key=lambda member: len(member[1].positions))
    pages = intersect(found.in_text.pages for _, found in members)
    last_offset = max(offset for offset, _ in members)
    places = None  # of the phrase's last term
    for offset, found in members:
        if not len(pages):
            break
        here = found.places(found.in_text.pages.searchsorted(pages)) + (last_offset - offset)
        places = here if places is None else places[locate(here, places)[1]]
        pages = places >> POSITION_BITS
        pages = pages[run_starts(pages)]
    if places is None or not len(places):
        return NOWHERE
    return _at_places(snapshot, places - last_offset)


def _any_of(snapshot: Snapshot, members: list[Occurrences]) -> Occurrences:
    """Two of them at one place, such as a word's stems in two languages, count once."""
    in_links = _add("links", [one.in_links for one in members])
    first, *others = [one for one in members if len(one.in_text.pages)] or members[:1]
    if not all(_lies_within(one, first) for one in others):  # as an English word's stem in German does
        places = [one.places(np.arange(len(one.in_text.pages))) for one in (first, *others)]
        first = _at_places(snapshot, distinct(np.concatenate(places)))
    return Occurrences(first.in_text, in_links, first.positions)


def _lies_within(part: Occurrences, whole: Occurrences) -> bool:
    index, is_shared = locate(whole.in_text.pages, part.in_text.pages)
    return bool(is_shared.all() and locate(whole.places(index), part.places(np.arange(len(index))))[1].all())


def _at_places(snapshot: Snapshot, places: Array) -> Occurrences:
    owners, positions = places >> POSITION_BITS, places & (1 << POSITION_BITS) - 1
    pages = owners[run_starts(owners)]
    headings_at = snapshot.lengths[0, owners] + FIELD_GAP
    body_at = headings_at + snapshot.lengths[1, owners] + FIELD_GAP
    fields = (positions >= headings_at).astype(np.intp) + (positions >= body_at)
    counts = np.bincount(fields * len(pages) + pages.searchsorted(owners), minlength=len(TEXT_FIELDS) * len(pages))
    return Occurrences(
        Counts(pages, counts.reshape(-1, len(pages)).astype(np.uint32)), positions=positions.astype(np.uint32)
    )


def intersect(lists: Iterable[Array]) -> Array:
    """The pages in every list, found from the rarest."""
    pages, *others = sorted(lists, key=len)
    for other in others:
        pages = pages[locate(other, pages)[1]] if len(pages) else pages
    return pages
