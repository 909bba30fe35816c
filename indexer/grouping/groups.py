"""Which pages are one hit.

The groups follow from the keys of the pages that are in the index now, so no history of runs can change them.
A page that is merely like another is never folded: two notices may differ in one name.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from siteseek.indexer.arrays import Array, run_starts
from siteseek.indexer.grouping.fingerprints import resemblance
from siteseek.indexer.grouping.keys import IS_NOT_SUPERSEDED, IS_ORIGINAL, VERSION_MASK, Mark

# Thresholds on the Jaccard similarity of two pages. Unrelated pages reach about 0.1.
RELATED, ALIKE = 0.25, 0.5
MAX_ROUNDS = 8  # at most this many unrelated pages at one address can each have versions


class Groups(NamedTuple):
    """Each array has an item for each page."""

    keys: Array  # pages with one key are one hit
    wordings: Array  # a key shared by pages with the same text and their copies, but not their other versions
    is_old: Array  # whether it is in an old version
    standings: Array
    translations: Array  # a key shared by translations, which stay separate hits; the reader's language comes first

    def precedence(self, pages: Array, depths: Array) -> list[Array]:
        """Sort keys for the pages of a group, with the URL as the final tie-break. The first page is the leader."""
        return [self.is_old[pages], -self.standings[pages], depths]

    def repeats(self, pages: list[int], seen: list[int]) -> dict[int, int]:
        """Maps each redundant page to the page, in `seen` or earlier in `pages`, that it repeats.

        A page is redundant if it has the same text or is an old version. A reworded current version is not.
        """
        by_key: dict[int, int] = {}
        by_wording: dict[int, int] = {}
        found = {}
        for page in [*seen, *pages]:
            leader, original = (
                by_key.setdefault(self.keys[page], page),
                by_wording.setdefault(self.wordings[page], page),
            )
            found[page] = leader if original == page and self.is_old[page] else original
        return {page: found[page] for page in pages if found[page] != page}


def group_pages(facts: Array, live: Array) -> Groups:
    known = live.nonzero()[0]
    parents, originals = np.arange(len(facts)), np.arange(len(facts))
    old, current = _versions(facts, known)
    copies, copied = _copies(facts, known)
    parents[old] = current
    parents[copies] = originals[copies] = copied
    is_old = _in_old_versions(facts, known, old, current)
    is_old[copies] |= is_old[copied]
    while (parents != parents[parents]).any():  # it ends, as a parent always sorts before its child
        parents = parents[parents]
    texts = facts["text_hash"]
    return Groups(texts[parents], texts[originals], is_old, facts["standing"].copy(), facts["translation"].copy())


def _versions(facts: Array, known: Array) -> tuple[Array, Array]:
    """The pages that are old versions, and the current version of each.

    Chapters have numbered folders too, so the texts must also be similar.
    """
    pages = _sharing(facts, "address", known, known[facts["folder"][known] != 0])
    named = facts["address"][pages[facts["has_version_name"][pages]]]
    found = [(pages[:0], pages[:0])]
    for _ in range(MAX_ROUNDS):
        pages, leaders = _under_leaders(facts, "address", pages)
        if not len(pages):
            break
        own, other = facts[pages], facts[leaders]
        shared, has_title = resemblance(own["fingerprint"], other["fingerprint"]), own["title"] == other["title"]
        is_alike = shared > np.where(np.isin(own["address"], named), RELATED, ALIKE)
        is_declared = (own["canonical"] == other["canonical"]) & (own["standing"] & IS_NOT_SUPERSEDED == 0)
        is_sure = is_declared | has_title & is_alike
        # Where the other pages show a folder to be a version, a page may have been rewritten or renamed, but not both.
        is_version = is_sure | _most_in_folder(own, other, is_sure) & (has_title | (shared > ALIKE))
        is_version &= _version(own) != _version(other)
        found.append((pages[is_version], leaders[is_version]))
        pages = pages[~is_version]
    old, current = map(np.concatenate, zip(*found, strict=True))
    return old, current


def _most_in_folder(own: Array, other: Array, is_true: Array) -> Array:
    """For each page, whether `is_true` holds for a majority, and at least two, of its version folder's pages."""
    folders = np.where(own["folder"] != 0, own["folder"], other["folder"])
    _, numbers, sizes = np.unique(folders ^ _version(own), return_inverse=True, return_counts=True)
    votes = np.bincount(numbers, is_true)
    return np.asarray(((votes > 1) & (2 * votes > sizes))[numbers] & (folders != 0))


def _in_old_versions(facts: Array, known: Array, old: Array, current: Array) -> Array:
    """Whether each page is in an old version.

    This includes pages that the current version has dropped: only the other pages of their folder show that the folder
    is a version.
    """
    is_old, versions = np.zeros(len(facts), bool), _version(facts)
    is_old[old] = True
    versioned, has_folder = known[facts["folder"][known] != 0], facts["folder"][old] != 0
    folders, numbers = np.unique(facts["folder"][versioned], return_inverse=True)
    newest = np.zeros(len(folders), np.int64)
    np.maximum.at(newest, folders.searchsorted(facts["folder"][old[has_folder]]), versions[current[has_folder]])
    is_old[versioned] |= versions[versioned] < newest[numbers]
    return is_old


def _copies(facts: Array, known: Array) -> tuple[Array, Array]:
    """The print, mobile and other copies, and the page of the same title that each is a copy of."""
    pages = _sharing(facts, "canonical", known, known[facts["standing"][known] & IS_ORIGINAL == 0])
    pages, leaders = _under_leaders(facts, "canonical", pages)
    own, other = facts[pages], facts[leaders]
    has_address, has_version = own["address"] == other["address"], _version(own) == _version(other)
    is_marked = has_address & (own["mark"] > other["mark"])
    # Many a site names the first page of a list or a thread as canonical on all the others.
    is_alike = (own["mark"] == Mark.PRINT) | (resemblance(own["fingerprint"], other["fingerprint"]) > ALIKE)
    is_copy = (is_marked | is_alike & (other["standing"] & IS_ORIGINAL != 0)) & (has_version | ~has_address)
    return pages[is_copy], leaders[is_copy]


def _version(facts: Array) -> Array:
    return np.asarray(facts["standing"] & VERSION_MASK)


def _sharing(facts: Array, key: str, pages: Array, wanted: Array) -> Array:
    """The pages that share a key with a wanted one, in order of that key and then best first."""
    pages = pages[np.isin(facts[key][pages], facts[key][wanted])]
    own = facts[pages]
    ties = [own[name] for name in ("translation", "canonical", "text_hash", "mark")]
    return pages[np.lexsort((*ties, -own["standing"], own[key]))]


def _under_leaders(facts: Array, key: str, pages: Array) -> tuple[Array, Array]:
    """The pages that are not first among those with their key, and the first page (the leader) for each."""
    if not len(pages):
        return pages, pages
    starts = run_starts(facts[key][pages])
    leaders = pages[starts].repeat(np.diff(starts, append=len(pages)))
    return pages[pages != leaders], leaders[pages != leaders]
