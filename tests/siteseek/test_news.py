"""What alerts, `changes --news` and the digest take for news, and what they leave alone."""

import re
from contextlib import suppress

import pytest

from documents import pdf
from siteseek import SiteseekError
from siteseek.crawldb.connections import reading
from siteseek.crawler.sites import CrawlRequest
from siteseek.inspection.changes import list_changes
from siteseek.jobs import pipeline

EVERYTHING = 'query = "site:a"\non = ["new", "changed", "removed"]'
STORY = "The otters came back to the weir this spring, after forty years away, and the anglers do not mind them at all."


class Watch:
    def __init__(self, site, project, webhook):
        self.site, self.project, self.webhook = site, project, webhook

    def start(self, alert=EVERYTHING, settings=""):
        self.configure(alert, settings)
        assert self.run() == []

    def configure(self, alert=EVERYTHING, settings=""):
        self.project.configure(
            f'[sites.a]\nseeds = ["{self.site.url()}"]\n{settings}\n[alerts.a]\nwebhook = "{self.webhook.url}"\n{alert}'
        )

    def run(self, *seeds, **options):
        """What the run has told: each hit's change and path."""
        self.webhook.messages.clear()
        self.project.run(*seeds, retries=0, **options)
        return sorted((hit["change"], hit["url"].removeprefix(self.site.origin)) for hit in self.hits)

    @property
    def hits(self):
        return [hit for message in self.webhook.messages for hit in message["hits"]]

    @property
    def diff(self):
        (hit,) = self.hits
        return [line.replace(self.site.origin, "") for line in hit["diff"].split("\n") if line[0] in "+-"]

    @property
    def verdicts(self):
        with reading(self.project.db) as connection:
            return {row["url"].removeprefix(self.site.origin): row["verdict"] for row in list_changes(connection)}

    def page(self, path, *paragraphs, title="Notice"):
        self.site.page(path, f"<title>{title}</title>" + "".join(f"<p>{one}</p>" for one in paragraphs))

    def home(self, *paths):
        menu = "".join(f'<a href="{path}">more</a>' for path in paths)
        self.site.page("/", f"<title>Home</title><p>Welcome.</p><nav>{menu}</nav>")


@pytest.fixture
def watch(site, project, webhook):
    return Watch(site, project, webhook)


@pytest.mark.parametrize(("word", "other", "query"), [("Heating", "Water", "heated"), ("供暖", "供水", "供暖")])
def test_an_edit_is_told_if_a_changed_paragraph_has_a_word(watch, word, other, query):
    watch.page("/", f"{word} 24", f"{other} 3")
    watch.start(f'query = "{query}"')
    watch.page("/", f"{word} 24", f"{other} 4")
    assert watch.run() == []
    watch.page("/", f"{word} 31", f"{other} 4")
    assert (watch.run(), watch.diff) == ([("changed", "/")], [f"-{word} 24", f"+{word} 31"])
    watch.page("/", f"{other} 4")
    assert (watch.run(), watch.diff) == ([("changed", "/")], [f"-{word} 31"])


def test_the_whole_page_must_match_too(watch):
    watch.page("/", "Heating costs 24.")
    watch.start('query = "heating winter -draft"')
    watch.page("/", "Heating costs 25.")
    assert watch.run() == []
    watch.page("/", "Heating costs 25.", "A draft for the winter.")
    assert watch.run() == []
    watch.page("/", "Heating costs 25.", "Settled for the winter.")
    assert watch.run() == [("changed", "/")]


def test_on_chooses_and_a_removed_page_is_matched_by_its_last_text(watch, site):
    watch.home("/a", "/b")
    watch.page("/a", "An otter.")
    watch.page("/b", "A heron.")
    watch.start('query = "otter kind:page filetype:html"\non = ["removed"]')
    watch.page("/a", "Two otters.")
    assert watch.run() == []
    del site.routes["/a"], site.routes["/b"]
    assert (watch.run(), watch.hits[0]["snippet"]) == ([("removed", "/a")], "Two otters.")


