"""A hit leads to the section that answers the query."""

import random

import pytest

from library import random_text
from siteseek.searcher.hits.page_text import PageText

FILLER = "<p>The orchard opens at nine, and visitors may borrow a basket and a ladder.</p>" * 30
REFERENCE = f"""<title>Types</title><h1>Types</h1><ul><li>Frost candles<li>Pruning</ul>
    <p>Use split or str.split to cut, as split cuts.</p>{FILLER}
    <dl><dt id=bytes.split>bytes.split(sep)<dd>Cuts bytes.<dt id=str.split>str.split(sep)<dd>Cuts a string.
        <dt id=str.splitlines>str.splitlines()<dd>Cuts lines.<dt>-n, --dry-run<dd>Writes nothing.</dl>{FILLER}
    <h2 id=frost>Frost candles</h2><p>Light them at dusk.</p>
    <h2>Pruning</h2><p>Cut in winter.</p>
    <h2 id=s4>Barrels</h2><p>Keep them cool.</p>"""


@pytest.fixture
def orchard(site, project):
    site.page("/", '<title>Home</title><a href="/types#s4">storing cider</a>', "/types", "/tip")
    site.page("/types", REFERENCE)
    site.page("/tip", "<title>A tip</title><p>I like str.split, since str.split is quick.</p>")
    project.run(site.url())
    return project


@pytest.mark.parametrize(
    ("query", "fragment", "snippet"),
    [
        ("str.split", "str.split", "str.split(sep) · Cuts a string."),
        ("frost candles", "frost", "Frost candles · Light them"),
        ("pruning", ":~:text=Pruning,-Cut%20in%20winter.", "Pruning · Cut in winter."),
        ("--dry-run", ":~:text=%2Dn%2C%20%2D%2Ddry%2Drun", "-n, --dry-run · Writes nothing."),
        ("storing cider", "s4", "storing cider · Keep them cool."),
    ],
)
def test_a_hit_leads_to_the_definition(site, orchard, query, fragment, snippet):
    hit = next(hit for hit in orchard.search(query).hits if hit.url != site.url())
    assert hit.section_url == hit.sections[0].url == site.url(f"/types#{fragment}")
    assert hit.snippet.startswith(snippet)


def test_a_hit_lists_its_other_matching_sections(site, orchard):
    (hit,) = orchard.search("split path:/types").hits
    assert {one.heading for one in hit.sections} >= {"bytes.split(sep)", "str.split(sep)"}
    assert len(hit.sections) <= 5


PROSE = "Nothing of note is said in this sentence. " * 40
MODULE = f"""# ledger
The ledger module keeps accounts.
# ledger.connect
Opens a ledger. A ledger may rollback, and ledger rollback is safe: see rollback.
# rollback
Undoes the work.
# Limits of a ledger
{PROSE} When the disk is full, entries wait. {PROSE}
# Disk
A full disk, or a disk that is nearly full, is slow."""


def marked(hit):
    return [hit.snippet[begin:end] for begin, end in hit.highlights]


@pytest.mark.parametrize(
    ("query", "fragment"),
    [
        ("ledger rollback", "#rollback"),
        ("ledger limits", "#limits-of-a-ledger"),
        ("ledger", ""),
        ("ledger accounts", ""),
        ("ledger.connect", "#ledger.connect"),
        ("limi*", "#limits-of-a-ledger"),
        ('"disk is full"', "#limits-of-a-ledger:~:text=disk%20is%20full"),
        ("when the disk is full", "#limits-of-a-ledger:~:text=When%20the%20disk%20is%20full"),
        ('"nearly full"', "#disk"),
    ],
)
def test_the_title_chooses_the_page_and_the_other_words_its_section(library, query, fragment):
    (hit,) = library.put("/a", MODULE, "ledger: accounts").update().search(query).hits
    assert hit.section_url == hit.url + fragment
    assert hit.highlights


def test_a_text_fragment_is_told_from_earlier_words_in_another_case(site, project):
    site.page("/", f"<title>Trees</title><h1>Trees</h1><p>We like pruning.</p>{FILLER}<h2>Pruning</h2><p>Cut it.</p>")
    project.run(site.url())
    assert project.search("pruning").hits[0].section_url == site.url("/#:~:text=Pruning,-Cut%20it.")


def test_a_hit_shows_the_heading_keyword_or_link_that_matched(library):
    library.put("/a", f"# Samovars\n{PROSE}", "Shop", keywords="urns\nwater boilers").link("/b", "/a", "hot drinks")
    library.update()
    for query, start in (("samovar", "Samovars"), ("boiler", "water boilers"), ("drinks", "hot drinks")):
        (hit,) = library.search(query).hits
        assert hit.snippet.startswith(f"{start} · Nothing")
        assert marked(hit) == start.split()[-1:]
    assert library.search("shop").hits[0].snippet.startswith("Nothing")


def test_a_page_edited_since_it_was_indexed_still_leads_to_the_words(library):
    library.put("/a", "Tea\n# One\nA cup.\n# Two\nA kettle.").update()
    library.sql("UPDATE pages SET text = ?, sections = ?", "Tea\nNew\nA kettle.", '[[4, 2, "New", "new"]]')
    assert library.search("kettle").hits[0].section == "New"


def test_a_text_outside_the_index_gets_the_same_section(library):
    rng = random.Random(1)
    for number in range(20):
        text = "\n# ".join(f"{random_text(rng, 3)}\n{random_text(rng, 20)}" for _ in range(4))
        library.put(f"/p{number}", text, random_text(rng, 2))
    compared = 0
    with library.update().open() as index:
        for query in ("kettle", "绿茶", '"green leaf"', "shared_ptr", "42"):
            for hit in index.search(query, all=True).hits:
                ((text, sections),) = library.sql("SELECT text, sections FROM pages WHERE url = ?", hit.url)
                alone = index._engine.text_query(query).describe(
                    hit.url, hit.title, PageText(text, sections, None, False)
                )
                assert (alone.section_url, alone.snippet) == (hit.section_url, hit.snippet)
                compared += 1
    assert compared > 20
