import gzip
import io
import json
import lzma
import os

import brotli
import pytest
import zstandard
from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

from siteseek.crawldb.errors import SiteseekError, UsageError
from siteseek.transfer.importing import import_paths

TEA = {"url": "https://tea.example/longjing", "title": "龙井", "text": "西湖龙井是绿茶。"}
CUP = {"url": "https://tea.example/cup", "title": "", "text": "A porcelain cup."}


def lines(*rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows).encode()


def take(project, content, name="pages.jsonl", **options):
    (project.folder / name).write_bytes(content)
    return import_paths(project.load(), [project.folder / name], **options)


def take_folder(project, files, **options):
    for name, content in files.items():
        path = project.folder / "files" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return import_paths(project.load(), [project.folder / "files"], **options)


def about(word, more=""):
    return f"<title>On {word}</title><p>All that is known of the {word}.</p>{more}"


def urls(project):
    return [url for (url,) in project.sql("SELECT url FROM pages ORDER BY url")]


def warc(*responses, compress=False):
    out = io.BytesIO()
    writer = WARCWriter(out, gzip=compress)
    for url, status, headers, body in responses:
        http = StatusAndHeaders(status, headers, protocol="HTTP/1.1")
        record = writer.create_warc_record(url, "response", io.BytesIO(body), len(body), http_headers=http)
        writer.write_record(record)
    return out.getvalue()


def test_each_bad_line_is_named_and_the_rest_is_searchable(project):
    bad = [{"title": "No address"}, {**CUP, "url": "doc-1"}, {**CUP, "published": "1/2/2024"}, {**CUP, "text": []}]
    content = lines(TEA) + b"{oops\n\n7\n" + lines(*bad) + lines(TEA).decode().encode("gbk") + lines(CUP)
    done = project.cli(
        "import", "-", "--json", input=content.decode(errors="surrogateescape"), errors="surrogateescape"
    )
    report = json.loads(done.stdout)
    assert (report["imported"], report["total"], report["new"], report["failed"]) == (2, 9, 2, 7)
    assert [one["origin"] for one in report["failures"]] == [f"standard input, line {n}" for n in (2, 4, 5, 6, 7, 8, 9)]
    assert "line 9: it is not UTF-8" in done.stderr
    assert (project.finds("绿茶"), project.finds("porcelain")) == (["/longjing"], ["/cup"])


@pytest.mark.parametrize(
    "saved",
    [
        lambda clean: b"\xef\xbb\xbf" + clean.replace(b"\n", b"\r\n\r\n"),
        lambda clean: clean.replace(b"\n", b"\r").replace(b'"url"', b'"URL"').replace(b"}", b"},"),
        gzip.compress,
        lzma.compress,
    ],
)
def test_a_file_saved_another_way_gives_the_same_pages(project, saved):
    take(project, saved(lines(TEA, CUP)))
    assert project.sql("SELECT url, title, text FROM pages ORDER BY id") == [tuple(TEA.values()), tuple(CUP.values())]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lines(TEA).decode().encode("utf-16"), "UTF-16"),
        (json.dumps([TEA]).encode(), "JSON array"),
        (json.dumps(TEA, indent=2).encode(), "several lines"),
        (b"url,title\r\n" + b"https://tea.example/,Tea\r\n" * 200, "not JSON Lines"),
        (b"<urlset>\n</urlset>", "not JSON Lines"),
        (b"PK\x03\x04\0\0", "unpack it"),
        (b"<!doctype html><p>Tea", "--base-url"),
    ],
)
def test_the_wrong_kind_of_file_is_refused_before_a_database_is_made(project, content, cause):
    with pytest.raises(UsageError, match=cause):
        take(project, content)
    assert not project.db.exists()


def test_a_date_is_read_as_people_write_it(project):
    dates = ["2024-03-05", "2024/03/05", "5 Mar 2024", "2024年3月5日", "2024-03-05T08:00:00+08:00"]
    take(project, lines(*({**TEA, "url": f"{TEA['url']}/{n}", "published": date} for n, date in enumerate(dates))))
    assert project.sql("SELECT published FROM pages") == [("2024-03-05T00:00:00Z",)] * len(dates)


