"""Past a limit, one page is refused with a reason and the run goes on."""

import gzip
import time
import tracemalloc
import zlib

import pytest

from fake_site import Answer
from siteseek.crawldb.errors import Unreadable
from siteseek.crawler.discover import sitemaps
from siteseek.crawler.discover.links import MAX_LINKS
from siteseek.crawler.fetch import cookies
from siteseek.crawler.fetch.compression import TooLarge, inflate
from siteseek.crawler.urls import MAX_URL_LENGTH

HTML = ("Content-Type", "text/html")
GZIP = ("Content-Encoding", "gzip")
START = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n"


def endless(handler):
    handler.wfile.write(START + b"\r\n")
    while True:
        handler.wfile.write(b"x" * 65536)


def dripping(handler):
    handler.wfile.write(START + b"\r\n")
    while True:
        handler.wfile.write(b"x")
        time.sleep(0.05)


BAD_PAGES = {
    "endless": (endless, "too_large"),
    "announced as huge": (lambda h: h.wfile.write(START + b"Content-Length: 9000000000\r\n\r\n"), "too_large"),
    "bomb": (Answer(gzip.compress(bytes(20 << 20), 1), headers=[HTML, GZIP]), "too_large"),
    "dripping": (dripping, "timeout"),
    "cut short": (lambda h: h.wfile.write(START + b"Content-Length: 99\r\n\r\n<p>Half"), "connection"),
    "not http": (lambda h: h.wfile.write(b"SSH-2.0\r\n\r\n"), "connection"),
    "half a gzip stream": (Answer(gzip.compress(b"<p>tea</p>" * 99)[:-12], headers=[HTML, GZIP]), "unreadable"),
    "deep": (Answer(b"<div>" * 100_000, headers=[HTML]), "unreadable"),
    "many links": (
        Answer(b"".join(b"<a href=%d></a>" % n for n in range(MAX_LINKS + 1)), headers=[HTML]),
        "unreadable",
    ),
    "entities": (
        Answer(b'<?xml version="1.0"?><!DOCTYPE a [<!ENTITY b "c">]><urlset/>', headers=[("Content-Type", "text/xml")]),
        "unreadable",
    ),
}


@pytest.mark.parametrize("kind", BAD_PAGES)
def test_a_bad_page_is_a_row_with_a_reason(site, project, kind):
    site.about("/", "harbour", "/bad", "/good")
    site.about("/good", "heron")
    site.routes["/bad"], error = BAD_PAGES[kind]
    summary = project.run(site.url(), max_body_megabytes=2, timeout_seconds=2, retries=0)
    assert (summary.new, summary.failed) == (2, 1)
    assert project.row(site.url("/bad"))["error"] == error


def test_an_endless_chain_of_redirects_ends(site, project):
    site.about("/", "harbour", "/r")
    site.robots("")
    site.fallback = lambda target: Answer(status=302, headers=[("Location", target + "r")])
    assert project.run(site.url(), max_redirects=4).failed == 1
    assert site.requested[-1] == "/rrrrr"


def test_an_overlong_url_is_skipped_and_stored_short(site, project):
    site.about("/", "harbour", "/" + "x" * 100_000)
    project.run(site.url())
    assert project.sql("SELECT length(url) FROM urls WHERE reason = 'url_too_long'") == [(MAX_URL_LENGTH + 1,)]


def test_a_bomb_is_refused_in_bounded_memory():
    bomb = zlib.compress(bytes(100 << 20), 1)
    tracemalloc.start()
    with pytest.raises(TooLarge):
        inflate(bomb, 1 << 20)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5 << 20


def test_gzip_in_several_parts_is_read_whole():
    assert inflate(gzip.compress(b"oo") + gzip.compress(b"long"), 100) == b"oolong"


def test_a_sitemap_with_too_many_entries_is_refused(monkeypatch):
    monkeypatch.setattr(sitemaps, "MAX_ENTRIES", 10)
    with pytest.raises(Unreadable, match="more than 10 URLs"):
        list(sitemaps.read_xml_listing(b"<urlset>" + b"<url><loc>/a</loc></url>" * 11 + b"</urlset>", ""))


def test_cookies_are_bounded_in_number_and_size():
    jar = cookies.Cookies()
    jar.remember("http://h/", ["first=1", "huge=" + "x" * 5000])
    for number in range(200):
        jar.remember("http://h/", [f"c{number}=" + "x" * number * 5])
    header = jar.header_for("http://h/")
    assert b"first=1" in header
    assert b"huge" not in header
    assert len(header) <= cookies.MAX_HEADER_BYTES
    assert header.count(b";") < cookies.MAX_COOKIES


def test_an_etag_in_chinese_goes_back_as_it_came(site, project):
    site.routes["/"] = Answer(b"<p>A heron.</p>", headers=[HTML, ("ETag", '"茶"'.encode().decode("latin-1"))])
    project.run(site.url())
    project.run()
    assert site.log[-1].status == 304


@pytest.mark.parametrize("href", ["http://" + "a" * 5000 + "/", "http://(a(b))/x"], ids=["long host", "odd host"])
def test_an_odd_link_costs_nothing(site, project, href):
    site.about("/", "harbour", href, "/good")
    site.about("/good", "heron")
    assert project.run(site.url()).new == 2


@pytest.mark.parametrize(
    ("markup", "content_type", "most"),
    [
        ('<meta http-equiv="refresh" content="5;url=/{0}a"><p>Live.', "text/html", 5),
        ("<sitemapindex><sitemap><loc>/{0}a</loc></sitemap></sitemapindex>", "text/xml", 5),
        ('<a href="/x?tags={0}a">a</a><a href="/x?tags={0}b">b</a>', "text/html", 22),
    ],
)
def test_steps_that_depth_does_not_bound_still_end(site, project, markup, content_type, most):
    site.about("/", "harbour", "/start")
    site.robots("")
    site.fallback = lambda target: site.file(target, markup.format(len(site.log)), content_type)
    project.run(site.url(), max_redirects=3, max_query_variants=2)
    assert len(site.requested) == most


def test_a_cookie_with_a_bad_date_makes_no_noise(recwarn):
    cookies.Cookies().remember("http://h/", ["a=b; Expires=Mon, 01 Foo 2030 00:00:00 GMT"])
    assert not recwarn
