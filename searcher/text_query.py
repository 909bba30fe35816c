"""A query put to one text, which the index may not hold: an earlier version, a removed page, a changed paragraph."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import cache, partial
from typing import NamedTuple
from urllib.parse import quote, urlsplit

import numpy as np

from siteseek.crawldb.media import document_type, extensions_of
from siteseek.indexer.text.analysis import Analyser
from siteseek.indexer.text.page_words import PageFields, other_forms, read_page_words
from siteseek.indexer.text.tokenizer import read_words
from siteseek.searcher.hits.highlights import Highlighter
from siteseek.searcher.hits.page_text import PageText
from siteseek.searcher.hits.sections import add_sections
from siteseek.searcher.index.one_text import TextIndex
from siteseek.searcher.index.postings import NO_PAGES
from siteseek.searcher.protocol import Search
from siteseek.searcher.query.nodes import Condition, Filter, Group, InTitle, Term
from siteseek.searcher.results import Hit
from siteseek.searcher.scoring.sections import Pages, score_sections

_PRINTABLE = bytes(range(33, 127))


class Subject(NamedTuple):
    """What filters ask of a page."""

    urls: Sequence[str]  # `site:` and `path:` hold if they do of any
    sites: Sequence[str] = ()
    kind: str = "page"
    language: str = ""
    published: str | None = None
    content_type: str = ""


class TextQuery:
    """Every word is required, and is found in the same forms as a search finds it."""

    def __init__(self, search: Search, analyser: Analyser) -> None:
        self._condition, self._analyser = search.plan.condition, analyser
        self._highlighter = Highlighter(search, analyser)
        self._words = list(_wanted_terms(self._condition, is_wanted=True)) if self._condition else []

    def matches(self, subject: Subject, title: str, text: str) -> bool:
        terms_of = cache(partial(_index_of, language=subject.language, analyser=self._analyser))

        def meets(condition: Condition) -> bool:
            match condition:
                case Filter():
                    return _passes(subject, condition)
                case Group(operator="and"):
                    return all(map(meets, condition.members))
                case Group():
                    return any(map(meets, condition.members)) == (condition.operator == "or")
                case InTitle():
                    return terms_of(title).has(condition.term)
            return terms_of(title).has(condition) or terms_of(text).has(condition)

        return self._condition is not None and meets(self._condition)

    def has_word(self, text: str, language: str) -> bool:
        """Whether a text has any word of the query. Every text has, for a query of filters and `title:` alone."""
        return not self._words or any(map(_index_of(text, language, self._analyser).has, self._words))

    def describe(self, url: str, title: str, page: PageText) -> Hit:
        """With its snippet and section."""
        hit = Hit(url, url, title, "", 0.0, None, None, [], "")
        fields = PageFields(title, page.keywords, page.text, page.sections, "")
        words = read_page_words([fields], self._analyser)
        positions = TextIndex(words, self._analyser).positions
        pages = Pages(np.zeros(1, np.intp), words.lengths.T, positions, lambda _: NO_PAGES)
        add_sections(hit, page, self._highlighter, (score_sections(self._highlighter.search, pages), 0))
        return hit


def _index_of(text: str, language: str, analyser: Analyser) -> TextIndex:
    words = read_words([[text]], 1)
    extra = other_forms(words, [language.lower().partition("-")[0]], analyser)
    return TextIndex(words._replace(extra=extra), analyser)


def _wanted_terms(condition: Condition, *, is_wanted: bool) -> Iterator[Term]:
    if isinstance(condition, Group):
        for member in condition.members:
            yield from _wanted_terms(member, is_wanted=is_wanted != (condition.operator == "not"))
    elif is_wanted and not isinstance(condition, Filter | InTitle):
        yield condition


def _passes(subject: Subject, test: Filter) -> bool:
    """For one page, what `rank.filters` does for all of an index."""
    if isinstance(test.value, int):
        if not subject.published:
            return False
        return (datetime.fromisoformat(subject.published).timestamp() >= test.value) == (test.name == "after")
    value = test.value.lower()
    if test.name == "lang":
        return f"{subject.language.lower()}-".startswith(value.replace("_", "-") + "-")
    if test.name == "kind":
        return subject.kind == value
    if test.name == "filetype":
        name = value.removeprefix(".")
        return name == document_type(subject.content_type) or f".{name}" in extensions_of(subject.content_type)
    if test.name == "path":
        return any(_has_path(url, test.value) for url in subject.urls)
    host, slash, path = test.value.split("://")[-1].partition("/")
    return any(
        (value in map(str.lower, subject.sites) or f".{host.lower()}:" in f".{urlsplit(url).netloc}:")
        and (not path or _has_path(url, slash + path))
        for url in subject.urls
    )


def _has_path(url: str, wanted: str) -> bool:
    path = "/" + url.partition("://")[2].partition("/")[2].lower()
    spellings = wanted.lower(), quote(wanted, _PRINTABLE).lower()
    return path.startswith(spellings) if wanted.startswith("/") else any(one in path for one in spellings)
