import json
import subprocess
import sys
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families


def printed(shop, *arguments):
    argv = [Path(sys.executable).with_name("siteseek"), *arguments, "--json"]
    return json.loads(subprocess.run(argv, cwd=shop.folder, capture_output=True, check=True).stdout)


def test_search_gives_the_json_of_the_command(server, shop):
    served = server.json("/api/search", q="绿茶 blend", limit=3, explain=True)
    assert served | {"took_ms": 0} == printed(shop, "search", "绿茶 blend", "--limit=3", "--explain") | {"took_ms": 0}
    assert len(served["hits"]) == 3


def test_the_questions_of_the_command_line_are_answered(server, shop):
    assert server.json("/api/why", url=shop.url("/staff"))["reason"] == "robots"
    assert server.json("/api/show", url=shop.url("/oolong"))["page"]["title"] == "Oolong"
    assert [(row["url"], row["linked_from"]) for row in server.json("/api/broken")] == [
        (shop.url("/gone"), [shop.url()])
    ]
    assert [row["title"] for row in server.json("/api/pages", url="blend/2", limit=2, offset=1)] == [
        "Blend 20",
        "Blend 21",
    ]
    (change,) = server.json("/api/changes", diff=True)
    assert "+西湖龙井是绿茶，产于杭州，每斤五百元。" in change["diff"]
    assert [run["id"] for run in server.json("/api/runs")] == [2, 1]


def test_the_charts_account_for_every_fetch(server):
    run = server.json("/api/progress", run=1)
    counts = run["fetches_by_step"], run["fetches_by_status"].values(), run["fetches_by_depth"].values()
    assert run["fetches"] > 29 and [sum(one) for one in counts] == [run["fetches"]] * 3


def test_a_stored_body_is_never_live_html(server, shop):
    reply = server.get("/api/body", params={"url": shop.url("/odd")})
    assert reply.content == shop.routes["/odd"].body
    assert reply.headers["content-type"] == "application/octet-stream"
    assert reply.headers["content-disposition"].startswith("attachment")
    assert reply.headers["x-content-type-options"] == "nosniff"


@pytest.mark.parametrize(
    ("target", "code", "words"),
    [
        ("/api/search?q=" + "茶" * 501, 400, "q must be at most 500 characters"),
        ("/api/complete?q=" + "a" * 501, 400, "q must be at most 500 characters"),
        ("/api/search?limit=1000000", 400, "limit must be a whole number from 0 to 100"),
        ("/api/search?limit=-1", 400, "limit must"),
        ("/api/search?limit=²", 400, "limit must"),
        ("/api/search?offset=" + "9" * 5000, 400, "offset must"),
        ("/api/search?sort=size", 400, "relevance or date"),
        ("/api/search?all=maybe", 400, "true or false"),
        ("/api/why", 400, "url must be given"),
        ("/api/why?url=http://[", 400, "http://["),
        ("/api/changes?since=soon", 400, "not a time"),
        ("/api/pages?site=nowhere", 400, "no site"),
        ("/api/show?url=http://127.0.0.1/never", 404, "never seen"),
        ("/api/progress?run=99", 404, "no such run"),
        ("/api/nothing", 404, "Not Found"),
        ("/api/job?action=start", 405, "Method Not Allowed"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_wrong_request_is_told_what_is_wrong(server, target, code, words):
    reply = server.get(target)
    assert reply.status_code == code and words in reply.json()["error"]


def test_a_large_body_is_refused(server):
    assert server.post("/console/sign-in", content=b"x" * 20_000).status_code == 413


def test_every_described_route_answers_as_described(server, shop):
    paths = server.json("/api/openapi.json")["paths"]
    for path, methods in paths.items():
        if operation := methods.get("get"):
            needed = {one["name"]: shop.url() for one in operation["parameters"] if one["required"]}
            reply = server.get(path, params=needed).raise_for_status()
            assert reply.headers["content-type"].partition(";")[0] in operation["responses"]["200"]["content"]
    schema = paths["/api/search"]["get"]["responses"]["200"]["content"]["application/json"]["schema"]
    hit = server.json("/api/search", q="oolong")["hits"][0]
    assert hit.keys() == schema["properties"]["hits"]["items"]["properties"].keys()


def test_metrics_count_searches_and_the_crawl(server):
    def figures():
        families = text_string_to_metric_families(server.get("/metrics").text)
        return {(one.name, *one.labels.values()): one.value for family in families for one in family.samples}

    before = figures()
    server.get("/?q=matcha")
    server.get("/api/search?q=blend")
    after = figures()
    rises = {key[0]: after[key] - before[key] for key in after if len(key) == 1}
    assert rises["search_request_total"] == rises["search_latency_seconds_count"] == 2
    assert rises["search_no_hits_total"] == 1
    assert after["index_docs_total",] == server.json("/healthz")["pages"] == 29
    assert after["crawl_changes_total", "changed"] == after["crawl_errors", "http 404", "teas"] == 1
    assert 0 <= after["cache_hit_rate", "results"] <= 1
