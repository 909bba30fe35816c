"""Applying the config's rules to one HTML page."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from selectolax.lexbor import LexborHTMLParser, LexborNode

from siteseek.parser.html.dates import parse_date, stated_date
from siteseek.parser.html.extract import Known, read_page
from siteseek.parser.html.layout import Line, lay_out, text_of, tidy
from siteseek.parser.html.metadata import absolute_url, read_metadata
from siteseek.parser.html.pagination import Part
from siteseek.parser.page import Page
from siteseek.parser.rules.records import Record, read_records
from siteseek.parser.rules.selectors import Match, Selector
from siteseek.parser.settings import Rule


@dataclass(frozen=True, slots=True)
class Parsed:
    page: Page
    records: tuple[tuple[str, Record], ...] = ()  # the record set's name, and one item
    misses: tuple[str, ...] = ()  # "key: selector" for each part of this URL's rules that found nothing
    part: Part | None = None  # if the page is one of an article's numbered pages


def apply_rules(rules: Sequence[Rule], tree: LexborHTMLParser, url: str) -> Parsed:
    """The first rule to give a title, content, date or kind settles it. Drops and records add up."""
    if not rules or tree.root is None:
        return Parsed(read_page(tree, url, Known()))
    selector = Selector(tree.root)
    base = tree.css_first("base[href]")
    base_url = (absolute_url(url, base.attributes["href"]) if base else "") or url
    records: list[tuple[str, Record]] = []
    misses: list[str] = []
    for shape in [shape for rule in rules for shape in rule.records]:
        found, missed = read_records(shape, selector, base_url)
        records += [(shape.name, record) for record in found]
        misses += missed

    # Every selector sees the page as it was served, so a date can be read from a byline that is dropped.
    matches = {
        path: selector.select(path, selector.root)
        for rule in rules
        for path in (rule.title, rule.content, rule.date, *rule.drop)
        if path
    }
    language = read_metadata(tree).language
    for path in [path for rule in rules for path in rule.drop]:
        nodes = [match for match in matches[path] if not isinstance(match, str)]
        misses += [] if nodes else [f"drop: {path}"]
        for node in nodes:
            if node.mem_id != selector.root.mem_id:
                node.decompose(recursive=False)

    titles = {rule.title: _title(matches[rule.title]) for rule in rules if rule.title}
    contents = {rule.content: list(_lines(matches[rule.content])) for rule in rules if rule.content}
    dates = {rule.date: _date(matches[rule.date], language) for rule in rules if rule.date}
    for key, results in (("title", titles), ("content", contents), ("date", dates)):
        misses += [f"{key}: {path}" for path, result in results.items() if not result]
    known = Known(
        title=next(filter(None, titles.values()), ""),
        lines=next(filter(None, contents.values()), None),
        published=next(filter(None, dates.values()), None),
        kind=next((rule.kind for rule in rules if rule.kind), None),
    )
    return Parsed(read_page(tree, url, known), tuple(records), tuple(dict.fromkeys(misses)))


def _title(matches: list[Match]) -> str:
    texts = (one if isinstance(one, str) else one.attributes.get("content") or text_of(one) for one in matches)
    return next(filter(None, map(tidy, texts)), "")


def _date(matches: list[Match], language: str) -> datetime | None:
    texts = (match if isinstance(match, str) else stated_date(match) for match in matches)
    return next(filter(None, (parse_date(text, language) for text in texts)), None)


def _lines(matches: list[Match]) -> Iterator[Line]:
    chosen = {match.mem_id for match in matches if not isinstance(match, str)}
    for match in matches:
        if isinstance(match, str):
            if text := tidy(match):
                yield Line(text, "p")
        elif _stands_alone(match, chosen):
            yield from lay_out(match).lines


def _stands_alone(node: LexborNode, chosen: set[int]) -> bool:
    """Whether the node is still in the page, and not inside another match that already includes its text."""
    while parent := node.parent:
        if parent.mem_id in chosen:
            return False
        node = parent
    return node.is_document_node
