"""How many fetches a focused crawl needs, beside plain breadth first, for the same pages on the topic.

    python benchmarks/focus.py FOLDER_OF_HTML START_PAGE KEYWORD...

The plain crawl is one that never leaves a link for being off the topic. It is charged only for its fetches
up to the last of the pages that the focused crawl found.
"""

from __future__ import annotations

import argparse
import json
import sqlite3
from contextlib import closing
from pathlib import Path

from rig import FLAT_OUT, nginx, scratch, siteseek


def crawl(site: str, start: str, keywords: list[str], hops: int) -> tuple[int, dict[str, int]]:
    """The number of fetches, and for each page on the topic the number of the fetch that found it."""
    with scratch() as folder:
        (folder / "config.toml").write_text(f"[crawl]\ntopic = {json.dumps(keywords)}\ntopic_hops = {hops}\n")
        fetches = siteseek(folder, "crawl", site + start, "--scope", site, *FLAT_OUT)[1]["fetches"]
        with closing(sqlite3.connect(folder / "crawl.db")) as connection:
            found = "SELECT url, fetches.id FROM fetches JOIN urls ON urls.id = url_id WHERE urls.body_id"
            return fetches, dict(connection.execute(found))


def main(folder: Path, start: str, keywords: list[str]) -> None:
    with nginx(folder) as site:
        all_fetches, every = crawl(site, start, keywords, 1000)
        print(f"breadth first: {len(every)} pages on the topic, in {all_fetches:,} fetches")
        for hops in (1, 2, 3):
            fetches, found = crawl(site, start, keywords, hops)
            plain = max((every[url] for url in found), default=0)
            print(f"topic_hops = {hops}: {len(found)} pages in {fetches:,} fetches; breadth first needs {plain:,}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("start")
    parser.add_argument("keywords", nargs="+")
    main(**vars(parser.parse_args()))
