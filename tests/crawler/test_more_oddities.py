"""More faults of the kinds in web-cases.json."""

import codecs
import gzip

import pytest

from fake_site import Answer

PAGE = "<html><head><title>Notes</title></head><body><p>西湖龙井是绿茶，产于杭州，清明前采摘的最好。</p></body></html>"
XHTML = '<html xmlns="http://www.w3.org/1999/xhtml"><head><title/><script src="a.js"/></head><body>'


@pytest.mark.parametrize(
    ("body", "headers"),
    [
        (PAGE.encode("gbk"), {"Content-Type": 'Text/HTML;Charset="GB2312"'}),
        (PAGE.encode("gbk"), {"Content-Type": "text/html"}),
        (b'<?xml version="1.0" encoding="gbk"?>' + PAGE.encode("gbk"), {"Content-Type": "application/xhtml+xml"}),
        (codecs.BOM_UTF8 + PAGE.encode(), {"Content-Type": "text/html; charset=gbk"}),
        (PAGE.encode(), {"Content-Type": "text/html; charset=nonsense"}),
        (PAGE.encode(), {"Content-Type": "text/html; charset=utf-8, text/html"}),
        (b"\n\n" + PAGE.encode(), {}),
        ("<p>龙井</p>".encode(), {}),
        (PAGE.replace("<p>", "<p>\0\0").encode(), {"Content-Type": "text/html"}),
        (f"{XHTML}<p>龙井</p></body></html>".encode(), {"Content-Type": "application/xhtml+xml"}),
        (b'<?xml version="1.0"?>' + PAGE.encode(), {"Content-Type": "application/xml"}),
        (gzip.compress(gzip.compress(PAGE.encode())), {"Content-Type": "text/html", "Content-Encoding": "gzip, GZIP"}),
        (PAGE.encode(), {"Content-Type": "text/html", "Content-Encoding": "UTF-8"}),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else "|".join(value.values()),
)
def test_a_page_is_read_however_it_is_labelled(site, project, body, headers):
    site.routes["/"] = Answer(body, headers=list(headers.items()))
    project.run(site.url())
    assert project.finds("龙井") == ["/"]


@pytest.mark.parametrize(
    ("markup", "target"),
    [
        ('<A HREF="sub\\page.HTM">', "/d/sub/page.HTM"),
        ('<map><area href="./a/../../../d/x"></map>', "/d/x"),
        ('<a href="?page=2">', "/d/p?page=2"),
        ('<a href="a//b">', "/d/a//b"),
        ('<a href="100%.html">', "/d/100%.html"),
        ('<a href="a%2Fb?x=%26&y=a+b">', "/d/a%2Fb?x=%26&y=a+b"),
        ('<a href="x?ids[]=1|2&q={a}">', "/d/x?ids[]=1|2&q={a}"),
        ('<a href="[draft]|(1).html">', "/d/[draft]|(1).html"),
        ('<a href="%e8%8c%b6">', "/d/%e8%8c%b6"),
        ('<a href="Node.js">', "/d/Node.js"),
        ('<noscript><a href="x">x</a></noscript>', "/d/x"),
        ('<base href="javascript:;"><a href="x">', "/d/x"),
        ('<meta http-equiv="refresh" content="0;x">', "/d/x"),
        ('<meta http-equiv="REFRESH" content=" 2.5 , Url = x?a=1;b ">', "/d/x?a=1;b"),
    ],
)
def test_a_link_is_asked_for_as_a_browser_would(site, project, markup, target):
    site.page("/d/p", f"<p>A heron.</p>{markup}")
    project.run(site.url("/d/p"))
    assert site.requested == ["/d/p", target]


@pytest.mark.parametrize(
    "markup",
    [
        '<!-- <a href="x"> -->',
        "<script>document.write('<a href=\"x\">')</script>",
        '<textarea><a href="x"></textarea>',
        '<template><a href="x"></template>',
        '<link rel="stylesheet" href="x"><img src="y"><form action="z">',
        '<meta http-equiv="refresh" content="0; url=p"><meta http-equiv="refresh" content="30">',
    ],
)
def test_what_is_no_link_is_not_followed(site, project, markup):
    site.page("/d/p", f"<p>A heron.</p>{markup}")
    project.run(site.url("/d/p"))
    assert (site.requested, project.finds("heron")) == (["/d/p"], ["/d/p"])


@pytest.mark.parametrize(
    ("location", "target"),
    [("/茶 叶".encode().decode("latin-1"), "/%E8%8C%B6%20%E5%8F%B6"), ("b#part", "/b"), ("/%E8%8C%B6", "/%E8%8C%B6")],
)
def test_a_location_is_encoded_once(site, project, location, target):
    site.redirect("/", location, 307)
    site.about(target, "heron")
    project.run(site.url())
    assert project.finds("heron") == [target]


def test_a_sitemap_may_be_zipped_twice_name_itself_and_carry_any_label(site, project):
    own = f"<s:sitemap><s:loc>{site.url('/map')}</s:loc></s:sitemap><s:sitemap><s:loc>/part.gz</s:loc></s:sitemap>"
    part = f"<urlset><url><loc>{site.url('/a')}</loc><i:image><i:loc>/no</i:loc></i:image></url></urlset>"
    site.robots("sitemap:/map")
    site.file("/map", f'<s:sitemapindex xmlns:s="x">{own}</s:sitemapindex>'.encode("utf-16"), "text/html")
    site.file("/part.gz", gzip.compress(gzip.compress(part.encode())), "text/plain", ("Content-Encoding", "gzip"))
    site.about("/", "harbour")
    project.run(site.url())
    assert site.requested == ["/", "/map", "/part.gz", "/a"]
