"""One search, from its text to its results, over any number of shards."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from operator import itemgetter
from typing import Literal, NamedTuple

import numpy as np

from indexer.fingerprints import NEAR_BITS
from searcher.counting import PageCounts, count_pages
from searcher.describing import MAX_LISTED_COPIES
from searcher.language import Language
from searcher.planning import fit_plan, plan_query
from searcher.protocol import WINDOW, Candidate, DescribeRequest, Ranked, RankRequest, Search, Session
from searcher.proximity import MAX_TERMS, Neighbour
from searcher.query import Phrase, Plan
from searcher.results import Hit, Results
from searcher.scoring import Ranking
from searcher.shard import Shard

MAX_COMPARED = 200  # a page is checked for being a near duplicate of this many of the best


class Options(NamedTuple):
    limit: int = 10
    offset: int = 0
    every_word: bool = False
    sort: Literal["relevance", "date"] = "relevance"
    snippets: bool = True
    explain: bool = False
    count_sites: bool = False


class Winner(NamedTuple):
    candidate: Candidate
    near_hashes: list[int]  # of the near duplicates folded into it


def search(
    session: Session,
    language: Language,
    ranking: Ranking,
    query: str,
    options: Options,
    lifts: Mapping[str, float],
) -> Results:
    """`lifts` go from 0 to 1, for the URLs that people have chosen for this query."""
    results = Results(query, 0, 0.0, [])
    plan = plan_query(query, language, ranking.weights, options.every_word)
    counts = count_pages(session, list(plan.boosts))
    pages_with = counts.known_by if plan.any_of else counts.holding
    if unmatched := [word for word in plan.words if not pages_with[word.term]]:
        from searcher.suggestions import correct

        results.unmatched = [word.text for word in unmatched]
        mended = correct(session, query, unmatched)
        if options.every_word:
            results.suggestion = mended
        elif mended:
            results.corrected = mended
            plan = plan_query(mended, language, ranking.weights, every_word=False)
            counts = count_pages(session, list(plan.boosts))
    results.sites = {} if options.count_sites else None
    if plan.any_of or plan.condition is not None:
        _find(
            session,
            _weigh(fit_plan(plan, counts.known_by, ranking.totals.pages), ranking, counts),
            options,
            lifts,
            results,
        )
    results.partial = session.is_partial
    return results


def _weigh(plan: Plan, ranking: Ranking, counts: PageCounts) -> Search:
    pages_with, occurrences = counts.known_by, counts.occurrences
    if ranking.formula == "classic":
        by_word = {word.term: ranking.weight_of(pages_with[word.term], 0) for word in plan.words}
        return Search(plan, ranking, dict.fromkeys(plan.any_of, 0.0) | by_word, [])
    weights = {
        term: boost * ranking.weight_of(pages_with[term], occurrences[term])
        for term, boost in plan.boosts.items()
        if pages_with[term]
    }
    proximity = ranking.weights.proximity
    neighbours = {
        word.term: Neighbour(word.term, word.width, proximity * weights[word.term])
        for word in plan.sequence
        if isinstance(word.term, str | Phrase) and weights.get(word.term)
    }
    is_worthwhile = proximity and len(neighbours) > 1
    return Search(plan, ranking, weights, list(neighbours.values())[:MAX_TERMS] if is_worthwhile else [])


def _find(session: Session, search: Search, options: Options, lifts: Mapping[str, float], results: Results) -> None:
    wanted = options.offset + options.limit
    is_shared, by_date = not session.is_one_snapshot, options.sort == "date"
    limit = max(wanted, WINDOW)
    while True:
        request = RankRequest(
            search, limit, by_date, is_shared or bool(lifts), is_shared, options.count_sites, options.explain
        )
        answers = session.ask(Shard.rank, request)
        candidates = _merge(answers, limit)
        if not by_date:
            candidates[:WINDOW] = _rerank(candidates[:WINDOW], lifts, search.ranking.weights.clicks)
        winners = _fold_near_duplicates(candidates)
        if len(winners) >= wanted or len(candidates) < limit:
            break
        limit *= 4
    results.total = _count_texts(answers) - (len(candidates) - len(winners))
    if options.count_sites:
        sites = sum((Counter(answer.sites) for answer in answers), Counter[str]())
        results.sites = dict(sorted(sites.items(), key=lambda item: (-item[1], item[0])))
    if shown := winners[options.offset : wanted]:
        results.hits = _hits(session, search, shown, options.snippets)
        results.total -= len(shown) - len(results.hits)


def _merge(answers: list[Ranked], limit: int) -> list[Candidate]:
    if len(answers) == 1:
        return answers[0].candidates
    best: dict[int, Candidate] = {}
    for candidate in sorted((one for answer in answers for one in answer.candidates), key=itemgetter(0, 1)):
        best.setdefault(candidate.text_hash, candidate)
    return list(best.values())[:limit]


def _count_texts(answers: list[Ranked]) -> int:
    hashes = [answer.hashes for answer in answers if answer.hashes is not None]
    repeats = sum(map(len, hashes)) - len(np.unique(np.concatenate(hashes))) if len(hashes) > 1 else 0
    return sum([answer.total for answer in answers]) - repeats


def _rerank(window: list[Candidate], lifts: Mapping[str, float], weight: float) -> list[Candidate]:
    """Scores only rise here, so the window stays above the rest, and one page of results follows another."""
    reranked = []
    for order, url, score, bonus, text_hash, fingerprint, explanation in window:
        lift = weight * lifts[url] * abs(score + bonus) if url in lifts else 0.0
        if explanation is not None:
            explanation |= {name: part for name, part in (("proximity", bonus), ("clicks", lift)) if part}
        reranked.append(
            Candidate(order - bonus - lift, url, score + bonus + lift, bonus, text_hash, fingerprint, explanation)
        )
    return sorted(reranked, key=itemgetter(0))


def _fold_near_duplicates(candidates: list[Candidate]) -> list[Winner]:
    winners: list[Winner] = []
    judged: list[tuple[int, list[int]]] = []
    for candidate in candidates:
        fingerprint = candidate.fingerprint[0] << 64 | candidate.fingerprint[1]
        for other, near_hashes in judged if fingerprint else ():
            if (fingerprint ^ other).bit_count() <= NEAR_BITS:
                near_hashes.append(candidate.text_hash)
                break
        else:
            winners.append(Winner(candidate, []))
            if fingerprint and len(judged) < MAX_COMPARED:
                judged.append((fingerprint, winners[-1].near_hashes))
    return winners


def _hits(session: Session, search: Search, winners: list[Winner], snippets: bool) -> list[Hit]:
    best = _describe(session, search, [winner.candidate.text_hash for winner in winners], snippets)
    near_hashes = [one for winner in winners for one in winner.near_hashes[:MAX_LISTED_COPIES]]
    near = _describe(session, search, near_hashes, snippets=False) if near_hashes else {}
    hits = []
    for candidate, near_hashes in winners:
        if hit := best.get(candidate.text_hash):
            hit.score, hit.explanation = candidate.score, candidate.explanation
            for other in filter(None, map(near.get, near_hashes)):
                hit.duplicates = [*hit.duplicates, other.url, *other.duplicates][:MAX_LISTED_COPIES]
            hits.append(hit)
    return hits


def _describe(session: Session, search: Search, text_hashes: list[int], snippets: bool) -> dict[int, Hit]:
    request = DescribeRequest(search, text_hashes, snippets, session.is_one_snapshot)
    hits: dict[int, Hit] = {}
    copies_of: dict[int, list[tuple[int, str]]] = {}
    for answer in session.ask(Shard.describe, request):
        for text_hash, copies, hit in answer:
            if text_hash in hits:
                hit = hit if copies < copies_of[text_hash] else hits[text_hash]
                copies = sorted(copies + copies_of[text_hash])
            if len(copies) > 1:
                hit.duplicates = [url for _, url in copies[1 : MAX_LISTED_COPIES + 1]]
            hits[text_hash], copies_of[text_hash] = hit, copies
    return hits
