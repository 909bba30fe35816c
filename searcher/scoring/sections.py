"""How well each section of a page answers a query. The best one earns the page a bonus, and is where its link leads.

The scores come from positions alone, so ranking reads no text. The index marks each section twice, at its heading
in the field of headings and at its first word in the body. One search among the marks then sorts every occurrence
into a title, a heading or a body.

A word in the page's title says which page is meant, and so does not count for any section.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from siteseek.indexer.arrays import Array, locate, ranges, starts_of
from siteseek.indexer.inversion import FIELD_GAP, POSITION_BITS
from siteseek.indexer.text.analysis import NAME, SECTION
from siteseek.indexer.text.names import TERM_LEVEL, names_in
from siteseek.indexer.text.sections import Section
from siteseek.searcher.index.postings import NO_PAGES
from siteseek.searcher.index.reader import View
from siteseek.searcher.protocol import Search
from siteseek.searcher.query.nodes import Name, Synonyms, Term, Word
from siteseek.searcher.query.planning import MAX_WORDS

# Chosen like the default weights; see "Ranking" in docs/performance.md.
USUAL_LENGTH = 200  # of a section, in words
USUAL_HEADING_LENGTH = 6
B = 0.5
HEADING_WEIGHT = 2.0  # a word in the heading counts as so many more in the body
URL_SHARE = 0.3  # of its weight, for a word that the page's URL has
# What a section gains, in weights of the words concerned. Any number of them in its body gain less than 1.
HEADING_GAIN = 0.4
PAIR_GAIN = 0.3  # two neighbours stand as they do in the query
RUN_GAIN = 1.0  # all of a query of RUN_WORDS or more does
NAME_GAIN = 1.5
LABEL_GAIN = 1.0  # a link to the section has them
ROW_SHARE = 0.4  # of NAME_GAIN, for a name in a table's first column
PART_SHARE = 0.25  # of it, for a part of the query on a page that also names the whole
BONUS_SHARE = 0.1  # of the gains for headings and names counts for the page; proximity counts order already
RUN_WORDS = 3
MAX_NAMING_WORDS = 4  # a longer query is a sentence, whose words name nothing


class Pages(NamedTuple):
    """Some pages, as far as the scorer needs them. A place is a page's number above the bits of a position."""

    numbers: Array  # ascending
    lengths: Array  # [title, headings and body; page]
    places: Callable[[Term], Array]  # ascending
    in_url: Callable[[Term], Array]  # the numbers of the pages, ascending


class SectionScores(NamedTuple):
    """For the sections of one page after another, each page's opening first."""

    pages: Array  # ascending
    firsts: Array  # where each page's sections start, and where the last page's end
    terms: list[Term]
    typed_names: set[str]  # the names in the query, as it spells them
    weights: Array  # [term, page]: what is left of a term's weight after the title and the URL
    counts: Array  # [term, section]: in the body
    by_words: Array
    by_headings: Array
    by_order: Array
    by_names: Array


class _LastScores(NamedTuple):
    search: Search
    pages: set[int]  # those that were asked for, with or without sections
    scores: SectionScores | None


def section_scores(view: View, search: Search, pages: Array) -> SectionScores | None:
    """The scores for at least these pages, or None if none has sections. The hits reuse those that ranked them."""
    last: _LastScores | None = view.memo.get("sections")
    if not (last and last.search is search and last.pages.issuperset(pages.tolist())):
        divided = _divided_pages(view, pages) if search.plan.words else None
        scores = score_sections(search, divided) if divided else None
        last = view.memo["sections"] = _LastScores(search, set(pages.tolist()), scores)
    return last.scores


def _divided_pages(view: View, pages: Array) -> Pages | None:
    """Those of the pages that have sections, or None if none has."""
    with_marks = view.counts(SECTION).in_text
    if not len(with_marks.pages):
        return None
    index, is_divided = locate(with_marks.pages, pages := np.sort(pages))
    # An index of an earlier version lacks the marks among the headings.
    numbers = pages[is_divided & (with_marks.counts[1, index] == with_marks.counts[2, index])]

    def places(term: Term) -> Array:
        found = view.in_pages(term, numbers)
        if not len(found.positions):
            return NO_PAGES
        index, is_there = locate(found.in_text.pages, numbers)
        return found.places(index[is_there])

    def in_url(term: Term) -> Array:
        linked, counts = view.counts(term).in_links
        return np.asarray(linked[counts[0] > 0])

    return Pages(numbers, view.snapshot.lengths[:3, numbers].astype(np.intp), places, in_url) if len(numbers) else None


