"""`siteseek watch`, the config that it writes, and OPML."""

import codecs
import json
import stat
import tomllib
from pathlib import Path

import pytest

from siteseek.config import Project, find_project, load_config
from siteseek.crawldb.errors import SiteseekError
from siteseek.crawler.render.renderer import NoBrowser, Tabs
from siteseek.inspection.why import why
from siteseek.watching.adding import Wishes, add_watch, add_watches
from siteseek.watching.opml import opml_of, read_opml

SHIPPED = (Path(__file__).parents[2] / "config.toml").read_text(encoding="utf-8")
QUICK = "[crawl]\ndelay_seconds = 0\n"
HOOK = "https://example.com/hook"


@pytest.fixture
def blog(site, portal):
    portal.publish(count=7)
    site.page("/fees", '<title>Fees</title><p>Welcome to the harbour.</p><p id="price">Mooring costs 24.</p>', "/news/")
    items = "".join(f"<item><title>Report</title><link>{target}</link></item>" for target in portal.live[:2])
    site.file("/feed/", f"<rss><channel>{items}</channel></rss>", "application/rss+xml")
    return site


def opened(project):
    return find_project(project.db, project.folder / "config.toml")


def add(project, url, **wishes):
    return add_watch(opened(project), url, Wishes(**wishes))[1]


@pytest.mark.parametrize(
    ("target", "said", "pages"),
    [("/fees", "is a single page", 1), ("/feed/", "is a feed with 2 entries", 2), ("/news/", "is a list with 5", 10)],
)
def test_one_command_says_what_it_found_and_runs_once(blog, project, webhook, target, said, pages):
    project.configure(QUICK)
    printed = project.cli("watch", blog.url(target), "--every", "30m", "--notify", webhook.url).stdout
    assert (said in printed, "siteseek schedule" in printed, "Warning" in printed) == (True, True, False)
    assert "s3cret" not in printed
    ((name, site),) = project.load().config.sites.items()
    assert (site.schedule, project.load().config.alerts[name].query) == ("30m", f"site:{name}")
    assert (project.sql("SELECT count(*) FROM pages"), webhook.messages) == ([(pages,)], [])


def test_a_new_entry_with_the_words_is_sent(blog, portal, project, webhook):
    add(project, blog.url("/news/"), words="otter OR seal", notify=(webhook.url,))
    project.run()
    target, _ = portal.publish("otter"), portal.publish("ferry")
    project.run()
    assert webhook.told == [target]


def test_a_selector_narrows_a_page_and_the_same_url_again_changes_its_watch(blog, project):
    add(project, blog.url("/fees"), selector="p", words="mooring", notify=(HOOK,))
    add(project, blog.url("/fees"), selector="#price", every="2h")
    project.run()
    config = project.load().config
    assert project.sql("SELECT text FROM pages") == [("Mooring costs 24.",)]
    assert ([site.schedule for site in config.sites.values()], len(config.parse.rules)) == (["2h"], 1)
    assert [(one.query.split()[1], one.webhook) for one in config.alerts.values()] == [("mooring", HOOK)]


def test_a_list_can_be_watched_as_a_page(blog, portal, project):
    add(project, blog.url("/news/"), kind="page")
    project.run()
    portal.publish()
    assert (project.run().changed, project.sql("SELECT count(*) FROM pages")) == (1, [(1,)])


