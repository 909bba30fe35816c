"""A pass reads only what is due, and still leaves every path as a walk from the seeds would find it."""

import random
import re
import sqlite3
from collections import deque
from contextlib import suppress

import pytest

from fake_site import Answer
from histories import WORDS, StopsAfter, answers
from portal import pass_days
from siteseek import SiteseekError

DATED = '<meta property="article:published_time" content="2020-03-05T09:30:00Z">'
SIZE = 14


def edit(sites, rng):
    site, target = rng.choice(sites), f"/{rng.randrange(SIZE)}"
    links = [rng.choice([site] * 4 + sites).url(f"/{rng.randrange(1, SIZE)}") for _ in range(rng.randrange(1, 4))]
    kind = rng.choice(["page"] * 9 + ["gone", "moved", "robots", "sitemap"]) if target != "/0" else "page"
    if kind == "gone":
        site.status(target, 404)
    elif kind == "moved":  # only onwards, since the URL that a loop is blamed on depends on where it is entered
        site.redirect(target, f"/{rng.randint(int(target[1:]) + 1, SIZE)}")
    elif kind == "robots":
        site.robots(f"User-agent: *\nDisallow: {target}$")
    elif kind == "sitemap":
        listed = "".join(f"<url><loc>{url}</loc></url>" for url in links if url.startswith(site.origin))
        site.file("/sitemap.xml", f"<urlset>{listed}</urlset>", "application/xml")
    else:
        anchors = " ".join(
            f'<a href="{url}"{rng.choice([""] * 7 + [" rel=nofollow"])}>{rng.choice(WORDS)}</a>' for url in links
        )
        site.page(target, f"<title>{rng.choice(WORDS)}</title><p>{' '.join(rng.choices(WORDS, k=6))} {anchors}</p>")


def is_wanted(url, depth, settings):
    is_excluded = any(re.search(pattern, url) for pattern in settings["exclude"])
    return depth + url.endswith(".xml") <= settings["depth"] and not is_excluded


def walk(project, sites, settings):
    """The slow twin: each URL's depth, by a breadth-first walk over the stored links."""
    links = project.sql("SELECT from_url, to_url, kind FROM page_links WHERE kind != 'nofollow'")
    roots = [site.url(target) for site in sites for target in ("/0", "/robots.txt")]
    depths, waiting = dict.fromkeys(roots, 0), deque(roots)
    while waiting:
        source = waiting.popleft()
        if not is_wanted(source, depths[source], settings):
            continue
        for target, kind in (link[1:] for link in links if link[0] == source):
            depth = depths[source] + (kind != "redirect")
            if depth < depths.get(target, 1000):
                depths[target] = depth
                waiting.append(target)
    return depths


@pytest.mark.parametrize("revisit", ["new", "adaptive", "always"])
@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("hosts", [1, 2])
def test_any_history_leaves_the_paths_of_a_walk_and_ends_as_a_fresh_crawl(new_site, new_project, hosts, seed, revisit):
    rng, worn, fresh = random.Random(f"{hosts} {seed} {revisit}"), new_project(), new_project()
    sites = [new_site() for _ in range(hosts)]
    seeds, settings = [site.url("/0") for site in sites], {"revisit": revisit, "retries": 0, "depth": 30, "exclude": ()}
    for site in sites:
        site.about("/0", "harbour", "/1", "/2", "/3")
    for _ in range(40 * hosts):
        edit(sites, rng)
    worn.run(*seeds, **settings)
    for _ in range(10):
        for _ in range(rng.randrange(6 * hosts)):
            edit(sites, rng)
        for _ in range(rng.randrange(5)):  # some waits end, and others go on
            worn.sql(
                "UPDATE urls SET revisit_at = '2001' WHERE revisit_at > '' AND url LIKE ?", f"%/{rng.randrange(SIZE)}"
            )
        trouble = rng.choice(["none"] * 5 + ["depth", "exclude", "flaky", "outage", "stop", "cap", "alone", "alone"])
        site, more = rng.choice(sites), {}
        routes = dict(site.routes)
        site.log.clear()
        if trouble == "depth":
            settings["depth"] = rng.choice([2, 3, 30])
        elif trouble == "exclude":
            settings["exclude"] = (f"/{rng.randrange(1, SIZE)}$",)
        elif trouble == "flaky":
            site.routes |= {f"/{rng.randrange(SIZE)}": Answer(status=503) for _ in range(3)}
        elif trouble == "outage":
            site.answer_everything_with(503)
        elif trouble == "stop":
            more["control"] = StopsAfter(site, rng.randint(2, 5))
        elif trouble == "cap":
            more["max_pages"] = rng.randint(1, 5)
        elif trouble == "alone":
            more["sites"] = [site.host]
        with suppress(SiteseekError):
            worn.run(**settings, **more)
        site.answer_everything_with(None)
        site.routes = routes
        if not more:
            depths = walk(worn, sites, settings)
            assert dict(worn.sql("SELECT url, depth FROM urls WHERE reach != 'lost'")) == depths
            linked = {url for url, depth in depths.items() if is_wanted(url, depth, settings)}
            assert {url for (url,) in worn.sql("SELECT url FROM urls WHERE body_id AND state != 'kept'")} <= linked
    for _ in range(2):  # the first may only finish a pass that was cut short
        pass_days(worn, 31)
        worn.run(**settings)
    fresh.run(*seeds, **settings)
    assert answers(worn) == answers(fresh)


