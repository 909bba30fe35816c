"""Links whose label or attributes say that they act, and the pages of manuals that look like them."""

import re

import pytest

from siteseek.crawldb.markup import parse_tree
from siteseek.crawler.discover.links import PageLinks
from siteseek.crawler.discover.scripted import guess_links, scripted_controls

ACTIONS = {
    "/portal/logout": "<a href={}>Log out</a>",
    "/app/auth/logout": "<a href={}>Logout (ada)</a>",
    "/portal/logout.php": "<a href={}>退出登录</a>",
    "/session/end": "<a href={0}><img src=door.png></a><a href={0}>Sign out</a>",
    "/bye": "<a href={}><i class='fa fa-sign-out'></i></a>",
    "/items/7": "<a href={} data-method=delete>Withdraw</a>",
    "/items/8": "<a href={} data-confirm=Sure?>Withdraw</a>",
    "/items/9": """<a href={} onclick="return confirm('Sure?')">Withdraw</a>""",
    "/do?op=rm&id=8": "<a href='{}'>[Delete]</a>",
    "/do?op=rm&id=9": "<a href='{}' aria-label=Remove>−</a>",
    "/notes/rope/drop": "<a href={}>Delete this note</a>",
    "/orders/4/shelve": """<button onclick="location.href='{}'">Archive</button>""",
    "/orders/4/x": """<span onclick="location.href='{}'">删除</span>""",
}
PAGES = {
    "/api/logout/": "<a href={}>logout</a>",
    "/docs/sign-out": "<a href={}>Sign out</a>",
    "/auth/logout.html": "<a href={}>Log out</a>",
    "/sdk/signOut": "<a href={}>signOut()</a>",
    "/kb?id=4": "<a href={}>Delete a branch</a>",
    "/kb/5": "<a href={}>How to log out</a>",
    "/cpp/keyword/delete": "<a href={}>delete</a>",
    "/15/sql-delete.html": "<a href={}>DELETE</a>",
    "/index.php?title=Delete": "<a href={}>Delete</a>",
    "/reference/users": "<a href={} data-method=post>Create a user</a>",
    "/items/1": "<a href={0} data-method=delete>Delete</a> <a href={0}>Rope</a>",
    "/items/2": "<a href={} data-method=get>Tar</a>",
    "/2024/": "<a href={}>Archive</a>",
    "/orders/5": """<button onclick="location.href='{}'">Details</button>""",
}


def guessed(html, **options):
    tree = parse_tree(html)
    return guess_links(tree, scripted_controls(tree), **options)


def test_a_link_that_acts_is_not_requested_and_a_page_about_that_is(site, project):
    links = " ".join(markup.format(path) for path, markup in (ACTIONS | PAGES).items())
    site.page("/", f"<meta charset=utf-8><p>The office.</p>{links}")
    project.run(site.url())
    assert set(site.requested) == {"/", *PAGES}
    assert project.json("why", site.url("/session/end"))["reason"] == "tool_view"

    project.run(allow_views=("/items/7",))
    assert set(site.requested) & set(ACTIONS) == {"/items/7"}


@pytest.mark.parametrize(
    ("href", "label", "kind"),
    [
        ("/exit.html", "Log out", "action"),
        ("/notes/rope/delete", "Delete", "action"),
        ("/docs/delete", "Delete", "link"),
    ],
)
def test_with_a_login_fewer_links_get_the_benefit_of_the_doubt(href, label, kind):
    page = PageLinks(parse_tree(f"<a href={href}>{label}</a>"), "https://a.org/", "utf-8", (), has_login=True)
    assert [link.kind for link in page.links({}, nofollow=False).values()] == [kind]


def test_a_link_inside_a_script_is_judged_in_the_same_way():
    links = {path: markup for path, markup in (ACTIONS | PAGES).items() if re.match("<a [^>]*>[^<]+</a>$", markup)}
    html = f"<script>template = `{''.join(markup.format(path) for path, markup in links.items())}`</script>"
    assert set(guessed(html)) == set(links) & set(PAGES)


def test_where_a_rendered_app_may_send_the_browser_is_no_link():
    html = "<script>function exit() { location.href = '/leave' }</script><li onclick=\"location = '/card'\">Card"
    assert list(guessed(html, is_rendered=True)) == ["/card"]
