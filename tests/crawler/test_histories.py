"""Particular histories of runs that must end with the pages of a fresh crawl."""

import pytest

from histories import StopsAfter

DATED = '<meta property="article:published_time" content="2020-03-05T09:30:00Z">'


def sitemap(site, *targets):
    urls = "".join(f"<url><loc>{site.url(target)}</loc></url>" for target in targets)
    return site.file("/sitemap.xml", f"<urlset>{urls}</urlset>", "application/xml")


def configure(project, **seeds):
    project.configure("".join(f'[sites.{name}]\nseeds = ["{seed}"]\n' for name, seed in seeds.items()))


def sitemap_statuses_of_a_run(site, project):
    site.log.clear()
    project.run()
    return [request.status for request in site.log if request.target == "/sitemap.xml"]


@pytest.mark.parametrize("has_etag", [True, False])
def test_a_sitemap_that_is_read_before_the_seed_has_landed_loses_no_page(site, project, has_etag):
    for source, target in [("/latest/", "/stable/"), ("/stable/", "/current/"), ("/current/", "/v1/")]:
        site.redirect(source, target)
    site.about("/v1/", "harbour")
    for listed in (["/v1/a"], ["/v1/a", "/v1/b"]):
        site.about(listed[-1], f"otter {len(listed)}")
        answer = sitemap(site, *listed, "/blog/a")
        answer.headers = [pair for pair in answer.headers if has_etag or pair[0] != "ETag"]
        project.run(site.url("/latest/"))
        assert project.finds("otter") == listed
    assert sitemap_statuses_of_a_run(site, project) == [304 if has_etag else 200]
    assert project.finds("otter") == ["/v1/a", "/v1/b"]
    assert project.row(site.url("/blog/a")) is None


def test_an_unchanged_sitemap_gives_the_pages_of_the_folder_that_the_seed_moves_to(site, project):
    sitemap(site, "/v1/a", "/v2/a")
    for folder in ("/v1/", "/v2/", "/v1/"):
        site.about(folder, "harbour")
        site.about(folder + "a", f"otter of {folder}")
        site.redirect("/latest/", folder)
        project.run(site.url("/latest/"))
        assert project.finds("otter") == [folder + "a"]
        assert sitemap_statuses_of_a_run(site, project) == [304]


def test_an_unchanged_sitemap_gives_the_pages_of_a_new_site_on_its_host(site, new_site, project):
    other = new_site()
    other.about("/", "harbour")
    sitemap(site, "/x/a", "/y/a")
    for folder in ("/x/", "/y/"):
        site.about(folder, "harbour")
        site.about(folder + "a", f"otter of {folder}")
    configure(project, x=site.url("/x/"))
    project.run()
    configure(project, x=site.url("/x/"), other=other.url())
    assert sitemap_statuses_of_a_run(site, project) == [304]
    configure(project, x=site.url("/x/"), y=site.url("/y/"), other=other.url())
    project.run()
    assert project.finds("otter") == ["/x/a", "/y/a"]


@pytest.fixture
def two_sites(new_site, project):
    a, b = new_site(), new_site()
    a.about("/", "harbour")
    b.about("/", "quay")
    configure(project, a=a.url(), b=b.url())
    return a, b


@pytest.mark.parametrize("head", ["", DATED], ids=["removed", "kept"])
def test_a_page_goes_with_the_held_page_of_another_site_that_linked_to_it(two_sites, project, head):
    a, b = two_sites
    a.about("/7", "otter")
    many = [f"/{number}" for number in range(25)]
    for target in many:
        b.about(target, f"crane{target[1:]}")
    b.page("/5", f"{head}<title>Notice</title><p>The ferry is late.</p>", a.url("/7"))
    b.about("/", "quay", *many)
    project.run()
    b.about("/", "quay")
    project.run(sites=["b"])
    project.run(sites=["a"])
    assert project.finds("otter") == ([] if head else ["/7"])
    project.run(sites=["b"], force=True)
    project.run(sites=["a"])
    assert project.finds("otter") == []


@pytest.mark.parametrize("is_linked_again", [True, False])
def test_a_page_waits_for_the_stopped_site_that_linked_to_it(two_sites, project, is_linked_again):
    a, b = two_sites
    a.about("/7", "otter")
    b.about("/", "quay", "/5")
    b.about("/5", "crane", a.url("/7"))
    project.run()
    b.about("/", "quay", "/chain0")
    for number in range(6):
        b.about(f"/chain{number}", f"link{number}", f"/chain{number + 1}")
    b.about("/chain6", "anchor", *["/5"] * is_linked_again)
    b.log.clear()
    project.run(sites=["b"], control=StopsAfter(b, 3))
    project.run(sites=["a"])
    assert project.finds("otter") == ["/7"]
    project.run(sites=["b"])
    project.run(sites=["a"])
    assert project.finds("otter") == ["/7"] * is_linked_again
    if is_linked_again:
        assert project.row(a.url("/7"))["depth"] == 9


