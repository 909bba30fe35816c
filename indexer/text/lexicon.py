"""The user's word lists. They are stored with the index, so every searcher reads a query the same way."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from siteseek.crawldb.errors import UsageError
from siteseek.crawldb.text_files import read_text
from siteseek.indexer.settings import IndexSettings

# In the form that `fold` gives.
STOP_WORDS = """
    a about an and any are as at be been being between but by can could did do does for from had has have
    how i if in into is it its me my of on or our s should so some such than that the their them then there
    these they this those to was we were what when where which who whom whose why will with would you your
    的 了 是 在 和 与 及 或 吗 呢 吧 啊 呀 么 之 于 被 把 将 有 为 由 对 从 其 这 那 我 你 个 都 也 就 该 请 请问
    何 谁 哪 啥 几 如何 怎么 怎样 怎么样 怎么办 咋 什么 甚么 什么样 为什么 为何 何时 何处 何种 何人 何者 何地
    哪个 哪些 哪里 哪儿 哪种 哪位 哪一 哪一个 哪一年 哪一种 哪年 多少 多久 是否 可以 能否 一个
"""
_DICTIONARY_LINE = re.compile(r"(.+?)(?:\s+(\d{1,15}))?(?:\s+[a-z]+)?")


class Lexicon(NamedTuple):
    stemmer: str
    dictionary: dict[str, int | None]  # a word's frequency, or None for "enough to keep it whole"
    stop_words: list[str]
    synonyms: list[list[str]]

    def to_json(self) -> str:
        return json.dumps(self._asdict(), ensure_ascii=False)

    @classmethod
    def from_json(cls, text: str) -> Lexicon:
        return cls(**json.loads(text))


def read_lexicon(settings: IndexSettings) -> Lexicon:
    stop_words = _fold(" ".join(line for _, line in _lines(settings.stop_words))) if settings.stop_words else STOP_WORDS
    return Lexicon(
        settings.stemmer,
        dict(_dictionary_entry(line) for _, line in _lines(settings.dictionary)),
        sorted(set(stop_words.casefold().replace(",", " ").split())),
        [_synonyms(line, f"{settings.synonyms}, line {number}") for number, line in _lines(settings.synonyms)],
    )


def synonym_line(entries: list[str]) -> str:
    """The entries as a line of the synonyms file. Raises UsageError if it would not parse back to the same entries."""
    entries = [" ".join(entry.split()) for entry in entries]
    line = ", ".join(entries)
    with suppress(UsageError):
        if not line.startswith("#") and _synonyms(line, "") == entries:
            return line
    raise UsageError("A synonym needs two entries, with no comma, semicolon or => in them and no # before them.")


def _fold(text: str) -> str:
    from siteseek.indexer.text.folding import fold  # it loads numpy, and only the user's own lists need it

    return fold(text)


def _lines(path: Path | None) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(read_text(path).splitlines() if path else [], 1):
        if _fold(line).strip() and not line.lstrip().startswith("#"):
            yield number, line.strip()


def _dictionary_entry(line: str) -> tuple[str, int | None]:
    match = _DICTIONARY_LINE.fullmatch(_fold(line).strip())
    assert match, "any line that is not blank starts with a word"
    return match[1], int(match[2]) if match[2] else None


def _synonyms(line: str, place: str) -> list[str]:
    group = [" ".join(entry.split()) for entry in re.split("[,，、;；\t]", line) if _fold(entry).strip()]
    if len(group) < 2 or "=>" in line:
        raise UsageError(f'{place}: list words that mean the same with commas, like "regex, regexp, 正则".')
    return group
