"""The searchable pages by site, version and language. All of this is public, so it holds no seeds and no errors."""

from __future__ import annotations

import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterable
from os.path import commonprefix
from typing import NamedTuple

import numpy as np

from siteseek.indexer import segments
from siteseek.indexer.grouping.copies import copies_among
from siteseek.indexer.grouping.groups import group_pages
from siteseek.indexer.grouping.keys import version_folder


class Listed(NamedTuple):
    site: str
    url: str
    title: str
    description: str
    depth: int
    language: str
    is_old: bool  # it is in a version other than the current one
    is_copy: bool  # its site has the same text at a better URL


class Version(NamedTuple):
    name: str
    path: str  # of its folder
    pages: int
    is_current: bool


class SiteSummary(NamedTuple):
    name: str
    title: str  # of its home page
    folder: str  # the URL that its pages start with, if they have one
    pages: int
    languages: dict[str, int]
    versions: list[Version]


def listed_pages(connection: sqlite3.Connection) -> list[Listed]:
    page_ids, facts = segments.live_facts(connection)
    groups = group_pages(facts, np.ones(len(facts), bool))
    is_old = dict(zip(page_ids.tolist(), groups.is_old.tolist(), strict=True))
    found = connection.execute(
        """SELECT pages.id, coalesce(name, urls.host), urls.url, title, description, depth, language
           FROM pages CROSS JOIN urls USING (id) LEFT JOIN sites ON sites.id = site_id"""
    ).fetchall()
    copies = copies_among(
        ((page_id, site, url, depth) for page_id, site, url, _, _, depth, _ in found), page_ids, groups
    )
    return [
        Listed._make([*values, is_old[page_id], page_id in copies]) for page_id, *values in found if page_id in is_old
    ]


def summarise_sites(pages: Iterable[Listed]) -> list[SiteSummary]:
    by_site: dict[str, list[Listed]] = defaultdict(list)
    for page in pages:
        by_site[page.site].append(page)
    version_parents = _version_parents([page for own in by_site.values() for page in own])
    summaries = []
    for name, own in sorted(by_site.items()):
        home = min(own, key=lambda page: (page.is_old, page.depth, len(page.url), page.url))
        folder = commonprefix([page.url for page in own]).rpartition("/")[0] + "/"  # noqa: RUF071
        languages = dict(Counter(page.language for page in own if page.language).most_common())
        versions = _versions(own, version_parents)
        summaries.append(
            SiteSummary(name, home.title, folder if folder.count("/") > 2 else "", len(own), languages, versions)
        )
    return summaries


def _version_parents(pages: list[Listed]) -> set[str]:
    """The folders whose subfolders are versions.

    Chapters have numbered folders too, so where there are several, the grouping must have found an old version among
    them.
    """
    names: dict[str, set[str]] = defaultdict(set)
    parents = set()
    for page in pages:
        if found := version_folder(page.url):
            if page.is_old:
                parents.add(found.parent)
            if found.is_sure:
                names[found.parent].add(found.name)
    return parents | {parent for parent, its_names in names.items() if len(its_names) == 1}


def _versions(pages: list[Listed], parents: set[str]) -> list[Version]:
    """The current ones come first."""
    by_folder: dict[tuple[str, str], list[bool]] = defaultdict(list)
    for page in pages:
        if (found := version_folder(page.url)) and found.parent in parents:
            path = "".join(found.parent.partition("/")[1:])
            by_folder[found.name, f"{path}/{found.name}/"].append(page.is_old)
    versions = [Version(*key, len(old), 2 * sum(old) < len(old)) for key, old in sorted(by_folder.items())]
    return sorted(versions, key=lambda version: not version.is_current)
