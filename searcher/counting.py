"""Statistics of the whole collection, summed over its shards."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from siteseek.searcher.index.snapshot import State, Totals
from siteseek.searcher.protocol import FollowingRequest
from siteseek.searcher.query.language import Language
from siteseek.searcher.query.nodes import InTitle, Term, in_side_text
from siteseek.searcher.shard import Session, Shard


class PageCounts(NamedTuple):
    in_text: dict[Term, int]  # pages with the term in their own text
    anywhere: dict[Term, int]  # the same; but where there are none, pages with it in their URL or links
    occurrences: dict[Term, int]


def count_pages(session: Session, terms: Iterable[Term]) -> PageCounts:
    asked = list(terms)
    counts = PageCounts({}, {}, {})
    for term, *by_shard in zip(asked, *session.ask(Shard.count, asked), strict=True):
        in_text, in_links, occurrences = (
            by_shard[0] if len(by_shard) == 1 else map(sum, zip((0, 0, 0), *by_shard, strict=True))
        )
        counts.in_text[term], counts.anywhere[term] = in_text, in_text or in_links
        counts.occurrences[term] = occurrences
    return counts


def count_in_side_text(session: Session, terms: Iterable[Term]) -> dict[Term, int]:
    """Of the terms that any page has in its side text, how many do."""
    side_terms = {term: in_side_text(term) for term in terms if not isinstance(term, InTitle)}
    pages_with = count_pages(session, side_terms.values()).in_text
    return {term: pages_with[side_term] for term, side_term in side_terms.items() if pages_with[side_term]}


def add_totals(states: list[State]) -> Totals:
    if len(states) == 1:
        return states[0].totals
    pages, lengths, filled = zip(*(state.totals for state in states), strict=True)
    return Totals(sum(pages), tuple(map(sum, zip(*lengths, strict=True))), tuple(map(sum, zip(*filled, strict=True))))


def count_phrases(session: Session, language: Language, texts: Iterable[str]) -> Counter[str]:
    """The pages that have each text."""
    terms = _terms_of(language, texts)
    pages_with = count_pages(session, terms.values()).in_text
    return Counter({text: pages_with[term] for text, term in terms.items()})


def count_following(session: Session, language: Language, before: str, texts: Iterable[str]) -> Counter[str]:
    """The pages that have each text right after `before`."""
    terms, first = _terms_of(language, texts), language.phrase(before)
    if not (terms and first):
        return Counter()
    answers = session.ask(Shard.count_following, FollowingRequest(first.term, first.width, tuple(terms.values())))
    return Counter({text: sum(by_shard) for text, *by_shard in zip(terms, *answers, strict=True)})


def _terms_of(language: Language, texts: Iterable[str]) -> dict[str, Term]:
    return {text: word.term for text in texts if (word := language.phrase(text))}
