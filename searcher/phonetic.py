"""The site's own words for what was typed by sound: in pinyin, by initials, or with a wrong homophone.

The candidates are the dictionary's words and what stands in the site's headings. The pages' counts choose.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import accumulate
from math import log

from siteseek.searcher.counting import add_totals, count_phrases
from siteseek.searcher.query import pinyin
from siteseek.searcher.query.language import Language
from siteseek.searcher.shard import Session, Shard

MAX_LETTERS = 60
MAX_WORD_SYLLABLES = 6
MAX_INITIALS = 8
MAX_CANDIDATES = 12  # for one stretch of letters
WORD_COST = 3.0  # in nats: a reading with fewer words is better, even if they are rarer


def read_pinyin(session: Session, language: Language, parts: list[str], *, whole_words: bool = False) -> str | None:
    """No syllable lies across two parts, so `xi'an` is not `xian`. `whole_words` refuses a lone character."""
    letters, syllables = "".join(parts), []
    if len(letters) > MAX_LETTERS:
        return None
    for part, at in zip(parts, accumulate(map(len, parts), initial=0), strict=False):
        syllables += [(at + start, at + end, characters) for start, end, characters in pinyin.syllables_in(part)]
    words = _likeliest(session, language, len(letters), syllables) if syllables else []
    if whole_words:
        return "".join(words) if words and min(map(len, words)) > 1 else None
    return "".join(words) or next(iter(_by_initials(session, language, letters)), None)


def complete_pinyin(session: Session, language: Language, letters: str) -> list[str]:
    """Words that start with this sound, commonest first."""
    syllables = pinyin.syllables_in(letters, is_unfinished=True) if len(letters) <= MAX_LETTERS else []
    whole = [sounds for start, end, sounds in _stretches(syllables) if (start, end) == (0, len(letters))]
    words = [word for sounds in whole if len(sounds) > 1 for word in _candidates(session, language, sounds)]
    pages_with = +count_phrases(session, language, words)
    return sorted(pages_with, key=lambda word: (-pages_with[word], word)) or _by_initials(session, language, letters)


def read_homophone(session: Session, language: Language, word: str) -> str | None:
    """A word that sounds the same, and shares a character."""
    if not 1 < len(word) <= MAX_WORD_SYLLABLES:
        return None
    candidates = _candidates(session, language, list(map(pinyin.homophones, word)))
    pages_with = +count_phrases(session, language, [one for one in candidates if any(map(str.__eq__, one, word))])
    return min(pages_with, key=lambda one: (sum(map(str.__ne__, one, word)), -pages_with[one], one), default=None)


def _likeliest(session: Session, language: Language, size: int, syllables: list[tuple[int, int, str]]) -> list[str]:
    words: dict[tuple[int, int], list[str]] = defaultdict(list)
    for start, end, sounds in _stretches(syllables):
        words[start, end] += _candidates(session, language, sounds)
    pages_with = count_phrases(session, language, [word for some in words.values() for word in some])
    pages = add_totals(session.ask(Shard.state, None)).pages
    best: dict[int, tuple[float, list[str]]] = {0: (0.0, [])}  # by end: the cost, and the words
    for (start, end), some in sorted(words.items()):
        for word in some if start in best else ():
            # A question's words, such as 怎么, need not be on any page.
            if count := max(pages_with[word], pages / 20 if language.is_stop_word(word) else 0):
                way = best[start][0] + WORD_COST + log(pages / count), [*best[start][1], word]
                best[end] = min(way, best.get(end, way))
    reading = best.get(size, (0, []))[1]
    # Most English words can be read as a row of lone characters.
    in_words = sum([len(word) for word in reading if len(word) > 1])
    is_found = any(pages_with[word] for word in reading if len(word) > 1)
    return reading if is_found and 2 * in_words >= len("".join(reading)) else []


def _stretches(syllables: list[tuple[int, int, str]]) -> Iterator[tuple[int, int, list[str]]]:
    """Each run of syllables that could be a word, with the characters for each."""
    runs = [(start, end, [characters]) for start, end, characters in syllables]
    for _ in range(MAX_WORD_SYLLABLES):
        yield from runs
        runs = [
            (start, end, [*sounds, more]) for start, at, sounds in runs for begin, end, more in syllables if begin == at
        ]


def _candidates(session: Session, language: Language, sounds: list[str]) -> list[str]:
    pattern = re.compile(_pattern(sounds))
    known = language.cutter.words_matching(sounds[0], len(sounds), pattern)[:MAX_CANDIDATES]
    return list(dict.fromkeys(known + _in_headings(session, pattern.pattern))) if len(sounds) > 1 else known


def _by_initials(session: Session, language: Language, letters: str) -> list[str]:
    """So many rows of characters have the same initials that only whole words will do."""
    sounds = list(map(pinyin.characters_starting, letters))
    if not (1 < len(letters) <= MAX_INITIALS and all(sounds)):
        return []

    def is_whole(text: str) -> bool:
        words = language.cutter.cut(text)
        return all(len(word) > 1 for word in words[:-1] or words) and not language.is_stop_word(words[-1])

    return list(filter(is_whole, _in_headings(session, _pattern(sounds))))


def _in_headings(session: Session, pattern: str) -> list[str]:
    counts = sum(map(Counter, session.ask(Shard.headings_like, pattern)), Counter[str]())
    return sorted(counts, key=lambda text: (-counts[text], text))[:MAX_CANDIDATES]


def _pattern(sounds: Iterable[str]) -> str:
    return "".join([f"[{re.escape(characters)}]" for characters in sounds])
