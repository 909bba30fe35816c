"""How Chinese characters sound, from pypinyin's table. Importing pypinyin itself would take a third of a second."""

from __future__ import annotations

import json
import unicodedata
from collections import defaultdict
from functools import cache
from importlib.util import find_spec
from pathlib import Path

MAX_READINGS = 3  # of a character; the table goes on to rare ones
MAX_SYLLABLE_LETTERS = 6


@cache
def readings() -> dict[str, list[str]]:
    """Pinyin without tones, and with v for ü, for the 6,763 characters of GB 2312."""
    spec = find_spec("pypinyin")
    assert spec and spec.origin
    table = json.loads(Path(spec.origin).with_name("pinyin_dict.json").read_bytes())
    codes = b"".join([bytes([row, cell]) for row in range(0xB0, 0xF8) for cell in range(0xA1, 0xFF)])
    characters = codes.replace(b"\xd7\xfa\xd7\xfb\xd7\xfc\xd7\xfd\xd7\xfe", b"").decode("gb2312")  # five are unused
    marked = unicodedata.normalize("NFD", " ".join([table[str(ord(one))] for one in characters]))
    plain = marked.replace("u\u0308", "v").encode("ascii", "ignore").decode().split(" ")
    return {one: list(dict.fromkeys(its.split(",")))[:MAX_READINGS] for one, its in zip(characters, plain, strict=True)}


@cache
def characters_by_syllable() -> dict[str, str]:
    characters: dict[str, str] = defaultdict(str)
    for character, syllables in readings().items():
        for syllable in syllables:
            characters[syllable] += character
    characters["lue"], characters["nue"] = characters["lve"], characters["nve"]
    return {syllable: found for syllable, found in characters.items() if set(syllable) & set("aeiouv")}


@cache
def characters_starting(letters: str) -> str:
    """The characters whose usual reading starts with these letters."""
    return "".join([one for one, syllables in readings().items() if syllables[0].startswith(letters)])


def homophones(character: str) -> str:
    by_syllable = characters_by_syllable()
    return character + "".join([by_syllable.get(syllable, "") for syllable in readings().get(character, ())])


def syllables_in(letters: str, *, is_unfinished: bool = False) -> list[tuple[int, int, str]]:
    """The start, end and characters of each syllable that is on a way of reading all of the letters."""
    by_syllable, ends = characters_by_syllable(), {len(letters)}
    found = []
    for start in reversed(range(len(letters))):
        for end in sorted(ends.intersection(range(start + 1, start + MAX_SYLLABLE_LETTERS + 1))):
            characters = by_syllable.get(letters[start:end], "")
            if is_unfinished and end == len(letters):
                characters += characters_starting(letters[start:])
            if characters:
                found.append((start, end, characters))
                ends.add(start)
    reached = {0}
    for start, end, _ in (found := sorted(found)):
        reached.update([end] * (start in reached))
    return [one for one in found if one[0] in reached]