@pytest.mark.parametrize(
    "text",
    [
        SHIPPED,
        '# Mine\n[sites.a]  # first\nseeds = ["https://a.example/"]\n\n# About logs\n[log]\nlevel = "info" # unended',
        'sites = { a = { seeds = ["https://a.example/"] } } # inline\nparse = { noise = ["ad"] }\nalerts = {}\n',
        'sites.a.seeds = ["https://a.example/"] # dotted\nparse.noise = ["ad"]\n',
        '[[parse.rules]] # 规则\nurl = "/blog/"\ncontent = "main"\n\n# 日志\n[log]\n\n[parse]\nnoise = ["ad"]\n',
    ],
    ids=["shipped", "commented", "inline", "dotted", "out of order"],
)
@pytest.mark.parametrize(("start", "line_end"), [(b"", "\n"), (codecs.BOM_UTF8, "\r\n")])
def test_the_config_keeps_its_comments_and_settings(blog, project, text, start, line_end):
    path = project.folder / "config.toml"
    path.write_bytes(start + text.replace("\n", line_end).encode())
    before = load_config(path)
    for every in ("1h", "2h"):
        add(project, blog.url("/fees"), selector="#price", words='"a \\ b"', notify=(HOOK,), name="fees", every=every)
    after, written = load_config(path), path.read_bytes()
    assert (after.sites.pop("fees").schedule, after.alerts.pop("fees").query) == ("2h", 'site:fees "a \\ b"')
    assert [rule.content for rule in after.parse.rules] == [*(rule.content for rule in before.parse.rules), "#price"]
    assert (after.sites, after.crawl, after.log, after.parse.noise) == (
        before.sites,
        before.crawl,
        before.log,
        before.parse.noise,
    )
    assert written.startswith(start) and written.count(b"\n") == written.count(line_end.encode())
    assert b"\r\r" not in written
    comments = [line[line.index("# ") :] for line in text.splitlines() if "# " in line]
    assert [comment for comment in comments if comment not in written.decode()] == []
    assert ("# About logs" in text) == (f"# About logs{line_end}[log]" in written.decode())


def test_a_new_config_is_private_and_a_linked_one_stays_linked(blog, project, tmp_path):
    add(project, blog.url("/fees"), notify=(HOOK,))
    path, real = project.folder / "config.toml", tmp_path / "real.toml"
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    path.rename(real).chmod(0o640)
    path.symlink_to(real)
    add(project, blog.url("/feed/"))
    assert (path.is_symlink(), stat.S_IMODE(real.stat().st_mode), len(load_config(real).sites)) == (True, 0o640, 2)


@pytest.mark.parametrize(
    ("target", "wishes", "message"),
    [
        ("/missing", {}, "404"),
        ("/fees", {"every": "often"}, "no schedule"),
        ("/fees", {"selector": "p["}, "not a CSS selector"),
        ("/fees", {"selector": "#cost"}, "matches nothing"),
        ("/fees", {"notify": ("me@example.com",)}, "is no URL"),
        ("/fees", {"words": "mooring"}, "add --notify"),
        ("/fees", {"kind": "feed"}, "is no feed"),
        ("/fees", {"name": "two words"}, "cannot stand in a query"),
        ("/feed/", {"selector": "p"}, "is a feed"),
    ],
)
def test_a_mistake_is_named_and_writes_nothing(blog, project, target, wishes, message):
    with pytest.raises(SiteseekError, match=message):
        add(project, blog.url(target), **wishes)
    assert list(project.folder.iterdir()) == []


def test_settings_that_only_the_database_has_are_not_replaced(blog, project):
    project.configure(f'[sites.a]\nseeds = ["{blog.url()}"]')
    project.cli("run", "--delay", 0)
    (project.folder / "config.toml").unlink()
    with pytest.raises(SiteseekError, match="--config"):
        add(project, blog.url("/fees"))


def test_a_site_that_is_crawled_whole_stays_whole(blog, project):
    project.run(blog.url())
    assert add(project, blog.url(), notify=(HOOK,)).kind == "site"
    assert (project.run().removed, project.load().config.sites[blog.host].schedule) == (0, "1h")


def test_a_watch_gets_its_sites_login_and_not_the_filters_of_whole_sites(blog, new_site, project):
    project.configure(
        f'[crawl]\ninclude = ["/docs/"]\n[sites.a]\nseeds = ["{blog.url()}"]\nheaders = {{ X-Key = "k" }}'
    )
    other = new_site()
    other.about("/", "otter")
    own, foreign = add(project, blog.url("/feed/")), add(project, other.url())
    sites = project.load().config.sites
    assert (sites[own.name].headers, sites[own.name].include, sites[foreign.name].headers) == ({"X-Key": "k"}, (), {})


