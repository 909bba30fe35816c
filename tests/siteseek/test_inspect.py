import csv
import pickle
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from siteseek.crawldb.connections import reading
from siteseek.crawldb.errors import SiteseekError, UsageError
from siteseek.inspection.broken import broken_links, broken_outside
from siteseek.inspection.changes import list_changes, parse_since
from siteseek.inspection.pages import list_pages
from siteseek.inspection.show import show, stored_body
from siteseek.inspection.sql import query
from siteseek.inspection.status import status
from siteseek.jobs import pipeline
from siteseek.selection import Filter


@pytest.fixture
def shop(site, project):
    site.robots("User-agent: *\nDisallow: /staff")
    site.about("/", "home", "/tea", "/copy", "/gone", "/staff")
    for path in ("/tea", "/copy"):
        site.page(path, "<title>绿茶</title><p>Oolong is in stock.</p>", "/old", headers=[("X-Shop", "open")])
    site.redirect("/old", "/gone")
    project.run(site.url("/"))
    return project


def ask(project, question, *arguments, **options):
    with reading(project.db) as connection:
        answer = question(connection, *arguments, **options)
        return answer if isinstance(answer, dict | tuple) else list(answer)


def test_status_counts_each_site_by_state_and_cause(shop, site):
    shop.configure('[crawl]\nschedule = "6h"')
    report = pickle.loads(pickle.dumps(status(shop.load())))
    (one,) = report["sites"]
    assert (one["name"], one["pages"], report["pages"], report["healthy"]) == (site.host, 3, 3, True)
    assert one["states"] == {"fetched": 3, "gone": 1, "redirect": 1, "skipped": 1}
    assert (one["errors"], one["skipped"]) == ({"http 404": 1}, {"robots": 1})
    assert one["next_run_at"] > one["last_run"]["finished_at"]
    assert 0 < report["index_bytes"] < report["file_bytes"]
    assert "http 404: 1" in shop.cli("status").stdout


def test_status_gives_each_site_its_own_part_of_a_run(shop, site, new_site):
    other = new_site()
    other.about("/", "heron")
    site.about("/tea", "otter", "/old")
    site.status("/copy", 404)
    shop.run(other.url())
    report = status(shop.load())
    runs = {one["name"]: one["last_run"] for one in report["sites"]}
    keys = ("new", "changed", "unchanged", "removed", "indexed")
    assert [runs[site.host][key] for key in keys] == [0, 1, 1, 1, 2]
    assert [runs[other.host][key] for key in (*keys, "failed")] == [1, 0, 0, 0, 1, 0]
    for key in (*keys, "failed", "fetches", "bytes", "queued"):
        assert sum(run[key] for run in runs.values()) == report["last_run"][key], key
    assert shop.cli("status").stdout.count("1 new") == 2  # the job's line, and the other site's


def test_the_health_check_is_silent_until_something_is_wrong(shop, site):
    assert shop.cli("status", "--check").stdout == ""
    shop.sql("UPDATE runs SET started_at = '2020-01-01T00:00:00Z', updated_at = '2020-01-01T00:00:00Z'")
    assert "hours ago" in shop.cli("status", "--check", "--max-age", 26, status=1).stdout
    shop.configure('[crawl]\nschedule = "6h"')
    assert "was due" in status(shop.load())["problems"][0]
    shop.sql("UPDATE runs SET state = 'running', finished_at = NULL")
    assert "killed" in status(shop.load())["problems"][0]
    site.answer_everything_with(503)
    with pytest.raises(SiteseekError):
        shop.run(retries=0)
    assert "failed" in status(shop.load())["problems"][0]


def test_pages_are_filtered(shop, site):
    def paths(**conditions):
        return [row["url"].removeprefix(site.origin) for row in ask(shop, list_pages, Filter(**conditions))]

    assert paths() == paths(site=site.host) == ["/", "/copy", "/tea"]
    assert paths(title="绿") == ["/copy", "/tea"]
    assert [paths(url="TEA"), paths(depth=0), paths(reason="robots")] == [["/tea"], ["/"], ["/staff"]]
    assert paths(state="gone") == paths(status=404) == ["/gone", "/sitemap.xml"]
    with pytest.raises(UsageError, match=f"the sites are {site.host}"):
        paths(site="typo")
    (row,) = csv.DictReader(shop.cli("pages", "--url", "tea", "--csv").stdout.splitlines())
    assert row["title"] == "绿茶"


