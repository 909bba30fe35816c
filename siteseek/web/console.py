"""The console's pages. Like the search page they are made on the server, and work without JavaScript."""

from __future__ import annotations

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any, get_args
from urllib.parse import parse_qs, urlencode

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from siteseek.crawldb.errors import NotStored, SiteseekError, UsageError
from siteseek.crawldb.retention import version_days
from siteseek.crawldb.rows import Row
from siteseek.inspection.changes import parse_since
from siteseek.inspection.queries import filter_options, top_queries
from siteseek.inspection.show import MAX_LISTED
from siteseek.web import charts, diffs
from siteseek.web.jobs import JustStarted
from siteseek.web.parameters import (
    ACTION,
    CHANGE,
    ONLY_NEW,
    QUERIES,
    ROW_OFFSET,
    RUN,
    SINCE,
    SITE,
    STATE,
    URL,
    Count,
    Flag,
    Text,
    page_filter,
)
from siteseek.web.queues import is_heavy
from siteseek.web.rendering import page
from siteseek.web.routes import Kind, Routes
from siteseek.web.service import Service

PAGE_ROWS = 50
LISTED_RUNS = 15
LISTED = Count("limit", "How many entries each of a page's lists shows.", MAX_LISTED, least=1, most=1_000_000)
ALERT = Text("alert", "Keep to the alert of this name.")
ONLY_FAILED = Flag("failed", "Keep the deliveries that failed.")

routes = Routes()


@routes.get("/console", Kind.REPORT)
def overview(service: Service, request: Request) -> Response:
    has_own_run, run = service.jobs.has_own_run, service.inspector.progress(RUN(request))
    if RUN(request) and not run:
        raise HTTPException(404, "There is no such run.")
    runs = service.inspector.runs(slice(0, LISTED_RUNS + 1))
    state = runs[0]["state"] if runs else ""
    return _page(
        service,
        request,
        "overview",
        status=service.inspector.status(),
        job=state if state in ("running", "paused") else "starting" if has_own_run else "",
        job_error=service.jobs.error_after(runs[0]["started_at"] if runs else ""),
        run=run,
        runs=runs[:LISTED_RUNS],
        has_more_runs=len(runs) > LISTED_RUNS,
        has_schedule=service.jobs.has_schedule,
        alerts=service.inspector.alerts(),
        charts=charts,
    )


@routes.post("/console/job", Kind.CONTROL)
def job(service: Service, request: Request) -> Response:
    site, seed, force = (_form_field(request, name).strip() for name in ("site", "seed", "force"))
    with suppress(JustStarted):
        service.jobs.act(ACTION(request), site, seed=seed, force=bool(force))
    return _redirect(service, "/console")


@routes.get("/console/remove", Kind.REPORT)
def confirm_removal(service: Service, request: Request) -> Response:
    name = SITE(request)
    is_in_config = name in service.project.config.sites
    return _page(
        service, request, "remove", name=name, pages=service.jobs.pages_to_erase(name), is_in_config=is_in_config
    )


@routes.post("/console/remove", Kind.CONTROL)
def remove(service: Service, request: Request) -> Response:
    with suppress(JustStarted):
        service.jobs.remove(_form_field(request, "site"))
    return _redirect(service, "/console")


@routes.get("/console/watch", Kind.REPORT)
def watch_form(service: Service, request: Request) -> Response:
    return _page(service, request, "watch", form={"url": request.query_params.get("url", "")})


@routes.post("/console/watch", Kind.WATCH)
def watch(service: Service, request: Request) -> Response:
    # They load the crawler and the parser, which would double the time that each worker takes to start.
    from siteseek.watching.adding import Wishes
    from siteseek.watching.detecting import Kind as WatchKind

    form = {
        name: _form_field(request, name).strip() for name in ("url", "every", "words", "selector", "notify", "kind")
    }
    try:
        if "${" in "".join(form.values()):  # whoever has the token may not have the server's environment
            raise UsageError("The form takes no ${NAME}; write that in the config, or use `siteseek watch`.")
        kind = next((one for one in get_args(WatchKind) if one == form["kind"]), None)
        wishes = Wishes(form["every"], form["words"], form["selector"], tuple(form["notify"].split()), kind=kind)
        added, is_running = service.jobs.watch(form["url"], wishes)
    except (SiteseekError, OSError) as error:
        response = _page(service, request, "watch", form=form, error=str(error))
        response.status_code = 400
        return response
    values = {"added": added, "is_running": is_running, "has_schedule": service.jobs.has_schedule}
    return _page(service, request, "watch", form={}, **values)


