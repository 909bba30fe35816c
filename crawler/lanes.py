"""The lanes of a crawl, and what they share: each host's manners, each site's access, and the browser."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Set
from datetime import datetime

import trio

from siteseek.crawldb.control import Control, Tally
from siteseek.crawler.backlog import Backlog
from siteseek.crawler.fetch.client import Access
from siteseek.crawler.fetch.host import Host, HostSession
from siteseek.crawler.frontier.scope import Scope
from siteseek.crawler.lane import Lane
from siteseek.crawler.render.renderer import Renderer, Tabs
from siteseek.crawler.render.resources import Resources
from siteseek.crawler.settings import obeys_robots
from siteseek.crawler.sites import Site
from siteseek.crawler.visits import LaneKey, Target, Visit


class Lanes:
    def __init__(self, sites: list[Site], scope: Scope, control: Control, tally: Tally) -> None:
        """Raises if a site's settings for access are wrong."""
        self._scope, self._control, self._tally = scope, control, tally
        self._access = {site.name: Access(site) for site in sites}
        self._hosts: dict[str, Host] = {}
        self._sessions: dict[LaneKey, HostSession] = {}
        self._open: dict[LaneKey, Lane] = {}
        self._tabs = Tabs()
        self._renderers = {site.name: self._renderer(site) for site in sites}

    def update(
        self, working: Set[LaneKey], taken: Mapping[LaneKey, list[Target]], backlog: Backlog, nursery: trio.Nursery
    ) -> None:
        """Close the lanes that have no work, and hand out the targets that were just taken from the frontier."""
        for key in self._open.keys() - working:
            self._open.pop(key).close()
        for key in taken.keys() & working:
            if key not in self._open:
                self._open[key] = Lane(key, self._session(key), self._renderers[key.site], backlog)
                nursery.start_soon(self._open[key].run)
            self._open[key].add(taken[key])

    def render(self, shells: Iterable[Visit]) -> None:
        """A shell goes back to its lane to be rendered. If the lane has closed, its target stays in the frontier."""
        for visit in shells:
            if lane := self._open.get(visit.lane):
                lane.render(visit)

    @property
    def are_closed(self) -> bool:
        return not self._open

    def waits(self) -> dict[str, datetime]:
        """By site, the latest Retry-After that outlasts the run."""
        asked = sorted((one.host.back_at, key.site) for key, one in self._sessions.items() if one.host.back_at)
        return {site: back_at for back_at, site in asked}

    async def aclose(self) -> None:
        for renderer in self._renderers.values():
            await renderer.resources.aclose()

    def close_browser(self) -> None:
        self._tabs.close()

    def _renderer(self, site: Site) -> Renderer:
        resources = Resources(site, lambda host: self._session(LaneKey(site.name, host)), self._control, self._tally)
        return Renderer(site, self._access[site.name], resources, self._tabs)

    def _session(self, key: LaneKey) -> HostSession:
        if key not in self._sessions:
            access, owners = self._access[key.site], {site.name for site in self._scope.sites_on(key.host)}
            sharing = {key.site, *owners} & self._access.keys()
            strictest = min(self._access[name].settings.concurrency for name in sharing)
            host = self._hosts.setdefault(key.host, Host(key.host, trio.CapacityLimiter(strictest)))
            host.slots.total_tokens = min(host.slots.total_tokens, strictest)
            obeys = obeys_robots(access.settings) or key.site not in owners  # other people's hosts are always obeyed
            self._sessions[key] = HostSession(host, access, self._control, obeys_robots=obeys)
        return self._sessions[key]
