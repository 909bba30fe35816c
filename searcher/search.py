"""One search, from its text to its results, over any number of shards."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping
from typing import Literal, NamedTuple

from siteseek.searcher.counting import PageCounts, count_in_side_text, count_pages
from siteseek.searcher.protocol import (
    RERANK_DEPTH,
    Candidates,
    DescribeRequest,
    Ranking,
    RankRequest,
    Search,
    SideText,
)
from siteseek.searcher.query.language import Language
from siteseek.searcher.query.nodes import Filter, FilterName, Plan, Term
from siteseek.searcher.query.planning import fit_plan, narrowed_plans, plan_query, with_endings, with_filters
from siteseek.searcher.query.sites import named_sites
from siteseek.searcher.rank.duplicates import count_texts, list_duplicates
from siteseek.searcher.rank.merging import final_scores, merge, merge_descriptions
from siteseek.searcher.results import Hit, Results
from siteseek.searcher.scoring.choice import FORMULAS
from siteseek.searcher.settings import Pin
from siteseek.searcher.shard import Session, Shard
from siteseek.searcher.tuning.query_log import query_key

MAX_RECOUNTS = 100  # the search page offers no more filters


class Options(NamedTuple):
    limit: int = 10
    offset: int = 0
    every_word: bool = False
    sort: Literal["relevance", "date"] = "relevance"
    snippets: bool = True
    explain: bool = False
    count_sites: bool = False
    is_logged: bool = True
    prefer_language: str = ""
    is_unfinished: bool = False  # the last word may be half typed
    filters: tuple[Filter, ...] = ()
    pins: tuple[Pin, ...] = ()  # of the query; or all of them, while it is unfinished
    main_text_only: bool = False
    near: str = ""  # the URL of the page that the reader is on


def search(
    session: Session,
    language: Language,
    ranking: Ranking,
    query: str,
    options: Options,
    click_boosts: Mapping[str, float],
) -> Results:
    """`click_boosts` go from 0 to 1, for the URLs that people have chosen for this query."""
    results = Results(query, 0, 0.0, [])
    endings: list[str] = []
    if options.is_unfinished:
        from siteseek.searcher.suggestions import finish

        results.completed, endings = finish(session, language, query, [pin.query for pin in options.pins])
        key = query_key(results.completed)
        options = options._replace(pins=tuple(pin for pin in options.pins if query_key(pin.query) == key))
    _search_finished(session, language, ranking, endings, options, click_boosts, results)
    if names := named_sites(query, options.filters):
        answers = session.ask(Shard.unknown_sites, names)
        results.unknown_sites = [name for name in names if all(name in unknown for unknown in answers)]
    results.partial = session.is_partial
    return results


def _search_finished(
    session: Session,
    common_language: Language,
    ranking: Ranking,
    endings: list[str],
    options: Options,
    click_boosts: Mapping[str, float],
    results: Results,
) -> None:
    plan, counts, language = _plan_with_corrections(session, common_language, ranking, endings, options, results)
    if options.count_sites:
        results.sites, results.languages = {}, {}
    if plan.any_of or plan.condition is not None:
        plan = with_filters(fit_plan(plan, counts.anywhere, ranking.totals.pages), options.filters)
        formula = FORMULAS[ranking.formula]
        weighted = formula.weigh(plan, ranking, counts.anywhere, counts.occurrences)
        if options.sort == "relevance" and (options.pins or options.prefer_language or options.near or ranking.model):
            weighted = _with_preferences(session, weighted, options, results)
        _find_in_order(session, weighted, counts.in_text, options, click_boosts, results)
        # A hit most often shows that side text is not needed, so an ordinary query pays nothing for it.
        if ranking.has_side_text and not options.main_text_only and all(hit.missing for hit in results.hits):
            in_side = count_in_side_text(session, plan.boosts)
            has_words = any(word.term in in_side for word in plan.words)
            if has_words and not _has_every_word(session, language, ranking, options, results):
                pages_with = {term: pages + in_side.get(term, 0) for term, pages in counts.in_text.items()}
                weights = {
                    term: plan.boosts[term] * formula.term_weight(ranking, pages_with[term], 0) for term in in_side
                }
                side = SideText(weights, frozenset([word.term for word in plan.words if counts.in_text[word.term]]))
                _find_in_order(session, weighted._replace(side=side), pages_with, options, click_boosts, results)
    if not (results.sites and results.languages is not None):
        return

    def total_with(test: Filter) -> int:
        narrowed = options._replace(limit=0, offset=0, count_sites=False, filters=(*options.filters, test))
        found = Results(results.query, 0, 0.0, [], completed=results.completed)
        _search_finished(session, common_language, ranking, endings, narrowed, {}, found)
        return found.total

    # Under a filter, other pages may be nearest in meaning, fewer words may do for a date order, and side text may
    # be needed. Shards count a shared text each. A filter by language also brings in the stems of rare languages.
    varies = bool(ranking.model) or options.sort == "date" or not session.is_one_snapshot
    varies = varies or (ranking.has_side_text and bool(count_in_side_text(session, plan.boosts)))
    if varies and len(results.sites) > 1:
        results.sites = _recounted(results.sites, "site_name", total_with)
    if (varies or language.with_rare_languages is not language) and len(results.languages) > 1:
        results.languages = _recounted(results.languages, "lang", total_with)


def _recounted(counts: dict[str, int], name: FilterName, total_with: Callable[[Filter], int]) -> dict[str, int]:
    return _most_first([counts | {value: total_with(Filter(name, value)) for value in list(counts)[:MAX_RECOUNTS]}])


def _has_every_word(session: Session, language: Language, ranking: Ranking, options: Options, results: Results) -> bool:
    """Whether a page that passes the filters has all the words in its main text."""
    query = results.corrected or results.completed or results.query
    plan = with_filters(plan_query(query, language, ranking.weights, ranking.zone, every_word=True), options.filters)
    return plan.condition is None or any(session.ask(Shard.has_match, plan.condition))


def _find_in_order(
    session: Session,
    search: Search,
    pages_with: Mapping[Term, int],
    options: Options,
    click_boosts: Mapping[str, float],
    results: Results,
) -> None:
    """By date, the strictest plan that finds anything is used, since no score puts the weak matches last."""
    if options.sort == "relevance":
        _find(session, search, options, click_boosts, results)
        return
    for plan in narrowed_plans(search.plan, pages_with):
        _find(session, search._replace(plan=plan), options, click_boosts, results)
        if results.total:
            return


def _plan_with_corrections(
    session: Session, language: Language, ranking: Ranking, endings: list[str], options: Options, results: Results
) -> tuple[Plan, PageCounts, Language]:
    """The query's plan and its terms' counts, after typos are corrected. The corrections go into `results`."""
    query = results.completed or results.query
    plan = plan_query(query, language, ranking.weights, ranking.zone, every_word=options.every_word)
    plan = with_endings(plan, endings) if endings else plan
    counts = count_pages(session, plan.boosts)
    pages_with = counts.anywhere if plan.any_of else counts.in_text
    unmatched = [word for word in plan.words if not pages_with[word.term]]
    names_language = "lang:" in query or (options.filters and any(one.name == "lang" for one in options.filters))
    if (unmatched or names_language) and language.with_rare_languages is not language:
        return _plan_with_corrections(session, language.with_rare_languages, ranking, endings, options, results)
    if unmatched and ranking.has_side_text and not options.main_text_only:
        in_side = count_in_side_text(session, [word.term for word in unmatched])
        unmatched = [word for word in unmatched if word.term not in in_side]
    if not unmatched or options.pins:
        return plan, counts, language
    from siteseek.searcher.corrections import correct

    results.unmatched = [word.text for word in unmatched]
    corrected, results.suggestion = correct(session, language, query, unmatched)
    if options.every_word:
        results.suggestion = results.suggestion or corrected
    elif corrected:
        results.corrected = corrected
        plan = plan_query(corrected, language, ranking.weights, ranking.zone, every_word=False)
        counts = count_pages(session, plan.boosts)
    return plan, counts, language


def _with_preferences(session: Session, search: Search, options: Options, results: Results) -> Search:
    search = search._replace(language=options.prefer_language, near=options.near)
    if search.ranking.model:
        from siteseek.searcher.hybrid import is_lexical, with_embedding

        hybrid = search if is_lexical(search) else with_embedding(session, search, search.ranking.model)
        if isinstance(hybrid, str):
            results.warning = f"Only words were searched, since {hybrid}."
        else:
            search = hybrid
    return search._replace(pins=options.pins)


def _find(
    session: Session, search: Search, options: Options, click_boosts: Mapping[str, float], results: Results
) -> None:
    wanted = options.offset + options.limit
    is_shared, by_date = not session.is_one_snapshot, options.sort == "date"
    limit = max(wanted, RERANK_DEPTH) if wanted else 1  # a count needs no order
    request = RankRequest(
        search,
        limit,
        by_date=by_date,
        with_urls=is_shared or bool(click_boosts),
        with_hashes=is_shared,
        with_sites=options.count_sites,
        explain=options.explain,
    )
    answers = session.ask(Shard.rank, request)
    candidates = merge(answers, limit)
    scores = candidates.scores if by_date else final_scores(candidates, click_boosts, search.ranking.weights.clicks)
    order = list(range(len(scores)))
    if not by_date:
        order.sort(key=scores.__getitem__, reverse=True)
    results.hits, results.total = [], count_texts(answers)
    if options.count_sites:
        results.sites = _most_first([answer.sites for answer in answers])
        results.languages = _most_first([answer.languages for answer in answers])
    if shown := order[options.offset : wanted]:
        for at, hit in zip(shown, _hits(session, search, candidates, shown, options.snippets), strict=True):
            if hit:
                hit.score, hit.explanation = scores[at], candidates.explanations[at]
                results.hits.append(hit)
        results.total -= len(shown) - len(results.hits)


def _most_first(counts: list[dict[str, int]]) -> dict[str, int]:
    return dict(sorted(sum(map(Counter, counts), Counter[str]()).items(), key=lambda item: (-item[1], item[0])))


def _hits(
    session: Session, search: Search, candidates: Candidates, shown: list[int], snippets: bool
) -> list[Hit | None]:
    wanted, pages = [candidates.text_hashes[at] for at in shown], [candidates.pages[at] for at in shown]
    request = DescribeRequest(search, snippets, wanted, pages if session.is_one_snapshot and -1 not in pages else None)
    described = merge_descriptions(session.ask(Shard.describe, request))
    list_duplicates(described)
    return list(map(described.hits.get, wanted))
