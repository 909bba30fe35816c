"""Atom feeds (RFC 4287): of a query for anyone, and of the changes for the owner."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, tostring

from starlette.requests import Request
from starlette.responses import Response

from siteseek.web.parameters import CHANGE, SITE, Text, filters
from siteseek.web.routes import Kind, Routes
from siteseek.web.service import Service

ENTRIES = 50
QUERY = Text("q", "The query.", required=True)
_NO_DATE = "1970-01-01T00:00:00Z"
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")

routes = Routes()


class Entry(NamedTuple):
    id: str
    title: str
    updated: str
    summary: str
    url: str


@routes.get("/feed.atom", Kind.SEARCH)
def query_feed(service: Service, request: Request) -> Response:
    with service.index() as index:
        hits = index.search(QUERY(request), ENTRIES, all=True, sort="date", log=False, **filters(request)).hits
    hits = [hit for hit in hits if hit.in_main_text]  # as in an alert, a comment is no news
    entries = [Entry(hit.url, hit.title or hit.url, hit.published or _NO_DATE, hit.snippet, hit.url) for hit in hits]
    return _feed(service, request, QUERY(request), entries)


@routes.get("/console/changes.atom", Kind.REPORT)
def changes_feed(service: Service, request: Request) -> Response:
    rows = service.inspector.latest_changes(ENTRIES, site=SITE(request), change=CHANGE(request))
    entries = [
        Entry(f"{row['url']}#run-{row['run']}", f"{row['change']}: {row['title']}", row["at"], row["diff"], row["url"])
        for row in rows
    ]
    return _feed(service, request, "Changes", entries)


def _feed(service: Service, request: Request, title: str, entries: list[Entry]) -> Response:
    settings = service.project.config.serve
    address = f"{(settings.public_url or str(request.base_url)).rstrip('/')}{request.scope['path']}?{request.url.query}"
    feed = Element("feed", xmlns="http://www.w3.org/2005/Atom")
    updated = max((entry.updated for entry in entries), default=_NO_DATE)
    _add(feed, [("id", address), ("title", f"{title} · {settings.title}"), ("updated", updated)])
    _add(SubElement(feed, "author"), [("name", settings.title)])
    SubElement(feed, "link", rel="self", href=address)
    for entry in entries:
        element = SubElement(feed, "entry")
        _add(element, zip(Entry._fields[:-1], entry, strict=False))
        SubElement(element, "link", href=entry.url)
    text = _NOT_XML.sub("", tostring(feed, "unicode"))
    return Response(f'<?xml version="1.0" encoding="utf-8"?>\n{text}', media_type="application/atom+xml")


def _add(parent: Element, texts: Iterable[tuple[str, str]]) -> None:
    for name, text in texts:
        SubElement(parent, name).text = text
