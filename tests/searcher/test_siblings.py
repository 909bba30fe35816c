"""Versions, copies and translations of a page."""

import pytest


def publish(site, project, pages):
    """Each page is its title, its text and what else its HTML has."""
    site.page("/", "<title>Contents</title>", *pages)
    for path, (title, text, *more) in pages.items():
        site.page(path, f"{''.join(more)}<title>{title}</title><p>{text}</p>")
    project.run(site.url())


def hits(site, project, query, **options):
    return [hit.url.removeprefix(site.origin) for hit in project.search(query, **options).hits]


@pytest.mark.parametrize(
    "folders",
    [
        ("latest/", "v4/", "v3/"),
        ("4.10/", "4.9/", "dev/"),
        ("stable/", "latest/", "2.0/"),
        ("", "2.x/", "next/"),
        ("current/", "15/", "9.6/"),
    ],
)
def test_versions_fold_into_the_current_one(site, project, folders):
    current, *old = paths = [f"/docs/{folder}hooks.html" for folder in folders]
    publish(site, project, {path: ("Hooks", f"{'A hook runs. ' * (n + 1)} word{n}x") for n, path in enumerate(paths)})
    results = project.search("hook")
    assert (results.total, results.hits[0].url) == (1, site.url(current))
    assert sorted(results.hits[0].duplicates) == sorted(map(site.url, old))
    assert hits(site, project, f"hook path:/docs/{folders[1]}") == hits(site, project, "hook word1x") == old[:1]


def test_a_page_that_the_current_version_lacks_comes_after_its_pages(site, project):
    shared = {f"/{folder}/start.html": ("Start", f"Begin in {folder}.") for folder in ("v1", "v2")}
    publish(
        site,
        project,
        shared | {"/v1/hooks.html": ("Hooks", "Hooks, hooks."), "/v2/api/hooks.html": ("Hooks", "On hooks.")},
    )
    assert hits(site, project, "hooks") == ["/v2/api/hooks.html", "/v1/hooks.html"]


@pytest.mark.parametrize("paths", [("/releases/1.2/", "/releases/1.3/"), ("/book/1/notes.html", "/book/2/notes.html")])
def test_numbered_folders_that_are_no_versions_stay_apart(site, project, paths):
    publish(site, project, {path: (f"Notes {n}", f"Tea number {n}.") for n, path in enumerate(paths)})
    assert project.search("tea").total == 2


@pytest.mark.parametrize(
    ("copy", "markup"),
    [("/a-2.html", '<link rel=canonical href="/a.html">'), ("/a.html?print=1", ""), ("/a_print.html", "")],
)
def test_a_copy_folds_into_its_original(site, project, copy, markup):
    publish(
        site,
        project,
        {copy: ("Print: Cider", "Cider, cider. Printed today.", markup), "/a.html": ("Cider", "On cider.")},
    )
    assert hits(site, project, "cider") == ["/a.html"]


@pytest.mark.parametrize("wrong", ["/", "/0.html"])
def test_one_wrong_canonical_on_every_page_loses_nothing(site, project, wrong):
    link = f'<link rel=canonical href="{wrong}">'
    publish(site, project, {f"/{n}.html": (f"Tea {n}", f"Tea number {n}.", link) for n in range(4)})
    assert project.search("tea").total == 4


LANGUAGES = {
    "/en/house.html": ("Houses", "The apt tool builds houses, and apt is quick.", "<html lang=en>"),
    "/de/house.html": ("Häuser", "Die Häuser werden mit apt und der Hand gebaut."),
    "/zh-CN/house.html": ("房屋", "用 apt 建造房屋。", "<html lang=zh-CN>"),
    "/zh-TW/house.html": ("房子", "我們用 apt 來蓋一間很大的房子。", "<html lang=en>"),
}


def test_each_page_has_a_language_and_is_stemmed_by_it(site, project):
    publish(site, project, LANGUAGES)
    assert sorted(hits(site, project, "apt lang:zh")) == ["/zh-CN/house.html", "/zh-TW/house.html"]
    assert hits(site, project, "apt lang:zh-cn") == ["/zh-CN/house.html"]
    (hit,) = project.search("Haus", all=True).hits
    assert [hit.snippet[start:end] for start, end in hit.highlights] == ["Häuser"]
    assert project.search("apt", count_sites=True).languages == {"zh": 2, "de": 1, "en": 1}
    assert project.cli("check")


@pytest.mark.parametrize(("reader", "first"), [("de-AT", "/de/"), ("en", "/en/"), ("zh", "/zh-")])
def test_the_readers_translation_comes_first(site, project, reader, first):
    publish(site, project, LANGUAGES)
    found = hits(site, project, "apt", prefer_language=reader)
    assert found[0].startswith(first)
    assert len(found) == 4
