"""A feed or a list as a seed: its entries come, whatever happens to them, and nothing else of the site does."""

import json
import random
from contextlib import suppress

import pytest

from fake_site import Answer
from portal import pass_days
from siteseek import SiteseekError
from siteseek.crawldb.pagers import is_next_text
from siteseek.crawler.discover import sections
from siteseek.crawler.discover.feeds import entry_of
from siteseek.crawler.discover.sections import of_entry
from siteseek.crawler.discover.sitemaps import Item
from siteseek.crawler.visits import Link
from siteseek.inspection.why import why
from siteseek.upkeep import forgetting
from siteseek.upkeep.checking import find_problems

DAY = "Tue, 05 Mar 2024 09:30:00 +0800"


def watch(project, follow="entries", more="", **seeds):
    tables = (
        f'[sites.{n}]\nseeds = ["{url}"]\nfollow = "{follow}"\nrevisit = "new"\n{more}\n' for n, url in seeds.items()
    )
    project.configure("[crawl]\nretries = 0\n" + "".join(tables))


def rss(site, *links, target="/feed/", summary="&lt;p&gt;A &lt;b&gt;heron&lt;/b&gt; was seen.&lt;/p&gt;", home="/"):
    items = "".join(
        f"<item><title>Sighting at {link.rpartition('/')[2]}</title><link>{link}</link><pubDate>{DAY}</pubDate>"
        f"<description>{summary}</description></item>"
        for link in links
    )
    site.file(target, f"<rss><channel><link>{home}</link>{items}</channel></rss>", "application/rss+xml")


def paths(project, condition="kind != 'list'"):
    return sorted("/" + url.split("/", 3)[3] for (url,) in project.sql(f"SELECT url FROM pages WHERE {condition}"))


def post(site, target, *links):
    """No two say the same, or a search would fold them."""
    site.page(target, f"<title>At {target}</title><p>The otter at {target} is number {len(site.routes)}.</p>", *links)


class Category:
    """Its posts lie outside its folder. Each page has a menu, a box of other posts and a calendar."""

    def __init__(self, site, row, pager="/news/page/{}/", pages=3):
        self.site, self.row, self.pager, self.pages, self.posts = site, row, pager, pages, []
        for target in ("/", "/about/", "/sport/", "/2024/03/05/", "/other-9001/", "/author/kim/"):
            site.about(target, "stray")

    def publish(self, count):
        for _ in range(count):
            self.posts.insert(0, target := f"/post-{'abcdefghij'[len(self.posts) % 10]}{len(self.posts) // 10 * 'x'}/")
            post(self.site, target, "/about/", "/other-9001/", *self.posts[1:2])
        targets = ["/news/", *map(self.pager.format, range(2, self.pages + 1))]
        pager = " ".join(f'<a href="{target}">{n}</a>' for n, target in enumerate(targets, 1))
        for n, target in enumerate(targets):
            shown = self.posts[5 * n :][:5]
            rows = "".join(self.row.format(url=one, title=f"The story of {one[1:-1]}") for one in shown)
            self.site.page(
                target,
                '<title>News</title><nav><a href="/">Home</a><a href="/sport/">Sport and other games</a></nav>'
                f'<main><h1>News</h1><ul class="rows">{rows}</ul><div>{pager}</div></main>'
                '<aside><a href="/other-9001/">A story from another section</a> 2024-03-05'
                '<table><tr><td><a href="/2024/03/05/">5</a></table></aside>',
            )


ROWS = {
    "articles": '<article><h2><a href="{url}">{title}</a></h2><time>2024-03-05</time><p>A heron was seen.</p>'
    '<a href="/author/kim/">Kim</a></article>',
    "dated rows": '<li><a href="/sport/">[Sport]</a> <a href="{url}">{title}</a> <span>2024-03-05</span></li>',
    "bare rows": '<li><a href="{url}">{title}</a></li>',
}


@pytest.mark.parametrize("row", ROWS)
@pytest.mark.parametrize("pager", ["/news/page/{}/", "/news/index_{}.html", "/news/?page={}"])
def test_a_list_brings_its_entries_and_its_pager_and_no_more(site, project, row, pager):
    category = Category(site, ROWS[row], pager)
    category.publish(12)
    watch(project, news=site.url("/news/"))
    assert project.run().warnings == []
    assert set(site.requested) == {"/news/", pager.format(2), pager.format(3), *category.posts}
    category.publish(7)
    summary = project.run()
    assert (summary.removed, project.finds("otter"), project.finds("stray")) == (0, sorted(category.posts), [])


