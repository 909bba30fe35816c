"""The server's backend for a sharded database."""

from __future__ import annotations

from dataclasses import replace
from itertools import chain
from typing import Any

from siteseek.cluster.inspecting import InspectedShards, summed
from siteseek.config import Project
from siteseek.crawldb.errors import UsageError
from siteseek.crawldb.rows import Row
from siteseek.inspection.show import MAX_LISTED
from siteseek.jobs.live_config import LiveConfig
from siteseek.web.inspector import Inspector
from siteseek.web.jobs import Jobs
from siteseek.web.live_index import LiveIndex
from siteseek.web.service import Backend


def backend_of(config: LiveConfig, shards: InspectedShards) -> Backend:
    return Backend(LiveIndex(config.project, 1, shards), shards, _ShardsInspector(config, shards), _NoJobs(config))


def _inspect(project: Project, method: str, arguments: tuple[object, ...], options: dict[str, object]) -> Any:
    config = LiveConfig(replace(project, config_file=None))  # the file is on the server's machine
    return getattr(Inspector(config), method)(*arguments, **options)


class _ShardsInspector(Inspector):
    """Lists run shard after shard. Runs and their charts are the first shard's."""

    def __init__(self, config: LiveConfig, shards: InspectedShards) -> None:
        super().__init__(config)
        self._readers = shards

    @property
    def _shards(self) -> InspectedShards:
        self._readers.project = self._config.project
        return self._readers

    def _each(self, method: str, *arguments: object, **options: object) -> list[Any]:
        return list(self._shards.ask_all(_inspect, method, arguments, options).values())

    def _listed(self, method: str, window: slice, *before: object, **options: object) -> list[Row]:
        return list(chain(*self._each(method, *before, slice(0, window.stop), **options)))[window]

    def _status(self) -> Row:
        return self._shards.status()

    def why(self, url: str) -> Row:
        return self._shards.why(url)

    def show(self, url: str, limit: int = MAX_LISTED) -> Row:
        return dict(self._shards.ask_owner(url, _inspect, "show", (url, limit), {}))

    def body(self, url: str) -> bytes:
        return bytes(self._shards.ask_owner(url, _inspect, "body", (url,), {}))

    def pages(self, chosen: Any, window: slice) -> list[Row]:
        return self._listed("pages", window, chosen)

    def changes(self, window: slice, **options: Any) -> list[Row]:
        return self._listed("changes", window, **options)

    def broken(self, window: slice, **options: Any) -> list[Row]:
        return self._listed("broken", window, **options)

    def diff(self, url: str, run: int) -> str:
        return str(self._shards.ask_owner(url, _inspect, "diff", (url, run), {}))

    def version(self, url: str, run: int) -> Row:
        return dict(self._shards.ask_owner(url, _inspect, "version", (url, run), {}))

    def has_checked_links(self) -> bool:
        return any(self._each("has_checked_links"))

    def alerts(self) -> list[Row]:
        return list(self._each("alerts")[0])

    def deliveries(self, window: slice, **options: Any) -> list[Row]:
        return self._listed("deliveries", window, **options)

    def runs(self, window: slice) -> list[Row]:
        return list(self._each("runs", window)[0])

    def progress(self, run: int) -> Row | None:
        return self._each("progress", run)[0] or None

    def totals(self) -> Row:
        parts = self._each("totals")
        return summed(parts, tuple(parts[0]))


class _NoJobs(Jobs):
    def act(self, action: str, site: str = "", *, seed: str = "", force: bool = False) -> None:
        raise UsageError("Shards are crawled from the command line, with `siteseek run --shards`.")

    def _editable_project(self) -> Project:
        raise UsageError("Shards are crawled from the command line; make this change in the config.")
