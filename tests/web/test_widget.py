"""The search box, on another site and under a strict policy."""

import gzip
import json

import httpx
import pytest

CONFIG = "workers = 1\n"
ENDLESS_PATIENCE = "const set = setTimeout; window.setTimeout = (run, ms) => (ms < 1000 ? set(run, ms) : 0)"


@pytest.fixture
def docs(site, project, serve):
    """A crawled site whose home page has the box."""
    blends = [f"/blend/{number}" for number in range(10)]
    site.page("/", "<title>Home</title>", "/tea", "/zh/tea", *blends)
    for path in blends:
        site.page(path, f"<title>Blend</title><p>The house mixture at {path}.</p>")
    site.page(
        "/tea",
        "<html lang=en><title>Tea</title><h1>Tea</h1><p>A leaf.</p>"
        "<h2 id=a>Kettles</h2><p>An iron kettle.</p><h2 id=b>Care</h2><p>Dry the kettle.</p>",
    )
    site.page("/zh/tea", "<html lang=zh><title>茶壶</title><p>紫砂茶壶 kettle</p>")
    project.run(site.url())
    project.configure(f'{CONFIG}[serve]\ncors_origins = ["{site.origin}"]')
    site.server = serve()

    def embed(attributes=""):
        origin = site.server.url.rstrip("/")
        policy = f"default-src 'none'; script-src {origin}; connect-src {origin}; require-trusted-types-for 'script'"
        html = f'<siteseek-box {attributes}></siteseek-box><script src="{origin}/widget.js" defer></script>'
        site.page("/box", html, headers=[("Content-Security-Policy", policy)])
        return site.url("/box")

    site.embed = embed
    return site


def test_the_keyboard_alone_finds_a_section_and_only_the_last_query_is_logged(new_tab, docs, project, eventually):
    tab = new_tab()
    tab.goto(docs.embed("language=en"))
    tab.keyboard.press("/")
    tab.get_by_role("combobox").press_sequentially("kett", delay=90)
    tab.get_by_role("option", name="Care", exact=True).wait_for()
    assert tab.get_by_role("option").count() == 2
    assert tab.locator("a.hit b").inner_text() == "Tea › Kettles"
    assert tab.locator("a.hit b mark").all_inner_texts() == ["Kettles"]
    tab.keyboard.press("ArrowDown")
    tab.keyboard.press("Enter")
    tab.wait_for_url(docs.url("/tea#b"))
    (row,) = eventually(lambda: project.json("queries"))
    assert (row["query"], row["searches"], row["clicks"]) == ("kett", 1, 1)


def test_an_input_method_keeps_its_keys(new_tab, docs):
    tab = new_tab(viewport={"width": 360, "height": 640}, color_scheme="dark")
    tab.goto(docs.embed("lang=zh"))
    tab.get_by_role("button", name="搜索").click()
    tab.context.new_cdp_session(tab).send(
        "Input.imeSetComposition", {"text": "chahu", "selectionStart": 5, "selectionEnd": 5}
    )
    tab.get_by_role("option", name="茶壶").wait_for()
    tab.get_by_role("combobox").dispatch_event("keydown", {"key": "Enter", "isComposing": True})
    assert tab.get_by_role("dialog").bounding_box()["width"] == 360


def test_a_late_answer_is_dropped_and_a_dead_server_is_said(new_tab, docs):
    tab, held = new_tab(), []
    tab.goto(docs.embed())
    tab.route("**/api/search?q=leaf&*", lambda route: held.append(route))
    tab.keyboard.press("Control+k")
    with tab.expect_request("**/api/search?q=leaf&*"):
        tab.get_by_role("combobox").fill("leaf")
    tab.get_by_role("combobox").fill("紫砂")
    tab.get_by_role("option", name="茶壶").wait_for()
    held[0].continue_()
    tab.wait_for_timeout(200)
    assert tab.get_by_role("option").count() == 1
    tab.route("**/api/search*", lambda route: route.abort())
    tab.get_by_role("combobox").fill("tea")
    tab.get_by_text("Search is not available").wait_for()


def opened(tab, url, text=""):
    tab.goto(url)
    tab.keyboard.press("Control+k")
    tab.get_by_role("combobox").fill(text)
    return tab.get_by_role("combobox")


def test_a_server_that_hangs_is_said_and_enter_tries_again(new_tab, docs):
    tab = new_tab()
    box = opened(tab, docs.embed(), "leaf")
    tab.get_by_role("option", name="Tea").wait_for()
    tab.route("**/api/search?*", lambda route: None, times=1)
    box.fill("紫砂")
    box.press("Enter")
    tab.get_by_text("Search is not available").wait_for()
    assert tab.get_by_role("option").count() == 0
    box.press("Enter")
    tab.get_by_role("option", name="茶壶").wait_for()
    assert tab.url == docs.url("/box")


def test_a_copy_of_the_script_outlives_a_server_that_is_down_when_the_page_loads(new_tab, docs):
    docs.file("/box.js", docs.server.get("/widget.js").content, "text/javascript; charset=utf-8")
    docs.page("/own", f'<siteseek-box server="{docs.server.url}"></siteseek-box><script src="/box.js"></script>')
    tab = new_tab()
    tab.route(f"{docs.server.url}**", lambda route: route.abort())
    box = opened(tab, docs.url("/own"), "leaf")
    tab.get_by_text("Search is not available").wait_for()
    tab.unroute_all()
    box.press("Enter")
    tab.get_by_role("option", name="Tea").wait_for()


