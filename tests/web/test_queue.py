import trio
from starlette.exceptions import HTTPException

from siteseek.web import app


def test_a_flood_is_refused_past_the_limit_and_the_rest_is_answered(monkeypatch):
    monkeypatch.setattr(app, "MAX_WAITING", 5)
    queue, answers = app._Queue(1), []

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
