import random
import time
from contextlib import suppress

import pytest

from fake_site import Answer
from histories import WORDS, StopsAfter, answers
from portal import pass_days
from siteseek import SiteseekError


def counts(summary):
    return summary.new, summary.changed, summary.unchanged, summary.removed, summary.failed


def grove(site, count):
    site.about("/", "harbour", *(f"/{n}" for n in range(count)))
    for n in range(count):
        site.about(f"/{n}", f"leaf {n}")


@pytest.fixture
def crawled(site, project):
    site.about("/", "harbour", "/a")
    site.about("/a", "otter", "/behind")
    site.about("/behind", "marten")
    assert counts(project.run(site.url())) == (3, 0, 0, 0, 0)
    site.log.clear()


@pytest.mark.usefixtures("crawled")
class TestASecondRun:
    def test_asks_only_whether_pages_changed(self, site, project):
        assert counts(project.run()) == (0, 0, 3, 0, 0)
        assert [request.status for request in site.log[1:]] == [304] * 3

    def test_counts_a_change_of_text_and_keeps_the_old_one(self, site, project):
        site.about("/a", "narwhal", "/behind")
        site.routes["/behind"].body += b"<!-- built today -->"
        site.routes["/behind"].headers[1] = ("ETag", '"new"')
        assert counts(project.run()) == (0, 1, 2, 0, 0)
        assert (project.finds("otter"), project.finds("narwhal")) == ([], ["/a"])
        assert project.sql("SELECT old_title FROM changes WHERE change = 'changed'") == [("On otter",)]

    @pytest.mark.parametrize("status", [403, 429, 500, 503, 200, 204, 302])
    def test_keeps_a_page_in_passing_trouble_and_what_is_behind_it(self, site, project, status):
        site.status("/a", status, ("Location", "/"))
        assert counts(project.run()) == ((0, 0, 3, 0, 0) if status == 302 else (0, 0, 2, 0, 1))
        assert (project.finds("otter"), project.finds("marten")) == (["/a"], ["/behind"])

    @pytest.mark.parametrize("status", [404, 410, 301, 308])
    def test_removes_a_page_that_is_gone_and_what_only_it_led_to(self, site, project, status):
        answer = site.routes["/a"]
        site.status("/a", status, ("Location", "/"))
        assert counts(project.run()) == (0, 0, 1, 2, status > 400)
        assert project.row(site.url("/behind"))["state"] == "unreached"
        site.routes["/a"] = answer
        assert counts(project.run()) == (2, 0, 1, 0, 0)

    def test_removes_nothing_in_an_outage(self, site, project):
        site.answer_everything_with(503)
        with pytest.raises(SiteseekError, match="503"):
            project.run()
        site.close()
        with pytest.raises(SiteseekError, match="connection refused"):
            project.run()
        assert project.finds("known") == ["/", "/a", "/behind"]

    def test_removes_nothing_by_absence_when_capped(self, site, project):
        site.about("/", "harbour", "/x", "/y")
        summary = project.run(max_pages=2)
        assert (summary.state, summary.removed, len(site.requested)) == ("capped", 0, 2)

    def test_removes_nothing_by_absence_when_out_of_time(self, site, project):
        site.routes["/a"].delay = 5
        summary = project.run(max_minutes=0.005)
        assert (summary.state, summary.removed) == ("capped", 0)


@pytest.mark.parametrize("fate", ["deleted", "parked", "unlinked", "banned"])
def test_a_mass_loss_is_held_until_it_is_forced(site, project, fate):
    grove(site, 30)
    project.run(site.url())
    for n in range(30):
        if fate == "deleted":
            site.status(f"/{n}", 404)
        elif fate == "parked":
            site.about(f"/{n}", "domain for sale")
    if fate == "unlinked":
        site.about("/", "harbour")
    if fate == "banned":
        site.robots("User-agent: *\nDisallow: /\nAllow: /$")
    for _ in range(2):
        summary = project.run()
        assert (summary.held, len(project.finds("leaf"))) == (30, 30)
        assert "--force" in summary.warnings[0]
    assert (project.run(force=True).held, project.finds("leaf")) == (0, [])


def test_a_site_that_recovers_from_a_mass_loss_has_no_changes(site, project):
    grove(site, 30)
    project.run(site.url())
    site.about("/", "harbour", *(f"/{n}" for n in range(30)))
    site.routes |= {f"/{n}": Answer(status=404) for n in range(30)}
    project.run()
    grove(site, 30)
    assert counts(project.run()) == (0, 0, 31, 0, 0)


def test_stopping_a_run_does_not_let_a_mass_loss_in(site, project):
    grove(site, 60)
    project.run(site.url())
    site.routes |= {f"/{n}": Answer(status=404) for n in range(60)}
    site.log.clear()
    assert project.run(control=StopsAfter(site, 8), delay_seconds=(0.05, 0.05)).removed == 0
    assert project.run().held == 60


