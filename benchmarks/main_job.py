"""From a URL to a searchable index, beside wget2 + Pagefind; and the crawl alone, beside Scrapy.

    python benchmarks/main_job.py FOLDER_OF_HTML

It needs nginx and wget2 on the PATH, starts at the folder's index.html, and prints the median of three rounds.
"""

from __future__ import annotations

import argparse
import sys
from pathlib import Path
from statistics import median

from rig import FLAT_OUT, Cost, cost_of, nginx, scratch, siteseek

ROUNDS = 3


def ours(command: str, seed: str) -> Cost:
    with scratch() as folder:
        return siteseek(folder, command, seed, *FLAT_OUT)[0]


def wget2_and_pagefind(seed: str) -> Cost:
    with scratch() as folder:
        mirror = cost_of(["wget2", "-q", "--no-proxy", "-r", "-l", "100", "-np", "-nH", seed], folder)
        index = cost_of([sys.executable, "-m", "pagefind", "--silent", "--site", "site"], folder)
    peak = max(mirror.peak_megabytes, index.peak_megabytes)
    return Cost(mirror.seconds + index.seconds, mirror.cpu_seconds + index.cpu_seconds, peak, "")


def scrapy(seed: str) -> Cost:
    with scratch() as folder:
        return cost_of([sys.executable, Path(__file__).absolute().with_name("scrapy_peer.py"), seed], folder)


def main(root: Path) -> None:
    with nginx(root) as site, scratch() as folder:
        seed = site + "index.html"
        pages = siteseek(folder, "run", seed, *FLAT_OUT)[1]["indexed"]
        megabytes = (folder / "crawl.db").stat().st_size / 1e6
        costs: dict[str, list[Cost]] = {}
        for _ in range(ROUNDS):
            costs.setdefault("siteseek run, again", []).append(siteseek(folder, "run", *FLAT_OUT)[0])
            costs.setdefault("siteseek run", []).append(ours("run", seed))
            costs.setdefault("wget2 + Pagefind", []).append(wget2_and_pagefind(seed))
            costs.setdefault("siteseek crawl", []).append(ours("crawl", seed))
            costs.setdefault("Scrapy", []).append(scrapy(seed))
    html_megabytes = sum(file.stat().st_size for file in root.rglob("*.html")) / 1e6
    print(f"{pages:,} pages; {html_megabytes:.0f} MB of HTML; the database is {megabytes:.0f} MB")
    for name, rounds in costs.items():
        seconds, cpu_seconds, megabytes = (median(cost[at] for cost in rounds) for at in range(3))
        times = ", ".join(f"{cost.seconds:.1f}" for cost in rounds)
        print(f"{name:22}{seconds:6.1f} s{cpu_seconds:7.1f} CPU-s{megabytes:6.0f} MB   median of {times}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    main(parser.parse_args().folder)
