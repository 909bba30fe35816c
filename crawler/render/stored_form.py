"""What is stored of a rendering: its body, what it loaded, and what its text may lack."""

from __future__ import annotations

from collections.abc import Iterable
from html import escape

from siteseek.crawldb.markup import decode, parse_tree
from siteseek.crawldb.media import OPENAPI, guess_content_type
from siteseek.crawler.discover.navigation import storybook_routes
from siteseek.crawler.fetch.host import trouble_of
from siteseek.crawler.render.messages import Loaded, Rendering, RenderRequest
from siteseek.crawler.states import CUT_SHORT, REFUSED_REQUEST, UNRENDERED_PART
from siteseek.crawler.visits import UNCOMPARABLE, Rendered, Resource

MAX_NAMED_REFUSALS = 3

# Markup that identifies each API viewer. They collapse the OpenAPI file's text, so the file is stored instead.
_API_VIEWERS = {"swagger": 'class="swagger-ui', "redoc": "redoc-wrap"}


def own_heading(rendering: Rendering, request: RenderRequest) -> str:
    """The highest heading that scripts rendered, other than the app's name; "" if the title already contains it."""
    headings = [one for one in rendering.headings if one[1] != rendering.title]
    heading = min(headings, key=lambda one: one[0])[1] if headings else ""
    if heading in rendering.title:
        return ""
    in_shell = parse_tree(decode(request.shell, request.content_type)[1]).css("h1, h2, h3")
    return "" if any(one.text().split() == heading.split() for one in in_shell) else heading


def rendered_of(rendering: Rendering, title: str, shell: Loaded) -> Rendered:
    all_loaded = (shell, *rendering.loaded_before, *rendering.loaded)
    resources = tuple({one.url: _as_resource(one) for one in all_loaded}.values())
    refused = list(dict.fromkeys(rendering.refused))[:MAX_NAMED_REFUSALS]
    refusal = REFUSED_REQUEST + ", ".join(refused) if refused else ""
    failures = [failure_of(one) for one in rendering.loaded if one.has_failed]
    trouble = next(filter(None, [refusal, *failures, *rendering.errors]), "")
    for viewer in (name for name, mark in _API_VIEWERS.items() if mark in rendering.html):
        for request, reply in rendering.loaded:
            is_data = reply.content and not request.is_code
            if is_data and guess_content_type(request.url, reply.content or b"").startswith(OPENAPI):
                return Rendered(reply.content or b"", f"{OPENAPI}; viewer={viewer}", resources)
    listed = [route for one in all_loaded for route in storybook_routes(shell.url, one.url, one.reply.content or b"")]
    html = _with_links(rendering.html, [*rendering.routes, *(f'<a href="{escape(url)}"></a>' for url in listed)])
    html = html.replace("<head>", f"<head><title>{escape(title)}</title>", 1)
    notes = [refusal, CUT_SHORT if rendering.is_cut_short else ""]
    if rendering.is_loading:
        notes.append(f"{UNRENDERED_PART}, and was still loading")
        resources = (resources[0]._replace(fingerprint=UNCOMPARABLE), *resources[1:])
    note = "; ".join(filter(None, notes))
    return Rendered(html.encode(), "text/html; charset=utf-8", resources, trouble, rendering.fault, note)


def failure_of(loaded: Loaded) -> str:
    return f"it loads {loaded.url[:200]}: {trouble_of(loaded.reply)}"


def _with_links(html: str, anchors: Iterable[str]) -> str:
    links = "".join(dict.fromkeys(anchors))
    return html.removesuffix("</body></html>") + f"<nav>{links}</nav></body></html>" if links else html


def _as_resource(loaded: Loaded) -> Resource:
    request, reply = loaded
    validators = (reply.header("etag"), reply.header("last-modified")) if reply.content is not None else ("", "")
    fingerprint = reply.fingerprint if request.body is None else UNCOMPARABLE  # a body is not stored
    headers = request.headers
    return Resource(
        request.url, headers.get("accept", ""), *validators, fingerprint, headers.get("accept-language", "")
    )