def test_show_has_all_about_a_url(shop, site):
    shop.run()
    report = ask(shop, show, site.url("/tea"))
    assert [fetch["status"] for fetch in report["fetches"]] == [304, 200]
    assert ["x-shop", "open"] in report["headers"]
    assert "Oolong is in stock." in report["page"]["text"]
    assert [link["url"] for link in report["links_in"] + report["links_out"]] == [site.url("/"), site.url("/old")]
    assert report["duplicates"] == [{"url": site.url("/copy"), "kind": "exact"}]
    assert ask(shop, stored_body, site.url("/tea"))[0] == site.routes["/tea"].body
    cut = ask(shop, show, site.url("/"), limit=1)
    assert (len(cut["links_out"]), cut["counts"]["links_out"]) == (1, 4)
    assert "Duplicates (1)" in shop.cli("show", site.url("/tea")).stdout
    assert "siteseek why" in shop.cli("show", site.url("/never"), status=1).stderr


def test_a_dead_link_is_one_row_and_new_only_once(shop, site):
    (row,) = ask(shop, broken_links, sources=2)
    assert (row["url"], row["status"], row["links"], row["new"]) == (site.url("/gone"), 404, 3, True)
    assert row["linked_from"] == [site.url("/"), site.url("/copy")]
    site.status("/tea", 500)
    shop.run(retries=0)
    assert [(row["url"], row["new"]) for row in shop.json("broken")] == [
        (site.url("/gone"), False),
        (site.url("/tea"), True),
    ]
    assert [row["url"] for row in ask(shop, broken_links, only_new=True)] == [site.url("/tea")]


def test_links_that_leave_the_scope_are_tested_on_request_and_politely(site, new_site, project):
    project.configure("[crawl]\ndelay_seconds = 0\nexclude = ['logout']")
    other = new_site()
    other.robots("User-agent: *\nDisallow: /private")
    other.about("/alive", "life")
    links = [other.url(path) for path in ("/alive", "/dead", "/private", "/logout")]
    site.page("/", '<title>Home</title><a rel="nofollow" href="/delete">Delete</a>', *links)
    project.run(site.url("/"))
    assert (ask(project, broken_links), other.requested) == ([], [])
    found = [(row["url"], row["status"], row["linked_from"]) for row in broken_outside(project.load())]
    assert found == [(other.url("/dead"), 404, [site.url("/")])]
    assert (sorted(other.requested), site.requested) == (["/alive", "/dead"], ["/"])


def test_each_change_has_its_own_diff(site, project):
    for word in ("oolong", "matcha", "sencha"):
        site.page("/", f"<title>Tea</title><p>We sell {word}.</p>")
        project.run(site.url("/"))
    pipeline.index(project.load())
    assert [(row["run"], row["change"]) for row in ask(project, list_changes)] == [(3, "changed")]
    diffs = [row["diff"].splitlines()[-2:] for row in ask(project, list_changes, since=parse_since("1h"), diff=True)]
    assert diffs == [
        ["+Tea", "+We sell oolong."],
        ["-We sell oolong.", "+We sell matcha."],
        ["-We sell matcha.", "+We sell sencha."],
    ]
    assert "+We sell matcha." in project.cli("changes", "--run", 2, "--diff").stdout
    project.run()
    assert project.json("changes") == []


def test_a_time_is_read_in_the_projects_zone():
    assert parse_since("2025-03-05 08:00", ZoneInfo("Asia/Shanghai")) == datetime(2025, 3, 5, tzinfo=UTC)
    for text in ("last week", "99999999999d", "5/3/2025"):
        with pytest.raises(UsageError, match="12h"):
            parse_since(text)


