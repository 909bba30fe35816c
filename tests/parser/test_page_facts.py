import json

import pytest

from siteseek.crawldb.markup import parse_tree
from siteseek.parser.html.extract import parse_html
from siteseek.parser.html.layout import lay_out
from siteseek.parser.html.metadata import read_metadata
from siteseek.parser.html.titles import find_headline
from siteseek.parser.language import language_of

URL = "https://site.example/a/page.html"


def linked_data(value):
    return f'<script type="application/ld+json">{json.dumps(value)}</script>'


@pytest.mark.parametrize(
    ("html", "title"),
    [
        ("<title>Green tea - Tea Weekly</title>", "Green tea"),
        ("<title>西湖龙井开始采摘_茶叶频道_新闻网</title>", "西湖龙井开始采摘"),
        ("<title>Tea - a history | Weekly</title><h1>Tea – a history</h1>", "Tea - a history"),
        ("<title>Tea - a history</title><h1>Tea - a history</h1>", "Tea - a history"),
        ("<title>Weekly | Green tea in spring</title><h1>Green tea in spring</h1>", "Green tea in spring"),
        ("<title>Tea Weekly | Sencha</title><meta property=og:site_name content='Tea Weekly'>", "Sencha"),
        ("<title>Sencha - Tea Weekly</title><h1><a href=/>Tea Weekly</a></h1>", "Sencha"),
        ("<title>Tea - The Manual</title><h1>The Manual</h1><h1><a href=#tea>Tea</a></h1>", "Tea"),
        ("<title>tea brew - The Tea Manual</title><h1>The Tea Manual</h1><main><h1>tea-brew(1)</h1>", "tea brew"),
        (
            "<title>Weekly - Green tea in spring</title><h1>Green tea in spring</h1><main><h2>Picking</h2>",
            "Green tea in spring",
        ),
        (
            "<title>Weekly - Sencha</title><h1><a href=/>Weekly</a></h1><article><h2><a href=page.html>Sencha</a>",
            "Sencha",
        ),
        ("<title>Tea Weekly - News</title><article><h2><a href=other.html>Tea Weekly - News</a></h2>", "Tea Weekly"),
        ("<title>shared_ptr and built-in types</title>", "shared_ptr and built-in types"),
        ("<title> </title><h2>First</h2><h1>Second</h1>", "First"),
        ("<svg><title>Icon</title></svg><h1>Tea</h1>", "Tea"),
        ("<title>-茶叶网</title><h1>龙井</h1>", "龙井"),
        ("<title>Tea | Shipping and returns</title><h1>Teas</h1><p>We sell it.<h2>Shipping and returns</h2>", "Tea"),
        (
            "<title>Sencha</title><h1>Sencha</h1><p>It is steamed.<h2>Related articles</h2><p>Posted 2024-03-05",
            "Sencha",
        ),
    ],
)
def test_the_title_is_the_pages_own(html, title):
    assert parse_html(html, URL).title == title


@pytest.mark.parametrize(
    ("title", "body", "headline"),
    [
        ("myhooks(5)", "<h1>myhooks(5) Manual Page</h1><p>Put them here.<h2>HOOKS</h2>", "myhooks(5) Manual Page"),
        ("Green tea", "<h1>All about green tea</h1><p>It is steamed.<h2>Green tea</h2>", "All about green tea"),
        ("Green tea", "<h1>Our blog</h1><p>We write on Mondays.<h2>Green tea</h2>", "Green tea"),
        ("Green tea", "<h1>Green tea and more</h1><h2>Green tea</h2>", "Green tea"),
    ],
)
def test_the_headline_is_no_later_subheading(title, body, headline):
    tree = parse_tree(f"<title>{title}</title>{body}")
    layout = lay_out(tree.root)
    assert layout.lines[find_headline(read_metadata(tree), layout, title)].text == headline


