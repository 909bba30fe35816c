"""The decisions around rendering that need no browser."""

import json
import random
import sys

import pytest

from siteseek.crawldb.markup import parse_tree
from siteseek.crawler.discover.interstitials import has_loading_box
from siteseek.crawler.frontier.tool_views import tool_view
from siteseek.crawler.render import browser
from siteseek.crawler.render.faults import View, fault_of
from siteseek.crawler.render.known_controls import KnownControls
from siteseek.crawler.render.messages import PageRequest
from siteseek.crawler.render.permits import reason_to_refuse
from siteseek.crawler.settings import CrawlSettings

API = "https://example.com/api"


def is_sent(body, url=API, method="POST", allow_post=(), **headers):
    body = body if isinstance(body, str) else json.dumps(body)
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    request = PageRequest(url, headers, method, body.encode() if method == "POST" else None)
    return reason_to_refuse(request, CrawlSettings(allow_post=allow_post)) is None


def test_graphql_is_sent_only_if_every_operation_is_a_query():
    rng = random.Random(1)
    reads = ["query A { mutation }", '{ a(b: "} mutation {") }', "# mutation\nquery { a }", 'query { a(b: """ " """) }']
    writes = ["mutation { a }", "# query\n,mutation B($x: Int = 1) { a }", "subscription { a }"]
    for _ in range(200):
        parts = rng.choices([*reads, *reads, *writes], k=rng.randint(1, 3))
        body = rng.choice([{"query": "\n".join(parts), "variables": {}}, [{"query": part} for part in parts]])
        assert is_sent(body) == is_sent(body, allow_post=("api",)) == set(parts).isdisjoint(writes)


def test_what_only_looks_like_a_query_is_not_sent():
    assert is_sent("{ a }", content_type="application/graphql")
    assert is_sent("", f"{API}?query=mutation+rates", "GET")
    assert not is_sent("", f"{API}?query=mutation%7Ba%7D", "GET")
    assert not is_sent({"query": "{ a }"}, f"{API}?query=mutation%7Ba%7D")
    assert not is_sent('{"query": "mutation { a }", "query": "{ a }"}')
    assert not is_sent({"query": "{ a }", "id": "savedMutation"})
    assert not is_sent([{"query": "{ a }"}, {"extensions": {"persistedQuery": {}}}])
    assert not is_sent({"query": "herons"})
    assert not is_sent("")
    assert not is_sent("", method="GET", x_http_method_override="delete")
    assert not is_sent("", method="DELETE", allow_post=("api",))


@pytest.mark.parametrize(
    ("text", "is_fault"),
    [
        ("News\nLoading articles…", True),
        ("数据加载中，请稍候", True),
        ("Oops! Something went wrong", True),
        ("Application error: a client-side exception has occurred", True),
        ("加载失败，请重试", True),
        ("Loading data\nUse the loader.", False),
        ("Error handling\nAn error has a code.", False),
        ("What to do if something went wrong", False),
        ("A long article. " * 40 + "\nLoading comments…", False),
    ],
)
def test_a_spinner_or_an_error_screen_is_told_from_a_short_page(text, is_fault):
    assert bool(fault_of(View(text), [], has_refusals=False)) == is_fault


