"""Searches over some shards, with what lasts from one search to the next: a result cache and the query log."""

from __future__ import annotations

import pickle
from pathlib import Path
from time import perf_counter, time

from siteseek.crawldb.errors import SiteseekError
from siteseek.searcher.counting import add_totals
from siteseek.searcher.index.cache import Cache
from siteseek.searcher.index.snapshot import State
from siteseek.searcher.protocol import Ranking
from siteseek.searcher.query.language import Language
from siteseek.searcher.rank.scoring import DAY_SECONDS
from siteseek.searcher.results import Results
from siteseek.searcher.search import Options, search
from siteseek.searcher.settings import SearchSettings, Weights
from siteseek.searcher.shard import OneFile, Session, Shard, Shards, language_of
from siteseek.searcher.tuning.query_log import QueryLog, query_key, query_log_path


class Engine:
    def __init__(
        self, shards: Shards, query_log: QueryLog, settings: SearchSettings, site_weights: dict[str, float]
    ) -> None:
        self.shards, self.query_log = shards, query_log
        self.results: Cache[bytes] = Cache((settings.cache_megabytes << 20) // 8, settings.cache_seconds)
        self._formula, self._site_weights = settings.formula, site_weights
        self._language: tuple[str, Language] | None = None

    def search(self, query: str, options: Options, use_cache: bool) -> Results:
        started = perf_counter()
        if not query.isascii():
            query = query.encode(errors="replace").decode()  # SQLite refuses a lone surrogate
        weights, boosts_by_query = self.query_log.learned()
        click_boosts = boosts_by_query.get(query_key(query), {}) if boosts_by_query else {}
        with self.shards.session() as session:
            states = self._states(session)
            ranking = self._ranking(states, weights)
            key = use_cache and (query, options, weights, ranking.today, *click_boosts.items(), *states)
            # Results are kept pickled: that gives their size, and each caller a copy of its own.
            if key and (cached := self.results.get(key)):
                results: Results = pickle.loads(cached)
            else:
                results = search(session, self._language_of(session, states), ranking, query, options, click_boosts)
                if key and not results.partial:
                    self.results.put(key, cached := pickle.dumps(results), len(cached) + 1000)
        results.took_ms = round((perf_counter() - started) * 1000, 3)
        self.query_log.record_search(results)
        return results

    def search_with(self, query: str, weights: Weights) -> Results:
        """The first page under other weights. It is neither logged nor boosted by clicks."""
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
        self.query_log.flush()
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
    """`shards` stand in for the file at `path`, and the query log is still kept beside that path."""
    return Engine(shards or OneFile(path, settings), QueryLog(query_log_path(path), settings), settings, site_weights)
