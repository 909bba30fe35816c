"""How well an index answers queries whose answers are known."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from math import isfinite, log2
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urldefrag

from siteseek.crawldb.connections import reading
from siteseek.crawldb.errors import UsageError
from siteseek.crawldb.text_files import read_text
from siteseek.searcher.results import Hit

DEPTH = 10

_FORMAT = (
    "a query, a tab, and the URLs of its right pages with spaces between them "
    "(for another order or more columns, name them in a first line: query, url, grade)"
)
_HEADINGS = {
    "query": r"q|(?:search[ _-]?)?(?:query|queries|terms?)|search|question|keywords?|查询词?|搜索词?|关键词|问题",
    "urls": r"(?:[a-z]+[ _-])?(?:urls?|pages?|links?|paths?)[ _]?\d*|relevant|expected|answers?|网址|链接|页面|地址",
    "grade": r"grade|relevance|rating|相关度",
}


class Judgement(NamedTuple):
    query: str
    grades: dict[str, float]  # by URL, or by the end of one; above 0, and higher for a better page

    @classmethod
    def from_clicks(cls, query: str, values: dict[str, float]) -> Judgement:
        return cls(query, {unquote(url): grade for url, grade in values.items()})


class Outcome(NamedTuple):
    query: str
    ndcg: float
    rank: int | None  # of the first right page
    first_url: str | None

    @property
    def reciprocal_rank(self) -> float:
        return 1 / self.rank if self.rank else 0.0


def judge(judgement: Judgement, hits: list[Hit]) -> Outcome:
    """A hit is as good as the best page folded into it. Each right page counts once."""
    unseen, gains = dict(judgement.grades), []
    for hit in hits[:DEPTH]:
        urls = [unquote(url) for url in (hit.url, *hit.duplicates)]
        found = [name for name in unseen if any(_is_named(url, name) for url in urls)]
        gains.append(max(map(unseen.pop, found), default=0.0))
    ideal = _discounted(sorted(judgement.grades.values(), reverse=True)[:DEPTH])
    rank = next((rank for rank, gain in enumerate(gains, 1) if gain), None)
    return Outcome(judgement.query, _discounted(gains) / ideal, rank, hits[0].url if hits else None)


def _is_named(url: str, name: str) -> bool:
    return url == name or url.endswith("/" + name.removeprefix("/"))


def _discounted(gains: list[float]) -> float:
    return sum(gain / log2(rank + 1) for rank, gain in enumerate(gains, 1))


def read_judgements(path: Path) -> list[Judgement]:
    """From tab-separated lines, or JSON Lines of {"query": ..., "relevant": {url: grade}}."""
    by_query: dict[str, dict[str, float]] = {}
    header: list[str] = []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        is_json = line.lstrip().startswith("{") and "\t" not in line.strip()
        cells = [cell.strip() for cell in _unquoted(line.split("\t"))]
        if not (by_query or header or is_json) and (header := _roles(cells)):
            continue
        try:
            query, grades = _from_json(line) if is_json else _from_columns(cells, header)
        except (ValueError, KeyError, TypeError):
            wanted = '{"query": "...", "relevant": {"URL": 1}}' if is_json else _FORMAT
            raise UsageError(f"{path}, line {number}: expected {wanted}.") from None
        named = {unquote(urldefrag(url).url): grade for url, grade in grades.items() if grade > 0}
        by_query.setdefault(query, {}).update(named)
    if judgements := [Judgement(query, grades) for query, grades in by_query.items() if grades]:
        return judgements
    raise UsageError(f"{path} has no judged queries; give each a line with {_FORMAT}.")


def unknown_pages(database: Path, judgements: list[Judgement]) -> list[str]:
    """The right pages that the database does not have: a typo, perhaps, or a column that is not URLs."""
    unknown = {name.removeprefix("/"): name for one in judgements for name in one.grades}
    with reading(database) as connection:
        for (url,) in connection.execute("SELECT url FROM urls WHERE id IN (SELECT id FROM pages)"):
            steps = unquote(url).split("/")
            for start in range(len(steps)):
                unknown.pop("/".join(steps[start:]), None)
    return list(unknown.values())


def _from_json(line: str) -> tuple[str, dict[str, float]]:
    row = json.loads(line)
    query, relevant = row["query"], row["relevant"]
    grades = dict.fromkeys(relevant, 1) if isinstance(relevant, list) else dict(relevant)
    if not all(isinstance(one, str) for one in (query, *grades)) or not all(map(isfinite, grades.values())):
        raise ValueError
    return query, {url: float(grade) for url, grade in grades.items()}


def _roles(cells: list[str]) -> list[str]:
    """What each column holds, if these cells are a header that names the queries and the URLs."""
    roles = [next((role for role, name in _HEADINGS.items() if re.fullmatch(name, cell, re.I)), "") for cell in cells]
    return roles if {"query", "urls"} <= set(roles) else []


def _from_columns(cells: list[str], header: list[str]) -> tuple[str, dict[str, float]]:
    """With no header, a third column could be anything, so it must look like more URLs."""
    if not header and any(not re.search(r"/|\.[a-z]", word) for cell in cells[2:] for word in cell.split()):
        raise ValueError
    columns = list(zip(header or ["query", *["urls"] * len(cells)], cells, strict=False))
    query, grade = dict(columns).get("query"), float(dict(columns).get("grade") or 1)
    urls = [url for role, cell in columns if role == "urls" for url in cell.split()]
    if not (query and urls and isfinite(grade)) or (not header and query.startswith(("http://", "https://"))):
        raise ValueError
    return query, dict.fromkeys(urls, grade)


def _unquoted(columns: list[str]) -> Iterator[str]:
    """A spreadsheet doubles the quotes in a query, or quotes every cell. Otherwise they mark a phrase."""
    for column in columns:
        is_wrapped = column.startswith('"') and column.endswith('"')
        is_cell = is_wrapped and ('""' in column or columns[-1].startswith('"'))
        yield column[1:-1].replace('""', '"') if is_cell else column
