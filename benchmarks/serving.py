"""The server under load, beside the same searches in a Python loop; and an ordinary query among costly ones.

    python benchmarks/serving.py crawl.db

The pages should be in English. Needs wrk. No query is asked twice, so the result cache helps neither side.
"""

from __future__ import annotations

import json
import random
import re
import sqlite3
import subprocess
import sys
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from itertools import islice
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import siteseek
from rig import SITESEEK, scratch
from search_speed import english_words, sample_runs

SECONDS = 10  # of load, after as many to warm up
TIMED_QUERIES = 1000
COSTLY_CLIENTS = 4


def target(query: str) -> str:
    return f"/api/search?{urlencode({'q': query})}"


@contextmanager
def server(db: Path) -> Iterator[str]:
    argv = [SITESEEK, "serve", "--db", db, "--port", "0", "--json"]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield json.loads("".join(iter(process.stdout.readline, "}\n")) + "}")["url"]
        finally:
            process.terminate()


def served_per_second(url: str, queries: list[str]) -> float:
    with scratch() as folder:
        script = folder / "load.lua"
        script.write_text("local lines = io.lines()\nrequest = function() return wrk.format(nil, lines()) end\n")
        argv = ["wrk", "-t1", "-c32", f"-d{SECONDS}", "--timeout", "10", "-s", script, url]
        report = subprocess.run(argv, input="\n".join(map(target, queries)), capture_output=True, text=True).stdout
    if "Non-2xx" in report or "Socket errors" in report:
        sys.exit(report)
    return float(re.findall(r"Requests/sec: +(\S+)", report)[0])


def looped_per_second(index: siteseek.Index, queries: list[str]) -> float:
    end = time.perf_counter() + SECONDS
    return (
        next(done for done, query in enumerate(queries) if index.search(query) and time.perf_counter() > end) / SECONDS
    )


def asked(url: str, queries: Iterator[str]) -> Iterator[tuple[int, float]]:
    """The status and the milliseconds of each, one after another."""
    with closing(HTTPConnection(urlsplit(url).netloc)) as connection:
        for query in queries:
            started = time.perf_counter()
            connection.request("GET", target(query))
            response = connection.getresponse()
            response.read()
            yield response.status, 1000 * (time.perf_counter() - started)


def p99(url: str, queries: Iterator[str]) -> float:
    return sorted(ms for _, ms in asked(url, islice(queries, TIMED_QUERIES)))[TIMED_QUERIES * 99 // 100]


def among_costly(url: str, ordinary: Iterator[str], words: list[str]) -> tuple[float, Counter[int]]:
    ended, statuses = threading.Event(), Counter[int]()

    def costly(rng: random.Random) -> Iterator[str]:
        while not ended.is_set():
            shape = rng.choice(["{}", "{:.2}*", '"the {} of"'])
            yield " ".join(map(shape.format, rng.choices(words, k=200)))[:500]

    def keep_asking(seed: int) -> None:
        statuses.update([status for status, _ in asked(url, costly(random.Random(seed)))])

    clients = [threading.Thread(target=keep_asking, args=(seed,)) for seed in range(COSTLY_CLIENTS)]
    for client in clients:
        client.start()
    result = p99(url, ordinary)
    ended.set()
    for client in clients:
        client.join()
    return result, statuses


def main(db: Path) -> None:
    with closing(sqlite3.connect(db)) as connection:
        texts = [english_words(text) for (text,) in connection.execute("SELECT text FROM pages ORDER BY url")]
    rng = random.Random(1)
    queries = list(map(" ".join, sample_runs(lambda: rng.choice(texts), rng, 60_000)))
    warming, timed, rest = queries[0::3], queries[1::3], iter(queries[2::3])
    with siteseek.open(db) as index:
        _, looped = (looped_per_second(index, some) for some in (warming, timed))
    with server(db) as url:
        _, served = (served_per_second(url, some) for some in (warming, timed))
        print(f"searches a second: the server {served:.0f}, one loop {looped:.0f}; {served / looped:.2f}x")
        alone, (among, statuses) = p99(url, rest), among_costly(url, rest, " ".join(warming).split())
    print(f"p99 of an ordinary query: {alone:.1f} ms alone, {among:.1f} ms among costly ones; {among / alone:.2f}x")
    print(f"the costly ones by status: {dict(statuses)}")


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
