"""Queries as people type them."""

import pytest

from siteseek.searcher.query.chinese_forms import other_numeral


@pytest.mark.parametrize(
    ("query", "wanted", "other"),
    [
        ("3.11", "Release v3.11 is out", "Release 11.3 mends 3 faults"),
        ("python3.11", "Python 3.11 is out", "Java 11 has 3 faults"),
        ("--force", "Add --force to overwrite", "Force, force and more force"),
        ("-l", "Run ls -l for more", "The letter l"),
        ("email", "Send an e-mail", "Mail is slow"),
        ("wi-fi", "Free wifi", "Free tea"),
        ("12500", "It costs 12,500 euros", "12 crates and 500 jars"),
        ("1,250,000", "Some 1250000 visitors", "250 visitors"),
        ("🐝", "Back🐝again", "Ripe 🍐"),
        ("ガイド", "ｶﾞｲﾄﾞです", "メロン"),
        ("مكتبة", "هَذِهِ مَكْتَبَةٌ", "قرية"),
        ("回复", "請等待回覆", "请等待"),
        ("瞭解規則", "了解", "天气"),
        ("軟體", "安装软件", "天气"),
        ("第15条", "第十五条 应当登记", "第五条 共15名"),
        ("第一百零三条", "见第103条", "见第13条"),
        ('"王芳"', "任命王　芳为局长", "国王，芳草"),
        ("数据透视表", "# 数据透视表", "数据和表格"),
    ],
)
def test_a_word_is_found_however_it_is_written(library, query, wanted, other):
    library.put("/wanted", wanted, wanted.removeprefix("# ")).put("/other", other).update()
    assert library.finds(query) == ["/wanted"]


def test_numerals_convert_both_ways():
    assert [other_numeral(one) for one in ("10", "15", "110", "1005")] == ["十", "十五", "一百一十", "一千零五"]
    assert all(other_numeral(other_numeral(str(number))) == str(number) for number in range(10_000))


def test_a_word_beats_its_characters_in_two_other_words(library):
    library.put("/chance", "湖北大雪封路。", "湖北大雪").put(
        "/word", "记者获悉，北大今年继续扩大招生规模。", "招生"
    ).update()
    assert library.ranked("北大") == ["/word", "/chance"]


@pytest.mark.parametrize(
    ("query", "marked"), [("weissdorn", "Weißdorn"), ("hedge", "hedge"), ("email", "e-mail"), ("ガイド", "ｶﾞｲﾄﾞ")]
)
def test_highlights_stay_on_their_word(library, query, marked):
    (hit,) = library.put("/a", "Große ½ ﬁne Weißdorn hedge, e-mail ｶﾞｲﾄﾞ end").update().search(query).hits
    assert [hit.snippet[start:end] for start, end in hit.highlights] == [marked]


@pytest.fixture
def manual(library):
    library.put("/header", "页眉位于页面顶部。可以插入页眉。", "页眉").put("/pivot", "可以汇总数据。", "数据透视表")
    return library.put("/english", "We change the mode. 这里有猫的图片。", "Change").update()


@pytest.mark.parametrize(
    ("typed", "read"),
    [
        ("yemei", "页眉"),
        ("ye mei", "页眉"),
        ("zenmecharuyemei", "怎么插入页眉"),
        ("sjtsb", "数据透视表"),
        ("页美", "页眉"),
        ("汇总 shuju", "汇总 数据"),
        ("change", None),
        ("make", None),
    ],
)
def test_sounds_are_read_as_the_sites_own_words(manual, typed, read):
    assert manual.search(typed).corrected == read


@pytest.mark.parametrize(("typed", "first"), [("yem", "页眉"), ("shujutoushib", "数据透视表"), ("sjtsb", "数据透视表")])
def test_sounds_are_completed(manual, typed, first):
    with manual.open() as index:
        assert index.complete(typed)[0] == first
