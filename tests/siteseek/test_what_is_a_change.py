"""Only a site's edit of a page's title or main text is a change."""

import random

import pytest

from siteseek.jobs import pipeline

PROSE = "".join(f"<p>Green tea needs a warm kettle, soft water and {n} minutes of patience.</p>" for n in range(8))


def post(site, text="", comment="", views=1, button="Share", latest="Spring"):
    site.page(
        "/post",
        f"""<title>Tea</title><main><article><h1>Tea</h1><p>Views: {views}</p>{PROSE}<p>{text}</p>
        <button>{button}</button></article></main><div id="comments"><p>{comment}</p></div>
        <aside class="sidebar"><ul><li><a href="/">{latest} harvest</a></li></ul></aside>""",
    )


def listed(project, *options):
    return [(row["change"], "/" + row["url"].split("/", 3)[3]) for row in project.json("changes", *options)]


def diffs(project):
    return [
        (row["run"], row["url"], row["title"], row["diff"])
        for row in project.json("changes", "--since", "1d", "--diff")
    ]


@pytest.mark.parametrize(
    ("edit", "word"),
    [
        ({"comment": "An otter took my cup."}, "otter"),
        ({"views": 7531}, "7531"),
        ({"button": "Otter"}, "otter"),
        ({"latest": "Otter"}, "otter"),
    ],
)
def test_an_edit_of_side_text_is_searchable_and_is_no_news(site, project, webhook, edit, word):
    project.configure(f'[alerts.a]\nquery = "tea OR {word}"\nwebhook = "{webhook.url}"')
    post(site)
    project.run(site.url("/post"))
    post(site, **edit)
    summary = project.run()
    assert (summary.changed, listed(project), webhook.messages) == (0, [], [])
    assert [hit.in_main_text for hit in project.search(word).hits] == [False]


def test_a_word_that_moves_from_a_comment_into_the_text_is_news_and_the_diff_has_no_side_text(site, project, webhook):
    project.configure(f'[alerts.a]\nquery = "otter"\nwebhook = "{webhook.url}"')
    post(site)
    project.run(site.url("/post"))
    post(site, "Pour it slowly, and serve it at once.", "An otter took my cup.")
    assert (project.run().changed, webhook.told) == (1, [])
    post(site, "Pour it slowly, and mind the otter.", "A heron took my cup.", views=2)
    project.run()
    (change,) = project.json("changes", "--diff")
    edited = [line for line in change["diff"].splitlines() if line[0] in "+-"]
    assert edited == ["-Pour it slowly, and serve it at once.", "+Pour it slowly, and mind the otter."]
    assert webhook.told == ["/post"]


def test_no_list_is_listed_when_it_appears_rolls_or_goes(site, project, portal):
    portal.list_pages = 1
    portal.publish(count=5)
    project.run(site.url())
    portal.list_pages = 2
    stories = [portal.publish() for _ in range(5)]
    project.run()
    assert project.sql("SELECT count(*) FROM pages WHERE kind = 'list'") == [(2,)]
    assert listed(project) == [("new", story) for story in stories]
    portal.list_pages = 1
    portal.draw()
    site.status("/news/list_2.html", 404)
    project.run()
    assert project.sql("SELECT count(*) FROM pages WHERE kind = 'list'") == [(1,)]
    assert listed(project) == []
    everywhere = [path for _, path in listed(project, "--since", "1d")]
    everywhere += [url for (url,) in project.sql("SELECT url FROM page_changes")]
    assert [one for one in everywhere if one.endswith("/news/") or "list_" in one] == []


@pytest.mark.parametrize("seed", range(3))
def test_no_later_run_or_new_parser_alters_a_past_diff(site, project, monkeypatch, seed):
    rng, past = random.Random(seed), []
    site.about("/", "harbour", "/a", "/b", "/c")
    for step in range(5):
        for target in ("/a", "/b", "/c"):
            if (luck := rng.random()) < 0.5 or not step:
                site.about(target, f"heron{step}{target[1]}")
            elif luck < 0.65:
                site.status(target, 404)
        project.run(site.url(), force=True)
        assert diffs(project)[: len(past)] == past
        if rng.random() < 0.6:
            project.sql("UPDATE pages SET title = title || ' - Harbour', text = text || char(10) || 'Share this'")
            past = diffs(project)
            monkeypatch.setattr("siteseek.parser.pending.RULES_VERSION", 1000 + step)
            pipeline.parse(project.load())
            assert project.sql("SELECT count(*) FROM pages WHERE text LIKE '%Share this'") == [(0,)]
            assert diffs(project) == past
        past = diffs(project)
