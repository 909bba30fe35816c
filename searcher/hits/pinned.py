"""A pin whose URL has a fragment opens its page there, whatever the query matched."""

from __future__ import annotations

from collections.abc import Iterable
from urllib.parse import unquote

from siteseek.searcher.hits.page_text import PageText
from siteseek.searcher.hits.snippets import passage_at
from siteseek.searcher.results import Hit
from siteseek.searcher.settings import Pin


def pinned_fragment(url: str, pins: Iterable[Pin]) -> str:
    """The fragment of the page's pin. There is none for the route of an app, which is part of the page's own URL."""
    return "" if "#" in url else next((pin.url.partition("#")[2] for pin in pins if url in pin.spellings), "")


def open_at(hit: Hit, fragment: str, page: PageText | None) -> None:
    """The fragment need not be a section's. If it is, the snippet is that section's opening."""
    hit.section_url, hit.section = f"{hit.url}#{fragment}", ""
    if page is None:
        return
    for start, _, heading, anchor in page.sections:
        if anchor in (fragment, unquote(fragment)):
            below = min(start + len(heading) + 1, len(page.text))
            hit.section, hit.snippet = heading if heading != hit.title else "", passage_at(page.text, below, below)
            return
