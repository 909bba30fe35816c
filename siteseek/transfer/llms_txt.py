"""llms.txt, as llmstxt.org describes it and as its `llms-txt` package reads it."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from siteseek.crawldb.wording import counted
from siteseek.parser.markdown.inline import escaped, link_target


class Entry(NamedTuple):
    site: str
    url: str
    title: str
    description: str
    depth: int


def heading(entries: Sequence[Entry]) -> str:
    """The file's title and summary. With one site they are those of its home page."""
    sites = sorted({entry.site for entry in entries})
    if len(sites) != 1:
        return f"# Pages of {counted(len(sites), 'site')}\n" + (f"\n> {_text(', '.join(sites))}\n" if sites else "")
    home = min(entries, key=lambda entry: (entry.depth, len(entry.url), entry.url))
    summary = _text(home.description)
    return f"# {_text(home.title) or _text(home.site)}\n" + (f"\n> {summary}\n" if summary else "")


def llms_txt(entries: Sequence[Entry]) -> str:
    # The package's parser fails unless a paragraph follows the heading and the summary.
    lines = [heading(entries), f"This file lists {counted(len(entries), 'page')}, by site and folder."]
    for name, listed in _grouped(entries).items():
        lines += ["", f"## {name}", ""]
        for entry in listed:
            about = _text(entry.description)
            link = f"- [{_text(entry.title) or _text(entry.url)}]({link_target(entry.url)})"
            lines.append(f"{link}: {about}" if about else link)
    return "\n".join(lines) + "\n"


def _grouped(entries: Sequence[Entry]) -> dict[str, list[Entry]]:
    """Each page goes under the nearest folder that holds another too, since many sites give every page a folder."""
    sizes = Counter((entry.site, folder) for entry in entries for folder in _folders(entry.url))
    totals = Counter(entry.site for entry in entries)
    groups: dict[tuple[str, str], list[Entry]] = defaultdict(list)
    for entry in sorted(entries):
        folder = next((one for one in _folders(entry.url) if sizes[entry.site, one] > 1), "")
        groups[entry.site, "" if sizes[entry.site, folder] == totals[entry.site] else folder].append(entry)
    named: dict[str, list[Entry]] = defaultdict(list)  # the parser keeps only the last section of a name
    for (site, folder), listed in sorted(groups.items()):
        named[_text(f"{site} {folder}")] += listed
    return named


def _folders(url: str) -> Iterator[str]:
    """The paths of the folders that hold the URL, nearest first."""
    steps = re.split("[?#]", url)[0].split("/")[3:-1]
    return ("/".join(["", *steps[:count], ""]) for count in range(len(steps), -1, -1))


def _text(text: str) -> str:
    """Escape text for one line. Brackets become entities, since even an escaped one ends a title for the package."""
    line = escaped(" ".join(text.split()))
    return re.sub(r"\\(.)", lambda sign: f"&#{ord(sign[1])};" if sign[1] in "[]" else sign[0], line)