@pytest.mark.parametrize("on", ['["new"]', '["new", "removed"]'])
def test_a_page_that_is_back_is_new_only_to_those_who_heard_it_go(watch, site, on):
    watch.home("/a")
    watch.page("/a", STORY)
    watch.start(f'query = "otter"\non = {on}')
    page = site.routes.pop("/a")
    told = watch.run()
    site.routes["/a"] = page
    assert told + watch.run() == [("removed", "/a"), ("new", "/a")] * ("removed" in on)


@pytest.mark.parametrize("old_url", ["redirects", "is gone", "stays"])
def test_a_move_is_no_news_and_an_edit_on_the_way_is_an_edit(watch, site, old_url):
    def move(old, new, *more):
        watch.home(new)
        watch.page(new, STORY, *more)
        if old_url == "redirects":
            site.redirect(old, new)
        elif old_url == "is gone":
            del site.routes[old]

    watch.home("/a")
    watch.page("/a", STORY)
    watch.start()
    move("/a", "/b")
    assert (watch.run(), watch.verdicts) == ([], {"/a": "moved", "/b": "moved"})
    move("/b", "/c", "Two cubs.")
    assert (watch.run(), watch.diff) == ([("changed", "/c")], ["+Two cubs."])
    move("/c", "/a", "Two cubs.")
    assert watch.run() == []


def test_a_page_that_moves_over_two_runs_is_no_news(watch, site):
    watch.home("/a")
    watch.page("/a", STORY)
    watch.start()
    watch.home("/a", "/b")
    watch.page("/b", STORY)
    assert (watch.run(), watch.verdicts) == ([], {"/b": "copy"})
    watch.page("/a", STORY, "Two cubs.")
    watch.page("/b", STORY, "Two cubs.")
    assert watch.run() == [("changed", "/a")]
    del site.routes["/a"]
    assert watch.run() == []


def test_a_copy_is_news_if_the_filters_leave_out_its_original(watch):
    watch.home("/drafts/a")
    watch.page("/drafts/a", STORY)
    watch.start('query = "otter path:/final/"')
    watch.home("/drafts/a", "/final/a")
    watch.page("/final/a", STORY)
    assert watch.run() == [("new", "/final/a")]


def test_a_retired_page_that_redirects_has_not_moved(watch, site):
    watch.home("/a")
    watch.page("/a", STORY)
    watch.start()
    watch.page("/b", "Bins are emptied on Fridays from now on.", title="Bins")
    site.redirect("/a", "/b")
    assert watch.run() == [("new", "/b"), ("removed", "/a")]


def test_this_weeks_notice_is_not_last_weeks(watch, site):
    def notice(path, day):
        stamp = f'<meta property="article:published_time" content="2026-03-{day}T08:00:00Z">'
        site.page(path, f"<title>Water is off</title>{stamp}<article><p>{STORY}</p></article>")

    watch.home("/1")
    notice("/1", "02")
    watch.start()
    watch.home("/1", "/2")
    notice("/2", "09")
    assert watch.run() == [("new", "/2")]
    watch.home("/2", "/3")
    notice("/3", "16")
    del site.routes["/1"]
    assert ("new", "/3") in watch.run()


def test_a_new_title_is_no_news_unless_it_changes_a_figure_or_brings_a_match(watch):
    watch.page("/", "Apply at the office.", title="Grants until May 15")
    watch.start('query = "grants OR loans"')
    watch.page("/", "Apply at the office.", title="Grants until May 25")
    assert watch.run() == [("changed", "/")]
    watch.page("/", "Apply at the office.", title="Help with money")
    assert (watch.run(), watch.verdicts) == ([], {"/": "renamed"})
    watch.page("/", "Apply at the office.", title="Help with loans")
    assert watch.run() == [("changed", "/")]


def test_a_comment_is_no_edit(watch, site):
    stamp = '<meta property="article:published_time" content="2026-03-01T08:00:00Z">'
    article = f"<title>Otters</title>{stamp}<article><h1>Otters</h1><p>{STORY}</p><p>{STORY[::-1] * 2}</p></article>"
    site.page("/", article)
    watch.start()
    site.page("/", article + '<div id="comments" class="comments"><p>Ann says: I saw one too.</p></div>')
    assert watch.run() == []


