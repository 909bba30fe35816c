import re
import resource
import signal
import socket
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import httpx
import pytest

from siteseek.crawldb.lock import job_is_running


def make_endless(site):
    """A crawl of it goes on until it is stopped."""

    def answer(target):
        page = site.about(target, "teapot", f"/{len(site.log)}", f"/{len(site.log)}b")
        page.delay = 0.05
        return page

    site.about("/", "kettle", "/1")
    site.fallback = answer


def test_a_database_that_cannot_be_made_is_named(project):
    (project.folder / "notes").touch()
    assert "notes" in project.cli("serve", "--port", 0, "--db", "notes/crawl.db", status=1).stderr


def test_a_port_in_use_is_named(project):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"Port {port} is in use" in project.cli("serve", "--port", port, status=1).stderr


@pytest.mark.parametrize(
    "request_bytes",
    [
        b"GET / HTTP/1.1\r\nHost: localhost\r\nConnection: \x00\r\n\r\n",
        b"CONNECT / HTTP/1.1\r\nHost: localhost\r\n\r\n",
        b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n",
        pytest.param(b"GET / HTTP/1.1\r\nHost: localhost\r\nCookie: ".ljust(65_537, b"x"), id="endless header"),
        pytest.param(b"GET /healthz HTTP/1.1\r\n\r\n" * 200, id="endless pipeline"),
        "GET /绿茶 HTTP/1.1\r\nHost: localhost\r\n\r\n".encode(),
    ],
)
def test_a_malformed_request_ends_only_its_own_connection(server, request_bytes):
    with socket.create_connection(("127.0.0.1", server.base_url.port)) as connection:
        connection.sendall(request_bytes)
        assert b" 200" not in connection.makefile("rb").read()
    assert server.get("/healthz").status_code == 200


def test_pipelined_requests_are_answered_in_order(server):
    targets = ["/console", "/api/search?q=gaiwan", "/nowhere"]
    heads = [f"GET {target} HTTP/1.1\r\nHost: localhost\r\n" for target in targets]
    with socket.create_connection(("127.0.0.1", server.base_url.port)) as connection:
        connection.sendall(("\r\n".join(heads) + "Connection: close\r\n\r\n").encode())
        assert re.findall(rb"HTTP/1.1 (\d+)", connection.makefile("rb").read()) == [b"401", b"200", b"404"]


@pytest.mark.parametrize("protocol", ["h2c", "websocket"])
def test_an_upgrade_is_declined_and_the_body_is_read(server, protocol):
    headers = {"connection": "Upgrade, HTTP2-Settings", "upgrade": protocol}
    token = httpx.URL(server.sign_in_url).params["token"]
    assert server.as_visitor("POST", "/console/sign-in", data={"token": token}, headers=headers).status_code == 303
    assert server.get("/api/search?q=gaiwan", headers=headers).json()["total"] == 1


@pytest.mark.parametrize(
    "unfinished", [b"POST /click HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\nx", b"GET /"]
)
def test_more_unfinished_requests_than_descriptors_lock_nobody_out(serve, unfinished):
    server = serve(before_start=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128)))
    with ExitStack() as stack:
        for _ in range(200):
            stack.enter_context(socket.create_connection(("127.0.0.1", server.base_url.port))).sendall(unfinished)
        assert server.get("/api/search?q=tea").status_code == 200


def test_a_run_started_from_the_api_is_searchable_at_once(site, project, serve, eventually):
    site.about("/", "kettle")
    project.run(site.url())
    server = serve()
    assert server.json("/api/search", q="samovar")["total"] == 0
    site.about("/", "samovar")
    assert server.act("start", site="nowhere").status_code == 400
    assert [server.act("start").status_code for _ in range(2)] == [202, 409]
    eventually(lambda: server.json("/api/search", q="samovar")["total"] == 1)


@pytest.mark.parametrize(("ending", "status"), [(signal.SIGTERM, 0), (signal.SIGKILL, -9)])
def test_a_run_ends_cleanly_with_its_server(site, project, serve, eventually, ending, status):
    make_endless(site)
    project.run(site.url(), max_pages=1)
    server = serve()
    server.act("start")
    eventually(lambda: len(site.log) > 8)
    server.process.send_signal(ending)
    assert server.process.wait(60) == status
    eventually(lambda: not job_is_running(project.db))
    assert project.sql("SELECT state FROM runs WHERE id = 2") == [("interrupted",)]


def test_a_scheduled_service_starts_from_a_config_alone(site, project, serve, eventually):
    site.about("/", "kettle")
    project.configure(f'[crawl]\nseeds = "{site.url()}"\n')
    assert "No site has a schedule" in project.cli("serve", "--schedule", "--port", 0, status=2).stderr
    project.configure(f'[crawl]\nseeds = "{site.url()}"\nschedule = "6h"\n')
    server = serve("--schedule")
    assert server.html("/console").css_first("#sites a").text() == site.host
    eventually(lambda: server.json("/api/search", q="kettle")["total"] == 1)


def test_a_busy_server_lets_the_write_ahead_log_start_over(site, project, serve):
    site.about("/", "kettle")
    project.run(site.url())
    server = serve()
    with ThreadPoolExecutor(8) as pool, closing(sqlite3.connect(project.db, timeout=30)) as writer:
        replies = pool.map(server.get, ["/api/search?q=kettle", "/api/pages", "/console"] * 8)
        for reply in replies:
            with writer:
                writer.execute("UPDATE runs SET queued = queued + 1")
            assert reply.status_code == 200
            assert writer.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone() == (0, 0, 0)


def test_an_imported_url_that_is_not_the_webs_is_no_link(project, serve):
    (project.folder / "notes").mkdir()
    (project.folder / "notes" / "kettle.html").write_text("<title>Kettle</title><p>It boils.</p>")
    project.cli("import", "notes", "--base-url", "https://example.com/")
    project.sql("UPDATE pages SET url = 'javascript:alert(1)'")
    server = serve()
    assert "href" not in server.html("/", q="kettle").css_first(".title").attrs
    assert "(imported)" in server.html("/console").text()
