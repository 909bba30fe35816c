"""Killed workers, wrong clocks, damaged text and replaced files cost no page."""

import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import psutil
import pytest

import siteseek
from siteseek import SiteseekError, UsageError
from siteseek.crawldb.markup import parse_tree
from siteseek.jobs.schedule import due_times
from siteseek.searcher.tuning.evaluation import read_judgements
from siteseek.upkeep import repairing


@pytest.fixture
def crawled(site, project):
    site.about("/", "harbour", "/a")
    site.about("/a", "heron")
    project.run(site.url())
    return project


def test_killed_workers_keep_the_last_text_and_the_next_run_tries_again(site, crawled):
    site.about("/a", "otter")
    crawled.cli("crawl", "--delay", 0)
    job = crawled.start("parse")
    while job.poll() is None:
        with suppress(psutil.Error):
            for worker in psutil.Process(job.pid).children():
                worker.kill()
        time.sleep(0.005)
    assert crawled.sql("SELECT count(*) FROM pages") == [(2,)]
    crawled.run()
    assert crawled.finds("otter") == ["/a"]


def test_a_page_that_eats_memory_is_a_row_with_a_reason_and_keeps_its_text(site, crawled):
    site.page("/a", "".join(f"<p><font color=#{n:06x}>x " for n in range(4000)))
    assert crawled.run().failed == 1
    assert "memory" in crawled.row(site.url("/a"))["detail"]
    assert crawled.finds("heron") == ["/a"]


def test_endless_attributes_are_refused_and_a_long_script_or_menu_is_not():
    words = " ".join(f"a{n}=1" for n in range(100_000))
    with pytest.raises(SiteseekError, match="5,000 attributes"):
        parse_tree(f"<p {words}>")
    assert parse_tree(f"<script>if (i<n) '{words}'</script><p>Tea").body.text() == "Tea"
    assert len(parse_tree("<select>" + "<option selected>a</option>" * 12_000).tags("option")) == 12_000


@pytest.mark.parametrize("days", [365, -3000])
def test_one_run_under_a_wrong_clock_erases_nothing_and_stops_no_schedule(site, crawled, monkeypatch, days):
    crawled.configure('crawl.schedule = "1h"')
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda real=time.time: real() + days * 86400)
        crawled.run()
    assert due_times(crawled.load())[site.host] <= datetime.now(UTC)
    crawled.run()
    crawled.run()
    assert crawled.sql("SELECT DISTINCT run_id FROM fetches") == [(1,), (2,), (3,), (4,)]


def test_history_still_expires(crawled):
    crawled.run()
    crawled.sql("UPDATE runs SET updated_at = ? WHERE id = 1", f"{datetime.now(UTC) - timedelta(days=31):%FT%TZ}")
    crawled.run()
    assert crawled.sql("SELECT DISTINCT run_id FROM fetches") == [(2,), (3,)]


@pytest.mark.parametrize("column", ["text", "title"])
def test_text_that_is_not_utf8_is_named_and_derived_again(site, crawled, column):
    before = crawled.sql("SELECT * FROM pages")
    crawled.sql(f"UPDATE pages SET {column} = CAST(x'4fff6f' AS TEXT) WHERE url = ?", site.url("/a"))
    for command in (["index"], ["search", "heron"], ["export"]):
        assert "check --repair" in crawled.cli(*command, status=1).stderr
    assert site.url("/a") in crawled.cli("check", status=1).stdout
    crawled.cli("check", "--repair")
    assert crawled.sql("SELECT * FROM pages") == before
    assert crawled.sql("SELECT count(*) FROM changes WHERE run_id > 1") == [(0,)]


def test_salvaging_a_shard_keeps_its_identity(crawled, monkeypatch):
    crawled.sql("INSERT INTO marks VALUES ('shard', '1 of 3')")
    monkeypatch.setattr(repairing, "file_problems", lambda connection: ["torn"])
    repairing.repair(crawled.load())
    assert crawled.sql("SELECT value FROM marks WHERE name = 'shard'") == [("1 of 3",)]
    assert crawled.finds("heron") == ["/a"]


@pytest.mark.parametrize("put", [os.replace, shutil.copyfile])
def test_an_open_index_follows_a_replaced_file(site, crawled, new_project, put):
    with siteseek.open(crawled.db) as index:
        crawled.run()
        assert index.search("heron").total == 1
        site.about("/a", "otter")
        (other := new_project()).run(site.url())
        put(other.db, crawled.db)
        assert (index.search("otter").total, index.search("heron").total) == (1, 0)


def test_a_query_log_that_cannot_be_written_is_reported_once(crawled, caplog):
    (crawled.folder / "crawl.queries.db").mkdir()
    with siteseek.open(crawled.db) as index:
        for _ in range(3):
            index.record_click("heron", "https://a.example/", 1)
    assert caplog.text.count("not logged") == 1
    assert "not logged" in str(crawled.json("status")["warnings"])


def test_undoing_forget_brings_back_the_seeds_and_says_what_needs_a_crawl(site, crawled):
    crawled.cli("forget", "--site", site.host)
    assert "siteseek run" in crawled.cli("forget", "--undo", "--site", site.host).stdout
    assert crawled.run().indexed == 2


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_backup_leaves_no_partial_file(crawled, number):
    (copies := crawled.folder / "copies").mkdir()
    program = f"""if True:
        import os, shutil, sys
        from siteseek.cli import main
        shutil.copymode = lambda *_: os.kill(os.getpid(), {int(number)})
        sys.argv[1:] = "backup", "copies/first.db"
        main()"""
    assert subprocess.run([sys.executable, "-c", program], cwd=crawled.folder).returncode
    if number == signal.SIGKILL:  # only the next one can clean up
        crawled.cli("backup", "copies/second.db")
    assert [file.name for file in copies.iterdir()] == ["second.db"] * (number == signal.SIGKILL)


@pytest.mark.parametrize("key", ["parse.noise", "crawl.exclude"])
@pytest.mark.parametrize("pattern", ["a{99999999999}", "(" * 3000 + ")" * 3000, "(?a)(?u)x"], ids=range(3))
def test_any_bad_pattern_is_a_config_error(project, key, pattern):
    project.configure(f"{key} = ['{pattern}']")
    with pytest.raises(UsageError, match="not a regular expression"):
        project.load()


@pytest.mark.parametrize(
    ("text", "is_clear"),
    [
        ("Search term\tExpected URL\ngreen tea\ta/b.html", True),
        ("url\tnotes\tquery\na/b.html\tsee above\tgreen tea", True),
        ("query\turl\tgrade\ngreen tea\ta/b.html\t1\ngreen tea\tc.html\t0", True),
        ("green tea\ta/b.html\t2", False),
        ("green tea\ta/b.html\tsee above", False),
        ("https://t.example/a/b.html\tgreen tea", False),
    ],
)
def test_judged_queries_are_read_by_their_header_or_refused(tmp_path, text, is_clear):
    (file := tmp_path / "queries.tsv").write_text(text)
    if is_clear:
        assert read_judgements(file) == [("green tea", {"a/b.html": 1})]
    else:
        with pytest.raises(UsageError, match="line 1"):
            read_judgements(file)


def test_an_old_sqlite_is_named(crawled, monkeypatch):
    monkeypatch.setattr("sqlite3.sqlite_version_info", (3, 31, 1))
    with pytest.raises(SiteseekError, match=r"needs 3\.35"):
        siteseek.open(crawled.db)
