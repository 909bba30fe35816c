"""The entries of a page that the user says is a list. Here a missed entry is worse than a link too many."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from siteseek.crawldb.pagers import is_pager_text
from siteseek.parser.html.dates import parse_date
from siteseek.parser.html.entries import Entry, Place, is_date, is_headline
from siteseek.parser.html.layout import Box, Layout, lay_out, text_of
from siteseek.parser.html.lists import ListReader
from siteseek.parser.html.metadata import read_metadata
from siteseek.parser.html.titles import find_headline, find_title

LEAST_ROWS = 2
SUMMARY_LINES = 8  # after a headline whose box the markup does not give


class ListItem(NamedTuple):
    href: str
    title: str
    summary: str
    published: str | None


def list_items(tree: LexborHTMLParser, url: str, selector: str = "") -> list[ListItem]:
    """The page's entries. With a selector, only those inside its matches."""
    if tree.root is None:
        return []
    metadata = read_metadata(tree)
    place = Place(url, metadata)
    if selector:
        return [item for node in tree.css(selector) for item in _selected(node, place, metadata.language)]
    layout = lay_out(tree.root, skip_menus=True)
    if not layout.lines:
        return []
    reader = ListReader(layout, metadata, url, find_headline(metadata, layout, find_title(metadata, layout)))
    entries, is_marked = reader.likely_entries()
    if not is_marked:
        entries = _with_look_alikes(layout, entries or _headlines(layout, reader.shown, place), place)
    return list(_items(layout, entries, metadata.language))


def _selected(node: LexborNode, place: Place, language: str) -> list[ListItem]:
    if href := node.tag == "a" and node.attributes.get("href"):
        return [ListItem(href, text_of(node), "", None)]
    layout = lay_out(node)
    linked = [n for n, line in enumerate(layout.lines) if line.href and not is_pager_text(line.text)]
    headings = [n for n in linked if layout.lines[n].level]
    entries = [Entry(n, n + 1, layout.lines[n].href, is_dated=False) for n in headings or linked]
    return [item for item in _items(layout, entries, language) if place.is_other_page(item.href)]


def _headlines(layout: Layout, numbers: list[int], place: Place) -> list[Entry]:
    """The largest set of headlines with the same markup. A lone link, as on an error page, is not a list."""
    by_shape: dict[tuple[str | None, ...], list[Entry]] = defaultdict(list)
    for n in numbers:
        line = layout.lines[n]
        if is_headline(line) and not is_pager_text(line.text) and place.is_other_page(_main_link(layout, n)[0]):
            by_shape[_shape(_box_of(layout, n))].append(Entry(n, n + 1, line.href, is_dated=False))
    rows = max(by_shape.values(), key=len, default=[])
    return rows if len(rows) >= LEAST_ROWS else []


def _with_look_alikes(layout: Layout, entries: list[Entry], place: Place) -> list[Entry]:
    """The entries plus the rows among them that have the same markup, but a short title or no date."""
    by_start = {entry.start: entry for entry in entries}
    shapes = {_shape(_box_of(layout, entry.start)) for entry in entries}
    for box in layout.boxes if entries else ():
        if box.start <= entries[0].start and entries[-1].start < box.end and box.end - box.start > len(entries) > 1:
            for n, line in enumerate(layout.lines[box.start : box.end], box.start):
                is_link = line.href and line.linked > 0.1 and not is_pager_text(line.text)
                if is_link and _shape(_box_of(layout, n)) in shapes and place.is_other_page(line.href):
                    by_start.setdefault(n, Entry(n, n + 1, line.href, is_dated=False))
            break
    return sorted(by_start.values())


def _box_of(layout: Layout, n: int) -> Box:
    """The innermost box that holds line `n`."""
    box = layout.boxes[-1]
    while inner := next((child for child in box.children if child.start <= n < child.end), None):
        box = inner
    return box


def _shape(box: Box) -> tuple[str | None, ...]:
    """The tags from the root down to the box, and the class of its parent."""
    tags, node = [], box.node
    while node.parent is not None:
        tags.append(node.tag)
        node = node.parent
    return (*tags, box.node.parent.attributes.get("class") if box.node.parent and tags[1:] else None)


def _main_link(layout: Layout, n: int) -> tuple[str, str]:
    """The href and text of the line's longest link. A row may also link to its category and its author."""
    line = layout.lines[n]
    links = ((node.attributes["href"] or "", text_of(node)) for node in _box_of(layout, n).node.css("a[href]"))
    inside = [(href, text) for href, text in links if text and text in line.text]
    return max(inside, key=lambda link: len(link[1]), default=(line.href, line.text))


def _items(layout: Layout, entries: list[Entry], language: str) -> Iterator[ListItem]:
    for entry, following in zip(entries, [*entries[1:], None], strict=False):
        if entry.end - entry.start > 1:
            lines = layout.lines[entry.start : entry.end]
            href, title = entry.href, next((one.text for one in lines if one.level), lines[0].text)
        else:
            end = following.start if following else _end_of_row(layout, entries)
            lines = layout.lines[entry.start : min(end, entry.start + SUMMARY_LINES)]
            href, title = _main_link(layout, entry.start)
        dates = (
            parse_date(one.text.replace(title, ""), language) for one in lines if title in one.text or is_date(one)
        )
        published = next(filter(None, dates), None)
        summary = [one.text for one in lines if one.linked < 0.5 and title not in one.text and not is_date(one)]
        yield ListItem(href, title, "\n".join(summary), published.isoformat() if published else None)


def _end_of_row(layout: Layout, entries: list[Entry]) -> int:
    """Where the last entry ends: with the largest box that holds it but not the entry before."""
    last, before = entries[-1].start, entries[-2].start if entries[1:] else -1
    return max((box.end for box in layout.boxes if before < box.start <= last < box.end), default=last + 1)
