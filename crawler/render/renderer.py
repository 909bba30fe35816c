"""The crawl's side of rendering: whether a rendered page has changed, and what a rendering shows."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from html import unescape
from typing import TYPE_CHECKING
from urllib.parse import unquote

import trio

from siteseek.crawldb.markup import decode
from siteseek.crawldb.media import guess_content_type, media_type
from siteseek.crawldb.times import now
from siteseek.crawler.discover.interstitials import redirect_findings
from siteseek.crawler.fetch.client import Access, Reply
from siteseek.crawler.fetch.host import is_transient_failure
from siteseek.crawler.render.known_controls import KnownControls
from siteseek.crawler.render.messages import Loaded, NoBrowser, NotRendered, PageRequest, Rendering, RenderRequest
from siteseek.crawler.render.resources import Resources
from siteseek.crawler.render.stored_form import failure_of, own_heading, rendered_of
from siteseek.crawler.sites import Site
from siteseek.crawler.states import Failure, Skip, State
from siteseek.crawler.urls import origin_of, with_route, without_route, without_tracking
from siteseek.crawler.visits import Findings, Rendered, Target, Visit

if TYPE_CHECKING:
    from siteseek.crawler.render.browser import Chromium

TABS = 2
NO_EXTRA = "the render extra is missing; in siteseek's folder, run `pip install '.[render]'`"

_PAGE_ON_AN_ERROR = re.compile(r"/(?:errors?|status|codes?|http)[\w-]*/[^?]*(?:404|not.?found)", re.I)


class Tabs:
    """The browser that all sites share. Sites that do without the sandbox have another, so the rest keep it."""

    def __init__(self) -> None:
        self._limiter = trio.CapacityLimiter(TABS)
        self._browsers: dict[bool, Chromium] = {}  # by whether it needs the sandbox
        self._missing: dict[bool, str] = {}  # likewise

    async def render(self, request: RenderRequest) -> Rendering:
        needs_sandbox = request.settings.browser_sandbox
        async with self._limiter:
            if needs_sandbox in self._missing:
                raise NoBrowser(self._missing[needs_sandbox])
            try:
                if needs_sandbox not in self._browsers:
                    self._browsers[needs_sandbox] = _start_chromium(needs_sandbox)
                rendering = self._browsers[needs_sandbox].render(request)
                return await trio.to_thread.run_sync(rendering.result, abandon_on_cancel=True)
            except NoBrowser as error:
                self._missing[needs_sandbox] = str(error)
                raise

    def close(self) -> None:
        for browser in self._browsers.values():
            browser.close()


def _start_chromium(needs_sandbox: bool) -> Chromium:
    try:
        from siteseek.crawler.render.browser import Chromium
    except ImportError:
        raise NoBrowser(NO_EXTRA) from None
    return Chromium(needs_sandbox)


class Renderer:
    """Renders the pages of one site."""

    def __init__(self, site: Site, access: Access, resources: Resources, tabs: Tabs) -> None:
        self._site, self._access, self.resources, self._tabs = site, access, resources, tabs
        self._known_controls = KnownControls()
        self._home = next(iter(site.seeds), "")
        self._home_shell: bytes | None = None
        self._home_title: str | None = None
        self._learning_home = trio.Lock()

    async def shell_of(self, target: Target) -> Reply:
        """The unrendered HTML of a route or a previously rendered page, or a 304 if nothing that it loaded changed."""
        if target.resources and await self._is_unchanged(target):
            return Reply(target.url, now(), status=304)
        return replace(await self._shell(target.url), at=now())

    async def _shell(self, url: str) -> Reply:
        return await self.resources.get(PageRequest(without_route(url), {}), url)

    async def _is_unchanged(self, target: Target) -> bool:
        for resource in target.resources:
            if not await self.resources.is_unchanged(resource, target.url):
                return False
        return True

    async def render(self, visit: Visit) -> None:
        """Render the page, and set either the visit's rendered body or the findings that say why it has none."""
        assert visit.findings
        shell, visit.findings, visit.rendered = visit.findings, None, Rendered()
        request = self._request(visit.target.url, visit.replies[-1])
        try:
            rendering = await self._tabs.render(request)
        except NoBrowser as error:
            was_rendered = bool(visit.target.resources)  # if so, keep its stored text and links, which are fuller
            if shell.has_own_text and not was_rendered:
                visit.rendered = Rendered(no_browser=str(error))  # with no validators, so a later browser renders it
            else:
                links = {} if was_rendered else shell.links
                visit.findings = Findings(error=Failure.NEEDS_SCRIPTS, detail=str(error), links=links)
        except NotRendered as error:
            visit.findings = Findings(error=Failure.NOT_RENDERED, detail=str(error))
        else:
            if request.url == self._home:
                self._home_shell, self._home_title = request.shell, rendering.title
            heading = own_heading(rendering, request)
            title = heading if heading and await self._has_title_of_app(request, rendering) else rendering.title
            visit.rendered = rendered_of(
                rendering, title, Loaded(PageRequest(without_route(request.url), {}), visit.replies[-1])
            )
            visit.findings = self._obstacle(visit.target, rendering, visit.rendered)

    async def _has_title_of_app(self, request: RenderRequest, rendering: Rendering) -> bool:
        """Whether the title is the whole app's: the shell's, or one that a script also gives to the home page."""
        if rendering.title in ("", " ".join(request.title.split())):
            return True
        if request.url == self._home or origin_of(request.url) != origin_of(self._home or request.url):
            return False
        async with self._learning_home:
            if self._home_title is None and self._home:  # the home page was unchanged, so this run has not rendered it
                shell, self._home_title = await self._shell(self._home), ""
                if shell.content == request.shell:
                    with suppress(NotRendered, NoBrowser):
                        home = await self._tabs.render(self._request(self._home, shell))
                        self._home_shell, self._home_title = request.shell, home.title
        return (request.shell, rendering.title) == (self._home_shell, self._home_title)

    def _request(self, url: str, shell: Reply) -> RenderRequest:
        settings, content = self._access.settings, shell.content or b""
        content_type = guess_content_type(url, content, shell.header("content-type"))
        encoding, html = decode(
            content, f"text/html; charset={settings.encoding}" if settings.encoding else content_type
        )
        title = re.search(r"<title[^<>]*>([^<]*)", html, re.I)
        return RenderRequest(
            url,
            self._site.name,
            settings,
            content,
            f"{media_type(content_type)}; charset={encoding}",
            unescape(title[1]) if title else "",
            _language_of(html),
            self.resources.cookies_for_scripts(url),
            self._access.credentials.storage,
            self._known_controls,
            self._fetcher(url),
        )

    def _fetcher(self, page_url: str) -> Callable[[PageRequest], Reply]:
        token = trio.lowlevel.current_trio_token()

        async def get(request: PageRequest) -> Reply:
            reply = await self.resources.get(request, page_url)
            if not reply.header("set-cookie"):
                return reply
            # The reply may come from the cache, with cookies that the site has since renewed.
            is_own = self.resources.is_own(request.url, page_url)
            cookies = [
                ("set-cookie", one) for one in (self.resources.cookies_for_scripts(request.url) if is_own else [])
            ]
            return replace(reply, headers=[pair for pair in reply.headers if pair[0] != "set-cookie"] + cookies)

        def fetch(request: PageRequest) -> Reply:
            try:
                return trio.from_thread.run(get, request, trio_token=token)
            except (trio.RunFinishedError, trio.Cancelled):
                return Reply(request.url, "", error=Failure.CONNECTION, detail="the crawl has ended")

        return fetch

    def _obstacle(self, target: Target, rendering: Rendering, rendered: Rendered) -> Findings | None:
        """Findings that say why the rendering is not the page's text, or None if it is."""
        settings = self._access.settings
        if len(rendered.content) > settings.max_body_megabytes * (1 << 20):
            return Findings(error=Failure.TOO_LARGE, detail="it renders more than max_body_megabytes")
        location = with_route("about:blank", rendering.url) or target.url
        if not rendering.html or (_without_queries(location) != _without_queries(target.url) and rendered.is_html):
            return redirect_findings(target.url, without_tracking(location, settings.drop_parameters), None)
        sources = [
            one for one in rendering.loaded if not one.request.is_code and _stem(one.url) == _stem(target.url) != ""
        ]
        if sources and all(one.reply.error == Skip.ROBOTS for one in sources):
            return Findings(State.SKIPPED, reason=Skip.ROBOTS, detail=f"it forbids {sources[0].url}, the page's text")
        if sources and all(one.reply.status in (404, 410) for one in sources):
            return Findings(State.GONE, Failure.HTTP, detail=failure_of(sources[0]))
        lost = (one for one in rendering.loaded if one in sources or self._was_needed(one, target))
        if failed := next((one for one in lost if _may_be_temporary(one.reply)), None):
            return Findings(error=Failure.NOT_RENDERED, detail=failure_of(failed))
        if rendering.says_not_found and not _PAGE_ON_AN_ERROR.search(target.url):
            if failed := next((one for one in rendering.loaded if _may_be_temporary(one.reply)), None):
                return Findings(error=Failure.NOT_RENDERED, detail=failure_of(failed))
            return Findings(State.GONE, Failure.HTTP, detail="the app shows that the page is not found")
        return None

    def _was_needed(self, loaded: Loaded, target: Target) -> bool:
        """Whether the page's stored text may have come from this resource."""
        if old := next((one for one in target.resources if one.url == loaded.url), None):
            return old.has_content
        return bool(target.resources) and self.resources.is_own(loaded.url, target.url)


def _language_of(html: str) -> str:
    """The page's language, sent as Accept-Language so that an API answers in it."""
    if stated := re.search(r"""<html[^<>]*\slang=["']?([a-z]{2,3}(?:-[a-z\d]+)*)""", html, re.I | re.A):
        return stated[1]
    return "zh-CN" if re.search("[\u4e00-\u9fff]", html) else "en-US"


def _may_be_temporary(reply: Reply) -> bool:
    is_refused = reply.status in (401, 403) or reply.error in (Failure.HOST_UNAVAILABLE, Failure.ROBOTS_UNREACHABLE)
    return is_refused or is_transient_failure(reply)


def _without_queries(url: str) -> str:
    return re.sub(r"\?[^#]*", "", url)


def _stem(url: str) -> str:
    """The name that a route shares with the file of its text: `guide` for #/guide, guide.md and guide/README.md."""
    path = unquote(_without_queries(url).split("/", 3)[3]).replace("#", "/")
    names = [name.partition(".")[0] for name in path.split("/")]
    return next((name for name in reversed(names) if name not in ("", "!", "index", "README")), "")
