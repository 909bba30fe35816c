"""What simple heuristics and the page's markup say of its main text. The network learns how far to trust each."""

from __future__ import annotations

import re
from typing import NamedTuple

from siteseek.parser.html.article import trim_article
from siteseek.parser.html.chrome import outside_chrome
from siteseek.parser.html.dates import parse_date
from siteseek.parser.html.density import find_core, outside_noise
from siteseek.parser.html.hints import COMMENTS, CONTENT, MAIN, NOISE
from siteseek.parser.html.layout import Box, Layout
from siteseek.parser.html.metadata import Metadata, bylines_near, types_of
from siteseek.parser.html.phrases import is_trailer

_THREAD_URL = re.compile(
    r"-forums?/|[/.](?:forums?|\w*bbs|(?:view|show)?(?:thread|topic)s?|questions?|discussions?|comments|faq)(?![a-z]|-[a-z])"
)
_FORUM_SOFTWARE = re.compile(r"discuz|discourse|phpbb|phpwind|vbulletin", re.IGNORECASE)


class Heuristics(NamedTuple):
    """The heuristics' results for one page. The lists hold line numbers."""

    outside_chrome: list[int]
    core: Box
    in_core: list[int]
    in_article: list[int]
    is_dated: bool
    is_article: bool
    is_thread: bool

    @property
    def is_story(self) -> bool:
        return self.is_dated and not self.is_thread


def run_heuristics(layout: Layout, metadata: Metadata, url: str, headline: int | None) -> Heuristics:
    unframed = outside_chrome(layout, headline)
    core, _ = find_core(layout, headline, NOISE)
    in_core = outside_noise(NOISE, core, core, layout)
    trimmed = set(map(id, trim_article([layout.lines[n] for n in in_core if n != headline])))
    in_article = [n for n in in_core if id(layout.lines[n]) in trimmed]
    is_dated = _is_dated(layout, metadata, url, headline)
    is_article = is_dated or _has_marks_of_article(layout, metadata)
    return Heuristics(unframed, core, in_core, in_article, is_dated, is_article, _is_thread(metadata, url))


def _is_dated(layout: Layout, metadata: Metadata, url: str, headline: int | None) -> bool:
    texts = [*bylines_near(headline, layout.lines), url, metadata.first("pubdate", "publishdate", "date")]
    return metadata.declares == "article" or any(parse_date(text, metadata.language) for text in texts)


def _has_marks_of_article(layout: Layout, metadata: Metadata) -> bool:
    kind = metadata.first("og:type")
    if kind == "article" or "product" in kind:
        return kind == "article"
    named = any(box.hints & COMMENTS or box.hints & MAIN == CONTENT for box in layout.boxes)
    return named or any(line.tag != "pre" and is_trailer(line.text) for line in layout.lines)


def _is_thread(metadata: Metadata, url: str) -> bool:
    if metadata.declares == "thread" or _FORUM_SOFTWARE.search(metadata.first("generator")):
        return True
    return bool(_THREAD_URL.search(url)) and not any("NewsArticle" in types_of(item) for item in metadata.items)
