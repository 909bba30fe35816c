"""Corrections and completions, from the words that the pages themselves use."""

from __future__ import annotations

import re
from collections import Counter

from indexer.analysis import MAX_WORD_CHARACTERS, SPELLING, is_unspaced
from searcher.counting import count_pages
from searcher.language import Language
from searcher.protocol import Session
from searcher.query import Term, Word
from searcher.shard import Shard

MIN_CORRECTED_LETTERS = 4  # a shorter word is one typo away from too many others
MAX_CORRECTIONS = 4
COMPLETIONS_TRIED = 40


def correct(session: Session, query: str, unmatched: list[Word]) -> str | None:
    """The query with its typos mended, if any can be."""
    mended = query
    for word in [word for word in unmatched if _may_be_typo(word)][:MAX_CORRECTIONS]:
        if meant := _nearest(session, word.folded.casefold()):
            alone = rf"(?<![A-Za-z0-9_]){re.escape(word.text)}(?![A-Za-z0-9_])"
            mended = re.sub(alone, meant, mended, flags=re.IGNORECASE)
    return mended if mended != query else None


def _may_be_typo(word: Word) -> bool:
    """A number or a model's code that is one character off is another thing, not a slip."""
    return (
        isinstance(word.term, str)
        and MIN_CORRECTED_LETTERS <= len(word.folded) <= MAX_WORD_CHARACTERS
        and word.folded.replace("_", "").isalpha()
        and not is_unspaced(word.folded)
    )


def _nearest(session: Session, word: str) -> str | None:
    from rapidfuzz.distance import OSA

    similar = sorted(set().union(*session.ask(Shard.similar, word)))
    pages_with = count_pages(session, [SPELLING + one for one in similar]).holding
    used = [one for one in similar if pages_with[SPELLING + one]]
    return min(used, key=lambda one: (OSA.distance(word, one), -pages_with[SPELLING + one]), default=None)


def complete(session: Session, language: Language, typed: str, limit: int) -> list[str]:
    """The text with its last word finished: as pages go on from the word before, or else the commonest way."""
    words = [word for text in typed.split()[-2:] for word in language.words(text)]
    if not words or not typed.endswith(words[-1].text) or words[-1].text.endswith("*"):
        return []
    *before, last = words
    if is_unspaced(last.folded):
        known = language.cutter.words_starting(last.folded)[: 4 * COMPLETIONS_TRIED]
        pages_with = _count_phrases(session, language, known, "")
    else:
        pages_with = sum(map(Counter, session.ask(Shard.starting, last.folded.casefold())), Counter[str]())
    by_stem: dict[str, str] = {}  # "files" would find nothing that "file" does not
    for ending in sorted(+pages_with, key=lambda ending: (-pages_with[ending], ending))[: limit + COMPLETIONS_TRIED]:
        by_stem.setdefault(language.analyser.whole(ending), ending)
    endings = list(by_stem.values())
    if before and (following := +_count_phrases(session, language, endings, f"{before[-1].folded} ")):
        endings = [ending for ending, _ in following.most_common()]
    return [typed.removesuffix(last.text) + ending for ending in endings[:limit]]


def _count_phrases(session: Session, language: Language, endings: list[str], before: str) -> Counter[str]:
    terms: dict[str, Term] = {one: word.term for one in endings if (word := language.phrase(before + one))}
    pages_with = count_pages(session, list(terms.values())).holding
    return Counter({ending: pages_with[term] for ending, term in terms.items()})
