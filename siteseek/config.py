"""Every setting, and where a job's files are."""

from __future__ import annotations

import dataclasses
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from siteseek.alerts.settings import AlertSettings
from siteseek.crawler.settings import CrawlSettings, SiteSettings
from siteseek.indexer.settings import IndexSettings
from siteseek.parser.settings import ParseSettings
from siteseek.searcher.settings import SearchSettings
from siteseek.web.settings import ServeSettings

DEFAULT_FILE = Path("config.toml")


@dataclass(frozen=True)
class LogSettings:
    level: Literal["debug", "info", "warning", "error"] = "warning"
    file: Path | None = None


@dataclass(frozen=True)
class Config:
    workers: int = 0
    keep_days: float = 30.0
    time_zone: str = ""
    crawl: CrawlSettings = field(default_factory=CrawlSettings)
    sites: dict[str, SiteSettings] = field(default_factory=dict)
    parse: ParseSettings = field(default_factory=ParseSettings)
    index: IndexSettings = field(default_factory=IndexSettings)
    search: SearchSettings = field(default_factory=SearchSettings)
    serve: ServeSettings = field(default_factory=ServeSettings)
    log: LogSettings = field(default_factory=LogSettings)
    alerts: dict[str, AlertSettings] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.workers < 0:
            raise ValueError("workers: cannot be negative; 0 means one for each core")
        if self.keep_days < 0:
            raise ValueError("keep_days: cannot be negative")
        if self.time_zone:
            from zoneinfo import available_timezones

            if self.time_zone not in available_timezones():
                raise ValueError(f'time_zone: "{self.time_zone}" is unknown; write one like "Asia/Shanghai"')
        sections = {"crawl": self.crawl} | {f"sites.{name}": site for name, site in self.sites.items()}
        for key, settings in sections.items():
            if settings.schedule:
                from siteseek.timetable import parse_timetable

                try:
                    parse_timetable(settings.schedule)
                except ValueError as error:
                    raise ValueError(f"{key}.schedule: {error}") from None

    @property
    def site_weights(self) -> dict[str, float]:
        return {name: site.weight for name, site in self.sites.items()}


@dataclass(frozen=True)
class Project:
    """A database and the settings to use it with."""

    db: Path
    config: Config = field(default_factory=Config)
    config_file: Path | None = None  # where the settings are, or may yet be

    def reloaded(self) -> Project:
        """With the file as it is now. Flags may have set [serve] and [log], so those stay."""
        if not (self.config_file and self.config_file.exists()):
            return self
        config = dataclasses.replace(load_config(self.config_file), serve=self.config.serve, log=self.config.log)
        return dataclasses.replace(self, config=config)

    def with_config(self, **changes: object) -> Project:
        return Project(self.db, dataclasses.replace(self.config, **changes), self.config_file)  # type: ignore[arg-type]


ConfigSource = str | os.PathLike[str] | Config | None


def project_of(db: str | os.PathLike[str], config: ConfigSource) -> Project:
    """For the Python API, which reads no config.toml that it was not given."""
    if not isinstance(config, Config):
        config = Config() if config is None else load_config(Path(config))
    return Project(Path(db), config)


def load_config(path: Path | None) -> Config:
    """The settings in `path`; without one, those in the working folder's config.toml, or the defaults."""
    if path is None and not DEFAULT_FILE.exists():
        return Config()
    from siteseek.config_file import read_config  # a search with no config file does without tomllib

    return read_config(path or DEFAULT_FILE, Config)
