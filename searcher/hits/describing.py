"""The top pages of a search as hits: which copy to show, what it lacks, and its snippet."""

from __future__ import annotations

import numpy as np

from siteseek.indexer.arrays import Array
from siteseek.searcher.hits.highlights import Highlighter
from siteseek.searcher.hits.page_text import PageText, read_page_texts
from siteseek.searcher.hits.pinned import open_at, pinned_fragment
from siteseek.searcher.hits.sections import Scored, add_label, add_sections
from siteseek.searcher.index.reader import View
from siteseek.searcher.protocol import Copy, Described, DescribeRequest, Search
from siteseek.searcher.query.language import Language
from siteseek.searcher.query.nodes import in_side_text
from siteseek.searcher.rank.duplicates import pages_to_show
from siteseek.searcher.rank.side_text import needs_side_text
from siteseek.searcher.results import Hit
from siteseek.searcher.scoring.sections import section_scores

MAX_LINKS_READ = 500


def describe(view: View, request: DescribeRequest, language: Language) -> Described:
    """A page that was removed a moment ago, and is still in the index, gives no hit."""
    snapshot, search = view.snapshot, request.search
    copies: dict[int, list[Copy]] = {}
    if request.own_pages is None:
        pages = pages_to_show(view, search, request.text_hashes, copies)
        text_hashes = snapshot.hashes[pages].tolist()
    else:
        pages, text_hashes = np.array(request.own_pages), request.text_hashes

    rows = view.connection.execute(
        """SELECT url, title, published, published_from, breadcrumb, found_on, pages.id, text_hash
           FROM json_each(?) LEFT JOIN pages ON pages.id = value""",
        (str(snapshot.page_ids[pages].tolist()),),
    ).fetchall()
    sites = view.site_names(pages) if search.ranking.has_several_sites else [""] * len(pages)
    highlighter = Highlighter(search, language.analyser) if request.snippets else None
    by_side = pages[needs_side_text(view, search, pages)].tolist() if search.side else []
    scored = _section_scores(view, search, pages) if highlighter else {}
    texts = read_page_texts(view, {page_id: its for *_, page_id, its in rows if page_id}) if highlighter else {}
    hits = {}
    for text_hash, page, row, site, missing in zip(
        text_hashes, pages.tolist(), rows, sites, _missing(view, search, pages), strict=True
    ):
        url, title, published, published_from, breadcrumb, found_on, page_id, _ = row
        if not url:
            continue
        hit = hits[text_hash] = Hit(
            url=url,
            section_url=url,
            title=title,
            snippet="",
            score=0.0,
            published=published,
            published_from=published_from,
            missing=missing,
            breadcrumb=breadcrumb,
            found_on=found_on,
            site=site,
        )
        text = texts.get(page_id)
        if page in by_side:
            _explain_by_side_text(view, search, page, hit, highlighter)
        elif highlighter and text:
            is_by_similarity = search.embedding and 2 * len(missing) > len(search.plan.words)
            at = _nearest_passage(view, search, page) if is_by_similarity else None
            add_sections(hit, text, highlighter, scored.get(page), at)
            if missing and not (hit.highlights or hit.title_highlights):
                add_label(hit, _link_texts(view, page), highlighter)
        if search.pins and (fragment := pinned_fragment(url, search.pins)):
            open_at(hit, fragment, text)
            hit.highlights = highlighter.spans(hit.snippet) if highlighter else []
    return Described(hits, copies)


def _section_scores(view: View, search: Search, pages: Array) -> dict[int, Scored]:
    scores = section_scores(view, search, pages)
    return {page: (scores, index) for index, page in enumerate(scores.pages.tolist())} if scores else {}


def _link_texts(view: View, page: int) -> list[str]:
    sql = "SELECT DISTINCT text FROM (SELECT text FROM links WHERE to_id = ? AND kind != 'redirect' LIMIT ?) ORDER BY 1"
    rows = view.connection.execute(sql, (int(view.snapshot.page_ids[page]), MAX_LINKS_READ))
    return [line for (text,) in rows for line in text.splitlines()]


def _explain_by_side_text(view: View, search: Search, page: int, hit: Hit, highlighter: Highlighter | None) -> None:
    """Make the snippet from the side text, to show the words that the main text lacks."""
    assert search.side
    lacking = [word for word in search.plan.words if word.text in hit.missing]
    supplied = [word for word in lacking if page in view.counts(in_side_text(word.term)).in_text.pages]
    hit.in_main_text, hit.missing = False, [word.text for word in lacking if word not in supplied]
    if highlighter:
        page_id = int(view.snapshot.page_ids[page])
        (text,) = view.connection.execute("SELECT side_text FROM pages WHERE id = ?", (page_id,)).fetchone()
        narrowed = search._replace(plan=search.plan._replace(words=supplied), weights=search.side.weights)
        add_sections(hit, PageText(text), Highlighter(narrowed, highlighter.analyser))
        hit.highlights, hit.title_highlights = highlighter.spans(hit.snippet), highlighter.spans(hit.title)


def _nearest_passage(view: View, search: Search, page: int) -> int:
    from siteseek.searcher.rank.embeddings import nearest_passage

    assert search.embedding
    return nearest_passage(view, search.embedding, int(view.snapshot.page_ids[page]))


def _missing(view: View, search: Search, pages: Array) -> list[list[str]]:
    numbers = pages.tolist()
    missing: list[list[str]] = [[] for _ in numbers]
    for word in search.plan.words:
        with_word = view.counts(word.term).in_text.pages
        nearest = with_word.take(with_word.searchsorted(pages), mode="clip").tolist() if len(with_word) else []
        for at, page in enumerate(numbers) if nearest != numbers else ():
            if not nearest or nearest[at] != page:
                missing[at].append(word.text)
    return missing
