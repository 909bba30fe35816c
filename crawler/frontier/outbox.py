"""Links between shards. Each host belongs to one shard, which alone fetches from it; the others forward links to it.

An outbox row names a page and holds no links. The message is built when it is collected, and lists all that the
page now links to on the other shard, so it may be delivered twice, or late, and do no harm. The receiver keeps a
stub row for the page, from which link text and authority are computed as they are in a single file.
"""

from __future__ import annotations

import hashlib
import sqlite3
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from siteseek.crawler.frontier import graph
from siteseek.crawler.frontier.graph import Node
from siteseek.crawler.frontier.scope import Scope
from siteseek.crawler.sites import Site
from siteseek.crawler.states import LinkKind
from siteseek.crawler.urls import host_of
from siteseek.crawler.visits import Links

MESSAGES_AT_ONCE = 500


@lru_cache(maxsize=10_000)
def shard_of(host: str, count: int) -> int:
    """Stored files depend on this function: it must never change."""
    return int.from_bytes(hashlib.sha256(host.encode()).digest()[:8]) % count


class ShardId(NamedTuple):
    """Which shard this is. One file is the only shard of one."""

    number: int = 0
    of: int = 1

    def owns(self, host: str) -> bool:
        return self.of == 1 or shard_of(host, self.of) == self.number


class OutboxEntry(NamedTuple):
    shard: int
    from_id: int
    ticket: int


class ForwardedLinks(NamedTuple):
    receipt: OutboxEntry
    site: str
    source: Node  # its ids are those of the sender's file
    links: Links
    redirects: int
    is_scope_root: bool


def enqueue(
    connection: sqlite3.Connection,
    this_shard: ShardId,
    node: Node,
    links: Links,
    redirects: int,
    *,
    is_scope_root: bool,
) -> None:
    shards = {shard_of(host_of(url), this_shard.of) for url in links}
    if is_scope_root and any(link.kind == LinkKind.REDIRECT for link in links.values()):
        shards = set(range(this_shard.of))  # it widens the scope, which every shard must know
    connection.executemany(
        """INSERT INTO outbox (shard, from_id, redirects) VALUES (?, ?, ?)
           ON CONFLICT DO UPDATE SET ticket = ticket + 1, redirects = excluded.redirects""",
        [(shard, node.id, redirects) for shard in shards - {this_shard.number}],
    )


def collect(
    connection: sqlite3.Connection, this_shard: ShardId, scope: Scope, sites: Mapping[int, Site]
) -> list[ForwardedLinks]:
    rows = connection.execute(
        "SELECT shard, from_id, ticket, redirects, url FROM outbox JOIN urls ON id = from_id LIMIT ?",
        (MESSAGES_AT_ONCE,),
    ).fetchall()
    nodes, messages = graph.load_nodes(connection, [row[-1] for row in rows]), []
    for shard, from_id, ticket, redirects, url in rows:
        receipt, site = OutboxEntry(shard, from_id, ticket), sites.get(nodes[url].site_id or 0)
        if site is None:  # it has left the config since
            acknowledge(connection, [receipt])
            continue
        links = {
            target: link
            for target, link in graph.links_from(connection, from_id).items()
            if link.kind == LinkKind.REDIRECT or shard_of(host_of(target), this_shard.of) == shard
        }
        messages.append(
            ForwardedLinks(receipt, site.name, nodes[url], links, redirects, scope.is_scope_root(site, url))
        )
    return messages


def acknowledge(connection: sqlite3.Connection, receipts: list[OutboxEntry]) -> None:
    """Call this once the receiver has committed. A page that was queued again meanwhile stays."""
    connection.executemany("DELETE FROM outbox WHERE shard = ? AND from_id = ? AND ticket = ?", receipts)
