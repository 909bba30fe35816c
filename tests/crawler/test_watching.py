import random

import pytest

from portal import pass_days
from siteseek import SiteseekError
from siteseek.inspection.why import why


def articles(project):
    return {url[url.index("/news") :] for (url,) in project.sql("SELECT url FROM pages WHERE kind = 'article'")}


def test_an_article_outlives_its_list_until_it_is_gone(site, project, portal):
    oldest = portal.publish()
    portal.publish(count=14)
    project.run(site.url())
    portal.publish(count=30)
    summary = project.run()
    assert (summary.new, summary.changed, summary.removed, summary.held) == (15, 0, 0, 0)
    assert why(project.load(), site.url(oldest))["state"] == "kept"

    site.log.clear()
    portal.withdraw(oldest)
    assert (project.run().removed, oldest in site.requested) == (0, False)
    pass_days(project, 1)
    summary = project.run()
    assert (summary.removed, summary.failed) == (1, 0)


@pytest.mark.parametrize(("settings", "left"), [({"unlinked": "remove"}, 15), ({"exclude": ("/1001",)}, 19), ({}, 20)])
def test_settings_drop_pages_that_were_kept(site, project, portal, settings, left):
    portal.publish(count=15)
    project.run(site.url())
    portal.publish(count=5)
    project.run()
    project.run(**settings)
    assert len(articles(project)) == left


@pytest.mark.parametrize(("unlinked", "found"), [("auto", []), ("keep", ["/old"])])
def test_an_undated_page_is_kept_only_on_request(site, project, unlinked, found):
    site.about("/", "harbour", "/old")
    site.about("/old", "otter")
    project.run(site.url())
    site.about("/", "harbour")
    project.run(unlinked=unlinked)
    assert project.finds("otter") == found


def test_an_article_that_rolls_past_the_depth_is_kept(site, project, portal):
    portal.publish(count=5)
    project.run(site.url(), depth=2)
    portal.publish(count=5)
    for _ in range(2):
        assert project.run(depth=2).removed == 0
    assert len(articles(project)) == 10


def test_lists_are_paged_only_while_they_have_new_articles(site, project, portal):
    portal.list_pages = 6
    portal.publish(count=30)
    project.run(site.url(), revisit="new")
    portal.publish(count=7)
    site.log.clear()
    assert project.run(revisit="new").new == 7
    lists = [target for target in site.requested if "/10" not in target]
    assert lists == ["/", "/news/", "/news/list_2.html", "/news/list_3.html"]


@pytest.mark.usefixtures("no_spot_checks")
def test_a_later_lastmod_calls_for_a_page(site, project):
    def sitemap(day):
        urls = f"<url><loc>{site.url('/a')}</loc><lastmod>2020-01-0{day}</lastmod></url>"
        urls += f"<url><loc>{site.url('/b')}</loc><lastmod>2020-01-01</lastmod></url>"
        site.file("/sitemap.xml", f"<urlset>{urls}</urlset>", "application/xml")

    for target in ("/", "/a", "/b"):
        site.about(target, "harbour")
    sitemap(1)
    project.run(site.url(), revisit="new")
    pass_days(project, 20)
    sitemap(2)
    site.about("/a", "otter")
    site.log.clear()
    project.run(revisit="new")
    assert (sorted(site.requested), project.finds("otter")) == (["/", "/a", "/sitemap.xml"], ["/a"])


def old_sitemap(site, *targets):
    urls = "".join(f"<url><loc>{site.url(one)}</loc><lastmod>2020-01-01</lastmod></url>" for one in targets)
    site.file("/sitemap.xml", f"<urlset>{urls}</urlset>", "application/xml")


@pytest.fixture
def listed(site, project, no_spot_checks):
    """/a and /b are in a sitemap, and /a links to /b. Neither is due."""
    site.about("/", "harbour")
    site.about("/a", "heron", "/b")
    site.about("/b", "otter")
    old_sitemap(site, "/a", "/b")
    project.run(site.url(), revisit="new")
    site.log.clear()


def test_a_sitemap_that_was_missing_once_is_read_again(site, project, listed):
    del site.routes["/sitemap.xml"]
    project.run(revisit="new")
    site.about("/c", "badger")
    old_sitemap(site, "/a", "/b", "/c")
    project.run(revisit="new")
    assert (project.finds("otter"), project.finds("badger")) == (["/b"], ["/c"])


