"""The JSON API, the health check and the metrics. Each docstring is its route's summary in the OpenAPI document."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import orjson
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from siteseek.crawldb.rows import Row
from siteseek.inspection.changes import parse_since
from siteseek.inspection.queries import top_queries
from siteseek.searcher.results import Results
from siteseek.web import openapi
from siteseek.web.parameters import (
    ACTION,
    CHANGE,
    ERROR,
    EVERY_WORD,
    FAILED_IN,
    LANGUAGE,
    MAX_HITS,
    MAX_URL_CHARACTERS,
    NEAR,
    ONLY_NEW,
    PATH,
    QUERIES,
    QUERY,
    REASON,
    ROW_OFFSET,
    ROWS,
    RUN,
    SINCE,
    SITE,
    SORT,
    STATE,
    URL,
    URL_PART,
    Count,
    Flag,
    Text,
    filters,
    page_filter,
    window,
)
from siteseek.web.rendering import first_language
from siteseek.web.routes import Kind, Routes
from siteseek.web.service import Service

LIMIT = Count("limit", "How many hits to give.", 10, most=100)
OFFSET = Count("offset", "How many hits to skip.", 0, most=MAX_HITS)
COUNT_SITES = Flag("count_sites", "Count the matching pages of each site.")
EXPLAIN = Flag("explain", "Give the parts of each score.")
PREFIX = Flag("prefix", "The last word may be half typed. Such a search is not logged.")
FILTERS = SITE, PATH, LANGUAGE
CHOSEN = Text("url", "The hit that was chosen, if any.", longest=MAX_URL_CHARACTERS)
PREFER_LANGUAGE = Text("prefer_language", "The reader's language, such as de or zh-TW. Its translation comes first.")
CLICK_ONLY = Flag("click_only", "The query is logged already, so log only the hit.")
COMPLETIONS = Count("limit", "How many completions to give.", 8, most=20)
DIFF = Flag("diff", "Add each change's text, as a unified diff.")

routes = Routes()


@dataclass
class Completions:
    query: str
    completions: list[str]


@dataclass
class Health:
    pages: int


def json(value: Any, code: int = 200) -> Response:
    # orjson writes ten hits straight from their dataclasses; `asdict` alone takes 0.8 ms over them.
    return Response(orjson.dumps(value, option=orjson.OPT_NON_STR_KEYS), code, media_type="application/json")


@routes.get(
    "/api/search",
    Kind.SEARCH,
    QUERY,
    LIMIT,
    OFFSET,
    EVERY_WORD,
    SORT,
    PREFIX,
    *FILTERS,
    PREFER_LANGUAGE,
    NEAR,
    COUNT_SITES,
    EXPLAIN,
    returns=Results,
)
def search(service: Service, request: Request) -> Response:
    """Find pages, best first, as `siteseek search --json` does."""
    results = service.search(
        QUERY(request),
        LIMIT(request),
        offset=OFFSET(request),
        all=EVERY_WORD(request),
        sort=SORT(request),
        count_sites=COUNT_SITES(request),
        explain=EXPLAIN(request),
        prefix=PREFIX(request),
        prefer_language=PREFER_LANGUAGE(request),
        near=NEAR(request),
        log=service.is_counted(request),
        **filters(request),
    )
    return json(results)


@routes.get(
    "/api/complete", Kind.SEARCH, QUERY, COMPLETIONS, EVERY_WORD, *FILTERS, PREFER_LANGUAGE, returns=Completions
)
def complete(service: Service, request: Request) -> Response:
    """Finish the last word of a query, as the pages spell it."""
    reader = PREFER_LANGUAGE(request) or first_language(request)
    with service.index() as index:
        completions = index.complete(
            QUERY(request), COMPLETIONS(request), all=EVERY_WORD(request), prefer_language=reader, **filters(request)
        )
    return json(Completions(QUERY(request), completions))


@routes.post("/api/searched", Kind.SEARCH, QUERY, CHOSEN, CLICK_ONLY, *FILTERS, PREFER_LANGUAGE, NEAR, returns=Row)
def searched(service: Service, request: Request) -> Response:
    """Log the query that a visitor ended on, after searching as they typed, and the hit that they chose."""
    query, chosen, kept_to = QUERY(request), CHOSEN(request), filters(request)
    preferences = {"prefer_language": PREFER_LANGUAGE(request), "near": NEAR(request)}
    results = service.search(query, 20, snippets=False, prefix=True, **kept_to, **preferences)
    if service.is_counted(request) and not CLICK_ONLY(request):
        with service.index() as index:
            index.record_search(results, **kept_to)
    if chosen in (urls := [hit.url for hit in results.hits]):
        service.record_click(request, query, chosen, urls.index(chosen) + 1, completed=results.completed, **kept_to)
    return json({})


@routes.get("/healthz", Kind.SEARCH, returns=Health)
def health(service: Service, request: Request) -> Response:
    """200 while the index can be read, and 503 if it cannot."""
    with service.index() as index:
        return json(Health(index.page_count()))


@routes.get("/api/openapi.json", Kind.PLAIN, returns=Row)
def description(service: Service, request: Request) -> Response:
    """This document."""
    return json(openapi.describe(routes, service.access.root))


@routes.get("/metrics", Kind.REPORT, returns=str)
def metrics(service: Service, request: Request) -> Response:
    """Figures for Prometheus."""
    with service.index() as index:
        return Response(service.metrics.text(index, service.inspector), media_type=CONTENT_TYPE_PLAIN_0_0_4)


@routes.get("/api/status", Kind.REPORT, returns=Row)
def status(service: Service, request: Request) -> Response:
    """How each site is doing, as `siteseek status --json` tells."""
    return json(service.inspector.status())


@routes.get("/api/runs", Kind.REPORT, ROWS, ROW_OFFSET, returns=list[Row])
def runs(service: Service, request: Request) -> Response:
    """Runs, newest first."""
    return json(service.inspector.runs(window(request)))


@routes.get("/api/progress", Kind.REPORT, RUN, returns=Row)
def progress(service: Service, request: Request) -> Response:
    """One run with its rates, its log, and its fetches by time, status and depth."""
    if not (run := service.inspector.progress(RUN(request))):
        raise HTTPException(404, "There is no such run.")
    return json(run)


@routes.get("/api/why", Kind.REPORT, URL, returns=Row)
def why(service: Service, request: Request) -> Response:
    """Why a URL can be found, or cannot, as `siteseek why --json` tells."""
    return json(service.inspector.why(URL(request)))


@routes.get("/api/show", Kind.REPORT, URL, returns=Row)
def show(service: Service, request: Request) -> Response:
    """All that is stored about a URL, as `siteseek show --json` tells."""
    return json(service.inspector.show(URL(request)))


@routes.get("/api/body", Kind.REPORT, URL, returns=bytes)
def body(service: Service, request: Request) -> Response:
    """A stored body, byte for byte. It is a download, so no browser runs it."""
    headers = {"content-disposition": 'attachment; filename="body.txt"', "content-security-policy": "sandbox"}
    return Response(service.inspector.body(URL(request)), headers=headers, media_type="application/octet-stream")


@routes.get(
    "/api/pages", Kind.REPORT, SITE, URL_PART, STATE, REASON, ERROR, FAILED_IN, ROWS, ROW_OFFSET, returns=list[Row]
)
def pages(service: Service, request: Request) -> Response:
    """Pages in the order of their URLs, as `siteseek pages --json` lists them."""
    return json(service.inspector.pages(page_filter(request), window(request)))


@routes.get("/api/changes", Kind.REPORT, RUN, SINCE, SITE, CHANGE, DIFF, ROWS, ROW_OFFSET, returns=list[Row])
def changes(service: Service, request: Request) -> Response:
    """What a run did to the pages, as `siteseek changes --json` lists it."""
    since = parse_since(SINCE(request), service.zone) if SINCE(request) else None
    return json(
        service.inspector.changes(
            window(request),
            run=RUN(request),
            since=since,
            site=SITE(request),
            change=CHANGE(request),
            diff=DIFF(request),
        )
    )


@routes.get("/api/queries", Kind.REPORT, QUERIES, SINCE, ROWS, ROW_OFFSET, returns=list[Row])
def queries(service: Service, request: Request) -> Response:
    """What people search for, as `siteseek queries --json` lists it."""
    since = parse_since(SINCE(request), service.zone) if SINCE(request) else None
    return json(top_queries(service.project.db, QUERIES(request), since, ROWS(request), ROW_OFFSET(request)))


@routes.get("/api/broken", Kind.REPORT, SITE, ONLY_NEW, ROWS, ROW_OFFSET, returns=list[Row])
def broken(service: Service, request: Request) -> Response:
    """Broken links by target, as `siteseek broken --json` lists them."""
    return json(service.inspector.broken(window(request), site=SITE(request), only_new=ONLY_NEW(request)))


@routes.post("/api/job", Kind.CONTROL, ACTION, SITE, returns=Row)
def job(service: Service, request: Request) -> Response:
    """Start a run of every site or of one; or pause, resume or stop the running job. 409 if that cannot be done."""
    service.jobs.act(ACTION(request), SITE(request))
    return json({"action": ACTION(request)}, 202)
