import random
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from siteseek.crawldb.errors import SiteseekError, UsageError
from siteseek.searcher.index import cache, reader
from siteseek.searcher.tuning.query_log import query_log_path


def logged(library, table):
    with closing(sqlite3.connect(query_log_path(library.path))) as connection:
        return [query for (query,) in connection.execute(f"SELECT query FROM {table}")]


def test_a_cached_result_never_outlives_its_index(library):
    with library.open() as index:
        assert index.search("tea").total == 0
        library.put_all({"/a": "tea"})
        index.search("tea").hits.clear()
        assert len(index.search("tea").hits) == 1
        assert index.cache_counters()["results"].hits == 1
        library.remove("/a")
        assert index.search("tea", cache=False).hits == []
        library.update()
        assert index.search("tea").total == 0


def test_searches_run_side_by_side_while_the_index_changes(library):
    def search_until_done():
        totals = [0]
        while totals[-1] < 8:
            results = index.search("green tea", limit=50, cache=False)
            assert len(results.hits) == results.total
            totals.append(results.total)
        return totals

    with library.open() as index, ThreadPoolExecutor(3) as pool:
        searches = [pool.submit(search_until_done) for _ in range(3)]
        for number in range(8):
            library.put_all({f"/{number}": f"green tea {number}", "/0": f"tea again {number}"})
        assert all(search.result() == sorted(search.result()) for search in searches)


def test_the_cache_is_bounded_in_bytes_and_in_time(monkeypatch):
    monkeypatch.setattr(cache, "monotonic", lambda: 0)
    kept = cache.Cache(max_bytes=100, seconds=10)
    for key in "abc":
        kept.put(key, key, 40)
        kept.get("a")
    kept.put("huge", "huge", 101)
    assert [kept.get(key) for key in ("a", "b", "c", "huge")] == ["a", None, "c", None]
    monkeypatch.setattr(cache, "monotonic", lambda: 11)
    assert kept.get("a") is None
    kept.put("d", "d", 1)
    assert kept.bytes == 1


def test_searching_works_with_no_cache(library):
    with library.put_all({"/a": "tea"}).open(cache_megabytes=0) as index:
        assert index.search("tea").total == 1
        assert {counters.bytes for counters in index.cache_counters().values()} == {0}


def test_queries_are_logged_beside_the_database_unless_turned_off(library):
    with library.put_all({"/a": "tea"}).open(query_log=False, slow_query_ms=0) as index:
        index.search("secret")
        index.record_click("secret", "https://docs.example/a", 1)
    assert not query_log_path(library.path).exists()
    with library.open(slow_query_ms=1e-6) as index:
        index.search("tea")
    assert logged(library, "queries") == logged(library, "slow_queries") == ["tea"]


def test_a_log_that_cannot_be_written_does_not_stop_a_search(library):
    query_log_path(library.path).mkdir()
    with library.put_all({"/a": "tea"}).open() as index:
        index.record_click("tea", "https://docs.example/a", 1)
        assert index.search("tea").total == 1


def test_a_page_that_people_keep_choosing_gets_a_bounded_boost(library):
    with library.put_all({"/a": "tea x", "/b": "tea y"}).open() as index:
        first, second = index.search("tea").hits
        index.record_click("tea", second.url, 2)
        assert index.search("tea").hits[0].url == first.url
        for _ in range(60):
            index.record_click("Tea ", second.url, 2)
        boosted = index.search("tea").hits[0]
        assert boosted.url == second.url
        assert second.score < boosted.score < 1.5 * second.score
        assert index.search("teas").hits[0].score == pytest.approx(first.score)


def test_a_damaged_index_is_reported_with_its_cure(library):
    library.put_all({"/a": "tea"}).sql("UPDATE postings SET frequencies = x'00'")
    with pytest.raises(SiteseekError, match="check --repair"):
        library.search("tea")


def test_a_query_past_its_budget_is_refused(library):
    library.put("/a", "green tea").update()
    with library.open() as index:
        index._engine.shards.reader.budget_seconds = 1e-9
        with pytest.raises(UsageError, match="too costly"):
            index.search("a* b* c*")


def test_positions_read_page_by_page_rank_as_those_read_whole(library, monkeypatch):
    rng, words = random.Random(5), ["tea", "leaf", "pot", "cup", "the", "龙井", "茶叶", "shared_ptr"]

    def text(length):
        return "\n".join(rng.choice(["", "# "]) + " ".join(rng.choices(words, k=4)) for _ in range(length))

    for length in (3, 200):  # two segments, of which one has positions of two bytes
        library.put_all({f"/{rng.randrange(40)}": text(rng.randint(1, length)) for _ in range(25)})
    queries = [" ".join(rng.sample(words, rng.randint(1, 3))) for _ in range(40)]

    def answers():
        with library.open() as index:
            return [index.search(query, explain=True).hits for query in queries]

    whole = answers()
    monkeypatch.setattr(reader, "MANY_PAGES", 0)
    assert answers() == whole
    assert sum("proximity" in hit.explanation for hits in whole for hit in hits) > 100


def test_a_hit_shows_its_page_and_site_as_they_are_now(library):
    library.put("/a", "Hello.\n# Brewing\nSteep the tea briefly.", site="old").put("/b", "coffee", site="other")
    with library.update().open() as index:

        def shown():
            (hit,) = index.search("tea", cache=False).hits
            return hit.site, hit.section, hit.snippet

        assert shown() == shown() == ("old", "Brewing", "Steep the tea briefly.")
        library.put("/a", "Hello.\n# Serving\nPour the tea slowly.", site="old")
        assert shown() == ("old", "Serving", "Pour the tea slowly.")
        library.put("/a", "Hello.\n# Serving\nPour the tea slowly.", site="new").update()
        assert shown() == shown() == ("new", "Serving", "Pour the tea slowly.")
