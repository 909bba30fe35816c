"""One tab. It waits for a page, explores it, and stays inside an app for as long as it can."""

from __future__ import annotations

import asyncio
import json
import os
import time
from collections.abc import Awaitable
from contextlib import suppress
from functools import cache
from importlib.resources import files
from typing import Any

from playwright.async_api import Browser, Error, Page

from siteseek.crawldb.surrogates import well_formed, well_formed_json
from siteseek.crawler.render.faults import View, fault_of
from siteseek.crawler.render.messages import Loaded, NotRendered, Rendering, RenderRequest
from siteseek.crawler.render.network import MAX_REQUESTS, Network
from siteseek.crawler.urls import origin_of

HANG_SECONDS = 10  # the longest that a script may block the tab, on an idle machine
# Waits are counted in rounds of the page's own ticks, while no request is open. A busy machine stretches them.
ROUND_SECONDS = 0.25
PATIENCE_SECONDS = 3.0  # for a page that keeps changing, or shows no text and has nothing left to do
LONG_PATIENCE_SECONDS = 15.0  # for one that is still at work
MAX_STEPS = 200  # clicks and scrolls that open something
MAX_PROBES = 200
ROUTES_PER_LOAD = 200  # an app that leaks memory is started afresh

_SCRIPTS = ("work", "view", "merge", "controls", "explore")


def first_line(error: Error) -> str:
    """The first line of the error's message, cleaned since it may quote a page's script."""
    return well_formed(error.message.partition("\n")[0][:200])


@cache
def _page_script() -> str:
    """The script that runs in every frame before the page's own scripts."""
    parts = [files(__package__).joinpath("scripts", f"{name}.js").read_text(encoding="utf-8") for name in _SCRIPTS]
    return "(() => {\n" + "\n".join(parts) + "\n})()"


def _hang_seconds() -> float:
    return HANG_SECONDS * max(1.0, os.getloadavg()[0] / (os.cpu_count() or 1))


