"""Short posts and archives, in the markup that static blog generators give them."""

import pytest

from siteseek import parse_html
from siteseek.crawldb.markup import parse_tree
from siteseek.parser.html.list_items import list_items

POST = '<meta property="article:published_time" content="2026-09-01T00:00:00Z">'
UNTITLED = """<title>Plots | Notes from the hill</title><meta property=og:site_name content=Plots>
    <meta property=og:title content=Plots><meta name=description content="Notes from the hill">"""
ROWS = "".join(f'<li>Sep {n}, 2026 <a href="/news/2026/09/0{n}/a.html">News of the plot number {n}</a>' for n in (1, 2))
SENTENCE = "The gate has a new lock, and the secretary has the spare keys."


@pytest.mark.parametrize("length", [1, 3, 6, 12])
def test_a_post_of_any_length_has_no_byline_in_its_text(length):
    text = [f"{n}. {SENTENCE}" for n in range(length)]
    html = f"""<title>Gate</title>{POST}<article><header><h1>Gate</h1><p>The secretary<p>2026-09-01 09:00</header>
        <div class=entry-content><p>{"<p>".join(text)}</div><section class=comments><h2>Comments</h2></section>"""
    assert parse_html(html, "https://a.example/gate/").text.split("\n") == text


@pytest.mark.parametrize("path", ["2026/", "2026/09/", "2026/09/01/index.html"])
def test_a_periods_archive_is_a_list_though_marked_as_a_post(path):
    page = parse_html(f"{UNTITLED}{POST}<h1>From September</h1><ul>{ROWS}</ul>", f"https://a.example/{path}")
    assert (page.kind, page.title) == ("list", "From September")


def test_a_diarys_day_is_an_article():
    html = f"<title>Gate</title>{POST}<h1>Gate</h1><p>{SENTENCE}<ul>{ROWS}</ul>"
    assert parse_html(html, "https://a.example/2026/09/03/").kind == "article"


@pytest.mark.parametrize("first", ["停水通知", "Water is off on Monday"])
@pytest.mark.parametrize("introduction", ["", f"<p>{SENTENCE}"])
def test_a_home_page_is_a_list_whatever_its_newest_post_is_called(first, introduction):
    titles = [first, *(f"News of the plot number {n}" for n in range(6))]
    items = "".join(
        f'<li>Dec {20 - n}, 2026<h3><a href="/2026/12/{20 - n}/a.html">{title}</a></h3><p>{SENTENCE}'
        for n, title in enumerate(titles)
    )
    page = parse_html(f"{UNTITLED}{introduction}<ul>{items}</ul>", "https://a.example/")
    assert (page.kind, page.title) == ("list", "Plots")


def test_a_table_of_numbered_lines_is_a_listing():
    rows = "".join(f"<tr><td class=linenos><td class=code><code>{line}\n</code>" for line in ("if late:", "    wait()"))
    assert parse_html(f"<table class=codetable>{rows}</table>", "https://a.example/").text == "if late:\n    wait()"


LINKS = [f"How to store your apples, part {n}" for n in range(6)]
CODE = "<figure class=highlight><figcaption>gate.conf</figcaption><table><tr><td><pre>open 9</table></figure>"


def links_to(site, date=""):
    return "<ul>" + "".join(f'<li><a href="{site}/{n}">{text}</a>{date}' for n, text in enumerate(LINKS)) + "</ul>"


@pytest.mark.parametrize("length", [3, 6, 12])
@pytest.mark.parametrize(("site", "are_own"), [("https://b.example", True), ("https://a.example", False)])
def test_a_post_keeps_its_last_listing_and_its_references_but_not_teasers(length, site, are_own):
    text = "".join(f"<p>{n}. {SENTENCE}</p>" for n in range(length))
    html = f"<title>Gate</title>{POST}<article><h1>Gate</h1><div>{text}{CODE}{links_to(site)}</div></article>"
    lines = parse_html(html, "https://a.example/gate/").text.split("\n")
    assert lines[length:] == ["gate.conf", "open 9", *(LINKS if are_own else [])]


@pytest.mark.parametrize(("site", "kind"), [("https://b.example", "article"), ("https://a.example", "list")])
def test_a_post_of_dated_links_to_other_sites_is_an_article(site, kind):
    html = f"""<title>Plots - Links</title><h1><a href=/>Plots</a></h1><article><h2><a href=/links.html>Links</a></h2>
        {links_to(site, " 2026-09-01")}<footer>Published: <time datetime=2026-09-18>18 September 2026</time></footer>"""
    page = parse_html(html, "https://a.example/links.html")
    assert (page.title, page.kind) == ("Links", kind)
    if kind == "article":
        assert (page.published.day, page.text.split("\n")[-6:]) == (18, [f"{text} 2026-09-01" for text in LINKS])


def teaser(name, attributes=""):
    return f'<article {attributes}><h2><a href="/{name}/">On {name}</a></h2><p>2026-09-01<p>{SENTENCE}</article>'


TEASERS = teaser("gates") + teaser("sheds")


@pytest.mark.parametrize(
    ("body", "names"),
    [
        (teaser("signup", "id=post-signup") + TEASERS, ["signup", "gates", "sheds"]),
        (f"<aside id=featured>{teaser('hens')}</aside>{TEASERS}", ["hens", "gates", "sheds"]),
        (f"<aside>{teaser('hens')}{teaser('bees')}</aside>{TEASERS}", ["gates", "sheds"]),
        (f"{TEASERS}<aside>{teaser('hens')}</aside>", ["gates", "sheds"]),
    ],
)
def test_a_lists_entries_are_its_own_posts_whatever_they_are_named(body, names):
    items = list_items(parse_tree(f"<title>Plots</title>{body}"), "https://a.example/")
    assert [item.href for item in items] == [f"/{name}/" for name in names]


def test_an_archive_whose_entries_open_with_their_date_is_a_list():
    rows = "".join(
        f'<article><div><time>10-1{n}</time></div><div><a href="/{n}/">桂林</a></div></article>' for n in range(4)
    )
    assert parse_html(f"<h1>生活</h1>{rows}", "https://a.example/tags/a/page/2/").kind == "list"
