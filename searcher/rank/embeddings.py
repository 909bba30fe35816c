"""One shard's pages by their cosine with a query. A page's is that of its nearest passage."""

from __future__ import annotations

import numpy as np

from siteseek.indexer.arrays import Array, starts_of
from siteseek.indexer.semantic.loading import current_encoder_of, encoder_of
from siteseek.indexer.semantic.matrix import Matrix, matrix_of
from siteseek.indexer.semantic.vectors import PASSAGE, vectors_are_of
from siteseek.searcher.index.reader import View
from siteseek.searcher.protocol import QueryEmbedding, Search
from siteseek.searcher.rank.matching import AllDocs, evaluate

NEAREST_PAGES = 50


def nearest(view: View, search: Search) -> list[float] | str:
    """The distinct cosines of the nearest pages, highest first; or why this shard cannot compare embeddings."""
    assert search.embedding
    encoder = encoder_of(search.embedding.model)
    if not isinstance(encoder, str) and encoder.digest != search.embedding.digest:
        encoder = current_encoder_of(search.embedding.model)
    if isinstance(encoder, str):
        return encoder
    if encoder.digest != search.embedding.digest or not vectors_are_of(view.connection, encoder):
        return f"the vectors were not made by the model {search.embedding.model} as it is now; run `siteseek index`"
    cosines = allowed_cosines(view, search)
    enough = 8 * NEAREST_PAGES
    highest = np.partition(cosines, -enough)[-enough:] if len(cosines) > enough else cosines
    return sorted(set(highest.tolist()), reverse=True)[:NEAREST_PAGES]


def allowed_cosines(view: View, search: Search) -> Array:
    """Each page's cosine, or 0 if it has no vector yet, or the query's conditions rule it out."""
    if "cosines" not in view.memo:
        assert search.embedding
        cosines = np.zeros(view.snapshot.size, np.float32)
        pages, firsts, vectors = _vectors(view, len(search.embedding.vector))
        if len(pages):
            cosines[pages] = np.maximum.reduceat(_cosines(search.embedding, vectors), firsts)
        view.memo["cosines"] = cosines
    # One search may ask under several conditions, since each filter's count is a search of its own.
    if (key := ("allowed cosines", search.plan.condition)) not in view.memo:
        allowed = evaluate(view, search.plan._replace(any_of=[]), [], AllDocs(view.snapshot.size))[1]
        view.memo[key] = view.memo["cosines"] * allowed
    return np.asarray(view.memo[key])


def nearest_passage(view: View, embedding: QueryEmbedding, page_id: int) -> int:
    """The offset in the page's text of the passage that is nearest to the query."""
    row = view.connection.execute("SELECT passages, vectors FROM vectors WHERE page_id = ?", (page_id,)).fetchone()
    if row is None:
        return 0
    starts = np.frombuffer(row[0], PASSAGE)["start"]
    return int(starts[_cosines(embedding, matrix_of(row[1], len(embedding.vector))).argmax()])


def _cosines(embedding: QueryEmbedding, vectors: Matrix) -> Array:
    encoder = encoder_of(embedding.model)
    return (
        np.zeros(len(vectors.sums), np.float32)
        if isinstance(encoder, str)
        else encoder.cosines(vectors, embedding.vector)
    )


def _vectors(view: View, dimensions: int) -> tuple[Array, Array, Matrix]:
    """The pages that have vectors, the row of each page's first vector, and the matrix of all vectors."""
    snapshot = view.snapshot
    if snapshot.vectors is None:
        rows = view.connection.execute("SELECT page_id, length(passages), vectors FROM vectors").fetchall()
        pages = snapshot.numbers_of(np.array([row[0] for row in rows], np.int64))
        rows = [row for row, page in zip(rows, pages.tolist(), strict=True) if page >= 0]
        firsts = starts_of(np.array([row[1] // PASSAGE.itemsize for row in rows], np.intp))[:-1]
        snapshot.vectors = pages[pages >= 0], firsts, matrix_of(b"".join([row[2] for row in rows]), dimensions)
    return snapshot.vectors
