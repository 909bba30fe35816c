"""What was meant by a word that no page has. A sure correction is searched, and any other is only suggested."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from siteseek.indexer.text.analysis import MAX_WORD_CHARACTERS, SPELLING, is_unspaced
from siteseek.searcher.counting import count_in_side_text, count_pages, count_phrases
from siteseek.searcher.phonetic import read_homophone, read_pinyin
from siteseek.searcher.query.chinese_forms import ACROSS_THE_STRAIT, converted
from siteseek.searcher.query.language import Language
from siteseek.searcher.query.nodes import Synonyms, Word
from siteseek.searcher.query.pinyin import characters_by_syllable
from siteseek.searcher.shard import Session, Shard

MIN_SUGGESTED_LETTERS = 4  # a shorter word is one typo away from too many others
MIN_CORRECTED_LETTERS = 6  # and one below this is as likely to be a name that the site lacks, such as saml
MAX_CORRECTIONS = 4
MAX_PHRASE_WORDS = 32
MAX_PINYIN_WORDS = 10  # read together

_ALONE = r"(?<![A-Za-z0-9_]){}(?![A-Za-z0-9_])"
_LETTERS = re.compile("[A-Za-z]+")
_STRETCH = re.compile(_ALONE.format("[A-Za-z]+(?:[ '’][A-Za-z]+)*") + "(?!:)")


class Correction(NamedTuple):
    meant: str
    is_sure: bool


def correct(session: Session, language: Language, query: str, unmatched: list[Word]) -> tuple[str | None, str | None]:
    """The query with its sure corrections, and with the others too. Each is None if it would add nothing."""
    unmatched = [one for word in unmatched[:MAX_PHRASE_WORDS] for one in _unmatched_inside(session, language, word)]
    corrected = suggested = _with_pinyin_read(session, language, query, unmatched) if language.may_be_chinese else query
    for word in [word for word in unmatched if word.text in corrected and _may_be_mistyped(word)][:MAX_CORRECTIONS]:
        is_chinese = is_unspaced(word.folded)
        found = _chinese(session, language, word) if is_chinese else _nearest(session, word.folded.casefold())
        if found:
            typed = re.compile(re.escape(word.text) if is_chinese else _ALONE.format(re.escape(word.text)), re.I)
            suggested = typed.sub(found.meant, suggested)
            corrected = typed.sub(found.meant, corrected) if found.is_sure else corrected
    return corrected if corrected != query else None, suggested if suggested != corrected else None


def _unmatched_inside(session: Session, language: Language, word: Word) -> list[Word]:
    """The word itself; or, for a quoted phrase, those of its words that no page has."""
    if not (word.is_quoted and " " in word.folded):
        return [word]
    inner = [one for text in word.text.split()[:MAX_PHRASE_WORDS] for one in language.words(text)]
    terms = [one.term for one in inner]
    pages_with, in_side = count_pages(session, terms).in_text, count_in_side_text(session, terms)
    return [one for one in inner if not pages_with[one.term] and one.term not in in_side]


def _with_pinyin_read(session: Session, language: Language, query: str, unmatched: list[Word]) -> str:
    """Some people part syllables with spaces or apostrophes, and a syllable such as `an` is an English word too."""
    unknown = {word.text for word in unmatched[: 4 * MAX_CORRECTIONS] if word.text.isascii() and word.text.isalpha()}

    def readings(words: list[str]) -> Iterator[tuple[int, int, str]]:
        """Longest first. A word that pages have is taken along only as a syllable of a longer Chinese word."""
        may_join = [word in unknown or word.lower() in characters_by_syllable() for word in words]
        for size in range(min(len(words), MAX_PINYIN_WORDS), 0, -1):
            for start in range(len(words) - size + 1):
                some = words[start : start + size]
                if all(may_join[start : start + size]) and not unknown.isdisjoint(some):
                    parts = [word.lower() for word in some]
                    if read := read_pinyin(session, language, parts, whole_words=not unknown.issuperset(some)):
                        yield start, start + size, read

    def read(stretch: str) -> str:
        words = list(_LETTERS.finditer(stretch))[: 2 * MAX_PINYIN_WORDS]
        for start, end, chinese in readings([word[0] for word in words]):
            return read(stretch[: words[start].start()]) + chinese + read(stretch[words[end - 1].end() :])
        return stretch

    return _STRETCH.sub(lambda found: read(found[0]), query, count=MAX_PINYIN_WORDS) if unknown else query


def _may_be_mistyped(word: Word) -> bool:
    """A number or a model's code that is one character off names something else, and is not a typo."""
    if not word.folded.replace("_", "").isalpha() or len(word.folded) > MAX_WORD_CHARACTERS:
        return False
    if is_unspaced(word.folded):
        return len(word.folded) > 1
    return isinstance(word.term, str | Synonyms) and len(word.folded) >= MIN_SUGGESTED_LETTERS


def _nearest(session: Session, word: str) -> Correction | None:
    from rapidfuzz.distance import OSA

    similar = sorted(set().union(*session.ask(Shard.similar, word)))
    pages_with = count_pages(session, [SPELLING + one for one in similar]).in_text

    def keeps_start(one: str) -> bool:
        return one[0] == word[0] or one[:2] == word[1::-1]

    used = [one for one in similar if pages_with[SPELLING + one]]
    if not used:
        return None
    meant = min(used, key=lambda one: (OSA.distance(word, one), not keeps_start(one), -pages_with[SPELLING + one]))
    is_swap = sorted(word) == sorted(meant)  # as in ngnix, which is seldom another name
    return Correction(meant, max(len(word), len(meant)) + is_swap >= MIN_CORRECTED_LETTERS and keeps_start(meant))


def _chinese(session: Session, language: Language, word: Word) -> Correction | None:
    if not language.may_be_chinese:
        return None
    if found := +count_phrases(session, language, converted(word.text, ACROSS_THE_STRAIT)):
        return Correction(next(iter(found)), is_sure=True)
    meant = read_homophone(session, language, word.folded)
    # A word of the dictionary was most likely meant, and lone characters may be words of their own.
    return Correction(meant, word.is_unknown and language.cutter.is_word(meant)) if meant else None
