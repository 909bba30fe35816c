import json

import click
import pytest

from library import ORIGIN, Library
from siteseek.cli.search import _marked, _wrapped

TOPICS = [f"topic{letter}{other}" for letter in "bcdfg" for other in "kmpt"]


@pytest.fixture
def library(project):
    made = Library(project.db)
    yield made
    made.db.close()


@pytest.fixture
def misleading_titles(library):
    """For each topic, the right page has it in its text, and a stub has it in its title."""
    for topic in TOPICS:
        library.put(f"/right/{TOPICS.index(topic)}", f"{topic} explained, {topic} shown", "Guide")
        library.put(f"/stub/{TOPICS.index(topic)}", f"stub {TOPICS.index(topic)}", topic)
    return library.update()


def test_search_prints_hits_and_keeps_escape_codes_off_the_terminal(project, library):
    library.put("/a", "sencha tea \x1b[2J", "Tea \x1b]0;x\x07").put("/b", "black tea").update()
    printed = project.cli("search", "senhca", "tea", "-black", "--explain").stdout
    assert "Showing results for: sencha tea -black" in printed
    assert f"{ORIGIN}/a" in printed
    assert "word tea" in printed
    assert "\x1b" not in printed
    hit = project.json("search", "sencha milk")["hits"][0]
    assert (hit["section_url"], hit["published"], hit["missing"]) == (f"{ORIGIN}/a", None, ["milk"])


def test_search_says_why_it_found_nothing(project, library):
    assert "no searchable pages" in project.cli("search", "tea").stdout
    library.put_all({"/a": "tea"})
    assert "No page has: zebra" in project.cli("search", "tea zebra", "--all").stdout
    assert "w9 and 90 more" in project.cli("search", *(f"w{number}" for number in range(100))).stdout
    assert "no database" in project.cli("search", "tea", "--db", "typo.db", status=1).stderr


def test_terms_shows_the_analysis_and_the_postings(project, library):
    library.put_all({"/a": "one shared_ptr, two shared_ptr"})
    (word,) = project.json("terms", "Shared_Ptr")
    assert (word["term"], word["pieces"], word["pages"]) == ("shared_ptr", ["share", "ptr"], 1)
    assert (word["postings"][0]["counts"]["body"], word["postings"][0]["positions"]) == (2, [33, 35])


def test_eval_reads_a_file_as_people_save_it(project, misleading_titles):
    graded = json.dumps({"query": TOPICS[1], "relevant": {"stub/1": 2, f"{ORIGIN}/right/1#top": 1}})
    lines = ["Query\tURLs", "", f"{TOPICS[0]}\t/right/0", graded, f'"""{TOPICS[2]} stub"""\tright/2']
    (project.folder / "judged.tsv").write_text("\r\n".join(lines), encoding="utf-8-sig", newline="")
    report = project.json("eval", "judged.tsv")
    assert [query["rank"] for query in report["queries"]] == [2, 1, None]
    assert (report["mrr"], report["ndcg"]) == (0.5, pytest.approx((0.6309 + 1) / 3, abs=1e-3))
    for mistake, cause in {"tea,/a": "line 1", "right/0\ttea": "query first"}.items():
        (project.folder / "judged.tsv").write_text(mistake)
        assert cause in project.cli("eval", "judged.tsv", status=2).stderr


def test_train_keeps_weights_that_win_until_told_to_forget(project, misleading_titles):
    (project.folder / "judged.tsv").write_text("".join(f"{one}\tright/{at}\n" for at, one in enumerate(TOPICS)))
    assert project.json("train", "judged.tsv")["kept"]
    assert "/right/" in project.search(TOPICS[0]).hits[0].url
    assert not project.json("train", "judged.tsv")["kept"]
    project.cli("train", "--forget")
    assert "/stub/" in project.search(TOPICS[0]).hits[0].url


def test_train_learns_from_clicks_once_there_are_enough(project, misleading_titles):
    assert "needs 15 queries" in project.cli("train", status=1).stderr
    with misleading_titles.open() as index:
        for number, topic in enumerate(TOPICS):
            index.record_click(topic, f"{ORIGIN}/stub/{number}", 1)
            index.record_click(topic, f"{ORIGIN}/right/{number}", 2)
    assert project.json("train")["kept"]


def test_chinese_is_completed_from_titles_first(library):
    library.put("/a", "数据库", "创建數據透視表").put("/b", "其他", "数据透视表 (Calc)").put("/c", "别的", "数据透视图")
    with library.update().open() as index:
        assert index.complete("数据") == ["数据透视表", "数据透视图", "数据库"]
        assert index.complete("如何數據透")[0] == "如何數據透視表"


def test_completions_leave_syntax_alone(library):
    library.put_all({"/1": "green orange or lime", "/2": "lizard", "/3": "lizard x"})
    with library.open() as index:
        assert index.complete("green OR") == index.complete("path:/li") == index.complete("tea -site:li") == []
        assert index.complete("green OR li") == ["green OR lizard", "green OR lime"]


def test_a_lone_h_asks_for_help(project, library):
    assert "Find pages, best first" in project.cli("search", "-h").stdout
    assert project.json("search", "ls", "-h")["query"] == "ls -h"


def test_search_says_when_the_offset_is_past_the_last_hit(project, library):
    library.put_all({"/a": "tea"})
    assert "past the last" in project.cli("search", "tea", "--offset", "5").stdout


@pytest.mark.parametrize("text", ["green tea " * 20, "绿茶很好喝，" * 20, "x" * 90])
def test_a_snippet_wraps_to_the_terminal(text):
    lines = [click.unstyle(line) for line in _wrapped(_marked(text, [(0, 2), (36, 45)]), 40)]
    assert "".join(lines).replace(" ", "") == text.replace(" ", "")
    assert 35 < max(len(line.encode("gbk")) for line in lines) <= 40 or lines == [text]
    assert not any(line.startswith((" ", "，")) for line in lines)
