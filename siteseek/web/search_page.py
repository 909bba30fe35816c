"""The page that people search from."""

from __future__ import annotations

import hmac
import secrets
from dataclasses import dataclass, replace
from math import ceil
from urllib.parse import urlencode

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from siteseek.web.parameters import EVERY_WORD, MAX_HITS, QUERY, SITE, SORT, URL, Count, Text
from siteseek.web.rendering import page
from siteseek.web.routes import Kind, Routes
from siteseek.web.service import Service, within_site

PAGE_HITS = 10
PAGE_LINKS = 7

PAGE = Count("page", "Which page of hits.", 1, least=1, most=MAX_HITS // PAGE_HITS)
SEARCHED_QUERY = Text("q", "The query as it was searched, with any site filter.", required=True, longest=1100)
POSITION = Count("position", "The hit's place among all the hits.", 1, least=1, most=MAX_HITS)
SIGNATURE = Text("signature", "Shows that this server offered that hit.", required=True)

_SIGNING_KEY = secrets.token_bytes(32)

routes = Routes()


@dataclass(frozen=True)
class Form:
    """The fields are those of the query string."""

    q: str = ""
    site: str = ""
    all: bool = False
    sort: str = "relevance"
    page: int = 1

    def link(self, *, page: int = 1, **changes: str | bool) -> str:
        values, defaults = vars(self) | changes | {"page": page}, vars(Form())
        return "?" + urlencode(
            {name: 1 if value is True else value for name, value in values.items() if value != defaults[name]}
        )


@routes.get("/", Kind.SEARCH)
def search_page(service: Service, request: Request) -> Response:
    form = Form(QUERY(request).strip(), SITE(request), EVERY_WORD(request), SORT(request), PAGE(request))
    if not form.q:
        return page(service, request, "home.html", form=form, pages=service.index.page_count())
    query, offset = within_site(form.site, form.q), (form.page - 1) * PAGE_HITS
    results = service.search(query, PAGE_HITS, offset=offset, all=form.all, sort=form.sort, count_sites=True)
    site_filter = query.removesuffix(form.q)
    last_page = min(ceil(results.total / PAGE_HITS), PAGE.most)
    first_link = max(1, min(form.page - PAGE_LINKS // 2, last_page - PAGE_LINKS + 1))
    return page(
        service,
        request,
        "results.html",
        form=form,
        results=replace(
            results,
            corrected=results.corrected and results.corrected.removeprefix(site_filter),
            suggestion=results.suggestion and results.suggestion.removeprefix(site_filter),
        ),
        hits=[(hit, _click_link(query, hit.url, place)) for place, hit in enumerate(results.hits, offset + 1)],
        page_links=range(first_link, min(first_link + PAGE_LINKS - 1, last_page) + 1),
        last_page=last_page,
    )


@routes.post("/click", Kind.SEARCH)
def click(service: Service, request: Request) -> Response:
    """Hits link straight to their pages, and the browser reports a click on the side. Nothing redirects."""
    query, url, position = SEARCHED_QUERY(request), URL(request), POSITION(request)
    if not hmac.compare_digest(SIGNATURE(request).encode(), _sign(query, url, position).encode()):
        raise HTTPException(400, "That hit was not offered by this server.")
    service.index.record_click(query, url, position)
    return Response(status_code=204)


def _click_link(query: str, url: str, position: int) -> str:
    return "click?" + urlencode(
        {"q": query, "url": url, "position": position, "signature": _sign(query, url, position)}
    )


def _sign(query: str, url: str, position: int) -> str:
    return hmac.digest(_SIGNING_KEY, repr((query, url, position)).encode(), "sha256")[:12].hex()
