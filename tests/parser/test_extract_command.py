import json
import subprocess
import sys
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

PAGE = "<title>龙井 - 茶报</title><h2 id=a>春茶</h2><p>2024年3月5日<p>Green \x1b[31mtea <a href=more>more</a>"
CONFIG = """
[[parse.rules]]
url = "/shop/"
date = "time"
[[parse.rules.records]]
name = "links"
items = "a"
fields.url = { link = true }
"""


@pytest.fixture
def extract(tmp_path):
    (tmp_path / "TEA.HTM").write_text(PAGE, encoding="utf-8-sig")
    (tmp_path / "config.toml").write_text(CONFIG)
    command = [sys.executable, "-c", "from siteseek.cli import main; main()", "extract"]
    return lambda *words: subprocess.run([*command, *words], cwd=tmp_path, capture_output=True, text=True)


def test_a_file_stands_for_a_url_and_nothing_is_stored(extract, tmp_path):
    shown = json.loads(extract("TEA.HTM", "--url", "https://tea.example/shop/", "--json").stdout)
    assert (shown["title"], shown["published"]) == ("龙井", "2024-03-05T00:00:00")
    assert shown["records"] == [{"name": "links", "data": {"url": "https://tea.example/shop/more"}}]
    assert shown["misses"] == ["date: time"]
    assert {path.name for path in tmp_path.iterdir()} == {"TEA.HTM", "config.toml"}


def test_the_readable_form_shows_everything_and_cannot_act_on_a_terminal(extract):
    shown = extract("TEA.HTM", "--url", "https://tea.example/shop/").stdout
    assert all(part in shown for part in ("龙井", "## 春茶  {#a}", "shop/more", "date: time"))
    assert "\x1b" not in shown


def test_a_url_is_fetched(extract, tmp_path):
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        done = extract(f"http://127.0.0.1:{server.server_port}/TEA.HTM", "--json")
        server.shutdown()
    assert json.loads(done.stdout)["title"] == "龙井"


@pytest.mark.parametrize(
    ("name", "cause"), [("gone.html", "no file"), ("bad.pdf", "corrupt"), ("old.doc", "corrupt"), (".", "folder")]
)
def test_a_failure_is_one_line_that_names_the_file(extract, tmp_path, name, cause):
    (tmp_path / "bad.pdf").write_text("no")
    (tmp_path / "old.doc").write_bytes(b"\xd0\xcf\x11\xe0\0\0")
    done = extract(name)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert name in done.stderr and cause in done.stderr


def test_a_file_is_read_as_a_crawl_would_read_it(extract, tmp_path):
    (tmp_path / "config.toml").write_text('[crawl]\nencoding = "gbk"' + CONFIG)
    (tmp_path / "wrong.html").write_bytes(f'<meta charset="utf-8">{PAGE}'.encode("gbk"))
    shown = json.loads(extract("wrong.html", "--url", "tea.example/shop/", "--json").stdout)
    assert (shown["title"], shown["records"][0]["data"]) == ("龙井", {"url": "https://tea.example/shop/more"})
