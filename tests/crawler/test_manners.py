"""Only least waits are asserted: a busy machine can make a gap longer, but hardly shorter."""

import threading
import time
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import pytest

from fake_site import Answer
from siteseek.crawler.fetch.pace import FAILURES_TO_GIVE_UP, MAX_PENALTY, Pace, backoff_seconds, retry_after_seconds
from siteseek.crawler.settings import CrawlSettings
from siteseek.jobs.schedule import due_times

DEFAULTS = CrawlSettings()


def mean_gap(site):
    return (site.log[-1].at - site.log[0].at) / (len(site.log) - 1)


def star(site, count):
    site.about("/", "hub", *(f"/{n}" for n in range(count)))
    for n in range(count):
        site.about(f"/{n}", f"leaf{n}")


def test_gaps_are_random_within_the_users_range():
    pace, starts = Pace(), [0.0]
    for _ in range(200):
        pace.start(starts[-1], DEFAULTS)
        starts.append(pace.next_start)
    gaps = [later - earlier for earlier, later in pairwise(starts)]
    assert 0.099 < min(gaps) < 0.15 < 0.45 < max(gaps) < 0.501


def test_a_struggling_host_is_given_more_room_until_it_recovers():
    settings, pace, gaps = CrawlSettings(delay_seconds=(0, 0)), Pace(), []
    pace.start(0, settings)
    for _ in range(20):
        pace.slow_down(settings)
        gaps.append(pace.next_start)
    assert gaps == sorted(gaps)
    assert 0 < gaps[0] < gaps[-1] == MAX_PENALTY * settings.backoff_seconds
    for _ in range(15):
        pace.answered(0.1, settings)
    assert pace.next_start < 0.001


def test_replies_that_turn_slow_count_as_strain_but_a_distant_host_does_not():
    settings, near, distant = CrawlSettings(delay_seconds=(0, 0)), Pace(), Pace()
    for pace, seconds in ((near, [0.1, 0.1, 3]), (distant, [3, 3, 3])):
        pace.start(0, settings)
        for one in seconds:
            pace.answered(one, settings)
    assert near.next_start > distant.next_start == 0


def test_backoff_doubles_with_jitter():
    waits = [backoff_seconds(3, DEFAULTS) for _ in range(50)]
    assert len(set(waits)) == 50
    assert 2 <= min(waits) <= max(waits) <= 6


@pytest.mark.parametrize(
    ("value", "seconds"),
    [("120", 120), ("1.5", 1.5), ("Wed, 01 Jan 2020 00:01:00 GMT", 60), ("Tue, 01 Jan 2019 00:00:00 GMT", 0)]
    + [(junk, 0) for junk in ("", "soon", "-5", "nan")],
)
def test_retry_after_is_read_by_the_servers_own_clock(value, seconds):
    assert retry_after_seconds(value, "Wed, 01 Jan 2020 00:00:00 GMT") == seconds


def test_the_delay_holds_whatever_the_concurrency(site, project):
    star(site, 5)
    project.run(site.url(), delay_seconds=(0.1, 0.1), concurrency=8)
    assert mean_gap(site) > 0.09


def test_crawl_delay_holds_with_no_delay_of_ours(site, project):
    star(site, 3)
    site.robots("User-agent: *\nCrawl-delay: 0.2")
    project.run(site.url())
    assert mean_gap(site) > 0.18


def test_two_sites_on_one_host_share_its_pace(site, project):
    for folder in "ab":
        site.about(f"/{folder}/", folder * 3, "1", "2")
    project.configure(f'[sites.a]\nseeds = ["{site.url("/a/")}"]\n[sites.b]\nseeds = ["{site.url("/b/")}"]')
    project.run(delay_seconds=(0.1, 0.1))
    assert len(site.log) == 7
    assert mean_gap(site) > 0.09


def test_retry_after_stops_the_whole_host(site, project):
    star(site, 3)
    site.routes["/0"] = [Answer(status=429, headers=[("Retry-After", "1")]), site.routes["/0"]]
    assert project.run(site.url(), concurrency=1).failed == 0
    refused, following = site.log[2:4]
    assert following.at - refused.at > 0.95


