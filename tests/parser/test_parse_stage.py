import json

SHOP = "<title>Shop</title><p>Welcome, otter.</p><ul><li><b>Longjing</b></li><li><b>普洱</b></li></ul>"
RECORDS = """
[[parse.rules]]
[[parse.rules.records]]
name = "teas"
items = "li"
fields.name = { select = "b" }
"""


def test_changed_rules_apply_with_no_new_crawl(site, project):
    site.page("/", SHOP)
    project.run(site.url())
    site.close()
    project.configure('[[parse.rules]]\ncontent = "ul"')
    assert project.json("parse")["changed"] == 1
    project.cli("index")
    assert (project.finds("otter"), project.finds("longjing")) == ([], ["/"])


def test_a_rule_that_stops_matching_is_reported(site, project):
    project.configure('[[parse.rules]]\ncontent = "ul"')
    site.page("/", SHOP)
    assert project.run(site.url()).warnings == []
    site.about("/", "heron")
    (warning,) = project.run().warnings
    assert "ul" in warning
    assert site.url() in warning


def test_a_site_can_be_crawled_for_its_records_alone(site, project):
    project.configure("[crawl]\nrecords_only = true\n" + RECORDS)
    site.page("/", SHOP)
    for _ in range(2):
        assert project.run(site.url()).indexed == 0
        assert [json.loads(data)["name"] for (data,) in project.sql("SELECT data FROM records")] == ["Longjing", "普洱"]
        assert project.sql("SELECT content FROM bodies") == [(None,)]
    project.configure("[crawl]\nrecords_only = true\n" + RECORDS.replace("fields.name", "fields.tea"))
    project.run()
    assert json.loads(project.sql("SELECT data FROM records")[0][0]) == {"tea": "Longjing"}
    project.configure("")
    assert project.run().indexed == 1


def test_a_date_falls_back_to_last_modified_and_then_the_first_fetch(site, project):
    modified = [("Last-Modified", "Wed, 01 Jan 2020 00:00:00 GMT")]
    stated = '<meta property="article:published_time" content="2024-03-05T08:00:00+08:00">'
    site.page("/", f"{stated}<p>Dated.</p>", "/b", "/c", headers=modified)
    site.page("/b", "<p>Modified.</p>", headers=modified)
    site.page("/c", "<p>Bare.</p>", headers=[("Last-Modified", "lately")])
    project.run(site.url())
    assert project.sql("SELECT published, published_offset_minutes, published_from FROM pages ORDER BY url") == [
        ("2024-03-05T00:00:00Z", 480, "page"),
        ("2020-01-01T00:00:00Z", None, "last_modified"),
        (project.row(site.url("/c"))["first_fetched_at"], None, "first_fetch"),
    ]


def test_an_unreadable_document_is_a_row_with_a_reason(site, project):
    site.about("/", "harbour", "/a.pdf")
    site.file("/a.pdf", b"%PDF-1.7 and then nothing", "application/pdf")
    summary = project.run(site.url())
    assert summary.indexed == 1
    assert "a.pdf" in summary.warnings[0]
    assert "PDF" in project.sql("SELECT error FROM drafts WHERE error IS NOT NULL")[0][0]


def test_identical_bodies_are_stored_once_and_all_indexed(site, project):
    site.about("/", "harbour", "/a", "/b")
    site.about("/a", "heron")
    site.about("/b", "heron")
    assert project.run(site.url()).indexed == 3
    assert project.sql("SELECT count(*) FROM bodies") == [(2,)]
    assert project.finds("heron") == ["/a"]


def test_a_page_that_hangs_the_parser_still_gives_its_links(site, project, monkeypatch):
    monkeypatch.setattr("siteseek.crawldb.workers.READ_SECONDS", 1)
    project.configure('[parse]\nnoise = ["^(a+)+$"]')
    site.page("/", f"<p>{'a' * 60}!</p>", "/next")
    site.about("/next", "heron")
    assert "took over 1 s" in str(project.run(site.url()).warnings)
    assert project.finds("heron") == ["/next"]
