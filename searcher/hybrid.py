"""Hybrid search: vector similarity is added to BM25, and weighs more the worse the words match."""

from __future__ import annotations

from itertools import chain

from siteseek.indexer.semantic.loading import current_encoder_of, encoder_of
from siteseek.searcher.protocol import QueryEmbedding, RankRequest, Search
from siteseek.searcher.query.nodes import Prefix
from siteseek.searcher.rank.embeddings import NEAREST_PAGES
from siteseek.searcher.scoring.choice import FORMULAS
from siteseek.searcher.shard import Session, Shard

QUERY_TOKENS = 96
RELATED_SHARE = 0.2  # of the way from the cosine of unrelated texts to 1; a page below that is no match
# The weight of vector similarity, as a multiple of the top BM25 score. Tuned like the default weights.
MIN_WEIGHT, MAX_WEIGHT = 3.0, 30.0
GOOD_MATCH = 0.8  # a best score of this many times the words' weights needs no help


def is_lexical(search: Search) -> bool:
    """Whether to search words alone: an identifier, phrase or prefix asks for an exact match."""
    words = search.plan.words
    is_name = any(name.kind == "identifier" and len(name.words) >= len(words) for name in search.plan.names)
    is_exact = any(word.is_quoted or isinstance(word.term, Prefix) for word in words)
    is_hybrid = search.ranking.weights.meaning and FORMULAS[search.ranking.formula].supports_hybrid
    return is_name or is_exact or not words or not is_hybrid


def with_embedding(session: Session, search: Search, model: str) -> Search | str:
    """The search with its query's embedding, or the reason why there can be none."""
    if isinstance(encoder := encoder_of(model), str):
        return encoder
    embedding = QueryEmbedding(model, encoder.digest, encoder.encode(search.plan.text, QUERY_TOKENS))
    nearest = session.ask(Shard.nearest, search._replace(embedding=embedding))
    if obstacles := [answer for answer in nearest if isinstance(answer, str)]:
        is_reloaded = current_encoder_of(model) is not encoder
        return with_embedding(session, search, model) if is_reloaded else obstacles[0]
    cosines = sorted({*chain(*(answer for answer in nearest if not isinstance(answer, str)))}, reverse=True)
    least = encoder.unrelated_cosine + RELATED_SHARE * (1 - encoder.unrelated_cosine)
    floor = max([least, *cosines[NEAREST_PAGES - 1 : NEAREST_PAGES]])
    answers = session.ask(Shard.rank, RankRequest(search, limit=1))
    best = max([score for answer in answers for score in answer.candidates.scores], default=0.0)
    unknown = FORMULAS[search.ranking.formula].term_weight(
        search.ranking, 0, 0
    )  # a word that no page has weighs as much as any can
    wanted = sum([search.weights.get(word.term, unknown) for word in search.plan.words])
    lack = 1 - min(best / wanted / GOOD_MATCH, 1)
    weight = search.ranking.weights.meaning * (MIN_WEIGHT + (MAX_WEIGHT - MIN_WEIGHT) * lack**2)
    return search._replace(embedding=embedding._replace(floor=floor, gain=weight * (best or 1.0)))
