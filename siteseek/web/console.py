"""The console's pages. Like the search page they are made on the server, and work without JavaScript."""

from __future__ import annotations

from contextlib import suppress
from typing import Any
from urllib.parse import parse_qs, urlencode

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from siteseek.crawldb.errors import NotStored
from siteseek.crawldb.rows import Row
from siteseek.inspection.changes import parse_since
from siteseek.web import charts, diffs
from siteseek.web.parameters import ACTION, CHANGE, ONLY_NEW, ROW_OFFSET, RUN, SINCE, SITE, STATE, URL, page_filter
from siteseek.web.rendering import page
from siteseek.web.routes import Kind, Routes
from siteseek.web.service import Service

PAGE_ROWS = 50
LISTED_RUNS = 15

routes = Routes()


@routes.get("/console", Kind.REPORT)
def overview(service: Service, request: Request) -> Response:
    has_own_run, run = service.jobs.has_own_run, service.inspector.progress(RUN(request))
    if RUN(request) and not run:
        raise HTTPException(404, "There is no such run.")
    runs = service.inspector.runs(slice(0, LISTED_RUNS))
    state = runs[0]["state"] if runs else ""
    return _page(
        service,
        request,
        "overview",
        status=service.inspector.status(),
        job=state if state in ("running", "paused") else "starting" if has_own_run else "",
        job_error=service.jobs.error_after(runs[0]["started_at"] if runs else ""),
        run=run,
        runs=runs,
        charts=charts,
    )


@routes.post("/console/job", Kind.CONTROL)
def job(service: Service, request: Request) -> Response:
    site = _form_field(request, "site")
    service.jobs.act(ACTION(request), site)
    return _redirect(service, "/console")


@routes.get("/console/pages", Kind.REPORT)
def pages(service: Service, request: Request) -> Response:
    rows = service.inspector.pages(page_filter(request), _window(request))
    return _list_page(service, request, "pages", rows, states=STATE.choices)


@routes.get("/console/page", Kind.REPORT)
def one_page(service: Service, request: Request) -> Response:
    why, stored = service.inspector.why(URL(request)), None
    with suppress(NotStored):
        stored = service.inspector.show(why["url"])
    return _page(service, request, "page", why=why, stored=stored)


@routes.get("/console/changes", Kind.REPORT)
def changes(service: Service, request: Request) -> Response:
    since = parse_since(SINCE(request), service.zone) if SINCE(request) else None
    rows = service.inspector.changes(
        _window(request), run=RUN(request), since=since, site=SITE(request), change=CHANGE(request), diff=True
    )
    return _list_page(service, request, "changes", rows, kinds=CHANGE.choices, diff_lines=diffs.lines)


@routes.get("/console/broken", Kind.REPORT)
def broken(service: Service, request: Request) -> Response:
    rows = service.inspector.broken(_window(request), site=SITE(request), only_new=ONLY_NEW(request))
    return _list_page(service, request, "broken", rows)


@routes.post("/console/sign-in", Kind.PLAIN)
def sign_in(service: Service, request: Request) -> Response:
    if not service.access.is_token(_form_field(request, "token")):
        raise HTTPException(401, "That is not the token.", {"WWW-Authenticate": "Bearer"})
    response = _redirect(service, "/console")
    service.access.begin_session(response)
    return response


@routes.post("/console/sign-out", Kind.PLAIN)
def sign_out(service: Service, request: Request) -> Response:
    response = _redirect(service, "/")
    service.access.end_session(response)
    return response


def _form_field(request: Request, name: str) -> str:
    return str(parse_qs(request.state.body.decode(errors="replace")).get(name, [""])[0])


def _redirect(service: Service, path: str) -> Response:
    return RedirectResponse(service.access.root + path, 303)


def _page(service: Service, request: Request, name: str, **values: Any) -> Response:
    return page(service, request, f"console/{name}.html", zone=service.zone, asked=request.query_params, **values)


def _window(request: Request) -> slice:
    """One row more than is shown, which tells whether there is a next page."""
    return slice(ROW_OFFSET(request), ROW_OFFSET(request) + PAGE_ROWS + 1)


def _list_page(service: Service, request: Request, name: str, rows: list[Row], **values: Any) -> Response:
    def link(offset: int) -> str:
        return "?" + urlencode({**request.query_params, "offset": offset})

    offset = ROW_OFFSET(request)
    earlier = link(max(offset - PAGE_ROWS, 0)) if offset else None
    later = link(offset + PAGE_ROWS) if len(rows) > PAGE_ROWS else None
    return _page(service, request, name, rows=rows[:PAGE_ROWS], earlier=earlier, later=later, **values)
