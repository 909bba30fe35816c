"""The questions that one database answers. See protocol.py."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import lru_cache
from pathlib import Path
from types import TracebackType
from typing import Protocol, TypeVar

from siteseek.indexer.text.lexicon import Lexicon
from siteseek.searcher.hits.describing import describe
from siteseek.searcher.index.reader import Reader, View
from siteseek.searcher.index.snapshot import State
from siteseek.searcher.protocol import (
    Described,
    DescribeRequest,
    FollowingRequest,
    Ranked,
    RankRequest,
    Search,
    StartingRequest,
)
from siteseek.searcher.query.language import Language
from siteseek.searcher.query.nodes import Condition, Term
from siteseek.searcher.query.sites import unknown_sites
from siteseek.searcher.rank.matching import has_match
from siteseek.searcher.rank.ranking import rank
from siteseek.searcher.settings import SearchSettings

COMMON_LANGUAGE_SHARE = 0.02  # of the pages

A = TypeVar("A")
R = TypeVar("R")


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


def language_of(lexicon: str, pages_by_language: tuple[tuple[str, int], ...] = ()) -> Language:
    least = COMMON_LANGUAGE_SHARE * sum([count for _, count in pages_by_language])
    every = frozenset([code for code, _ in pages_by_language])
    return _language(lexicon, every, frozenset([code for code, count in pages_by_language if count < least]))


@lru_cache(8)
def _language(lexicon: str, languages: frozenset[str], rare: frozenset[str]) -> Language:
    return Language(Lexicon.from_json(lexicon), languages, rare)


class Shard:
    """One read transaction. It is also the `Session` of a search that has this one shard."""

    is_partial = False
    is_one_snapshot = True

    def __init__(self, reader: Reader) -> None:
        self.view = View(reader)

    def __enter__(self) -> Shard:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.view.close(error)

    def ask(self, question: Callable[[Shard, A], R], argument: A) -> list[R]:
        return [question(self, argument)]

    def state(self, _: None) -> State:
        return self.view.snapshot.state

    def lexicon(self, _: None) -> str:
        return self.view.snapshot.lexicon

    def count(self, terms: list[Term]) -> list[tuple[int, int, int]]:
        """Each term's `Occurrences.stats`."""
        return list(map(self.view.stats, terms))

    def nearest(self, search: Search) -> list[float] | str:
        from siteseek.searcher.rank.embeddings import nearest

        return nearest(self.view, search)

    def rank(self, request: RankRequest) -> Ranked:
        return rank(self.view, request)

    def has_match(self, condition: Condition) -> bool:
        return has_match(self.view, condition)

    def unknown_sites(self, names: list[str]) -> list[str]:
        return unknown_sites(self.view.connection, names)

    def describe(self, request: DescribeRequest) -> Described:
        return describe(self.view, request, _language(self.view.snapshot.lexicon, frozenset(), frozenset()))

    def similar(self, word: str) -> set[str]:
        from siteseek.searcher.index.vocabulary import similar_spellings

        return similar_spellings(self.view, word)

    def headings_like(self, pattern: str) -> dict[str, int]:
        from siteseek.searcher.index.vocabulary import headings_like

        return headings_like(self.view, pattern)

    def starting(self, request: StartingRequest) -> dict[str, int]:
        from siteseek.searcher.index.completions import spellings_starting

        return spellings_starting(self.view, request.prefix, request.limit)

    def count_following(self, request: FollowingRequest) -> list[int]:
        from siteseek.searcher.index.completions import count_following

        counts: list[int] = self.view.remember(request, lambda: count_following(self.view, *request)).tolist()
        return counts


class OneFile:
    """The `Shards` of an ordinary database. A process that serves one shard of many calls `answer`."""

    def __init__(self, path: Path, settings: SearchSettings) -> None:
        self.reader = Reader(path, settings)

    def session(self) -> Shard:
        return Shard(self.reader)

    def answer(self, question: Callable[[Shard, A], R], argument: A) -> R:
        with self.session() as shard:
            return question(shard, argument)

    def close(self) -> None:
        self.reader.close()
