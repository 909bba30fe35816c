"""Small sites with the oddities that real crawls meet. The cases in web-cases.json are model-labelled."""

import base64
import gzip
import json
import zlib
from contextlib import suppress
from pathlib import Path

import pytest

from fake_site import Answer
from siteseek import SiteseekError

CASES = json.loads(Path(__file__).with_name("web-cases.json").read_text(encoding="utf-8"))
COMPRESS = {
    None: bytes,
    "gzip": gzip.compress,
    "deflate": zlib.compress,
    "raw-deflate": lambda data: zlib.compress(data, wbits=-15),
}


def answer_of(response, origin):
    if "body_b64" in response:
        body = base64.b64decode(response["body_b64"])
    else:
        body = response.get("text", "").replace("{origin}", origin).encode(response.get("encoding", "utf-8"))
    headers = [(name, value.replace("{origin}", origin)) for name, value in response.get("headers", [])]
    return Answer(COMPRESS[response.get("compress")](body), response.get("status", 200), headers)


@pytest.mark.parametrize("case", CASES, ids=[case["id"] for case in CASES])
def test_an_odd_site_is_crawled_right_twice(case, site, project):
    for target, route in case["routes"].items():
        site.routes[target] = [answer_of(one, site.origin) for one in (route if isinstance(route, list) else [route])]
    expect = case["expect"]
    for _ in range(2):
        with suppress(*[SiteseekError] * (case["seed"] in expect["not_requested"])):
            project.run(site.url(case["seed"]))
        asked = {request.target for request in site.log}
        assert asked >= set(expect["requested"])
        assert not asked & set(expect["not_requested"])
        assert {word: project.finds(word) for word in expect["finds"]} == {
            word: sorted(targets) for word, targets in expect["finds"].items()
        }