def score_sections(search: Search, pages: Pages) -> SectionScores:
    plan, layout = search.plan, _Layout(pages)
    wanted = dict.fromkeys([*(word.term for word in plan.words), *plan.any_of])
    terms = [term for term in wanted if search.weights.get(term, 0) > 0]
    rows = {term: row for row, term in enumerate(terms)}
    places = list(map(pages.places, terms))
    runs = list(_runs(plan.sequence, rows, places, pages))
    all_names = _names(search)
    names = [(name, found) for name in all_names if len(found := pages.places(name.term))]
    titles, headings, bodies = layout.count([*places, *(one for _, _, one in runs), *(one for _, one in names)])

    count, whole = len(terms), np.array([search.weights[term] for term in terms])[:, None]
    shares = (titles[:count] == 0).astype(float)
    for row, term in enumerate(terms):
        if len(linked := pages.in_url(term)):
            shares[row, locate(linked, pages.numbers)[1]] *= URL_SHARE
    weights = whole * shares
    by_section = weights.repeat(layout.sizes, axis=1)
    in_heading = (headings[:count] > 0) / _norms(layout.heading_lengths, USUAL_HEADING_LENGTH)
    frequencies = bodies[:count] / _norms(layout.body_lengths, USUAL_LENGTH) + HEADING_WEIGHT * in_heading
    by_words = (by_section * frequencies / (frequencies + search.ranking.weights.k1)).sum(axis=0)
    by_headings = HEADING_GAIN * (by_section * in_heading).sum(axis=0)

    by_order, by_names = np.zeros((2, len(by_words)))
    for row, (its_rows, is_whole, _) in enumerate(runs, count):
        its = weights[its_rows]
        gains = RUN_GAIN * its.sum(axis=0) if is_whole else PAIR_GAIN * whole[its_rows].min() * shares[its_rows].max(0)
        by_order += gains.repeat(layout.sizes) * (bodies[row] > 0)
    has_path = any(map(_is_path, plan.names))
    is_named = np.zeros(len(pages.numbers), bool)  # by the whole query
    for row, (name, _) in enumerate(names, count + len(runs)):
        its_rows = [rows[term] for term in name.words if term in rows]
        # The title of the module `array` has every word of `array.array`, and yet that names the class.
        weight = whole[its_rows].sum() * (titles[row] == 0) if _is_path(name) else weights[its_rows].sum(axis=0)
        gains = NAME_GAIN * weight * weight / np.maximum(weight, weights.sum(axis=0)).clip(1e-9)
        strengths = np.maximum(headings[row] > 0, ROW_SHARE * (bodies[row] > 0))
        if len(its_rows) < len(plan.words):
            leaves_words_out = np.delete(shares, its_rows, axis=0).max(axis=0, initial=0) == 1
            gains = gains * np.where(is_named & (leaves_words_out | has_path), PART_SHARE, 1)
        else:
            is_named |= np.logical_or.reduceat(headings[row] > 0, layout.firsts[:-1])
        np.maximum(by_names, gains.repeat(layout.sizes) * strengths, out=by_names)
    return SectionScores(
        pages=pages.numbers,
        firsts=layout.firsts,
        terms=terms,
        typed_names={name.typed.removesuffix("()") for name in all_names},
        weights=weights,
        counts=bodies[:count],
        by_words=by_words,
        by_headings=by_headings,
        by_order=by_order,
        by_names=by_names,
    )


def section_bonuses(view: View, search: Search, pages: Array) -> Array:
    """A share of what each page's best section scores above the page as a whole."""
    weights, totals = search.ranking.weights, search.ranking.totals
    if not weights.sections or (scores := section_scores(view, search, pages)) is None:
        return np.zeros(len(pages))
    firsts = scores.firsts[:-1]
    gains = BONUS_SHARE * (scores.by_headings + scores.by_names)
    best = np.maximum.reduceat(scores.by_words + gains, firsts)
    norms = 1 - weights.b + weights.b * view.snapshot.lengths[2, scores.pages] * totals.filled[2] / totals.lengths[2]
    frequencies = np.add.reduceat(scores.counts, firsts, axis=1) / norms
    as_a_whole = (scores.weights * frequencies / (frequencies + weights.k1)).sum(axis=0)
    index, is_divided = locate(scores.pages, pages)
    return np.asarray(weights.sections * np.maximum(best - as_a_whole, 0)[index] * is_divided)


def best_sections(
    scores: SectionScores, page: int, sections: list[Section], labels: Mapping[int, Collection[Term]], *, limit: int
) -> list[tuple[int, float]]:
    """The numbers and scores of one page's sections that match, best first, with what only the page's row can tell.

    `page` is an index into `scores.pages`. `labels` has, by section, the terms that a link to it calls it by.
    """
    own = slice(*scores.firsts[page : page + 2].tolist())
    by_headings, by_names = scores.by_headings[own].copy(), scores.by_names[own].copy()
    weights = dict(zip(scores.terms, scores.weights[:, page].tolist(), strict=True))
    for number, terms in labels.items():
        by_headings[number] = max(by_headings[number], LABEL_GAIN * sum([weights.get(term, 0) for term in terms]))
    for number in by_names.nonzero()[0].tolist():
        by_names[number] *= _name_factor(sections[number], scores.typed_names)
    totals = scores.by_words[own] + scores.by_order[own] + by_headings + by_names
    order = (-totals).argsort(kind="stable")[:limit]
    return [(number, total) for number, total in zip(order.tolist(), totals[order].tolist(), strict=True) if total]


