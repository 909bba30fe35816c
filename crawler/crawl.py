"""A crawl's loop: lanes fetch on trio, workers read the bodies, and a thread stores them and refills the lanes.

frontier table -> lanes -> backlog -> readers (processes) -> traversal (a thread) -> frontier table
"""

from __future__ import annotations

import resource
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

import trio

from siteseek.crawldb.control import Control, Tally
from siteseek.crawler.backlog import Backlog
from siteseek.crawler.fetch.addresses import VettedResolver
from siteseek.crawler.lanes import Lanes
from siteseek.crawler.states import Role
from siteseek.crawler.traversal import Traversal
from siteseek.crawler.visits import Visit

if TYPE_CHECKING:
    from siteseek.crawler.readers import Readers

OPEN_FILES = 8192


def crawl(
    traversal: Traversal,
    lanes: Lanes,
    readers: Callable[[], Readers],
    worker_count: int,
    control: Control,
    tally: Tally,
    may_end: Callable[[], bool],
) -> None:
    """Visit until the frontier is empty, the budgets are spent, or the job is told to stop.

    A shard waits for forwarded links instead, until `may_end` says that no more will come.
    """
    _allow_many_connections()
    try:
        trio.run(_crawl, traversal, lanes, readers, worker_count, control, tally, may_end)
    except BaseExceptionGroup as group:
        raise _first_in(group) from None
    finally:
        lanes.close_browser()


async def _crawl(
    traversal: Traversal,
    lanes: Lanes,
    readers: Callable[[], Readers],
    worker_count: int,
    control: Control,
    tally: Tally,
    may_end: Callable[[], bool],
) -> None:
    trio.socket.set_custom_hostname_resolver(VettedResolver())
    backlog = Backlog()
    thread = trio.CapacityLimiter(1)  # of its own, so that slow DNS lookups cannot take its slot
    to_store, being_read = trio.open_memory_channel[Callable[[], list[Visit]]](worker_count - 1)

    async def keep_reading() -> None:
        while True:
            batch = await backlog.next_batch()
            if any(visit.findings is None for visit in batch):
                await to_store.send(readers().start(batch, is_alone=len(batch) >= backlog.expected))
            else:
                await to_store.send(batch.copy)

    async with trio.open_nursery() as nursery:
        nursery.start_soon(keep_reading)
        batch: list[Visit] = []
        while True:
            taken = await trio.to_thread.run_sync(traversal.advance, batch, may_end, limiter=thread)
            _count(tally, batch, traversal.frontier.size)
            backlog.stored(batch)
            working = {} if control.stopping else traversal.frontier.in_flight
            lanes.update(working.keys(), taken, backlog, nursery)
            backlog.expected = sum(map(len, working.values()))
            if lanes.are_closed and backlog.is_empty and (control.stopping or traversal.is_over):
                break
            batch = await trio.to_thread.run_sync(await being_read.receive(), limiter=thread)
            shells = [visit for visit in batch if visit.is_unrendered_shell]
            batch = [visit for visit in batch if not visit.is_unrendered_shell]
            backlog.stored(shells)
            lanes.render(shells)
        nursery.cancel_scope.cancel()
    await lanes.aclose()


def _count(tally: Tally, batch: list[Visit], queued: int) -> None:
    tally.queued = queued
    for visit in batch:
        if not visit.target.is_of_app:  # its requests were counted as they were made
            tally.fetches += len(visit.replies)
            tally.bytes += sum(reply.size for reply in visit.replies)
        if visit.target.role == Role.PAGE:
            tally.visited += 1
            tally.failed += bool(visit.findings and visit.findings.error)


def _first_in(error: BaseException) -> BaseException:
    return _first_in(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


def _allow_many_connections() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        most = OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, OPEN_FILES)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, most), hard))