def test_a_selector_says_where_the_entries_are(site, project):
    Category(site, ROWS["bare rows"]).publish(2)
    watch(project, more='entry_selector = "aside > a"', news=site.url("/news/"))
    project.run()
    assert (project.finds("stray"), project.finds("otter")) == (["/other-9001/"], [])


@pytest.mark.parametrize(
    ("source", "target", "text", "is_followed"),
    [
        ("/", "/page/2/", "2", True),
        ("/page/2/", "/page/3/", "", True),
        ("/col/index.html", "/col/index_1.html", "2", True),
        ("/col/list_7_2.html", "/col/list_7_3.html", "›", True),
        ("/list.php?cat=4", "/list.php?cat=4&p=2", "2", True),
        ("/", "/search?updated-max=2024-03-05", "Older Posts", True),
        ("/", "/2024/03/05/", "5", False),
        ("/", "/?m=20240305", "5", False),
        ("/col/7/", "/col/8/", "Sport", False),
        ("/news/", "/sport/page/2/", "2", False),
        ("/news/", "/gallery/", "›", False),
        ("/news/page/2/", "/news/page/1/", "1", False),
    ],
)
def test_only_a_pagers_links_turn_the_page(source, target, text, is_followed):
    found = sections.of_list(f"https://a.example{source}", {f"https://a.example{target}": Link("link", text)}, {})
    assert bool(found) == is_followed


def test_an_entry_brings_its_attachment_and_its_later_pages_but_not_the_next_article(site, project):
    rss(site, "/n/17.html")
    site.page("/n/17.html", '<p>Otter.</p><a href="17_2.html">2</a><a href="18.html">Next</a><a href="/f.pdf">Form</a>')
    watch(project, blog=site.url("/feed/"))
    project.run()
    assert sorted(site.requested) == ["/f.pdf", "/feed/", "/n/17.html", "/n/17_2.html"]


@pytest.mark.parametrize("is_watched", [True, False])
def test_a_feed_brings_its_entries_from_any_folder_and_keeps_them(site, project, is_watched):
    seeds = [] if is_watched else [site.url("/feed/")]
    if is_watched:
        watch(project, blog=site.url("/feed/"))
    site.about("/about", "stray")
    for n in range(3):
        post(site, f"/{2020 + n}/post", "/about", f"/{2019 + n}/post")
        rss(site, f"/{2020 + n}/post")
        summary = project.run(*seeds)
        assert (summary.new, summary.removed, summary.warnings) == (1, 0, [])
    assert (len(project.finds("otter")), "/about" in site.requested) == (3, False)


def test_a_feed_on_a_service_brings_the_entries_of_its_own_site_and_fetches_no_other(new_site, project):
    service, blog, other = new_site(), new_site(), new_site()
    blog.about("/a", "otter")
    rss(service, blog.url("/a"), other.url("/b"), home=blog.url())
    watch(project, blog=service.url("/feed/"))
    project.run()
    assert (project.finds("site:blog otter"), project.finds("site:blog heron"), other.log) == (["/a"], ["/b"], [])


def test_a_written_scope_limits_the_entries(site, project):
    rss(site, "/in/a", "/out/b")
    post(site, "/in/a")
    project.run(site.url("/feed/"), scope=[site.url("/in/")])
    assert (paths(project), "/out/b" in site.requested) == (["/in/a"], False)


@pytest.mark.parametrize("trouble", [403, 404, 503, "robots", "login", "recording", "paywall"])
def test_an_entry_that_cannot_be_fetched_is_an_item_until_it_can(site, project, trouble):
    rss(site, "/a", "/b")
    site.about("/subscribe", "offer")
    for target in ("/a", "/b"):
        if trouble == "robots":
            site.robots("User-agent: *\nDisallow: /a\nDisallow: /b")
        elif trouble == "recording":
            site.file(target, b"ID3", "audio/mpeg")
        elif trouble in ("login", "paywall"):
            site.redirect(target, "/login" if trouble == "login" else "/subscribe", 302)
        else:
            site.status(target, trouble)
    watch(project, blog=site.url("/feed/"))
    project.run()
    assert project.sql("SELECT title, text, published FROM pages WHERE url = ?", site.url("/a")) == [
        ("Sighting at a", "A heron was seen.", "2024-03-05T01:30:00Z")
    ]
    assert "title, summary and date" in why(project.load(), site.url("/a"))["explanation"]
    assert find_problems(project.db) == []
    rss(site, "/a")
    site.robots("")
    post(site, "/a")
    pass_days(project, 31)
    for _ in range(2):
        assert project.run().removed == 0
    assert (project.finds("otter"), project.finds("heron")) == (["/a"], ["/b"])


