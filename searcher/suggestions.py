"""Completions, from the words that the pages themselves use."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator

from siteseek.indexer.text.analysis import SPELLING, is_unspaced
from siteseek.indexer.text.folding import UNSPACED, fold
from siteseek.searcher.counting import count_following, count_pages, count_phrases
from siteseek.searcher.page_spellings import in_readers_script
from siteseek.searcher.phonetic import complete_pinyin
from siteseek.searcher.protocol import StartingRequest
from siteseek.searcher.query.language import MAX_SYNONYM_WORDS, Language
from siteseek.searcher.query.nodes import InTitle, Word
from siteseek.searcher.query.syntax import FILTER_NAMES
from siteseek.searcher.shard import Session, Shard
from siteseek.searcher.tuning.query_log import query_key

COMPLETIONS_TRIED = 40
MAX_ENDINGS = 300  # from one shard
OTHER_ENDINGS = 6
WHOLE_WORD_LETTERS = 3
MAX_TITLES_READ = 500
MAX_REST_CHARACTERS = 4

# An operator or a filter's value is no word of the pages, and the words on either side of syntax are not in a row.
_ENDS_IN_SYNTAX = re.compile(rf"(?:^|[\s(（])(?:AND|OR|NOT|-?(?i:{FILTER_NAMES})[:：](?!:)\S*)$").search
_NO_NEIGHBOURS = re.compile(rf"\b(?:AND|OR|NOT)\s|\b(?i:title[:：](?!:)|(?:{FILTER_NAMES})[:：]\S*\s)")


def complete(session: Session, language: Language, typed: str, limit: int, reader: str = "") -> list[str]:
    """The text with its last word finished. Words that follow the previous one in pages come first.

    `reader` is a language tag, which may tell the script of Chinese.
    """
    if not (words := _last_words(language, typed)):
        return []
    from_titles = _title_completions(session, language, typed, words)[: (limit + 1) // 2]
    start = typed.removesuffix(words[-1].text)
    found = from_titles + [(start, ending) for ending in _endings(session, language, words, limit)]
    found = list({fold(start + ending): (start, ending) for start, ending in found}.values())[:limit]
    return list(dict.fromkeys(in_readers_script(session, language, found, typed, reader)))


def finish(session: Session, language: Language, typed: str, pinned: list[str]) -> tuple[str, list[str]]:
    """The likeliest whole query, and the terms of other ways to finish it. Half of a Chinese word matches as it is.

    The owner's own wordings, which are the `pinned` queries and the synonyms, need not be on any page.
    """
    if not (words := _last_words(language, typed)) or query_key(typed) in map(query_key, pinned):
        return typed, []
    last = words[-1].folded.casefold()
    endings = [] if is_unspaced(last) else _endings(session, language, words, 0)
    is_pinyin = bool(endings) and not endings[0].startswith(last)
    others = [] if is_pinyin else [language.analyser.whole(ending) for ending in endings[:OTHER_ENDINGS]]
    is_whole = _is_whole(session, language, words[-1], endings)
    if len(words) > 1 or not is_whole:  # the words before it show that "where do I beg" is not done
        for rest in _rests(language, typed, pinned):
            return typed + rest, []
    tails = [typed[start.start() :] for start in re.finditer(r"(?<!\S)\S", typed)][-MAX_SYNONYM_WORDS:]
    if is_whole or not {*map(query_key, tails)}.isdisjoint(map(query_key, language.synonym_entries)):
        return typed, others
    if not others:
        for rest in (rest for tail in tails for rest in _rests(language, tail, language.synonym_entries)):
            return typed + rest, []
    if is_pinyin:
        return typed.removesuffix(words[-1].text) + endings[0], []
    return typed + (endings[0][len(last) :] if endings else ""), others


def _is_whole(session: Session, language: Language, word: Word, endings: list[str]) -> bool:
    """Whether pages have it just so, however many more have a longer word. A lone small letter is seldom meant so."""
    last, stem = word.folded.casefold(), language.analyser.whole
    if is_unspaced(last):
        return len(last) > 1 and language.cutter.is_word(last)
    if len(last) >= WHOLE_WORD_LETTERS and stem(last) in map(stem, endings[:3]):
        return True
    term = SPELLING + last
    return (len(last) > 1 or not word.text.islower()) and count_pages(session, [term]).in_text[term] > 0


def _rests(language: Language, typed: str, wordings: list[str]) -> Iterator[str]:
    """What each wording adds to the text, if that only finishes its last word."""
    key = query_key(fold(typed))
    if len(key) < (2 if is_unspaced(key) else WHOLE_WORD_LETTERS):
        return
    for wording in map(query_key, wordings):
        if fold(wording).startswith(key) and (rest := wording[len(key) :]) and " " not in rest:
            words = language.words(wording.split()[-1])
            if words and len(rest) < len(wording) - wording.rfind(words[-1].text):
                yield rest


def _last_words(language: Language, typed: str) -> list[Word]:
    """The last few words, or none unless the text ends in a word."""
    if _ENDS_IN_SYNTAX(typed):
        return []
    words = [word for text in _NO_NEIGHBOURS.split(typed)[-1].split()[-2:] for word in language.words(text)]
    if words and words[-1].text.startswith("--"):  # an option is finished like any word
        words = list(language.words(words[-1].text.lstrip("-")))
    return words if words and typed.endswith(words[-1].text) and not words[-1].text.endswith("*") else []


def _endings(session: Session, language: Language, words: list[Word], limit: int) -> list[str]:
    """At least `limit` of them, and at least OTHER_ENDINGS, if the pages have so many."""
    *before, last = words
    tried, needed = limit + COMPLETIONS_TRIED, max(limit, OTHER_ENDINGS)
    if is_unspaced(last.folded):
        known = language.cutter.words_starting(last.folded)[: 4 * COMPLETIONS_TRIED]
        endings = _one_for_each_stem(language, _commonest_first(count_phrases(session, language, known))[:tried])
    else:
        # With no word before it the order is final, so the first few are all that is needed.
        for count in (tried,) if before else (min(2 * needed, tried), tried):
            spellings = _spellings(session, last.folded.casefold(), count)
            endings = _one_for_each_stem(language, spellings)
            if len(endings) >= needed or len(spellings) < count:
                break
        if not endings and language.may_be_chinese and last.text.isascii() and last.text.isalpha():
            return complete_pinyin(session, language, last.text.lower())
    if before and (following := +count_following(session, language, before[-1].folded, endings)):
        return [ending for ending, _ in following.most_common()]
    return endings


def _spellings(session: Session, prefix: str, count: int) -> list[str]:
    """The commonest. Several shards must each give more than that, as their commonest differ."""
    request = StartingRequest(prefix, limit=min(count, MAX_ENDINGS) if session.is_one_snapshot else MAX_ENDINGS)
    return _commonest_first(sum(map(Counter, session.ask(Shard.starting, request)), Counter[str]()))[:count]


def _one_for_each_stem(language: Language, endings: list[str]) -> list[str]:
    """The first of each, since "files" would find nothing that "file" does not."""
    by_stem: dict[str, str] = {}
    for ending in endings:
        by_stem.setdefault(language.analyser.whole(ending), ending)
    return list(by_stem.values())


def _commonest_first(pages_with: Counter[str]) -> list[str]:
    return sorted(+pages_with, key=lambda ending: (-pages_with[ending], ending))


def _title_completions(session: Session, language: Language, typed: str, words: list[Word]) -> list[tuple[str, str]]:
    """Each as the text that stays and its ending. Titles have a site's own terms, which are in no dictionary."""
    text = ""
    for word in reversed(words):
        if word.is_stop or not is_unspaced(word.folded) or not typed.endswith(word.text + text):
            break
        text = word.text + text
    if len(text) < 2 or not (phrase := language.phrase(text)):
        return []
    rests = sum(session.ask(_title_continuations, phrase), Counter[str]())
    return [(typed.removesuffix(text), phrase.folded + rest) for rest in _commonest_first(rests)]


def _title_continuations(shard: Shard, phrase: Word) -> Counter[str]:
    """What follows the phrase in titles, where a few more characters end the run."""
    view = shard.view
    pages = view.occurrences(InTitle(phrase.term)).in_text.within(view.snapshot.live).pages[:MAX_TITLES_READ]
    titles = view.connection.execute(
        "SELECT title FROM json_each(?) JOIN pages ON pages.id = value", (str(view.snapshot.page_ids[pages].tolist()),)
    )
    rest = re.compile(rf"{re.escape(phrase.folded)}([{UNSPACED}]+)")
    found = (rest.search(fold(title)) for (title,) in titles)
    return Counter(match[1] for match in found if match and len(match[1]) <= MAX_REST_CHARACTERS)
