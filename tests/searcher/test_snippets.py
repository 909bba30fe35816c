from unicodedata import east_asian_width

import pytest

FILLER = "Nothing of note is said in this sentence. " * 20


def marked(text, spans):
    return [text[begin:end] for begin, end in spans]


@pytest.mark.parametrize(
    ("text", "query", "expected"),
    [
        ("Running libraries in a runtime", "run library", ["Running", "libraries"]),
        ("…😀 ﬁne 導出ＰＤＦ文件", "导出 pdf", ["導出ＰＤＦ"]),
        ("a Café here", "cafe", ["Café"]),
        ("make_shared and SharedPtr", "shared", ["shared", "Shared"]),
        ("C++ and C, operator<<(x)", "c++ operator<<", ["C++", "operator<<"]),
        ("the allocator allocates", "the alloc*", ["allocator", "allocates"]),
        ("生产羽毛球拍", "羽毛球", ["羽毛球"]),
        ("<b>tea</b> & steam", "tea", ["tea"]),
    ],
)
def test_highlights_fall_on_the_words_as_the_page_has_them(library, text, query, expected):
    (hit,) = library.put("/a", f"{FILLER}\n{text}\n{FILLER}", text).update().search(query).hits
    assert marked(hit.snippet, hit.highlights) == marked(hit.title, hit.title_highlights) == expected


def test_a_hit_leads_to_its_best_section(library):
    text = f"# Manual\nA kettle. {FILLER}\n# Descale a kettle\nUse vinegar. {FILLER}\n# Repairs\n{FILLER} A blown fuse."
    library.put("/a", text, "Manual").update()
    (descale,), (fuse,), (manual,) = (library.search(query).hits for query in ("descale kettle", "fuse", "manual"))
    assert (descale.section, descale.section_url) == ("Descale a kettle", f"{descale.url}#descale-a-kettle")
    assert "Use vinegar" in descale.snippet
    assert (fuse.section_url, fuse.snippet[-13:]) == (f"{fuse.url}#repairs", "A blown fuse.")
    assert manual.section_url == manual.url


def test_a_chinese_snippet_is_as_wide_as_an_english_one(library):
    library.put_all(
        {"/zh": "这里没有什么内容" * 50 + "绿茶" + "这里没有什么内容" * 50, "/en": f"{FILLER} tea {FILLER}"}
    )
    for hit in library.search("绿茶 tea").hits:
        assert hit.highlights
        assert 170 <= sum(1 + (east_asian_width(one) == "W") for one in hit.snippet) <= 202


@pytest.mark.parametrize(
    ("text", "ending"),
    [
        (f"Tea {'is good ' * 23}for you. It {'grows' * 9}", "for you."),
        (f"Tea {'很好' * 47}。但是{'很贵' * 20}", "很好。"),
        (f"Tea {'很好' * 48}，「{'很贵' * 20}」", "很好…"),
    ],
)
def test_a_snippet_does_not_end_in_a_stub(library, text, ending):
    (hit,) = library.put("/a", text).update().search("tea").hits
    assert hit.snippet.endswith(ending)
