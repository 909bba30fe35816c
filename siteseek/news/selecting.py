"""Which changes an alert or a digest reports, and the hit that describes each."""

from __future__ import annotations

import re
from collections.abc import Collection
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from siteseek.alerts.hits import CHANGES, AlertHit
from siteseek.config import Config
from siteseek.crawldb.media import guess_content_type
from siteseek.crawldb.rows import column
from siteseek.news.edits import body_of
from siteseek.news.items import Item
from siteseek.news.verdicts import Verdict
from siteseek.news.versions import Version, last_facts, last_version

if TYPE_CHECKING:
    from siteseek.searcher.text_query import Subject, TextQuery

MAX_DIFF_CHARACTERS = 20_000


def read_query(db: Path, config: Config, query: str) -> TextQuery:
    from siteseek.searcher.engine import Engine

    with closing(Engine(db, config.search, {}, config.time_zone)) as engine:
        return engine.text_query(query)


@dataclass(frozen=True)
class Interest:
    query: TextQuery | None = None  # None takes every page
    on: Collection[str] = CHANGES

    def wants(self, item: Item) -> bool:
        return item.change in self.on and self._is_news(item) and self.matches(item)

    def matches(self, item: Item) -> bool:
        """Whether the page matches before or after the change. For an edit, a changed paragraph must have a query word
        too.
        """
        if not self.query:
            return True
        if not (self._has(item, item.new) or self._has(item, item.old)):
            return False
        language = last_facts(item.connection, item.url_id).language
        return item.change != "changed" or self.query.has_word(_changed_text(item.diff), language)

    def _is_news(self, item: Item) -> bool:
        match item.verdict:
            case Verdict.RETURNED:  # news only if its removal was reported
                return "removed" in self.on
            case Verdict.RENAMED | Verdict.FILLED_IN:  # if it did not match before
                return bool(self.query) and not self._has(item, item.old)
            case Verdict.LISTED_LATE:  # if it did not pass the filters before
                return bool(self.query) and not self._had_before_listing(item)
            case Verdict.COPY:  # if the filters leave out its original
                return bool(self.query) and not self._has_original(item)
        return item.verdict in (Verdict.NEWS, Verdict.HEADLINE)

    def _has(self, item: Item, version: Version | None) -> bool:
        return bool(self.query and version and self.query.matches(_subject(item, item.url_id), *version))

    def _had_before_listing(self, item: Item) -> bool:
        assert self.query and item.new
        earlier = """SELECT name FROM sites WHERE id IN (SELECT site_id FROM entries WHERE url_id = ?1
                                                         AND (run_id < ?2 OR kind = 'shared'))"""
        sites = column(item.connection, earlier, (item.url_id, item.run_id))
        return self.query.matches(_subject(item, item.url_id)._replace(sites=sites), *item.new)

    def _has_original(self, item: Item) -> bool:
        assert self.query and item.origin_id
        original = last_version(item.connection, item.origin_id)
        versions = filter(None, (original, item.old))
        return any(self.query.matches(_subject(item, item.origin_id), *version) for version in versions)

    def hit(self, item: Item) -> AlertHit:
        section_url, snippet = self._place(item)
        hit = AlertHit(
            url=item.url,
            section_url=section_url,
            title=item.title,
            snippet=snippet,
            published=last_facts(item.connection, item.url_id).published,
            found_on=item.found_on,
            change=item.change,
        )
        if item.change == "changed":
            hit["diff"] = self._diff(item)
        return hit

    def _place(self, item: Item) -> tuple[str, str]:
        """The URL of the section that matches the query best, and a snippet of it."""
        from siteseek.searcher.hits.page_text import PageText
        from siteseek.searcher.hits.snippets import passage_at

        version = item.new or item.old or Version("", "")
        if not self.query:
            return item.url, passage_at("\n".join(body_of(version)), 0, 0)
        select = "SELECT sections, kind = 'document' FROM pages WHERE id = ? AND text = ?"
        sections, is_document = item.connection.execute(select, (item.url_id, version.text)).fetchone() or ("[]", False)
        hit = self.query.describe(item.url, version.title, PageText(version.text, sections, None, is_document))
        return hit.section_url, hit.snippet

    def _diff(self, item: Item) -> str:
        """The hunks that have the query's words come first, so that cutting a long diff does not lose them."""
        hunks = re.split(r"\n(?=@@)", item.diff)
        if query := self.query:
            language = last_facts(item.connection, item.url_id).language
            hunks.sort(key=lambda hunk: not query.has_word(_changed_text(hunk), language))
        diff = "\n".join(hunks)
        return diff if len(diff) <= MAX_DIFF_CHARACTERS else diff[:MAX_DIFF_CHARACTERS] + "…"


def _changed_text(diff: str) -> str:
    return "\n".join(line[1:] for line in diff.split("\n") if line.startswith(("-", "+")))


def _subject(item: Item, url_id: int) -> Subject:
    """The facts that a query's filters test. An attachment or a headline also has the URL of its linking page."""
    from siteseek.searcher.text_query import Subject

    url, site, content_type = item.connection.execute(
        """SELECT url, coalesce(name, host), content_type FROM urls
           LEFT JOIN sites ON sites.id = site_id LEFT JOIN bodies ON bodies.id = body_id WHERE urls.id = ?""",
        (url_id,),
    ).fetchone()
    listing = "SELECT name FROM entries JOIN sites ON sites.id = site_id WHERE url_id = ?"
    facts, urls = last_facts(item.connection, url_id), [url]
    if url_id == item.url_id:
        site, urls = item.site, [url, *filter(None, [item.found_on])]
    if not content_type:  # it was removed
        content_type = guess_content_type(url.partition("?")[0], b"") or (
            "text/html" if facts.kind != "document" else ""
        )
    return Subject(urls, [site, *column(item.connection, listing, (url_id,))], *facts, content_type)
