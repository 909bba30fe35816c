import random

import pytest

from siteseek.crawldb.errors import UsageError

PAGES = {
    "/green": "green tea is steamed",
    "/black": "black tea is dried, and the green leaf turns",
    "/coffee": "black coffee with milk",
    "/shell": "run ls -l --force, then print(x)",
    "/hamlet": "to be or not to be",
    "/ball": "这家公司生产羽毛球拍",
}


@pytest.mark.parametrize(
    ("query", "pages"),
    [
        ("green coffee", "black coffee green"),
        ("green AND coffee", ""),
        ("steamed OR milk", "coffee green"),
        ("black (tea OR juice)", "black"),
        ("black AND milk OR steamed", "coffee green"),
        ('"green tea"', "green"),
        ("“green tea” coffee", "green"),
        ('"tea green"', ""),
        ("tea -black", "green"),
        ("tea NOT black", "green"),
        ('tea -"green tea"', "black"),
        ("black -(milk OR sugar)", "black"),
        ("steame*", "green"),
        ("what is the milk", "coffee"),
        ("to be", "hamlet"),
        ("ls -l", "shell"),
        ("--force", "shell"),
        ("print()", "shell"),
        ("((milk", "coffee"),
        ('milk" AND', "coffee"),
        ("after:steamed", "green"),
        ("怎么生产球拍", "ball"),
        ('"生产羽毛球"', "ball"),
        ("球拍 -公司", ""),
        ("球拍 －公司", ""),
        ("「生产羽毛球」", "ball"),
        ("『羽毛球生产』", ""),
        ("", ""),
        ('?!* () - ""', ""),
    ],
)
def test_a_query_means_what_it_looks_like(library, query, pages):
    assert library.put_all(PAGES).finds(query) == [f"/{page}" for page in pages.split()]


def test_a_name_in_capitals_prefers_its_own_spelling(library):
    library.put("/a", "SUMIFS adds", "SUMIFS").put("/b", "SUMIF adds", "SUMIF").update()
    assert (library.ranked("SUMIF"), library.ranked("SUMIFS")) == (["/b", "/a"], ["/a", "/b"])


def test_any_text_is_a_valid_query(library):
    pieces = [
        *"\"'()（）“”*-:\\%_ \t\n\0\ud800茶頁ﬁ😀",
        " AND ",
        " OR ",
        "NOT ",
        "title:",
        "site:",
        "path:",
        "after:",
        "2024",
        "tea",
        "the",
    ]
    rng = random.Random(1)
    queries = ["".join(rng.choices(pieces, k=rng.randrange(14))) for _ in range(300)]
    with library.put_all(PAGES).open() as index:
        for query in [*queries, "(" * 5000 + "tea", "NOT " * 5000, "tea OR " * 5000, "茶" * 5000, "x" * 10**6]:
            results = index.search(query, all=rng.random() < 0.3, explain=True, count_sites=True)
            assert len(results.hits) == results.total
            assert len(index.complete(query, 3)) <= 3


def test_filters_narrow_by_title_site_path_and_date(library):
    library.put("https://a.example/guide/one", "tea 1", "Kettles", published="2023-05-01", site="manual")
    library.put("https://news.b.example:81/%E8%8C%B6/guide", "tea kettle", published="2024-01-01")
    library.put("https://ab.example/three", "tea 3").update()
    first, third, second = library.finds("tea")
    for query, expected in {
        "title:kettle": [first],
        "tea site:manual": [first],
        "tea SITE:B.example": [second],
        "site:https://a.example/guide": [first],
        "tea (site:manual OR site:ab.example)": [first, third],
        "tea -site:manual": [third, second],
        "tea path:/guide": [first],
        "tea path:guide": [first, second],
        "path:/茶": [second],
        "tea after:2024": [second],
        "tea before:2024-01-01": [first],
        "coffee site:manual": [],
    }.items():
        assert library.finds(query) == expected, query
    assert library.ranked("tea", sort="date") == [second, first, third]
    assert library.search("tea", count_sites=True).sites == {"ab.example": 1, "manual": 1, "news.b.example:81": 1}