def test_one_wrong_file_among_several_costs_only_itself(project):
    paths = [project.folder / name for name in ("array.json", "pages.jsonl")]
    paths[0].write_text("[]")
    paths[1].write_bytes(lines(CUP))
    report = import_paths(project.load(), paths)
    assert report.failures[0].reason.startswith("it is a JSON array")
    assert project.finds("porcelain") == ["/cup"]


def test_an_import_of_nothing_fails(project):
    with pytest.raises(SiteseekError, match=r"0 of 1.*keys are url, content"):
        take(project, lines({"url": TEA["url"], "content": "Tea"}))


def test_a_line_past_the_limit_costs_only_itself(project):
    project.configure("[crawl]\nmax_body_megabytes = 0.01")
    report = take(project, lines({**TEA, "text": "tea " * 10_000}, CUP))
    assert "max_body_megabytes" in report.failures[0].reason
    assert (report.total, urls(project)) == (2, [CUP["url"]])


def test_importing_again_updates_in_place(project):
    take(project, lines(TEA, CUP))
    summary = take(project, lines(TEA, CUP, {**CUP, "text": "A clay mug."}))
    assert (summary.new, summary.changed, summary.unchanged, summary.indexed) == (0, 1, 1, 2)
    assert "earlier one" in summary.warnings[0]
    assert (project.finds("porcelain"), project.finds("clay")) == ([], ["/cup"])


def test_a_folder_keeps_its_whole_paths_and_names_what_it_cannot_read(project):
    files = {
        "index.html": about("home"),
        "a b/绿茶#1%.HTM": about("sencha").upper(),
        "notes.md": "# Notes\n\nMatcha is whisked.",
        "hidden.html": '<meta name="robots" content="noindex">' + about("bancha"),
        os.fsdecode(b"\xb2\xe8.html"): about("gyokuro"),
        "broken.pdf": b"%PDF-1.4 and no more",
        "empty.html": "",
        "logo.png": b"\x89PNG",
        ".git/readme.html": about("secret"),
    }
    report = take_folder(project, files, base_url="https://tea.example/docs")
    assert (report.imported, report.total, report.ignored) == (5, 7, 1)
    assert sorted(one.origin.rpartition("/")[2] for one in report.failures) == ["broken.pdf", "empty.html"]
    assert project.finds("sencha") == ["/docs/a%20b/%E7%BB%BF%E8%8C%B6%231%25.HTM"]
    assert project.finds("gyokuro") == ["/docs/%B2%E8.html"]
    assert project.finds("whisked") == ["/docs/notes.md"]


def test_link_text_ranks_an_imported_page_through_its_folder(project):
    def is_first(path):
        return next(hit for hit in project.search("handbook").hits if "/index" in hit.url).url.endswith(path)

    files = {"a/index.html": about("red handbook"), "b/index.html": about("tan handbook")}
    take_folder(project, files | {"home.html": about("home", '<a href="b/">handbook</a>')}, base_url="tea.example")
    assert is_first("/b/index.html")
    summary = take_folder(project, {"home.html": about("home")}, base_url="tea.example")
    assert (is_first("/a/index.html"), summary.unchanged) == (True, 2)
    assert project.sql("SELECT count(*) FROM bodies") == [(3,)]


def test_the_paths_of_a_mirror_are_its_urls(project):
    files = {"tea.example/a/list.php?page=2": about("oolong"), "localhost+8000/b.html": about("puer")}
    report = take_folder(project, files | {"stray.html": about("stray")})
    assert urls(project) == ["http://localhost:8000/b.html", "https://tea.example/a/list.php?page=2"]
    assert "--base-url" in report.failures[0].reason


def test_a_plain_folder_needs_a_base_url(project):
    with pytest.raises(UsageError, match="--base-url"):
        take_folder(project, {"docs/a.html": about("tea")})