@pytest.mark.parametrize(
    ("box", "expected"),
    [
        ("<div id=prices><span>Loading prices...</span></div>", True),
        ("<table><tbody><tr><td colspan=3>正在加载…</table>", True),
        ("<div id=MSearchResultsWindow><div class=SRStatus id=Loading>Loading...</div></div>", False),
        ("<div hx-get=/notices hx-trigger='load delay:1s'></div>", True),
        ("<div x-data='{search: 1}'><template x-for='a in b'><p x-text=a></template></div>", True),
        ("<table id=example><thead><tr><th>Name</thead></table>", True),
        ("<ul><li v-for='a in b'>{{ a }}</ul>", True),
        ("<div id=app>Open on {{ day }}</div>", True),
        ("<div id=app>Write <code>{{ day }}</code></div>", False),
        ("<div>Jinja fills in {{ day }}</div>", False),
        ("<button hx-get=/more hx-trigger=click>More</button>", False),
        ("<div class=search-box><template x-for='a in hits'></template></div>", False),
        ("<header><span hx-get=/count hx-trigger=load></span></header>", False),
        ("<table id=prices><thead><tr><th>Rope<tbody><tr><td>3</table>", False),
        ("<div id=comments>Loading…</div>", False),
        ("<div hidden><p>Loading…</div>", False),
        ("<div><h2>Loading</h2></div>", False),
        ("<p><code>Loading...</code></p>", False),
        ("<ul><li><a href=loading.html>Loading</a></ul>", False),
    ],
)
def test_a_loading_box_is_told_from_a_widget_and_from_the_word(box, expected):
    html = f"<h1>Shop</h1><p>We sell rope.</p>{box}<script src=a.js></script>"
    assert has_loading_box(parse_tree(html), html) == expected


def test_with_no_browser_the_text_around_a_loading_box_is_kept(site, project, monkeypatch):
    monkeypatch.setitem(sys.modules, "siteseek.crawler.render.browser", None)
    site.page("/", "<h1>Shop</h1><p>We sell rope.</p><div>Loading…</div><script src=a.js></script>")
    (warning,) = project.run(site.url()).warnings
    assert "pip install '.[render]'" in warning
    assert project.finds("rope") == ["/"]


def test_links_that_log_out_or_delete_are_told_from_pages_about_that():
    harmful = ["/logout", "/#/logout", "/auth/sign-out?next=/", "/posts/12/delete", "/del.php?id=3", "/a?action=delete"]
    harmless = ["/docs/logout", "/cpp/keyword/delete", "/docs/15/delete", "/search?q=delete", "/delivery?id=3"]
    assert [path for path in harmful + harmless if tool_view(f"https://a.org{path}", is_logged_in=False)] == harmful


def test_a_button_is_known_once_it_has_done_the_same_twice():
    known = KnownControls()
    for page in ("/2", "/3"):
        known.routes_of([{"name": "Home", "routes": ["/"]}, {"name": "Next", "routes": [page]}])
    unprobed = [{"name": "Home", "routes": None}, {"name": "Next", "routes": None}]
    assert (known.among(unprobed), known.routes_of(unprobed)) == (["Home"], {"/"})


def test_chrome_is_found_where_macos_installs_it(tmp_path, monkeypatch):
    chrome = tmp_path / "Applications/Google Chrome.app/Contents/MacOS/Google Chrome"
    chrome.parent.mkdir(parents=True)
    chrome.touch(0o755)
    monkeypatch.setenv("HOME", str(tmp_path))
    assert str(chrome) in browser.system_browsers()


def test_doxygen_pages_are_found_through_its_data_files(site, project):
    site.page("/", '<script src="navtreedata.js"></script><script src="menudata.js"></script><p>A manual.</p>')
    site.file("/menudata.js", 'var menudata={children:[{text:"Otter",url:"otter.html#a"}]}', "text/javascript")
    site.file("/navtreedata.js", 'var NAVTREE = [];\nvar NAVTREEINDEX =\n[\n"a.html"\n];', "text/javascript")
    site.file("/navtreeindex0.js", 'var NAVTREEINDEX0 =\n{\n"d1/heron.html#a3":[0,1]\n};', "text/javascript")
    site.about("/otter.html", "otter")
    site.about("/d1/heron.html", "heron")
    assert project.run(site.url()).indexed == 3
    assert project.json("broken") == []


def test_a_view_that_says_not_found_is_told_from_a_page_about_that():
    missing = ["Page not found", "404\nGo home", "404 - Not Found", "Sorry, this page doesn't exist.", "页面不存在"]
    pages = [
        "Room 404",
        "Lost property\nNot found",
        "File not found errors",
        "404 Not Found\n" + "It means this. " * 30,
    ]
    assert [text for text in missing + pages if View(text).says_not_found] == missing
