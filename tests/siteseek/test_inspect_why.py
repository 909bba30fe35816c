import pickle

from siteseek.crawler.sites import CrawlRequest
from siteseek.crawler.states import Failure, Skip, State
from siteseek.inspection import reasons
from siteseek.inspection.why import why
from siteseek.jobs import pipeline


def test_every_stored_word_has_a_meaning():
    assert (set(reasons.STATES), set(reasons.SKIPS), set(reasons.FAILURES)) == (set(State), set(Skip), set(Failure))


def test_each_url_is_explained_by_what_decided_it(site, project):
    project.configure("[crawl]\nexclude = ['/print/']")
    site.robots("User-agent: *\nDisallow: /docs/staff\n")
    links = ["staff", "print/a", "gone", "locked", "moved", "hidden", "bad.pdf", "blank", "a.rar", "/blog/"]
    site.about("/docs/", "home", "hub")
    site.page("/docs/hub", '<title>Hub</title><a rel="nofollow" href="login">Log in</a>', *links)
    site.status("/docs/locked", 401)
    site.redirect("/docs/moved", "/docs/hub")
    site.page("/docs/hidden", '<meta name="robots" content="noindex"><p>Hidden')
    site.file("/docs/bad.pdf", b"%PDF-1.4", "application/pdf")
    site.page("/docs/blank", "<img src=scan.png>")
    project.run(site.url("/docs/"))

    expected = {
        "/docs/hub": ("fetched", None, "searchable"),
        "/docs/staff": ("skipped", "robots", "line 2: Disallow: /docs/staff"),
        "/docs/print/a": ("skipped", "excluded", "/print/"),
        "/docs/gone": ("gone", "http", "404"),
        "/docs/locked": ("failed", "http", "basic_auth"),
        "/docs/moved": ("redirect", None, "/docs/hub"),
        "/docs/hidden": ("noindex", None, "robots meta tag"),
        "/docs/bad.pdf": ("fetched", "unreadable", "corrupt"),
        "/docs/blank": ("fetched", "no_text", "scripts"),
        "/docs/a.rar": ("skipped", "file_type", ".rar"),
        "/docs/login": ("skipped", "nofollow", "Link to it"),
        "/blog/": ("skipped", "out_of_scope", f"the scope is {site.url('/docs/')}"),
        "/docs/staff/never": ("unknown", "robots", "line 2"),
        "/docs/print/never": ("unknown", "excluded", "/print/"),
        "/docs/never": ("unknown", None, "no crawled page or sitemap links"),
        "/never": ("unknown", "out_of_scope", "--scope"),
    }
    for path, (state, reason, words) in expected.items():
        answer = pickle.loads(pickle.dumps(why(project.load(), site.url(path))))
        assert (answer["state"], answer["reason"], answer["searchable"]) == (state, reason, path == "/docs/hub"), path
        assert words in str([answer[key] for key in ("explanation", "detail", "advice", "redirects_to")]), path
        way = [] if state == "unknown" else ["/docs/"] if path == "/docs/hub" else ["/docs/", "/docs/hub"]
        assert answer["found_via"] == [site.url(step) for step in way], path

    assert why(project.load(), f"{site.host}/docs/hub?utm_source=mail#top")["url"] == site.url("/docs/hub")
    assert why(project.load(), site.url("/docs/hub/"))["similar"] == [site.url("/docs/hub")]
    assert "Disallow: /docs/staff" in project.cli("why", site.url("/docs/staff")).stdout


def test_a_page_that_is_kept_through_trouble_says_so(site, project):
    paths = [f"/{n}" for n in range(25)]
    site.about("/", "home", "/busy", *paths)
    for path in ["/busy", *paths]:
        site.about(path, f"word{path[1:]}")
    project.run(site.url("/"))
    for path in paths:
        site.status(path, 404)
    site.status("/busy", 403)
    project.run()
    held, busy = (why(project.load(), site.url(path)) for path in ("/3", "/busy"))
    assert (held["reason"], held["searchable"], "--force" in held["advice"]) == ("held", True, True)
    assert (busy["reason"], busy["searchable"], "last good text" in busy["explanation"]) == ("http", True, True)


def test_the_stage_that_has_yet_to_run_is_named(site, project):
    site.about("/", "home")
    pipeline.run(project.load(), CrawlRequest((site.url("/"),)), command="crawl")
    for stage, reason in [(pipeline.parse, "not_parsed"), (pipeline.index, "not_indexed")]:
        answer = why(project.load(), site.url("/"))
        assert (answer["reason"], answer["searchable"]) == (reason, False)
        stage(project.load())
    assert why(project.load(), site.url("/"))["searchable"]


def test_what_an_import_lacks_is_not_blamed_on_a_scope_or_called_sound(project):
    (project.folder / "Tea.html").write_text('<title>Tea</title><a href="dead.html">More</a>')
    project.cli("import", "Tea.html", "--base-url", "https://tea.example/")
    linked, unseen = (why(project.load(), f"https://tea.example/{name}.html") for name in ("dead", "tea"))
    assert (linked["reason"], unseen["reason"]) == ("not_imported", "not_imported")
    assert unseen["similar"] == ["https://tea.example/Tea.html"]
    assert why(project.load(), "https://other.example/")["reason"] == "out_of_scope"
    assert "not tested" in project.cli("broken").stdout