class Tab:
    def __init__(self, page: Page, network: Network, request: RenderRequest) -> None:
        self._page, self._network, self._request = page, network, request
        self._app: tuple[str, bytes] | None = None  # the origin and shell that are loaded
        self._routes = 0
        self._shared: list[Loaded] = []  # what any route may use: all scripts, and the data loaded at the start
        self._route_data: list[Loaded] = []
        self._errors: list[str] = []
        self._is_restless = False  # the page never stops changing, so later waits do not expect it to

    @classmethod
    async def open(cls, browser: Browser, request: RenderRequest) -> Tab:
        storage: Any = {"cookies": [], "origins": request.storage}
        context = await browser.new_context(  # of its own, so that a hang or a crash affects no other tab
            user_agent=request.settings.user_agent,
            service_workers="block",
            accept_downloads=False,
            reduced_motion="reduce",
            storage_state=storage,
        )
        await context.add_init_script(_page_script())
        page = await context.new_page()
        tab = cls(page, await Network.open(await context.new_cdp_session(page), request), request)
        page.on("pageerror", lambda error: tab._errors.append(f"a script failed: {first_line(error):.120}"))
        return tab

    @property
    def site(self) -> str:
        return self._request.site

    @property
    def is_spent(self) -> bool:
        """Whether the tab must be discarded.

        It must after probing: a click may have left a request in a timer or in storage.
        """
        return self._network.is_cut_off

    def has_app_of(self, request: RenderRequest) -> bool:
        return self._app == (origin_of(request.url), request.shell) and self._routes < ROUTES_PER_LOAD

    async def close(self) -> None:
        with suppress(Error, TimeoutError):
            await asyncio.wait_for(self._page.context.close(), _hang_seconds())

    async def render(self, request: RenderRequest) -> Rendering:
        """Render the page. Raises NotRendered, after which the tab is unusable."""
        self._request = request
        try:
            return (self.has_app_of(request) and await self._go_inside_app()) or await self._load()
        except TimeoutError:
            raise NotRendered(f"a script ran for over {HANG_SECONDS} s without a pause") from None
        except Error as error:
            has_crashed = "crash" in error.message.lower()
            raise NotRendered("its tab crashed, or ran out of memory" if has_crashed else first_line(error)) from None

    def _begin(self, *, awaits_shell: bool) -> None:
        self._network.begin(self._request, awaits_shell=awaits_shell)
        self._errors, self._is_restless = [], False

    async def _load(self) -> Rendering:
        if self._page.url != "about:blank":  # or a change of the fragment alone would load nothing
            await asyncio.wait_for(self._page.goto("about:blank"), _hang_seconds())
        self._begin(awaits_shell=True)
        await asyncio.wait_for(self._page.goto(self._request.url, wait_until="commit"), _hang_seconds())
        self._app, self._routes = (origin_of(self._request.url), self._request.shell), 0
        rendering = await self._read(await self._wait(LONG_PATIENCE_SECONDS))
        self._shared, self._route_data = list(rendering.loaded), []
        return rendering

    async def _go_inside_app(self) -> Rendering | None:
        """Render the page as a route change in the loaded app, without a reload. None if the app did not follow."""
        self._begin(awaits_shell=False)
        self._routes += 1
        await self._call("go", self._request.url, self._request.title)
        view = await self._wait(PATIENCE_SECONDS)
        if view is None or view.is_unchanged or self._fault(view):
            return None
        rendering = await self._read(view)
        data = [one for one in rendering.loaded if not one.request.is_code]
        rendering.loaded_before = self._shared + ([] if data else self._route_data)  # the app may reuse earlier data
        self._shared += [one for one in rendering.loaded if one.request.is_code]
        self._route_data += data
        return rendering

    def _fault(self, view: View) -> str:
        return fault_of(view, self._network.loaded, has_refusals=bool(self._network.refused))

    async def _wait(self, most_seconds: float, *, is_step: bool = False) -> View | None:
        """The view once the page is idle and shows its text, or never will. None if the page navigates away."""
        network, settings, waited = self._network, self._request.settings, 0.0
        site = {"waitFor": settings.wait_for}
        while not network.leaves_for:
            if network.is_over_limit and not is_step:
                raise NotRendered(f"it made over {MAX_REQUESTS} requests")
            is_patient, is_over = waited < PATIENCE_SECONDS, waited >= most_seconds
            awaited = [] if is_over else ["requests", "tasks"]
            if is_patient and not (self._is_restless and waited >= 2 * ROUND_SECONDS):
                awaited.append("waits")
            scripts = network.script_events  # the page counts its other requests itself
            found = await self._call("view", awaited, site)
            if network.is_fetching or network.leaves_for:
                continue
            if found and (is_over or (network.is_idle and scripts == network.script_events)):
                view = View(**found)
                if is_over or not self._may_improve(view, is_patient=is_patient, is_step=is_step):
                    return view
                await asyncio.sleep(ROUND_SECONDS)
            elif found:
                waited += ROUND_SECONDS / 10
                continue
            elif waited + ROUND_SECONDS >= PATIENCE_SECONDS:
                self._is_restless = True
            waited += ROUND_SECONDS
        return None

    def _may_improve(self, view: View, *, is_patient: bool, is_step: bool) -> bool:
        if is_step:
            return view.is_loading and view.may_change and is_patient and not self._is_restless
        if self._fault(view):
            return is_patient or view.may_change or view.lacks_selector
        if view.has_empty_frame and view.may_change:
            return True
        return is_patient and (view.is_unchanged or (view.may_change_soon and (view.is_sparse or view.is_loading)))

    async def _read(self, view: View | None) -> Rendering:
        network = self._network
        if view is None:
            self._app = None
            return Rendering(network.leaves_for or "", loaded=list(network.loaded))
        self._is_restless |= view.is_loading
        await self._call("start")
        is_whole = await self._open_folds()
        if self._fault(view) or view.has_empty_frame:  # a list may say "Loading" until it is scrolled
            view = await self._wait(0, is_step=True) or view
        fault = self._fault(view)
        loaded, errors, result = list(network.loaded), list(self._errors), await self._call("result")
        known = self._request.known_controls
        if len(names := known.among(result["controls"])) < len(result["controls"]):
            network.is_cut_off = True
            try:
                is_whole &= await self._probe(names)
                result = await self._call("result")
            except (Error, TimeoutError):  # a button that hangs the tab must not cost the page its text
                is_whole = False
        if fault or result["has_changed"]:
            self._app = None
        return Rendering(
            result["url"],
            result["html"],
            result["title"],
            result["headings"],
            sorted({*result["routes"], *known.routes_of(result["controls"])}),
            fault,
            is_loading=view.has_empty_frame,
            says_not_found=view.says_not_found,
            is_cut_short=result["is_cut_short"] or not is_whole,
            loaded=loaded,
            refused=list(network.refused),
            errors=errors,
        )

    async def _open_folds(self) -> bool:
        """Open the page's folds, tabs and pagers, and return whether all were opened within the limits."""
        network, has_failed = self._network, False
        for _ in range(MAX_STEPS):
            loaded, refused = len(network.loaded), len(network.refused)
            if network.is_over_limit:
                break
            if not await self._open_next(has_failed=has_failed, may_go_on=True):
                return True
            view = await self._wait(LONG_PATIENCE_SECONDS, is_step=True)
            network.leaves_for = None
            has_trouble = len(network.refused) > refused or any(one.has_failed for one in network.loaded[loaded:])
            has_failed = view is None or network.is_over_limit or (has_trouble and view.has_error_word)
        await self._open_next(has_failed=has_failed, may_go_on=False)
        return False

    async def _open_next(self, *, has_failed: bool, may_go_on: bool) -> bool:
        """End the last step, and return whether another was taken."""
        return bool(await self._call("openNext", has_failed, may_go_on))

    async def _probe(self, known: list[str]) -> bool:
        for _ in range(MAX_PROBES):
            if not await self._call("probeNext", known):
                return True
        return False

    async def _call(self, name: str, *arguments: object) -> Any:
        """Call a function of the page script. Values travel as JSON text, which Playwright passes much faster."""
        code = f"async () => JSON.stringify([await __siteseek.{name}(...{json.dumps(arguments)})])"
        text = await self._unless_hung(self._page.evaluate(code))
        return json.loads(well_formed_json(text))[0]

    async def _unless_hung(self, call: Awaitable[str]) -> str:
        """The call's result, or TimeoutError if the tab hangs. Waiting for a synchronous request is not a hang."""
        future, network, started = asyncio.ensure_future(call), self._network, time.monotonic()
        try:
            while not (await asyncio.wait([future], timeout=0.2))[0]:
                if not network.is_fetching and time.monotonic() - max(started, network.answered_at) > _hang_seconds():
                    raise TimeoutError
            return future.result()
        finally:
            future.cancel()
