"""Import time and top-10 latency beside tantivy, on a JSON Lines file of {url, title, text} in English.

python benchmarks/search_speed.py pages.jsonl
"""

from __future__ import annotations

import argparse
import json
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import tantivy

import siteseek

QUERIES = 1000  # the first half warms up; each is asked once
TURN = 25  # queries that one engine answers before the next has its turn, so that both meet the same noise

Page = dict[str, str]


def read_pages(path: Path) -> Iterator[Page]:
    with path.open(encoding="utf-8") as lines:
        yield from map(json.loads, lines)


def sample_runs(next_words: Callable[[], list[str]], rng: random.Random, count: int) -> list[tuple[str, ...]]:
    """Runs of one to four words as they stand in the pages, so that common words are common."""
    runs: set[tuple[str, ...]] = set()
    while len(runs) < count:
        words, length = next_words(), rng.choice([1, 2, 2, 3, 3, 4])
        if len(words) > length:
            start = rng.randrange(len(words) - length)
            runs.add(tuple(words[start : start + length]))
    return rng.sample(sorted(runs), count)


def english_words(text: str) -> list[str]:
    return re.findall(r"\b[a-z]{3,}\b", text.lower())


def timed_import(pages: Path, db: Path) -> tuple[float, int]:
    """Wall seconds, and the peak resident bytes of the largest process."""
    argv = [Path(sys.executable).with_name("siteseek"), "import", pages.absolute(), "--db", db]
    started = time.perf_counter()
    with subprocess.Popen(argv, cwd=db.parent, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as job:
        _, status, usage = os.wait4(job.pid, 0)
    if status:
        sys.exit(f"siteseek could not import {pages}; run the import yourself to see why.")
    return time.perf_counter() - started, usage.ru_maxrss * 1024


def build_tantivy(pages: Iterable[Page], folder: Path) -> float:
    started = time.perf_counter()
    schema = tantivy.SchemaBuilder()
    schema.add_text_field("url", stored=True, tokenizer_name="raw")
    for field in ("title", "text"):
        schema.add_text_field(field, stored=True, tokenizer_name="en_stem")
    folder.mkdir()
    writer = tantivy.Index(schema.build(), str(folder)).writer(500_000_000)
    for page in pages:
        writer.add_document(tantivy.Document(url=page["url"], title=page["title"], text=page["text"]))
    writer.commit()
    writer.wait_merging_threads()
    return time.perf_counter() - started


def compare_latency(db: Path, peer_folder: Path, queries: list[tuple[str, ...]], snippets: bool) -> None:
    """siteseek gets Chinese as it is typed, and tantivy gets it cut into words."""
    peer = tantivy.Index.open(str(peer_folder))
    searcher = peer.searcher()

    def ask_peer(words: tuple[str, ...]) -> list[str]:
        query = peer.parse_query(" ".join(words), ["title", "text"])
        pages = [searcher.doc(address) for _, address in searcher.search(query, 10).hits]
        if not snippets:
            return [page["url"][0] for page in pages]
        generator = tantivy.SnippetGenerator.create(searcher, query, peer.schema, "text")
        return [generator.snippet_from_doc(page).fragment() for page in pages]

    def ask_ours(words: tuple[str, ...]) -> list[str]:
        query = (" " if words[0].isascii() else "").join(words)
        return [hit.url for hit in index.search(query, snippets=snippets, cache=False).hits]

    ours: list[float] = []
    theirs: list[float] = []
    with siteseek.open(db) as index:
        for start in range(0, len(queries), TURN):
            for ask, times in ((ask_ours, ours), (ask_peer, theirs)):
                for words in queries[start : start + TURN]:
                    started = time.perf_counter()
                    ask(words)
                    times.append((time.perf_counter() - started) * 1000)
    for name, share in (("p50", 0.5), ("p99", 0.988)):
        mine, peers = (sorted(times[len(times) // 2 :])[int(share * len(times) / 2)] for times in (ours, theirs))
        report(f"{name}{' with snippets' if snippets else ''}, ms", mine, peers)


def report(what: str, ours: float, peers: float) -> None:
    print(f"{what:24} siteseek {ours:9.2f}   tantivy {peers:9.2f}   {ours / peers:5.2f}x", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", type=Path)
    path = parser.parse_args().pages
    rng, texts = random.Random(1), [page["text"] for page in read_pages(path)]
    queries = sample_runs(lambda: english_words(rng.choice(texts)), rng, QUERIES)
    with tempfile.TemporaryDirectory() as temporary:
        db, peer = Path(temporary, "crawl.db"), Path(temporary, "tantivy")
        report("build, s", timed_import(path, db)[0], build_tantivy(read_pages(path), peer))
        for snippets in (False, True):
            compare_latency(db, peer, queries, snippets)


if __name__ == "__main__":
    main()
