"""Sites that scripts render, through a real Chromium."""

import json
import os
import shutil
import socket
import subprocess
import sys

import psutil
import pytest

from fake_site import Answer
from siteseek.crawldb.markup import parse_tree
from siteseek.crawler.discover.interstitials import is_shell
from siteseek.crawler.render import browser, network, renderer, tab

needs_chromium = pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")

SHELL = '<title>App</title><div id="app"></div><script src="/app.js"></script>'
HASH_APP = """
async function render() {
  const name = location.hash.slice(2).split('?')[0] || 'home', reply = await fetch(`/${name}.txt`)
  const links = ['otter', 'heron?id=nest', 'secret', 'missing'].map(to => `<a href="#/${to}">more</a>`)
  app.innerHTML = `<nav>${links}</nav><h1>${name}</h1><h2 id=habits>Habits</h2><p>${await reply.text()}</p>`
}
addEventListener('hashchange', render); render()
"""


def serve(site, script, path="/"):
    site.page(path, f'<title>App</title><div id="app"></div><script>{script}</script>')


@pytest.fixture
def app(site):
    site.page("/", SHELL)
    site.file("/app.js", HASH_APP, "text/javascript")
    site.robots("User-agent: *\nDisallow: /secret.txt")
    for name, text in {"home": "Welcome", "otter": "It eats urchins", "heron": "It eats frogs", "secret": "x"}.items():
        site.file(f"/{name}.txt", text, "text/plain")
    return site


@needs_chromium
def test_an_app_is_crawled_by_its_routes_and_watched_through_its_data(app, project):
    assert project.run(app.url()).indexed == 3
    (hit,) = project.search("frogs").hits
    assert (hit.url, hit.section_url) == (app.url("/#/heron"), app.url("/#/heron?id=habits"))
    assert app.requested.count("/app.js") == 1
    assert "/secret.txt" not in app.requested
    assert project.json("why", app.url("/#/secret"))["reason"] == "robots"
    assert [row["url"] for row in project.json("broken")] == [app.url("/#/missing")]

    app.file("/otter.txt", "It eats crabs", "text/plain")
    assert project.run().changed == 1
    assert [hit.url for hit in project.search("crabs").hits] == [app.url("/#/otter")]

    app.status("/heron.txt", 503)
    project.run(retries=0)
    assert project.row(app.url("/#/heron"))["error"] == "not_drawn"
    assert project.search("frogs").total == 1


@needs_chromium
def test_an_unchanged_app_costs_only_304s_and_no_browser(app, project, monkeypatch):
    app.file("/app.js", HASH_APP.replace(", 'secret', 'missing'", ""), "text/javascript")
    project.run(app.url())
    app.log.clear()
    monkeypatch.setattr(renderer, "_start_chromium", None)
    assert project.run().unchanged == 3
    assert {request.status for request in app.log} == {304, 200}
    assert [request.target for request in app.log if request.status == 200] == ["/robots.txt"]


@needs_chromium
def test_a_script_reaches_nothing_that_the_crawl_may_not(site, project):
    with socket.create_server(("127.0.0.1", 0)) as forbidden:
        host = f"127.0.0.1:{forbidden.getsockname()[1]}"
        site.redirect("/bounce", f"http://{host}/", 302)
        site.file("/worker.js", f"fetch('http://{host}/'); new WebSocket('ws://{host}/')", "text/javascript")
        serve(
            site,
            f"""const url = 'http://{host}/', tries = [
              () => fetch(url), () => fetch('/bounce'), () => new WebSocket('ws://{host}/'), () => import(url),
              () => new EventSource(url), () => navigator.sendBeacon(url), () => new Worker('/worker.js'),
              () => new SharedWorker('/worker.js'), () => navigator.serviceWorker.register('/worker.js'),
              () => open(url), () => fetch('/post', {{method: 'POST'}}),
              () => document.head.insertAdjacentHTML('beforeend', `<link rel=preconnect href=${{url}}>
                <link rel=prefetch href=${{url}}><link rel=stylesheet href=${{url}}>`),
              () => document.body.insertAdjacentHTML('beforeend', `<img src=${{url}}><iframe src=${{url}}></iframe>`)]
            Promise.allSettled(tries.map(async one => one()))
              .then(() => setTimeout(() => app.innerText = 'heron', 500))""",
        )
        project.run(site.url())
        forbidden.setblocking(False)
        with pytest.raises(BlockingIOError):
            forbidden.accept()
    assert project.finds("heron") == ["/"]
    assert "/post" not in site.requested


@needs_chromium
def test_shadow_roots_late_timers_and_credentials(site, project):
    site.file("/data.json", '"heron"', "application/json")
    site.page("/", '<div id="app"></div><script src="/app.js"></script>')
    script = """setTimeout(async () => app.attachShadow({mode: 'open'}).innerHTML =
                  `<p>${await (await fetch('/data.json')).json()}</p>`, 300)"""
    site.file("/app.js", script, "text/javascript")
    project.run(site.url(), headers={"X-Key": "sesame"})
    assert project.finds("heron") == ["/"]
    assert {request.headers.get("x-key") for request in site.log} == {"sesame"}


