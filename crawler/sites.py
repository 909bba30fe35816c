"""The sites of a database: those in the config, and those whose seeds were once given on the command line."""

from __future__ import annotations

import dataclasses
import json
import re
import sqlite3
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from crawldb.errors import UsageError
from crawldb.text_files import read_text
from crawler.settings import CrawlSettings
from crawler.urls import host_of, typed_login, typed_url, without_tracking

Seeds = dict[str, tuple[str, ...]]  # each seed's URL prefixes; none means the seed's own folder


@dataclass(frozen=True)
class Site:
    name: str
    settings: CrawlSettings
    seeds: Seeds
    typed: Seeds  # the seeds that the database remembers, since no config holds them

    @property
    def named_urls(self) -> list[str]:
        return [url for seed, prefixes in self.seeds.items() for url in (seed, *prefixes)]


@dataclass(frozen=True)
class Wish:
    """What the command line says about where to go."""

    seeds: tuple[str, ...] = ()
    scope: tuple[str, ...] = ()
    names: tuple[str, ...] = ()  # crawl these sites alone


def remembered_seeds(connection: sqlite3.Connection) -> dict[str, Seeds]:
    return {
        name: {seed: tuple(prefixes) for seed, prefixes in json.loads(seeds).items()}
        for name, seeds in connection.execute("SELECT name, seeds FROM sites WHERE seeds != '{}' ORDER BY id")
    }


def forget_seeds(connection: sqlite3.Connection, urls: Collection[str]) -> None:
    for name, seeds in remembered_seeds(connection).items() if urls else ():
        kept = {url: prefixes for url, prefixes in seeds.items() if url not in urls}
        connection.execute("UPDATE sites SET seeds = ? WHERE name = ?", (json.dumps(kept), name))


def plan_sites(
    defaults: CrawlSettings,
    named: Mapping[str, CrawlSettings],
    remembered: Mapping[str, Seeds],
    wish: Wish = Wish(),
) -> list[Site]:
    """A seed that belongs to no named site joins the one that starts on its host, or one named for that host."""
    sites: dict[str, Site] = {}
    name_by_host: dict[str, str] = {}
    scope = _prefixes(wish.scope)

    def add(name: str | None, text: str, prefixes: tuple[str, ...] | None, *, typed: bool) -> None:
        url = without_tracking(typed_url(text))
        name = name or name_by_host.get(host_of(url), host_of(url))
        name_by_host.setdefault(host_of(url), name)
        site = sites.setdefault(name, Site(name, named.get(name, defaults), {}, {}))
        if scope and not wish.seeds and name in (wish.names or [name]):
            prefixes = scope
        if prefixes is None:
            prefixes = site.seeds.get(url, _prefixes(site.settings.scope))
        site.seeds[url] = prefixes
        if typed:
            site.typed[url] = prefixes
        if login := typed_login(text):
            sites[name] = dataclasses.replace(site, settings=dataclasses.replace(site.settings, basic_auth=login))

    for name, settings in (*named.items(), (None, defaults)):
        for text in (*settings.seeds, *(seeds_in(settings.seeds_file) if settings.seeds_file else ())):
            add(name, text, _prefixes(settings.scope), typed=False)
    for name, seeds in remembered.items():
        for url, prefixes in seeds.items():
            add(name, url, prefixes, typed=True)
    for text in wish.seeds:
        add(wish.names[0] if wish.names else None, text, scope or None, typed=True)
    return list(sites.values())


def seeds_in(path: Path) -> list[str]:
    """One to a line. Blank lines and comments, which start with #, are left out."""
    seeds = []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if seed := re.sub(r"(?:^|\s)#.*", "", line).strip().strip('"'):
            try:
                typed_url(seed)
            except UsageError as error:
                raise UsageError(f"{path}, line {number}: {error}") from None
            seeds.append(seed)
    return seeds


def _prefixes(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(typed_url(text) for text in texts)