def test_a_very_long_query_keeps_its_rarest_words(library):
    common = " ".join(f"common{number}" for number in range(200))
    library.put_all({"/a": f"one {common}", "/b": f"{common[::-1]} {common}", "/rare": "quillfern"})
    assert "/rare" in library.finds(f"{common} " * 20 + "quillfern")


def test_a_hit_names_the_words_that_it_lacks_as_they_were_typed(library):
    results = library.put_all(PAGES).search("Steamed the 茶葉")
    assert [hit.missing for hit in results.hits] == [["茶葉"]]
    assert results.unmatched == ["茶葉"]


@pytest.mark.parametrize("typo", ["cofee", "coffeu", "ocffee", "Cofffee"])
def test_a_typo_is_mended_from_the_sites_own_words(library, typo):
    results = library.put_all(PAGES).search(f"black {typo}")
    assert (results.corrected, results.unmatched) == ("black coffee", [typo])
    assert results.hits[0].url.endswith("/coffee")
    strict = library.search(f"black {typo}", all=True)
    assert (strict.total, strict.corrected, strict.suggestion) == (0, None, "black coffee")


@pytest.mark.parametrize(("typed", "guess"), [("xoffee", "coffee"), ("offee", "coffee"), ("blak", "black")])
def test_a_short_word_or_another_first_letter_is_only_suggested(library, typed, guess):
    results = library.put_all(PAGES).search(typed)
    assert (results.total, results.corrected, results.suggestion) == (0, None, guess)


def test_a_correction_is_never_a_word_of_a_removed_page(library):
    assert library.put_all(PAGES).remove("/coffee").update().search("cofee").corrected is None


def test_pieces_stand_in_only_for_a_word_that_finds_little(library):
    library.put_all({"/whole": "ThreadPoolExecutor", "/parts": "a pool", "/green": "绿茶", "/black": "红茶"})
    assert library.finds("ThreadPoolExecutor") == library.finds("PoolExecutor") == ["/whole"]
    assert library.finds("绿茶") == ["/green"]
    assert library.finds("pool_zzz") == library.finds("绿豆") == []
    assert library.finds("煮绿") == ["/green"]


def test_completions_are_the_sites_words_in_their_context(library):
    library.put_all({"/1": "green libraries 数据库", "/2": "lizard 数据库 x", "/3": "lizard 数据源"})
    with library.open() as index:
        assert index.complete("Li") == ["lizard", "libraries"]
        assert index.complete("green li") == ["green libraries"]
        assert index.complete("打开數據") == ["打开數據庫", "打开數據源"]
        assert index.complete("green ") == index.complete("") == []


def test_word_lists_apply_as_soon_as_the_index_has_them(library, tmp_path):
    lists = {
        "synonyms": "# drinks\r\n\r\nJava, coffee\r\nregex，regular expression，正则\r\n",
        "stop_words": "Please\r\n",
        "dictionary": "云栖小镇 n\r\n",
    }
    for name, text in lists.items():
        (tmp_path / name).write_text(text, encoding="utf-8-sig", newline="")
    library.put_all({"/a": "coffee regex", "/b": "regular expressions 云栖的小镇", "/c": "正则 云栖小镇"})
    with library.open() as index:
        assert [index.search(query, all=True).total for query in ("please java", "云栖小镇")] == [0, 2]
        library.update(**{name: tmp_path / name for name in lists})
        assert [index.search(query, all=True).total for query in ("please java", "云栖小镇")] == [1, 1]
        assert {index.search(query, all=True).total for query in ("regex", "regular expression", "正則")} == {3}


def test_a_synonym_line_with_one_entry_is_refused_with_its_number(library, tmp_path):
    (tmp_path / "synonyms.txt").write_text("a, b\ncar automobile\n")
    with pytest.raises(UsageError, match="line 2"):
        library.update(synonyms=tmp_path / "synonyms.txt")