@routes.get("/console/runs", Kind.REPORT)
def runs(service: Service, request: Request) -> Response:
    return _list_page(service, request, "runs", service.inspector.runs(_window(request)))


@routes.get("/console/queries", Kind.REPORT)
def queries(service: Service, request: Request) -> Response:
    return _queries_page(service, request)


@routes.post("/console/queries", Kind.CONTROL)
def mend(service: Service, request: Request) -> Response:
    form = {name: _form_field(request, name).strip() for name in ("query", "url", "word", "meaning")}
    try:
        if not (form["word"] or form["meaning"]):
            service.jobs.add_pin(form["query"], form["url"])
            return _queries_page(service, request, mended="pin")
        if not _hits(service, form["meaning"], all=True):
            raise UsageError(f'No page has "{form["meaning"]}" either; give the words that the pages use.')
        is_indexing = service.jobs.add_synonym(form["word"], form["meaning"])
        return _queries_page(service, request, mended="synonym" if is_indexing else "later")
    except (SiteseekError, OSError) as error:
        response = _queries_page(service, request, error=str(error), form=form)
        response.status_code = 400
        return response


def _queries_page(service: Service, request: Request, **values: Any) -> Response:
    since = parse_since(SINCE(request), service.zone) if SINCE(request) else None
    rows = top_queries(service.project.db, QUERIES(request), since, PAGE_ROWS + 1, ROW_OFFSET(request))
    for row in rows:  # the log has the total of a query's last search, which may have been before it was mended
        query, kept_to = row["query"], filter_options(row["filter"])
        row["is_mended"] = not row["hits"] and not is_heavy(query) and _hits(service, query, **kept_to) > 0
    return _list_page(service, request, "queries", rows, **values)


def _hits(service: Service, query: str, **options: Any) -> int:
    with suppress(SiteseekError), service.index() as index:
        return index.search(query, 1, snippets=False, log=False, **options).total
    return 0


@routes.get("/console/pages", Kind.REPORT)
def pages(service: Service, request: Request) -> Response:
    rows = service.inspector.pages(page_filter(request), _window(request))
    return _list_page(service, request, "pages", rows, states=STATE.choices)


@routes.get("/console/page", Kind.REPORT)
def one_page(service: Service, request: Request) -> Response:
    why, stored = service.inspector.why(URL(request)), None
    with suppress(NotStored):
        stored = service.inspector.show(why["url"], LISTED(request))
    return _page(service, request, "page", why=why, stored=stored, listed=LISTED(request), diff_lines=diffs.lines)


@routes.get("/console/changes", Kind.REPORT)
def changes(service: Service, request: Request) -> Response:
    since = parse_since(SINCE(request), service.zone) if SINCE(request) else None
    rows = service.inspector.changes(
        _window(request),
        run=RUN(request),
        since=since,
        site=SITE(request),
        change=CHANGE(request),
        diff=True,
        newest_first=True,
    )
    keep_days = version_days(service.project.config.keep_days)
    sites = service.inspector.status()["sites"]
    own_runs = [site["last_run"] for site in sites if site["name"] == SITE(request) and not RUN(request)]
    run = None if since else own_runs[0] if own_runs else service.inspector.progress(RUN(request))
    start = since or (run and datetime.fromisoformat(run["started_at"]))
    return _list_page(
        service,
        request,
        "changes",
        rows,
        kinds=CHANGE.choices,
        diff_lines=diffs.lines,
        sites=sites,
        expired_days=f"{keep_days:g}" if start and datetime.now(UTC) - start > timedelta(keep_days) else None,
    )


