"""A batch of pages to a new segment. This runs in a worker, which reads the pages for itself."""

from __future__ import annotations

import json
import re
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

import numpy as np

from siteseek.crawldb.bulk import from_json
from siteseek.crawldb.connections import reading
from siteseek.indexer.arrays import Array
from siteseek.indexer.codec import Row, encode
from siteseek.indexer.grouping.fingerprints import fingerprints
from siteseek.indexer.grouping.keys import GroupKeys, group_keys, key_of, text_key
from siteseek.indexer.inversion import invert
from siteseek.indexer.segments import FACTS, LINK_FIELDS, TEXT_FIELDS, UNDATED, Kind
from siteseek.indexer.text.analysis import SIDE, Analyser, analyser
from siteseek.indexer.text.folding import is_traditional
from siteseek.indexer.text.page_words import PageFields, other_forms, read_page_words
from siteseek.indexer.text.sections import divide
from siteseek.indexer.text.tokenizer import Words, read_words

# A page with this many inbound links is site navigation, such as the home page. Rereading them all whenever one changed
# would make a small recrawl cost as much as a full one, so the page's title is used as their anchor text.
MAX_INBOUND = 5000
MAX_LINK_TEXT_CHARACTERS = 200

_URL_NOISE = re.compile(r"^[^/]*//[^/]*|(/index)?\.[a-z]{2,5}(?=$|\?)")  # the origin, and the file type


class Batch(NamedTuple):
    path: Path
    kind: Kind
    url_ids: list[int]
    stemmer: str


class NewSegment(NamedTuple):
    page_ids: Array  # those of the batch's URLs that have a page
    facts: Array
    rows: list[Row]
    section_links: list[tuple[int, str]]  # rows for the table `section_links`


class PagesRead(NamedTuple):
    page_ids: Array
    facts: Array
    words: dict[str, Words]  # by term prefix: SIDE for side text, "" for the rest


def build_segment(batch: Batch) -> NewSegment:
    with reading(batch.path) as connection:
        page_ids, facts, words = read_pages(connection, batch.kind, batch.url_ids, batch.stemmer)
        section_links = _section_links(connection, page_ids.tolist()) if batch.kind == "links" else []
    rows: list[Row] = []
    for mark, its_words in words.items():
        postings = invert(its_words, analyser(batch.stemmer))
        rows += encode(postings._replace(terms=[mark + term for term in postings.terms]))
    return NewSegment(page_ids, facts, rows, section_links)


def read_pages(connection: sqlite3.Connection, kind: Kind, url_ids: list[int], stemmer: str) -> PagesRead:
    ids = json.dumps(url_ids)
    return _read_texts(connection, ids, analyser(stemmer)) if kind == "text" else _read_links(connection, ids)


class _Page(NamedTuple):
    id: int
    text_hash: int
    published: int
    is_stated: bool
    url: str
    canonical: str
    language: str
    title: str
    keywords: str
    sections: str
    text: str
    side_text: str


def _read_texts(connection: sqlite3.Connection, url_ids: str, analyser: Analyser) -> PagesRead:
    rows = connection.execute(
        """SELECT id, text_hash, coalesce(CAST(strftime('%s', published) AS INTEGER), ?), published_from IS 'page',
                  url, canonical, language, title, keywords, sections, text, side_text
           FROM pages WHERE id IN (SELECT value FROM json_each(?)) ORDER BY id""",
        (UNDATED, url_ids),
    )
    pages = list(map(_Page._make, rows))
    languages = [page.language.lower().partition("-")[0] for page in pages]
    fields = [
        PageFields(page.title, page.keywords, page.text, divide(page.text, from_json(page.sections)), language)
        for page, language in zip(pages, languages, strict=True)
    ]
    words = read_page_words(fields, analyser)

    facts = np.zeros(len(pages), FACTS["text"])
    page_ids, _, facts["published"], facts["stated"] = _columns([page[:4] for page in pages], 4)
    facts["text_hash"] = [text_key(page.text_hash, page.title, page.text) for page in pages]
    facts["lengths"], facts["fingerprint"] = words.lengths, fingerprints(words)
    facts["language"] = [one.encode() if re.fullmatch("[a-z]{2,3}", one) else b"" for one in languages]
    facts["traditional"] = [
        one != "ja" and is_traditional(page.text[:300]) for one, page in zip(languages, pages, strict=True)
    ]
    keys = [group_keys(page.url, page.canonical, page.title, page.language) for page in pages]
    for name, column in zip(GroupKeys._fields, _columns(keys, len(GroupKeys._fields)), strict=True):
        facts[name] = column
    side = read_words([("", "", page.side_text) for page in pages], len(TEXT_FIELDS))
    side = side._replace(extra=other_forms(side, languages, analyser))
    return PagesRead(page_ids, facts, {SIDE: side, "": words})