@pytest.mark.parametrize("is_listed", [True, False], ids=["listed", "kept"])
def test_a_run_does_no_more_work_beside_a_larger_archive(new_site, new_project, monkeypatch, is_listed):
    """Work is counted in SQLite's own instructions, so a scan in any stage shows. It takes three or more for a row."""
    monkeypatch.setattr("siteseek.parser.template.SAMPLE_PAGES", 20)
    steps, connect = [], sqlite3.connect

    def counting(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.set_progress_handler(lambda: steps.append(None), 1)
        return connection

    def work_of_two_new_articles(count):
        site, project = new_site(), new_project()
        for number in range(count + 2):
            links = ["/about"] if number < count else []  # a new link has up to 5,000 others to its page read again
            site.page(f"/{number}", f"{DATED}<title>Notice {number}</title><p>Otter {number}.</p>", *links)
        site.about("/about", "office")
        site.about("/", "harbour", "/about")
        for listed in [range(count)] + [[0]] * (not is_listed):
            urls = "".join(f"<url><loc>{site.url(f'/{number}')}</loc></url>" for number in listed)
            site.file("/sitemap.xml", f"<urlset>{urls}</urlset>", "application/xml")
            project.run(site.url(), revisit="new", force=True)
        project.sql("UPDATE urls SET fetched_at = strftime('%Y-%m-%dT%H:%M:%SZ', fetched_at, -id || ' seconds')")
        site.about("/", "harbour", "/about", f"/{count}", f"/{count + 1}")
        steps.clear()
        with monkeypatch.context() as patch:
            patch.setattr(sqlite3, "connect", counting)
            summary = project.run(revisit="new")
        assert (summary.new, summary.indexed) == (2, count + 4)
        return len(steps)

    small, large = map(work_of_two_new_articles, (30, 330))
    assert large - small < 2.5 * 300


@pytest.mark.usefixtures("no_spot_checks")
def test_robots_txt_is_obeyed_on_a_host_where_nothing_is_due(new_site, project):
    site, other = new_site(), new_site()
    site.page(
        "/", f'<title>Home</title><p>Read <a href="{other.url("/a")}">what the council decided about the quay</a>.'
    )
    other.page("/a", f"{DATED}<title>The quay</title><p>An otter.</p>")
    for rules, found in [("", ["/a"]), ("", ["/a"]), ("Disallow: /a", []), ("Disallow: /a", []), ("", ["/a"])]:
        other.robots(f"User-agent: *\n{rules}")
        project.run(site.url(), scope=[site.url(), other.url()], revisit="new")
        assert project.finds("otter") == found
    assert other.requested == ["/a", "/a"]


def test_a_long_chain_of_redirects_is_not_followed_further_by_each_run(site, project):
    site.about("/", "harbour", "/0")
    for number in range(5):
        site.redirect(f"/{number}", f"/{number + 1}")
    site.about("/5", "otter")
    for _ in range(3):
        project.run(site.url(), max_redirects=3)
        assert project.finds("otter") == []


def test_a_seed_that_redirects_elsewhere_takes_its_scope_along(new_site, project):
    site, new = new_site(), new_site()
    site.about("/v1/", "harbour", "/v1/a")
    site.about("/v1/a", "otter")
    new.about("/v2/", "harbour", "/v2/a", site.url("/v1/a"))
    new.about("/v2/a", "otter")
    site.file("/sitemap.xml", f"<urlset><url><loc>{site.url('/v1/a')}</loc></url></urlset>", "application/xml")
    for landing, found in [(site.url("/v1/"), "/v1/a")] * 2 + [(new.url("/v2/"), "/v2/a")] * 2:
        site.redirect("/docs/latest", landing, 302)
        project.run(site.url("/docs/latest"))
        assert project.finds("otter") == [found]
