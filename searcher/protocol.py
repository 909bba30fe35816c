"""What passes between a search and its shards. All of it can be pickled.

A search asks every shard the same questions, and a shard keeps nothing between them:

    Shard.state      the index's generation and totals
    Shard.count      how many pages have each term
    Shard.nearest    with [index] semantic, the highest cosines of its pages with the query
    Shard.rank       its best pages, scored with the counts of the whole collection
    Shard.has_match  whether any page has every word, if no hit has shown it
    Shard.describe   titles, snippets and duplicates for the top pages

Completions and corrections ask further questions, such as `Shard.starting` and `Shard.count_following`.

To serve shards elsewhere, implement `Shards`: send each question and its argument to `OneFile.answer`.
One file is the case of one shard, asked directly and within one read transaction.
"""

from __future__ import annotations

from datetime import tzinfo
from typing import NamedTuple

from siteseek.indexer.arrays import Array
from siteseek.searcher.index.snapshot import Totals
from siteseek.searcher.query.nodes import Plan, Term
from siteseek.searcher.results import Hit
from siteseek.searcher.settings import Pin, Weights

MAX_LISTED_COPIES = 30
RERANK_DEPTH = 16  # this many top candidates are reordered by proximity and clicks


class Ranking(NamedTuple):
    """All that a score depends on, besides the query and the page."""

    formula: str
    weights: Weights
    site_weights: dict[str, float]
    totals: Totals
    today: int  # days since 1970, in the zone
    zone: tzinfo
    recency_days: float
    model: str = ""  # if semantic search is on
    has_side_text: bool = False
    has_several_sites: bool = False


class Neighbour(NamedTuple):
    term: Term
    width: int
    weight: float


class QueryEmbedding(NamedTuple):
    """A page whose cosine with the query is above `floor` matches, and gains so much for each step above it."""

    model: str
    digest: str  # of the model that made the vector
    vector: Array
    floor: float = 0.0
    gain: float = 0.0


class SideText(NamedTuple):
    """What a search needs in order to look in side text."""

    weights: dict[Term, float]  # of the scoring terms that some side text has
    words_in_main_text: frozenset[Term]  # of some page


class Search(NamedTuple):
    """A plan, with the statistics of the whole collection worked in."""

    plan: Plan
    ranking: Ranking
    weights: dict[Term, float]
    neighbours: list[Neighbour]
    language: str = ""  # the reader's tag, which is preferred among translations
    embedding: QueryEmbedding | None = None
    pins: tuple[Pin, ...] = ()
    side: SideText | None = None
    near: str = ""  # the URL of the page that the reader is on

    @property
    def may_lack_words(self) -> bool:
        """Whether a page can match with none of the query's words in its main text."""
        return bool(self.embedding or self.pins or self.side)


class RankRequest(NamedTuple):
    search: Search
    limit: int
    by_date: bool = False
    with_urls: bool = False
    with_hashes: bool = False
    with_sites: bool = False
    explain: bool = False


class Candidates(NamedTuple):
    """Pages with different texts, best first: a column for each fact, which is quicker than a record for each."""

    keys: list[float]  # the score, or the date
    urls: list[str]
    scores: list[float]
    bonuses: list[float]  # for proximity; one applies if its page is within RERANK_DEPTH over all shards
    text_hashes: list[int]
    pages: list[int]  # the number in its shard's snapshot, or -1 if the page has copies there
    explanations: list[dict[str, float] | None]


class Ranked(NamedTuple):
    total: int
    candidates: Candidates
    hashes: Array | None  # of all matching texts, so that one held by two shards can count once
    sites: dict[str, int]
    languages: dict[str, int]


class DescribeRequest(NamedTuple):
    search: Search
    snippets: bool
    text_hashes: list[int]
    own_pages: list[int] | None  # a short cut, when one snapshot ranked them all and none has copies


class StartingRequest(NamedTuple):
    """For the commonest spellings with a prefix."""

    prefix: str
    limit: int


class FollowingRequest(NamedTuple):
    """For how many pages have each of `terms` right after `first`."""

    first: Term
    width: int  # of `first`, in positions
    terms: tuple[Term, ...]


Copy = tuple[tuple[int, ...], str]  # what puts it in order, and its URL


class Described(NamedTuple):
    """By text hash. A hit is of the first copy."""

    hits: dict[int, Hit]
    copies: dict[int, list[Copy]]
