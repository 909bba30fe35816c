"""The words of many pages at once, as arrays.

This gives the words of `analysis.split_runs`, several times faster: no Python object is made for an occurrence,
only for each distinct word. Words are told apart by a 64-bit hash, which is the word itself up to 8 bytes.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from siteseek.indexer.arrays import Array, distinct, locate
from siteseek.indexer.text.analysis import MAX_WORD_CHARACTERS, hide_symbols, is_word_byte
from siteseek.indexer.text.folding import CODE_BITS, UNSPACED_RANGES, code_points, fold, text_of

MAX_FIELD_CHARACTERS = 4_000_000  # the rest of a longer text is not indexed
CHUNK_CHARACTERS = 100_000
MIX = np.uint64(0x9E3779B97F4A7C15)
HYPHEN_AFTER, DASH_BEFORE, DASHES_BEFORE = 1, 2, 4  # as in e-mail, -l and --force
FIRST_CELL = 8  # the word is all of a table row's first cell

# Two control bytes serve as placeholders: for the end of a text, and for an unspaced character.
_END, _UNSPACED = 0, 1
_WORD_AT = re.compile(rb"[^\0\1 ]+").match
_SEPARATORS = bytes(code if code <= _UNSPACED or is_word_byte(code) else 32 for code in range(256))
_FIRST_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], np.uint64)
_UNSPACED_EDGES = np.array([(ord(first), ord(last) + 1) for first, last in UNSPACED_RANGES], np.uint32).ravel()
_SURNAMES = np.sort(
    code_points(
        "王李张刘陈杨黄赵吴周徐孙马朱胡郭何高林罗郑梁谢宋唐许韩冯邓曹彭曾肖田董袁潘于蒋蔡余杜叶程苏魏吕丁任沈"
        "姚卢姜崔钟谭陆汪范金石廖贾夏韦付傅方白邹孟熊秦邱江尹薛闫段雷侯龙史陶黎贺顾毛郝龚邵万钱严覃武戴莫孔汤"
    )
)


class ExtraTerms(NamedTuple):
    """Terms that a word has at only some of its occurrences."""

    terms: list[str]
    numbers: Array  # indices into `terms`
    occurrences: Array  # for each of those, an index into `Words.numbers`


class Words(NamedTuple):
    """The tokenized words of a batch of pages. Distinct words are numbered through `spaced`, then `pairs`."""

    spaced: list[bytes]
    pairs: Array  # uint64: an unspaced character << CODE_BITS | the next character, or 0
    hashes: Array  # uint64, for each distinct word
    numbers: Array  # for each occurrence in reading order, which distinct word it is
    lengths: Array  # [page, field]
    joints: Array  # for each occurrence: flags such as HYPHEN_AFTER
    extra: tuple[ExtraTerms, ...] = ()


class _Chunk(NamedTuple):
    data: bytes
    kinds: Array  # the first byte of each word or mark
    starts: Array  # in `data`, for each spaced word
    hashes: Array  # likewise
    joints: Array  # likewise
    pairs: Array


def read_words(pages: Iterable[Sequence[str]], fields: int) -> Words:
    chunks = list(map(_read_chunk, _joined(text for page in pages for text in page)))
    data = b"".join([chunk.data for chunk in chunks])
    offsets = accumulate([len(chunk.data) for chunk in chunks], initial=0)
    starts = np.concatenate([chunk.starts + offset for chunk, offset in zip(chunks, offsets, strict=False)])
    kinds = np.concatenate([chunk.kinds for chunk in chunks])
    hashes, spaced_numbers = _numbered(np.concatenate([chunk.hashes for chunk in chunks]))
    pairs, pair_numbers = _numbered(np.concatenate([chunk.pairs for chunk in chunks]))

    examples = np.empty(len(hashes), np.intp)
    examples[spaced_numbers] = starts
    spaced = [_WORD_AT(data, start)[0] for start in examples.tolist()]  # type: ignore[index]

    lengths = np.diff((kinds == _END).nonzero()[0], prepend=-1) - 1
    numbers = spaced_numbers
    joints = spaced_joints = np.concatenate([chunk.joints for chunk in chunks])
    if len(pairs):
        is_pair = kinds[kinds != _END] == _UNSPACED
        numbers = np.empty(len(is_pair), np.intp)
        numbers[~is_pair], numbers[is_pair] = spaced_numbers, pair_numbers + len(hashes)
        joints = np.zeros(len(is_pair), np.uint8)
        joints[~is_pair] = spaced_joints
    return Words(spaced, pairs, np.concatenate([hashes, pairs]), numbers, lengths.reshape(-1, fields), joints)


def _joined(texts: Iterable[str]) -> Iterator[str]:
    """The texts, each with its end marked, in chunks that fit in the processor's cache."""
    chunk, size = [], 0
    for text in texts:
        chunk += [text[:MAX_FIELD_CHARACTERS].replace("\0", " ").replace("\1", " "), "\0"]
        size += len(text)
        if size > CHUNK_CHARACTERS:
            yield "".join(chunk)
            chunk, size = [], 0
    yield "".join(chunk)