@pytest.mark.parametrize("has_other_way_in", [True, False])
def test_a_cycle_across_sites_that_run_apart_stays_only_while_something_leads_to_it(
    two_sites, project, has_other_way_in
):
    a, b = two_sites
    a.about("/", "harbour", "/a")
    a.about("/a", "otter", b.url("/b"))
    b.about("/b", "sea otter", a.url("/a"))
    b.about("/", "quay", "/1")
    b.about("/1", "crane", "/2")
    b.about("/2", "ferry", *["/b"] * has_other_way_in)
    project.run()
    a.about("/", "harbour")
    project.run(sites=["a"])
    assert project.finds("otter") == (["/a", "/b"] if has_other_way_in else ["/b"])
    for name in "bab":
        project.run(sites=[name])
        assert project.finds("otter") == (["/a", "/b"] if has_other_way_in else [])


def variants(site, count):
    targets = [f"/s?a={number}&b=1&c=1" for number in range(count)]
    for number, target in enumerate(targets):
        site.about(target, f"otter {number}")
    return targets


def test_variants_that_arrive_a_few_to_a_run_meet_the_limit(site, project):
    for count, found in [(2, 2), (4, 4), (6, 5), (8, 5)]:
        site.about("/", "harbour", *variants(site, count))
        project.run(site.url(), max_query_variants=5)
        assert len(project.finds("otter")) == found


def test_variants_that_find_a_new_path_are_not_counted_twice(site, project):
    targets = variants(site, 5)
    site.about("/all", "quay", *targets[:4])
    for links in (targets[:4], targets[4:]):
        site.about("/", "harbour", "/all", *links)
        project.run(site.url(), max_query_variants=5)
    assert project.finds("otter") == targets


def test_sitemaps_that_arrive_a_few_to_a_run_meet_the_limit(site, project):
    site.about("/", "harbour")
    site.fallback = lambda target: site.file(target, "<urlset></urlset>", "application/xml")
    site.robots("")
    for count in (6, 12):
        parts = "".join(f"<sitemap><loc>{site.url(f'/{number}.xml')}</loc></sitemap>" for number in range(count))
        site.file("/sitemap.xml", f"<sitemapindex>{parts}</sitemapindex>", "application/xml")
        project.run(site.url(), max_query_variants=1)
    assert project.sql("SELECT count(*) FROM urls WHERE reason = 'too_many_variants'") == [(3,)]


@pytest.mark.parametrize("head", ["", '<meta name="robots" content="noindex">'], ids=["page", "noindex"])
@pytest.mark.parametrize(("end", "found"), [("/missing", []), ("/", ["/2"])])
def test_a_temporary_redirect_drops_the_links_only_if_it_ends_at_not_found(site, project, head, end, found):
    site.about("/", "harbour", "/1")
    page = site.page("/1", f"{head}<title>The quay</title><p>Boats moor here.</p>", "/2")
    site.about("/2", "otter")
    project.run(site.url())
    site.redirect("/1", end, 302)
    project.run()
    assert project.finds("otter") == found
    site.routes["/1"] = page
    project.run()
    assert project.finds("otter") == ["/2"]


@pytest.mark.parametrize(
    ("status", "state", "found"), [(404, "gone", []), (301, "redirect", []), (503, "kept", ["/old"])]
)
def test_an_article_that_answers_before_it_loses_its_last_link_is_kept_only_if_it_is_still_there(
    site, project, status, state, found
):
    site.about("/", "harbour", "/list")
    site.about("/list", "quay", "/neighbour")
    neighbour = f"{DATED}<title>The ferry</title><p>The ferry is late."
    site.page("/neighbour", f'{neighbour} See <a href="/old">what was seen by the quay</a>.')
    site.page("/old", f"{DATED}<title>Notice</title><p>An otter was seen.</p>")
    project.run(site.url(), revisit="new")
    site.page("/neighbour", neighbour)
    site.status("/old", status, ("Location", "/"))
    project.sql("UPDATE urls SET revisit_at = '2001' WHERE url = ?", site.url("/old"))
    summary = project.run(revisit="new", retries=0)
    assert site.requested[-2:] == ["/old", "/neighbour"]  # a spot check comes last
    assert (project.row(site.url("/old"))["state"], project.finds("otter")) == (state, found)
    assert any("the last text stays" in warning for warning in summary.warnings) == bool(found)


@pytest.mark.parametrize(("limit", "found"), [(4, []), (5, ["/5"])])
def test_a_path_that_is_found_again_is_held_to_max_redirects(site, project, limit, found):
    site.about("/", "harbour", "/list", "/3")
    site.about("/list", "quay", "/0")
    for number in range(5):
        site.redirect(f"/{number}", f"/{number + 1}")
    site.about("/5", "otter")
    project.run(site.url(), max_redirects=limit, revisit="new")
    assert project.finds("otter") == ["/5"]
    site.about("/", "harbour", "/list")
    for _ in range(2):
        project.run(max_redirects=limit, revisit="new")  # so the redirects are not requested again
        assert project.finds("otter") == found
