"""The text of each tool's answer. An assistant pays for every character, so each answer has a limit."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress

from siteseek.assistants.library import Excerpt, Library, Outline
from siteseek.crawldb.errors import NotStored, UsageError
from siteseek.crawldb.wording import counted
from siteseek.inspection.catalogue import SiteSummary
from siteseek.inspection.sections import Span
from siteseek.searcher.results import Hit, Results

PART_CHARACTERS = 16_000
HEADING_CHARACTERS = 100
READ_HITS = 4  # each costs a parse of its page
READ_SECTIONS = 3  # of each hit
LEAST_EXCERPT = 200  # characters; fewer say no more than a snippet

_NO_SECTION = "[The page has no such section, so this is all of it.]\n\n"
_CUT = "\n[Cut short. Read this URL for the rest.]"
_SMALL_BUDGET = "[The budget is too small for any text. Ask with 2000 or more, or read this URL.]"
_SKIPPED = "[The text before the match is left out.]\n\n"
_FENCE = re.compile(r"^([ >]*(?:(?:-|\d+[.)]) )*)(`{3,})([^`\n]*)$", re.MULTILINE)


def hits_text(results: Results) -> str:
    return "\n\n".join([_summary(results), *map(_hit_text, results.hits)])


def sections_text(results: Results, library: Library, budget: int) -> str:
    """The best sections as Markdown, and then the other hits, within `budget` characters if any hit fits."""
    text, read = _summary(results), set()
    candidates = list(_best_sections(results.hits[:READ_HITS], library))
    for number, (hit, url, excerpt) in enumerate(candidates):
        label, left = f"\n\n---\nSource: {hit.title[:HEADING_CHARACTERS]} <{url}>\n\n", budget - len(text)
        # A long section takes half of what is left, or what the later ones do not need.
        later = sum(len(one.markdown) + len(label) for _, _, one in candidates[number + 1 :])
        room = min(left, max(left // 2, left - later, len(label) + 2 * LEAST_EXCERPT)) - len(label)
        markdown = excerpt.markdown.strip()
        if number == 0 and len(label + markdown) <= left:  # the best one is cut only if it must be
            room = len(markdown)
        if len(markdown) > room and excerpt.from_snippet and len(markdown) - len(excerpt.from_snippet) > room // 2:
            markdown = _SKIPPED + excerpt.from_snippet.strip()  # the cut would lose the match
        if len(markdown) <= room or room >= LEAST_EXCERPT:
            text += label + _shortened(markdown, room)
            read.add(hit.url)
    has_hit = False
    for hit in results.hits:
        if hit.url not in read and len(text) + len(entry := f"\n\n---\n{_hit_text(hit)}") <= budget:
            text += entry
            has_hit = True
    if results.hits and not (read or has_hit):
        # This alone may go over the budget. Otherwise the answer would look as if nothing could be read.
        return f"{_summary(results)}\n{results.hits[0].section_url}\n{_SMALL_BUDGET}"
    return text


def _best_sections(hits: list[Hit], library: Library) -> Iterator[tuple[Hit, str, Excerpt]]:
    """Each hit's own section first, and then their other matching ones. No text comes twice."""
    others = []
    for hit in hits:
        urls = list(dict.fromkeys([hit.section_url, *(one.url for one in hit.sections)]))[:READ_SECTIONS]
        taken: list[Span] = []
        with suppress(NotStored):  # it was removed a moment ago
            for url, excerpt in zip(urls, library.excerpts(urls, hit.snippet), strict=True) if hit.in_main_text else ():
                start, end = excerpt.span
                if not taken:
                    yield hit, url, excerpt
                elif all(end <= other[0] or other[1] <= start for other in taken):
                    others.append((hit, url, excerpt))
                taken.append(excerpt.span)
    yield from others


def _shortened(markdown: str, room: int) -> str:
    """A listing that is cut is closed, or it would swallow the sections that follow."""
    if len(markdown) <= room:
        return markdown
    closings = (len(found[1] + found[2]) + 1 for found in _FENCE.finditer(markdown))
    kept = markdown[: _cut(markdown, max(room - len(_CUT) - max(closings, default=0), 0))].rstrip()
    opening = None
    for found in _FENCE.finditer(kept):
        if not opening:
            opening = found
        elif len(found[2]) >= len(opening[2]) and not found[3]:
            opening = None
    return kept + (f"\n{re.sub('[^>]', ' ', opening[1])}{opening[2]}" if opening else "") + _CUT


