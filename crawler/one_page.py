"""One page outside a crawl, fetched and rendered as a crawl of its site would."""

from __future__ import annotations

from collections.abc import Mapping

import trio

from siteseek.crawldb.control import Control, Tally
from siteseek.crawldb.errors import SiteseekError
from siteseek.crawldb.media import guess_content_type
from siteseek.crawler.discover.reading import read
from siteseek.crawler.fetch.client import BodyLimits
from siteseek.crawler.fetch.fetch_one import Fetcher, with_fetcher
from siteseek.crawler.fetch.host import trouble_of
from siteseek.crawler.readers import reading_of, reading_rules
from siteseek.crawler.render.renderer import Renderer, Tabs
from siteseek.crawler.render.resources import Resources
from siteseek.crawler.settings import CrawlSettings
from siteseek.crawler.sites import CrawlRequest, Site, plan_sites
from siteseek.crawler.states import Skip
from siteseek.crawler.urls import host_of, typed_url, with_route, without_route
from siteseek.crawler.visits import LaneKey, Target, Visit


def fetch_page(
    url: str, defaults: CrawlSettings, named: Mapping[str, CrawlSettings], *, may_render: bool = True
) -> tuple[str, bytes, str]:
    """The URL after redirects, its body and its content type."""
    site = next(one for one in plan_sites(defaults, named, {}, CrawlRequest((url,))) if one.typed)
    route = url.partition("#")[2] if may_render else ""
    start = with_route(typed_url(url), f"#{route}") or typed_url(url)
    tabs = Tabs()

    async def fetch(fetcher: Fetcher) -> tuple[str, bytes, str]:
        resources = Resources(site, lambda host: fetcher.session(site, host), Control(), Tally())
        try:
            renderer = Renderer(site, fetcher.access[site.name], resources, tabs) if may_render else None
            return await _page(start, site, fetcher, renderer)
        finally:
            with trio.CancelScope(shield=True):
                await resources.aclose()

    try:
        return with_fetcher([site], fetch)
    finally:
        tabs.close()


async def _page(url: str, site: Site, fetcher: Fetcher, renderer: Renderer | None) -> tuple[str, bytes, str]:
    settings, rules = site.settings, reading_rules(site, None)
    for _ in range(settings.max_redirects + 1):
        reply = await fetcher.get(site, without_route(url), BodyLimits(int(settings.max_body_megabytes * (1 << 20))))
        if reply.error or reply.content is None:
            raise SiteseekError(f"Cannot fetch {reply.url}: {trouble_of(reply)}.")
        url = reply.url + url.removeprefix(without_route(url))
        visit = Visit(LaneKey(site.name, host_of(url)), Target(url), [reply], None)
        visit.findings = read(reading_of(visit, rules)) if renderer else None
        if renderer and visit.is_unrendered_shell:
            await renderer.render(visit)
            findings = visit.findings or read(reading_of(visit, rules))
            if findings.error or findings.reason == Skip.ROBOTS:
                raise SiteseekError(f"Cannot render {url}: {findings.detail}.")
            if findings.redirect:
                url = findings.redirect
                continue
        if visit.rendered and visit.rendered.content:
            return url, visit.rendered.content, visit.rendered.content_type
        content_type = guess_content_type(reply.url.partition("?")[0], reply.content, reply.header("content-type"))
        if settings.encoding:
            content_type = f"{content_type.partition(';')[0]}; charset={settings.encoding}"
        return url, reply.content, content_type
    raise SiteseekError(f"Cannot render {url}: it redirects without end.")