def test_a_host_that_asks_for_a_day_is_left_alone_and_its_pages_kept(site, project):
    star(site, 5)
    project.run(site.url())
    site.status("/0", 503, ("Retry-After", "86400"))
    site.log.clear()
    summary = project.run(concurrency=1)
    assert site.requested == ["/", "/0"]
    assert summary.indexed == 6
    assert "max_wait_seconds" in summary.warnings[0]
    project.configure('[crawl]\nschedule = "1s"')
    assert due_times(project.load())[site.host] > datetime.now(UTC) + timedelta(hours=23)
    project.run(concurrency=1)
    assert site.requested[2:] == ["/", "/1", "/2", "/3", "/4", "/0"]


def test_a_dead_corner_of_a_site_does_not_hide_the_rest_for_ever(site, project):
    star(site, FAILURES_TO_GIVE_UP + 5)
    for n in range(FAILURES_TO_GIVE_UP + 2):
        site.status(f"/{n}", 503)
    quick = {"concurrency": 1, "backoff_seconds": 0.001}
    assert project.run(site.url(), **quick).indexed == 1
    assert project.run(**quick).indexed == 4


def test_concurrency_is_capped_for_each_host(site, project):
    star(site, 12)
    inside, most, lock = [0], [0], threading.Lock()

    def slowly(handler):
        with lock:
            inside[0] += 1
            most[0] = max(most[0], inside[0])
        time.sleep(0.1)
        with lock:
            inside[0] -= 1
        handler.wfile.write(b"HTTP/1.1 404 Not Found\r\nConnection: close\r\n\r\n")

    site.routes |= {f"/{n}": slowly for n in range(12)}
    project.run(site.url(), concurrency=3)
    assert 2 <= most[0] <= 3


def test_a_stuck_host_stalls_no_other(site, new_site, project):
    stuck, finished_first = new_site(), []
    for n in range(10):
        site.about(f"/{n}", f"step{n}", f"/{n + 1}")

    def once_the_other_is_done(handler):
        deadline = time.monotonic() + 30
        while "/10" not in site.requested and time.monotonic() < deadline:
            time.sleep(0.01)
        finished_first.append("/10" in site.requested)
        handler.wfile.write(b"HTTP/1.1 410 Gone\r\nConnection: close\r\n\r\n")

    stuck.routes["/"] = once_the_other_is_done
    project.run(stuck.url(), site.url("/0"))
    assert finished_first == [True]


def test_every_attempt_has_a_row_and_every_request_our_name(site, project):
    site.routes["/"] = [Answer(status=502), Answer(status=500), site.about("/", "heron")]
    project.run(site.url(), user_agent="teabot/2 (+https://example.com/bot)", sitemaps=False)
    assert project.sql("SELECT status FROM fetches ORDER BY id") == [(404,), (502,), (500,), (200,)]
    assert {request.headers["user-agent"] for request in site.log} == {"teabot/2 (+https://example.com/bot)"}


@pytest.mark.parametrize(
    ("head", "header", "indexed", "followed"),
    [
        ('<meta name="robots" content="none">', "", False, False),
        ('<meta name="SiteSeek" content="nofollow">', "", True, False),
        ('<meta name="googlebot" content="noindex">', "", True, True),
        ('<meta name="robots" content="max-image-preview:none, max-snippet:-1">', "", True, True),
        ("", "otherbot: noindex, nofollow", True, True),
        ("", "otherbot: nofollow, siteseek: noindex", False, True),
        ("", "unavailable_after: 25 Jun 2090 15:00:00 PST, nofollow", True, False),
    ],
)
def test_directives_meant_for_us_are_obeyed(site, project, head, header, indexed, followed):
    site.page("/", f"{head}<p>A heron.</p>", "/next", headers=[("X-Robots-Tag", header)])
    project.run(site.url())
    assert (bool(project.finds("heron")), "/next" in site.requested) == (indexed, followed)


def test_a_nofollow_link_is_followed_only_if_another_link_leads_there(site, project):
    site.page("/", '<a rel="ugc NoFollow" href="/a">a</a> <a rel="nofollow" href="/b">b</a>', "/b")
    project.run(site.url())
    assert site.requested == ["/", "/b"]
    assert project.row(site.url("/a"))["reason"] == "nofollow"


def test_noindex_is_noticed_on_a_page_that_did_not_change(site, project):
    answer = site.about("/", "heron")
    project.run(site.url())
    answer.headers.append(("X-Robots-Tag", "noindex"))
    assert project.run().removed == 1
    answer.headers.pop()
    assert project.run().new == 1
