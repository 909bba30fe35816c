"""An imported document, read as the crawler would have read it. This runs in a worker."""

from __future__ import annotations

from siteseek.crawldb.bodies import pack
from siteseek.crawldb.media import media_type
from siteseek.crawler.discover.reading import Reading, ReadingRules, read
from siteseek.crawler.states import LinkKind, Role, State
from siteseek.crawler.visits import Findings, Link
from siteseek.transfer.items import Document


def read_document(task: tuple[Document, ReadingRules]) -> Findings:
    document, rules = task
    if document.location:
        return Findings(State.REDIRECT, links={document.location: Link(LinkKind.REDIRECT.value)})
    findings = read(Reading(document.url, Role.PAGE, document.content, document.content_type, [], "", rules))
    if findings.state == State.NOINDEX:  # noindex addresses crawlers, and the user chose to import this file
        forced = f"{media_type(document.content_type)}; charset={rules.encoding}"
        findings.body = pack(document.content, forced if rules.encoding else document.content_type)
    return findings
