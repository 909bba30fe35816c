"""An assistant gets the same answers from shards as from one file."""

import asyncio
import os
import sys
from pathlib import Path
from urllib.request import urlopen

import pytest
from mcp import Client, StdioServerParameters

from siteseek.crawler.frontier.outbox import shard_of

pytest.importorskip("ray", reason="install the `cluster` extra")


def over_stdio(project, *flags):
    command = str(Path(sys.executable).with_name("siteseek"))
    return StdioServerParameters(command=command, args=["mcp", "--db", str(project.db), *flags], env=dict(os.environ))


def ask(server, calls):
    async def talk():
        async with Client(server) as client:
            return [(await client.call_tool(*call)).content[0].text for call in calls]

    return asyncio.run(talk())


def test_every_tool_answers_as_one_file_does(new_site, new_project):
    sites, one, many = [], new_project(), new_project()
    while len(sites) < 2:
        if shard_of((site := new_site()).host, 2) == len(sites):
            sites.append(site)
    for site, tea in zip(sites, ("oolong", "sencha leaf"), strict=True):
        section = f"<section id=brewing><span id=label></span><h2>Brewing</h2><p>Steep {tea} in a pot.</section>"
        site.page("/", f"<html lang=en><title>{tea}</title><main><p>All about {tea}.</p>{section}</main>")
    seeds = [site.url() for site in sites]
    one.run(*seeds)
    many.cli("run", *seeds, "--delay", 0, "--shards", 2)
    calls = [
        ("search", {"query": "steep", "budget": 2000}),
        ("search", {"query": "steep"}),
        ("search", {"query": f"site:{sites[1].host} steep"}),
        ("search", {"query": "site:coffee steep"}),
        ("sites", {}),
        *((tool, {"url": f"{seed}#brewing"}) for tool in ("read", "outline") for seed in seeds),
        ("read", {"url": seeds[1].removeprefix("http://")}),
        ("read", {"url": f"{seeds[0]}nowhere"}),
        ("read", {"url": "http://["}),
    ]
    expected = ask(over_stdio(one), calls)
    assert "Steep oolong in a pot." in expected[0] and "Steep sencha leaf in a pot." in expected[0]
    assert ask(over_stdio(many, "--shards", "2"), calls) == expected

    server = many.start("serve", "--port", 0, "--shards", 2)
    url = server.stderr.readline().split()[3]
    try:
        assert ask(f"{url}mcp", calls) == expected
        one.cli("export", "llms.txt")
        with urlopen(f"{url}llms.txt") as reply:
            assert reply.read().decode() == (one.folder / "llms.txt").read_text()
    finally:
        server.terminate()  # a kill would leave its Ray running
        server.wait(60)
