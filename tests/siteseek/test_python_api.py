import asyncio
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

import pytest

import siteseek


@pytest.fixture
def harbour(site):
    site.about("/", "harbour", "/a")
    site.page("/a", "<title>Herons</title><h2 id=food>Food</h2><p>They eat fish.</p>")
    return site


def test_run_returns_what_the_command_prints_and_pages_can_be_read(harbour, project):
    summary = siteseek.run(harbour.url(), db=project.db, delay_seconds=0)
    assert (summary.new, summary.indexed) == (2, 2)
    assert asdict(summary).keys() == project.json("run", "--delay", 0).keys()
    with siteseek.open(project.db) as index:
        page = index.page(index.search("fish").hits[0].section_url)
        assert (page.title, page.text, page.sections[0].anchor) == ("Herons", "Food\nThey eat fish.", "food")
        with pytest.raises(siteseek.NotStored):
            index.page(harbour.url("/none"))


def test_a_script_with_no_main_guard_works_beside_modules_of_its_own(harbour, project):
    for name in ("crawler", "parser", "indexer", "searcher", "crawldb"):
        (project.folder / f"{name}.py").write_text("raise SystemExit(3)")
    (project.folder / "job.py").write_text(
        f"import siteseek\nprint(siteseek.run([{harbour.url()!r}], delay_seconds=0).indexed)"
    )
    assert subprocess.check_output([sys.executable, "job.py"], cwd=project.folder) == b"2\n"


def test_it_runs_inside_an_event_loop(harbour, project):
    async def cell():
        return siteseek.run(harbour.url(), db=project.db, delay_seconds=0)

    assert asyncio.run(cell()).indexed == 2


def test_two_jobs_at_once_keep_their_logs_apart(new_site, new_project):
    def crawl(name, site, project):
        site.about("/", name, *[f"/{name}{n}" for n in range(8)])
        project.configure('[log]\nlevel = "info"\nfile = "job.log"')
        siteseek.run(site.url(), db=project.db, config=project.folder / "config.toml", delay_seconds=0.05)
        return str(project.sql("SELECT message FROM log")), (project.folder / "job.log").read_text()

    with ThreadPoolExecutor(2) as threads:
        herons, otters = threads.map(
            crawl, ["heron", "otter"], [new_site(), new_site()], [new_project(), new_project()]
        )
    assert all("heron7" in log and "otter" not in log for log in herons)
    assert all("otter7" in log and "heron" not in log for log in otters)


def test_files_are_imported(project):
    (file := project.folder / "tea.jsonl").write_text(json.dumps({"url": "https://t.example/", "text": "Tea"}) + "\n{")
    summary = siteseek.import_files(file, db=project.db)
    assert (summary.imported, summary.total, summary.indexed, len(summary.failures)) == (1, 2, 1, 1)


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"delay": 0}, "did you mean delay_seconds"), ({"depth": "2"}, "whole number"), ({"basic_auth": "a:b"}, "every")],
)
def test_wrong_settings_are_named(project, settings, message):
    with pytest.raises(siteseek.UsageError, match=message):
        siteseek.run(db=project.db, **settings)


def test_every_public_name_loads(project):
    assert all(getattr(siteseek, name) for name in siteseek.__all__)
    assert siteseek.__version__ in project.cli("--version").stdout
    with pytest.raises(siteseek.NoDatabase):
        siteseek.open(project.db)
