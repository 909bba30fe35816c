import pytest
import trio
from starlette.exceptions import HTTPException

from siteseek.web import app


@pytest.mark.parametrize("threads", [0, 1])
def test_a_flood_is_refused_past_the_limit_and_the_rest_is_answered(monkeypatch, threads):
    monkeypatch.setattr(app, "MAX_WAITING", 5)
    queue, answers = app._Queue(threads), []

    async def ask():
        try:
            answers.append(await queue.run(lambda *_: 200, None, None))
        except HTTPException as http_error:
            answers.append(http_error.status_code)

    async def flood():
        async with trio.open_nursery() as nursery:
            for _ in range(20):
                nursery.start_soon(ask)

    trio.run(flood)
    assert sorted(answers) == [200] * 6 + [503] * 14


def test_searches_on_the_event_loop_let_other_work_in_between():
    queue, order = app._Queue(0), []

    async def main():
        async with trio.open_nursery() as nursery:
            for _ in range(50):
                nursery.start_soon(queue.run, lambda *_: order.append("search"), None, None)
            while not order:
                await trio.lowlevel.checkpoint()
            order.append("other")

    trio.run(main)
    assert len(order) == 51
    assert order.index("other") < 5
