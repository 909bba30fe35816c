"""jieba's word segmentation, without the one second that jieba takes to load its dictionary.

A cut looks only at words that start with a character of the text. jieba's dictionary file is sorted, so the
entries for a character are found by bisection, and loaded when a text first has that character.
"""

from __future__ import annotations

import mmap
import re
import sys
import threading
from bisect import bisect_left
from collections.abc import Mapping
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

import numpy as np

from siteseek.indexer.arrays import Array
from siteseek.indexer.text.folding import CODE_BITS, code_points

DICTIONARY_TOTAL = 60_101_967  # the sum of the file's frequencies; a test checks it


def _import_jieba() -> ModuleType:
    """jieba imports pkg_resources if it can, which takes 120 ms and warns. It works as well without."""
    blocked = sys.modules.setdefault("pkg_resources", None) is None  # type: ignore[arg-type]
    try:
        import jieba
    finally:
        if blocked:
            sys.modules.pop("pkg_resources", None)
    return jieba  # type: ignore[no-any-return]


def _dictionary_path() -> Path:
    spec = find_spec("jieba")
    assert spec and spec.origin
    return Path(spec.origin).with_name("dict.txt")


@cache
def pair_frequencies() -> tuple[Array, Array]:
    """The dictionary's two-character words, sorted and encoded like `Words.pairs`, and their frequencies."""
    # Two Han characters take six bytes. Decoding the whole file and matching it as text takes over twice as long.
    words, counts = zip(
        *re.findall(rb"\n([\xe0-\xef]..[\xe0-\xef]..) (\d+)", _dictionary_path().read_bytes()), strict=True
    )
    codes = code_points(b"".join(words).decode()).astype(np.uint64)
    pairs = codes[0::2] << CODE_BITS | codes[1::2]
    order = pairs.argsort()
    return pairs[order], np.array(list(map(int, counts)), np.float32)[order]


class Cutter:
    def __init__(self, user_words: Mapping[str, int | None]) -> None:
        jieba = _import_jieba()
        with _dictionary_path().open("rb") as file:
            self._file = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        self._sorted_from = self._file.find("\n一 ".encode()) + 1  # words such as T恤 come first, unsorted
        self._tokenizer = jieba.Tokenizer()
        self._tokenizer.initialized, self._tokenizer.total = True, DICTIONARY_TOTAL
        self._user_words: dict[str, dict[str, int | None]] = {}
        for word, frequency in user_words.items():
            self._user_words.setdefault(word[0], {})[word] = frequency
        self._entries: dict[str, dict[str, int]] = {}
        self._lock = threading.Lock()

    def cut(self, run: str) -> list[str]:
        self._load(run)
        return list(self._tokenizer.cut(run, HMM=False))

    def is_word(self, text: str) -> bool:
        self._load(text[0])
        return text in self._entries[text[0]]

    def words_starting(self, prefix: str) -> list[str]:
        """The dictionary's longer words, commonest first."""
        self._load(prefix[0])
        entries = self._entries[prefix[0]]
        longer = [word for word in entries if word.startswith(prefix) and word != prefix]
        return sorted(longer, key=lambda word: -entries[word])

    def words_matching(self, first_characters: str, length: int, pattern: re.Pattern[str]) -> list[str]:
        """The words of this length that start with one of the characters and match the pattern, commonest first."""
        self._load(first_characters)
        entries = (entry for one in set(first_characters) for entry in self._entries[one].items())
        found = [(-count, word) for word, count in entries if len(word) == length and pattern.match(word)]
        return [word for _, word in sorted(found)]

    def _load(self, characters: str) -> None:
        with self._lock:
            for character in set(characters).difference(self._entries):
                entries = self._entries[character] = self._read_entries(character)
                for word, frequency in self._user_words.get(character, {}).items():
                    # jieba would work out a frequency from other characters' entries, which may not be loaded.
                    entries[word] = DICTIONARY_TOTAL if frequency is None else frequency
                prefixes = {word[:end]: 0 for word in entries for end in range(1, len(word))}
                self._tokenizer.FREQ.update(prefixes | entries)

    def _read_entries(self, character: str) -> dict[str, int]:
        def line_start(offset: int) -> int:
            return self._file.rfind(b"\n", 0, offset) + 1

        def first_line_from(key: bytes) -> int:
            offsets = range(len(self._file))
            return bisect_left(offsets, key, self._sorted_from, key=lambda at: self._file[line_start(at) : at + 5])

        start, end = first_line_from(character.encode()), first_line_from(character.encode() + b"\xff")
        fields = self._file[line_start(start) : line_start(end)].decode().split()
        return dict(zip(fields[0::3], map(int, fields[1::3]), strict=True))