def test_sql_changes_nothing_and_makes_no_file(shop):
    before, other = shop.db.read_bytes(), shop.folder / "other.db"
    for sql in [
        "DELETE FROM pages",
        "WITH one AS (SELECT 1) UPDATE urls SET depth = 9 RETURNING id",
        "CREATE TEMP TABLE notes (text)",
        f"ATTACH '{other}' AS other",
        f"VACUUM INTO '{other}'",
        "VACUUM",
        "ANALYZE",
        "COMMIT",
        "PRAGMA query_only = OFF",
        "PRAGMA main.Journal_Mode(delete)",
        "PRAGMA user_version = 9",
        "PRAGMA wal_checkpoint",
    ]:
        with pytest.raises(UsageError, match="only reads"), query(shop.db, sql) as (_, rows):
            list(rows)
    assert (shop.db.read_bytes(), other.exists()) == (before, False)


def test_any_sql_result_is_valid_json(shop):
    assert shop.json("sql", "SELECT 1 AS a, x'00ff' AS a, 9e999 AS b, '\x1b[2J' AS c") == [
        {"a": 1, "a_2": "00ff", "b": "inf", "c": "\x1b[2J"}
    ]
    assert "pages, parse_queue" in shop.cli("sql", "SELECT * FROM page", status=2).stderr
    with query(shop.db, "PRAGMA table_info(links)") as (_, rows):
        assert next(rows)["name"] == "from_id"


def test_questions_about_one_url_and_lists_in_url_order_scan_no_large_table(shop, site):
    """With no ANALYZE, SQLite plans a small file as it would a large one."""
    statements = []
    with reading(shop.db) as connection:
        connection.set_trace_callback(statements.append)
        show(connection, site.url("/tea"))
        list(broken_links(connection))
        list(list_changes(connection, diff=True))
        connection.set_trace_callback(None)
        steps = [
            row[3] for sql in statements if sql[:2] != "--" for row in connection.execute(f"EXPLAIN QUERY PLAN {sql}")
        ]
        large = ("urls", "pages", "links", "fetches", "changes", "bodies", "records")
        assert [step for step in steps if step.startswith("SCAN") and step.split()[1] in large] == [
            "SCAN urls USING INDEX urls_failing"
        ]
        connection.set_trace_callback(statements.append)
        list_pages(connection, Filter())
        assert "TEMP B-TREE" not in str(connection.execute(f"EXPLAIN QUERY PLAN {statements[-1]}").fetchall())


def test_a_host_may_be_typed_as_its_home_page_but_not_as_a_part_of_it(shop, site):
    assert len(ask(shop, list_pages, Filter(site=site.url("/")))) == 3
    assert len(ask(shop, list_changes, site=site.url("/"))) == 3
    assert len(ask(shop, broken_links, site=site.url("/"))) == 1
    shop.cli("forget", "--site", site.url("/tea"), status=2)
    assert shop.json("forget", "--site", site.url("/"))["pages"] == 3
    assert shop.sql("SELECT seeds FROM sites") == [("{}",)]


def test_outside_links_of_a_named_site_are_found_by_its_host(site, new_site, project):
    outside = new_site()
    site.about("/", "home", outside.url("/gone"))
    project.configure(f'[sites.shop]\nseeds = ["{site.url("/")}"]')
    project.run()
    assert [one["url"] for one in broken_outside(project.load(), site=site.host)] == [outside.url("/gone")]


def test_a_change_has_the_title_of_its_own_time(site, project):
    site.about("/", "home", "/tea")
    for title in ("First", "Second"):
        site.page("/tea", f"<title>{title}</title><p>Tea")
        project.run(site.url("/"))
    site.status("/tea", 404)
    project.run()
    found = ask(project, list_changes, since=parse_since("yesterday"))
    titles = [(one["change"], one["title"]) for one in found if one["url"] == site.url("/tea")]
    assert titles == [("new", "First"), ("changed", "Second"), ("removed", "Second")]


def test_show_prints_records_as_json(site, project):
    project.configure('[[parse.rules]]\n[[parse.rules.records]]\nname = "teas"\nfields.name = { select = "p" }')
    site.page("/", "<p>龙井")
    project.run(site.url("/"))
    assert 'teas  {"name": "龙井"}' in project.cli("show", site.url("/")).stdout