@pytest.mark.parametrize(
    ("html", "published"),
    [
        (
            linked_data({"@graph": [{"datePublished": "2024-03-05T23:30:00-05:00"}]}),
            "2024-03-05T23:30:00-05:00",
        ),
        ("<META NAME=PubDate CONTENT='2024-03-05 08:15'>", "2024-03-05T08:15:00"),
        ("<meta name=date content='Tue, 05 Mar 2024 08:15:00 GMT'>", "2024-03-05T08:15:00+00:00"),
        ("<time datetime=2024-03-05>Tuesday</time>", "2024-03-05T00:00:00"),
        ("<h1>茶</h1><p>2024年3月5日 08:15 来源：茶报", "2024-03-05T08:15:00"),
        ("<h1>Tea</h1><p>March 5th, 2024 at 8:15 pm", "2024-03-05T20:15:00"),
        ("<h1>Tea</h1><p>Updated 9 April 2024<p>5 March 2024", "2024-03-05T00:00:00"),
        ("<html lang=en-GB><h1>Tea</h1><p>05/03/2024", "2024-03-05T00:00:00"),
        ("<html lang=en-US><h1>Tea</h1><p>03/05/2024", "2024-03-05T00:00:00"),
        ("<h1>Tea</h1><p>11/19/19 6:56 AM", "2019-11-19T06:56:00"),
        ("<h1>Tea</h1><p>5.3.2024 - " + "The harvest began. " * 9, "2024-03-05T00:00:00"),
        ("<h1>Tea</h1><p>Joined: 5 March 2024<p>" + "It was founded on 5 March 1999. " * 9, None),
        ("<h1>Tea</h1><p>03/05/2024", None),
        ("<link rel=up href=a><h1>Tea</h1><p>Last update:<p>March 5, 2024", None),
        ("<meta name=date content=0001-01-01><h1>Tea</h1><p>2024-02-30, version 1.10.12, © 2024", None),
        ("<script type=application/ld+json>{broken</script>", None),
    ],
)
def test_the_date_is_the_one_the_page_states(html, published):
    found = parse_html(html, URL).published
    assert (found and found.isoformat()) == published


OWN_TIME = "<time datetime=2024-03-05T08:15:00+08:00>Tuesday</time>"
TEXT = "<p>The leaves are picked in spring, and dried in the sun for two days.</p>" * 3


@pytest.mark.parametrize(
    "body",
    [
        f"<main><h1>Tea</h1><p>该茶于2005年3月2日发表</p>{TEXT}<div>{OWN_TIME}</div></main>",
        f"<h1>Tea</h1><p>该园于2005年3月2日建成</p>{TEXT}<div>{OWN_TIME}</div>",
        f"<article><h1>Tea</h1><p>Deadline: <time>2027-01-15</time></p>{TEXT}<footer>{OWN_TIME}</footer></article>",
        f"<main><h1>Tea</h1><p>The fair opens on <time>2027-01-15</time> in the old town hall.</p>{OWN_TIME}</main>",
        f"<div class=sidebar><time>2025-01-01</time></div><h1>Tea</h1>{TEXT}{OWN_TIME}",
        f"<main><h1>Tea</h1>{TEXT}<article><h3><a href=/b>Mate</a></h3><time>2025-01-01</time></article>{OWN_TIME}",
        f"<meta property=article:published_time content=2024-03-05T00:15:00Z><h1>Tea</h1>{OWN_TIME}",
        linked_data({"@type": "Article", "datePublished": "2024-03-05T08:15:00+08:00"})
        + f"<main><h1>Tea</h1><p>2 March 2005</p>{TEXT}{OWN_TIME}</main>",
    ],
)
def test_the_articles_own_time_beats_other_dates(body):
    assert parse_html(body, URL).published.isoformat() == "2024-03-05T08:15:00+08:00"


@pytest.mark.parametrize(
    "line",
    [
        "<p>Deadline: January 15, 2027</p>",
        "<p><code>date = 2019-01-01</code></p>",
        "<pre>Published: <span class=date>2019-01-01</span></pre>",
        "<p>该园于2005年3月2日建成。</p>",
    ],
)
def test_code_deadlines_and_sentences_date_no_page(line):
    page = parse_html(f"<h1>Tea</h1>{line}{TEXT}", URL)
    assert (page.kind, page.published) == ("page", None)


@pytest.mark.parametrize(
    ("byline", "day"),
    [("March 5, 2024", "2024-03-05"), ("Updated March 5, 2024", "2025-06-01"), ("July 5, 2025", "2025-06-01")],
)
def test_a_page_is_no_newer_than_its_byline(byline, day):
    head = linked_data({"@type": "Article", "datePublished": "2025-06-01"})
    assert str(parse_html(f"{head}<h1>Tea</h1><p>{byline}</p>{TEXT}", URL).published.date()) == day


