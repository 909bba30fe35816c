import socket

import pytest
from starlette.exceptions import HTTPException
from starlette.requests import Request

from siteseek.config import Project
from siteseek.web import api, console
from siteseek.web.access import AccessControl
from siteseek.web.settings import ServeSettings

OPEN_TO_ALL = {"/api/search", "/api/complete", "/api/openapi.json", "/healthz", "/console/sign-in", "/console/sign-out"}
OPEN_TO_ALL.add("/api/searched")
PRIVATE = [(one.method, one.path) for one in (*api.routes, *console.routes) if one.path not in OPEN_TO_ALL]


def test_in_public_only_search_needs_no_token(public):
    assert public.json("/api/search", q="oolong")["total"] == 1
    for headers in ({}, {"authorization": "Bearer wrong"}, {"cookie": "siteseek_session=9999999999.00"}):
        assert {public.request(*route, headers=headers).status_code for route in PRIVATE} == {401}
    assert public.get("/metrics", headers={"authorization": f"Bearer {public.token}"}).status_code == 200
    assert not public.html("/", q="oolong").css("a[href*=console]")


def test_signing_in_gives_a_cookie_that_is_not_the_token(public):
    assert public.post("/console/sign-in", data={"token": "错"}).status_code == 401
    reply = public.post("/console/sign-in", data={"token": public.token})
    cookie = reply.headers["set-cookie"]
    assert reply.headers["location"] == "/find/console"
    assert public.token not in cookie and all(word in cookie for word in ("HttpOnly", "Secure", "Path=/find"))
    session = cookie.partition(";")[0]
    assert public.get("/console", headers={"cookie": session}).status_code == 200
    assert public.get("/console", headers={"cookie": session.replace("=", "=9")}).status_code == 401


@pytest.mark.parametrize("prefix", ["", "/find"])
def test_links_keep_the_proxys_prefix_whether_or_not_it_passes_that_on(public, prefix):
    headers = {"host": "example.com", "authorization": f"Bearer {public.token}"}
    for path in ("/?q=blend", "/console", "/console/pages", "/console/changes", "/console/broken"):
        values = [value or "" for node in public.html(prefix + path, headers).css("*") for value in node.attrs.values()]
        links = [value for value in values if value.startswith("/")]
        assert links and all(link.startswith("/find/") for link in links)
    assert public.get(f"{prefix}/static/search.js").status_code == 200


@pytest.mark.parametrize("header", ["x-forwarded-for", "forwarded", "x-real-ip"])
def test_a_proxy_does_not_pass_for_the_local_user(server, header):
    assert {server.request(*route, headers={header: "192.0.2.1"}).status_code for route in PRIVATE} == {403}
    assert server.get("/?q=tea", headers={header: "192.0.2.1"}).status_code == 200


def test_nor_does_one_that_adds_no_header(server):
    with socket.create_connection(("127.0.0.1", server.base_url.port)) as connection:
        connection.sendall(b"GET /api/status HTTP/1.0\r\nHost: 127.0.0.1\r\n\r\n")
        assert connection.recv(12).endswith(b" 403")


def test_off_loopback_with_no_token_the_console_is_closed(tmp_path):
    access = AccessControl(Project(tmp_path / "crawl.db"), "0.0.0.0", 8000)
    request = Request({"type": "http", "method": "GET", "http_version": "1.1", "headers": [(b"host", b"localhost")]})
    access.authorize(request, public=True, searches=True)
    with pytest.raises(HTTPException, match="SITESEEK_TOKEN"):
        access.authorize(request, public=False, searches=False)
    assert not access.sign_in(None, "")


@pytest.mark.parametrize("host", ["evil.example", "localhost.evil.example", "127.0.0.1.evil.example:80", "["])
def test_a_foreign_host_is_refused(server, public, host):
    assert server.get("/api/search?q=tea", headers={"host": host}).status_code == 403
    headers = {"host": host, "authorization": f"Bearer {public.token}"}
    assert public.post("/api/job?action=stop", headers=headers).status_code == 403


@pytest.mark.parametrize(
    "headers",
    [
        {"sec-fetch-site": "cross-site"},
        {"sec-fetch-site": "same-site"},
        {"origin": "https://evil.example"},
        {"origin": "http://127.0.0.1:1"},
        {"origin": "null"},
    ],
)
def test_controls_refuse_other_sites(server, headers):
    for path in ("/api/job?action=stop", "/console/job?action=stop"):
        assert server.post(path, headers=headers).status_code == 403
        assert server.post(path, headers={"origin": server.url.rstrip("/")}).status_code == 409  # nothing to stop


def test_cors_opens_search_alone_and_only_to_the_sites_named(server, public):
    def allowed(client, path, origin):
        headers = {"origin": origin, "authorization": f"Bearer {public.token}"}
        return client.get(path, headers=headers).headers.get("access-control-allow-origin")

    docs = "https://docs.example.com"
    assert allowed(public, "/api/search", docs) == allowed(public, "/api/search?limit=x", docs) == docs
    assert not allowed(public, "/api/search", "https://evil.example")
    assert not allowed(public, "/api/status", docs) and not allowed(server, "/api/search", docs)


@pytest.mark.parametrize(
    "wrong", [{"token": "short"}, {"port": 70000}, {"public_url": "example.com"}, {"cors_origins": ("https://a.b/c",)}]
)
def test_a_bad_setting_names_its_key(wrong):
    with pytest.raises(ValueError, match=f"^{next(iter(wrong))}: "):
        ServeSettings(**wrong)
