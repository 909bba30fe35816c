"""Chromium, fenced off from the network. Playwright needs asyncio, so it has a thread of its own."""

from __future__ import annotations

import asyncio
import logging
import os
import shutil
import sys
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AsyncExitStack, suppress
from pathlib import Path

import psutil
from playwright.async_api import Browser, BrowserType, Error, async_playwright

from siteseek.crawler.render.messages import NoBrowser, NotRendered, Rendering, RenderRequest
from siteseek.crawler.render.tab import Tab, first_line

log = logging.getLogger("siteseek.crawler")

TAB_MEGABYTES = 1024
REQUESTS_AT_ONCE = 32
SYSTEM_BROWSERS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
MACOS_BROWSERS = tuple(
    f"{folder}/{name}.app/Contents/MacOS/{name}"
    for name in ("Google Chrome", "Chromium")
    for folder in ("/Applications", "~/Applications")
)
NO_SANDBOX_STEP = "if this system allows it no sandbox and you trust the site, set browser_sandbox = false"

# The tabs' requests are intercepted. What escapes that, such as a WebSocket, meets a proxy that does not exist.
_ISOLATION_FLAGS = (
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--proxy-server=http://nowhere.invalid:1",
    "--proxy-bypass-list=<-loopback>",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-quic",
)
_RESOURCE_FLAGS = (
    f"--js-flags=--max-old-space-size={TAB_MEGABYTES // 2}",
    "--blink-settings=imagesEnabled=false",
    "--disable-gpu",
    "--disable-software-rasterizer",
)


class Chromium:
    """The browser, started for the first page. A pipe ties it to this process, so it exits even after `kill -9`."""

    def __init__(self, needs_sandbox: bool) -> None:
        self._needs_sandbox = needs_sandbox
        self._loop = asyncio.new_event_loop()
        self._loop.set_default_executor(ThreadPoolExecutor(REQUESTS_AT_ONCE))
        self._stack, self._starting = AsyncExitStack(), asyncio.Lock()
        self._chromium: BrowserType | None = None
        self._browser: Browser | None = None
        self._idle: list[Tab] = []
        self._thread = threading.Thread(target=self._loop.run_forever, name="browser", daemon=True)
        self._thread.start()

    def render(self, request: RenderRequest) -> Future[Rendering]:
        """Start rendering, in one tab per concurrent call. The future may raise NoBrowser or NotRendered."""
        return asyncio.run_coroutine_threadsafe(self._render(request), self._loop)

    def close(self) -> None:
        asyncio.run_coroutine_threadsafe(self._close(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _render(self, request: RenderRequest) -> Rendering:
        if tab := await self._idle_tab(request):
            with suppress(NotRendered):  # the previous page may be at fault, so retry in a new tab
                return await self._render_in(tab, request)
        return await self._render_in(await self._new_tab(request), request)

    async def _render_in(self, tab: Tab, request: RenderRequest) -> Rendering:
        try:
            rendering = await tab.render(request)
        except NotRendered:
            await tab.close()
            raise
        if tab.is_spent:
            await tab.close()
        else:
            self._idle.append(tab)
        return rendering

    async def _idle_tab(self, request: RenderRequest) -> Tab | None:
        if not self._idle:
            return None
        tab = max(self._idle, key=lambda one: (one.site == request.site, one.has_app_of(request)))
        self._idle.remove(tab)
        if tab.site == request.site:
            return tab
        await tab.close()
        return None

    async def _new_tab(self, request: RenderRequest) -> Tab:
        async with self._starting:
            if not (self._browser and self._browser.is_connected()):
                self._chromium = self._chromium or (await self._stack.enter_async_context(async_playwright())).chromium
                self._browser = await _launch(self._chromium, self._needs_sandbox)
                self._stack.push_async_callback(self._browser.close)
                self._stack.callback(asyncio.create_task(_limit_memory(self._browser)).cancel)
        try:
            return await Tab.open(self._browser, request)
        except Error as error:
            raise NotRendered(f"no tab could be opened: {first_line(error)}") from None

    async def _close(self) -> None:
        with suppress(Exception):  # Ctrl+C ends Playwright's own process too
            async with self._starting:
                await self._stack.aclose()
        for task in (others := asyncio.all_tasks() - {asyncio.current_task()}):
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)


def system_browsers() -> list[str]:
    names = [*SYSTEM_BROWSERS, *map(os.path.expanduser, MACOS_BROWSERS)]
    return list(filter(None, map(shutil.which, names)))


async def _launch(chromium: BrowserType, needs_sandbox: bool) -> Browser:
    own = [None] if Path(chromium.executable_path).exists() else []
    paths = [*own, *system_browsers()]
    install = f"`{Path(sys.executable).name} -m playwright install --with-deps chromium`"
    cause = f"no Chromium was found; install one with {install}"
    # The sandbox cannot run as root. Nor can it where the system gives no user namespaces, but a page's scripts
    # would then be one bug away from the user's files, so that is for the user to allow.
    tries = (False,) if os.geteuid() == 0 else (True,) if needs_sandbox else (True, False)
    for has_sandbox in tries:
        for path in paths:
            try:
                browser = await chromium.launch(
                    executable_path=path,
                    args=[*_ISOLATION_FLAGS, *_RESOURCE_FLAGS],
                    chromium_sandbox=has_sandbox,
                    handle_sigint=False,
                )
            except Error as error:
                steps = f"{NO_SANDBOX_STEP}, or else try {install}" if has_sandbox else f"try {install}"
                cause = f"Chromium does not start ({first_line(error)}); {steps}"
                continue
            if not has_sandbox:
                log.info("Chromium runs without its sandbox, which this user or system does not allow.")
            return browser
    raise NoBrowser(cause)


async def _limit_memory(browser: Browser) -> None:
    """Kill any renderer process over TAB_MEGABYTES. V8's own heap limit does not cover buffers or the DOM."""
    with suppress(Error):
        session = await browser.new_browser_cdp_session()
        while True:
            await asyncio.sleep(0.25)
            for info in (await session.send("SystemInfo.getProcessInfo"))["processInfo"]:
                with suppress(psutil.Error):
                    process = psutil.Process(info["id"])
                    is_over = info["type"] == "renderer" and process.memory_info().rss > TAB_MEGABYTES << 20
                    if is_over and psutil.Process() in process.parents():  # a snap has its own process ids
                        process.kill()
