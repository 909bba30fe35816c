import subprocess
import sys

import pytest

from siteseek.parser.document import parse_document
from siteseek.parser.settings import Field, ParseSettings, RecordSet, Rule

SHOP = """<title>Shop</title><base href=/shop/><meta name=made content=2024-03-05>
<div id=name>Spring teas <span class=badge>new</span></div>
<div class=text><p class=when>5 April 2024<p>Picked by hand.<div class=text>Dried in pans.</div></div>
<p>Call us for a quote.
<div id=list>
  <div class=item data-SKU=1><a href=longjing>龙井</a><b>¥ 12.50</b>
    <table><tr><td>50 g<td>tin<tr><td>250 g<td>bag</table></div>
  <div class=item data-SKU=2><a href=/sencha>Sencha</a></div>
</div>"""


def parse(*rules, html=SHOP, noise=()):
    settings = ParseSettings(noise, rules)
    return parse_document(html.encode(), "text/html; charset=utf-8", "https://tea.example/list?p=1", settings)


@pytest.mark.parametrize(
    "rule",
    [
        Rule(title="#name", content=".text", date=".when", drop=(".badge", ".when")),
        Rule(title="//*[@id='name']", content="//*[@class='text']", date="//p[1]", drop=("//span", ".when")),
    ],
)
def test_rules_override_the_automatic_result(rule):
    parsed = parse(rule)
    assert (parsed.page.title, parsed.page.text) == ("Spring teas", "Picked by hand.\nDried in pans.")
    assert (str(parsed.page.published), parsed.misses) == ("2024-04-05 00:00:00", ())


@pytest.mark.parametrize("pattern", ["/龙井", "/%E9%BE%99"])
def test_a_rule_may_spell_its_url_either_way(pattern):
    settings = ParseSettings(rules=(Rule(url=pattern, title="#name"),))
    parsed = parse_document(SHOP.encode(), "text/html", "https://tea.example/%E9%BE%99%E4%BA%95", settings)
    assert parsed.page.title == "Spring teas new"


@pytest.mark.parametrize("selector", ["meta[name=made]", "//meta/@content"])
def test_a_date_can_come_from_an_attribute(selector):
    assert str(parse(Rule(date=selector)).page.published) == "2024-03-05 00:00:00"


def test_a_rule_that_finds_nothing_is_reported_and_costs_no_text():
    parsed = parse(Rule(title="h1", content="//article", date="#name", drop=(".ad",)))
    assert parsed.page == parse().page
    assert set(parsed.misses) == {"title: h1", "content: //article", "date: #name", "drop: .ad"}


def test_rules_apply_by_url_and_the_first_to_match_wins():
    rules = Rule(url="/blog/", title=".when"), Rule(url=r"/list\?", title=".badge"), Rule(title="#name")
    assert parse(*rules).page.title == "new"


def test_dropped_text_stays_out_of_the_content():
    assert "龙井" not in parse(Rule(content=".item, .text", drop=("#list",))).page.text
    assert parse(Rule(drop=("body", "html"))).page.text == ""


def test_noise_patterns_drop_blocks():
    assert "quote" in parse().page.text
    assert "quote" not in parse(noise=("(?i)^call us",)).page.text


@pytest.mark.parametrize(("items", "row", "cell"), [("div", "tr", "td"), ("./div", "./table/tbody/tr", "./td/text()")])
def test_records_nest(items, row, cell):
    fields = {
        "sku": Field(attribute="data-SKU"),
        "name": Field("a"),
        "url": Field("a", link=True),
        "price": Field("b", pattern=r"¥ ([\d.]+)"),
        "packs": Field(row, many=True, fields={"cells": Field(cell, many=True)}),
    }
    parsed = parse(Rule(records=(RecordSet("teas", fields, "#list", items),)))
    packs = [{"cells": ["50 g", "tin"]}, {"cells": ["250 g", "bag"]}]
    assert [list(record.values()) for _, record in parsed.records] == [
        ["1", "龙井", "https://tea.example/shop/longjing", "12.50", packs],
        ["2", "Sencha", "https://tea.example/sencha", None, []],
    ]
    assert parsed.misses == ()


def test_a_part_of_a_record_that_no_item_has_is_reported():
    fields = {"stock": Field(".stock")}
    shapes = (
        RecordSet("a", fields, "#gone"),
        RecordSet("b", fields, items="li"),
        RecordSet("c", fields, items=".item"),
    )
    assert parse(Rule(records=shapes)).misses == ("a.block: #gone", "b.items: li", "c.stock: .stock")


def test_xpath_reads_html_that_is_not_xml():
    html = "<o:p @click=x :a='\x01' \"=1 {=2>one\x02<!-- c -->two</o:p><a<b>x</a<b><p>three"
    assert parse(Rule(title="//p"), html=html).page.title == "three"


@pytest.mark.parametrize(("key", "value"), [("title", "h1["), ("content", "//p["), ("url", "(")])
def test_a_bad_selector_or_pattern_is_refused_by_name(key, value):
    with pytest.raises(ValueError, match=f"^{key}: "):
        Rule(**{key: value})


def test_html_with_css_rules_loads_no_other_library():
    script = """
import sys
from parser.document import parse_document
from parser.settings import ParseSettings, Rule
parse_document(b"<h1>Tea", "text/html", "", ParseSettings(rules=(Rule(title="h1"),)))
print({"lxml", "pypdfium2", "docx", "openpyxl", "pptx", "markdown_it"} & set(sys.modules))"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
