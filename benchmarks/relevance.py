"""Ranking quality with default settings.

    python benchmarks/relevance.py sets FOLDER
    python benchmarks/relevance.py sites benchmarks/queries/held-out.tsv django=django.db postgresql=pg.db ...

`sets` gives nDCG@10 for each NAME.corpus.jsonl.xz of {id, title, text} in FOLDER, judged by NAME.queries.jsonl of
{query, relevant: {id: grade}}. `sites` counts first hits on crawled manuals; each line of its file has a site's
name, a query and the paths of the right pages, with tabs between. A page folded into another hit earns nothing.
"""

from __future__ import annotations

import json
import lzma
import sys
import tempfile
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import siteseek
from search_speed import timed_import
from siteseek.searcher.tuning.evaluation import Judgement, Outcome, judge


def outcomes(db: Path, judgements: Iterable[Judgement]) -> list[Outcome]:
    with siteseek.open(db) as index:
        return [
            judge(one, [replace(hit, duplicates=[]) for hit in index.search(one.query, snippets=False).hits])
            for one in judgements
        ]


def score_set(queries: Path) -> float:
    corpus = queries.with_name(queries.name.replace("queries.jsonl", "corpus.jsonl.xz"))
    rows = [json.loads(line) for line in queries.read_bytes().splitlines()]
    with tempfile.TemporaryDirectory() as temporary, lzma.open(corpus) as lines:
        pages, db = Path(temporary, "pages.jsonl"), Path(temporary, "crawl.db")
        with pages.open("w") as out:
            for text in map(json.loads, lines):
                page = {"url": f"https://corpus.example/{text['id']}", "title": text["title"], "text": text["text"]}
                print(json.dumps(page), file=out)
        timed_import(pages, db)
        return fmean(one.ndcg for one in outcomes(db, [Judgement(row["query"], row["relevant"]) for row in rows]))


def report_sets(folder: Path) -> None:
    scores = {path.name.split(".")[0]: score_set(path) for path in sorted(folder.glob("*.queries.jsonl"))}
    for name, score in [*scores.items(), ("mean", fmean(scores.values()))]:
        print(f"{name:16} nDCG@10 {score:.3f}")


def report_sites(queries: Path, databases: dict[str, str]) -> None:
    rows = [line.split("\t") for line in queries.read_text(encoding="utf-8").splitlines()]
    by_site = {
        name: outcomes(
            Path(db), [Judgement(row[1], dict.fromkeys(row[2].split(), 1)) for row in rows if row[0] == name]
        )
        for name, db in databases.items()
    }
    by_site["all"] = [one for found in by_site.values() for one in found]
    for name, found in by_site.items():
        first, mrr = sum(one.rank == 1 for one in found), fmean(one.reciprocal_rank for one in found)
        print(f"{name:16} first {first:3} of {len(found):3}   MRR {mrr:.3f}")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["sets", folder]:
            report_sets(Path(folder))
        case ["sites", queries, *databases] if databases:
            report_sites(Path(queries), dict(one.split("=", 1) for one in databases))
        case _:
            sys.exit(__doc__)
