from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from siteseek.crawldb.lock import job_lock
from siteseek.jobs.schedule import due_times
from siteseek.timetable import parse_timetable

BERLIN = ZoneInfo("Europe/Berlin")


def runs_after(text, start, count):
    moments = [datetime.fromisoformat(start)]
    for _ in range(count):
        moments.append(parse_timetable(text).next_after(moments[-1], BERLIN))
    return [f"{moment.astimezone(BERLIN):%d %H:%M%z}" for moment in moments[1:]]


def test_an_hour_that_the_clocks_skip_still_runs():
    assert runs_after("30 2 * * *", "2025-03-29T12:00Z", 2) == ["30 03:00+0200", "31 02:30+0200"]


def test_an_hour_that_the_clocks_repeat_runs_once():
    assert runs_after("30 2 * * *", "2025-10-25T12:00Z", 2) == ["26 02:30+0200", "27 02:30+0100"]
    assert runs_after("30 2 * * *", "2025-10-26T01:10Z", 1) == ["27 02:30+0100"]


def test_an_interval_is_real_time():
    assert runs_after("every 2 hours", "2025-10-25T23:00Z", 2) == ["26 02:00+0100", "26 04:00+0100"]


@pytest.mark.parametrize(("text", "seconds"), [("90s", 90), ("30 min", 1800), ("1.5H", 5400), ("every day", 86400)])
def test_an_interval_may_be_typed_loosely(text, seconds):
    assert parse_timetable(text).interval == timedelta(seconds=seconds)


@pytest.mark.parametrize("text", ["0m", "6", "soon", "* * *", "0 0 30 2 *", "500ms"])
def test_what_is_no_schedule_is_refused(text):
    with pytest.raises(ValueError, match="no schedule"):
        parse_timetable(text)


@pytest.fixture
def two_sites(site, new_site, project):
    news = new_site()
    site.about("/", "heron")
    news.about("/", "otter")
    project.configure(f"""
        time_zone = "Asia/Shanghai"
        crawl = {{ delay_seconds = 0, retries = 0 }}
        sites.manual = {{ seeds = ["{site.url()}"], schedule = "30 3 1 1 *" }}
        sites.news = {{ seeds = ["{news.url()}"], schedule = "1h" }}""")
    return site, news


def test_due_runs_what_is_due_and_makes_up_missed_runs_once(two_sites, project):
    assert project.json("run", "--due")["name"] == "manual, news"
    assert f"{due_times(project.load())['manual']:%m-%d %H:%M}" == "12-31 19:30"
    project.sql("UPDATE sites SET last_run_id = 0 WHERE name = 'news'")
    project.sql(
        "INSERT INTO runs (id, name, command, state, started_at, updated_at) VALUES (0, '', 'run', 'done', ?1, ?1)",
        f"{datetime.now(UTC) - timedelta(days=9):%FT%TZ}",
    )
    assert project.json("run", "--due")["name"] == "news"
    assert project.cli("run", "--due").stdout == ""
    assert [len(site.requested) for site in two_sites] == [1, 2]


def test_due_is_silent_while_a_job_runs(two_sites, project):
    project.db.touch()
    with job_lock(project.db):
        assert project.json("run", "--due") == {"state": "not_due"}


def test_a_killed_run_is_due_at_once(two_sites, project):
    project.run()
    project.sql("UPDATE runs SET state = 'running', finished_at = NULL")
    assert max(due_times(project.load()).values()) < datetime.now(UTC)


def test_a_failed_run_does_not_stop_the_next_and_sigterm_ends_it(site, project, eventually):
    site.about("/", "heron")
    site.answer_everything_with(503)
    project.configure("[crawl]\nretries = 0")
    job = project.start("schedule", site.url(), "--every", "1s", "--delay", 0)
    eventually(lambda: len(site.log) >= 2)
    site.answer_everything_with(None)
    eventually(lambda: ("done",) in project.sql("SELECT state FROM runs"))
    job.terminate()
    output, errors = job.communicate()
    assert (job.returncode, "503" in errors, "1 new" in output) == (0, True, True)
    overlaps = "SELECT * FROM runs a JOIN runs b ON b.id = a.id + 1 WHERE b.started_at < a.finished_at"
    assert project.sql(overlaps) == []
    assert project.sql("SELECT DISTINCT name FROM runs") == [(site.host,)]


def test_no_schedule_is_a_usage_error(site, project):
    assert "No site has a schedule" in project.cli("schedule", site.url(), status=2).stderr
