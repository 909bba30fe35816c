import asyncio

import pytest
from starlette.exceptions import HTTPException
from starlette.requests import Request

from siteseek.web import app, queues


def test_a_flood_is_refused_past_the_limit_and_the_rest_is_answered_in_order(monkeypatch):
    monkeypatch.setattr(queues, "MAX_WAITING", 5)
    queue, answered, refusals = queues.Queue(), [], []

    async def ask(number):
        try:
            async with queue:
                await asyncio.sleep(0)
                answered.append(number)
        except HTTPException as http_error:
            refusals.append(http_error.status_code)

    async def flood():
        await asyncio.gather(*map(ask, range(20)))
        await ask(20)

    asyncio.run(flood())
    assert (answered, refusals) == ([0, 1, 2, 3, 4, 5, 20], [503] * 14)


def test_a_body_that_trickles_in_has_one_deadline(monkeypatch):
    monkeypatch.setattr(app, "BODY_SECONDS", 0.05)

    async def trickle():
        await asyncio.sleep(0.01)
        return {"type": "http.request", "body": b"x", "more_body": True}

    with pytest.raises(HTTPException, match="408"):
        asyncio.run(app._body_in_time(Request({"type": "http"}, trickle)))