def test_an_entry_of_a_list_that_cannot_be_fetched_is_an_item(site, project):
    category = Category(site, ROWS["articles"], pages=1)
    category.publish(3)
    site.status("/post-a/", 403)
    watch(project, news=site.url("/news/"))
    project.run()
    assert project.sql("SELECT title, text, published FROM pages WHERE url LIKE '%/post-a/'") == [
        ("The story of post-a", "A heron was seen.", "2024-03-05T00:00:00Z")
    ]


def test_no_summary_revives_a_page_that_is_gone_excluded_or_forgotten(site, project):
    rss(site, "/gone", "/private", "/forgotten", "/shy")
    post(site, "/gone")
    site.page("/shy", '<meta name="robots" content="noindex"><p>Otter.</p>')
    watch(project, more='exclude = ["private"]', blog=site.url("/feed/"))
    project.run()
    assert paths(project) == ["/forgotten", "/gone"]
    forgetting.forget(project.load(), forgetting.Choice(urls=(site.url("/forgotten"),)))
    site.status("/gone", 404)
    rss(site, "/gone", "/private", "/forgotten", "/shy", summary="Edited.")
    project.run()
    assert (paths(project), project.sql("SELECT 1 FROM entries WHERE title LIKE '%forgotten'")) == ([], [])


def test_a_refused_entry_is_not_asked_for_long_after_it_has_left_the_feed(site, project):
    site.fallback = lambda target: Answer(status=404 if target == "/robots.txt" else 403)
    rss(site, "/a")
    watch(project, blog=site.url("/feed/"))
    project.run()
    rss(site, "/b")
    project.sql("UPDATE runs SET started_at = strftime('%Y-%m-%dT%H:%M:%SZ', 'now', '-2 days')")
    project.run()
    assert (site.requested.count("/a"), paths(project)) == (1, ["/a", "/b"])


@pytest.mark.parametrize(
    "feed",
    [
        """<feed xmlns="http://www.w3.org/2005/Atom"><entry><title>1 &lt; 2</title><link href="/a"/>
           <published>2024-03-05T01:30:00Z</published><source><title>Other</title></source><content type="xhtml">
           <div><p>A <b>heron</b>.</p><p>And more.</p></div></content></entry></feed>""",
        f"""<rss><channel><item><media:title>Photo</media:title><title>1 &lt; 2</title><pubDate>{DAY}</pubDate>
            <guid isPermaLink="false">7</guid><description>A heron.</description>
            <content:encoded><![CDATA[<p>A heron.</p><script>x</script><p>And more.</p>]]></content:encoded>
            </item></channel></rss>""",
        json.dumps(
            {
                "version": "https://jsonfeed.org/version/1.1",
                "items": [
                    {"id": 7, "title": "1 < 2", "content_text": "A heron.\nAnd more."}
                    | {"date_published": "2024-03-05T01:30:00Z"}
                ],
            }
        ),
    ],
    ids=["Atom", "RSS with no link", "JSON Feed with no link"],
)
def test_every_format_gives_the_same_item(site, project, feed):
    site.file("/feed", feed, "application/json" if feed.startswith("{") else "application/xml")
    watch(project, blog=site.url("/feed"))
    project.run()
    assert project.sql("SELECT title, text, published FROM pages") == [
        ("1 < 2", "A heron.\nAnd more.", "2024-03-05T01:30:00Z")
    ]


def test_watches_on_one_host_keep_apart_and_share_an_entry(site, project):
    rss(site, "/a", "/both", target="/one.xml")
    rss(site, "/b", "/both", target="/two.xml")
    for target in ("/a", "/b", "/both", "/docs/"):
        post(site, target, "/docs/more")
    post(site, "/docs/more")
    watch(project, one=site.url("/one.xml"), two=site.url("/two.xml"))
    project.run(site.url("/docs/"))
    for name in ("one", "two"):
        assert project.run(sites=[name]).removed == 0
    assert (project.finds("site:one"), project.finds("site:two")) == (["/a", "/both"], ["/b", "/both"])
    assert len(project.finds("otter")) == 5


