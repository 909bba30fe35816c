import random

import pytest

from siteseek.crawldb.errors import Unreadable
from siteseek.crawldb.markup import parse_tree
from siteseek.parser.html.extract import parse_html, survey
from siteseek.parser.language import language_of

URL = "https://site.example/page.html"
DATED = '<meta property="article:published_time" content="2024-03-05">'
STORY = [f"The ferry number {n} leaves the north pier shortly after sunrise, weather allowing." for n in range(6)]
CHINESE = [f"第{n}班渡船清晨从北岸出发，遇到大雾时会推迟半个小时，请乘客留意广播。" for n in range(6)]
MENU = "<ul>" + "".join(f"<li><a href='/{n}'>Department {n}</a>" for n in range(12)) + "</ul>"


def paragraphs(texts):
    return "".join(f"<p>{text}</p>" for text in texts)


def lines_of(html, url=URL):
    return parse_html(html, url).text.split("\n")


def test_an_article_loses_everything_around_it():
    html = f"""<title>Ferries - Harbour News</title>{DATED}<div>{MENU}</div>
        <div><h1>Ferries</h1><div class=byline>By Ann Lee</div>
          <div>{paragraphs(STORY[:3])}<div class=ad-slot>Buy a boat today, and pay in spring.</div>
            {paragraphs(STORY[3:])}<h3>Related articles</h3>{MENU}</div>
          <div id=comments>{paragraphs(["I took this ferry once, and it was late as ever."] * 20)}</div></div>
        <footer>Harbour News is published by a trust, and has been for a hundred years.</footer>"""
    assert lines_of(html) == STORY


@pytest.mark.parametrize(
    "trailer", ["责任编辑：王明", "（责编：王明）", "相关阅读", "【免责声明】本文仅代表作者观点。"]
)
def test_a_chinese_trailer_goes_with_what_follows_it(trailer):
    text = paragraphs([*CHINESE, trailer, "北岸新开了一家面包店。"])
    html = f"<h1>渡船</h1><div>{text}</div>"
    assert lines_of(html) == CHINESE


@pytest.mark.parametrize("first", ["Deadline: January 15, 2027", "截止时间：2027年1月15日", "Room 12", "9:00 to 17:00"])
@pytest.mark.parametrize("last", ["Tel. 555 0100", "2027-01-15"])
def test_an_authors_short_paragraphs_are_main_text(first, last):
    html = f"""{DATED}<div>{MENU}</div><article><h1>Ferries</h1><div class=byline>March 5, 2024</div>
        <div class=entry-content>{paragraphs([first, *STORY, last])}</div></article>"""
    assert lines_of(html) == [first, *STORY, last]


@pytest.mark.parametrize("length", [1, 6])
@pytest.mark.parametrize(
    ("inner", "is_main"), [("<div class=comment>", False), ("<div id=comment-7>", False), ("<h2>Comments</h2>", True)]
)
def test_comments_under_an_undated_page_are_side_text(length, inner, is_main):
    said = "A line that starts with a hash is passed over, up to its end."
    html = f"<h1>Ferries</h1><div>{paragraphs(STORY[:length])}</div><div id=comments>{inner}<p>{said}</div></div>"
    assert (said in lines_of(html)) == is_main


def test_a_heading_goes_with_its_section():
    html = f"{DATED}<article><h1>Ferries</h1><h2>Tags</h2><h3>Menu</h3>{paragraphs(STORY)}</article>"
    assert lines_of(html) == ["Tags", "Menu", *STORY]


def test_an_article_keeps_code_tables_lists_and_links():
    html = f"""{DATED}<h1>Ferries</h1><div>{paragraphs(STORY[:3])}
        <pre>if late:\n    <b>wait</b>()</pre><table><tr><th>Pier<th>Time<tr><td>North<td>6:00</table>
        <ul><li>Bring a coat<li><a href=/t>The whole timetable for this winter season</a></ul>
        <p>See the <a href=/m>harbour map</a>.</p>{paragraphs(STORY[3:])}</div>"""
    text = parse_html(html, URL).text
    for kept in (
        "if late:\n    wait()",
        "Pier | Time\nNorth | 6:00",
        "Bring a coat",
        "timetable",
        "harbour map",
    ):
        assert kept in text


@pytest.mark.parametrize("wrapper", ["form", "div class=sidebar-layout", "span class=meta", "div class=ad-margins"])
def test_a_misleading_wrapper_does_not_cost_the_text(wrapper):
    for head in ("", DATED):
        assert lines_of(f"{head}<{wrapper}><h1>Ferries</h1>{paragraphs(STORY)}")[-6:] == STORY


