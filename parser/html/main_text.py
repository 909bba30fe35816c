"""Which lines of a page are its main text.

A network judges the lines of most pages, and what the markup says outright overrules it. It learned from news,
shops and forums, where much of a page is not content. So a manual or a plain page loses only its named chrome.
"""

from __future__ import annotations

import re

from siteseek.parser.html.article import before_trailer
from siteseek.parser.html.chrome import LEAST_PROSE_BYTES, outside_chrome
from siteseek.parser.html.dates import has_byline
from siteseek.parser.html.density import outside_noise
from siteseek.parser.html.entries import Place
from siteseek.parser.html.features import features_of
from siteseek.parser.html.heuristics import Heuristics, run_heuristics
from siteseek.parser.html.hints import ASIDE, BESIDE, CHROME, COMMENTS, NOISE, hints_of
from siteseek.parser.html.layout import Box, Layout, Line
from siteseek.parser.html.lists import is_attachment, is_reference, without_boxes
from siteseek.parser.html.metadata import Metadata
from siteseek.parser.html.network import main_text_probabilities
from siteseek.parser.html.phrases import is_call_to_action, is_notice

# Both are under a half, since main text that is missed costs more than side text that is kept.
LEAST_PROBABILITY = 0.15
STORY_PROBABILITY = 0.3  # for a dated story, whose surroundings change while its text does not
CLEAR_SHARE, CLEAR_BYTES = 0.7, 500  # the least share of the text, and bytes, in a clear story's core
OWN_SHARE = 0.1  # a page with less than this share of its text outside the comments is a thread
SIBLING_SHARE = 0.7  # if this share of a box's paragraph text is main text, all of it is
ADVERT_LINES = 3
MOST_LINES = 3000  # a longer page is a reference or a book
NOTICE_LINES = 15  # how far from a notice's text its number and attachments stand

_WRITTEN_TAGS = {"p", "pre", "ul", "ol", "dl", "table", "blockquote"}
_DOCUMENT_NUMBER = re.compile(
    r"[\u4e00-\u9fff] ?[〔\[［【(（﹝]\d{4}[〕\]］】)）﹞] ?第?\d+ ?号|(?:发文字号|文 ?号|索 ?引 ?号) ?[:：|]"
)
_MANUAL_SOFTWARE = re.compile(r"(?i)doc|sphinx|doxygen|[ex]info|texi2|publican|gitbook|vuepress|vitepress")


def judge(layout: Layout, metadata: Metadata, url: str, headline: int | None, *, manual: bool) -> None:
    """Give each line its role, in place."""
    if manual or not 0 < len(layout.lines) <= MOST_LINES:
        lines = [layout.lines[n] for n in outside_chrome(layout, headline)]
    else:
        heuristics = run_heuristics(layout, metadata, url, headline)
        is_plain = _is_plain(layout, metadata, heuristics)  # its related links are its author's own
        if not is_plain:
            numbers = _main_numbers(layout, metadata, url, headline, heuristics)
        elif heuristics.is_story:
            numbers = _short_story(layout, headline, heuristics)
        else:
            numbers = heuristics.outside_chrome
        if not heuristics.is_thread and (is_plain or not heuristics.is_dated):
            numbers = _without_comments(layout, heuristics.core, numbers)
        lines = without_boxes([layout.lines[n] for n in numbers], Place(url, metadata), keep_related=is_plain)
    main = set(map(id, lines))
    for line in layout.lines:
        line.role = "main" if id(line) in main else "side"


def is_manual(layout: Layout, metadata: Metadata) -> bool:
    if "up" in metadata.links or _MANUAL_SOFTWARE.search(metadata.first("generator")):
        return True
    if not layout.permalinks or metadata.first("article:published_time"):
        return False
    # A blog's headings link to themselves too. In a chapter on comments, things are named for its subject.
    return "comment" in metadata.title.lower() or not any(box.hints & COMMENTS for box in layout.boxes)


def _main_numbers(
    layout: Layout, metadata: Metadata, url: str, headline: int | None, heuristics: Heuristics
) -> list[int]:
    others = _replies_and_adverts(layout, heuristics.core) if heuristics.is_story else set()
    if heuristics.is_story and _is_clear(layout, heuristics, others):
        main = set(heuristics.in_article)
    else:
        probabilities = main_text_probabilities(features_of(layout, metadata, url, headline, heuristics))
        least = STORY_PROBABILITY if heuristics.is_story else LEAST_PROBABILITY
        main = {n for n, probability in enumerate(probabilities.tolist()) if probability >= least and n != headline}
    main = (main | _sibling_paragraphs(layout, main, Place(url, metadata))) - others - _byline(layout, headline)
    is_article = heuristics.is_article and not heuristics.is_thread
    if is_article:
        numbers = sorted(main)
        main = set(numbers[: len(before_trailer([layout.lines[n] for n in numbers]))])
    if not main:
        return heuristics.outside_chrome
    main |= _notice_parts(layout, heuristics.core, headline)
    main |= _headings_of(layout.lines, main, headline or 0)
    if headline is not None:  # an article's is its title, and would be said twice
        main = main - {headline} if is_article else main | {headline}
    return sorted(main)


def _short_story(layout: Layout, headline: int | None, heuristics: Heuristics) -> list[int]:
    """The main lines of a story too short for the model.

    It loses only what the markup names, such as the byline and comments that a long one loses.
    """
    unnamed = set(outside_noise(NOISE, layout.boxes[-1], heuristics.core, layout)) - {headline}
    return [n for n in heuristics.outside_chrome if n in unnamed] or heuristics.outside_chrome