def _name_factor(section: Section, typed: set[str]) -> float:
    """A definition is better than the heading above it, and the very spelling better than another."""
    _, level, heading, anchor = section
    is_spelled = not typed.isdisjoint(names_in(heading, level, anchor))
    return 1 + 0.5 * (level == TERM_LEVEL) + 0.5 * bool(anchor) + is_spelled


def _names(search: Search) -> list[Name]:
    """The query's own names, and each word and pair of words in it, since the rest may only say which page."""
    words = search.plan.sequence if 1 < len(search.plan.sequence) <= MAX_NAMING_WORDS else []
    names = {name.term: name for name in search.plan.names}
    for some in (*((word,) for word in words if not word.is_stop), *pairwise(words)):
        term = NAME + "".join(map(_own_term, some))
        typed = ".".join([word.text for word in some])
        names.setdefault(term, Name(typed, term, tuple([word.term for word in some]), "words"))
    return list(names.values())


def _is_path(name: Name) -> bool:
    return name.kind == "identifier" and ("." in name.typed or "::" in name.typed)


def _own_term(word: Word) -> str:
    term = word.term.terms[0] if isinstance(word.term, Synonyms) else word.term
    return term if isinstance(term, str) else word.folded


def _runs(
    sequence: list[Word], rows: dict[Term, int], places: list[Array], pages: Pages
) -> Iterator[tuple[list[int], bool, Array]]:
    """Each pair of neighbours, and then the whole query: their rows, whether it is whole, and where they stand so."""
    sequence = sequence[:MAX_WORDS]
    offsets = list(accumulate([word.width for word in sequence], initial=0))
    words = [(rows[word.term], at) for word, at in zip(sequence, offsets, strict=False) if word.term in rows]

    def beside(starts: Array, others: Array, distance: int) -> Array:
        return starts[locate(others, starts + distance)[1]] if len(others) else NO_PAGES

    for (first, at), (second, later) in pairwise(words):
        if not len(starts := beside(places[first], places[second], later - at)):
            sequence = []  # so the whole is nowhere either
            continue
        yield [first, second], False, starts
    if len(sequence) >= RUN_WORDS and words:
        first, at = words[0]
        starts = places[first]
        for word, offset in zip(sequence, offsets, strict=False):
            if len(starts):
                starts = beside(
                    starts, places[rows[word.term]] if word.term in rows else pages.places(word.term), offset - at
                )
        yield sorted({row for row, _ in words}), True, starts


def _norms(lengths: Array, usual: int) -> Array:
    return 1 - B + B * lengths / usual


class _Layout:
    """Where the pages' titles, headings and bodies lie among the places.

    The bounds cut each page into cells: its title, each heading, a gap, each body, and a gap.
    """

    def __init__(self, pages: Pages) -> None:
        title_starts = pages.numbers << POSITION_BITS
        heading_starts = title_starts + pages.lengths[0] + FIELD_GAP
        heading_ends = heading_starts + pages.lengths[1]
        body_starts = heading_ends + FIELD_GAP
        body_ends = body_starts + pages.lengths[2]
        self._bounds = np.concatenate(
            [title_starts, heading_starts, heading_ends, body_starts, body_ends, pages.places(SECTION)]
        )
        self._bounds.sort()
        self._titles = self._bounds.searchsorted(title_starts)
        first_bodies = self._bounds.searchsorted(body_starts)
        self.sizes = first_bodies - self._titles - 2
        self.firsts = starts_of(self.sizes)
        self._headings, self._bodies = ranges(self._titles + 1, self.sizes), ranges(first_bodies, self.sizes)
        lengths = self._bounds[1:] - self._bounds[:-1]
        self.heading_lengths, self.body_lengths = lengths[self._headings], lengths[self._bodies]

    def count(self, places: list[Array]) -> tuple[Array, Array, Array]:
        """With a row for each list of places: how many lie in each title, each heading and each body."""
        width = len(self._bounds)
        cells = self._bounds[1:].searchsorted(np.concatenate([NO_PAGES, *places]), "right")
        cells += np.arange(0, width * len(places), width).repeat(list(map(len, places)))
        counts = np.bincount(cells, minlength=width * len(places)).reshape(-1, width)
        return counts.take(self._titles, 1), counts.take(self._headings, 1), counts.take(self._bodies, 1)
