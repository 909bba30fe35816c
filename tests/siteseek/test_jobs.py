import json
import os
import pty
import resource
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import pytest

from conftest import SITESEEK

PAGES = 40


@pytest.fixture
def grove(site):
    site.about("/", "harbour", *(f"/{n}" for n in range(PAGES)))
    for n in range(PAGES):
        site.about(f"/{n}", f"leaf {n}")
    return site


@pytest.fixture
def running(grove, project, eventually):
    job = project.start("run", grove.url(), "--delay", 0.2, "--json")
    eventually(lambda: len(grove.log) > 6)
    return job


def test_two_commands_go_from_a_url_to_results(grove, project):
    done = project.cli("run", grove.host, "--delay", 0)
    assert f"{PAGES + 1} new, 0 changed, 0 unchanged, 0 removed, 0 failed" in done.stdout
    assert (done.stderr, "\x1b" in done.stdout) == ("", False)
    assert project.json("search", "harbour")["hits"][0]["url"] == grove.url()


def test_the_stages_alone_give_what_run_gives(grove, project, new_project):
    together = new_project()
    together.run(grove.url())
    project.cli("crawl", grove.url(), "--delay", 0)
    assert project.json("parse")["new"] == PAGES + 1
    project.cli("index")
    assert project.search("leaf 7").hits[0].score == together.search("leaf 7").hits[0].score


@pytest.mark.parametrize(
    ("seed", "status", "cause"),
    [("ftp://127.0.0.1/", 2, "not a web address"), ("{origin}/missing", 1, "404"), ("{closed}", 1, "refused")],
)
def test_a_bad_seed_gives_one_sentence(site, new_site, project, seed, status, cause):
    (closed := new_site()).close()
    project.configure("[crawl]\nretries = 0")
    message = project.cli("run", seed.format(origin=site.origin, closed=closed.origin), status=status).stderr
    assert cause in message
    assert message.count("\n") == 1


def test_a_disk_that_fills_gives_one_sentence_and_the_next_run_goes_on(site, project):
    site.about("/", "harbour", "/big")
    site.page("/big", f"<p>A heron.</p><!-- {os.urandom(5_000_000).hex()} -->")

    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4_000_000, 4_000_000))

    message = project.cli("run", site.url(), "--delay", 0, status=1, preexec_fn=small_disk).stderr
    assert "full" in message
    assert message.count("\n") == 1
    assert project.run().indexed == 2


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_cleanly_and_the_next_run_goes_on(running, grove, project, number):
    running.send_signal(number)
    output, errors = running.communicate()
    assert (running.returncode, json.loads(output)["state"], errors) == (0, "interrupted", "")
    assert project.run().indexed == PAGES + 1
    assert grove.requested.count("/") == 1


def children_of(pid):
    listing = subprocess.run(["ps", "-o", "pid=,ppid=,stat=", "-ax"], capture_output=True, text=True).stdout
    rows = [line.split() for line in listing.splitlines()]
    return {int(row[0]) for row in rows if pid in (None, int(row[1])) and "Z" not in row[2]}


def test_kill_9_leaves_no_orphan_and_no_lock(running, grove, project, eventually):
    workers = children_of(running.pid)
    running.kill()
    assert workers
    eventually(lambda: not workers & children_of(None))
    assert project.run().indexed == PAGES + 1
    assert project.sql("SELECT state FROM runs ORDER BY id") == [("killed",), ("done",)]


def test_a_job_is_steered_from_another_terminal_and_excludes_others(running, grove, project, eventually):
    grove.routes |= {f"/{n}": grove.about(f"/{n}", "leaf", f"/{n}a", f"/{n}b", f"/{n}c") for n in range(PAGES)}
    project.cli("pause")
    eventually(lambda: project.sql("SELECT state FROM runs") == [("paused",)])
    asked = len(grove.log)
    assert "Another job" in project.cli("run", status=1).stderr
    assert len(grove.log) == asked
    project.cli("resume")
    eventually(lambda: len(grove.log) > asked)
    project.cli("stop")
    assert json.loads(running.communicate()[0])["state"] == "stopped"
    assert "No job" in project.cli("stop", status=1).stderr


def test_pages_are_searchable_while_the_crawl_goes_on(grove, project, monkeypatch):
    monkeypatch.setattr("siteseek.jobs.processing.PUBLISH_SECONDS", 0)
    found = []

    def once_the_seed_is_found(handler):
        deadline = time.monotonic() + 30
        while not project.finds("harbour") and time.monotonic() < deadline:
            time.sleep(0.05)
        found.extend(project.finds("harbour"))
        handler.wfile.write(b"HTTP/1.1 410 Gone\r\nConnection: close\r\n\r\n")

    grove.routes["/0"] = once_the_seed_is_found
    project.run(grove.url())
    assert found == ["/"]


def test_a_terminal_shows_progress(grove, project):
    ours, theirs = pty.openpty()
    argv = [SITESEEK, "run", grove.url(), "--delay", "0.03"]
    screen = b""
    with subprocess.Popen(argv, cwd=project.folder, stdout=theirs, stderr=theirs, env=os.environ | {"TERM": "xterm"}):
        os.close(theirs)
        with os.fdopen(ours, "rb", 0) as terminal, suppress(OSError):
            while data := terminal.read(4096):
                screen += data
    for word in (b"crawling", b"/s", b"queued", b"errors", b"41 new"):
        assert word in screen


def test_the_log_has_levels_and_can_go_to_a_file(site, project):
    site.about("/", "harbour", "/gone")
    project.configure('[log]\nlevel = "info"\nfile = "crawl.log"')
    assert project.cli("run", site.url(), "--delay", 0).stderr == ""
    text = (project.folder / "crawl.log").read_text()
    assert f"INFO {site.url('/gone')} failed: status 404" in text
    assert "DEBUG" not in text
    assert "DEBUG 304" in project.cli("run", "--delay", 0, "-vv").stderr


def test_the_demo_searches_both_languages_and_keeps_to_its_own_file(site, project):
    site.about("/", "harbour")
    project.configure(f'[crawl]\nseeds = ["{site.url()}"]')
    first = project.json("demo")
    assert first["indexed"] >= 12
    assert [Path(search["hits"][0]["url"]).parts[-2:] for search in first["searches"]] == [
        ("en", "brewing.html"),
        ("zh", "brewing.html"),
    ]
    assert f"{first['indexed']} new" in project.cli("demo").stdout
    assert site.log == []
    assert "holds the demo" in project.cli("run", "--db", "demo.db", status=2).stderr
    project.run()
    assert "real crawl" in project.cli("demo", "--db", "crawl.db", status=2).stderr
    assert project.finds("harbour") == ["/"]
