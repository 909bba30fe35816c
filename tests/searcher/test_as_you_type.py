"""Searches whose last word may be half typed, and completions."""

import random
from collections import Counter
from itertools import pairwise, product

import pytest

from library import ORIGIN
from siteseek.indexer import codec
from siteseek.searcher.index import completions
from siteseek.searcher.settings import Pin


@pytest.fixture
def manual(library, tmp_path):
    for word in ("javascript", "javadoc", "javac", "javax", "google", "good", "gone", "json", "begging"):
        library.put_all({f"/{word}/{number}": f"{word} note {number}" for number in range(3)})
    library.put("/java", "java beans").put("/go", "go routines").put("/pods", "kubernetes pods")
    library.put("/guide", "Welcome.\n# Prices\nTen a month.\n# First steps\nUnpack it.", "Guide")
    (tmp_path / "synonyms").write_text("js, javascript\nk8s, kubernetes, container orchestration\n")
    return library.update(synonyms=tmp_path / "synonyms")


@pytest.mark.parametrize(
    ("typed", "completed", "first"),
    [
        ("java", "java", "/java"),
        ("go", "go", "/go"),
        ("javas", "javascript", "/javascript/0"),
        ("js", "js", "/javascript/0"),
        ("jso", "json", "/json/0"),
        ("k8s", "k8s", "/pods"),
        ("container orch", "container orchestration", "/pods"),
    ],
)
def test_a_whole_word_or_a_synonym_stays_and_half_of_one_is_finished(manual, typed, completed, first):
    results = manual.search(typed, prefix=True)
    assert (results.completed, results.hits[0].url) == (completed, ORIGIN + first)


def test_a_pin_applies_once_its_last_word_is_begun(manual):
    pins = tuple(Pin(query, f"{ORIGIN}/guide") for query in ("Where do I begin", "pricing", "javascript", "如何安装"))
    with manual.open(pins=pins) as index:

        def is_pinned(typed):
            return f"{ORIGIN}/guide" in [hit.url for hit in index.search(typed, 1, prefix=True).hits]

        for typed in ("where do i b", "Where do I beg", "where do i begin ", "pric", "javas", "如何安", "如何安装"):
            assert is_pinned(typed), typed
        for typed in ("where do", "where do i begg", "java", "如何", "javac"):
            assert not is_pinned(typed), typed


@pytest.mark.parametrize("prefix", [False, True])
def test_a_pin_keeps_its_fragment(manual, prefix):
    pins = Pin("prices", f"{ORIGIN}/guide#first-steps"), Pin("pods", f"{ORIGIN}/guide#figure-1")
    with manual.open(pins=pins) as index:
        hit = index.search("prices", prefix=prefix).hits[0]
        assert (hit.section_url, hit.section, hit.snippet) == (pins[0].url, "First steps", "Unpack it.")
        assert [hit.section_url for hit in index.search("pods", snippets=False).hits] == [pins[1].url, f"{ORIGIN}/pods"]


def test_traditional_completions_are_spelled_as_the_pages_do(library):
    library.put("/tw", "這個軟體在台灣的網頁裏面，文檔說明", language="zh-TW").put("/cn", "这个文档很长").update()
    with library.open() as index:
        assert index.complete("台") == ["台灣"]
        assert index.complete("裏") == index.complete("里", prefer_language="zh-HK") == ["裏面"]
        assert index.complete("文") == index.complete("文", prefer_language="zh-CN") == ["文档"]
        assert (
            index.complete("文", prefer_language="zh-TW")
            == index.complete("wendang", prefer_language="zh-TW")
            == ["文檔"]
        )
        assert index.complete("网") == ["网页"]


@pytest.mark.parametrize(("max_shared", "gather_cost"), [(4, 0), (12, 2), (512, 1000)])
def test_completions_are_in_the_order_that_a_reading_of_each_page_gives(library, monkeypatch, max_shared, gather_cost):
    monkeypatch.setattr(completions, "GATHER_COST", gather_cost)
    monkeypatch.setattr(codec, "MAX_SHARED_POSTINGS", max_shared)
    monkeypatch.setattr(completions, "MAX_SHARED_POSTINGS", max_shared)
    rng, pages = random.Random(max_shared), {}
    words = [f"{first}{vowel}{last}" for first in "bk" for vowel in "aiou" for last in "bgkmnpt"]
    rng.shuffle(words)

    def commonest(prefix):
        pages_with = Counter(word for text in pages.values() for word in set(text) if word.startswith(prefix))
        return sorted(pages_with, key=lambda word: (-pages_with[word], word))

    for batch in (150, 30, 5):  # later ones replace pages, and so leave deleted ones in earlier segments
        shares = [1 / (rank + rng.uniform(1, 20)) for rank in range(len(words))]
        new = {f"/{rng.randrange(200)}": rng.choices(words, shares, k=rng.randint(1, 25)) for _ in range(batch)}
        pages |= new
        with library.put_all({url: " ".join(text) for url, text in new.items()}).open() as index:
            for prefix, limit in product(["b", "k", "ba", "ku"], [1, 8, 30]):
                assert index.complete(prefix, limit) == commonest(prefix)[:limit]
            for before, prefix in product(words[:5], "bk"):
                after = Counter(b for text in pages.values() for a, b in set(pairwise(text)) if a == before)
                expected = sorted(filter(after.get, commonest(prefix)), key=after.get, reverse=True)
                assert index.complete(f"{before} {prefix}") == [f"{before} {word}" for word in expected[:8]]
