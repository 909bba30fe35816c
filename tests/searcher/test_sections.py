"""A hit leads to the section that answers the query."""

import pytest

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
        ("str.split", "str.split", "Cuts a string."),
        ("frost candles", "frost", "Light them"),
        ("pruning", ":~:text=Pruning,-Cut%20in%20winter.", "Cut in winter."),
        ("--dry-run", ":~:text=%2Dn%2C%20%2D%2Ddry%2Drun", "Writes nothing."),
        ("storing cider", "s4", "Keep them cool."),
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
