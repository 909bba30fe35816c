import pytest

from fake_site import Answer
from siteseek import RobotsRules, SiteseekError
from siteseek.crawler.fetch import host
from siteseek.crawler.fetch.robots import MAX_ROBOTS_BYTES, banning_line


def allows(text, path, agent="siteseek/1.0"):
    return RobotsRules.parse(text.encode()).allows(f"http://h{path}", agent)


@pytest.mark.parametrize(
    ("line", "applies"),
    [("siteseek", True), ("SiteSeek/2.0", True), ("*", True), ("site", False), ("siteseeker", False)],
)
def test_a_group_applies_by_our_whole_name(line, applies):
    assert allows(f"User-agent: {line}\nDisallow: /", "/a") != applies


def test_our_name_is_found_in_a_browser_like_user_agent():
    assert not allows("User-agent: teabot\nDisallow: /", "/a", "Mozilla/5.0 (compatible; TeaBot/1.0)")


def test_allow_wins_a_tie():
    assert allows("User-agent: *\nDisallow: /a\nAllow: /a", "/a")


def test_a_rule_cut_by_the_size_limit_is_not_half_obeyed():
    start = "User-agent: *\nDisallow: /early\n"
    text = start + "#" * (MAX_ROBOTS_BYTES - len(start) - len("\nDisallow: /")) + "\nDisallow: /late\n"
    assert (allows(text, "/early"), allows(text, "/late"), allows(text, "/other")) == (False, True, True)


def test_the_deciding_line_is_named():
    text = b"User-agent: other\nDisallow: /a/b/c\n\nUser-agent: *\nDisallow: /a\nDisallow: /a/b # staff\nAllow: /a/x"
    rules = RobotsRules.parse(text)
    assert banning_line(rules, "http://h/a/b/c", "siteseek") == (6, "Disallow: /a/b # staff")
    assert banning_line(rules, "http://h/a/x", "siteseek") is None


@pytest.mark.parametrize("status", [400, 401, 403, 404, 410])
def test_a_robots_txt_that_is_not_there_allows_all(site, project, status):
    site.about("/", "heron")
    site.status("/robots.txt", status)
    assert project.run(site.url()).new == 1


@pytest.mark.parametrize("status", [429, 500, 503])
def test_an_unreachable_robots_txt_allows_nothing(site, project, status):
    site.about("/", "heron")
    site.status("/robots.txt", status)
    with pytest.raises(SiteseekError, match=rf"robots\.txt is unreachable: status {status}"):
        project.run(site.url())
    assert site.requested == []


def test_five_redirects_are_followed_even_to_another_host(site, new_site, project):
    other = new_site()
    site.about("/", "heron", "/staff")
    site.redirect("/robots.txt", other.url("/1"))
    for hop in range(1, 5):
        other.redirect(f"/{hop}", f"/{hop + 1}")
    other.file("/5", "User-agent: *\nDisallow: /staff", "text/plain")
    project.run(site.url())
    assert site.requested == ["/"]


def test_a_huge_robots_txt_is_obeyed_as_far_as_the_limit(site, project):
    site.about("/", "heron", "/staff")
    site.robots("User-agent: *\nDisallow: /staff\n" + "# padding\n" * 1_000_000)
    project.run(site.url())
    assert site.requested == ["/"]


def test_each_run_reads_it_afresh_and_judges_again(site, project):
    site.about("/", "heron", "/a", "/b")
    site.about("/a", "otter")
    site.about("/b", "marten")
    site.robots("User-agent: *\nDisallow: /a")
    project.run(site.url())
    site.robots("User-agent: *\nDisallow: /b")
    project.run()
    assert (project.finds("otter"), project.finds("marten")) == (["/a"], [])
    assert project.row(site.url("/b"))["reason"] == "robots"


def test_a_long_run_reads_it_again_and_keeps_the_old_rules_if_it_fails(site, project, monkeypatch):
    monkeypatch.setattr(host, "ROBOTS_SECONDS", 0)
    site.about("/", "heron", "/a", "/b")
    site.about("/a", "otter")
    site.routes["/robots.txt"] = [Answer(), Answer(b"User-agent: *\nDisallow: /b"), Answer(status=503)]
    project.run(site.url())
    assert site.requested == ["/", "/a"]