def test_an_article_cut_around_adverts_is_whole():
    html = f"""{DATED}<h1>Ferries</h1><div><div class=part>{paragraphs(STORY[:1])}</div>
        <div class=ad>Boats</div><div class=part>{paragraphs(STORY[1:] * 3)}</div></div>"""
    assert lines_of(html) == STORY[:1] + STORY[1:] * 3


def test_a_thread_keeps_every_post():
    posts = [CHINESE[0], "同问", CHINESE[1]]
    html = "<title>渡船几点开</title><h1>渡船几点开</h1>" + "".join(
        f"<div class=comment><div class=who>会员{n}</div><div class=said>{post}</div><div>回复</div></div>"
        for n, post in enumerate(posts)
    )
    assert {"渡船几点开", *posts} <= set(lines_of(html, "https://bbs.example/thread-1.html"))


def test_a_manual_loses_only_its_chrome():
    html = f"""<link rel=up href=index.html><div class=navheader><a href=a>Prev</a></div>
        <div class=section><h2>Cookies</h2><p>Release date: 2024-03-05</p>{paragraphs(STORY)}
          <div class=sidebar><p>A boxed note.</p></div><aside>A footnote.</aside>
          <div hidden>On Windows, differ.</div><ul><li><a href=b>See also</a></ul></div>
        <div class=copyright-footer>Copyright the authors</div>"""
    extras = ["A boxed note.", "A footnote.", "On Windows, differ.", "See also"]
    assert lines_of(html) == ["Cookies", "Release date: 2024-03-05", *STORY, *extras]


@pytest.mark.parametrize("head", ["", DATED])
def test_a_tiny_page_keeps_all_its_text(head):
    html = f"{head}<title>Tea</title><p>Green tea.<ul><li><a href=a>Longjing</a><li><a href=b>Sencha</a>"
    assert lines_of(html) == ["Green tea.", "Longjing", "Sencha"]


def test_a_page_of_links_alone_keeps_them():
    assert len(lines_of(f"<nav>{MENU}</nav>")) == 12


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<div>one</div><div>two<br>three</div><ul><li>four<li>five</ul>", "one\ntwo\nthree\nfour\nfive"),
        ("<p><b>quill</b>fern 龙<span>井</span> H<sub>2</sub>O", "quillfern 龙井 H2O"),
        ("<p>quill&shy;fern mist<wbr>vale thorn&#8203;wick", "quillfern mistvale thornwick"),
        ("<p>西湖龙\r\n   井 tea\nleaves", "西湖龙井 tea leaves"),
        ("<p><ruby>龙<rt>lóng</rt>井<rt>jǐng</rt></ruby>", "龙井"),
        ("<p><a href=a>one</a><a href=b>two</a> three<img src=x>four", "one two three four"),
        ("<p>龙<span style='display: none'>x9f</span>井", "龙井"),
        ("<p>a<script>b</script><style>c</style><template>d</template><!-- e -->", "a"),
        ("<pre><div>one</div><div>two<br>three</div><button>Copy</button></pre>", "one\ntwo\nthree"),
        ("<h2><button>Why?</button></h2><p>Because.<button>Like</button>", "Why?\nBecause."),
        ("<noscript><p>Only without scripts.</p></noscript>", "Only without scripts."),
        ("\ufeff<HTML><BODY><P>ONE</P>\r\n\r\n<P>TWO</P>", "ONE\nTWO"),
        ("<frameset><frame src=a></frameset>", ""),
        ("", ""),
    ],
)
def test_words_are_what_a_reader_sees(html, text):
    assert parse_html(html, URL).text == text


def test_sections_have_the_anchors_that_lead_to_them():
    page = parse_html(
        """<section id=top><h1>Top<a href=#top>¶</a></h1><p>a</p><h2 id=own>Own</h2>
        <h2><a name=in></a>Inside</h2>
        <a name=before></a><h3>Before</h3><p id=p>b</p><h3>None</h3>
        <dl id=list><dt>plain<dd>c<dt id=csv.reader>csv.reader(file)<dd>d</dl></section>""",
        URL,
    )
    assert [section[1:] for section in page.sections] == [
        (1, "Top", "top"),
        (2, "Own", "own"),
        (2, "Inside", "in"),
        (3, "Before", "before"),
        (3, "None", ""),
        (6, "plain", ""),
        (6, "csv.reader(file)", "csv.reader"),
    ]
    assert all(page.text.startswith(section.heading, section.start) for section in page.sections)


@pytest.mark.parametrize(("label", "anchor"), [("id1", "folders"), ("app-folders", "app-folders")])
def test_a_section_has_its_permalink_if_its_label_is_made_up(label, anchor):
    html = f"<section id=folders><span id={label}></span><h2>Folders<a href=#folders>¶</a></h2><p>a</section>"
    assert [section.anchor for section in parse_html(html, URL).sections] == [anchor]


