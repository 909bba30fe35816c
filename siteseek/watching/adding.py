"""Writing a site and an alert into the config, from a URL and the options of `siteseek watch`."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from urllib.parse import unquote

from siteseek.config import Config, Project
from siteseek.crawldb.errors import UsageError
from siteseek.crawler.settings import CREDENTIALS, CrawlSettings
from siteseek.crawler.sites import Site, seed_url
from siteseek.crawler.urls import bare_host, host_of, origin_of, typed_login
from siteseek.jobs.pipeline import known_sites
from siteseek.watching.config_editor import ConfigEditor, editable_file, with_saved_config
from siteseek.watching.detecting import Found, Kind, detect

DEFAULT_INTERVAL = "1h"
NAME_CHARACTERS = 40

# Keys of [crawl] that suit only whole sites. A watch would inherit them, so it resets them to their defaults.
_NOT_FOR_WATCHES = ("include", "topic", "records_only", "depth", "unlinked", "entry_selector")
# Keys that a site needs in order to be fetched at all. A watch on the same host copies them.
_COPIED_KEYS = (*CREDENTIALS, "proxies", "ca_file", "user_agent", "delay_seconds", "concurrency", "encoding", "render")
_NOT_IN_NAMES = re.compile(r"\b(?:index|default|category|feeds?|rss|atom|xml|json|s?html?|php|[aj]spx?)\b")


@dataclass(frozen=True)
class Wishes:
    """The options of `siteseek watch`. For a URL that is already watched, an empty one keeps its present value."""

    every: str = ""
    words: str = ""
    selector: str = ""
    notify: tuple[str, ...] = ()  # webhooks and Apprise URLs
    name: str = ""
    kind: Kind | None = None

    def __post_init__(self) -> None:
        try:
            Config(crawl=CrawlSettings(schedule=self.every, entry_selector=self.selector))
        except ValueError as error:
            cause = str(error).partition(": ")[2]
            raise UsageError(f"{cause}.") from None
        if self.name and not re.fullmatch(r"\w[\w.-]*", self.name):
            raise UsageError(f'The name "{self.name}" cannot stand in a query; use letters, digits and hyphens.')
        if not all(re.match(r"[a-zA-Z][\w+.-]*://.|\$\{\w+\}", url) for url in self.notify):
            raise UsageError(
                "Where to notify is no URL; write a webhook's https://…, or an Apprise URL like mailto://…."
            )
        if sum(map(_is_webhook, self.notify)) > 1:
            raise UsageError("An alert has one webhook; for a second one, add another [alerts.NAME] to the config.")


class Target(NamedTuple):
    url: str  # as typed
    found: Found | None  # None for a site that is crawled whole
    title: str = ""  # from which the site's name is made


@dataclass
class Watch:
    """What was written for one URL."""

    name: str
    url: str
    kind: str  # page, feed, list, or site for one that is crawled whole
    entries: int
    every: str
    query: str
    alert: str | None
    is_new: bool
    notes: list[str] = field(default_factory=list)

    @property
    def description(self) -> str:
        entries = f"{self.entries:,} {'entry' if self.entries == 1 else 'entries'}"
        return {
            "page": "a single page",
            "feed": f"a feed with {entries}",
            "list": f"a list with {entries} on its first page",
            "site": "the seed of a site that is crawled whole",
        }[self.kind]


def add_watch(project: Project, url: str, wishes: Wishes) -> tuple[Project, Watch]:
    """Write the watch into the config, and return it with the reloaded project. Nothing is crawled yet."""
    editable_file(project)  # raises, before any request is made, if the config cannot be edited
    site = next((one for one in known_sites(project) if seed_url(url) in one.seeds), None)
    if site and site.settings.follow == "links":
        if wishes.selector or wishes.kind:
            raise UsageError(
                f'{seed_url(url)} is a seed of "{site.name}", which is crawled whole. To watch less of it, '
                "set follow in that site's table, or use another --db."
            )
        found = None
    else:
        found = detect(url, project.config, selector=wishes.selector, wanted=wishes.kind)
    if found and found.kind == "page" and wishes.selector:
        _refuse_earlier_rule(project.config, found.url)
    project, (watch,) = add_watches(project, [Target(url, found)], wishes)
    return project, watch


def add_watches(project: Project, targets: Iterable[Target], wishes: Wishes) -> tuple[Project, list[Watch]]:
    path, sites = editable_file(project), known_sites(project)
    editor, by_seed = ConfigEditor(path), {seed: site for site in sites for seed in site.seeds}
    taken = {name.lower() for name in (*project.config.sites, *project.config.alerts, *(site.name for site in sites))}
    watches = []
    distinct: dict[str, Target] = {}
    for target in targets:
        distinct.setdefault(seed_url(target.url), target)
    for target in distinct.values():
        site = by_seed.get(seed_url(target.url))
        if wishes.name and (wishes.name != site.name if site else wishes.name.lower() in taken):
            raise UsageError(
                f'{seed_url(target.url)} is already watched as "{site.name}"; leave out the name.'
                if site
                else f'The name "{wishes.name}" is taken; choose another.'
            )
        name = site.name if site else wishes.name or _free_name(target, taken)
        taken.add(name.lower())
        inherited = {} if site else _inherited(editor, project.config, sites, target)
        watches.append(_write(editor, project.config, target, wishes, name, site, inherited))
    editor.save(project.db)
    return with_saved_config(project), watches


def _write(
    editor: ConfigEditor,
    config: Config,
    target: Target,
    wishes: Wishes,
    name: str,
    site: Site | None,
    inherited: dict[str, Any],
) -> Watch:
    url, found = (
        seed_url(target.url),
        _as_chosen_before(target.found, site) if site and not wishes.kind else target.found,
    )
    every = wishes.every or (site.settings.schedule if site else "") or DEFAULT_INTERVAL
    query = " ".join([f'site:"{name}"' if re.search(r"[\s()]", name) else f"site:{name}", *wishes.words.split()])
    watch = Watch(
        name, url, found.kind if found else "site", found.entries if found else 0, every, query, None, not site
    )
    if site and name not in config.sites and (config.crawl.seeds or config.crawl.seeds_file or config.crawl.scope):
        # In a table of its own, the site would lose the scope and the credentials of [crawl].
        watch.every = site.settings.schedule
        if every != watch.every:
            watch.notes.append(f'It takes its settings from [crawl], so write schedule = "{every}" there.')
    else:
        seeds = {} if name in config.sites else {"seeds": [url]}
        chosen = _site_keys(editor, found, wishes, watch) if found else {} if site else {"follow": "links"}
        editor.set_table(
            "sites",
            name,
            seeds | chosen | {"schedule": every} | {key: one for key, one in inherited.items() if key not in chosen},
        )
    _write_alert(editor, config, wishes, watch)
    return watch


def _as_chosen_before(found: Found | None, site: Site) -> Found | None:
    """Keep the site's `follow`, whatever was detected now. Following less would remove pages, so that takes --as."""
    if found is None or site.settings.follow == "links":
        return None
    if site.settings.follow == "none":
        return found._replace(kind="page")
    return found._replace(kind="list") if found.kind == "page" else found