def test_opml_goes_out_and_comes_back(blog, project, new_project):
    project.configure(QUICK)
    for target in ("/fees", "/feed/", "/news/"):
        add(project, blog.url(target))
    project.run()
    project.cli("export", "mine.opml")
    assert f'xmlUrl="{blog.url("/feed/")}"' in (project.folder / "mine.opml").read_text()
    other = new_project()
    other.configure(QUICK)
    for _ in range(2):
        other.cli("import", project.folder / "mine.opml")
    assert other.load().config == project.load().config
    assert other.finds("harbour") == project.finds("harbour")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
def test_opml_is_read_as_feed_readers_write_it(project, encoding, caplog):
    path = project.folder / "feeds.opml"
    path.write_text(
        f"""<?xml version="1.0" encoding="{encoding.removesuffix("-sig")}"?><opml version="1.0"><head><title/></head>
        <body><outline text="News"><outline text="江州&nbsp;日报" xmlUrl="https://a.example/rss?a=1&copy=2&amp;c=3"/>
        <outline title="Tea & cake" type="RSS" xmlurl=" feed://b.example/atom "/>
        <outline text="Tea & cake" xmlUrl="https://user:secret@c.example/"/><outline text="Odd" xmlUrl="mailto:x"/>
        </outline><outline text="Twice" xmlUrl="https://c.example/"/></body></opml>""",
        encoding=encoding,
    )
    fresh, _ = add_watches(opened(project), read_opml(path, Project(project.db)), Wishes())
    sites = tomllib.loads((project.folder / "config.toml").read_text(encoding="utf-8"))["sites"]
    assert {name: site["seeds"] for name, site in sites.items()} == {
        "江州-日报": ["https://a.example/rss?a=1&copy=2&c=3"],
        "tea-cake": ["https://b.example/atom"],
        "tea-cake-2": ["https://c.example/"],
    }
    assert ('"Odd" is left out' in caplog.text, b"secret" in opml_of(fresh)[0]) == (True, False)


@pytest.mark.parametrize("settings", [{"depth": 0}, {"follow": "none"}, {}])
def test_single_pages_get_no_advice_of_a_wider_scope_run_after_run(site, project, settings):
    site.about("/a/fees", "otter", "/b/terms", "/")
    warnings = [project.run(site.url("/a/fees"), **settings).warnings for _ in range(2)]
    assert [any("--scope" in one for one in said) for said in warnings] == [not settings, False]


@pytest.mark.parametrize(
    ("body", "is_shell"),
    [
        ("<h1>Status</h1><p>All is well.</p>", False),
        ('<h1>Fees</h1><div>24 a metre</div><div id="app"></div>', False),
        ('<div id="app">Loading...</div><div>© 2024 Harbour Ltd</div>', True),
    ],
)
@pytest.mark.parametrize("render", ["never", "auto"])
def test_a_page_with_text_is_no_empty_shell(site, project, monkeypatch, body, is_shell, render):
    async def no_browser(*_):
        raise NoBrowser("there is no browser")

    monkeypatch.setattr(Tabs, "render", no_browser)
    site.page("/", f'<title>Harbour</title>{body}<script src="/count.js"></script>')
    summary = project.run(site.url(), render=render)
    assert any("scripts" in warning for warning in summary.warnings) == is_shell
    assert is_shell or summary.new == 1