def _read_chunk(text: str) -> _Chunk:
    data, pairs = _take_pairs(hide_symbols(fold(text)))
    original, data = data, data.translate(_SEPARATORS) + b" " * 8
    codes = np.frombuffer(data, np.uint8)
    in_word = codes > 32
    is_start = codes != 32
    is_start[1:] &= ~(in_word[1:] & in_word[:-1])
    starts = is_start.nonzero()[0]
    kinds = codes[starts]
    starts, ends = starts[kinds > _UNSPACED], (in_word[:-1] > in_word[1:]).nonzero()[0] + 1
    return _Chunk(
        data, kinds, starts, _hash(data, starts, ends - starts), _joints(original, in_word, starts, ends), pairs
    )


def _joints(original: bytes, in_word: Array, starts: Array, ends: Array) -> Array:
    joints = np.zeros(len(starts), np.uint8)
    codes = np.frombuffer(original + b"   ", np.uint8)
    is_dash = codes == ord("-")
    dashes = is_dash.nonzero()[0]
    dashes = dashes[in_word[dashes + 1]]
    words, is_hyphen, is_double = starts.searchsorted(dashes), in_word[dashes - 1], is_dash[dashes - 1]
    joints[words[~is_hyphen & ~is_double]] = DASH_BEFORE
    joints[words[is_double & ~in_word[dashes - 2]]] = DASHES_BEFORE
    joints[words[is_hyphen] - 1] |= HYPHEN_AFTER
    leading = (codes[starts - 1] == ord("\n")).nonzero()[0]
    joints[leading[codes[ends[leading] + 1] == ord("|")]] |= FIRST_CELL
    return joints


def _take_pairs(text: str) -> tuple[bytes, Array]:
    """The text in UTF-8, with a mark for each unspaced character; and those characters, each with the next."""
    if text.isascii():
        return text.encode(), np.empty(0, np.uint64)
    codes = code_points(text)
    at = (codes >= _UNSPACED_EDGES[0]).nonzero()[0]
    at = at[_UNSPACED_EDGES.searchsorted(codes[at], "right") & 1 == 1]
    characters = codes[at].astype(np.uint64)
    pairs = characters << CODE_BITS
    gaps = at[1:] - at[:-1]
    is_joined = gaps == 1
    # Lists pad a name of two characters with a space or two, to line it up with those of three.
    padded = ((gaps == 2) | (gaps == 3)).nonzero()[0]
    padded = padded[(codes[at[padded] + 1] == 32) & (codes[at[padded + 1] - 1] == 32)]
    is_joined[padded] = locate(_SURNAMES, codes[at[padded]])[1]
    pairs[:-1] |= characters[1:] * is_joined
    codes[at] = _UNSPACED
    return (text_of(codes) if len(at) else text).encode(), pairs


def _hash(data: bytes, starts: Array, sizes: Array) -> Array:
    eights: Array = np.ndarray(len(data) - 7, "<u8", data, strides=(1,))  # the 8 bytes from each offset
    hashes: Array = eights[starts] & _FIRST_BYTES[sizes.clip(max=8)]
    longer = (sizes > 8).nonzero()[0]
    for offset in range(8, 4 * MAX_WORD_CHARACTERS + 1, 8):
        rest = sizes[longer] - offset
        mixed = hashes[longer] * MIX
        hashes[longer] = (mixed ^ mixed >> 29) * MIX + (
            eights[starts[longer] + offset] & _FIRST_BYTES[rest.clip(max=8)]
        )
        if not len(longer := longer[rest > 8]):
            break
    return hashes


def _numbered(values: Array) -> tuple[Array, Array]:
    """The sorted distinct values, and each value's index among them."""
    known = distinct(values)
    # A hash table settles most values, and a binary search those that lost their slot to another.
    bits = len(known).bit_length() + 3
    table = np.zeros(1 << bits, np.int32)
    table[(known * MIX >> 64 - bits).view(np.intp)] = np.arange(len(known))
    numbers = table[(values * MIX >> 64 - bits).view(np.intp)].astype(np.intp)
    lost = (known[numbers] != values).nonzero()[0]
    numbers[lost] = known.searchsorted(values[lost])
    return known, numbers
