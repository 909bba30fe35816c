"""Markdown, llms.txt and the MCP server."""

import asyncio
import os
import random
import re
import sys
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

import siteseek
from siteseek.assistants.answers import sections_text
from siteseek.assistants.library import Library, OneFile
from siteseek.searcher.hits.fragments import TextFragment, anchor_in, text_fragment_in, with_anchor, with_text_fragment

GUIDE = """<title>Guide</title><meta name=description content="All about tea"><main><h1>Guide</h1>
<p>See <a href="../faq#a b">the <code>FAQ</code></a>, for 2*3 &lt;b&gt;cups.</p>
<h2 id=brew>Brewing</h2><ol><li>Boil<ul><li>slowly</ul><li>Pour</ol><pre>```
  pour(<a href=x>tea</a>)</pre><h3 id=times>Times</h3>
<table><tr><th>Tea<th>Note<th>Time<tr><td><code>a | b</code><td><td>2 min</table>
<h2 id=store>Storing</h2><p># Keep it dry.</p></main>"""
MARKDOWN = """# Guide

See [the `FAQ`]({origin}/faq#a%20b), for 2\\*3 \\<b>cups.

## Brewing

1. Boil
   - slowly
2. Pour

````
```
  pour(tea)
````

### Times

| Tea | Note | Time |
| --- | --- | --- |
| `a \\| b` |  | 2 min |

## Storing

\\# Keep it dry.
"""


@pytest.fixture
def guide(site, project):
    site.page("/docs/", GUIDE)
    site.page(
        "/docs/long", "<title>Long</title>" + "".join(f"<p>Paragraph number {n} is here.</p>" for n in range(900))
    )
    project.run(site.url("/docs/"), site.url("/docs/long"))
    return site.url("/docs/")


def test_a_page_as_markdown(site, project, guide):
    with siteseek.open(project.db) as index:
        assert index.page(guide).markdown == MARKDOWN.format(origin=site.origin)
    assert project.cli("show", guide, "--markdown").stdout == MARKDOWN.format(origin=site.origin)


def test_exports_for_language_models(site, project, guide):
    for arguments in (["llms.txt"], ["llms-full.txt"], ["--format", "markdown", "pages"]):
        project.cli("export", *arguments)
    assert (project.folder / "llms.txt").read_text() == (
        "# Guide\n\n> All about tea\n\nThis file lists 2 pages, by site and folder.\n\n"
        f"## {site.host}\n\n- [Guide]({guide}): All about tea\n- [Long]({guide}long)\n"
    )
    markdown = (project.folder / "pages" / site.host / "docs/index.md").read_text().partition("\n---\n\n")[2]
    assert markdown == MARKDOWN.format(origin=site.origin)
    assert f"Source: <{guide}>\n\n{markdown}" in (project.folder / "llms-full.txt").read_text()


def test_an_assistant_searches_and_reads_sections_and_parts(project, guide):
    calls = [
        ("search", {"query": "storing"}),
        ("read", {"url": f"{guide}#brew"}),
        ("read", {"url": f"{guide}long"}),
        ("read", {"url": f"{guide}long", "part": 2}),
        ("read", {"url": f"{guide}nowhere"}),
    ]

    async def ask():
        command = str(Path(sys.executable).with_name("siteseek"))
        server = StdioServerParameters(command=command, args=["mcp", "--db", str(project.db)], env=dict(os.environ))
        async with Client(server) as client:
            return [(await client.call_tool(*call)).content[0].text for call in calls]

    hits, section, first, second, missing = asyncio.run(ask())
    assert f"{guide}#store" in hits
    assert section.startswith("## Brewing") and "### Times" in section and "Storing" not in section
    assert first.endswith("Read part 2 for more.]") and "number 899" in second
    assert "never seen" in missing


def test_show_takes_a_hits_anchor(project, guide):
    assert project.cli("show", f"{guide}#store", "--markdown").stdout == "## Storing\n\n\\# Keep it dry.\n"
    assert project.cli("show", f"{guide}#:~:text=keep%20IT", "--text").stdout == "Storing\n# Keep it dry.\n"
    assert project.json("show", f"{guide}#times")["section"]["text"].startswith("Times\n")
    report = project.cli("show", f"{guide}#store").stdout
    assert "Keep it dry" in report and "slowly" not in report.partition("Headers")[0]
    assert "no such section" in project.cli("show", f"{guide}#nowhere", "--text", status=1).stderr


SPHINX = """<title>Tea</title><main><section id=tea><h1>Tea<a href=#tea>¶</a></h1><p>Leaves<a id=note>[1]</a>.
<span id=before></span><section id=how-to-brew><span id=old></span><script>x()</script><span id=tea-brewing></span>
<h2>How to <em id=inside>brew</em> <a name=late></a><span id=茶></span><a href=#how-to-brew>¶</a></h2>
<p id=prose>Boil it.<pre>if hot:
\tpour()
    wait(2)   # minutes</pre></section>
<section id=storing><span id=id1></span><h2>Storing<a href=#storing>¶</a></h2><p>Keep it dry.
<a name=tin></a><dl><dt>Tin<dd>A metal box.</dl></section>
<section id=serving><span id=tea-serving></span><h2>Serving<a href=#serving>¶</a></h2><p>Use cups.</section>
</section></main>"""


