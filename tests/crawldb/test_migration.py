"""A file made by the first release, in tests/fixtures/format-1."""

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
from siteseek.searcher.settings import FORMER_DEFAULTS, SearchSettings, Weights
from siteseek.searcher.tuning.query_log import LOG_VERSION, QueryLog

ROOT = Path(__file__).parents[2]
RULES = '[[parse.rules]]\nrecords = [{ name = "products", items = "li", fields.price = { select = "b" } }]'
KEPT = ["SELECT url, title, text FROM pages", "SELECT * FROM page_changes", "SELECT * FROM page_records"]
KEPT += ["SELECT * FROM fetch_log", "SELECT * FROM page_links", "SELECT url, state FROM urls"]


@pytest.fixture
def old(project):
    for name in ("crawl.db", "crawl.queries.db"):
        shutil.copy(ROOT / "tests/fixtures/format-1" / name, project.folder)
    project.configure(f"keep_days = 100000\n{RULES}")
    return project


def stored(project):
    return [sorted(project.sql(query), key=repr) for query in KEPT]


def test_an_old_file_answers_untouched_while_an_older_job_writes(old):
    before = old.db.read_bytes()
    with job_lock(old.db), closing(sqlite3.connect(old.db)) as writer:
        writer.execute("BEGIN IMMEDIATE")
        assert old.finds("roasted") == ["/oolong.html"]
        url = old.search("绿茶").hits[0].url
        for command in (["status"], ["pages"], ["why", url], ["show", url], ["broken"], ["changes"], ["check"]):
            assert old.json(*command) is not None
    assert old.db.read_bytes() == before


def test_an_old_file_answers_from_a_read_only_folder(old, monkeypatch):
    monkeypatch.setattr("os.access", lambda *_: False)  # root may write anywhere
    assert old.finds("roasted") == ["/oolong.html"]
    assert not list(old.folder.glob("crawl.db-*"))


def test_a_job_migrates_it_whole_and_an_open_index_follows(old):
    before = stored(old)
    with siteseek.open(old.db) as index:
        assert index.search("roasted").total == 1
        pipeline.parse(old.load())
        pipeline.index(old.load())
        assert index.search("roasted").total == 1
    assert old.sql("PRAGMA user_version") == [(FORMAT_VERSION,)]
    assert stored(old) == before
    assert old.json("check")["ok"]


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
    assert old.sql("PRAGMA user_version") == [(1,)]
    pipeline.index(old.load())
    assert stored(old) == before


def test_what_a_new_parser_reads_differently_is_no_change_of_the_site(site, project, monkeypatch):
    site.about("/", "harbour", "/a")
    site.about("/a", "heron")
    project.run(site.url())
    project.sql("UPDATE pages SET text = 'As an older parser read it.'")
    monkeypatch.setattr("siteseek.parser.stage.RULES_VERSION", 1000)
    site.page("/", "<!-- built today -->" + site.routes["/"].body.decode())
    site.about("/a", "otter")
    assert project.run().changed == 1
    assert project.sql("SELECT old_text FROM changes WHERE run_id = 2") == [("All that is known of the heron.",)]


def test_an_old_query_log_keeps_its_rows_and_what_was_learned(old):
    path = old.folder / "crawl.queries.db"
    log = QueryLog(path, SearchSettings())
    assert log.learned().weights == Weights(title=7.5, **FORMER_DEFAULTS)
    log.record_click("oolong", "https://tea.example/", 1)
    with closing(sqlite3.connect(path)) as connection, connection:
        assert connection.execute("SELECT count(*) FROM clicks").fetchone() == (4,)
        assert connection.execute("PRAGMA user_version").fetchone() == (LOG_VERSION,)
        # As if `depth` were a weight that came after the training.
        connection.execute("UPDATE learned SET configured = json_remove(configured, '$.depth')")
    assert QueryLog(path, SearchSettings()).learned().weights.title == 7.5
    assert QueryLog(path, SearchSettings(weights=Weights(k1=2))).learned().weights == Weights(k1=2)


def sources():
    folders = ("crawler", "parser", "indexer", "searcher", "siteseek")
    return {path: path.read_text(encoding="utf-8") for folder in folders for path in (ROOT / folder).rglob("*.py")}


def test_every_insert_names_its_columns_so_that_a_table_can_grow():
    assert [path for path, text in sources().items() if re.search(r"INTO \S+\s+(VALUES|SELECT)", text)] == []


def test_one_module_writes_urls():
    writers = {path.name for path, text in sources().items() if re.search(r"(INTO|UPDATE|DELETE FROM) urls\b", text)}
    assert writers == {"url_table.py"}
