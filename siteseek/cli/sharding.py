"""--shards and --ray, and one way to reach a database whether it is one file or many."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from siteseek.config import Project

if TYPE_CHECKING:
    from siteseek.cluster.inspecting import InspectedShards

MAX_SHARDS = 4096


class Cluster(NamedTuple):
    shards: int
    address: str


def cluster_options(function: Callable[..., None]) -> Callable[..., None]:
    """The function gets `cluster`, which is None for one file."""

    @click.option(
        "--shards",
        type=click.IntRange(1, MAX_SHARDS),
        metavar="N",
        help="Use a database of N shards; see docs/scaling.md.",
    )
    @click.option("--ray", metavar="ADDRESS", help="The Ray cluster that holds the shards.  [default: local]")
    @functools.wraps(function)
    def invoke(shards: int | None, ray: str | None, **options: Any) -> None:
        if ray and not shards:
            raise click.UsageError("--ray needs --shards N.")
        function(cluster=Cluster(shards, ray or "local") if shards else None, **options)

    return invoke


@contextmanager
def readers_of(project: Project, cluster: Cluster | None) -> Iterator[InspectedShards | None]:
    if cluster is None:
        yield None
        return
    from siteseek.cluster.connection import connected

    with connected(cluster.address):
        from siteseek.cluster.inspecting import InspectedShards

        with closing(InspectedShards(project, cluster.shards)) as readers:
            yield readers