def test_a_hold_is_told_and_outlasts_an_outage(site, project):
    grove(site, 20)
    project.run(site.url())
    for status in (404, 503):
        site.answer_everything_with(status)
        with pytest.raises(SiteseekError, match="--force"):
            project.run()
    assert project.sql("SELECT count(*) FROM pages") == [(21,)]


def test_twenty_pages_may_go_at_once(site, project):
    grove(site, 20)
    project.run(site.url())
    site.about("/", "harbour")
    assert project.run().removed == 20


def test_adaptive_revisits_come_sooner_for_pages_that_change(site, project):
    site.about("/", "harbour", "/busy", "/still")
    site.about("/behind", "marten")
    for edition in range(4):
        site.about("/busy", f"edition{edition}")
        site.page("/still", f"<title>Otter</title><p>A sleek swimmer.<p>Views: {edition}", "/behind")
        project.run(site.url(), revisit="adaptive")
        pass_days(project, 1 if edition < 3 else 0)
    site.log.clear()
    assert counts(project.run(revisit="adaptive")) == (0, 0, 1, 0, 0)
    assert site.requested == ["/"]
    hours = {target: project.row(site.url(target))["revisit_seconds"] / 3600 for target in ("/busy", "/still")}
    assert hours == {"/busy": 1, "/still": 8}


def test_the_file_stops_growing_when_the_site_does(site, project):
    project.configure("keep_days = 0")
    sizes = []
    for edition in range(4):
        site.about("/", f"edition{edition}", f"/logo.png?build={edition}")
        project.run(site.url())
        sizes.append(
            [project.sql(f"SELECT count(*) FROM {t}") for t in ("fetches", "bodies", "changes", "log", "urls")]
        )
    assert sizes[1:] == [sizes[0]] * 3
    assert project.finds("edition3") == ["/"]


def edit_at_random(site, rng, size):
    target, links = f"/{rng.randrange(size)}", [f"/{rng.randrange(size)}" for _ in range(rng.randrange(1, 5))]
    kind = rng.choice(["page"] * 6 + ["gone", "moved", "noindex", "robots"]) if target != "/0" else "page"
    if kind == "gone":
        site.status(target, 404)
    elif kind == "moved":
        site.redirect(target, links[0] + "/" * (links[0] == target))
    elif kind == "robots":
        site.robots(f"User-agent: *\nDisallow: {target}$")
    else:
        anchors = " ".join(f'<a href="{link}">{rng.choice(WORDS)}</a>' for link in links)
        footer = "<p>Printed on walrus paper.</p>" * (rng.random() < 0.6)
        text = f"<title>{rng.choice(WORDS)}</title><p>{' '.join(rng.choices(WORDS, k=6))} {anchors}</p>{footer}"
        site.page(target, '<meta name="robots" content="noindex">' * (kind == "noindex") + text)


def run_badly(site, project, rng, size):
    trouble, routes = rng.choice(["outage", "flaky", "stop", "kill", "cap", "none"]), dict(site.routes)
    site.log.clear()
    if trouble == "outage":
        site.answer_everything_with(503)
    if trouble == "flaky":
        site.routes |= {f"/{rng.randrange(size)}": Answer(status=rng.choice([403, 500])) for _ in range(5)}
    requests = rng.randrange(2, 15)
    if trouble == "kill":
        job = project.start("run", site.url("/0"), "--delay", 0.02)
        while job.poll() is None and len(site.log) < requests:
            time.sleep(0.005)
        job.kill()
        job.wait()
    else:
        control = StopsAfter(site, requests) if trouble == "stop" else None
        with suppress(SiteseekError):
            project.run(site.url("/0"), control=control, max_pages=requests * (trouble == "cap"))
    site.answer_everything_with(None)
    site.routes = routes


@pytest.mark.parametrize("seed", range(5))
def test_any_history_of_edits_outages_and_kills_ends_as_a_fresh_crawl(site, new_project, seed):
    rng, size, worn, fresh = random.Random(seed), 24, new_project(), new_project()
    for _ in range(80):
        edit_at_random(site, rng, size)
    site.about("/0", "harbour", "/1", "/2", "/3")
    for _ in range(6):
        run_badly(site, worn, rng, size)
        for _ in range(rng.randrange(8)):
            edit_at_random(site, rng, size)
    for _ in range(2):  # the first may only finish a pass that was cut short
        worn.run(site.url("/0"))
    site.answer_everything_with(503)
    with pytest.raises(SiteseekError):
        worn.run()
    site.answer_everything_with(None)
    fresh.run(site.url("/0"))
    assert answers(worn) == answers(fresh)
