"""Searching from Python."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple, Self

from siteseek.config import Config, ConfigSource, project_of
from siteseek.crawldb.connections import reading
from siteseek.crawldb.errors import UsageError
from siteseek.searcher.engine import Engine
from siteseek.searcher.query.nodes import Filter
from siteseek.searcher.results import Results
from siteseek.searcher.search import Options
from siteseek.searcher.shard import OneFile, Shards

if TYPE_CHECKING:
    from siteseek.parser.page_json import StoredPage


class CacheCounters(NamedTuple):
    hits: int
    misses: int
    bytes: int


class Index:
    """A database, open for searching. Any number of threads may share it, and it sees each new commit."""

    def __init__(self, path: Path, config: Config, shards: Shards | None = None) -> None:
        self._path = path
        self._engine = Engine(path, config.search, config.site_weights, config.time_zone, shards)

    def search(
        self,
        query: str,
        limit: int = 10,
        snippets: bool = True,
        cache: bool = True,
        *,
        offset: int = 0,
        all: bool = False,
        sort: Literal["relevance", "date"] = "relevance",
        explain: bool = False,
        count_sites: bool = False,
        log: bool = True,
        prefix: bool = False,
        site: str = "",
        path: str = "",
        language: str = "",
        prefer_language: str = "",
        near: str = "",
    ) -> Results:
        """Any text is a valid query. `all` keeps only pages with every word.

        `cache` is the result cache, and `log` the query log. Among translations, `prefer_language` comes first.
        `near` is the URL of a page, whose site and version are preferred.
        With `prefix` the last word may be half typed, and the search is not logged.
        """
        if limit < 0 or offset < 0:
            raise UsageError("limit and offset cannot be negative.")
        if sort not in ("relevance", "date"):
            raise UsageError(f'sort should be "relevance" or "date", not {sort!r}.')
        options = Options(
            limit=limit,
            offset=offset,
            every_word=all,
            sort=sort,
            snippets=snippets,
            explain=explain,
            count_sites=count_sites,
            is_logged=log and not prefix,
            prefer_language=prefer_language,
            is_unfinished=prefix,
            filters=_filters(site, path, language),
            near=near,
        )
        return self._engine.search(query, options, cache)

    def complete(
        self,
        text: str,
        limit: int = 8,
        *,
        all: bool = False,
        site: str = "",
        path: str = "",
        language: str = "",
        prefer_language: str = "",
    ) -> list[str]:
        """Queries that start with `text`, its last word finished as the pages spell it."""
        return self._engine.complete(text, max(limit, 0), _filters(site, path, language), all, prefer_language)

    def page(self, url: str) -> StoredPage:
        """The cleaned page at a URL, such as a hit's. Raises `NotStored` if there is none."""
        from siteseek.inspection.show import stored_page  # a search does without the parser

        with reading(self._path) as connection:
            return stored_page(connection, url)

    def record_search(self, results: Results, *, site: str = "", path: str = "", language: str = "") -> None:
        """Log a search that was not logged when it was made, such as the last of those made with `prefix`."""
        self._engine.query_log.record_search(results, _filters(site, path, language))

    def record_click(
        self,
        query: str,
        url: str,
        position: int,
        *,
        visitor: str | None = None,
        completed: str | None = None,
        site: str = "",
        path: str = "",
        language: str = "",
    ) -> None:
        """Note that someone chose a hit. `position` counts from 1, across pages of results.

        `visitor` is an id that is stored as given. Of one visitor's clicks for a query, only the last counts for the
        ranking. Without it, each call counts as another person's. If the query was half typed, the ranking
        changes for the `completed` one. The filters are those of the search.
        """
        position, filters = min(max(position, 1), 1 << 31), _filters(site, path, language)
        self._engine.query_log.record_click(query, url, position, visitor, filters, completed)

    def page_count(self) -> int:
        """How many pages can be found, duplicates included."""
        return self._engine.page_count()

    def cache_counters(self) -> dict[str, CacheCounters]:
        """For the cache of `results` and, unless it is in other processes, that of `postings`."""
        shards = self._engine.shards
        caches = {"results": self._engine.results} | (
            {"postings": shards.reader.cache} if isinstance(shards, OneFile) else {}
        )
        return {name: CacheCounters(cache.hits, cache.misses, cache.bytes) for name, cache in caches.items()}

    def close(self) -> None:
        self._engine.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _filters(site: str, path: str, language: str) -> tuple[Filter, ...]:
    if not (site or path or language):
        return ()
    return tuple(
        one for one in (Filter("site_name", site), Filter("path", path), Filter("lang", language)) if one.value
    )


def open(path: str | os.PathLike[str], config: ConfigSource = None) -> Index:
    """Open a database for searching, with the settings in the file `config` or else those that it remembers."""
    project = project_of(path, config, for_search=True)
    return Index(project.db, project.config)
