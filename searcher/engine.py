"""Searches over some shards, with what lasts from one search to the next: a result cache and the query log."""

from __future__ import annotations

import pickle
from collections import Counter
from itertools import islice
from pathlib import Path
from time import perf_counter, time
from typing import TYPE_CHECKING, NamedTuple

from siteseek.crawldb.errors import SiteseekError
from siteseek.crawldb.times import zone_named
from siteseek.searcher.counting import add_totals
from siteseek.searcher.index.cache import Cache
from siteseek.searcher.index.snapshot import State
from siteseek.searcher.protocol import Ranking, Search
from siteseek.searcher.query.language import Language
from siteseek.searcher.query.nodes import Filter
from siteseek.searcher.query.planning import plan_query
from siteseek.searcher.results import Results
from siteseek.searcher.scoring.page_facts import day_number
from siteseek.searcher.search import Options, search
from siteseek.searcher.settings import Pin, SearchSettings, Weights
from siteseek.searcher.shard import OneFile, Session, Shard, Shards, language_of
from siteseek.searcher.tuning.query_log import QueryLog, query_key, query_log_path

if TYPE_CHECKING:
    from siteseek.searcher.text_query import TextQuery


class _Context(NamedTuple):
    """What searches share until the index or the weights change. It is renewed each minute, as the day may have."""

    states: list[State]
    minute: int  # since 1970
    language: Language
    ranking: Ranking


class Engine:
    def __init__(
        self,
        path: Path,
        settings: SearchSettings,
        site_weights: dict[str, float],
        time_zone: str,
        shards: Shards | None = None,
    ) -> None:
        """`shards` stand in for the file at `path`, and the query log is still kept beside that path."""
        self.shards, self.query_log = shards or OneFile(path, settings), QueryLog(query_log_path(path), settings)
        self.results: Cache[bytes] = Cache((settings.cache_megabytes << 20) // 8, settings.cache_seconds)
        self._settings, self._site_weights, self._zone = settings, site_weights, zone_named(time_zone)
        self._pins: dict[str, tuple[Pin, ...]] = {}
        for pin in settings.pins:
            self._pins[query_key(pin.query)] = (*self._pins.get(query_key(pin.query), ()), pin)
        self._last_context: _Context | None = None

    def search(self, query: str, options: Options, use_cache: bool) -> Results:
        started = perf_counter()
        if not query.isascii():
            query = query.encode(errors="replace").decode()  # SQLite refuses a lone surrogate
        if self._pins:
            pins = self._settings.pins if options.is_unfinished else self._pins.get(query_key(query), ())
            options = options._replace(pins=tuple(pins))
        weights, click_boosts = self.query_log.weights(), self.query_log.click_boosts(query)
        with self.shards.session() as session:
            states, minute, language, ranking = self._context(session, weights)
            moment = minute if ":" in query or "：" in query else ranking.today  # after:1h moves
            key = use_cache and (query, options, weights, moment, *click_boosts.items(), *states)
            # Results are kept pickled: that gives their size, and each caller a copy of its own.
            if key and (cached := self.results.get(key)):
                results: Results = pickle.loads(cached)
            else:
                results = search(session, language, ranking, query, options, click_boosts)
                if key and not results.partial:
                    self.results.put(key, cached := pickle.dumps(results), len(cached) + 1000)
        results.took_ms = round((perf_counter() - started) * 1000, 3)
        if options.is_logged:
            self.query_log.record_search(results, options.filters)
        return results

    def search_with(self, query: str, weights: Weights) -> Results:
        """The first page under other weights. It is neither logged nor boosted by clicks.

        It refuses to fall back on words alone, since that would measure another ranking than the index has.
        """
        with self.shards.session() as session:
            _, _, language, ranking = self._context(session, weights)
            results = search(session, language, ranking, query, Options(snippets=False), {})
        if results.warning:
            raise SiteseekError(f"{results.warning} Mend that, or turn [index] semantic off and run `siteseek index`.")
        return results

    def text_query(self, query: str) -> TextQuery:
        """For texts that the index may not hold. It is read with the index's word lists."""
        from siteseek.searcher.text_query import TextQuery

        with self.shards.session() as session:
            _, _, language, ranking = self._context(session, self._settings.weights)
            plan = plan_query(query, language.with_rare_languages, ranking.weights, self._zone, every_word=True)
            return TextQuery(Search(plan, ranking, plan.boosts, []), language.analyser)

    def complete(self, typed: str, limit: int, filters: tuple[Filter, ...], every_word: bool, reader: str) -> list[str]:
        """Only those that lead to hits, and if possible to pages with every word."""
        from siteseek.searcher.suggestions import complete

        with self.shards.session() as session:
            _, _, language, ranking = self._context(session, self.query_log.weights())
            if not filters and typed.isascii() and typed.isalnum():
                return complete(session, language, typed, limit, reader)
            found, ranking = complete(session, language, typed, 3 * limit, reader), ranking._replace(model="")
            for is_strict in (True,) if every_word else (True, False):
                options = Options(limit=0, every_word=is_strict, filters=filters, main_text_only=True)
                with_hits = (one for one in found if search(session, language, ranking, one, options, {}).total)
                if kept := list(islice(with_hits, limit)):
                    return kept
            return []

    def page_count(self) -> int:
        with self.shards.session() as session:
            return add_totals(self._states(session)).pages

    def close(self) -> None:
        self.query_log.close()
        self.shards.close()

    def _states(self, session: Session) -> list[State]:
        if states := session.ask(Shard.state, None):
            return states
        raise SiteseekError("No shard answered; check that the cluster is running.")

    def _context(self, session: Session, weights: Weights) -> _Context:
        states, minute, last = self._states(session), int(time()) // 60, self._last_context
        if last and last.states == states and last.minute == minute and last.ranking.weights is weights:
            return last
        if last and last.states == states:
            language = last.language
        else:
            languages = tuple(sum([Counter(dict(state.languages)) for state in states], Counter[str]()).items())
            language = language_of(session.ask(Shard.lexicon, None)[0], languages)
        ranking = Ranking(
            formula=self._settings.formula,
            weights=weights,
            site_weights=self._site_weights,
            totals=add_totals(states),
            today=day_number(60 * minute, self._zone),
            zone=self._zone,
            recency_days=self._settings.recency_days,
            model=states[0].model,
            has_side_text=any(state.has_side_text for state in states),
            has_several_sites=len({site for state in states for site in state.sites}) > 1,
        )
        context = self._last_context = _Context(states, minute, language, ranking)
        return context
