"""What a search returns. The names are those of the JSON."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from typing import Any

Span = tuple[int, int]  # start and end, in characters


@dataclass(slots=True)
class SectionHit:
    url: str
    heading: str
    highlights: list[Span]  # the query's words in `heading`


@dataclass(slots=True)
class Hit:
    url: str
    section_url: str  # the URL of the section that the snippet is from
    title: str
    snippet: str  # plain text
    score: float
    published: str | None  # ISO 8601, in UTC
    published_from: str | None  # page, last_modified or first_fetch
    missing: list[str]  # the query's words that the page lacks
    breadcrumb: str  # steps joined by " > "
    section: str = ""  # that section's heading
    highlights: list[Span] = field(default_factory=list)  # the query's words in `snippet`
    title_highlights: list[Span] = field(default_factory=list)
    duplicates: list[str] = field(default_factory=list)  # the URLs of pages folded into this hit
    explanation: dict[str, float] | None = None  # on request: parts that add up to `score`
    found_on: str = ""  # of a document: the page that links to it
    sections: list[SectionHit] = field(default_factory=list)  # up to five that match, best first
    in_main_text: bool = True  # false if it needed side text, such as a comment, which its snippet is then from
    site: str = ""  # its site's name, if the index has several sites


@dataclass(slots=True)
class Results:
    query: str
    total: int  # matching pages, with folded duplicates counted once
    took_ms: float
    hits: list[Hit]
    corrected: str | None = None  # the query that was searched instead, with its typos corrected
    suggestion: str | None = None  # one that was not searched: the correction is a guess, or every word was required
    unmatched: list[str] = field(default_factory=list)  # words that no page has
    sites: dict[str, int] | None = None  # on request: matching pages by site, most first
    partial: bool = False  # a shard did not answer
    languages: dict[str, int] | None = None  # with `sites`: matching pages by language
    completed: str | None = None  # with `prefix`: the query with its last word finished
    warning: str | None = None  # why only words were searched, in an index that has embeddings
    unknown_sites: list[str] = field(default_factory=list)  # each `site:` that names no site or host

    def to_json(self) -> dict[str, Any]:
        return asdict(self)