def _is_plain(layout: Layout, metadata: Metadata, heuristics: Heuristics) -> bool:
    """Whether the page has very little text, or no sign of being an article, a thread or made for sharing."""
    if sum(len(line.text.encode()) for line in layout.lines) < LEAST_PROSE_BYTES:
        return True
    return not (
        heuristics.is_article or heuristics.is_thread or metadata.items or metadata.first("og:title", "og:type")
    )


def _is_clear(layout: Layout, heuristics: Heuristics, others: set[int]) -> bool:
    """Whether one box holds most of a story's page. The network does no better there, and is slow."""
    sizes = [len(line.text.encode()) * (1 - line.linked) for line in layout.lines]
    whole = sum([sizes[n] for n in heuristics.outside_chrome if n not in others])
    return sum([sizes[n] for n in heuristics.in_article]) >= max(CLEAR_SHARE * whole, CLEAR_BYTES)


def _sibling_paragraphs(layout: Layout, main: set[int], place: Place) -> set[int]:
    """The remaining paragraphs, listings and references of boxes that are mostly main text.

    On its own, a deadline looks like a byline.
    """
    siblings: set[int] = set()
    for box in layout.boxes:
        if len(box.children) < 2 or main.isdisjoint(range(box.start, box.end)):
            continue
        own = [child for child in box.children if child.tag in _WRITTEN_TAGS and not child.hints & NOISE]
        lines = {n: layout.lines[n] for child in own for n in range(child.start, child.end)}
        links = {n for n, line in lines.items() if line.tag == "li" and line.linked >= 0.5} - main
        sizes = {n: len(line.text) for n, line in lines.items() if n not in links}
        if sum([sizes[n] for n in main.intersection(sizes)]) > SIBLING_SHARE * sum(sizes.values()):
            siblings.update(n for n in lines.keys() - main if _may_be_main_text(lines[n], place))
            wrappers = (child for child in box.children if not child.hints & (NOISE & ~ASIDE))
            siblings.update(n for child in wrappers for n in _listings_in(layout, child))
    return siblings


def _listings_in(layout: Layout, box: Box) -> range:
    """The box's lines if it is a listing, with its caption if it has one."""
    is_listing = box.end - box.start <= 2 and layout.lines[box.end - 1].tag == "pre"
    return range(box.start, box.end) if is_listing else range(0)


def _byline(layout: Layout, headline: int | None) -> set[int]:
    """The lines in the headline's <header> that say when it was posted. Their "updated" moves with every build."""
    headers = (box for box in layout.boxes if box.tag == "header" and headline in range(box.start, box.end))
    return {n for box in headers for n in range(box.start, box.end) if has_byline([layout.lines[n].text])}


def _may_be_main_text(line: Line, place: Place) -> bool:
    is_written = line.linked < 0.5 or is_reference(line, place)
    return is_written and not (line.hints & NOISE or is_notice(line.text) or is_call_to_action(line.text))


def _without_comments(layout: Layout, core: Box, numbers: list[int]) -> list[int]:
    """The line numbers without reader comments, unless the page is nearly all comments and so a thread.

    A manual's section about comments is kept: it is inside the <article>, with no comment entries or form.
    """
    end = next((box.end for box in reversed(layout.boxes) if box.tag == "article" and box.holds(core)), None)
    comments = {
        n
        for box in layout.boxes
        if box.hints & COMMENTS and box.start > core.start and hints_of(box.tag, box.node.attributes) & COMMENTS
        if (end and box.start >= end) or box.node.css_first("textarea, .comment, [id^=comment-]")
        for n in range(box.start, box.end)
    }
    rest = [n for n in numbers if n not in comments]
    own, whole = (sum([len(layout.lines[n].text) for n in some]) for some in (rest, numbers))
    return rest if own >= OWN_SHARE * whole else numbers


def _replies_and_adverts(layout: Layout, core: Box) -> set[int]:
    """The numbers of the lines in comments, and in small chrome boxes inside the core.

    Whatever is outside the story's own <article> counts as a comment. A large box may be misnamed as chrome.
    """
    return {
        n
        for box in layout.boxes
        if box.hints & COMMENTS or (box.hints & CHROME and core.holds(box) and box.end - box.start <= ADVERT_LINES)
        if not box.holds(core)
        for n in range(box.start, box.end)
        if box.hints & COMMENTS or layout.lines[n].tag != "pre"
    }


def _headings_of(lines: list[Line], main: set[int], top: int) -> set[int]:
    """The headings over main text. One that stands above both the headline and that text is the site's."""
    headings: set[int] = set()
    for n in reversed(range(min(top, max(min(main) - 1, 0)), len(lines) - 1)):
        if lines[n].level and (n + 1 in main or n + 1 in headings) and not lines[n].hints & NOISE:
            headings.add(n)
    return headings


def _notice_parts(layout: Layout, core: Box, headline: int | None) -> set[int]:
    """The lines with an official notice's number and attachments.

    People search for those, and they often stand outside its text.
    """
    lines = layout.lines
    top = core.start if headline is None else min(headline, core.start)
    above = range(max(top - NOTICE_LINES, 0), min(core.start + NOTICE_LINES, len(lines)))
    parts = {n for n in above if not lines[n].href and _DOCUMENT_NUMBER.search(lines[n].text)}
    parts.update(n for n in range(core.start, min(core.end + NOTICE_LINES, len(lines))) if is_attachment(lines[n]))
    for box in layout.boxes if parts else ():
        if box.hints & (CHROME | BESIDE | COMMENTS) and not box.holds(core):
            parts.difference_update(range(box.start, box.end))
    return parts
