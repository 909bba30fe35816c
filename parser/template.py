"""A host's template: the blocks that stand on so many of its pages that they say nothing about any.

It is learned from a sample, the pages whose URLs hash lowest. That bounds the cost, and unlike "the first
pages seen" it does not depend on the order of the crawl.
"""

from __future__ import annotations

import struct
import zlib
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import replace

from siteseek.parser.page import Block, Page

SAMPLE_PAGES = 400
LEAST_PAGES = 10
LEAST_REPEATS = 6
SHARE = 0.4  # under a half, so that a site with two layouts has both learned
SIDE_MARK = "\t"


def text_hash(text: str) -> int:
    """A 32-bit hash. A collision is harmless, since blocks are removed by their text."""
    return zlib.crc32(text.encode())


def key_of(block: Block) -> str:
    """The block's key in the template.

    Side text is keyed apart, or a "latest posts" box would remove the same words from the posts themselves.
    """
    return block.text if block.role == "main" else SIDE_MARK + block.text


def hash_blocks(blocks: Iterable[Block]) -> bytes:
    hashes = sorted({text_hash(key_of(block)) for block in blocks})
    return struct.pack(f"<{len(hashes)}I", *hashes)


def hashes_in(packed: bytes) -> tuple[int, ...]:
    return struct.unpack(f"<{len(packed) // 4}I", packed)


def repeated_hashes(sample: Iterable[bytes]) -> set[int]:
    pages = set(sample)  # copies count once, or a much-copied page would become the template
    if len(pages) < LEAST_PAGES:
        return set()
    counts: Counter[int] = Counter()
    for page in pages:
        counts.update(hashes_in(page))
    least = max(SHARE * len(pages), LEAST_REPEATS)
    return {block_hash for block_hash, count in counts.items() if count >= least}


def without_template(page: Page, template: Collection[str]) -> Page:
    """The page with its template blocks given the role "none".

    A repeated heading or label, such as "Examples", stays where the page has words of its own under it.
    """
    if not template:
        return page
    blocks: list[Block] = []
    heads_own_words = labels_own_words = has_main_text = False
    for block in reversed(page.blocks):
        is_own = is_kept = key_of(block) not in template
        if block.role == "main":
            is_kept |= heads_own_words if block.level else labels_own_words and block.form == "label"
            heads_own_words = not block.level and (is_own or heads_own_words)
            labels_own_words = is_kept and not block.level
            has_main_text |= is_kept
        blocks.append(block if is_kept else block._replace(role="none"))
    if not has_main_text:  # a page is never emptied
        blocks = [old if old.role == "main" else new for old, new in zip(reversed(page.blocks), blocks, strict=True)]
    return replace(page, blocks=tuple(reversed(blocks)))
