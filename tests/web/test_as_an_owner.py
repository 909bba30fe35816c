"""The console and sign-ins, step by step."""

import json
import time
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import pytest
from starlette.responses import Response

from fake_site import Answer
from siteseek.timetable import parse_timetable
from siteseek.web import sessions
from siteseek.web.shared import unnamed_file

OWNER, READER = "the-token-of-the-owner", "the-token-of-the-readers"


def press(server, action, **fields):
    return server.post("/console/job", params={"action": action}, data=fields)


def has_ended(server, runs):
    found = server.json("/api/runs")
    return len(found) == runs and found[0]["finished_at"] and 'data-job=""' in server.get("/console").text


def test_a_stopped_site_still_vouches_for_the_pages_that_it_links_to(site, new_site, project, eventually):
    other = new_site()
    site.about("/", "harbour", other.url("/hidden"), "/slow")
    other.about("/", "otter")
    other.about("/hidden", "heron")
    site.about("/slow", "snail")
    project.run(site.url(), other.url())
    site.routes["/slow"] = [Answer(delay=30), site.routes["/slow"]]
    job = project.start("run", "--site", site.host)
    eventually(lambda: site.requested.count("/slow") == 2)
    eventually(lambda: project.row(site.url())["visited_run_id"] == 2)
    project.cli("stop")
    job.wait()
    assert project.run().removed == 0


def test_a_pause_does_not_count_towards_max_minutes(site, project, eventually):
    site.about("/", "harbour", *[f"/{n}" for n in range(3)])
    project.configure("[crawl]\nmax_minutes = 0.07\ndelay_seconds = 0.3")
    job = project.start("run", site.url())
    eventually(lambda: site.requested)
    project.cli("pause")
    time.sleep(4.5)
    project.cli("resume")
    job.wait()
    assert project.sql("SELECT state FROM runs") == [("done",)]


def test_broken_links_say_what_was_checked_and_by_which_way(site, project, serve):
    (file := project.folder / "a.jsonl").write_text(json.dumps({"url": "https://a.example/", "text": "Tea"}))
    project.cli("import", file)
    server = serve()
    assert "No links have been checked" in server.get("/console/broken").text
    site.about("/", "harbour", "/old")
    site.redirect("/old", "/gone")
    project.run(site.url())
    assert server.html("/console/broken").css_first("td").text().split()[:3] == [
        f"{site.host}/old",
        "→",
        f"{site.host}/gone",
    ]


def test_a_seed_is_added_by_a_double_click_and_the_live_run_counts_its_pages(site, project, serve, eventually):
    project.run(site.about("/", "harbour") and site.url())
    site.about("/new/", "heron", "/new/slow")
    site.routes["/new/slow"] = Answer(delay=30)
    server = serve()
    assert [press(server, "start", seed=site.url("/new/")).status_code for _ in range(2)] == [303, 303]
    assert eventually(lambda: [run["new"] for run in server.json("/api/runs")] == [1, 1])
    assert press(server, "start").status_code == 409


def test_start_reads_the_config_again(site, project, serve, eventually):
    site.about("/", "harbour", "/heron")
    site.about("/heron", "heron")
    project.run(site.url())
    server = serve()
    project.configure("[crawl]\ndepht = 0")
    assert "did you mean depth" in server.get("/console").text
    project.configure('[crawl]\nexclude = ["heron"]\ndelay_seconds = 0\nschedule = "1d"')
    press(server, "start")
    eventually(lambda: has_ended(server, 2))
    assert project.finds("heron") == []
    assert "will not start these runs" in server.get("/console").text


def test_changes_are_paged_newest_first_and_a_hold_can_be_forced(site, project, serve, eventually):
    pages = [f"/{n}" for n in range(30)]
    site.page("/", "".join(f"<p>Line {n}.</p>" for n in range(200)), *pages)
    for path in pages:
        site.about(path, f"thing{path[1:]}")
    project.run(site.url())
    site.page("/", "".join(f"<p>Row {n}.</p>" for n in range(200)))
    project.run()
    server = serve()
    changes = server.html("/console/changes", since="1d", site=site.host)
    assert [one.text().split()[1] for one in changes.css("h2.when")] == ["2", "1"]
    rest = server.html(changes.css_first(".diff a").attributes["href"])
    assert rest.css_first("del").text() == "Line 80." and rest.css_first("[rel=next]")
    assert "older ones may be gone" not in server.get("/console/changes?since=90d").text
    assert "older ones may be gone" in server.get("/console/changes?since=400d").text

    assert changes.css_first("button[name=force]")
    press(server, "start", site=site.host, force="1")
    eventually(lambda: has_ended(server, 3))
    assert server.json("/healthz")["pages"] == 1
    assert len(server.html("/console/runs").css("tr")) == 4


