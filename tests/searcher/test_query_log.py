import json
import random
import shutil
import sqlite3
from contextlib import closing
from dataclasses import asdict, replace
from pathlib import Path

import pytest

from siteseek.inspection.queries import top_queries
from siteseek.searcher.results import Results
from siteseek.searcher.settings import SearchSettings, Weights
from siteseek.searcher.tuning import log_file, votes
from siteseek.searcher.tuning.query_log import QueryLog, query_log_trouble

FIRST_DEFAULTS = {"proximity": 0.2, "authority": 0.15, "depth": 0.1}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "crawl.queries.db"


@pytest.fixture(params=[0, 1])
def old(request, path):
    """The first release's log, as it left it and as the second did."""
    shutil.copy(Path(__file__).parents[1] / "fixtures/format-1/crawl.queries.db", path)
    sql(path, f"PRAGMA user_version = {request.param}")
    return path


def sql(path, statement, *parameters):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement, parameters).fetchall()


def log_at(path, **weights):
    return QueryLog(path, SearchSettings(weights=Weights(**weights)))


def test_an_old_log_keeps_its_rows_its_boosts_and_what_was_learned(old):
    before = [sql(old, f"SELECT * FROM {table}") for table in log_file.HISTORY]
    assert log_at(old).weights() == Weights(title=7.5, **FIRST_DEFAULTS)
    assert list(log_at(old).click_boosts("Oolong").values()) == [3 / 13]
    assert [sql(old, f"SELECT * FROM {table}") for table in log_file.HISTORY] == [
        [(*row, "") for row in rows] for rows in before
    ]
    assert sql(old, "PRAGMA user_version") == [(log_file.LOG_VERSION,)]
    assert log_at(old, **FIRST_DEFAULTS).weights().title == 7.5  # a config that spells out the old defaults
    for edit in ({"k1": 2}, {"depth": 0.5}):
        assert log_at(old, **edit).weights() == Weights(**edit)


def test_under_the_second_release_a_former_default_was_a_choice(old):
    chosen = asdict(Weights(depth=0.1))
    sql(old, "UPDATE learned SET configured = ?, weights = ?", json.dumps(chosen), json.dumps(chosen | {"title": 9}))
    assert (log_at(old, depth=0.1).weights().title, log_at(old).weights()) == (9, Weights())


def test_an_old_log_that_cannot_be_written_is_read_through_a_copy(old, monkeypatch):
    before, connect = old.read_bytes(), sqlite3.connect

    def connect_read_only(name, **options):
        """File modes do not stop root."""
        return connect(f"{old.as_uri()}?mode=ro", uri=True) if name == old else connect(name, **options)

    monkeypatch.setattr(sqlite3, "connect", connect_read_only)
    with closing(log_at(old)) as log:
        assert log.weights().title == 7.5 and log.click_boosts("oolong")
    assert "not logged" in query_log_trouble(old.with_name("crawl.db"))
    assert old.read_bytes() == before


def test_asking_whether_a_log_can_be_written_leaves_it_alone(old):
    before = old.read_bytes()
    assert query_log_trouble(old.with_name("crawl.db")) is None and old.read_bytes() == before


def test_learned_weights_last_until_an_edit(path):
    log_at(path, k1=2).save_weights(learned := replace(Weights(), title=9))
    assert (log_at(path, k1=2).weights(), log_at(path).weights()) == (learned, Weights())


def test_a_boost_needs_three_visitors_whose_last_click_agrees(path):
    rng, log, last_clicks = random.Random(3), log_at(path), {}
    for _ in range(150):
        query, url, visitor = rng.choice("pq"), rng.choice("abc"), rng.choice("uvwxyz")
        log.record_click(query, url, 1, visitor)
        last_clicks[query, visitor] = url
        chosen = [url for (asked, _), url in last_clicks.items() if asked == query]
        assert log.click_boosts(query).keys() == {url for url in chosen if chosen.count(url) >= 3}
        assert log.click_boosts(query) == log_at(path).click_boosts(query)


