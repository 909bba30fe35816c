from xml.etree import ElementTree


def titles(response):
    return [one.text for one in ElementTree.fromstring(response.content).iterfind("{*}entry/{*}title")]


def test_any_query_is_a_feed(server, shop):
    assert titles(server.get("/feed.atom", params={"q": "strange"})) == [shop.markup]
    assert server.get("/feed.atom").status_code == 400


def test_the_changes_are_a_feed_for_the_owner(public):
    assert public.get("/console/changes.atom").headers["www-authenticate"].startswith("Basic")
    assert titles(public.get("/console/changes.atom", auth=("me", public.token)))[0] == "changed: 西湖龙井"
    assert public.get("/api/status", auth=("me", public.token)).status_code == 401
