import gzip
from pathlib import Path

import pytest

from siteseek import parse_html

SHEET = Path(__file__).parents[1] / "fixtures/office/tea.xls.gz"
BODY = "<p>为进一步做好本年度项目申报工作，现将有关事项通知如下。请各单位高度重视，认真组织，按时报送材料。</p>" * 3
LINKS = "".join(
    f'<li><a href="/2026/{n}.html">关于第{n}批项目申报工作的通知</a> 2026-12-0{n}</li>' for n in range(1, 7)
)


def notice(before="", after="", head=""):
    html = f"<title>通知公告-江州大学</title>{head}<h1>关于项目申报的通知</h1>{before}<div>{BODY}{after}</div>"
    return parse_html(html, "https://a.example/1.html")


@pytest.mark.parametrize(
    "parts",
    [
        {"head": '<meta name="PubDate" content="2026-11-01 09:30">'},
        {"after": "<p>江州市科技局</p><p>二〇二六年十一月一日</p>"},
        {"before": "<p>截止时间：2026年12月25日</p>", "after": "<p>江州市科技局</p><p>2026年11月1日</p>"},
    ],
)
def test_a_notice_is_a_dated_article(parts):
    page = notice(**parts)
    assert (page.title, page.kind, str(page.published.date())) == ("关于项目申报的通知", "article", "2026-11-01")


@pytest.mark.parametrize(
    "moving",
    ["<p>浏览次数：{}</p>", "<p>{} views</p>", "<h3>最新消息</h3><ul>" + LINKS.replace("批", "批{0}") + "</ul>"],
)
def test_counters_and_latest_boxes_leave_the_text_alone(moving):
    assert notice("<p>2026-12-01</p>", moving.format(11)).text == notice("<p>2026-12-01</p>", moving.format(12)).text


@pytest.mark.parametrize("line", ["浏览次数：4711", "来源：后勤处 阅读 4711 评论 3", "Downloads: 4711"])
def test_a_counter_is_side_text(line):
    page = notice(after=f"<p>{line}</p>")
    assert ("4711" in page.text, line in page.side_text) == (False, True)


@pytest.mark.parametrize("line", ["在浏览器中访问 192.168.1.1 进入管理页面", "下载 2024 版固件", "然后访问 10.0.0.1"])
def test_a_number_after_a_verb_is_no_counter(line):
    assert line in parse_html(f"<h1>路由器设置</h1><ol><li>{line}</li></ol>", "https://a.example/").text


@pytest.mark.parametrize(
    ("line", "is_clock"),
    [
        *((line, True) for line in ("30分钟前", "张三 · 30分钟前", "更新于30分钟前", "Posted 30 minutes ago")),
        *((line, False) for line in ("请在开考30分钟前，到达考场", "入场：开考30分钟前", "须在 30 分钟前，到达")),
        ("Cancel if ordered less than 30 minutes ago", False),
    ],
)
def test_a_relative_time_is_a_clock_only_outside_a_clause(line, is_clock):
    page = parse_html(f"<h1>考试须知</h1><ol><li>带上准考证</li><li>{line}</li></ol>", "https://a.example/")
    assert ("30" not in page.text) == is_clock


@pytest.mark.parametrize(("label", "is_main"), [("Related topics", True), ("Latest news", False)])
def test_a_plain_page_keeps_its_authors_related_links(label, is_main):
    links = "".join(f'<li><a href="{name}.html">Getting started with the tool {name}</a>' for name in "abc")
    page = parse_html(f"<h1>帮助</h1>{BODY}<p>{label}</p><ul>{links}</ul>", "https://a.example/")
    assert ("Getting started" in page.text) == is_main


def test_a_list_loses_its_headlines_and_a_table_of_contents_does_not():
    news = parse_html(f"<title>通知公告</title><ul>{LINKS}</ul>", "https://a.example/")
    chapters = "".join(f'<li><a href="{name}.html">Getting started with {name}</a>' for name in "abcdef")
    contents = parse_html(f"<title>Contents</title><ul>{chapters}</ul>", "https://a.example/")
    assert (news.kind, news.title, news.text) == ("list", "通知公告", "")
    assert (contents.kind, "Getting started" in contents.text) == ("page", True)


def test_an_attachment_takes_its_links_text_and_names_its_page(site, project):
    site.page("/", '<title>通知</title><a href="/get?id=1">附件1：青年基金申报书.xls</a>')
    site.file("/get?id=1", gzip.decompress(SHEET.read_bytes()), "application/octet-stream")
    project.run(site.url())
    (hit,) = project.search("龙井").hits
    assert (hit.title, hit.found_on) == ("青年基金申报书", site.url())