@pytest.mark.parametrize("then", ["waits", "escapes", "types on"])
def test_an_early_enter_opens_only_the_hit_that_is_still_wanted(new_tab, docs, then):
    tab, held = new_tab(), []
    tab.add_init_script(ENDLESS_PATIENCE)
    box = opened(tab, docs.embed(), "leaf")
    tab.get_by_role("option", name="Tea").wait_for()
    tab.evaluate("window.clicks = 0; addEventListener('click', () => clicks++)")
    tab.route(lambda url: httpx.URL(url).params.get("q") == "紫砂", lambda route: held.append(route))
    with tab.expect_request("**/api/search?*"):
        box.fill("紫砂")
        box.press("Enter")
    assert tab.get_by_role("option", name="Tea").evaluate("hit => getComputedStyle(hit).pointerEvents") == "none"
    if then == "escapes":
        box.press("Escape")
    elif then == "types on":
        box.fill("紫砂茶")
    while not held:
        tab.wait_for_timeout(10)
    held[0].continue_()
    if then == "waits":
        tab.wait_for_url(docs.url("/zh/tea"))
    else:
        tab.locator("a.hit", has_text="茶壶").wait_for(state="attached")
        assert tab.evaluate("clicks") == 0


def test_a_query_is_logged_as_typed_with_its_filter_when_the_visitor_leaves(new_tab, docs, project, eventually):
    tab = new_tab()
    opened(tab, docs.embed("path=/blend"), "Kett")
    tab.goto(docs.url())
    (row,) = eventually(lambda: project.json("queries"))
    assert (row["query"], row["filter"], row["searches"], row["hits"]) == ("kett", "path:/blend", 1, 0)


def test_a_query_is_logged_once_though_the_box_is_closed_before_a_hit_is_chosen(new_tab, docs, project, eventually):
    tab = new_tab()
    box = opened(tab, docs.embed(), "leaf")
    with tab.expect_request("**/api/searched?*"):
        box.press("Escape")
    tab.keyboard.press("Control+k")
    tab.get_by_role("option", name="Tea").click()
    (row,) = eventually(lambda: [row for row in project.json("queries") if row["clicks"]])
    assert (row["searches"], row["clicks"]) == (1, 1)


def test_a_suggestion_can_be_chosen(new_tab, docs):
    tab = new_tab()
    box = opened(tab, docs.embed(), "laef")
    tab.get_by_role("option", name="Did you mean leaf?").wait_for()
    box.press("Enter")
    tab.get_by_role("option", name="Tea").wait_for()
    assert box.input_value() == "leaf"


def test_the_last_option_leads_to_the_rest_of_the_hits(new_tab, docs):
    tab = new_tab()
    box = opened(tab, docs.embed("path=/blend"), "kettle mixt")
    tab.get_by_role("option", name="See all").wait_for()
    box.press("ArrowUp")
    box.press("Enter")
    tab.get_by_role("heading", name="10 results").wait_for()


def test_hits_name_their_sites_and_the_current_one_can_come_first(new_tab, docs, project):
    page = {"url": "https://other.example/leaf", "title": "Green", "text": "A leaf."}
    (project.folder / "pages.jsonl").write_text(json.dumps(page))
    project.cli("import", "pages.jsonl")
    tab = new_tab()
    with tab.expect_request("**/api/search?*") as asked:
        opened(tab, docs.embed("prefer-current"), "leaf")
    tab.get_by_role("option", name="other.example").wait_for()
    assert httpx.URL(asked.value.url).params["near"] == docs.url("/box")
    assert docs.host in tab.get_by_role("option", name="Tea").inner_text()


def test_the_box_follows_the_pages_theme_and_not_the_systems(new_tab, docs):
    tab = new_tab(color_scheme="dark")
    opened(tab, docs.embed())
    paper = "dialog => getComputedStyle(dialog).backgroundColor"
    for style, colour in [
        ("", "rgb(255, 255, 255)"),
        ("background: oklch(0.2 0.02 250)", "rgb(29, 34, 33)"),
        ("background: #fafafa", "rgb(255, 255, 255)"),
        ("color: #eee", "rgb(29, 34, 33)"),
        ("color: #eee; --siteseek-color-scheme: light", "rgb(255, 255, 255)"),
    ]:
        tab.evaluate("style => { document.body.style.cssText = style }", style)
        assert tab.get_by_role("dialog").evaluate(paper) == colour, style


def test_the_script_is_small(server):
    assert len(gzip.compress(server.get("/widget.js").content)) < 10_000


def test_a_hit_outside_the_main_text_says_so(new_tab, docs, project):
    project.sql("UPDATE pages SET side_text = 'I saw an otter.' WHERE title = 'Tea'")
    project.cli("index")
    tab = new_tab()
    tab.goto(docs.embed())
    tab.keyboard.press("/")
    tab.get_by_role("combobox").fill("otter")
    assert "Found outside the main text" in tab.get_by_role("option", name="otter").inner_text()


def test_a_site_that_does_not_exist_is_named(new_tab, docs):
    tab = new_tab()
    tab.goto(docs.embed("site=coffee"))
    tab.keyboard.press("/")
    tab.get_by_role("combobox").fill("kettle")
    assert tab.get_by_text("There is no site").inner_text() == "There is no site “coffee”."
