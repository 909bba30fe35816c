"""The words of whole pages, with the terms that mark their structure."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from siteseek.indexer.arrays import starts_of
from siteseek.indexer.text import extra_terms
from siteseek.indexer.text.analysis import Analyser
from siteseek.indexer.text.names import names_in, names_in_title
from siteseek.indexer.text.sections import Section, texts_of
from siteseek.indexer.text.tokenizer import ExtraTerms, Words, read_words


class PageFields(NamedTuple):
    title: str
    keywords: str
    text: str
    sections: list[Section]  # from `divide`
    language: str  # without its region


def read_page_words(pages: Sequence[PageFields], analyser: Analyser) -> Words:
    """The pages' words, with their extra terms.

    Headings and bodies are tokenized a section at a time, to learn where each section starts. Keywords count as part of
    the opening section's heading.
    """
    texts: list[str] = []
    names: list[Sequence[str]] = []  # for each text
    fields: list[int] = []  # for each field of each page, the index of its first text
    headings: list[int] = []  # indices into `texts`, for the sections after the opening
    bodies: list[int] = []
    for page in pages:
        title, count = len(texts), len(page.sections)
        fields += (title, title + 1, title + 1 + count)
        headings += range(title + 2, title + 1 + count)
        bodies += range(title + 2 + count, title + 1 + 2 * count)
        opening, *others = [one.heading for one in page.sections]
        texts += [page.title, f"{page.keywords}\n{opening}", *others, *texts_of(page.text, page.sections)]
        first, *later = [names_in(one.heading, one.level, one.anchor) if one.heading else [] for one in page.sections]
        names += [names_in_title(page.title), first + page.keywords.splitlines(), *later, *[()] * count]
    words = read_words([texts], 1)
    sizes = words.lengths.ravel()
    starts = starts_of(sizes)
    words = words._replace(lengths=np.diff(starts[[*fields, len(texts)]]).reshape(-1, 3))
    marked = np.array([headings, bodies], np.intp)
    extra = (
        *other_forms(words, [page.language for page in pages], analyser),
        extra_terms.words_by_chance(words),
        extra_terms.names(starts, names, analyser),
        extra_terms.row_names(words, analyser),
        extra_terms.section_starts(starts[marked[:, sizes[marked].all(axis=0)].ravel()]),
        extra_terms.title_halves(words, analyser),
    )
    return words._replace(extra=extra)


def other_forms(words: Words, languages: list[str], analyser: Analyser) -> tuple[ExtraTerms, ...]:
    """The extra terms that affect matching. The others affect only ranking, and side text does without them."""
    return (
        extra_terms.joined_words(words, analyser),
        extra_terms.options(words),
        *extra_terms.stems(words, languages, analyser),
    )
