"""A running server or schedule uses the config as it is now."""

from contextlib import closing

import psutil
import pytest

from siteseek.config import Project, load_config
from siteseek.crawldb.errors import SiteseekError
from siteseek.jobs import live_config
from siteseek.jobs.live_config import LiveConfig
from siteseek.searcher.shard import OneFile
from siteseek.web.live_index import LiveIndex

QUICK = "workers = 1\n[crawl]\ndelay_seconds = 0\n"


def test_pins_alerts_and_why_follow_edits_and_outlast_a_broken_one(site, project, serve):
    site.about("/", "harbour", "/heron")
    site.about("/heron", "heron")
    project.run(site.url())
    server = serve()

    def answers():
        return (
            [hit["url"] for hit in server.json("/api/search", q="begin")["hits"]],
            bool(server.html("/console").css("#watches")),
            server.json("/api/why", url=site.url("/otter"))["reason"],
        )

    before = answers()
    edited = f'{QUICK}exclude = ["otter"]\n[alerts.birds]\nquery = "heron"\nwebhook = "{site.url("/hook")}"\n'
    project.configure(f'{edited}[[search.pins]]\nquery = "begin"\nurl = "{site.url("/heron")}"')
    after = answers()
    assert before[:2] == ([], False) and after[:2] == ([site.url("/heron")], True) and before[2] != after[2]
    project.configure("[crawl")
    assert answers() == after
    assert "last good settings" in server.html("/console").css_first("#alerts").text()
    assert (project.folder / "serve.log").read_text().count("not valid TOML") == 1
    project.configure(QUICK)
    assert answers() == before and "last good" not in server.get("/console").text


@pytest.fixture
def crawled(site, project):
    site.about("/", "heron")
    project.run(site.url())
    return Project(project.folder / "crawl.db")


def test_edits_leave_a_worker_with_one_connection(crawled, site, project, serve):
    server = serve()
    for number in range(4):
        project.configure(f'{QUICK}[[search.pins]]\nquery = "pin{number}"\nurl = "{site.url()}"')
        assert server.json("/api/search", q=f"pin{number}")["total"] == 1
    (worker,) = psutil.Process(server.process.pid).children()
    assert [file.path for file in worker.open_files()].count(f"{crawled.db}-wal") == 1


def test_a_former_index_is_closed_and_its_log_written_when_its_last_search_ends(crawled, project):
    with closing(LiveIndex(crawled, 1)) as live:
        with live.under(crawled) as former:
            with live.under(crawled.with_config(keep_days=7)) as current:
                assert current is not former
            assert former.search("heron").total == 1
        assert [row["query"] for row in project.json("queries")] == ["heron"]
        with pytest.raises(SiteseekError, match="has been closed"):
            former.search("heron")
        assert current.search("heron").total == 1


def test_shards_outlast_an_edit(crawled):
    with closing(OneFile(crawled.db, crawled.config.search)) as shards, closing(LiveIndex(crawled, 1, shards)) as live:
        for days in (7, 8):
            with live.under(crawled.with_config(keep_days=days)) as index:
                assert index.search("heron").total == 1


@pytest.mark.parametrize("command", [("schedule",), ("serve", "--schedule", "--port", 0)])
def test_a_schedule_takes_up_a_site_that_is_added(site, new_site, project, eventually, command):
    site.about("/", "heron")
    (added := new_site()).about("/", "otter")
    first = f'{QUICK}schedule = "6h"\n[sites.first]\nseeds = "{site.url()}"\n'
    project.configure(first)
    job = project.start(*command)
    eventually(lambda: site.requested)
    project.configure(f'{first}[sites.added]\nseeds = "{added.url()}"\n')
    eventually(lambda: project.sql("SELECT name FROM runs WHERE state = 'done'") == [("first",), ("added",)])
    job.terminate()
    assert job.wait(60) == 0


def test_a_server_with_a_schedule_logs_a_broken_edit_once(site, project, serve, eventually):
    site.about("/", "heron")
    config = f'{QUICK}schedule = "6h"\n[sites.first]\nseeds = "{site.url()}"\n'
    project.configure(config)
    serve("--schedule")
    eventually(lambda: project.sql("SELECT 1 FROM runs WHERE state = 'done'"))
    project.configure("[crawl")
    log = project.folder / "serve.log"
    eventually(lambda: "not valid TOML" in log.read_text())
    project.configure(f'{config}[sites.added]\nseeds = "{site.url("/more/")}"\n')
    eventually(lambda: len(project.sql("SELECT 1 FROM runs")) > 1)
    assert log.read_text().count("not valid TOML") == 1


@pytest.fixture
def file(tmp_path):
    (file := tmp_path / "config.toml").write_text("keep_days = 900")
    return file


def following(file):
    return LiveConfig(Project(file.with_name("crawl.db"), load_config(file), file))


@pytest.mark.parametrize("mishap", [lambda file: file.write_text(""), lambda file: file.unlink()])
def test_a_lost_file_does_not_bring_the_defaults(file, mishap):
    config = following(file)
    mishap(file)
    assert config.project.config.keep_days == 900 and "empty or missing" in config.error
    file.write_text("keep_days = 7")
    assert (config.project.config.keep_days, config.error) == (7, "")


def test_half_a_file_is_not_taken_while_it_is_being_saved(file, monkeypatch):
    config = following(file)
    before = config.project
    file.write_text("workers = 1\n")
    with monkeypatch.context() as patch:
        patch.setattr(live_config.time, "sleep", lambda _: file.write_text("workers = 1\nkeep_days = 901"))
        assert config.project is before
    assert config.project.config.keep_days == 901


def test_an_edit_that_changes_no_setting_reopens_nothing(file):
    config = following(file)
    before = config.project
    file.write_text("keep_days = 900  # long")
    assert config.project is before


def test_settings_that_come_from_no_file_are_followed_too(tmp_path, monkeypatch):
    config = LiveConfig(Project(tmp_path / "crawl.db", config_file=tmp_path / "config.toml"))
    monkeypatch.setattr(Project, "reloaded", lambda project: project.with_config(keep_days=7))
    monkeypatch.setattr(live_config, "REREAD_SECONDS", -1)
    assert (config.project.config.keep_days, config.error) == (7, "")
