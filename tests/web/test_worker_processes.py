"""Several workers act as one server."""

import os
import signal
import socket
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress

import httpx
import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families
from selectolax.lexbor import LexborHTMLParser

CONFIG = "workers = 2\n[crawl]\ndelay_seconds = 0\n"
KEEP_CONNECTED = httpx.Limits(keepalive_expiry=None)
HEAVY = "harbour " * 13
OWNER, READER = "the-token-of-the-owner", "the-token-of-the-readers"


@pytest.fixture
def start(site, project, serve):
    site.about("/", "harbour", "/heron")
    site.about("/heron", "heron")
    project.run(site.url())
    project.configure(CONFIG)
    return serve


def children(server):
    """In the order of their starts."""
    return sorted(filter(is_alive, psutil.Process(server.process.pid).children()), key=psutil.Process.create_time)


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@contextmanager
def stopped(*processes):
    for process in processes:
        process.suspend()
    try:
        yield
    finally:
        for process in processes:
            process.resume()


@contextmanager
def client_of_each(server):
    """A visitor for each of the two workers, who stays connected to it."""
    with ExitStack() as stack:
        clients = []
        for other in children(server):
            client = httpx.Client(base_url=server.url, timeout=60, trust_env=False, limits=KEEP_CONNECTED)
            clients.append(stack.enter_context(client))
            with stopped(other):
                clients[-1].get("/healthz").raise_for_status()
        yield clients


def figures(server):
    reply = server.as_visitor("GET", "/metrics", headers=server.headers)
    return {one.name: one.value for family in text_string_to_metric_families(reply.text) for one in family.samples}


def total(client, query):
    return client.get("/api/search", params={"q": query}).raise_for_status().json()["total"]


def test_a_worker_searches_with_no_other_process(start):
    server = start()
    with client_of_each(server) as clients:
        assert [total(client, "harbour") for client in clients] == [1, 1]
        with stopped(psutil.Process(server.process.pid), children(server)[0]):
            assert total(clients[0], "heron") == 1


def test_heavy_queries_wait_in_one_process_of_low_priority_and_hold_up_no_other(start):
    server = start()
    with client_of_each(server) as clients, ThreadPoolExecutor() as pool:
        assert [total(client, HEAVY) for client in clients] == [1, 1]
        (background,) = children(server)[2:]
        assert background.nice() == 19
        with stopped(background):
            heavy = pool.submit(total, server, HEAVY)
            assert [total(client, "harbour") for client in clients] == [1, 1]
            assert figures(server)["search_request_total"] == 4 and not heavy.done()
        assert heavy.result() == 1


def test_metrics_and_the_log_have_every_search_and_outlast_the_workers(start, project, eventually):
    server = start()
    with client_of_each(server) as clients, ThreadPoolExecutor() as pool:
        queries = ["harbour", "walrus", HEAVY] * 20
        list(pool.map(lambda client: [total(client, query) for query in queries], clients))
    eventually(lambda: sum(row["searches"] for row in project.json("queries")) == 120)
    before = figures(server)
    assert (before["search_request_total"], before["search_no_hits_total"]) == (120, 40)
    assert before["process_resident_memory_bytes"] > 1.5 * psutil.Process(server.process.pid).memory_info().rss

    for process in (killed := children(server)):
        process.kill()
    eventually(lambda: not any(map(is_alive, killed)))
    assert [server.as_visitor("GET", "/api/search", params={"q": q}).json()["total"] for q in queries[:3]] == [1, 0, 1]
    after = figures(server)
    assert after["search_request_total"] == after["search_latency_seconds_count"] == 123
    assert after["process_cpu_seconds_total"] > before["process_cpu_seconds_total"]
    eventually(lambda: len(children(server)) == 3)


def test_a_click_counts_at_another_worker_than_offered_the_hit(start, project):
    with client_of_each(start()) as (first, second):
        link = LexborHTMLParser(first.get("/?q=harbour").text).css_first(".title").attrs["ping"]
        assert second.post(link).status_code == 204
    assert project.json("sql", "SELECT query FROM clicks") == [{"query": "harbour"}]


def test_a_locked_log_loses_no_row(start, site, project, eventually):
    with client_of_each(start()) as clients:
        total(clients[0], "harbour")
        eventually(lambda: project.json("queries"))
        with closing(sqlite3.connect(project.folder / "crawl.queries.db")) as other:
            other.execute("BEGIN IMMEDIATE")
            for client in clients:
                total(client, "harbour")
                # The answer comes once a write has given up waiting for the lock.
                client.post("/api/searched", params={"q": "harbour", "url": site.url()}).raise_for_status()
    eventually(lambda: [(row["searches"], row["clicks"]) for row in project.json("queries")] == [(5, 2)])


def test_a_stop_while_a_report_reads_the_log_loses_no_row(start, site, project):
    server = start()
    with client_of_each(server) as clients, closing(sqlite3.connect(project.folder / "crawl.queries.db")) as report:
        clients[0].post("/api/searched", params={"q": "harbour", "url": site.url()}).raise_for_status()
        report.execute("BEGIN")
        assert report.execute("SELECT count(*) FROM queries").fetchone() == (1,)
        assert [total(client, "harbour") for client in clients] == [1, 1]
        server.process.terminate()
        assert server.process.wait(60) == 0
    assert project.json("sql", "SELECT count(*) AS searches FROM queries") == [{"searches": 3}]