def test_a_line_that_turns_out_to_be_the_sites_template_is_no_edit(watch):
    def publish(count):
        watch.home(*(f"/{n}" for n in range(count)))
        for n in range(count):  # every body differs from run to run, as with a nonce
            watch.page(f"/{n}", f"Story {n} is of its own.<!-- {count} -->", "Thanks for reading.", title=f"Story {n}")

    publish(8)
    watch.start()
    publish(10)
    assert (watch.run(), watch.verdicts["/0"]) == ([("new", "/8"), ("new", "/9")], "side_text")


def test_a_first_crawl_is_no_news_however_many_runs_it_takes(watch, site):
    watch.home("/a", "/b", "/soon")
    site.about("/a", "ant", "/c")
    site.about("/b", "bee")
    site.about("/c", "cat")
    site.routes["/a"] = [type(site.routes["/a"])(status=503), site.routes["/a"]]
    watch.start()
    watch.home("/a", "/b", "/soon", "/new")
    site.about("/new", "newt")
    site.about("/soon", "swan")
    assert watch.run() == [("new", "/new"), ("new", "/soon")]
    assert watch.verdicts["/a"] == watch.verdicts["/c"] == "first_crawl"


def test_a_site_or_a_wider_scope_that_is_added_sends_none_of_its_archive(watch, site, new_site):
    other = new_site()
    other.about("/", "otter", "/old")
    other.about("/old", "old otter")
    watch.home()
    watch.start('query = "otter"', 'exclude = ["/attic"]')
    watch.home(other.url(), "/attic")
    site.about("/attic", "stuffed otter", "/box")
    site.about("/box", "boxed otter")
    assert watch.run() == []
    watch.configure('query = "otter"')
    watch.home(other.url(), "/attic", "/new")
    site.about("/new", "young otter")
    assert watch.run(other.url()) + watch.run() == [("new", "/new")]
    assert len(watch.project.finds("otter")) == 5
    assert watch.project.sql("SELECT count(*) FROM alert_matches") == [(1,)]


def test_what_the_user_excludes_is_not_removed_by_the_site(watch, site):
    watch.home("/a")
    site.about("/a", "ant")
    watch.start()
    watch.configure(settings='exclude = ["/a"]')
    assert (watch.run(), watch.verdicts) == ([], {"/a": "rules"})


def test_stages_that_run_apart_tell_the_same(watch, site, project):
    watch.home("/a")
    site.about("/a", "ant")
    watch.configure()
    for paths in (["/a"], ["/a", "/b"]):
        watch.home(*paths)
        site.about("/b", "bee")
        pipeline.run(project.load(), CrawlRequest(overrides={"delay_seconds": (0.0, 0.0)}), command="crawl")
        for stage in (pipeline.index, pipeline.parse, pipeline.index):
            stage(project.load())
    assert watch.webhook.told == ["/b"]


def tenders(watch, *numbers, token=""):
    rows = [
        f'<li><a href="https://t.invalid/{1000 + n}.html{token}">'
        f"关于第{n}期道路维修改造工程的招标公告</a> 2026-03-{n + 1:02}</li>"
        for n in numbers
    ]
    pager = '<div><a href="/">1</a> <a href="/list_2.html">2</a></div>'
    for path, part in (("/", rows[:6]), ("/list_2.html", rows[6:12])):
        watch.site.page(path, f"<title>招标公告</title><p>共 {len(rows)} 条</p><ul>{''.join(part)}</ul>{pager}")


def test_a_headline_that_leads_off_the_site_is_told_once(watch):
    tenders(watch, *range(12, 0, -1))
    watch.start()
    tenders(watch, *range(13, 0, -1))
    assert watch.run() == [("new", "https://t.invalid/1013.html")]
    assert (watch.hits[0]["title"], watch.hits[0]["found_on"]) == (
        "关于第13期道路维修改造工程的招标公告",
        watch.site.url(),
    )
    assert watch.verdicts == {}
    tenders(watch, *range(13, 0, -1), token="?visit=2")
    assert watch.run() == []


def fees(watch, *files, menu="/terms-1.pdf"):
    rows = [f'The fees for {name} are listed here: <a href="{url}">Download</a>' for name, url in files]
    watch.page("/", *rows, f'</p><nav><a href="{menu}">Download</a></nav><p>', title="Fees")