def test_a_line_of_the_contents_is_no_section():
    html = '<h1><a id="top"/>Ferries</h1><dl><dt><span> <a href="page.html#north">North pier</a></span></dt></dl>'
    assert [section.heading for section in parse_html(html, URL).sections] == ["Ferries"]


def test_a_page_that_opens_with_code_has_its_language():
    assert language_of("", "debian/rules", "dh_install --all " * 40 + "".join(CHINESE) * 3) == "zh"


@pytest.mark.parametrize("start", ["", "<table>", "<template>"])
@pytest.mark.parametrize("step", ["<div>", "<div></b>"])
def test_absurd_nesting_is_refused(start, step):
    with pytest.raises(Unreadable, match="5,000 elements deep"):
        parse_tree(start + step * 100_000)


def test_a_deep_or_long_page_within_the_limit_is_read():
    assert parse_html("<div>" * 3000 + "tea", URL).text == "tea"
    assert len(lines_of("<table>" + "<tr><td><font>tea" * 6000)) == 6000
    assert parse_html("<script>" + r"<b>x<\/b>" * 12_000 + "</script>tea", URL).text == "tea"


def test_tag_soup_never_fails_and_never_loses_the_whole_text():
    tags = [
        "div",
        "p",
        "a",
        "h1",
        "h2",
        "dt",
        "dl",
        "table",
        "tr",
        "td",
        "pre",
        "nav",
        "main",
        "article",
        "li",
        "span",
        "br",
        "figure",
        "aside",
        "form",
    ]
    attributes = [
        "",
        "",
        " id=x",
        " href=#x",
        " class=comments",
        " class=sidebar",
        " class=crumbs",
        " hidden",
    ]
    texts = ["tea", "龙井。", STORY[0], "2024-03-05", "责任编辑", " ", "\u200b"]
    rng = random.Random(4)
    for _ in range(1500):
        soup = "".join(
            rng.choice([f"<{rng.choice(tags)}{rng.choice(attributes)}>", f"</{rng.choice(tags)}>", rng.choice(texts)])
            for _ in range(rng.randrange(60))
        )
        title = rng.choice(["", "tea", "-", " | ", "tea - "])
        page = parse_html(f"<title>{title}</title><p>first</p>{soup}", rng.choice([URL, "https://x.example/forum/1"]))
        assert page.blocks, soup
        assert all(block.text.strip() for block in page.blocks), soup


def test_a_manual_keeps_text_whose_box_is_named_like_chrome():
    html = f"<link rel=up href=a><h1>Ferries</h1><div class=nav-content>{paragraphs(STORY)}</div>"
    assert lines_of(html) == ["Ferries", *STORY]


def test_a_notice_keeps_its_attachments():
    html = f"{DATED}<h1>通知</h1><div>{paragraphs(CHINESE)}<p><a href=a.pdf>附件：时刻表</a></div>"
    assert lines_of(html) == [*CHINESE, "附件：时刻表"]


def test_a_short_article_beats_the_stream_of_stories_below_it():
    stream = paragraphs(CHINESE * 6)
    html = f"{DATED}<article><h1>Ferries</h1>{paragraphs(STORY)}</article><div>{stream}</div>"
    assert lines_of(html) == STORY


def test_a_page_of_links_does_not_gain_its_footer():
    html = f"<h1>Index</h1><p><a href=a>Tea</a><div class=footer>{paragraphs(STORY)}</div>"
    assert lines_of(html) == ["Index", "Tea"]


@pytest.mark.parametrize("name", ["dt-empty-footer", "table-footer-fixed"])
def test_a_page_is_not_emptied_for_the_name_of_its_only_box(name):
    assert lines_of(f"<h1>Ferries</h1><div class={name}>{paragraphs(STORY)}</div>") == ["Ferries", *STORY]


def test_a_menu_that_is_never_closed_does_not_take_the_page_with_it():
    assert lines_of(f"<p>Welcome<nav>{MENU}<h1>Ferries</h1>{paragraphs(STORY)}")[-6:] == STORY


@pytest.mark.parametrize(
    "head",
    [
        "<title>Ferries</title><meta name=Generator content=texi2any>",
        "<title>Comments</title><div id=r-comments>[rule]</div><h2 id=a><a href=#a>Syntax</a></h2>",
    ],
)
def test_a_manual_is_known_by_its_generator_or_its_permalinks(head):
    tree = parse_tree(f"{head}{paragraphs(STORY)}")
    assert survey(tree, tree.root, URL).manual
