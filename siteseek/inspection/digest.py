"""The news of a period, grouped by site, as Markdown or as an HTML page for mail."""

from __future__ import annotations

import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, tzinfo
from pathlib import Path
from typing import NamedTuple

from siteseek.alerts.hits import CHANGES, AlertHit
from siteseek.crawldb.rows import Row, column
from siteseek.crawldb.wording import counted, printable
from siteseek.diffs import Run, changed_paragraphs, shortened
from siteseek.inspection.changes import runs_since
from siteseek.news.items import items_of_runs
from siteseek.news.selecting import Interest
from siteseek.parser.markdown.blocks import as_paragraph
from siteseek.parser.markdown.inline import escaped, link_target
from siteseek.selection import known_site

MAX_PARAGRAPHS = 10  # of one edit
MAX_RUN_CHARACTERS = 500
HEADINGS = {"new": "New", "changed": "Edited", "removed": "Removed"}
_TAGS = {"removed": "del", "added": "ins"}


class Entry(NamedTuple):
    title: str
    url: str
    seen: str
    snippet: str
    paragraphs: list[list[Run]]
    more: str  # what is left out of the diff


def list_news(
    connection: sqlite3.Connection, since: datetime, interests: Sequence[Interest], site: str | None = None
) -> Iterator[Row]:
    """The changes that every interest wants, oldest first. Each is an alert's hit with its `site`, `run` and `at`."""
    site = known_site(connection, site) if site else None
    # An entry that belongs to two sites is listed under the one that was asked for.
    name = next(iter(column(connection, "SELECT name FROM sites WHERE name = ?", (site,))), None)
    for item in items_of_runs(connection, runs_since(connection, since), site=site, only_news=True):
        if all(interest.wants(item) for interest in interests):
            hit: AlertHit = interests[-1].hit(item)
            yield {"site": name or item.site, "run": item.run_id, "at": item.at, **hit}


def as_markdown(news: Sequence[Row], since: datetime, zone: tzinfo) -> str:
    lines = [f"# {_title(since, zone)}", "", _summary(news)]
    for site, groups in _grouped(news, zone).items():
        lines += ["", f"## {_text(site)}"]
        for heading, entries in groups.items():
            lines += ["", f"### {heading}"]
            for entry in entries:
                lines += ["", f"- [{_text(entry.title)}]({link_target(entry.url)}), {entry.seen}"]
                quoted = [_text(entry.snippet), *("".join(map(_marked, runs)) for runs in entry.paragraphs), entry.more]
                lines += [line for text in quoted if text for line in ("", f"  > {as_paragraph(text)}")]
    return "\n".join(lines)


def as_html(news: Sequence[Row], since: datetime, zone: tzinfo) -> str:
    """Mail programs drop style sheets, so each element has its own style."""
    from jinja2 import Template

    source = Path(__file__).with_name("digest.html").read_text(encoding="utf-8")
    template = Template(source, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    return printable(template.render(title=_title(since, zone), summary=_summary(news), sites=_grouped(news, zone)))


def _title(since: datetime, zone: tzinfo) -> str:
    return f"Changes since {since.astimezone(zone):%Y-%m-%d %H:%M %Z}"


def _summary(news: Sequence[Row]) -> str:
    names = {"new": "new page", "changed": "edit", "removed": "removal"}
    counts = {change: sum(row["change"] == change for row in news) for change in CHANGES}
    return (", ".join(counted(count, names[change]) for change, count in counts.items() if count) or "No news") + "."


def _grouped(news: Sequence[Row], zone: tzinfo) -> dict[str, dict[str, list[Entry]]]:
    sites: dict[str, dict[str, list[Entry]]] = defaultdict(lambda: defaultdict(list))
    for row in sorted(news, key=lambda row: (row["site"], CHANGES.index(row["change"]))):
        paragraphs = list(changed_paragraphs(row.get("diff", "")))
        more = len(paragraphs) - MAX_PARAGRAPHS
        sites[row["site"]][HEADINGS[row["change"]]].append(
            Entry(
                row["title"] or row["url"],
                row["url"],
                f"{datetime.fromisoformat(row['at']).astimezone(zone):%Y-%m-%d %H:%M}",
                row["snippet"] if row["change"] == "new" else "",
                [shortened(runs, longest=MAX_RUN_CHARACTERS) for runs in paragraphs[:MAX_PARAGRAPHS]],
                f"And {counted(more, 'more paragraph')}." if more > 0 else "",
            )
        )
    return sites


def _marked(run: Run) -> str:
    """Mark with HTML tags, since Markdown's `~~` and `**` do not work next to Chinese punctuation or a space."""
    tag = _TAGS.get(run.kind)
    return f"<{tag}>{_text(run.text)}</{tag}>" if tag else _text(run.text)


def _text(text: str) -> str:
    """Escape text for Markdown, keeping the spaces at its ends."""
    words = text.strip()
    return text.replace(words, escaped(printable(words)), 1) if words else text
