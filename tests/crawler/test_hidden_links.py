import json

import pytest
from selectolax.lexbor import LexborHTMLParser

from siteseek.crawler.discover.data_lists import read_data_list
from siteseek.crawler.discover.scripted import guess_links, script_redirect, scripted_controls


@pytest.mark.parametrize(
    ("html", "hrefs"),
    [
        ('<script type="text/xml"><![CDATA[<li><a href="1.html">一</a>]]></script>', ["1.html"]),
        (r"""<script>document.write("<a href=\"\/a\/2.html\">b</a>")</script>""", ["/a/2.html"]),
        ("""<script>document.write('<a href="list_' + n + '.html">x</a>')</script>""", []),
        ("""<li onclick="location.href='/show?id=3'">""", ["/show?id=3"]),
        ("""<a href="javascript:openWin('detail.jsp?id=4', 'x')">""", ["detail.jsp?id=4"]),
        ('<select><option value="5.html">5<option value="red">Red</select>', ["5.html"]),
        ('<script>createPageHTML(3, 0, "index", "shtml")</script>', ["index_1.shtml", "index_2.shtml"]),
        ('<script>var rows = [["./202611/t20261101_77.html", "通知"]]</script>', ["./202611/t20261101_77.html"]),
        ('<script>$.getJSON("list.json"); fetch("search_index.json")</script>', ["list.json"]),
        ('<script>var type = "text/html", root = "../", name = "index.html", n = "1/2"</script>', []),
        ('<select><option value="/3.9/">3.9<option value="/3.10/">3.10</select>', []),
        ('<select id="language"><option value="/fr/">Français</select>', []),
    ],
)
def test_a_string_is_a_link_only_where_it_is_used_as_one(html, hrefs):
    tree = LexborHTMLParser(html)
    assert list(guess_links(tree, scripted_controls(tree))) == hrefs


@pytest.mark.parametrize(
    ("html", "href"),
    [
        ('<script>location.replace("/cn/")</script>', "/cn/"),
        ("""<body onload="location='main.html'">Moving…""", "main.html"),
        ('<script>if (isOld) location = "/old.html"</script><div id="app"></div>', None),
        (f'<script>location = "/a"</script><p>{"Real text. " * 20}', None),
    ],
)
def test_a_page_that_only_moves_on_is_a_redirect(html, href):
    assert script_redirect(LexborHTMLParser(html), html) == href


@pytest.mark.parametrize(
    ("text", "hrefs"),
    [
        ('show({"rows": [{"docUrl": "/1.html", "imgUrl": "/1.png", "link": "none"}]})', ["/1.html"]),
        (json.dumps({"html": '<li><a href="/2.html">二</a>'}), ["/2.html"]),
        (
            '{"version": "https://jsonfeed.org/version/1.1", "items": [{"id": "https://a.example/3"}]}',
            ["https://a.example/3"],
        ),
        ('<datastore><record><![CDATA[<a href="/4.html">四</a>]]></record></datastore>', ["/4.html"]),
        ('{"name": "a package"}', []),
        ("[" * 100_000, []),
    ],
    ids=range(6),
)
def test_lists_that_come_as_data(text, hrefs):
    assert [entry[0] for entry in read_data_list(text) or ()] == hrefs


def test_a_guess_that_fails_is_no_broken_link(site, project):
    site.page("/", """<title>Home</title><b onclick="open('/guess.html')">a</b>""", "/real")
    assert project.run(site.url()).failed == 1
    assert [row["url"] for row in project.json("broken")] == [site.url("/real")]


def test_an_archive_with_no_documents_is_downloaded_once(site, project):
    site.about("/", "harbour", "/source.zip")
    site.file("/source.zip", b"PK\x05\x06" + bytes(18), "application/zip")
    for _ in range(3):
        project.run(site.url())
        assert project.row(site.url("/source.zip"))["reason"] == "file_type"
    assert [one.status for one in site.log if one.target == "/source.zip"] == [200, 304, 304]


@pytest.mark.parametrize(
    "trap",
    [
        "<script><a " + "href=x " * 60_000,
        "<script><a " + "href=" * 90_000 + '"+>',
        f"<script>createPageHTML({'9' * 5000}, 0, 'index', 'html')",
        '<b onclick="' + "open('x');" * 40_000 + '">' + "word " * 400_000,
    ],
    ids=range(4),
)
def test_markup_that_repeats_itself_costs_the_page_no_link(site, project, trap):
    site.page("/", f'<title>Home</title><p>One</p><p>Two</p><a href="/heron">more</a>{trap}')
    site.about("/heron", "heron")
    assert project.run(site.url()).failed == 0
    assert project.finds("heron") == ["/heron"]


def test_a_topics_address_is_no_pictures():
    listed = read_data_list('[{"topicUrl": "/t/123.html", "picUrl": "/p/1.html", "title": "A"}]')
    assert [one.href for one in listed] == ["/t/123.html"]