def _read_links(connection: sqlite3.Connection, url_ids: str) -> PagesRead:
    numbers, texts = [], []
    site_key = cache(key_of)
    for page_id, url, title, host, depth, site, is_linked in connection.execute(
        """SELECT pages.id, pages.url, title, urls.host, depth, coalesce(sites.name, urls.host),
                  EXISTS (SELECT 1 FROM links WHERE to_id = pages.id)
           FROM pages JOIN urls USING (id) LEFT JOIN sites ON sites.id = site_id
           WHERE pages.id IN (SELECT value FROM json_each(?)) ORDER BY pages.id""",
        (url_ids,),
    ).fetchall():
        links = _links_to(connection, page_id, host) if is_linked else []
        if len(links) >= MAX_INBOUND:
            links = [(number, title) for number in range(MAX_INBOUND)]
        numbers.append((page_id, len(dict(links)), depth, site_key(site)))
        texts.append((unquote(_URL_NOISE.sub("", url)), _link_text([text for _, text in links]) if links else ""))
    words = read_words(texts, len(LINK_FIELDS))
    facts = np.zeros(len(numbers), FACTS["links"])
    facts["lengths"] = words.lengths
    page_ids, facts["inbound"], facts["depth"], facts["site"] = _columns(numbers, 4)
    return PagesRead(page_ids, facts, {"": words})


def _links_to(connection: sqlite3.Connection, page_id: int, host: str) -> list[tuple[int, str]]:
    """The source and text of links to the page, or to a URL of its host that redirects to it."""
    links: list[tuple[int, str]] = []
    targets = [page_id]
    for target in targets:
        for from_id, is_redirect, text in connection.execute(
            """SELECT from_id, kind = 'redirect', text FROM links WHERE to_id = ?1 AND from_id != ?2
               AND (kind IN ('link', 'guessed')
                    OR kind = 'redirect' AND ?1 = ?2 AND (SELECT host FROM urls WHERE id = from_id) = ?3)
               LIMIT ?4""",
            (target, page_id, host, MAX_INBOUND),
        ):
            if is_redirect:
                targets.append(from_id)
            else:
                links.append((from_id, text))
        if max(len(links), len(targets) - 1) >= MAX_INBOUND:
            return [(0, "")] * MAX_INBOUND
    return links


def _section_links(connection: sqlite3.Connection, page_ids: list[int]) -> list[tuple[int, str]]:
    found = connection.execute(
        """SELECT DISTINCT to_id, anchors FROM json_each(?) CROSS JOIN links ON to_id = value
           WHERE anchors != '' AND kind = 'link'""",
        (json.dumps(page_ids),),
    )
    texts: dict[int, dict[str, str]] = defaultdict(lambda: defaultdict(str))
    for page_id, line in sorted({(page_id, line) for page_id, lines in found for line in lines.split("\n")}):
        anchor, _, text = line.partition("\t")
        texts[page_id][unquote(anchor)] += f"{text}\n"
    return [(page_id, json.dumps(its, ensure_ascii=False)) for page_id, its in texts.items()]


def _link_text(texts: list[str]) -> str:
    """A page's anchor text field. Each text is repeated 1 + log2(its links) times, so a menu cannot drown the rest."""
    users = Counter(line[:MAX_LINK_TEXT_CHARACTERS] for line in "\n".join(texts).split("\n"))
    return "".join([f"{line}\n" * users[line].bit_length() for line in sorted(users)])


def _columns(rows: Sequence[tuple[int, ...]], width: int) -> Array:
    return np.array(rows, np.int64).reshape(-1, width).T
