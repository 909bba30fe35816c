"""Files made by each release, in tests/fixtures."""

import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

import siteseek
from siteseek.crawldb.format import FORMAT_VERSION
from siteseek.crawldb.lock import job_lock
from siteseek.jobs import pipeline

ROOT = Path(__file__).parents[2]
RULES = '[[parse.rules]]\nrecords = [{ name = "products", items = "li", fields.price = { select = "b" } }]'
KEPT = ["SELECT url, title, text FROM pages", "SELECT * FROM page_changes", "SELECT * FROM page_records"]
KEPT += ["SELECT * FROM fetch_log", "SELECT * FROM page_links", "SELECT url, state FROM urls"]


@pytest.fixture(params=[1, 2])
def old(project, request):
    shutil.copy(ROOT / f"tests/fixtures/format-{request.param}/crawl.db", project.folder)
    project.configure(f"keep_days = 100000\n{RULES}")
    project.format = request.param
    return project


def stored(project):
    return [sorted(project.sql(query), key=repr) for query in KEPT]


def format_of(project):
    return project.sql("PRAGMA user_version")[0][0]


def test_any_command_migrates_it_whole_and_says_so(old):
    before = stored(old)
    done = old.cli("search", "roasted")
    assert "/oolong.html" in done.stdout
    assert f"Upgrading crawl.db to format {FORMAT_VERSION}" in done.stderr
    assert (format_of(old), stored(old)) == (FORMAT_VERSION, before)
    assert (old.search("绿茶 OR roasted OR puer").total, old.json("check")["ok"]) == (3, True)


def test_a_problem_that_was_waiting_is_still_told(project, webhook):
    shutil.copy(ROOT / "tests/fixtures/format-2/crawl.db", project.folder)
    project.sql("DELETE FROM alert_outbox")
    project.sql("INSERT INTO alert_outbox (alert, channel, message) VALUES ('a', 'webhook', ?)", '"\\u736d is down."')
    project.configure(f'{RULES}\n[alerts.a]\nwebhook = "{webhook.url}"\non_problems = true')
    pipeline.index(project.load())
    assert webhook.messages == [{"alert": "a", "hits": [], "problem": "獭 is down.", "sites": [], "ended": False}]


def test_a_backup_leaves_both_files_in_the_old_format(old):
    old.cli("backup", "copy.db")
    with closing(sqlite3.connect(old.folder / "copy.db")) as copy:
        assert copy.execute("PRAGMA user_version").fetchone() == (old.format,) == (format_of(old),)


def test_an_old_file_answers_untouched_while_an_older_job_writes(old):
    before = old.db.read_bytes()
    with job_lock(old.db), closing(sqlite3.connect(old.db)) as writer:
        writer.execute("BEGIN IMMEDIATE")
        assert old.json("why", old.search("绿茶").hits[0].url)["searchable"]
    assert old.db.read_bytes() == before


def test_an_old_file_answers_from_a_read_only_folder(old, monkeypatch):
    monkeypatch.setattr("os.access", lambda *_: False)  # root may write anywhere
    assert old.finds("roasted") == ["/oolong.html"]
    assert not list(old.folder.glob("crawl.db-*"))
    assert format_of(old) == old.format


def test_the_first_jobs_keep_it_whole_and_an_open_index_follows(old):
    before = stored(old)
    with siteseek.open(old.db) as index:
        assert index.search("roasted").total == 1
        pipeline.parse(old.load())
        pipeline.index(old.load())
        assert index.search("roasted").total == 1
    (pages, *rest), (old_pages, *old_rest) = stored(old), before
    assert rest == old_rest
    for (url, title, text), was in zip(pages, old_pages, strict=True):  # a short post's headline is now its title alone
        assert was in [(url, title, text), (url, title, f"{title}\n{text}")]
    assert old.json("check")["ok"]


def test_the_upgrade_reads_stored_bodies_again_and_leaves_the_history_as_it_was(old):
    old.sql("UPDATE pages SET title = 'Oolong - Tea', text = text || char(10) || 'Share' WHERE url LIKE '%oolong%'")
    past = old.json("changes", "--since", "2000-01-01", "--diff")
    assert any("+Share" in row["diff"] for row in past)
    assert "roasted" in old.cli("show", old.search("roasted").hits[0].url, "--markdown").stdout
    summary = pipeline.parse(old.load())
    pipeline.index(old.load())
    assert old.sql("SELECT title FROM pages WHERE url LIKE '%oolong%' AND text NOT LIKE '%Share'") == [("Oolong",)]
    assert (summary.new, summary.changed, summary.removed, old.json("changes")) == (0, 0, 0, [])
    assert old.json("changes", "--since", "2000-01-01", "--diff") == past


@pytest.mark.parametrize("old", [2], indirect=True)
def test_text_that_an_older_release_threw_away_is_found_after_the_upgrade(old):
    assert old.search("harbour kind:list").total == 0
    pipeline.parse(old.load())
    pipeline.index(old.load())
    assert [(hit.title, hit.in_main_text) for hit in old.search("harbour kind:list").hits] == [("News", False)]


def test_a_kill_in_the_middle_of_the_migration_leaves_the_old_file(old):
    before = stored(old)
    program = """if True:
        import os, pathlib
        from siteseek.crawldb import connections, format, migrations
        def scripts(version):
            yield from format.schema_scripts(version)
            os.kill(os.getpid(), 9)
        migrations.schema_scripts = scripts
        connections.Database(pathlib.Path("crawl.db"))"""
    assert subprocess.run([sys.executable, "-c", program], cwd=old.folder).returncode == -9
    assert format_of(old) == old.format
    pipeline.index(old.load())
    assert stored(old) == before


def test_what_a_new_parser_reads_differently_is_no_change_of_the_site(site, project, monkeypatch):
    site.about("/", "harbour", "/a")
    site.about("/a", "heron")
    project.run(site.url())
    project.sql("UPDATE pages SET text = 'As an older parser read it.'")
    monkeypatch.setattr("siteseek.parser.pending.RULES_VERSION", 1000)
    site.page("/", "<!-- built today -->" + site.routes["/"].body.decode())
    site.about("/a", "otter")
    assert project.run().changed == 1
    assert project.sql("SELECT old_text FROM changes WHERE run_id = 2") == [("All that is known of the heron.",)]


def sources():
    folders = ("crawler", "parser", "indexer", "searcher", "siteseek")
    return {path: path.read_text(encoding="utf-8") for folder in folders for path in (ROOT / folder).rglob("*.py")}


def test_every_insert_names_its_columns_so_that_a_table_can_grow():
    assert [path for path, text in sources().items() if re.search(r"INTO \S+\s+(VALUES|SELECT)", text)] == []


def test_one_module_writes_urls():
    writers = {path.name for path, text in sources().items() if re.search(r"(INTO|UPDATE|DELETE FROM) urls\b", text)}
    assert writers == {"url_table.py", "migrations.py"}