@pytest.mark.parametrize("compress", [False, True])
def test_a_warc_gives_its_pages_and_redirects(project, compress):
    html = ("Content-Type", "text/html")
    packed = gzip.compress("<title>龙井</title><p>西湖龙井是绿茶。".encode("gbk"))
    gbk = [("Content-Type", "text/html; charset=gbk"), ("Content-Encoding", "gzip"), ("Set-Cookie", "a=secret")]
    archive = warc(
        ("https://tea.example/", "200 OK", [html], about("home", '<a href="/old">dragonwell</a>').encode()),
        ("https://tea.example/old", "301 Moved", [("Location", "/new")], b""),
        ("https://tea.example/new", "200 OK", gbk, packed),
        ("https://tea.example/gone", "404 Not Found", [html], about("error").encode()),
        ("https://tea.example/logo", "200 OK", [("Content-Type", "image/png")], b"\x89PNG"),
        compress=compress,
    )
    report = take(project, archive, "crawl.warc")
    assert (report.imported, report.total, report.ignored) == (3, 3, 2)
    assert project.finds("绿茶") == ["/new"]
    assert project.sql("SELECT to_url, kind FROM page_links ORDER BY 1") == [
        ("https://tea.example/new", "redirect"),
        ("https://tea.example/old", "link"),
    ]
    assert "secret" not in project.row("https://tea.example/new")["headers"]


@pytest.mark.parametrize("compress", [False, True])
def test_a_warc_that_is_cut_off_keeps_its_whole_records(project, compress):
    filler = " ".join(map(str, range(20_000)))
    pages = [(f"https://tea.example/{n}", "200 OK", [], about("tea", filler).encode()) for n in range(3)]
    report = take(project, warc(*pages, compress=compress)[:-500], "crawl.warc")
    assert urls(project) == ["https://tea.example/0", "https://tea.example/1"]
    assert "cut off" in report.failures[0].reason


def test_a_crawl_leaves_imported_pages_alone_unless_it_fetches_them(site, project):
    files = {"kept.html": about("bancha"), "live.html": about("draft", '<a href="/">more</a>')}
    take_folder(project, files, base_url=site.url("/"))
    site.about("/", "home", "/live.html")
    site.about("/live.html", "sencha", "/")
    assert project.run(site.url("/")).removed == 0
    assert [project.finds(word) for word in ("bancha", "draft", "sencha")] == [["/kept.html"], [], ["/live.html"]]

    take(project, lines({"url": site.url("/live.html"), "text": "Genmaicha"}))
    assert (project.finds("sencha"), project.finds("genmaicha")) == ([], ["/live.html"])
    project.run()
    assert (project.finds("sencha"), project.finds("genmaicha")) == (["/live.html"], [])


def test_lines_before_the_first_object_cost_only_themselves(project):
    report = take(project, b"Exported pages\n" + lines(TEA, CUP))
    assert (report.imported, report.total) == (2, 3)


def test_chinese_file_names_go_out_and_in_under_a_locale_that_lacks_them(project, new_project):
    take(project, lines(TEA | {"url": "https://tea.example/龙井.html"}))
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    project.cli("export", "--format", "mirror", "out", env=ascii_only)
    other = new_project()
    other.cli("import", project.folder / "out", env=ascii_only)
    assert urls(other) == urls(project)


@pytest.mark.parametrize(("name", "pack"), [("br", brotli.compress), ("zstd", zstandard.compress)])
def test_a_warc_body_is_decoded_whatever_its_compression(project, name, pack):
    headers = [("Content-Type", "text/html"), ("Content-Encoding", name)]
    take(project, warc(("https://t.example/", "200 OK", headers, pack(about("heron").encode()))), "a.warc")
    assert project.finds("heron") == ["/"]


def test_a_revisit_takes_the_body_of_the_record_that_it_names(project):
    out, http = io.BytesIO(), StatusAndHeaders("200 OK", [("Content-Type", "text/html")], protocol="HTTP/1.1")
    writer = WARCWriter(out, gzip=False)
    for target, original in (("copy", "a"), ("lost", "elsewhere")):
        urls_of = f"https://t.example/{target}", "sha1:X", f"https://t.example/{original}", "2025-01-01T00:00:00Z"
        writer.write_record(writer.create_revisit_record(*urls_of, http_headers=http))
    first = warc(("https://t.example/a", "200 OK", http.headers, about("heron").encode()))
    report = take(project, first + out.getvalue(), "a.warc")
    assert urls(project) == ["https://t.example/a", "https://t.example/copy"]
    assert "another WARC" in report.failures[0].reason
