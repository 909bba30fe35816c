"""The kinds of query that used to miss their page, and look-alikes that must stay as they are."""

import sys
import unicodedata

import pytest

from siteseek.indexer.text.folding import fold
from siteseek.indexer.text.names import names_in, names_in_title

PROSE = "Nothing of note is said in this sentence. " * 20


def test_a_word_inside_a_name_counts_as_in_the_title(library):
    library.put("/a", "Tell git to ignore files. Then git will ignore them.", "gitignore")
    library.put("/b", "Add files, but ignore some files. We ignore others and ignore links.", "Adding")
    library.put("/c", "An import is an import.", "Important").update()
    assert library.ranked("ignore files")[0] == "/a"
    assert library.ranked("title:import") == ["/c"]  # by its stem
    assert not library.ranked("title:ant")


def test_words_typed_apart_favour_the_name_that_joins_them(library):
    library.put("/a", "Makes a temp file. Ask it.", "tempfile").put(
        "/b", "A temp file, a temp file.", "Errors"
    ).update()
    assert library.ranked("temp file") == ["/a", "/b"]


@pytest.mark.parametrize(
    ("title", "name", "is_named"),
    [
        ("RewriteRule Directive", "RewriteRule", True),
        ("Class template queue", "queue", True),
        ("Eigen: Eigen::JacobiSVD< Matrix > Class Template Reference", "JacobiSVD", True),
        ("RewriteRule Flags", "RewriteRule", False),
        ("Using a RewriteRule Directive", "RewriteRule", False),
    ],
)
def test_a_reference_names_what_it_defines(title, name, is_named):
    assert (name in names_in_title(title)) == is_named
    assert title in names_in(title)


def test_an_identifier_belongs_to_the_page_that_its_uses_link_to(library):
    library.put("/matrix", f"MatrixXd is one of these. {PROSE}", "Dense types")
    library.put("/solver", f"Take a MatrixXd, and then one more MatrixXd. {PROSE}", "MatrixXd solver")
    assert library.update().ranked("MatrixXd")[0] == "/solver"
    for number in range(8):
        library.link(f"/user{number}", "/matrix", "MatrixXd")
    assert library.update().ranked("MatrixXd")[0] == "/matrix"


@pytest.mark.parametrize(
    ("word", "is_code"),
    [
        ("E4012", True),
        ("40012", True),
        ("ENOSPC", True),
        ("maxSize", True),
        ("PDF", False),
        ("2019", False),
        ("word2019", False),
    ],
)
def test_a_code_counts_for_more_than_the_plain_words_beside_it(library, word, is_code):
    library.put("/codes", f"{word} means a full disk.").put("/other", "An error while saving.").update()
    explanation = library.search(f"error {word}", explain=True).hits[0].explanation
    assert (f"has {word}" in explanation) == is_code


@pytest.mark.parametrize(
    ("query", "corrected"),
    [
        ("an zhuang", "安装"),
        ("long'jing", "龙井"),
        ("long’jing nginx", "龙井 nginx"),
        ("xi'an", "西安"),
        ("man anzhuang", "man 安装"),
        ("安装ngnix", "安装nginx"),
        ('"install ngnix"', '"install nginx"'),
        ('"安装postfx"', '"安装postfix"'),
        ('"nginx install"', None),
        ("an long", None),
    ],
)
def test_pinyin_and_typos_are_read_wherever_they_stand(library, query, corrected):
    library.put("/a", "安装postfix。西安的龙井，先满上。An old man took long to install nginx.", language="zh").update()
    assert library.search(query).corrected == corrected


def test_every_character_folds_as_its_decomposed_form_does():
    letters = [one for one in map(chr, range(sys.maxunicode + 1)) if one.isalpha() or unicodedata.category(one) == "Mc"]
    apart = {one: unicodedata.normalize("NFD", one) for one in letters}
    assert [one for one, parts in apart.items() if parts != one and fold(parts) != fold(one)] == []


@pytest.mark.parametrize("word", ["한국어", "résumé", "கொடு", "がっこう"])
@pytest.mark.parametrize(("stored", "typed"), [("NFD", "NFC"), ("NFC", "NFD")])
def test_decomposed_text_is_found_and_marked(library, word, stored, typed):
    written = unicodedata.normalize(stored, word)
    library.put("/a", f"{PROSE} {written} {PROSE}").update()
    (hit,) = library.search(unicodedata.normalize(typed, word)).hits
    assert [hit.snippet[begin:end].strip() for begin, end in hit.highlights] == [written]


def test_a_word_across_two_others_in_a_title_is_not_its_subject(library):
    library.put("/snow", "道路封闭。一位北大学者说，天气还会转冷。", "湖北大雪")
    library.put("/school", "北大今天开学。北大欢迎新生。北大的图书馆开放。", "校园新闻").update()
    assert library.ranked("北大") == ["/school", "/snow"]


@pytest.mark.parametrize(
    ("term", "name"),
    [
        ("Function: solve (expr, x)", "solve"),
        ("Option variable: fpprec", "fpprec"),
        ("Special Form: let (bindings)", "let"),
        ("timeout: float", "timeout"),
    ],
)
def test_a_definition_is_named_after_its_category(term, name):
    assert names_in(term, 6, "index-1")[-1] == name
