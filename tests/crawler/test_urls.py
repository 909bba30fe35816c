import random

import pytest

from siteseek.crawldb.errors import UsageError
from siteseek.crawler.urls import absolute, typed_login, typed_url, without_tracking


@pytest.mark.parametrize(
    ("typed", "url"),
    [
        ("example.com", "https://example.com/"),
        (" Example.COM/Docs/#top ", "https://example.com/Docs/"),
        ("localhost:8000/a", "http://localhost:8000/a"),
        ("192.168.1.5", "http://192.168.1.5/"),
        ("[::1]:8000", "http://[::1]:8000/"),
        ("example.com:443", "https://example.com/"),
        ("HTTP://user:pw@example.com:80/a/../b", "http://example.com/b"),
        ("例子.中国/目录", "https://xn--fsqu00a.xn--fiqs8s/%E7%9B%AE%E5%BD%95"),
    ],
)
def test_a_seed_may_be_typed_loosely(typed, url):
    assert typed_url(typed) == url


@pytest.mark.parametrize(
    "typed",
    ["", "ftp://example.com/", "./site", "/var/www", "two words", "http://", "a:b:c", "a.com,b.com", "C:\\docs"],
)
def test_what_is_no_web_address_is_refused(typed):
    with pytest.raises(UsageError, match="not a web address"):
        typed_url(typed)


def test_a_password_is_taken_from_the_seed_and_never_echoed():
    assert typed_login("https://me:p%40ss@example.com/a@b") == "me:p@ss"
    assert typed_login("http://me:pa[ss@example.com/") == "me:pa[ss"
    with pytest.raises(UsageError) as refusal:
        typed_url("http://me:hunter2/x@example.com/")
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    ("spelled", "kept"),
    [
        ("a?utm_source=x&id=1&fbclid=y", "a?id=1"),
        ("a;jsessionid=AB12.node?x=1", "a?x=1"),
        ("a?PHPSESSID=abc", "a"),
        ("a?sid=" + "0f" * 16, "a"),
        ("(S(lit3py55t21z5v55vlm25s55))/a.aspx", "a.aspx"),
        ("a?sid=42&session_id=7", "a?sid=42&session_id=7"),
        ("a?b=2&a=1&flag", "a?b=2&a=1&flag"),
        ("a?sort_by=name&p=2", "a?p=2"),
    ],
)
def test_sessions_and_tracking_are_dropped_and_nothing_else(spelled, kept):
    assert without_tracking(f"http://h/{spelled}", ["sort_*"]) == f"http://h/{kept}"


def test_any_href_gives_a_settled_url_or_none():
    rng = random.Random(1)
    pieces = ["/", "//", "..", "?", "#", "%", "%zz", "@", ":", "\\", " ", "\n", "http:", "a", "茶", "[", "&", ";", "\0"]
    urls = [absolute("http://h/d/p", "".join(rng.choices(pieces, k=rng.randrange(8))), "gbk") for _ in range(3000)]
    assert None in urls
    for url in map(without_tracking, filter(None, urls)):
        assert url.isascii()
        assert without_tracking(absolute("http://other/", url)) == url