@routes.get("/console/diff", Kind.REPORT)
def diff(service: Service, request: Request) -> Response:
    offset = ROW_OFFSET(request)
    lines, more = diffs.lines(service.inspector.diff(URL(request), RUN(request)), offset)
    earlier, later = _paging(request, diffs.MAX_LINES, has_more=more > 0)
    return _page(service, request, "diff", lines=lines, earlier=earlier, later=later)


@routes.get("/console/version", Kind.REPORT)
def version(service: Service, request: Request) -> Response:
    return _page(service, request, "version", version=service.inspector.version(URL(request), RUN(request)))


@routes.get("/console/broken", Kind.REPORT)
def broken(service: Service, request: Request) -> Response:
    rows = service.inspector.broken(_window(request), site=SITE(request), only_new=ONLY_NEW(request))
    return _list_page(service, request, "broken", rows, has_checked=service.inspector.has_checked_links())


@routes.get("/console/deliveries", Kind.REPORT)
def deliveries(service: Service, request: Request) -> Response:
    only_failed, alerts = ONLY_FAILED(request), list(service.project.config.alerts)
    rows = service.inspector.deliveries(_window(request), alert=ALERT(request), only_failed=only_failed)
    return _list_page(service, request, "deliveries", rows, alerts=alerts, only_failed=only_failed)


@routes.get("/console/sign-in", Kind.PLAIN)
def sign_in_by_link(service: Service, request: Request) -> Response:
    """The link that the server prints. The redirect takes the token out of the address bar."""
    return _sign_in(service, request, request.query_params.get("token", ""), "/console")


@routes.post("/console/sign-in", Kind.PLAIN)
def sign_in(service: Service, request: Request) -> Response:
    return _sign_in(service, request, _form_field(request, "token"), _form_field(request, "next"))


def _sign_in(service: Service, request: Request, token: str, wanted: str) -> Response:
    is_own_page = (
        re.fullmatch(r"/(?:console(?:/[a-z]+)?)?(?:\?[!-~]*)?", wanted) and wanted.partition("?")[0] != "/console/job"
    )
    request.state.wanted = wanted if is_own_page else "/console"
    response = _redirect(service, request.state.wanted)
    if not service.access.sign_in(response, token):
        raise HTTPException(401, "That is not the token.", {"WWW-Authenticate": "Bearer"})
    response.headers["cache-control"] = "no-store"
    return response


@routes.post("/console/sign-out", Kind.PLAIN)
def sign_out(service: Service, request: Request) -> Response:
    response = _redirect(service, "/")
    service.access.sign_out(request, response)
    return response


def _form_field(request: Request, name: str) -> str:
    return str(parse_qs(request.state.body.decode(errors="replace")).get(name, [""])[0])


def _redirect(service: Service, path: str) -> Response:
    return RedirectResponse(service.access.root + path, 303)


def _page(service: Service, request: Request, name: str, /, **values: Any) -> Response:
    return page(service, request, f"console/{name}.html", zone=service.zone, asked=request.query_params, **values)


def _window(request: Request) -> slice:
    """One row more than is shown, which tells whether there is a next page."""
    return slice(ROW_OFFSET(request), ROW_OFFSET(request) + PAGE_ROWS + 1)


def _list_page(service: Service, request: Request, name: str, rows: list[Row], **values: Any) -> Response:
    earlier, later = _paging(request, PAGE_ROWS, has_more=len(rows) > PAGE_ROWS)
    return _page(service, request, name, rows=rows[:PAGE_ROWS], earlier=earlier, later=later, **values)


def _paging(request: Request, step: int, *, has_more: bool) -> tuple[str | None, str | None]:
    def link(offset: int) -> str:
        return "?" + urlencode({**request.query_params, "offset": offset})

    offset = ROW_OFFSET(request)
    return link(max(offset - step, 0)) if offset else None, link(offset + step) if has_more else None