def test_a_link_to_another_document_is_an_edit_of_its_paragraph(watch):
    fees(watch, ("water", "/w-2026.pdf"), ("heating", "/h-2026.pdf"))
    watch.start('query = "heating"')
    fees(watch, ("water", "/w-2027.pdf"), ("heating", "/h-2026.pdf"))
    assert watch.run() == []
    fees(watch, ("water", "/w-2027.pdf"), ("heating", "/h-2027.pdf"))
    line = "The fees for heating are listed here: Download"
    assert (watch.run(), watch.diff) == ([("changed", "/")], [f"-{line} </h-2026.pdf>", f"+{line} </h-2027.pdf>"])
    fees(watch, ("water", "/w-2027.pdf"), ("heating in 2028", "/h-2028.pdf"))
    watch.run()
    assert [line.rpartition(" ")[2] for line in watch.diff] == ["</h-2027.pdf>", "</h-2028.pdf>"]


def test_other_new_addresses_are_no_edit(watch, site):
    for path in ("/old/a.pdf", "/new/a.pdf"):
        site.file(path, pdf([["Fees", STORY]]), "application/pdf")
    fees(watch, ("water", "/w.pdf?v=1"), ("heating", "/heating"), ("gas", "/old/a.pdf"))
    watch.start()
    fees(watch, ("water", "/w.pdf?v=2"), ("heating", "/warmth"), ("gas", "/new/a.pdf"), menu="/terms-2.pdf")
    assert watch.run() == []


def test_a_deleted_row_does_not_take_the_link_of_the_next(watch):
    fees(watch, ("water", "/w.pdf"), ("heating", "/h.pdf"))
    watch.start()
    fees(watch, ("heating", "/h.pdf"), menu="/terms-2.pdf")
    assert (watch.run(), watch.diff) == ([("changed", "/")], ["-The fees for water are listed here: Download"])


def test_an_attachment_that_is_replaced_is_an_edit(watch, site):
    watch.home("/fees")
    watch.page("/fees", 'See <a href="/f/1.pdf">the table of fees</a> and <a href="/f/2.pdf">the signed order</a>.')
    site.file("/f/1.pdf", pdf([["Fees", "Heating costs 24."]]), "application/pdf")
    site.file("/f/2.pdf", pdf([[]]), "application/pdf")
    watch.start('query = "path:/fees"')
    site.file("/f/1.pdf", pdf([["Fees", "Heating costs 31."]]), "application/pdf")
    assert (watch.run(), watch.diff) == ([("changed", "/f/1.pdf")], ["-Heating costs 24.", "+Heating costs 31."])
    site.file(
        "/f/1.pdf", pdf([["Fees", "Heating costs 31."]]) + b"%1\n", "application/pdf"
    )  # made anew, with a time stamp
    assert watch.run() == []
    site.file("/f/2.pdf", pdf([[]]) + b"%1\n", "application/pdf")  # a scan has no text to compare
    assert watch.run() == [("changed", "/f/2.pdf")]
    assert all("the signed order" in line and "checksum" in line for line in watch.diff)


def test_a_page_that_another_site_saw_first_is_still_news(site, project, webhook):
    project.configure(f"""
        sites.home = {{ seeds = ["{site.url("/home/")}"] }}
        sites.blog = {{ seeds = ["{site.url("/blog/")}"] }}
        alerts.a = {{ query = "otter", webhook = "{webhook.url}" }}
    """)
    site.about("/home/", "house")
    site.about("/blog/", "blog")
    project.run()
    site.about("/home/", "house", "/blog/1")
    site.about("/blog/", "blog", "/blog/1")
    site.about("/blog/1", "otter")
    for name in ("home", "blog"):
        project.run(sites=[name])
    assert webhook.told == ["/blog/1"]


def test_a_seed_that_is_published_at_last_is_news_and_so_is_its_end(watch, site):
    watch.configure()
    with pytest.raises(SiteseekError):
        watch.run()
    watch.page("/", "The results are in.")
    assert watch.run() == [("new", "/")]
    del site.routes["/"]
    with suppress(SiteseekError):
        watch.run()
    assert [hit["change"] for hit in watch.hits] == ["removed"]


