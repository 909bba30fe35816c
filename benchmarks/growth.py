"""Four jobs, each at one size and at ten times that.

python benchmarks/growth.py pages.jsonl [rendering] [portal] [prefix] [semantic]
"""

from __future__ import annotations

import json
import random
import sys
import time
from functools import partial
from itertools import islice
from pathlib import Path

import siteseek as library
from rig import FLAT_OUT, made_up_hosts, scratch, siteseek, tree_page
from search_speed import english_words, read_pages, sample_runs

FIRST_ARTICLE = 1_000_000  # lower numbers are the pages of the list
LISTED = 50


def rendering(_: Path, pages: int) -> str:
    def shell(number: int) -> str:
        rendered = json.dumps(tree_page(number, pages))
        return f"<div id=app></div><script>document.getElementById('app').innerHTML = {rendered}</script>"

    with made_up_hosts(1, shell) as hosts, scratch() as folder:
        cost, summary = siteseek(folder, "run", *hosts, *FLAT_OUT)
    return f"{summary['indexed']} pages rendered in {cost.seconds:.1f} s"


class Portal:
    def __init__(self, articles: int) -> None:
        self.articles, self.has_pager = articles, True

    def page(self, number: int) -> str:
        if number >= FIRST_ARTICLE:
            words = " ".join(f"w{number * step % 5003}" for step in range(1, 150))
            date = '<meta property="article:published_time" content="2020-03-05">'
            return f'<title>Notice {number}</title>{date}<a href="/0">Home</a><h1>Notice {number}</h1><p>{words}.</p>'
        newest = self.articles - number * LISTED
        items = "".join(
            f'<li><a href="/{FIRST_ARTICLE + one}">Notice {one} on the works in the district</a> 2020-03-05</li>'
            for one in range(newest, max(newest - LISTED, 0), -1)
        )
        later = (one for one in range(10 * number + 1, 10 * number + 11) if one * LISTED < self.articles)
        pager = "".join(f'<a href="/{one}">{one + 1}</a> ' for one in later if self.has_pager)
        return f"<title>Notices</title><ul>{items}</ul>{pager}"


def portal(_: Path, articles: int) -> str:
    site = Portal(articles)
    with made_up_hosts(1, site.page) as hosts, scratch() as folder:
        (folder / "config.toml").write_text('[crawl]\nrevisit = "new"\n')
        run = partial(siteseek, folder, "run", *hosts, *FLAT_OUT)

        def two_more() -> str:
            site.articles += 2
            cost, summary = run()
            return f"{summary['new']} new of {summary['indexed']}, {summary['fetches']} requests, {cost.seconds:.1f} s"

        run()
        while_listed = two_more()
        site.has_pager = False
        run("--force")  # the articles lose their links, and each is asked for once
        return f"still listed: {while_listed}; kept: {two_more()}"


def import_sample(folder: Path, source: Path, count: int) -> float:
    lines = source.read_text(encoding="utf-8").split("\n")[:-1]
    (folder / "pages.jsonl").write_text("\n".join(random.Random(1).sample(lines, count)), encoding="utf-8")
    return siteseek(folder, "import", "pages.jsonl")[0].seconds


def prefix(source: Path, pages: int) -> str:
    with scratch() as folder:
        import_sample(folder, source, pages)
        rng, texts = random.Random(1), [page["text"] for page in islice(read_pages(folder / "pages.jsonl"), 1000)]
        times = []
        with library.open(folder / "crawl.db") as index:
            for query in map(" ".join, sample_runs(lambda: english_words(rng.choice(texts)), rng, 100)):
                for end in range(1, len(query) + 1):
                    started = time.perf_counter()
                    index.search(query[:end], prefix=True, cache=False)
                    times.append(1000 * (time.perf_counter() - started))
    times.sort()
    return f"a keystroke takes {times[len(times) // 2]:.1f} ms at p50, {times[len(times) * 99 // 100]:.1f} ms at p99"


def semantic(source: Path, pages: int) -> str:
    with scratch() as folder:
        (folder / "config.toml").write_text("[index]\nsemantic = true\n")
        return f"built in {import_sample(folder, source, pages):.1f} s"


SIZES = {rendering: 30, portal: 10_000, prefix: 4000, semantic: 300}

for job, size in SIZES.items():
    for count in (size, 10 * size) if job.__name__ in (sys.argv[2:] or [job.__name__]) else ():
        print(f"{job.__name__:10}{count:8,}  {job(Path(sys.argv[1]), count)}", flush=True)
