"""The page that people search from."""

from __future__ import annotations

import hmac
from dataclasses import dataclass
from math import ceil
from typing import Any, Literal
from urllib.parse import urlencode

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from siteseek.searcher.query.syntax import without_filters
from siteseek.web.parameters import EVERY_WORD, MAX_HITS, NEAR, QUERY, SORT, URL, Count, Text, filters
from siteseek.web.rendering import first_language, page
from siteseek.web.routes import Kind, Routes
from siteseek.web.service import Service

PAGE_HITS = 10
PAGE_LINKS = 7

PAGE = Count("page", "Which page of hits.", 1, least=1, most=MAX_HITS // PAGE_HITS)
SEARCHED_QUERY = Text("q", "The query.", required=True)
POSITION = Count("position", "The hit's place among all the hits.", 1, least=1, most=MAX_HITS)
SIGNATURE = Text("signature", "Shows that this server offered that hit.", required=True)

_NAMES = """ar العربية de Deutsch en English es Español fr Français it Italiano ja 日本語 ko 한국어
    nl Nederlands pl Polski pt Português ru Русский sv Svenska th ไทย tr Türkçe uk Українська zh 中文""".split()  # noqa: SIM905
LANGUAGE_NAMES = dict(zip(_NAMES[0::2], _NAMES[1::2], strict=True))

routes = Routes()


@dataclass(frozen=True)
class Form:
    """The fields are those of the query string."""

    q: str = ""
    site: str = ""
    all: bool = False
    sort: Literal["relevance", "date"] = "relevance"
    page: int = 1
    language: str = ""
    path: str = ""
    near: str = ""

    @property
    def filters(self) -> dict[str, Any]:
        return {"site": self.site, "path": self.path, "language": self.language}

    def unfiltered(self) -> Form:
        return Form(without_filters(self.q), sort=self.sort, near=self.near)

    def link(self, *, page: int = 1, **changes: str | bool) -> str:
        values, defaults = vars(self) | changes | {"page": page}, vars(Form())
        return "?" + urlencode(
            {name: 1 if value is True else value for name, value in values.items() if value != defaults[name]}
        )


@routes.get("/", Kind.SEARCH)
def search_page(service: Service, request: Request) -> Response:
    form = Form(
        QUERY(request).strip(),
        all=EVERY_WORD(request),
        sort=SORT(request),
        page=PAGE(request),
        near=NEAR(request),
        **filters(request),
    )
    if not form.q:
        with service.index() as index:
            return page(service, request, "home.html", form=form, pages=index.page_count())
    offset = (form.page - 1) * PAGE_HITS
    results = service.search(
        form.q,
        PAGE_HITS,
        offset=offset,
        all=form.all,
        sort=form.sort,
        count_sites=True,
        prefer_language=first_language(request),
        near=form.near,
        log=service.is_counted(request),
        **form.filters,
    )
    last_page = min(ceil(results.total / PAGE_HITS), PAGE.most)
    first_link = max(1, min(form.page - PAGE_LINKS // 2, last_page - PAGE_LINKS + 1))
    return page(
        service,
        request,
        "results.html",
        form=form,
        results=results,
        hidden=0 if results.total else _count_hidden(service, form),
        language_names=LANGUAGE_NAMES,
        hits=[(hit, _click_link(service, form, hit.url, place)) for place, hit in enumerate(results.hits, offset + 1)],
        page_links=range(first_link, min(first_link + PAGE_LINKS - 1, last_page) + 1),
        last_page=last_page,
    )


@routes.post("/click", Kind.SEARCH)
def click(service: Service, request: Request) -> Response:
    """Hits link straight to their pages, and the browser reports a click on the side. Nothing redirects."""
    query, url, position = SEARCHED_QUERY(request), URL(request), POSITION(request)
    if not hmac.compare_digest(SIGNATURE(request).encode(), _sign(service, query, url, position).encode()):
        raise HTTPException(400, "That hit was not offered by this server.")
    service.record_click(request, query, url, position, **filters(request))
    return Response(status_code=204)


def _count_hidden(service: Service, form: Form) -> int:
    """The hits that a search with none would have without its filters, whether they were clicked or typed."""
    wider = form.unfiltered()
    if not (form.all or any(form.filters.values()) or wider.q.split() != form.q.split()):
        return 0
    with service.index() as index:
        return index.search(wider.q, 0, sort=wider.sort, log=False).total


def _click_link(service: Service, form: Form, url: str, position: int) -> str:
    values = {"q": form.q, "url": url, "position": position, "signature": _sign(service, form.q, url, position)}
    return "click?" + urlencode(values | {name: value for name, value in form.filters.items() if value})


def _sign(service: Service, query: str, url: str, position: int) -> str:
    return hmac.digest(service.shared.click_key, repr((query, url, position)).encode(), "sha256")[:12].hex()
