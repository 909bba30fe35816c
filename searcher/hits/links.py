"""URLs that open a page at a section, or at a phrase."""

from __future__ import annotations

from siteseek.indexer.text.folding import fold
from siteseek.indexer.text.sections import Section
from siteseek.searcher.hits.fragments import TextFragment, with_anchor, with_text_fragment
from siteseek.searcher.results import Span

NEAR_CHARACTERS = 1200  # about a screen: a phrase this near its heading is in view anyway
CONTEXT_WORDS = 3


def section_url(url: str, text: str, section: Section, is_document: bool) -> str:
    if not section.start:
        return url
    if section.anchor:
        return with_anchor(url, section.anchor)
    return url if is_document else _url_of_span(url, text, (section.start, section.start + len(section.heading)))


def phrase_url(url: str, text: str, section: Section, phrase: Span) -> str | None:
    """None if the section's URL will do. A browser that cannot find the phrase falls back on the anchor."""
    words = text[slice(*phrase)]
    if phrase[0] - section.start < NEAR_CHARACTERS or "\n" in words or "|" in words:  # no match spans two blocks
        return None
    return _url_of_span(section_url(url, text, section, is_document=False) if section.anchor else url, text, phrase)


def _url_of_span(url: str, text: str, span: Span) -> str:
    """A browser takes the first match, whatever its case and accents. The words around it rule out earlier ones."""
    begin, end = span
    earlier, wanted = _as_browsers_compare(text[:begin]), _as_browsers_compare(text[begin:end])
    before = after = ""
    if wanted in earlier:
        after = " ".join(text[end : end + 200].strip().partition("\n")[0].split()[:CONTEXT_WORDS])
        if wanted + _as_browsers_compare(after) in earlier:
            before = " ".join(text[max(begin - 200, 0) : begin].strip().rpartition("\n")[2].split()[-CONTEXT_WORDS:])
    return with_text_fragment(url, TextFragment(text[begin:end], before, after))


def _as_browsers_compare(text: str) -> str:
    return fold(text).lower().replace("\n", "").replace(" ", "")