@pytest.mark.parametrize("summary", ["An otter was seen.", "Something was seen."])
def test_an_entry_that_is_fetched_late_is_told_once(watch, site, summary):
    def feed(*numbers):
        items = (
            f"<item><title>Entry {n}</title><link>{site.url(f'/{n}')}</link><description>{summary}</description></item>"
            for n in numbers
        )
        site.file(
            "/",
            f'<rss version="2.0"><channel><title>News</title>{"".join(items)}</channel></rss>',
            "application/rss+xml",
        )
        for n in numbers:
            site.status(f"/{n}", 403)

    feed(1)
    watch.start('query = "otter"')
    feed(1, 2)
    told = watch.run()
    for n in (1, 2):
        watch.page(f"/{n}", STORY, title=f"Entry {n}")
    assert told + watch.run() == [("new", "/2")]
    assert watch.verdicts == {"/1": "first_crawl", "/2": "filled_in"}
    watch.page("/2", STORY, "Two otters.", title="Entry 2")
    assert watch.run() == [("changed", "/2")]


def test_a_list_whose_entries_are_followed_is_no_news_itself(watch, site):
    def notices(*numbers):
        rows = "".join(f'<li><a href="/n/{n}">Notice {n}</a></li>' for n in numbers)
        site.page("/", f"<title>Notices</title><p>{STORY * 4}</p><ul>{rows}</ul>")
        for n in numbers:
            site.about(f"/n/{n}", f"matter{n}")

    notices(2, 1)
    watch.start(settings='follow = "entries"\nentry_selector = "ul"')
    notices(3, 2, 1)
    assert (watch.run(), watch.verdicts) == ([("new", "/n/3")], {"/n/3": "news"})


def test_a_notice_from_the_same_form_does_not_continue_one_that_goes(watch, site):
    watch.home("/a")
    watch.page("/a", STORY, "It is shut on Monday.", title="Mill Lane")
    watch.start()
    watch.home("/b")
    watch.page("/b", STORY, "It is shut on Friday.", title="Weir Road")
    del site.routes["/a"]
    assert watch.run() == [("new", "/b"), ("removed", "/a")]


def blog_home(site, *numbers, views=1):
    posts = "".join(
        f'<article><h2><a href="/posts/{n}">Report number {n} from the weir</a></h2><time>2026-03-0{n}</time>'
        f"<p>Story {n}. {STORY}</p><p>Views: {views}</p></article>"
        for n in numbers
    )
    if len(numbers) == 1:  # with no link, it is no list
        posts = re.sub("<a .*?>|</a>", "", posts)
    site.page("/", f"<title>Notes</title><main>{posts}</main>")


def test_a_page_that_is_watched_alone_does_not_go_silent_as_a_list(watch, site):
    blog_home(site, 1)
    watch.start(settings='follow = "none"')
    for numbers in ((4, 3, 2, 1), (5, 4, 3, 2, 1)):
        blog_home(site, *numbers)
        assert watch.run() == [("changed", "/")]
        assert f"+Story {numbers[0]}. {STORY}" in watch.diff
        assert not any("Story 1" in line for line in watch.diff)
    assert watch.project.sql("SELECT kind FROM drafts") == [("list",)]
    blog_home(site, 5, 4, 3, 2, 1, views=2)
    assert watch.run() == []


def test_a_page_that_begins_or_ceases_to_be_taken_for_a_list_is_no_news(watch, site):
    blog_home(site, 4, 3, 2, 1)
    watch.start(settings='exclude = ["/posts/"]')
    for numbers, is_list in (((1,), False), ((4, 3, 2, 1), True)):
        blog_home(site, *numbers)
        assert (watch.run(), watch.project.sql("SELECT kind = 'list' FROM pages")) == ([], [(is_list,)])


def with_side_text(site, path, main, side):
    main, side = ("".join(f"<p>{line}</p>" for line in lines) for lines in (main, side))
    body = f"<article><p>{STORY}</p>{main}<p>{STORY[::-1] * 2}</p></article>"
    site.page(path, f"<title>Otters</title>{body}<footer>{side}</footer>")


def test_words_that_only_enter_or_leave_the_main_text_are_no_edit_and_in_no_diff(watch, site):
    line = "Written by the river keeper."
    with_side_text(site, "/", ["Two were seen."], [line])
    watch.start()
    for main, side in (([line, "Otters"], []), ([], [line])):
        with_side_text(site, "/", [*main, "Two were seen."], side)
        assert (watch.run(), watch.verdicts) == ([], {"/": "side_text"})
    with_side_text(site, "/", [line, "Otters", "Six were seen."], [])
    assert (watch.run(), watch.diff) == ([("changed", "/")], ["-Two were seen.", "+Six were seen."])


