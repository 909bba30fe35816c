"""Which node holds which shard. The files are the only record, so every node is asked what it has."""

from __future__ import annotations

import glob
import re
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, NamedTuple

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from siteseek.crawldb.connections import Database, reading
from siteseek.crawldb.errors import NoDatabase, SiteseekError, UsageError
from siteseek.crawldb.lock import job_lock
from siteseek.crawldb.marks import read_mark, write_mark
from siteseek.crawler.frontier.outbox import ShardId
from siteseek.jobs.job import SHARD_MARK

LIST_SECONDS = 60


class ShardFile(NamedTuple):
    mark: str | None
    is_used: bool


def shard_path(db: Path, number: int) -> Path:
    return db.absolute().with_name(f"{db.stem}.{number}{db.suffix}")


def on_node(node_id: str) -> dict[str, Any]:
    """Ray's options for work that must be where the file is."""
    return {"num_cpus": 0, "scheduling_strategy": NodeAffinitySchedulingStrategy(node_id, soft=False)}


def result_of(reference: Any, seconds: float | None = None) -> Any:
    """`ray.get`, with our own errors as they were raised."""
    try:
        return ray.get(reference, timeout=seconds)
    except ray.exceptions.RayTaskError as error:
        raise error.cause if isinstance(error.cause, SiteseekError | OSError) else error from None


def locate(db: Path, count: int) -> dict[int, str]:
    """The node of each shard that is on a live one. Refuses files that were made for another count."""
    return _list_shards(db, count)[0]


def locate_or_create(db: Path, count: int) -> dict[int, str]:
    placement, is_used, nodes = _list_shards(db, count)
    missing = [number for number in range(count) if number not in placement]
    if missing and is_used:
        raise SiteseekError(f"No live node has {shard_path(db, missing[0])}; start its node, and run again.")
    for number in missing:
        placement[number] = nodes[number % len(nodes)]
    creator = ray.remote(_create)
    result_of([creator.options(**on_node(placement[n])).remote(shard_path(db, n), ShardId(n, count)) for n in missing])
    return dict(sorted(placement.items()))


def _list_shards(db: Path, count: int) -> tuple[dict[int, str], bool, list[str]]:
    alive = [node for node in ray.nodes() if node["Alive"]]  # type: ignore[no-untyped-call]
    nodes = [node["NodeID"] for node in sorted(alive, key=lambda node: (node["NodeManagerAddress"], node["NodeID"]))]
    lister = ray.remote(_shards_here)
    asked = {node: lister.options(**on_node(node)).remote(db.absolute()) for node in nodes}
    holders: dict[int, list[str]] = {}
    is_used = False
    for node, reference in asked.items():
        with suppress(ray.exceptions.RayError):  # a node that has only just died
            for number, found in result_of(reference, LIST_SECONDS).items():
                _check_identity(shard_path(db, number), found.mark, ShardId(number, count))
                holders.setdefault(number, []).append(node)
                is_used |= found.is_used
    if not holders and db.exists():
        raise UsageError(f"{db} is one file, not shards; leave out --shards, or choose another name with --db.")
    # Nodes that share a disk all see every file.
    return {number: held[number % len(held)] for number, held in holders.items()}, is_used, nodes


def _check_identity(path: Path, mark: str | None, shard: ShardId) -> None:
    if mark is None:
        raise UsageError(f"{path} is a database of its own, not a shard; choose another name with --db.")
    if mark != _mark_of(shard):
        raise UsageError(
            f"{path} is shard {mark}, and hosts are assigned by that count; use --shards {mark.split()[-1]}."
        )


def _mark_of(shard: ShardId) -> str:
    return f"{shard.number} of {shard.of}"


def _shards_here(db: Path) -> dict[int, ShardFile]:
    found = {}
    for path in db.parent.glob(f"{glob.escape(db.stem)}.*{glob.escape(db.suffix)}"):
        if numbered := re.fullmatch(rf"{re.escape(db.stem)}\.(\d+){re.escape(db.suffix)}", path.name):
            with suppress(NoDatabase), reading(path) as connection:
                is_used = bool(connection.execute("SELECT 1 FROM runs").fetchone())
                if (mark := read_mark(connection, SHARD_MARK)) or is_used:
                    found[int(numbered[1])] = ShardFile(mark, is_used)
    return found


def _create(path: Path, shard: ShardId) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with job_lock(path), closing(Database(path, create=True)) as db, db.write() as connection:
        write_mark(connection, SHARD_MARK, _mark_of(shard))