def _site_keys(editor: ConfigEditor, found: Found, wishes: Wishes, watch: Watch) -> dict[str, Any]:
    if found.kind != "page":
        if found.kind == "list" and watch.is_new and not wishes.kind:
            watch.notes.append(
                "Its entries and its pager are followed. For the page alone, watch it again as a page (--as page)."
            )
        revisit = {"revisit": "new"} if watch.is_new or wishes.kind else {}
        return {"follow": "entries"} | revisit | ({"entry_selector": wishes.selector} if wishes.selector else {})
    # The parser makes a list's entries side text, so new ones would be no change. A `content` rule overrides that.
    if content := wishes.selector or (found.list_box if wishes.kind else ""):
        editor.set_rule({"url": _pattern_of(found.url), "content": content})
    if watch.is_new and not (wishes.kind or wishes.selector):
        if found.entries > 1:
            watch.notes.append("If it is a list whose entries you want, watch it again as a list (--as list).")
        if found.feed:
            watch.notes.append(f"It announces the feed {found.feed}, which can be watched too.")
    if not found.says_noindex:
        return {"follow": "none"}
    watch.notes.append("It asks search engines not to index it, so obey_noindex = false was set for this page.")
    return {"follow": "none", "obey_noindex": False}


def _pattern_of(url: str) -> str:
    return f"^https?://{re.escape(url.partition('://')[2])}$"