@pytest.mark.parametrize("path", ["2024/03/05/tea", "2024-03/05/c_1.htm", "202403/t20240305_1.html"])
def test_the_url_dates_a_page_that_does_not(path):
    assert str(parse_html("<p>Tea", f"https://site.example/{path}").published) == "2024-03-05 00:00:00"


@pytest.mark.parametrize(
    ("html", "breadcrumb"),
    [
        ("<ol class=breadcrumb><li><a href=/>Home</a><li>Drinks<li>Tea</ol>", ("Home", "Drinks")),
        (
            "<div class=crumbs>当前位置：<a href=/>首页</a>&gt;<a href=d>饮品</a>&gt;正文</div>",
            ("首页", "饮品"),
        ),
        (
            "<link rel=home title=Manual><link rel=up title='Header <tea.hpp>'>",
            ("Manual", "Header <tea.hpp>"),
        ),
        ("<h1>Tea</h1><p>shop::drinks::Tea — a class", ("shop::drinks",)),
        (
            linked_data({"@type": "BreadcrumbList", "itemListElement": [{"item": {"name": "Shop"}}]}),
            ("Shop",),
        ),
    ],
)
def test_a_breadcrumb_names_the_pages_above(html, breadcrumb):
    assert parse_html("<title>Tea</title>" + html, URL).breadcrumb == breadcrumb


def test_a_page_tells_its_author_source_language_description_and_canonical():
    page = parse_html(
        """<html lang=zh-CN><meta name=Description content=" 春茶  上市 "><link rel=canonical href=../tea>
        <h1>春茶</h1><p>来源：茶报 作者：王明</p>""",
        URL,
    )
    assert (page.author, page.source, page.language) == ("王明", "茶报", "zh-CN")
    assert (page.description, page.canonical) == ("春茶 上市", "https://site.example/tea")


@pytest.mark.parametrize("odd", [None, 5, [[]], {"name": {}}, [{"name": None}]])
def test_odd_linked_data_is_no_failure(odd):
    keys = ("author", "publisher", "datePublished", "itemListElement", "@graph")
    for kind in ("BreadcrumbList", odd):
        page = parse_html(linked_data({"@type": kind, **dict.fromkeys(keys, odd)}) + "<p>Tea", URL)
        assert (page.text, page.author, page.published) == ("Tea", "", None)


def test_a_title_that_is_never_closed_is_cut():
    assert 0 < len(parse_html("<title>" + "tea - " * 20_000, URL).title) <= 500


@pytest.mark.parametrize(
    ("byline", "published"),
    [
        ("By Registrar Office 2024-03-05", "2024-03-05 00:00:00"),
        ("来源：注册中心 2024-03-05", "2024-03-05 00:00:00"),
        ("Registered: 2024-03-05", "None"),
        ("注册时间：2024-03-05", "None"),
        ("发布时间：2024年3月5日 下午 3:20", "2024-03-05 15:20:00"),
        ("发布时间：2024年3月5日 上午9:05", "2024-03-05 09:05:00"),
        ("Posted 2024-03-05T10:00:00+08", "2024-03-05 10:00:00+08:00"),
    ],
)
def test_a_byline_gives_its_date_and_time(byline, published):
    html = f"<title>Fees</title><h1>Fees</h1><p>{byline}</p><p>The fees for the year are settled.</p>"
    assert str(parse_html(html, "https://a.example/").published) == published


@pytest.mark.parametrize(
    ("text", "language"),
    [("Это наша новая статья", "ru"), ("Це є наша нова стаття", "uk"), ("هذه مقالة", "ar"), ("این پژوهش است", "fa")],
)
def test_languages_that_share_a_script_are_told_apart(text, language):
    assert language_of("", "", text) == language


@pytest.mark.parametrize(
    ("line", "author"),
    [
        ("By Ann Lee", "Ann Lee"),
        ("By admin", "admin"),
        ("By admin on 5 March", "admin"),
        ("By Friday noon", ""),
        ("By default, it is off", ""),
        ("By submitting this form you agree", ""),
    ],
)
def test_not_every_line_that_starts_with_by_names_the_author(line, author):
    assert parse_html(f"<h1>Tea</h1><p>{line}", URL).author == author
