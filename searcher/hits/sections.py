"""A hit's section, link and snippet. `scoring/sections.py` says which section is best."""

from __future__ import annotations

from bisect import bisect_right

from siteseek.indexer.text.folding import fold
from siteseek.indexer.text.sections import Section
from siteseek.searcher.hits.highlights import Highlighter
from siteseek.searcher.hits.links import phrase_url, section_url
from siteseek.searcher.hits.page_text import PageText
from siteseek.searcher.hits.places import Stretch
from siteseek.searcher.hits.snippets import ELLIPSIS, passage_at, with_label
from siteseek.searcher.query.nodes import Term
from siteseek.searcher.results import Hit, SectionHit, Span
from siteseek.searcher.scoring.sections import RUN_WORDS, SectionScores, best_sections

OPENING_CHARACTERS = 600
MAX_SECTIONS = 5
LISTED_SHARE = 0.5  # of the score for having every word, or of the best section's if that is less


Scored = tuple[SectionScores, int]  # and which of its pages


def add_sections(
    hit: Hit, page: PageText, highlighter: Highlighter, scored: Scored | None = None, at: int | None = None
) -> None:
    """Give the hit its sections, highlights and snippet. The snippet starts at the offset `at`, if that is given."""
    hit.title_highlights = highlighter.spans(hit.title)
    text, sections = page.text, page.sections
    numbers = _ranked(page, highlighter, scored) if scored and at is None else []
    is_about_page = not numbers and highlighter.has_every_word(hit.title)
    if not (numbers or is_about_page) and len(sections) > 1:  # positions told nothing, as for a prefix
        at = Stretch(text, 0, len(text), highlighter).best() if at is None else at
        numbers = [bisect_right([one.start for one in sections], at or 0) - 1]
    number = numbers[0] if numbers else 0
    section, end = sections[number], sections[number + 1].start if number + 1 < len(sections) else len(text)

    phrase = _add_snippet(hit, text, section, end, highlighter, at, is_about_page)
    for one in (sections[number] for number in numbers if number):
        url = section_url(hit.url, text, one, page.is_document)
        if all(url != known.url for known in hit.sections):
            hit.sections.append(SectionHit(url, one.heading, highlighter.spans(one.heading)))
    if number:
        hit.section, hit.section_url = section.heading if section.heading != hit.title else "", hit.sections[0].url
    plan = highlighter.search.plan
    is_phrase = len(plan.sequence) >= RUN_WORDS or any(word.is_quoted for word in plan.words)
    if phrase and is_phrase and not page.is_document:
        hit.section_url = phrase_url(hit.url, text, section, phrase) or hit.section_url
    if not (hit.highlights or highlighter.has_every_word(hit.title)):
        links = page.link_texts.get(section.anchor, "")
        add_label(hit, [section.heading, *page.keywords.splitlines(), *links.splitlines()], highlighter)


def add_label(hit: Hit, labels: list[str], highlighter: Highlighter) -> None:
    """For a hit that shows none of the query: start its snippet with the heading, keyword or link text that matched."""
    matching = [
        label for label in labels if highlighter.substrings.score(fold(label).lower()) and highlighter.spans(label)
    ]
    if matching:
        label = max(matching, key=lambda label: (highlighter.substrings.score(fold(label).lower()), -len(label)))
        hit.snippet = with_label(label, highlighter.spans(label)[0][0], hit.snippet)
        hit.highlights = highlighter.spans(hit.snippet)


def _ranked(page: PageText, highlighter: Highlighter, scored: Scored) -> list[int]:
    scores, index = scored
    if scores.firsts[index + 1] - scores.firsts[index] != len(page.sections):  # edited since it was indexed
        return []
    ranked = best_sections(scores, index, page.sections, _labels(page, highlighter), limit=MAX_SECTIONS)
    least = LISTED_SHARE * min(ranked[0][1], sum(scores.weights[:, index].tolist())) if ranked else 0
    return [number for number, score in ranked if score >= least]


def _labels(page: PageText, highlighter: Highlighter) -> dict[int, set[Term]]:
    """By section, the terms of its best link. A prefix has no positions, so headings count for it here."""
    labels = page.labels_with_headings if highlighter.prefixes else page.link_labels
    matching = {number for needle in highlighter.needles for number, label in labels.items() if needle in label}
    return {
        number: highlighter.terms_in(max(labels[number].split("\n"), key=highlighter.substrings.score))
        for number in matching
    }


def _add_snippet(
    hit: Hit, text: str, section: Section, end: int, highlighter: Highlighter, at: int | None, is_about_page: bool
) -> Span | None:
    """Returns where the query stands as a phrase, if the snippet shows that."""
    below = section.start + len(section.heading) + 1 if section.heading else 0
    begin, phrase = below if below < len(text) else section.start, None
    if at is None and is_about_page:  # its opening says best what it is
        at = Stretch(text, begin, begin + OPENING_CHARACTERS, highlighter).first()
        at = begin if at is None and end < len(text) else at
    if at is None and section.start and highlighter.has_every_word(f"{hit.title} {section.heading}"):
        at = begin
    if at is None:
        stretch = Stretch(text, begin, end, highlighter)
        at = phrase[0] if (phrase := stretch.phrase()) else stretch.best()
    # Terms in a row share the definition that follows the last.
    has_own_text = section.start and below < end
    hit.snippet = passage_at(text[:end] if has_own_text else text, begin, max(at or 0, begin))
    hit.highlights = highlighter.spans(hit.snippet.replace(ELLIPSIS, " "))  # most are then ASCII, which is quicker
    return None if is_about_page else phrase
