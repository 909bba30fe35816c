import numpy as np
import pytest

from siteseek.indexer.arrays import starts_of
from siteseek.indexer.codec import Postings, decode, decode_term, encode, page_counts, read_positions, term_number


def random_postings(rng):
    sizes = rng.choice([1, 2, 30, 900], rng.integers(1, 40))
    largest = rng.choice([1000, 60_000, 3_000_000])
    pages = np.concatenate([np.sort(rng.choice(largest, size, replace=False)) for size in sizes])
    counts = rng.integers(0, 3, (3, len(pages)))
    counts[2] += 1
    counts[2, 0] = rng.choice([1, 300, 70_000])
    spans = np.add.reduceat(counts.sum(axis=0), starts_of(sizes)[:-1]) * rng.integers(0, 2, len(sizes))
    terms = sorted(f"词{number}" for number in range(len(sizes)))
    return Postings(terms, sizes, spans, pages, counts, rng.integers(0, largest, spans.sum()))


@pytest.mark.parametrize("seed", range(25))
def test_postings_come_back_as_they_went_in(seed):
    postings = random_postings(np.random.default_rng(seed))
    rows = list(encode(postings))
    whole = [decode([row[1:]]) for row in rows]
    for name, original in postings._asdict().items():
        assert np.array_equal(np.concatenate([getattr(one, name) for one in whole], axis=-1), original)
        assert np.array_equal(getattr(decode([row[1:] for row in rows]), name), original)

    starts, position_starts = starts_of(postings.sizes), starts_of(postings.spans)
    for number, term in enumerate(postings.terms):
        row = max(row for row in rows if row.first_term <= term)
        gaps, counts, extent = decode_term(term_number(term, row.terms), row.frequencies)
        assert page_counts(row.frequencies)[term_number(term, row.terms)] == len(gaps)
        assert term_number(f"{term}?", row.terms) is None
        pages = gaps.cumsum()
        own = slice(*starts[number : number + 2])
        assert np.array_equal(pages, postings.pages[own])
        assert np.array_equal(counts, postings.counts[:, own])
        positions = read_positions(row.positions, extent.total)[extent.begin : extent.end]
        assert np.array_equal(positions, postings.positions[slice(*position_starts[number : number + 2])])
