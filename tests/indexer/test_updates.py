import random
from itertools import count

import pytest

from library import ThisProcess, answers, random_page, random_query, random_text
from siteseek.crawldb.connections import reading
from siteseek.crawldb.workers import Workers
from siteseek.indexer import merging, stage
from siteseek.indexer.inspection import index_problems
from siteseek.indexer.merging import next_merge
from siteseek.indexer.segments import Summary
from siteseek.indexer.settings import IndexSettings


def problems(library):
    with reading(library.path) as connection:
        return index_problems(connection)


@pytest.mark.parametrize("seed", range(4))
def test_any_history_answers_as_a_rebuild_does(new_library, monkeypatch, seed):
    monkeypatch.setattr(merging, "RANGE_BYTES", 300)
    monkeypatch.setattr("siteseek.indexer.codec.ROW_POSTINGS", 40)
    rng, lived, fresh = random.Random(seed), new_library(), new_library()
    urls, pages, links = [f"/{rng.choice(['tea', 'cup'])}/{number}" for number in range(50)], {}, {}
    for _ in range(250):
        url, other, step = *rng.sample(urls, 2), rng.random()
        if step < 0.4:
            pages[url] = random_page(rng)
            lived.put(url, **pages[url])
        elif step < 0.5:
            pages.pop(url, None)
            lived.remove(url)
        elif step < 0.8:
            url, other = rng.choice(list(links)) if links and step < 0.58 else (url, other)
            links[url, other] = (
                rng.choice([None, random_text(rng, 2)]),
                rng.choice(["link", "link", "redirect", "nofollow"]),
            )
            lived.link(url, other, *links[url, other])
        else:
            steps, patience = count(), rng.choice([1, 3, 6, 1000])
            lived.update(lambda steps=steps, patience=patience: next(steps) < patience, final=rng.random() < 0.7)
    for url in rng.sample(list(pages), len(pages)):
        fresh.put(url, **pages[url])
    for ends, link in links.items():
        fresh.link(*ends, *link)

    queries = [random_query(rng) for _ in range(25)]
    with lived.update().open() as first, fresh.update().open() as second:
        assert answers(first, queries, limit=30, explain=True) == answers(second, queries, limit=30, explain=True)
        assert [first.complete(text) for text in "tbs"] == [second.complete(text) for text in "tbs"]
    assert problems(lived) == []


def test_workers_build_the_same_index(new_library, monkeypatch):
    rng, alone, helped = random.Random(1), new_library(), new_library()
    for number in range(40):
        page = random_page(rng)
        for library in (alone, helped):
            library.put(f"/{number}", **page)
    alone.update()
    monkeypatch.setattr(stage, "INLINE_BYTES", 0)
    monkeypatch.setattr(stage, "BATCH_BYTES", 1500)
    workers = Workers(2)
    stage.update_index(helped.db, IndexSettings(), workers)
    workers.close()
    queries = [random_query(rng) for _ in range(20)]
    with alone.open() as first, helped.open() as second:
        assert answers(first, queries) == answers(second, queries)


def test_a_small_change_leaves_the_large_segment_alone(library):
    library.put_all({f"/{number}": f"tea number{number}" for number in range(100)})
    before = library.sql("SELECT * FROM postings")
    for number in range(10):
        library.put(f"/{number}", "coffee").update()
    assert set(before) <= set(library.sql("SELECT * FROM postings"))
    assert library.sql("SELECT count(*) FROM segments WHERE kind = 'text'")[0][0] <= 4
    assert library.search("tea").total == 90


def test_segments_merge_by_size_and_by_deletions():
    def plan(*sizes, deleted=0, final=True):
        return next_merge([Summary(number, 100, deleted, size) for number, size in enumerate(sizes)], final)

    assert plan(10**6, 1000, 1000, 1000) == [1, 2, 3]
    assert plan(10**6, 1000, 1000, 1000, final=False) == []
    assert plan(10**6, 10**5, 10**4) == []
    assert plan(*[merging.MAX_SEGMENT_WORDS] * 5) == []
    assert plan(10**6, deleted=50) == [0]


def test_link_text_passes_through_a_redirect_and_changes_alone(library):
    library.put("/new", "a page").link("/old", "/new", "", "redirect").link("/home", "/old", "zebra").update()
    text_segments = library.sql("SELECT id FROM segments WHERE kind = 'text'")
    assert library.finds("zebra") == ["/new"]
    library.link("/home", "/old", "giraffe").update()
    assert (library.finds("zebra"), library.finds("giraffe")) == ([], ["/new"])
    assert library.sql("SELECT id FROM segments WHERE kind = 'text'") == text_segments


def test_another_stemmer_rebuilds_the_index(library):
    assert library.put_all({"/a": "running"}).finds("run") == ["/a"]
    assert library.update(stemmer="none").finds("run") == []
    assert library.finds("running") == ["/a"]


def test_purging_leaves_no_word_of_a_removed_page(library):
    library.put_all({f"/{number}": f"tea {number}" for number in range(9)} | {"/gone": "password"})
    stage.purge_index(library.remove("/gone").update().db, ThisProcess)
    assert not library.sql("SELECT 1 FROM postings WHERE terms LIKE '%password%' OR terms LIKE '%gone%'")
    assert library.search("tea").total == 9


@pytest.mark.parametrize(
    "damage",
    [
        "DELETE FROM postings",
        "UPDATE postings SET frequencies = x'00'",
        "UPDATE postings SET terms = replace(terms, 'tea', 'teb')",
        "DELETE FROM segments",
        "UPDATE pages SET text = 'coffee'",
    ],
)
def test_damage_is_noticed_and_a_rebuild_mends_it(library, damage):
    library.put_all({"/a": "green tea", "/b": "black tea"})
    library.sql(damage)
    library.sql("DELETE FROM index_queue")
    assert problems(library)
    stage.rebuild_index(library.db)
    assert problems(library.update()) == []


def test_the_space_that_a_merge_frees_goes_back_to_the_disk(library, monkeypatch):
    monkeypatch.setattr("siteseek.crawldb.connections.SHRINK_PAGES", 2)
    monkeypatch.setattr(stage, "BATCH_BYTES", 50_000)
    monkeypatch.setattr(stage, "INLINE_BYTES", 1 << 30)
    library.put_all({f"/{page}": " ".join(f"w{page}x{word}" for word in range(1000)) for page in range(40)})
    with reading(library.path) as connection:
        assert connection.execute("SELECT max(id) FROM segments WHERE kind = 'text'").fetchone()[0] > 3
        assert connection.execute("PRAGMA freelist_count").fetchone()[0] < 2
    assert problems(library) == []