def test_a_selector_that_stops_matching_is_a_problem_and_no_edit(blog, project, webhook):
    def told(markup):
        blog.page("/fees", f"<title>Fees</title><p>Welcome to the harbour.</p>{markup}")
        webhook.messages.clear()
        project.run()
        return [one.get("problem") or one["hits"][0]["diff"] for one in webhook.messages]

    add(project, blog.url("/fees"), selector="#price", notify=(webhook.url,), name="fees")
    project.run()
    (problem,) = told("<p>Mooring costs 24.</p>")
    assert f"{blog.url('/fees')} (#price)" in problem
    assert told("<p>Mooring costs 25.</p>") == []
    assert project.sql("SELECT text FROM pages") == [("Mooring costs 24.",)]
    diff, ending = sorted(told('<p id="price">Mooring costs 31.</p>'))
    assert diff.endswith("-Mooring costs 24.\n+Mooring costs 31.")
    assert ending == "The selector of fees matches again."


def test_a_lists_selector_that_stops_matching_is_a_problem(blog, portal, project, webhook):
    add(project, blog.url("/news/"), selector="ul", kind="list", notify=(webhook.url,))
    project.run()
    blog.page("/news/", f'<title>News</title><ol><li><a href="{portal.live[0]}">Report from the harbour</a></li></ol>')
    for _ in range(2):
        project.run()
        assert [(one["ended"], "(ul)" in one["problem"]) for one in webhook.messages] == [(False, True)]


def test_a_page_that_one_watch_has_as_a_part_is_read_as_the_list_of_another(blog, portal, project):
    item = f"<item><title>All the news</title><link>{blog.url('/news/list_2.html')}</link></item>"
    blog.file("/feed/", f"<rss><channel>{item}</channel></rss>", "application/rss+xml")
    for target in ("/feed/", "/news/"):
        add(project, blog.url(target))
        project.run()
    assert why(project.load(), blog.url(portal.live[-1]))["searchable"]


def test_the_folders_around_a_list_are_not_its_entries(site, project):
    targets = ["/", "/blog/", "/blog/index.html", "/?p=7", "/blog/otters/", "/blog/tags/news/seals/"]
    rows = "".join(f'<li><a href="{one}">Report {n} from the harbour</a></li>' for n, one in enumerate(targets))
    site.page("/blog/tags/news/", f"<title>News</title><ul>{rows}</ul>")
    assert add(project, site.url("/blog/tags/news/"), kind="list").entries == 3


def test_why_names_the_watches_of_the_urls_own_host(blog, new_site, project):
    other = new_site()
    other.about("/", "otter")
    add(project, other.url(), name="far")
    add(project, blog.url("/fees"), name="near")
    project.run()
    assert why(project.load(), blog.url("/news/"))["detail"] == 'near has follow = "none"'


def test_the_digest_of_a_site_has_the_entries_that_it_shares(blog, portal, project):
    add(project, blog.url("/feed/"), name="feed")
    add(project, blog.url("/news/"), name="list")
    project.run()
    target = portal.publish()
    item = f"<item><title>Report</title><link>{target}</link></item>"
    blog.file("/feed/", f"<rss><channel>{item}</channel></rss>", "application/rss+xml")
    project.run()
    for name in ("feed", "list"):
        printed = project.cli("digest", "--site", name, "--json").stdout
        assert (printed.count(json.dumps(blog.url(target))) > 0, f'"site": "{name}"' in printed) == (True, True)


def test_a_run_names_every_site_that_is_down(project, new_site):
    sites = [new_site(), new_site()]
    for one in sites:
        one.status("/", 500)
    project.configure("".join(f'[sites.s{n}]\nseeds = ["{one.url()}"]\n' for n, one in enumerate(sites)))
    with pytest.raises(SiteseekError) as caught:
        project.run(retries=0)
    assert [one.host in str(caught.value) for one in sites] == [True, True]


def test_a_note_on_a_source_of_an_opml_file_names_it(blog, project):
    project.configure(QUICK)
    outline = f'<outline type="link" text="News" url="{blog.url("/news/")}"/>'
    (project.folder / "mine.opml").write_text(f"<opml><body>{outline}</body></opml>")
    printed = " ".join(project.cli("watch", "mine.opml").stdout.split())
    assert f"{blog.url('/news/')} is a list with 5 entries on its first page. Its entries" in printed