def test_a_watched_page_takes_nothing_else_from_the_site_around_it(site, project):
    post(site, "/", "/fees", "/terms")
    post(site, "/fees", "/behind")
    post(site, "/terms")
    post(site, "/behind")
    project.run(site.url())
    watch(project, "none", fees=site.url("/fees"))
    for names in (["fees"], [site.host], []):
        assert project.run(sites=names).removed == 0
    assert (project.finds("site:fees"), len(project.finds("otter"))) == (["/fees"], 4)


@pytest.mark.parametrize("order", [("whole", "one", "two"), ("two", "one", "whole")])
def test_each_site_that_has_an_entry_tells_of_it_once_whichever_runs_first(site, project, webhook, order):
    def publish(*targets):
        post(site, targets[-1])
        site.about("/", "harbour", *targets)
        for feed in ("/one.xml", "/two.xml"):
            rss(site, *targets, target=feed)

    queries = {name: f"site:{name}" for name in order} | {"all": "otter"}
    alerts = "".join(f'[alerts.{name}]\nquery = "{one}"\nwebhook = "{webhook.url}"\n' for name, one in queries.items())
    watch(project, one=site.url("/one.xml"), two=site.url("/two.xml"))
    project.configure(
        f'{(project.folder / "config.toml").read_text()}[sites.whole]\nseeds = ["{site.url()}"]\n{alerts}'
    )
    publish("/old")
    project.run()
    publish("/old", "/new")
    for name in order:
        project.run(sites=[name])
    told = [(message["alert"], hit["url"]) for message in webhook.messages for hit in message["hits"]]
    assert sorted(one for one in told if one[1] != site.url()) == [(name, site.url("/new")) for name in sorted(queries)]


@pytest.mark.parametrize("seed", ["/feed/", "/news/"])
def test_a_page_in_the_place_of_a_feed_or_list_gives_no_entries(site, project, seed):
    category = Category(site, ROWS["articles"], pages=1)
    category.publish(2)
    rss(site, *category.posts)
    watch(project, news=site.url(seed))
    project.run()
    site.page("/", "".join(ROWS["articles"].format(url=url, title="From another section") for url in ("/sport/", "/x")))
    site.routes["/feed/"] = site.routes["/"]
    site.redirect("/news/", "/", 302)
    with suppress(SiteseekError):
        project.run()
    assert project.sql("SELECT count(*) FROM entries") == [(2,)]


@pytest.mark.usefixtures("no_spot_checks")
@pytest.mark.parametrize(
    ("page", "entry"),
    [
        ("/fees", '<feed><entry><link href="/fees"/><updated>{time}</updated></entry></feed>'),
        (
            "/wiki/Fees",
            '<feed><link rel="alternate" href="{origin}/wiki/Special:RecentChanges"/><entry><updated>{time}</updated>'
            '<link href="/w/index.php?title=Fees&amp;diff=9&amp;oldid=8"/></entry><entry>'
            '<link href="/w/index.php?title=Fees&amp;diff=8&amp;oldid=7"/><updated>2020-01-01T10:00:00Z</updated>'
            "</entry></feed>",
        ),
        (
            "/doku.php?id=fees",
            "<rdf:RDF><item><link>/doku.php?id=fees&amp;rev=1700000000&amp;do=diff</link><dc:date>{time}</dc:date>"
            "</item></rdf:RDF>",
        ),
    ],
    ids=["Atom", "MediaWiki", "DokuWiki"],
)
def test_a_feed_that_a_site_announces_tells_of_an_edit(site, project, page, entry):
    feed = "/w/index.php?title=Special:RecentChanges&feed=atom"
    site.page("/", f'<link rel="alternate" type="application/atom+xml" href="{feed}"><p>Home.</p>', "/hub")
    site.about("/hub", "harbour", page, "/quiet")
    site.about("/quiet", "harbour")
    for time, word in [("2020-01-01T10:00:00Z", "heron"), ("2999-01-01T10:00:00Z", "otter")]:
        site.file(feed, entry.format(time=time, origin=site.origin), "application/xml")
        site.about(page, word)
        project.run(site.url(), revisit="new")
    assert (project.finds("otter"), site.requested.count("/quiet")) == ([page], 1)
    assert not [target for target in site.requested if "diff" in target]


