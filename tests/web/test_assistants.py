"""MCP over HTTP, with the real client, and /llms.txt."""

import asyncio
import random
import re

import httpx2
import pytest
from llms_txt import parse_llms_file
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from siteseek.transfer.llms_txt import Entry, llms_txt

PING = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
ACCEPT = {"accept": "application/json, text/event-stream"}
READER = "a-token-for-the-readers"


def ask(server, *calls, token="", mode="auto"):
    async def talk():
        headers = {"authorization": f"Bearer {token}"} if token else {}
        async with (
            httpx2.AsyncClient(headers=headers, timeout=120, trust_env=False) as http,
            Client(streamable_http_client(f"{server.url}mcp", http_client=http), mode=mode) as client,
        ):
            return [(await client.call_tool(*call)).content[0].text for call in calls]

    return asyncio.run(talk())


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_a_visitors_assistant_lists_sites_and_reads_what_an_outline_names(server, shop, mode):
    url = shop.url("/oolong")
    sites, outline, section, unknown = ask(
        server,
        ("sites", {}),
        ("outline", {"url": url}),
        ("read", {"url": f"{url}#brewing"}),
        ("search", {"query": "site:coffee porcelain"}),
        mode=mode,
    )
    assert 'site:"fine cups"\nTitle: Cups' in sites and "site:teas\nTitle: Shop" in sites
    assert "- Brewing #brewing (39)" in outline
    assert section == "## Brewing\n\nSteep it in a porcelain gaiwan.\n"
    assert "No site is called: coffee" in unknown
    assert "site:coffee porcelain" not in [row["query"] for row in server.json("/api/queries")]


def test_a_search_with_a_budget_gives_whole_sections_and_keeps_to_it(server, shop):
    budgets = [1, 30, 300, 400, 2000]
    whole, *cut = ask(
        server,
        ("search", {"query": "gaiwan", "budget": 4000}),
        *(("search", {"query": "blend", "budget": budget, "limit": 30}) for budget in budgets),
    )
    assert whole.endswith(f"<{shop.url('/oolong#brewing')}>\n\n## Brewing\n\nSteep it in a porcelain gaiwan.")
    for text, budget in zip(cut, budgets, strict=True):
        assert shop.origin in text
        assert "budget is too small" in text if budget < 100 else len(text) <= budget


def test_an_assistant_learns_nothing_that_is_the_owners(server, shop):
    banned, unseen, long = ask(
        server,
        ("read", {"url": shop.url("/staff")}),
        ("read", {"url": shop.url("/never")}),
        ("search", {"query": "tea " * 200}),
    )
    assert banned == unseen and "has no text" in banned
    assert "500 characters" in long


def test_mcp_has_the_guards_of_every_route(server, public):
    def status(at, **headers):
        return at.post("/mcp", json=PING, headers=ACCEPT | {"authorization": ""} | headers).status_code

    assert status(server) == status(public, host="example.com") == 200
    assert status(server, host="rebound.example") == 403
    assert status(server, origin="https://other.example") == 403
    assert status(public, host="rebound.example", origin="http://rebound.example") == 403
    assert server.get("/mcp").status_code == 405
    assert server.post("/mcp", json=PING | {"params": {"pad": "x" * 20_000}}, headers=ACCEPT).status_code == 413
    assert (
        server.post("/mcp", content=b"{\xff", headers=ACCEPT | {"content-type": "application/json"}).status_code == 400
    )


def test_a_private_server_wants_the_readers_token_and_tells_of_versions(serve, site, project):
    names = ["install", "guide/brewing", "guide/storing"]
    for version in ("v1", "v2"):
        for name in names:
            text = " ".join(f"{name} step {number} is plain." for number in range(20))
            site.page(f"/docs/{version}/{name}", f"<html lang=en><title>{name} [tea]</title><p>{text} {version}</p>")
    site.page("/docs/", "<title>Tea</title><p>All about tea.</p>", *(f"{v}/{n}" for v in ("v1", "v2") for n in names))
    project.run(site.url("/docs/"))
    server = serve(SITESEEK_READER_TOKEN=READER)
    del server.headers["authorization"]
    assert server.post("/mcp", json=PING, headers=ACCEPT).status_code == server.get("/llms.txt").status_code == 401
    (sites,) = ask(server, ("sites", {}), token=READER)
    assert "Languages: en (6)\nVersions: v2 (current, path:/docs/v2/, 3 pages), v1 (path:/docs/v1/, 3 pages)" in sites

    def listed():
        parsed = parse_llms_file(server.get("/llms.txt", headers={"authorization": f"Bearer {READER}"}).text)
        return {name: [link.url.removeprefix(site.origin) for link in links] for name, links in parsed.sections.items()}

    assert listed() == {
        site.host: ["/docs/"],
        f"{site.host} /docs/v2/": ["/docs/v2/install"],
        f"{site.host} /docs/v2/guide/": ["/docs/v2/guide/brewing", "/docs/v2/guide/storing"],
    }
    project.cli("forget", site.url("/docs/"))
    assert "/docs/" not in [url for urls in listed().values() for url in urls]


def test_the_llms_txt_package_finds_every_page_whatever_its_title():
    rng = random.Random(1)

    def text():
        return "".join(
            rng.choices(["]", "[", "(", ")", "\\", "\n## ", "> ", "茶", " ", "x", "](", ": "], k=rng.randrange(6))
        )

    for _ in range(200):
        urls = [
            f"https://a.example/{'/'.join(rng.choices('ab', k=rng.randrange(3)))}/{n}" for n in range(rng.randrange(6))
        ]
        parsed = parse_llms_file(llms_txt([Entry(f"s{text()}"[:2], url, text(), text(), 0) for url in urls]))
        assert sorted(link.url for links in parsed.sections.values() for link in links) == sorted(urls)


def test_the_search_page_and_the_api_say_when_a_site_is_unknown(server, shop):
    assert re.search("no site “coffee”", server.html("/", q="site:coffee porcelain").css_first(".notice").text())
    assert server.json("/api/search", q="(site:coffee OR site:teas) porcelain")["unknown_sites"] == ["coffee"]
    for known in ("TEAS", '"fine cups"', shop.host, shop.url("/nowhere/")):
        assert server.json("/api/search", q=f"site:{known} zebra")["unknown_sites"] == []