def _refuse_earlier_rule(config: Config, url: str) -> None:
    """Raise if an earlier rule sets this page's `content`. That rule would win, and the selector would do nothing."""
    rules = (one for one in config.parse.rules if re.search(one.url, url) or re.search(one.url, unquote(url)))
    if (rule := next((one for one in rules if one.content), None)) and rule.url != _pattern_of(url):
        raise UsageError(
            f"The rule for {rule.url!r} in [[parse.rules]] already sets the content of {url}; "
            "narrow that rule, or leave out the selector."
        )


def _write_alert(editor: ConfigEditor, config: Config, wishes: Wishes, watch: Watch) -> None:
    old = config.alerts.get(watch.name)
    if not (old or wishes.notify):
        if wishes.words:
            raise UsageError(
                "The words are kept in an alert, which needs somewhere to notify; add --notify, or leave out the words "
                "and give them to `siteseek digest --query`."
            )
        return
    values: dict[str, Any] = {"query": watch.query} if wishes.words or not old else {}
    if webhooks := list(filter(_is_webhook, wishes.notify)):
        values["webhook"] = webhooks[0]
    if others := [url for url in wishes.notify if not _is_webhook(url)]:
        values["notify"] = others
    editor.set_table("alerts", watch.name, values if old else values | {"on_problems": True})
    watch.alert, watch.query = watch.name, old.query if old and not wishes.words else watch.query


def _is_webhook(url: str) -> bool:
    """A ${NAME} is judged by its value, if it has one now."""
    name = re.match(r"\$\{(\w+)\}", url)
    return (os.environ.get(name[1], "https://") if name else url).lower().startswith(("http://", "https://"))


def _inherited(editor: ConfigEditor, config: Config, sites: list[Site], target: Target) -> dict[str, Any]:
    """The keys that a new site must reset from [crawl], or copy from a site on the same host."""
    defaults, url, values = CrawlSettings(), seed_url(target.url), {}
    for key in _NOT_FOR_WATCHES if target.found else ():
        if getattr(config.crawl, key) != (default := getattr(defaults, key)):
            values[key] = list(default) if isinstance(default, tuple) else default
    if parent := next((one for one in sites if any(host_of(seed) == host_of(url) for seed in one.seeds)), None):
        table = editor.get("sites", parent.name) if parent.name in config.sites else editor.get("crawl")
        for key in (key for key in _COPIED_KEYS if table and key in table):
            if origin_of(url) in parent.recipients[key] if key in CREDENTIALS else parent.name in config.sites:
                values[key] = table.unwrap()[key]
    return values | ({"basic_auth": login} if (login := typed_login(target.url)) else {})


def _free_name(target: Target, taken: Collection[str]) -> str:
    """An unused name. It has no dot, so it cannot clash with a site that is named after its host."""
    url = seed_url(target.url)
    address = f"{bare_host(url).partition(':')[0]} {_NOT_IN_NAMES.sub(' ', unquote(url.split('/', 3)[3]).lower())}"
    words = re.findall(r"[^\W_]+", target.title.lower()) or re.findall(r"[^\W_]+", address)
    stem = "-".join(words)[:NAME_CHARACTERS].rstrip("-")
    return next(name for n in range(1, len(taken) + 2) if (name := f"{stem}-{n}" if n > 1 else stem) not in taken)