@pytest.mark.usefixtures("no_spot_checks")
def test_an_edited_summary_calls_for_its_page(site, project):
    watch(project, blog=site.url("/feed/"))
    for word in ("heron", "otter"):
        rss(site, "/a", summary=word)
        site.about("/a", word)
        project.run()
    assert project.finds("otter") == ["/a"]


@pytest.mark.usefixtures("no_spot_checks")
@pytest.mark.parametrize(
    ("line", "requests"), [("The harbour board says that mooring will cost {} a metre.", 2), ("{} comments", 1)]
)
def test_an_edited_excerpt_calls_for_its_page_and_a_counter_does_not(site, project, line, requests):
    watch(project, news=site.url("/news/"))
    post(site, "/a")
    for number in (24, 31):
        row = f'<article><h2><a href="/a">Fees</a></h2><time>2024-03-05</time><p>{line.format(number)}</p></article>'
        site.page("/news/", f"<title>News</title>{row}")
        project.run()
    assert site.requested.count("/a") == requests


@pytest.mark.parametrize(
    ("generator", "statuses"), [("https://wordpress.org/?v=6.1", [200, 200]), ("Hugo", [200, 304])]
)
def test_only_a_wordpress_feed_is_fetched_whole_each_time(site, project, generator, statuses):
    site.file("/feed/", f"<rss><channel><generator>{generator}</generator></channel></rss>", "application/rss+xml")
    watch(project, blog=site.url("/feed/"))
    assert [project.run().warnings for _ in statuses] == [[], []]
    assert [request.status for request in site.log if request.target == "/feed/"] == statuses


def test_each_run_asks_for_three_old_pages_in_turn_and_finds_silent_edits(site, project):
    targets = [f"/{n}" for n in range(9)]
    for target in targets:
        site.about(target, "heron")
    rss(site, *targets)
    watch(project, blog=site.url("/feed/"))
    project.run()
    rss(site, *targets[:4])  # the rest roll off, and are asked for once
    project.run()
    waits = project.sql("SELECT url, revisit_seconds FROM urls WHERE body_id ORDER BY url")
    for target in targets:
        site.page(target, f"<title>On heron</title><p>An otter at {target}.</p>")
    for _ in range(3):
        site.log.clear()
        assert (project.run().changed, len(site.requested)) == (3, 4)
    assert (
        project.finds("otter"),
        project.sql("SELECT url, revisit_seconds FROM urls WHERE body_id ORDER BY url"),
    ) == (
        targets,
        waits,
    )


@pytest.mark.parametrize("seed", range(2))
def test_any_history_of_a_list_ends_with_all_of_its_entries(site, project, seed):
    rng, category = random.Random(seed), Category(site, ROWS["articles"], pages=4)
    watch(project, news=site.url("/news/"))
    for _ in range(6):
        category.publish(rng.randint(1, 7))
        routes = dict(site.routes)
        for target in rng.sample(category.posts, min(2, len(category.posts))):
            site.status(target, rng.choice([403, 500]))
        assert project.run(max_pages=rng.choice([0, 0, 3])).removed == 0
        site.routes = routes
        if rng.random() < 0.6:
            project.run()
    project.run()
    assert (project.finds("otter"), project.finds("stray")) == (sorted(category.posts), [])


@pytest.mark.parametrize(("text", "is_next"), [("后一页", True), ("后页", True), ("最后一页", False), ("末页", False)])
def test_the_next_page_is_not_the_last(text, is_next):
    assert is_next_text(text) == is_next


@pytest.mark.parametrize(("title", "offset"), [("停水通知", "+08:00"), ("Water is off", "-06:00")])
def test_cst_is_chinas_time_in_a_chinese_feed(title, offset):
    item = Item("", title, "", "", "Tue, 05 Mar 2024 10:00:00 CST", "")
    assert entry_of(item, "https://a.example/1", "https://a.example/feed").published == f"2024-03-05T10:00:00{offset}"


def test_an_entry_brings_every_type_of_attachment_that_is_read():
    files = [f"https://a.example/f.{extension}" for extension in ("odt", "csv", "et", "epub", "rtf", "pdf")]
    links = dict.fromkeys([*files, "https://a.example/f.html", "https://a.example/f.etc"], Link("link"))
    assert list(of_entry("https://a.example/1", links)) == files
