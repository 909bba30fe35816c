import os
import time
from contextlib import closing

import pytest

from siteseek.crawldb.workers import WorkerLost, Workers


@pytest.fixture
def workers():
    with closing(Workers(2)) as workers:
        yield workers


def test_results_come_in_order_and_errors_as_they_were(workers):
    assert list(workers.map(abs, range(0, -20, -1))) == list(range(20))
    with pytest.raises(ValueError, match="tea"):
        workers.submit(int, "tea").result()


def test_an_item_that_takes_too_long_costs_only_itself(workers):
    workers.submit(abs, 0).result()
    expressions = ["1", "__import__('time').sleep(99)", "3"]
    assert workers.each(eval, expressions, 1)() == [1, None, 3]


def test_a_worker_that_dies_is_replaced(workers):
    with pytest.raises(WorkerLost):
        workers.submit(os._exit, 1).result()
    assert workers.submit(abs, -1).result() == 1


def test_closing_does_not_wait_for_work_under_way(workers):
    workers.submit(abs, 0).result()
    endless = workers.submit(time.sleep, 1e6)
    time.sleep(0.1)
    workers.close()
    assert endless.cancelled() or isinstance(endless.exception(), WorkerLost)


def test_closing_starts_nothing_that_was_waiting_its_turn(workers):
    for _ in range(workers.count):
        workers.submit(time.sleep, 1e6, urgent=True)
    time.sleep(0.1)
    waiting = workers.submit(time.sleep, 1e6)
    time.sleep(0.1)
    workers.close()
    assert waiting.cancelled() or isinstance(waiting.exception(), WorkerLost)


def test_a_call_that_cannot_be_sent_takes_up_no_worker(workers):
    for _ in range(workers.count):
        assert workers.submit(len, lambda: 1).exception()
    assert workers.submit(len, "ab").result(60) == 2
