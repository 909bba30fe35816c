"""Searches over some shards, with what lasts from one search to the next: a result cache and the history."""

from __future__ import annotations

import pickle
from pathlib import Path
from time import perf_counter, time

from siteseek.crawldb.errors import SiteseekError
from siteseek.searcher.counting import add_totals
from siteseek.searcher.index.cache import Cache
from siteseek.searcher.index.snapshot import State
from siteseek.searcher.query.language import Language
from siteseek.searcher.rank.scoring import DAY_SECONDS, Ranking
from siteseek.searcher.results import Results
from siteseek.searcher.search import Options, search
from siteseek.searcher.settings import SearchSettings, Weights
from siteseek.searcher.shard import OneFile, Session, Shard, Shards, language_of
from siteseek.searcher.tuning.query_log import History, history_path, query_key


class Engine:
    def __init__(
        self, shards: Shards, history: History, settings: SearchSettings, site_weights: dict[str, float]
    ) -> None:
        self.shards, self.history = shards, history
        self.results: Cache[bytes] = Cache((settings.cache_megabytes << 20) // 8, settings.cache_seconds)
        self._formula, self._site_weights = settings.formula, site_weights
        self._language: tuple[str, Language] | None = None

    def search(self, query: str, options: Options, use_cache: bool) -> Results:
        started = perf_counter()
        if not query.isascii():
            query = query.encode(errors="replace").decode()  # SQLite refuses a lone surrogate
        weights, all_lifts = self.history.lessons()
        lifts = all_lifts.get(query_key(query), {}) if all_lifts else {}
        with self.shards.session() as session:
            states = self._states(session)
            ranking = self._ranking(states, weights)
            key = use_cache and (query, options, weights, ranking.today, *lifts.items(), *states)
            # Results are kept pickled: that gives their size, and each caller a copy of its own.
            if key and (cached := self.results.get(key)):
                results: Results = pickle.loads(cached)
            else:
                results = search(session, self._language_of(session, states), ranking, query, options, lifts)
                if key and not results.partial:
                    self.results.put(key, cached := pickle.dumps(results), len(cached) + 1000)
        results.took_ms = round((perf_counter() - started) * 1000, 3)
        self.history.note_search(results)
        return results

    def trial(self, query: str, weights: Weights) -> Results:
        """The first page under other weights. It is neither logged nor lifted by clicks."""
        with self.shards.session() as session:
            states = self._states(session)
            language, ranking = self._language_of(session, states), self._ranking(states, weights)
            return search(session, language, ranking, query, Options(snippets=False), {})

    def complete(self, typed: str, limit: int) -> list[str]:
        from siteseek.searcher.suggestions import complete

        with self.shards.session() as session:
            return complete(session, self._language_of(session, self._states(session)), typed, limit)

    def page_count(self) -> int:
        with self.shards.session() as session:
            return add_totals(self._states(session)).pages

    def close(self) -> None:
        self.history.flush()
        self.shards.close()

    def _states(self, session: Session) -> list[State]:
        if states := session.ask(Shard.state, None):
            return states
        raise SiteseekError("No shard answered; check that the cluster is running.")

    def _ranking(self, states: list[State], weights: Weights) -> Ranking:
        return Ranking(self._formula, weights, self._site_weights, add_totals(states), int(time()) // DAY_SECONDS)

    def _language_of(self, session: Session, states: list[State]) -> Language:
        known = self._language
        if known is None or known[0] != states[0].lexicon_digest:
            known = self._language = (
                states[0].lexicon_digest,
                language_of(session.ask(Shard.lexicon, None)[0]),
            )
        return known[1]


def open_engine(
    path: Path, settings: SearchSettings, site_weights: dict[str, float], shards: Shards | None = None
) -> Engine:
    """`shards` stand in for the file at `path`, beside which the history is kept all the same."""
    return Engine(shards or OneFile(path, settings), History(history_path(path), settings), settings, site_weights)
