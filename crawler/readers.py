"""Handing fetched bodies to the workers, which find their links and directives."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Protocol

from siteseek.crawldb.worker_main import Failed
from siteseek.crawldb.workers import Workers
from siteseek.crawler.discover.reading import EntryFinder, Reading, ReadingRules, TopicTest, TreeReader, read
from siteseek.crawler.fetch.robots import product_token
from siteseek.crawler.frontier.scope import Scope
from siteseek.crawler.settings import has_login, obeys_noindex
from siteseek.crawler.sites import Site
from siteseek.crawler.states import Failure
from siteseek.crawler.visits import Findings, Visit


class TreeConsumer(Protocol):
    """A later stage that reads each new page's tree while the crawl has it built."""

    def tree_reader(self, site_name: str) -> TreeReader | None: ...

    def take(self, url: str, body_hash: str, result: Any, /) -> None:
        """Called before the body is stored. The result is `Failed` if the tree reader ran out of time."""


class Readers:
    def __init__(
        self,
        sites: list[Site],
        workers: Workers,
        topic_test: Callable[[Site], TopicTest | None],
        tree_consumer: TreeConsumer | None,
        scope: Scope,
        find_entries: EntryFinder,
    ) -> None:
        self._scope, self._find_entries = scope, find_entries
        self._workers, self._tree_consumer = workers, tree_consumer
        self._rules = {site.name: reading_rules(site, topic_test(site)) for site in sites}

    def start(self, batch: list[Visit], is_alone: bool) -> Callable[[], list[Visit]]:
        """The returned call waits until every visit has its findings."""
        unread = [visit for visit in batch if visit.findings is None]
        # Early on, the crawl has nothing else to do until it has the links of this batch.
        parts = [unread[::2], unread[1::2]] if is_alone else [unread]
        waits = [self._workers.each(read, part, self._reading, urgent=True) for part in parts]

        def finish() -> list[Visit]:
            for visit, findings in (pair for wait in waits for pair in wait()):
                if isinstance(failure := findings, Failed) and (reading := self._reading(visit)).also:
                    # A failure of the tree reader must not lose the page's links, or use up the time limit again.
                    ((_, findings),) = self._workers.each(read, [reading], lambda r: r._replace(also=None), True)()
                    if failure.is_timeout and isinstance(findings, Findings):
                        findings.extra = failure
                if isinstance(findings, Failed):
                    findings = Findings(error=Failure.UNREADABLE, detail=findings.reason)
                visit.findings = findings
                if self._tree_consumer and findings and findings.body and findings.extra:
                    self._tree_consumer.take(visit.target.url, findings.body.hash, findings.extra)
            return batch

        return finish

    def _reading(self, visit: Visit) -> Reading:
        url, site = visit.target.url, visit.lane.site
        also = None if visit.target.body_hash or not self._tree_consumer else self._tree_consumer.tree_reader(site)
        return reading_of(visit, self._rules[site], also)._replace(
            find_entries=self._find_entries if self._scope.is_list_page(url) else None,
            is_entry=self._scope.is_single(url),
        )


def reading_of(visit: Visit, rules: ReadingRules, also: TreeReader | None = None) -> Reading:
    reply, target, rendered = visit.replies[-1], visit.target, visit.rendered
    tags, refresh = reply.all_headers("x-robots-tag"), reply.header("refresh")
    content, content_type = (
        rendered[:2] if rendered and rendered.content else (reply.content or b"", reply.header("content-type"))
    )
    rendered = rendered and rendered._replace(content=b"", resources=())  # a worker is sent no more than it needs
    return Reading(
        target.url, target.role, content, content_type, tags, refresh, rules, also, rendered, target.body_hash
    )


def reading_rules(site: Site, topic_test: TopicTest | None) -> ReadingRules:
    s = site.settings
    return ReadingRules(
        product_token(s.user_agent),
        s.content_types,
        s.encoding,
        s.drop_parameters,
        s.render,
        obeys_noindex(s),
        topic_test,
        s.entry_selector,
        has_login(s),
    )