@pytest.mark.parametrize("how", ["deleted", "moved"])
def test_a_page_goes_and_returns_with_its_line_in_the_sitemap(site, project, listed, how):
    site.status("/b", 404) if how == "deleted" else site.redirect("/b", "/a")
    old_sitemap(site, "/a")
    project.run(revisit="new")
    assert (project.finds("otter"), "/a" in site.requested) == ([], False)
    site.about("/b", "otter")
    old_sitemap(site, "/a", "/b")
    project.run(revisit="new")
    assert project.finds("otter") == ["/b"]


def test_a_page_that_was_linked_too_early_is_fetched_at_its_next_link(site, project, no_spot_checks):
    site.about("/", "harbour", "/a")
    site.about("/a", "heron", "/b")
    project.run(site.url(), revisit="new")
    site.about("/b", "otter")
    site.about("/", "harbour", "/a", "/b")
    project.run(revisit="new")
    assert project.finds("otter") == ["/b"]


def test_an_outage_makes_no_waiting_page_due(site, project, listed):
    site.status("/robots.txt", 503)
    with pytest.raises(SiteseekError):
        project.run(revisit="new", exclude=("/nothing",), retries=0)
    site.robots("")
    project.run(revisit="new", exclude=("/nothing",))
    assert {"/a", "/b"}.isdisjoint(site.requested)


def test_a_hold_that_the_settings_cause_names_them(site, project):
    site.about("/", "harbour", *(f"/post/{n}" for n in range(25)))
    for n in range(25):
        site.about(f"/post/{n}", f"matter{n}")
    project.run(site.url())
    (warning,) = project.run(exclude=("/post/",)).warnings
    assert warning.startswith("The scope, include or exclude now leaves out 25 pages")
    assert "exclude" in why(project.load(), site.url("/post/1"))["explanation"]


@pytest.mark.usefixtures("no_spot_checks")
def test_a_recent_article_is_asked_for_again_a_few_times(site, project, portal):
    target = portal.publish()
    project.run(site.url(), revisit="new")
    for _ in range(12):
        pass_days(project, 2)
        project.run(revisit="new")
    assert 3 <= site.requested.count(target) <= 6


def test_an_articles_pages_are_one_hit(site, project):
    pager = '<div><a href="/1.html">1</a> <a href="/1_2.html">2</a></div>'
    for target, word in [("/1.html", "otters"), ("/1_2.html", "herons")]:
        site.page(target, f"<title>Wildlife</title><h1>Wildlife</h1><p>The bay has many {word} in it.</p>{pager}")
    project.run(site.url("/1.html"))
    assert project.finds("otters herons") == ["/1.html"]
    assert why(project.load(), site.url("/1_2.html"))["reason"] == "joined"
    site.page("/1_2.html", f"<title>Wildlife</title><h1>Wildlife</h1><p>The bay has many seals in it.</p>{pager}")
    assert (project.run().changed, project.finds("otters seals")) == (1, ["/1.html"])


def test_a_portal_is_watched_for_a_year(site, project, portal, webhook, eventually):
    rng, awaited, requests = random.Random(1), set(), []
    project.configure(
        f'[crawl]\nrevisit = "new"\ndelay_seconds = 0\n[alerts.otters]\nquery = "otter"\nwebhook = "{webhook.url}"'
    )
    portal.publish(count=15)
    project.run(site.url())
    for step in range(36):
        pass_days(project, 10)
        for _ in range(rng.randint(2, 5)):
            word = rng.choice(["otter", "weather", "ferry"])
            target = portal.publish(word)
            awaited |= {target} if word == "otter" else set()
        portal.edit(rng.choice([one for one in portal.live if one not in awaited]), "correction")
        webhook.status = rng.choice([200, 200, 500])
        if step % 7 == 3:
            site.answer_everything_with(503)
            with pytest.raises(SiteseekError):
                project.run()
            site.answer_everything_with(None)
            continue
        site.log.clear()
        if step % 12 == 5:
            job, enough = project.start("run"), rng.randint(2, 6)
            eventually(lambda: len(site.log) >= enough)  # noqa: B023
            job.kill()
            job.wait()
        assert project.run().held == 0
        requests.append(len(site.log))
    webhook.status = 200
    project.run()
    assert articles(project) == set(portal.live)
    assert sorted(webhook.told) == sorted(awaited)
    assert sum(requests[-8:]) / 8 < len(portal.live) / 2  # each is asked for monthly, and runs are ten days apart