def test_any_id_that_opens_a_section_finds_it(project, site):
    site.page("/", SPHINX)
    project.run(site.url())
    library = Library(OneFile(project.load()))
    headings = {
        "## How to *brew*": ["before", "how-to-brew", "old", "tea-brewing", "inside", "late", "%E8%8C%B6"],
        "## Storing": ["storing", "id1"],
        "###### Tin": ["tin"],
        "## Serving": ["serving", "tea-serving"],
    }
    for heading, anchors in headings.items():
        excerpts = library.excerpts([site.url(f"/#{anchor}") for anchor in anchors])
        assert [one.markdown.partition("\n")[0] for one in excerpts] == [heading] * len(anchors)
    assert all(one.lacks_section for one in library.excerpts([site.url(f"/#{x}") for x in ("note", "prose", "none")]))
    assert [one.fragment for one in library.outline(site.url("/#serving")).headings] == ["#tea-serving"]
    assert project.cli("show", site.url("/#serving"), "--text").stdout == "Serving\nUse cups.\n"


def test_show_keeps_the_spacing_of_code(project, site):
    site.page("/", SPHINX)
    project.run(site.url())
    for url in (site.url(), site.url("/#how-to-brew")):
        assert "\n  if hot:\n  \tpour()\n      wait(2)   # minutes\n" in project.cli("show", url).stdout


def test_a_fragment_is_read_as_it_was_written():
    rng = random.Random(1)
    for page in ("https://a.example/", "https://a.example/#/guide", "https://a.example/#/guide?tab=2") * 50:
        anchor, *parts = ("".join(rng.choices("a-,&+=?#/ 茶", k=rng.randint(1, 5))) for _ in range(4))
        url = with_text_fragment(with_anchor(page, anchor), TextFragment(*parts))
        assert (anchor_in(url, page), text_fragment_in(url)) == (anchor, TextFragment(*parts))


def test_llms_txt_has_a_text_once_for_each_site_and_version(project, site, new_site):
    other, paths = new_site(), ["/v1/tea", "/v2/tea"]
    for path in ("/", "/index.html"):
        site.page(path, "<title>Home</title><p>All about tea.</p>", "/index.html", *paths)
    other.page("/", "<title>Home</title><p>All about tea.</p>", "/index.html", *paths)
    for path in paths:
        site.page(path, "<title>Tea</title><p>Boil the water.</p>")
    project.run(site.url(), other.url())
    served = re.findall(r"\((http.*)\)", Library(OneFile(project.load())).catalogue().llms_txt)
    assert sorted(served) == sorted([site.url(), other.url(), site.url("/v2/tea")])
    for name in ("llms.txt", "llms-full.txt"):
        project.cli("export", name)
        exported = re.findall(r"(?:^- .*\(|^Source: <)(.*)[)>]$", (project.folder / name).read_text(), re.MULTILINE)
        assert sorted(exported) == sorted([*served, site.url("/v1/tea")])
    project.cli("export", "llms.txt", "--url", "index.html")
    assert site.url("/index.html") in (project.folder / "llms.txt").read_text()


def test_search_takes_a_site_and_an_unknown_one_is_named(project, site, new_site, guide):
    other = new_site()
    other.about("/", "storing")
    project.configure(f'[alerts.fees]\nquery = "site:coffee tea"\nwebhook = "{other.url("/hook")}"')
    project.run(other.url())
    assert [hit["url"] for hit in project.json("search", "storing", "--site", site.host)["hits"]] == [guide]
    for command in (
        ["search", "tea", "--site", "coffee"],
        ["changes", "--query", "site:coffee"],
        ["digest", "--query", "site:coffee"],
    ):
        assert 'no site or host "coffee"' in project.cli(*command, status=2).stderr
    assert 'no site or host "coffee"' in project.cli("search", "site:coffee tea").stdout
    assert 'names a site "coffee"' in " ".join(project.json("status")["warnings"])


def test_each_entry_of_an_outline_leads_to_its_own_section(project, site):
    rng = random.Random(1)
    headings = [(rng.randint(2, 4), rng.choice(["Notes", "A-b, c & d", "茶"]), rng.random() < 0.4) for _ in range(40)]
    html = "".join(
        f"<h{level} {f'id=s{n}+é' if has_anchor else ''}>{text}</h{level}><p>Part {n} has notes.</p>"
        for n, (level, text, has_anchor) in enumerate(headings)
    )
    site.page("/", f"<title>Tea</title><main>{html}</main>")
    project.run(site.url())
    library = Library(OneFile(project.load()))
    entries = library.outline(site.url()).headings
    excerpts = library.excerpts([site.url() + entry.fragment for entry in entries])
    assert [re.findall(r"Part (\d+)", one.markdown)[0] for one in excerpts] == [str(n) for n in range(40)]
    assert [one.span[1] - one.span[0] for one in excerpts] == [entry.characters for entry in entries]


def test_any_budget_is_kept_and_leaves_no_listing_open(project, site):
    code = "\n".join(f"pour(cup_{n})" for n in range(200))
    for name in ("green", "black"):
        site.page(
            f"/{name}", f"<title>{name}</title><main><p>Hello.<h2 id=a>Kettle</h2><pre>{name}\n{code}</pre></main>"
        )
    project.run(site.url("/green"), site.url("/black"))
    results, library = project.search("kettle"), Library(OneFile(project.load()))
    for budget in [*random.Random(1).sample(range(1, 7000), 30), 7000]:
        text = sections_text(results, library, budget)
        assert len(text) <= budget or "budget is too small" in text
        assert text.count("```") % 2 == 0
        assert budget < 1000 or text.count("## Kettle") == 2 or code in text
    assert text.count(code) == 2


def test_a_section_that_is_cut_keeps_its_match(project, guide):
    text = sections_text(project.search('"number 700"'), Library(OneFile(project.load())), 1000)
    assert "Paragraph number 700 is here." in text and "left out" in text and len(text) <= 1000