def _summary(results: Results) -> str:
    unknown = ", ".join(results.unknown_sites)
    facts = {
        "Matching pages": f"{results.total:,}",
        "No site is called": f"{unknown} (`sites` lists them)" if unknown else "",
        "No page has": ", ".join(results.unmatched),
        "Searched for": results.corrected,
        "Did you mean": results.suggestion,
        "Note": results.warning,
    }
    return "\n".join([f"{label}: {value}" for label, value in facts.items() if value])


def _hit_text(hit: Hit) -> str:
    others = [f"- {one.heading[:HEADING_CHARACTERS]}: {one.url}" for one in hit.sections if one.url != hit.section_url]
    day = f" ({hit.published[:10]})" if hit.published and hit.published_from == "page" else ""
    snippet = hit.snippet if hit.in_main_text else f"Found outside the main text: {hit.snippet}"
    title = f"{hit.title} > {hit.section}" if hit.section else hit.title
    return "\n".join([title + day, hit.section_url, snippet, *others])


def page_text(library: Library, url: str, part: int) -> str:
    (excerpt,) = library.excerpts([url])
    return (_NO_SECTION if excerpt.lacks_section else "") + _part(excerpt.markdown, part, "Read")


def outline_text(outline: Outline, part: int) -> str:
    """The deepest headings are left out until it fits in one part."""
    size = counted(outline.characters, "character")
    top = f"{_NO_SECTION if outline.lacks_section else ''}{outline.title}\n{outline.url} ({size})\n\n"
    lines = [
        (one.depth, f"{'  ' * one.depth}- {one.text[:HEADING_CHARACTERS]} {one.fragment} ({one.characters:,})\n")
        for one in outline.headings
    ]
    shown, note = lines, "" if lines else "The page has no headings.\n"
    for depth in range(max((depth for depth, _ in lines), default=0), 1, -1):
        if len(top + note) + sum(len(line) for _, line in shown) < PART_CHARACTERS:
            break
        shown = [one for one in lines if one[0] < depth]
        note = f"[{len(lines) - len(shown):,} deeper headings are left out. The outline of a section has its own.]\n"
    return _part(top + "".join([line for _, line in shown]) + note, part, "Ask for")


def sites_text(sites: list[SiteSummary], part: int) -> str:
    return _part("\n\n".join(map(_site_text, sites)) or "There are no searchable pages yet.", part, "Ask for")


def _site_text(site: SiteSummary) -> str:
    versions = (
        f"{one.name} ({'current, ' if one.is_current else ''}path:{one.path}, {counted(one.pages, 'page')})"
        for one in site.versions
    )
    facts = {
        "Title": site.title,
        "URL": site.folder,
        "Pages": f"{site.pages:,}",
        "Languages": ", ".join([f"{code} ({count:,})" for code, count in site.languages.items()]),
        "Versions": ", ".join(versions),
    }
    name = f'"{site.name}"' if re.search(r"[\s()]", site.name) else site.name
    return "\n".join([f"site:{name}", *(f"{label}: {value}" for label, value in facts.items() if value)])


def _part(text: str, part: int, verb: str) -> str:
    parts = []
    while len(text) > PART_CHARACTERS:
        cut = _cut(text, PART_CHARACTERS)
        parts.append(text[:cut])
        text = text[cut:]
    parts.append(text)
    if not 1 <= part <= len(parts):
        raise UsageError(f"part must be from 1 to {len(parts)}.")
    more = f"\n[Part {part} of {len(parts)}. {verb} part {part + 1} for more.]" if part < len(parts) else ""
    return parts[part - 1] + more


def _cut(text: str, most: int) -> int:
    cuts = (text.rfind(mark, most // 2, most) for mark in ("\n\n#", "\n\n", "\n", " "))
    return next((at + 1 for at in cuts if at > 0), most)