def test_queries_pins_and_alerts(site, project, serve, eventually):
    site.about("/", "harbour", "/heron")
    site.about("/heron", "heron")
    project.run(site.url())
    pin = f'[[search.pins]]\nquery = "Where do I begin"\nurl = "{site.url("/heron")}"\n'
    project.configure(f'{pin}[alerts.birds]\nquery = "heron"\nwebhook = "{site.url("/hook")}"')
    server = serve()
    pinned = server.as_visitor("GET", "/api/search", params={"q": "where do i  BEGIN"})
    assert pinned.json()["hits"][0]["url"] == site.url("/heron")
    server.json("/api/search", q="my own trial")
    server.post(server.html("/", q="harbour").css_first(".title").attrs["ping"]).raise_for_status()
    server.post("/api/searched", params={"q": "harbour", "url": site.url()}).raise_for_status()
    for query in ("Walrus", "walrus", "harbour", "zzz"):
        server.as_visitor("GET", "/api/search", params={"q": query})
    server.as_visitor("GET", "/api/search", params={"q": "harb", "prefix": 1})
    eventually(lambda: len(project.json("queries")) == 4)
    assert [(row["query"], row["searches"]) for row in project.json("queries", "--no-hits")] == [
        ("walrus", 2),
        ("zzz", 1),
    ]
    assert [cell.text() for cell in server.html("/console/queries", show="no-clicks").css("td a")] == [
        "harbour",
        "where do i begin",
    ]
    assert project.json("sql", "SELECT count(*) AS n FROM queries") == [{"n": 5}]
    assert "birds" in server.html("/console").css_first("#watches").text()


@pytest.fixture
def private(site, project, serve):
    site.about("/", "harbour")
    project.run(site.url())
    return lambda: serve(SITESEEK_TOKEN=OWNER, SITESEEK_READER_TOKEN=READER)


def test_a_reader_may_search_and_no_more(private):
    server = private()
    assert [server.get(path).status_code for path in ("/", "/api/search?q=a", "/feed.atom?q=a", "/healthz")] == [
        401,
        401,
        401,
        200,
    ]
    assert (
        server.post("/console/sign-in", data={"token": READER, "next": "/?q=harbour"}).headers["location"]
        == "/?q=harbour"
    )
    assert [server.get(path).status_code for path in ("/?q=harbour", "/console", "/api/status")] == [200, 401, 401]


@pytest.mark.parametrize(("wanted", "reached"), [("/console/pages?state=gone",) * 2, ("//evil.example/", "/console")])
def test_a_sign_in_leads_to_the_page_that_was_asked_for(private, wanted, reached):
    server = private()
    assert 'value="/console/pages?state=gone"' in server.get("/console/pages?state=gone").text
    assert server.post("/console/sign-in", data={"token": OWNER, "next": wanted}).headers["location"] == reached


def test_a_cookie_is_for_one_server_and_ends_with_its_sign_out(private):
    server, other = private(), private()
    cookies = [dict(one.post("/console/sign-in", data={"token": OWNER}).cookies) for one in (server, other)]
    assert cookies[0].keys().isdisjoint(cookies[1])
    server.post("/console/sign-out")
    server.cookies.update(cookies[0])
    assert (server.get("/console").status_code, other.get("/console").status_code) == (401, 200)


def test_a_session_expires(tmp_path, monkeypatch):
    jar, response = sessions.Sessions(tmp_path / "crawl.db", unnamed_file(), "8000", "/", is_secure=False), Response()
    jar.begin(response, OWNER)
    request = SimpleNamespace(cookies=dict([response.headers["set-cookie"].partition(";")[0].split("=")]))
    assert jar.is_open(request, OWNER)
    later = time.time() + sessions.SESSION_SECONDS + 1
    monkeypatch.setattr(sessions, "time", SimpleNamespace(time=lambda: later))
    assert not jar.is_open(request, OWNER)


def test_behind_a_tls_proxy_the_cookie_is_secure(public):
    proxied = {"host": "example.com", "x-forwarded-proto": "https"}
    cookie = public.post("/find/console/sign-in", data={"token": public.token}, headers=proxied).headers["set-cookie"]
    assert {"Secure", "HttpOnly", "Path=/find"} <= set(cookie.split("; "))


def test_every_column_can_be_reached_on_a_phone(new_tab, server):
    tab = new_tab(viewport={"width": 360, "height": 640})
    tab.goto(server.sign_in_url)
    (last := tab.locator("#runs th").last).scroll_into_view_if_needed()
    assert last.is_visible() and last.bounding_box()["x"] < 360
    assert tab.evaluate("document.documentElement.scrollWidth") <= 360


@pytest.mark.parametrize("start", [datetime(2026, 3, 27, tzinfo=UTC), datetime(2026, 10, 23, tzinfo=UTC)])
def test_a_nightly_run_comes_once_a_night_when_the_clocks_change(start):
    times = [start]
    for _ in range(5):
        times.append(parse_timetable("30 2 * * *").next_after(times[-1], ZoneInfo("Europe/Berlin")))
    assert all(timedelta(hours=23) <= later - earlier <= timedelta(hours=25) for earlier, later in pairwise(times[1:]))
