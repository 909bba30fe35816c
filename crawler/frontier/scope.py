"""Which site a URL belongs to, and whether that site wants it. No I/O happens here."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple
from urllib.parse import unquote

from siteseek.crawler.frontier.tool_views import is_recent_changes_feed, tool_view
from siteseek.crawler.settings import CrawlSettings, has_login
from siteseek.crawler.sites import Site
from siteseek.crawler.states import EntryKind, Role, Skip
from siteseek.crawler.urls import MAX_URL_LENGTH, bare_host, folder_of, host_of, is_home

MAX_SEGMENT_REPEATS = 3
MAX_PARAMETERS = 12

_NOT_A_DOCUMENT = re.compile(
    r"""\.(?:png|jpe?g|gif|webp|avif|svgz?|ico|bmp|tiff?|mp[34]|m4[av]|wav|ogg|flac|avi|mov|mkv|webm|wmv|flv|swf
        |rar|7z|tar|tgz|tar\.gz|bz2|xz|zst|iso|dmg|exe|msi|apk|deb|rpm|jar|whl|woff2?|[ot]tf)$""",
    re.I | re.X,
)


class Verdict(NamedTuple):
    reason: Skip
    detail: str | None = None


class Scope:
    """URL prefixes, each with its site. The longest prefix wins, and http and https are alike.

    A site that does not follow links has no prefix. It has single URLs, which beat any prefix: its seeds, and
    what its feeds and lists have named.
    """

    def __init__(self, sites: Iterable[Site]) -> None:
        self._prefixes: dict[str, list[tuple[str, Site]]] = defaultdict(list)  # by host, longest path first
        self._roots: set[tuple[str, str]] = set()
        self._singles: dict[str, Site] = {}
        self._single_hosts: dict[str, dict[str, Site]] = defaultdict(dict)  # by their seeds' hosts, then by name
        self._list_pages: set[str] = set()
        sites = list(sites)
        self._seeds = {seed for site in sites for seed in site.seeds}
        for site in sites:
            for seed, prefixes in site.seeds.items():
                if not prefixes or site.settings.follow != "links":
                    self._add_root(site, seed)
        explicit = [
            (host_of(seed) != host_of(prefix), site, prefix)
            for site in sites
            for seed, prefixes in site.seeds.items()
            for prefix in prefixes
            if site.settings.follow == "links"
        ]
        # A prefix that several sites share goes to the one that starts on its host.
        for _, site, prefix in sorted(explicit, key=lambda entry: entry[0]):
            self._add_prefix(site, prefix)

    def site_of(self, url: str) -> Site | None:
        return self._singles.get(url) or self.site_by_prefix(url)

    def site_by_prefix(self, url: str) -> Site | None:
        path = _path_of(url)
        return next((site for prefix, site in self._prefixes_on(host_of(url)) if path.startswith(prefix)), None)

    def sites_on(self, host: str) -> list[Site]:
        return [*(site for _, site in self._prefixes_on(host)), *self._single_hosts.get(host, {}).values()]

    def paths_on(self, host: str) -> set[str]:
        """The path prefixes that any site has there."""
        return {path for path, _ in self._prefixes_on(host)}

    def add_entry(self, site: Site, url: str, kind: str) -> None:
        """The first site to name a URL has it, or the first to name it as a list's page, whose entries it must read.

        One that follows links takes nothing from another's prefix.
        """
        if kind == EntryKind.OUTSIDE or url in self._seeds or site.settings.follow == "none":
            return
        if not admits(site, url) or (site.settings.follow == "links" and self.site_by_prefix(url)):
            return
        self._singles.setdefault(url, site)
        if (
            kind == EntryKind.LIST_PAGE
            and url not in self._list_pages
            and (self._singles[url].name, url) not in self._roots
        ):
            self._singles[url] = site
            self._list_pages.add(url)

    def is_single(self, url: str) -> bool:
        """Whether it belongs to its site by itself, and not by a prefix."""
        return url in self._singles

    def is_list_page(self, url: str) -> bool:
        """Whether it is a seed whose entries are followed, or a later page of one."""
        return url in self._list_pages

    def is_scope_root(self, site: Site, url: str) -> bool:
        """A scope root is a seed whose folder is the scope, or a URL that such a seed redirects to."""
        return (site.name, url) in self._roots

    def add_scope_root(self, site_name: str, url: str) -> None:
        """Record a scope root that another shard has found."""
        self._roots.add((site_name, url))

    def follow_root_redirect(self, site: Site, url: str) -> None:
        """Widen the scope to the folder that a scope root redirects to."""
        if self.is_scope_root(site, unslashed := url.removesuffix("/")):
            # The seed /guide turns out to be the folder /guide/, and not a file in the folder above.
            prefixes, mistaken = self._prefixes[_key(site, url)], (_path_of(folder_of(unslashed)), site)
            if mistaken in prefixes and unslashed != url:
                prefixes.remove(mistaken)
        self._add_root(site, url)

    def _add_root(self, site: Site, url: str) -> None:
        self._roots.add((site.name, url))
        if site.settings.follow == "links":
            self._add_prefix(site, folder_of(url))
            return
        self._singles.setdefault(url, site)
        self._single_hosts[host_of(url)][site.name] = site
        # A section that is closed often redirects to the home page, whose headlines are not its entries.
        is_sent_home = is_home(url) and any(bare_host(one) == bare_host(url) for one in site.seeds)
        if site.settings.follow == "entries" and (not is_sent_home or any(map(is_home, site.seeds))):
            self._list_pages.add(url)

    def _add_prefix(self, site: Site, prefix: str) -> None:
        prefixes = self._prefixes[_key(site, prefix)]
        prefixes.append((_path_of(prefix), site))
        prefixes.sort(key=lambda entry: -len(entry[0]))

    def _prefixes_on(self, host: str) -> list[tuple[str, Site]]:
        prefixes = list(self._prefixes.get(host, ()))
        while host:
            prefixes += self._prefixes.get("." + host, ())
            host = host.partition(".")[2]
        return prefixes


def admits(site: Site, url: str) -> bool:
    """Whether an entry may lie there. Only a scope that the user has written limits that."""
    return not all(site.seeds.values()) or any(
        host_of(url) == host_of(prefix) and _path_of(url).startswith(_path_of(prefix))
        for prefixes in site.seeds.values()
        for prefix in prefixes
    )


def _key(site: Site, url: str) -> str:
    return "." + host_of(url).removeprefix("www.") if site.settings.subdomains else host_of(url)


def _path_of(url: str) -> str:
    return unquote(url[url.index("/", 8) :], "latin-1")


def reason_to_skip(url: str, role: Role, depth: int, hops: int, settings: CrawlSettings) -> Verdict | None:
    """For a URL in scope. `hops` counts the off-topic pages in a row that led to it."""
    if len(url) > MAX_URL_LENGTH:
        return Verdict(Skip.URL_TOO_LONG, f"over {MAX_URL_LENGTH} characters")
    if depth == 0:
        return None  # a seed, or where it redirects to
    if pattern := _first_match(settings.exclude, url):
        return Verdict(Skip.EXCLUDED, pattern)
    if role == Role.PAGE and settings.include and not _first_match(settings.include, url):
        return Verdict(Skip.NOT_INCLUDED, " | ".join(settings.include))
    view = tool_view(url, is_logged_in=has_login(settings))
    if view and not (role == Role.LISTING and is_recent_changes_feed(url)) and not is_allowed_view(url, settings):
        return Verdict(Skip.TOOL_VIEW, view)
    path, _, query = url.partition("?")
    if extension := _NOT_A_DOCUMENT.search(path, max(path.rfind("."), 4) - 4):
        return Verdict(Skip.FILE_TYPE, extension[0])
    if segment := _repeating_segment(path):
        return Verdict(Skip.REPEATING_PATH, f'"{segment}" stands in it more than {MAX_SEGMENT_REPEATS} times')
    if query.count("&") >= MAX_PARAMETERS:
        return Verdict(Skip.TOO_MANY_PARAMETERS, f"more than {MAX_PARAMETERS}")
    # These go last: a better path may turn up and overturn them.
    if depth + (role == Role.LISTING) > settings.depth:
        return Verdict(Skip.TOO_DEEP, f"depth = {settings.depth}")
    if hops > settings.topic_hops:
        return Verdict(Skip.TOO_FAR_OFF_TOPIC, f"topic_hops = {settings.topic_hops}")
    return None


def is_allowed_view(url: str, settings: CrawlSettings) -> bool:
    return bool(_first_match(settings.allow_views, url))


def _first_match(patterns: tuple[str, ...], url: str) -> str | None:
    return next((one for one in patterns if re.search(one, url) or re.search(one, unquote(url))), None)


def _repeating_segment(path: str) -> str | None:
    segments = path.split("/")[3:]
    if len(segments) - len(set(segments)) < MAX_SEGMENT_REPEATS:
        return None
    # Real sites do file things under /0/0/0/0/.
    repeated = (one for one, count in Counter(segments).items() if count > MAX_SEGMENT_REPEATS)
    return next((one or "/" for one in repeated if not one.isdigit()), None)
