"""Where servers, proxies and browsers differ from the plain reading of HTTP."""

import ssl
import threading
import time

import brotli
import pytest
import trustme
import zstandard

from fake_site import Answer
from siteseek.crawldb.errors import Unreadable
from siteseek.crawler.fetch import client, proxies
from siteseek.crawler.fetch.compression import TooLarge, decode_content

PACKERS = pytest.mark.parametrize(("name", "pack"), [("br", brotli.compress), ("zstd", zstandard.compress)])


def test_apaches_etag_goes_back_bare_as_well_as_whole(site, project):
    site.routes["/"] = Answer(b"<p>Tea", 200, [("Content-Type", "text/html"), ("ETag", '"2a-5f-gzip"')])
    project.run(site.url())
    project.run()
    assert site.log[-1].headers["if-none-match"] == '"2a-5f", "2a-5f-gzip"'


@PACKERS
def test_a_compression_that_was_not_asked_for_is_decoded(site, project, name, pack):
    site.file("/", pack(b"<p>A heron."), "text/html", ("Content-Encoding", name))
    project.run(site.url())
    assert project.finds("heron") == ["/"]


@PACKERS
def test_every_compression_is_capped_and_must_be_whole(name, pack):
    with pytest.raises(TooLarge):
        decode_content(pack(bytes(5 << 20)), name, 1 << 20)
    for damaged in (pack(bytes(range(256)) * 9)[:-9], b"<p>Plain text, in fact."):
        with pytest.raises(Unreadable, match=r"cut short|corrupt"):
            decode_content(damaged, name, 1 << 20)


def test_zstd_may_have_several_frames():
    assert decode_content(zstandard.compress(b"a" * 9) + zstandard.compress(b"b"), "zstd", 99) == b"a" * 9 + b"b"


def test_a_hang_up_on_a_kept_connection_costs_no_retry(site, project):
    site.routes["/"] = [lambda handler: None, site.about("/", "heron")]
    assert project.run(site.url(), retries=0, sitemaps=False).new == 1


@pytest.mark.parametrize(("charset", "emoji"), [("gbk", "%26%23128512%3B"), ("gb18030", "%949%FC6")])
def test_a_query_is_written_as_a_browser_writes_it(site, project, charset, emoji):
    site.file("/", '<a href="/s?q=茶&#128512;&p=2">more</a>'.encode("gbk"), f"text/html; charset={charset}")
    project.run(site.url())
    assert f"/s?q=%B2%E8{emoji}&p=2" in site.requested


@pytest.mark.parametrize(
    ("origin", "is_direct"), [("http://10.1.2.3:81", True), ("http://[fd00::1]", True), ("http://11.0.0.1", False)]
)
def test_no_proxy_takes_ranges(monkeypatch, origin, is_direct):
    monkeypatch.setenv("http_proxy", "http://127.0.0.1:9")
    monkeypatch.setenv("no_proxy", "example.com, 10.0.0.0/8,fd00::/8")
    assert (proxies._system_proxy.__wrapped__(origin) is None) == is_direct


def test_the_systems_roots_are_trusted_without_strictness(new_site, project, monkeypatch):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    roots = authority.cert_pem.bytes().decode()
    monkeypatch.setattr(ssl.SSLContext, "load_default_certs", lambda self: self.load_verify_locations(cadata=roots))
    monkeypatch.setattr(client, "_tls_context", client._tls_context.__wrapped__)
    (site := new_site(tls_context=context)).about("/", "heron")
    assert project.run(site.url()).new == 1
    assert not client._tls_context(None).verify_flags & ssl.VERIFY_X509_STRICT


def test_the_stricter_of_two_sites_sets_their_hosts_concurrency(site, project):
    serving, overlaps = threading.Lock(), []

    def slow(target):
        overlaps.append(serving.locked())
        with serving:
            time.sleep(0.02)
        return Answer(b"", 404)

    site.fallback = slow
    for name in "ab":
        site.about(f"/{name}/", name, *map(str, range(6)))
    project.configure(f"""
        sites.a = {{ seeds = ["{site.url("/a/")}"], concurrency = 8 }}
        sites.b = {{ seeds = ["{site.url("/b/")}"], concurrency = 1 }}""")
    project.run()
    assert len(overlaps) > 12
    assert not any(overlaps)


@pytest.mark.parametrize("line", [b"X-Frame-Options : deny", b"no colon here", b"Bad Name: x", b": empty"])
def test_a_header_line_that_browsers_forgive_loses_no_page(site, project, line):
    head = b"HTTP/1.1 200 OK\r\n%s\r\nContent-Type : text/html\r\nContent-Length: 12\r\n%s\r\n\r\n" % (line, line)
    site.routes["/"] = lambda handler: handler.wfile.write(head + b"<p>heron</p>")
    project.run(site.url())
    assert project.finds("heron") == ["/"]