@pytest.mark.parametrize("can_keep", [True, False])
def test_a_sign_in_and_a_sign_out_hold_at_every_worker(start, project, can_keep):
    if not can_keep:
        (project.folder / "crawl.db.signed-out").mkdir()
    with client_of_each(start(SITESEEK_TOKEN=OWNER, SITESEEK_READER_TOKEN=READER)) as (first, second):
        second.cookies.update(dict(first.post("/console/sign-in", data={"token": OWNER}).cookies))
        assert [second.get(path).status_code for path in ("/?q=a", "/console")] == [200, 200]
        first.post("/console/sign-out")
        assert [second.get(path).status_code for path in ("/?q=a", "/console")] == [401, 401]


def test_one_job_starts_whichever_workers_are_asked(start, site, project):
    site.routes["/"].delay = 5
    server = start()
    with client_of_each(server) as clients, ThreadPoolExecutor() as pool:
        replies = pool.map(lambda client: client.post("/api/job?action=start", headers=server.headers), clients)
        assert sorted(reply.status_code for reply in replies) == [202, 409]
        for client in clients:
            assert 'data-job=""' not in client.get("/console", headers=server.headers).raise_for_status().text


def test_every_worker_keeps_the_last_good_settings(start, site, project, eventually):
    server = start()
    with client_of_each(server) as (first, second):
        project.configure(f'{CONFIG}[[search.pins]]\nquery = "begin"\nurl = "{site.url("/heron")}"')
        assert total(first, "begin") == 1
        project.configure("[crawl")
        assert (total(second, "begin"), total(first, "begin")) == (1, 1)
    for process in (killed := children(server)):
        process.kill()
    eventually(lambda: not any(map(is_alive, killed)))
    assert server.as_visitor("GET", "/api/search?q=begin").json()["total"] == 1
    assert (project.folder / "serve.log").read_text().count("not valid TOML") == 1


@pytest.mark.parametrize(("ending", "status"), [(signal.SIGINT, 0), (signal.SIGTERM, 0), (signal.SIGKILL, -9)])
def test_workers_end_with_the_server_and_write_their_logs_first(start, project, eventually, ending, status):
    server = start(before_start=os.setpgrp)
    assert "heron" in server.get("/llms.txt").text
    for query in (HEAVY, "heron"):
        server.as_visitor("GET", "/api/search", params={"q": query}).raise_for_status()
    workers = children(server)
    os.killpg(server.process.pid, ending)  # as a terminal does
    assert (len(workers), server.process.wait(60)) == (4, status)
    eventually(lambda: not any(map(is_alive, workers)))
    assert len(project.json("queries")) == 2
    socket.create_server(("127.0.0.1", server.base_url.port)).close()


def test_a_request_under_way_is_answered_before_the_end(start, eventually):
    server = start(SITESEEK_TOKEN=OWNER)
    address, body = ("127.0.0.1", server.base_url.port), b"site=nowhere"

    def is_refused():
        with socket.socket() as probe:
            return probe.connect_ex(address) != 0

    with socket.create_connection(address) as connection, connection.makefile("rb") as replies:
        head = f"Authorization: Bearer {OWNER}\r\nContent-Length: {len(body)}\r\nExpect: 100-continue"
        connection.sendall(f"POST /console/job?action=start HTTP/1.1\r\nHost: localhost\r\n{head}\r\n\r\n".encode())
        assert b"100 Continue" in replies.readline()
        server.process.terminate()
        eventually(is_refused)
        connection.sendall(body)
        assert b"nowhere" in replies.read()
    assert server.process.wait(60) == 0


def test_a_request_that_never_finishes_neither_holds_up_the_end_nor_is_logged_as_a_fault(start, project):
    server = start()
    with socket.create_connection(("127.0.0.1", server.base_url.port)) as connection:
        connection.sendall(b"POST /click HTTP/1.1\r\nContent-Length: 9\r\nExpect: 100-continue\r\n\r\n")
        assert b"100 Continue" in connection.recv(100)
        server.process.terminate()
        assert server.process.wait(60) == 0
    assert "ERROR" not in (project.folder / "serve.log").read_text()


def test_the_cache_hit_rate_outlasts_an_edit_and_a_worker(start, project, eventually):
    project.configure("workers = 1")
    server = start()

    def rate_after(searches):
        for _ in range(searches):
            server.as_visitor("GET", "/api/search?q=heron").raise_for_status()
        families = text_string_to_metric_families(server.as_visitor("GET", "/metrics", headers=server.headers).text)
        (rates,) = (family.samples for family in families if family.name == "cache_hit_rate")
        return {one.labels["cache"]: one.value for one in rates}["results"]

    assert rate_after(4) == 3 / 4
    project.configure("workers = 1\nsearch.weights.title = 9")
    assert rate_after(1) == 3 / 5
    (worker,) = children(server)
    worker.kill()
    eventually(lambda: not is_alive(worker))
    assert rate_after(2) == 4 / 7


def test_searches_get_503_for_as_long_as_no_worker_can_start(start, project, eventually):
    project.configure("workers = 1")
    server, db, away = start(), project.folder / "crawl.db", project.folder / "away.db"

    def lose_the_workers():
        db.rename(away)
        for process in (killed := children(server)):
            process.kill()
        eventually(lambda: not any(map(is_alive, killed)))
        paths = "/healthz", "/api/search?q=heron", "/?q=heron", "/api/openapi.json"
        assert [server.as_visitor("GET", path).status_code for path in paths] == [503, 503, 503, 200]

    def is_back():
        with suppress(httpx.TransportError):  # the main process closes its connections as it hands over
            return server.as_visitor("GET", "/api/search?q=heron").json().get("total") == 1

    lose_the_workers()
    away.rename(db)
    eventually(is_back)
    lose_the_workers()
    server.process.terminate()
    assert server.process.wait(60) == 0