def test_a_line_that_the_side_text_has_all_along_is_an_edit(watch, site):
    prices = ["It costs 12.", "It costs 15."]
    with_side_text(site, "/", prices[:1], prices)
    watch.start()
    with_side_text(site, "/", prices[1:], prices)
    assert (watch.run(), watch.diff) == ([("changed", "/")], ["-It costs 12.", "+It costs 15."])


def test_a_page_that_moves_as_its_side_text_becomes_main_is_not_edited(watch, site):
    watch.home("/a")
    with_side_text(site, "/a", [], ["Written by the river keeper."])
    watch.start()
    watch.home("/b")
    del site.routes["/a"]
    with_side_text(site, "/b", ["Written by the river keeper."], [])
    assert (watch.run(), watch.verdicts["/b"]) == ([], "moved")


def dated_feed(site, *days):
    """Each post links to the one before it."""
    items = "".join(
        f"<item><title>Day {n}</title><link>{site.url(f'/{n}')}</link><pubDate>{n} Mar 2020 08:00 GMT</pubDate></item>"
        for n in days
    )
    site.file("/", f'<rss version="2.0"><channel><title>News</title>{items}</channel></rss>', "application/rss+xml")
    for n in days:
        site.about(f"/{n}", f"matter{n}", f"/{n - 2}")


@pytest.mark.parametrize(
    ("before", "after", "told"),
    [
        ((18, 16, 14), (18, 12, 10), []),
        ((18, 16, 14), (20, 14, 12), ["/20"]),
        ((18, 16, 14), (12, 10, 8), []),
        ((18, 16, 14), (18, 15, 14), ["/15"]),
        ((18, 16, 14), (18, 16, 14, 12), ["/12"]),
        ((14, 16, 18), (16, 18, 20), ["/20"]),
    ],
    ids=["deleted", "deleted and published", "all deleted", "backdated", "backdated to the tail", "newest last"],
)
def test_an_old_entry_that_slides_back_into_a_feed_is_not_new(watch, site, before, after, told):
    dated_feed(site, *before)
    watch.start('query = "site:a"', 'follow = "entries"\nrevisit = "new"')
    dated_feed(site, *after)
    assert watch.run() == [("new", path) for path in told]
    assert watch.project.finds(f"matter{after[-1]}") == [f"/{after[-1]}"]


@pytest.mark.parametrize(
    ("settings", "verdict"), [('exclude = ["/h2"]', "rules"), ("depth = 1", "rules"), ("", "news")]
)
def test_pages_behind_one_that_a_rule_leaves_out_are_no_news(watch, site, settings, verdict):
    watch.home("/h1")
    for n in range(1, 5):
        site.about(f"/h{n}", f"matter{n}", *[f"/h{n + 1}"] * (n < 4))
    watch.start()
    watch.configure(settings=settings)
    if not settings:
        site.status("/h2", 404)
    watch.run()
    assert watch.verdicts == dict.fromkeys(["/h2", "/h3", "/h4"], verdict)


def test_a_feeds_entry_is_sent_though_it_looks_like_a_list(watch, site):
    dated_feed(site, 4, 2)
    watch.start(settings='follow = "entries"')
    dated_feed(site, 6, 4, 2)
    links = "".join(
        f'<li><a href="/2020/0{n}/story">What the otters did in week {n}</a> 2020-0{n}-01' for n in range(1, 7)
    )
    site.page("/6", f"<title>Links of the half-year</title><ul>{links}</ul>")
    assert watch.run() == [("new", "/6")]
    assert watch.project.sql("SELECT kind FROM pages WHERE url LIKE '%/6'") == [("list",)]


def test_an_entry_that_its_feed_drops_is_asked_for_though_its_neighbour_links_to_it(watch, site):
    days = list(range(2, 22, 2))
    dated_feed(site, *days)
    watch.start(settings='follow = "entries"\nrevisit = "new"')
    days.remove(18)
    dated_feed(site, *days)
    del site.routes["/18"]
    assert watch.run() == [("removed", "/18")]
