"""What passes between a search and its shards. All of it can be pickled.

A search asks every shard the same questions, and a shard keeps nothing between them:

    Shard.state      the index's generation and totals
    Shard.count      how many pages have each term
    Shard.rank       its best pages, scored with the counts of the whole collection
    Shard.describe   titles, snippets and duplicates for the winners

One file is the case of one shard, asked directly and within one read transaction.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, NamedTuple, Protocol, TypeVar

from indexer.arrays import Array
from searcher.proximity import Neighbour
from searcher.query import Plan, Term
from searcher.results import Hit
from searcher.scoring import Ranking

if TYPE_CHECKING:
    from searcher.shard import Shard

A = TypeVar("A")
R = TypeVar("R")

WINDOW = 20  # the best pages by their terms alone, among which proximity and clicks then decide


class Session(Protocol):
    """The shards, for the length of one search."""

    @property
    def is_partial(self) -> bool:
        """Whether any shard has failed to answer."""

    @property
    def is_one_snapshot(self) -> bool:
        """Whether there is one shard, which cannot change between questions."""

    def ask(self, question: Callable[[Shard, A], R], argument: A) -> list[R]:
        """Call a method of `Shard` on every shard. Gives the answers of those that answer."""


class Shards(Protocol):
    def session(self) -> AbstractContextManager[Session]: ...

    def close(self) -> None: ...


class Search(NamedTuple):
    """A plan, with the statistics of the whole collection worked in."""

    plan: Plan
    ranking: Ranking
    weights: dict[Term, float]
    neighbours: list[Neighbour]


class RankRequest(NamedTuple):
    search: Search
    limit: int
    by_date: bool
    with_urls: bool  # without it, only pages that tie are given theirs
    with_hashes: bool
    with_sites: bool
    explain: bool


class Candidate(NamedTuple):
    """The best page that has a certain text. Candidates sort best first."""

    order: float  # minus the score, or minus the date
    url: str
    score: float
    bonus: float  # for proximity; it applies if the page is within the window of all shards together
    text_hash: int
    fingerprint: list[int]
    explanation: dict[str, float] | None


class Ranked(NamedTuple):
    total: int
    candidates: list[Candidate]
    hashes: Array | None  # of all matching texts, so that one held by two shards can count once
    sites: dict[str, int]


class DescribeRequest(NamedTuple):
    search: Search
    text_hashes: list[int]
    snippets: bool
    are_own: bool  # this shard alone ranked them, in this same state


class Described(NamedTuple):
    """The matching pages of one shard that have a certain text."""

    text_hash: int
    copies: list[tuple[int, str]]  # depth and URL, in that order; the first is the hit
    hit: Hit
