"""Searches a second over HTTP, from 64 connections during a recrawl, beside the same searches in a Python loop.

    python benchmarks/serving.py http://127.0.0.1:8080/boost/index.html

The seed should be a site that you serve yourself: it is crawled again and again with no delay. Needs wrk.
Both sides have the result cache on and take the same queries in the same order, none of them twice, so neither is
helped by it. The loop has the machine to itself. Exits 1 on any error, or if the server reaches less than half.
"""

from __future__ import annotations

import argparse
import json
import random
import re
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from urllib.parse import urlencode

import httpx

import siteseek

SITESEEK = str(Path(sys.executable).with_name("siteseek"))
WARM_UP = 300
QUERIES = 40_000
COUNTERS = ("process_cpu_seconds_total", "search_request_total", "crawl_fetches_total")

WRK_SCRIPT = """
local next_target = io.lines("targets.txt")
request = function() return wrk.format(nil, next_target()) end
done = function(summary, latency)
  local errors = summary.errors
  io.write(string.format('\\n{"requests": %d, "seconds": %f, "errors": %d, "p50_ms": %f, "p99_ms": %f}',
    summary.requests, summary.duration / 1e6,
    errors.connect + errors.read + errors.write + errors.status + errors.timeout,
    latency:percentile(50) / 1e3, latency:percentile(99) / 1e3))
end
"""


def sample_queries(db: Path) -> list[str]:
    """Distinct runs of one to four words, as they stand in the pages."""
    with closing(sqlite3.connect(db)) as connection:
        texts = connection.execute("SELECT text FROM pages ORDER BY url")
        pages = [words for (text,) in texts if len(words := re.findall(r"\b[a-z]{3,}\b", text.lower())) > 20]
    rng, queries = random.Random(1), set[str]()
    for words in rng.choices(pages, k=QUERIES):
        start = rng.randrange(len(words) - 4)
        queries.add(" ".join(words[start : start + rng.choice([1, 2, 2, 3, 3, 4])]))
    return rng.sample(sorted(queries), len(queries))


def measure_server(folder: Path, queries: list[str], seconds: int) -> dict[str, float]:
    targets = [f"/api/search?{urlencode({'q': query})}" for query in queries]
    (folder / "targets.txt").write_text("\n".join(targets[WARM_UP:]))
    (folder / "script.lua").write_text(WRK_SCRIPT)
    argv = [SITESEEK, "serve", "--port", "0", "--json"]
    with subprocess.Popen(argv, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            url = json.loads("".join(iter(server.stdout.readline, "}\n")) + "}")["url"]
            with httpx.Client(base_url=url, timeout=60, trust_env=False) as client:
                for target in targets[:WARM_UP]:
                    client.get(target).raise_for_status()
                return load_during_recrawl(client, folder, seconds)
        finally:
            server.terminate()


def load_during_recrawl(client: httpx.Client, folder: Path, seconds: int) -> dict[str, float]:
    def counters() -> list[float]:
        values = dict(re.findall(r"^(\w+) (\S+)$", client.get("/metrics").text, re.M))
        return [float(values[name]) for name in COUNTERS]

    client.post("/api/job?action=start").raise_for_status()
    while not ((run := client.get("/api/runs?limit=1").json()[0])["state"] == "running" and run["fetches"]):
        time.sleep(0.2)
    before, wal, wal_bytes = counters(), folder / "crawl.db-wal", 0
    argv = ["wrk", "-t1", "-c64", f"-d{seconds}", "--timeout", "10", "-s", "script.lua", str(client.base_url)]
    with subprocess.Popen(argv, cwd=folder, stdout=subprocess.PIPE, text=True) as wrk:
        while wrk.poll() is None:
            client.post("/api/job?action=start")  # refused until the last run has ended
            wal_bytes = max(wal_bytes, wal.stat().st_size)
            time.sleep(1)
        figures: dict[str, float] = json.loads(wrk.communicate()[0].splitlines()[-1])
    client.get("/healthz")  # it waits behind the searches that wrk left unanswered
    cpu_seconds, searches, fetches = (now - then for now, then in zip(counters(), before, strict=True))
    return figures | {"cpu_ms": 1000 * cpu_seconds / searches, "fetches": fetches, "wal_bytes": wal_bytes}


def measure_loop(db: Path, queries: list[str]) -> tuple[float, float]:
    """Seconds, and CPU-seconds."""
    with siteseek.open(db) as index:
        for query in queries[:WARM_UP]:
            index.search(query)
        started, cpu_started = time.perf_counter(), time.process_time()
        for query in queries[WARM_UP:]:
            index.search(query)
        return time.perf_counter() - started, time.process_time() - cpu_started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("seed")
    parser.add_argument("--seconds", type=int, default=20)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "config.toml").write_text("[crawl]\ndelay_seconds = 0\nconcurrency = 8\n")
        subprocess.run([SITESEEK, "run", arguments.seed], cwd=folder, check=True)
        queries = sample_queries(folder / "crawl.db")
        served = measure_server(folder, queries, arguments.seconds)
        count = int(served["requests"])
        seconds, cpu_seconds = measure_loop(folder / "crawl.db", queries[: WARM_UP + count])
    ratio = seconds / served["seconds"]
    print(f"loop    {count / seconds:6.0f} a second, {1000 * cpu_seconds / count:.2f} CPU-ms each")
    print(f"server  {count / served['seconds']:6.0f} a second, {served['cpu_ms']:.2f} CPU-ms each")
    print(f"        p50 {served['p50_ms']:.0f} ms, p99 {served['p99_ms']:.0f} ms, {served['errors']} errors")
    print(f"recrawl {served['fetches']:,.0f} fetches; the write-ahead log reached {served['wal_bytes'] / 1e6:.1f} MB")
    print(f"ratio   {ratio:.2f}; by CPU time {1000 * cpu_seconds / count / served['cpu_ms']:.2f}")
    sys.exit(bool(served["errors"]) or ratio < 0.5)


if __name__ == "__main__":
    main()
