"""A million pages, half of them Chinese, beside tantivy: build, memory, size, latency and a nightly update.

    python benchmarks/million.py english.jsonl chinese.jsonl FOLDER

Each page is a few sentences drawn at random from the texts in those two files of {title, text}, so words and
their neighbours are real, but the vocabulary stops growing. tantivy gets the Chinese already cut by jieba, which
is not counted in its time. FOLDER needs 6 GB; a second run reuses the indexes in it.
"""

from __future__ import annotations

import argparse
import json
import random
import re
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from statistics import median
from string import ascii_lowercase

import jieba

import siteseek
from search_speed import (
    QUERIES,
    Page,
    build_tantivy,
    compare_latency,
    english_words,
    read_pages,
    report,
    sample_runs,
    timed_import,
)

SENTENCES_KEPT = 100_000  # of each language
NIGHTLY_SHARE = 0.001

Sentence = tuple[str, str]  # as written, and with spaces between its words


def read_sentences(path: Path, is_chinese: bool, rng: random.Random) -> list[Sentence]:
    pattern = re.compile(r"[^。！？\n]{10,60}[。！？]" if is_chinese else r"[A-Z][^.!?]{30,200}[.!?]")
    found = sorted({sentence for page in read_pages(path) for sentence in pattern.findall(page["text"])})
    kept = rng.sample(found, min(len(found), SENTENCES_KEPT))
    return [(one, " ".join(jieba.cut(one, HMM=False)) if is_chinese else one) for one in kept]


def make_pages(languages: list[list[Sentence]], numbers: Iterable[int], seed: int, is_cut: bool) -> Iterator[Page]:
    rng = random.Random(seed)
    for number in numbers:
        title, *body = (one[is_cut] for one in rng.choices(languages[number % 2], k=rng.randint(3, 11)))
        yield {"url": f"https://site{number % 100}.example/{number}", "title": title, "text": "\n".join(body)}


def write_pages(path: Path, pages: Iterable[Page]) -> Path:
    with path.open("w", encoding="utf-8") as lines:
        lines.writelines(json.dumps(page, ensure_ascii=False) + "\n" for page in pages)
    return path


def build(folder: Path, languages: list[list[Sentence]], count: int) -> None:
    db = folder / "crawl.db"
    pages = write_pages(folder / "pages.jsonl", make_pages(languages, range(count), 1, is_cut=False))
    print(f"{count:,} pages, {pages.stat().st_size / 1e6:,.0f} MB of JSON", flush=True)
    seconds, peak_bytes = timed_import(pages, db)
    print(f"largest process of the import: {peak_bytes / 1e6:,.0f} MB", flush=True)
    write_pages(pages, make_pages(languages, range(count), 1, is_cut=True))
    report("build, s", seconds, build_tantivy(read_pages(pages), folder / "tantivy"))
    report("size, MB", db.stat().st_size / 1e6, sum(one.stat().st_size for one in folder.glob("tantivy/*")) / 1e6)

    changed = random.Random(2).sample(range(count), round(count * NIGHTLY_SHARE))
    nightly, _ = timed_import(write_pages(pages, make_pages(languages, changed, 2, is_cut=False)), db)
    print(f"{len(changed):,} changed pages: {nightly:.1f} s, {nightly / seconds:.1%} of the build", flush=True)


def time_first_letters(db: Path) -> None:
    """A first letter has the most endings to choose from, and none of them is cached yet."""
    times = []
    with siteseek.open(db) as index:
        index.search("warm up")
        for letter in ascii_lowercase:
            started = time.perf_counter()
            index.complete(letter)
            times.append(1000 * (time.perf_counter() - started))
    print(f"completing a first letter: median {median(times):.1f} ms, slowest {max(times):.1f} ms", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("english", "chinese", "folder"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--pages", type=int, default=1_000_000)
    arguments, rng = parser.parse_args(), random.Random(1)
    folder = arguments.folder.absolute()
    english, chinese = read_sentences(arguments.english, False, rng), read_sentences(arguments.chinese, True, rng)
    print(f"{len(english):,} English and {len(chinese):,} Chinese sentences", flush=True)
    if not (folder / "tantivy").exists():
        folder.mkdir(parents=True, exist_ok=True)
        build(folder, [english, chinese], arguments.pages)
    queries = sample_runs(lambda: english_words(rng.choice(english)[0]), rng, QUERIES // 2)
    queries += sample_runs(lambda: re.findall("[一-鿿]+", rng.choice(chinese)[1]), rng, QUERIES // 2)
    compare_latency(folder / "crawl.db", folder / "tantivy", rng.sample(queries, QUERIES), snippets=False)
    time_first_letters(folder / "crawl.db")


if __name__ == "__main__":
    main()