def test_one_visitors_flood_is_bounded_and_costs_the_others_no_vote(path, monkeypatch):
    monkeypatch.setattr(log_file, "MAX_BYTES", 200_000)
    monkeypatch.setattr(votes, "MAX_VOTES", 20)
    monkeypatch.setattr(votes, "MAX_VISITOR_VOTES", 5)
    log = log_at(path)
    for visitor in "abc":
        log.record_click("tea", "/tea", 1, visitor)
    for number in range(150):
        query = f"{number} {'茶' * 500}"
        log.record_search(Results(query, 1, 999, []))
        log.record_click(query, "/spam", 9, "flooder")
    assert path.stat().st_size <= 1.2 * 200_000
    assert sql(path, "SELECT query FROM queries ORDER BY id DESC")[0][0].startswith("149 ")
    assert list(log_at(path).click_boosts("tea")) == ["/tea"]
    for number in range(30):
        log.record_click("tea", "/tea", 1, str(number))
    assert sql(path, "SELECT count(*) FROM votes") == [(20,)]


def test_a_log_that_grew_past_the_limit_shrinks(old, monkeypatch):
    monkeypatch.setattr(log_file, "MAX_BYTES", 200_000)
    for _ in range(8):
        sql(old, "INSERT INTO queries SELECT NULL, at, hex(zeroblob(250)), total, took_ms FROM queries")
    log_at(old).record_click("tea", "/tea", 1)
    assert old.stat().st_size <= 200_000 and log_at(old).click_boosts("oolong")


def test_a_search_that_finds_nothing_for_a_wrong_site_name_is_not_logged(project):
    (file := project.folder / "pages.jsonl").write_text(json.dumps({"url": "https://a.example/", "text": "Tea"}))
    project.cli("import", file)
    project.cli("search", "tea", "--site", "nowhere", status=2)
    for query in ("tea site:nowhere", "tea -site:nowhere", "coffee site:a.example"):
        project.cli("search", query)
    assert sorted(row["query"] for row in project.json("queries")) == ["coffee site:a.example", "tea -site:nowhere"]


def test_a_large_batch_is_written_whole_and_in_order(path):
    queries = [f"tea\0{number}" for number in range(250)]
    with closing(log_at(path)) as log:
        for query in queries:
            log.record_search(Results(query, 1, 1.0, []))
    assert sql(path, "SELECT query FROM queries ORDER BY id") == [(query,) for query in queries]


def log_search(path, query):
    with closing(log_at(path)) as log:
        log.record_search(Results(query, 1, 1.0, []))


def reported(path):
    return [row["query"] for row in top_queries(path.with_name("crawl.db"), "all", None, 10)]


def test_a_reader_of_an_upgraded_log_holds_up_no_write(old):
    log_search(old, "first")
    with closing(sqlite3.connect(old)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM queries").fetchall()
        log_search(old, "second")
        assert query_log_trouble(old.with_name("crawl.db")) is None
    assert sql(old, "SELECT query FROM queries ORDER BY id DESC LIMIT 2") == [("second",), ("first",)]


def test_the_files_that_other_users_read_through_outlast_a_write_a_status_and_a_report(path):
    log_search(path, "tea")
    assert query_log_trouble(path.with_name("crawl.db")) is None
    assert sorted(path.parent.iterdir()) == [path, Path(f"{path}-shm"), Path(f"{path}-wal")]
    assert reported(path) == ["tea"] and Path(f"{path}-wal").stat().st_size == 0


def test_a_plain_copy_is_whole_and_a_user_who_may_not_write_reads_it_without_making_files(path, monkeypatch):
    log_search(path, "tea")
    log_at(path).save_weights(Weights(title=9))
    (folder := path.parent / "copy").mkdir()
    copy = Path(shutil.copy(path, folder))
    monkeypatch.setattr("os.access", lambda *_: False)  # root may write anywhere
    assert (reported(copy), log_at(copy).weights().title) == (["tea"], 9)
    assert list(folder.iterdir()) == [copy]


def test_deleting_the_log_under_a_running_search_forgets_its_queries(path):
    with closing(log_at(path)) as log:
        for query in ("secret", "private"):
            log.record_search(Results(query, 1, 1.0, []))
            log.flush()
        path.unlink()
        log.record_search(Results("tea", 1, 1.0, []))
    assert reported(path) == ["tea"]
    assert not any(b"private" in file.read_bytes() for file in path.parent.iterdir())