@needs_chromium
@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("for (;;);", "without a pause"),
        ("const kept = []; for (;;) kept.push(new Uint8Array(1 << 24).fill(1))", "out of memory"),
        ("(async () => { for (let n = 0; ; n++) await fetch('/n' + n).catch(() => 0) })()", "requests"),
        ("render()", "render is not defined"),
    ],
)
def test_a_page_that_goes_wrong_keeps_its_text_and_spares_the_others(site, project, monkeypatch, script, cause):
    monkeypatch.setattr(tab, "HANG_SECONDS", 3 if "pause" in cause else 30)
    monkeypatch.setattr(network, "MAX_REQUESTS", 20)
    monkeypatch.setattr(browser, "TAB_MEGABYTES", 400)
    site.about("/", "harbour", "/heron", "/otter")
    site.about("/heron", "heron")
    project.run(site.url())
    serve(site, script, "/heron")
    serve(site, "app.innerText = 'An otter'", "/otter")
    project.run()
    row = project.row(site.url("/heron"))
    assert row["error"] == "not_drawn"
    assert cause in row["detail"]
    assert (project.finds("heron"), project.finds("otter")) == (["/heron"], ["/otter"])


@needs_chromium
def test_the_browser_ends_with_a_killed_job(site, project, eventually):
    site.routes["/slow"] = Answer(delay=30)
    serve(site, "fetch('/slow')")
    job = project.start("run", site.url())
    eventually(lambda: "/slow" in site.requested)
    children = psutil.Process(job.pid).children(recursive=True)
    assert any("chrom" in child.name() for child in children)
    job.kill()

    def is_alive(child):
        try:
            return child.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    assert eventually(lambda: not any(map(is_alive, children)))


@needs_chromium
def test_a_viewer_of_an_api_is_indexed_by_its_file(site, project):
    operation = {
        "summary": "Book a trip",
        "description": "Puts a **hold** on a seat.",
        "tags": ["Trips"],
        "operationId": "book",
    }
    spec = {"openapi": "3.1.0", "info": {"title": "Trains"}, "paths": {"/trips": {"post": operation}}}
    site.file("/api.json", json.dumps(spec), "application/json")
    serve(site, """fetch('/api.json').then(() => app.innerHTML = '<div class="swagger-ui">Trains</div>')""")
    project.run(site.url())
    (hit,) = project.search('"hold on a seat"').hits
    assert (hit.title, hit.section, hit.section_url) == ("Trains", "POST /trips Book a trip", site.url("/#/Trips/book"))


def test_without_a_browser_every_report_says_what_is_missing(app, project, monkeypatch):
    monkeypatch.setitem(sys.modules, "siteseek.crawler.render.browser", None)
    (warning,) = project.run(app.url()).warnings
    assert "needs scripts" in warning
    assert "pip install '.[render]'" in warning
    assert project.json("why", app.url())["reason"] == "needs_scripts"
    assert project.json("status", "--check", status=1)["problems"] == [warning]
    assert project.json("broken") == []


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("<nav><a href=/>Home</a></nav><main>Loading…</main><footer><p>One</p><p>Two</p></footer>", True),
        ("<h1>News</h1><ul id=list></ul>", True),
        ("<noscript>Turn scripts on.</noscript><app-root></app-root>", True),
        ("<h1>日期</h1><p>显示当前日期。</p><div id=donations></div>", False),
        ("<h1>选项栏</h1><div id=SearchFrame></div>", False),
        ("<h1>Guide</h1><div id=docBody></div>", True),
        ("<main><h1>Uses of javax.loading.MLet</h1></main>", False),
    ],
)
def test_a_shell_is_told_from_a_short_page(body, expected):
    assert is_shell(parse_tree(f"{body}<script src=a.js></script>")) == expected


def test_an_ordinary_site_never_imports_playwright(site, project):
    site.page("/", "<title>Soon</title><main><p>Opens in May.</p></main><script src=count.js></script>")
    code = "import siteseek, sys; print(siteseek.run(sys.argv[1], db=sys.argv[2]).indexed, 'playwright' in sys.modules)"
    done = subprocess.run([sys.executable, "-c", code, site.url(), project.db], capture_output=True, text=True)
    assert done.stdout.split() == ["1", "False"]


@needs_chromium
def test_half_an_emoji_from_a_script_stops_no_run(site, project):
    site.about("/", "harbour", "/rendered", "/failed")
    serve(site, "app.innerText = 'A heron ' + '😀'[0]", "/rendered")
    serve(site, "throw new Error('cut ' + '😀'[0])", "/failed")
    project.run(site.url())
    assert project.finds("heron") == ["/rendered"]
    assert project.row(site.url("/failed"))["detail"] == "it shows no text; a script failed: cut \ufffd"


@needs_chromium
@pytest.mark.skipif(os.geteuid() != 0, reason="needs a user for whom the sandbox cannot start")
def test_only_a_site_that_allows_it_is_rendered_without_the_sandbox(new_site, project, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: 1000)  # Chromium itself still sees root, and refuses its sandbox
    trusted, other = new_site(), new_site()
    serve(trusted, "app.innerText = 'A heron'")
    serve(other, "app.innerText = 'An otter'")
    sites = f'[sites.other]\nseeds = ["{other.url()}"]\n[sites.trusted]\nseeds = ["{trusted.url()}"]\n'
    project.configure(f"{sites}browser_sandbox = false")
    (warning,) = project.run().warnings
    assert "set browser_sandbox = false" in warning
    assert "set browser_sandbox = false" in project.row(other.url())["detail"]
    assert (project.finds("heron"), project.finds("otter")) == (["/"], [])

    project.configure(f"[crawl]\nbrowser_sandbox = false\n{sites}")
    project.run()
    assert project.finds("otter") == ["/"]
