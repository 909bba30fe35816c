"""Markdown keeps a page's structure, and page text never becomes markup."""

import html
import random

import pytest
from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

from siteseek.crawldb.markup import parse_tree
from siteseek.parser.html.hints import PLACE
from siteseek.parser.html.layout import lay_out
from siteseek.parser.html.markup import noting_markup
from siteseek.parser.markdown.blocks import markdown_of
from siteseek.parser.page import Page

RENDERER = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def page_of(markup):
    with noting_markup("https://e.com/a/"):
        return Page(blocks=lay_out(LexborHTMLParser(markup).root, skip_menus=True).blocks())


def markdown(markup):
    return markdown_of(page_of(markup)).rstrip()


KATEX = """<span class=katex><math><semantics><msup><mi>b</mi><mi>n</mi></msup><annotation
encoding=application/x-tex>b^n \\cdot 2</annotation></semantics></math><span class=katex-html>bn</span></span>"""


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("<p>a <b>bold <i>and</i> more </b>text", "a **bold _and_ more** text"),
        ("<p><b>注意：</b>请<em>勿</em>入", "<strong>注意：</strong>请*勿*入"),
        ("<p><em><strong>Never</strong></em> so", "***Never*** so"),
        ("<p>Wow!<a href=x>it</a>", "Wow\\![it](https://e.com/a/x)"),
        ("<p><code>a</code><code>&lt;b&gt;</code>", "`a<b>`"),
        (
            "<base href=/b/><a href='x?a&amp;copy;'>a</a> <a href='javascript:go()'>b</a>",
            "[a](https://e.com/b/x?a\\&copy;) b",
        ),
        ("<p>10<sup>5</sup> of H<sub>2</sub>O", "10<sup>5</sup> of H<sub>2</sub>O"),
        ("<p><del>£9</del> <span style='text-decoration: line-through'>£8</span> £7", "~~£9 £8~~ £7"),
        ("<p>Costs $5.<p>From $5 to 6$.", "Costs $5.\n\nFrom \\$5 to 6\\$."),
        (f"<p>So {KATEX}.", "So $b^n \\cdot 2$."),
        ("<p>So <mjx-container class=MathJax><math><mfrac><mn>1</mn><mi>x</mi></mfrac></math>", "So $\\frac{1}{x}$"),
        ("<p>So <span class=math>\\(a_1\\)</span>", "So $a_1$"),
        ("<p>Write \\(a\\) so", "Write \\\\(a\\\\) so"),
        ("<p>So <script type=math/tex>a<b>[c](d)</script>", "So $a< b>[c] (d)$"),
        ("<p>a</p><img src=f.png alt=Flow><img src=i.png width=16><p>b", "a\n\n![Flow](https://e.com/a/f.png)\n\nb"),
        ("<ul><li><input type=checkbox checked> a<li><input type=checkbox> b</ul>", "- [x] a\n- [ ] b"),
        (
            "<ol start=9><li>a<pre>x\n\ny</pre><li>b<ul><li>c</ol>",
            "9. a\n\n   ```\n   x\n\n   y\n   ```\n\n10. b\n    - c",
        ),
        ("<ol><li>a</ol><ol><li>b</ol>", "1. a\n\n1) b"),
        ("<p>1984. A year", "1984\\. A year"),
        ("<div class='admonition note'><p class=admonition-title>Note<p>Mind it.</div>", "> Note\n>\n> Mind it."),
        (
            "<div class=note><table><tr><td rowspan=2><img alt=[Note] src=n.png width=25><th>Note<tr><td><p>Mind it.",
            "> Note\n>\n> Mind it.",
        ),
        ("<div class='admonitionblock tip'><table><tr><td class=icon><i></i><td>Mind it.", "> Mind it."),
        ("<div class=note><table><tr><th>a<th>b<tr><td><td>2", "> | a | b |\n> | --- | --- |\n> |  | 2 |"),
        (
            "<ul role=tablist><li role=tab>npm<li role=tab>Yarn</ul>"
            "<div><div role=tabpanel>Use npm.</div><div role=tabpanel hidden>Use yarn.</div></div>",
            "npm\n\nUse npm.\n\nYarn\n\nUse yarn.",
        ),
        (
            "<table><tr><th>Quay<th colspan=2>Fee<tr><td rowspan=2>North<td>1<td>2<tr><td><td>4</table>",
            "| Quay | Fee | Fee |\n| --- | --- | --- |\n| North | 1 | 2 |\n| North |  | 4 |",
        ),
        ("<pre class=language-js><code>a</code></pre>", "```js\na\n```"),
        ("<div class=highlight-python><div class=highlight><pre>a</pre></div></div>", "```python\na\n```"),
        ("<pre class=shiki data-language=ts><code>a</code></pre>", "```ts\na\n```"),
        ("<pre><code class='hljs go'>a</code></pre>", "```go\na\n```"),
        ("<div class=lang-en><p>So:</p><pre>a</pre></div>", "So:\n\n```\na\n```"),
        (
            "<pre><code><span class='line diff remove'>a</span>\n<span class='line diff add'>b</span></code></pre>",
            "```\n-a\n+b\n```",
        ),
        (
            "<div class=fragment><div class=line><span class=lineno> 1</span>int a;</div><div class=line>  b;</div>"
            "<div class=ttc>A tooltip</div></div>",
            "```\nint a;\n  b;\n```",
        ),
        ("<div class=fragment>A slide</div>", "A slide"),
    ],
)
def test_structure_is_kept(markup, expected):
    assert markdown(markup) == expected


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("<p>10<sup>5</sup> in 2019<sup>3</sup>, 2<sup>n + 1</sup>", "10^5 in 2019^3, 2^(n + 1)"),
        ("<p>H<sub>2</sub>O, 1<sup>st</sup>, 5 m<sup>2</sup>, 101<sub>2</sub>", "H2O, 1st, 5 m2, 101_2"),
        ("<p>Now <s>£9</s> £7", "Now ~~£9~~ £7"),
        (f"<p>So {KATEX}.", "So b^n."),
        ("<table><tr><td rowspan=2>North<td>1<tr><td>2</table>", "North | 1\nNorth | 2"),
        (
            "<table><tr><td>Day<td>Ann<td>Bob<tr><td>Mon<td>&nbsp;<td>9<tr><td>Tue<td>9<td></table>",
            "Day | Ann | Bob\nMon | | 9\nTue | 9",
        ),
        ("<table><tr><td><th>Free<th>Pro<tr><td>SSO<td><td>yes</table>", "| Free | Pro\nSSO | | yes"),
        ("<table><tr><td rowspan=2>North<td>1<td>2<tr><td><td>4</table>", "North | 1 | 2\nNorth | | 4"),
        ("<table><tr><td>Name<td width=9><td>Ann<tr><td>Room<td><td>12</table>", "Name | Ann\nRoom | 12"),  # spacers
        ("<table><tr><th>a<th>b<tr><td><td>Notes</table>", "a | b\nNotes"),
        ("<table><tr><th>Day<th>am<th>pm<tr><td>Mon<td colspan=2>Ann</table>", "Day | am | pm\nMon | Ann | Ann"),
        ("<table><tr><th>a<th>b<tr><td colspan=2>Notes</table>", "a | b\nNotes"),
        (
            "<table><tr><td>No.<td>7<td>By<td>Ann<tr><td>Title<td colspan=3>Fees</table>",
            "No. | 7 | By | Ann\nTitle | Fees",
        ),
    ],
)
def test_plain_text_does_not_mislead(markup, text):
    assert page_of(markup).text == text


WORDS = [
    *"ab1字é：，€!#$&()*+-.:<=>[\\]^_`|~\"'/ \n\xa0",
    *("  ", "**", "__", "~~", "``", "```", "---", "1. ", "2) ", "# ", "> ", "- ", "[x] ", "]: ", "](u)", "![", "\\|"),
    *("<b>", "</b>", "<!--", "<script>", "&amp;", "&#42;", "<http://x.y>", "<1@x.y>", "word", " word "),
]
STYLES = {"b": "strong", "i": "em", "del": "s, del", "sup": "sup", "code": "code", "a": "a"}


def random_text(rng):
    return html.escape("".join(rng.choices(WORDS, k=rng.randint(0, 3))))


def random_line(rng, tags=tuple(STYLES)):
    parts = []
    for _ in range(rng.randint(1, 4)):
        if len(tags) > 2 and rng.random() < 0.45:
            tag = rng.choice(tags)
            inside = random_line(rng, tuple(one for one in tags if one != tag))
            parts.append(f"<{tag}{f' href=/{rng.randrange(2)}' * (tag == 'a')} >{inside}</{tag}>")
        else:
            parts.append(random_text(rng))
    return "".join(parts)


def random_blocks(rng, depth=2):
    def row():
        return f"<tr><td>{random_line(rng)}<td>{random_line(rng)}"

    def items():
        return "".join(f"<li>{random_blocks(rng, depth - 1)}</li>" for _ in range(rng.randint(1, 2)))

    makers = [
        lambda: f"<p>{random_line(rng)}</p>",
        lambda: f"<p>{random_text(rng)}</p>",
        lambda: f"<h2>{random_line(rng)}</h2>",
        lambda: f"<pre>{random_text(rng)}&#13;{random_text(rng)}</pre>",
        lambda: f"<table>{row()}{row()}</table>",
        lambda: f"<blockquote>{random_blocks(rng, depth - 1)}</blockquote>",
        lambda: f"<ul>{items()}</ul>",
        lambda: f"<ol start={rng.choice([1, 9])}>{items()}</ol>",
    ]
    return "".join(rng.choice(makers if depth else makers[:5])() for _ in range(rng.randint(1, 2)))


def letters_in(tree, selector):
    return "".join("".join(node.text() for node in tree.css(selector)).split())


@pytest.mark.parametrize("seed", range(4))
def test_rendered_markdown_has_the_same_text_in_the_same_elements(seed):
    rng = random.Random(seed)
    for _ in range(150):
        markup = random_blocks(rng)
        source, rendered = LexborHTMLParser(markup), LexborHTMLParser(RENDERER.render(markdown(markup)))
        same = ("body", "h1, h2", "pre", "li", "blockquote", "td, th", "a", "sup", ":not(pre) > code")
        pairs = [(one, one) for one in same] + [("b", "strong"), ("i", "em"), ("del", "s, del")]
        for theirs, ours in pairs:
            assert letters_in(rendered, ours) == letters_in(source, theirs), (ours, markup)
        assert not rendered.css("img, script, hr, b"), markup
        assert [block[:-1] for block in page_of(markup).blocks] == [
            block[:-1] for block in lay_out(source.root, skip_menus=True).blocks()
        ]


def test_no_formula_gives_html_a_link_or_an_image():
    rng = random.Random(1)
    for _ in range(300):
        formulas = [f"<math alttext='{random_text(rng)}{random_text(rng)}'><mi>x</mi></math>" for _ in range(2)]
        markup = f"<p>{formulas[0]}{random_text(rng)}<code>&lt;b></code>{formulas[1]}"
        rendered = LexborHTMLParser(RENDERER.render(markdown(markup)))
        assert {node.tag for node in rendered.css("body *")} <= {"p", "code", "em", "strong"}, markup


@pytest.mark.parametrize(
    ("markup", "is_chrome"),
    [
        ("<div id=cookies><h2>Cookies</h2><p>The server sets one for each visitor.</p></div>", False),
        ("<div id=navigation><h2>Navigation</h2><p>Steer by the stars.</p></div>", False),
        ("<div class=sidebar-title><h2>Rules</h2></div>", False),
        ("<div id=navigation><h2>Navigation</h2><p><a href=/a>Home page</a></p></div>", True),
        ("<div id=cookies><h2>Cookies</h2><p>We use them.</p><button>Accept</button></div>", True),
    ],
)
def test_a_section_is_no_menu_for_being_named_after_its_heading(markup, is_chrome):
    boxes = lay_out(LexborHTMLParser(markup).root).boxes
    assert any(box.hints & PLACE for box in boxes) == is_chrome


def test_an_empty_anchor_in_xhtml_takes_no_bullet_from_the_list_after_it():
    markup = """<html xmlns="http://www.w3.org/1999/xhtml"><h3><a id="policy"/>Policy</h3>
        <ul><li><p>One</p>\n</li>\n<li><p>Two</p>\n</li>\n<li><p>Three</p></li></ul>"""
    with noting_markup("https://e.com/"):
        page = Page(blocks=lay_out(parse_tree(markup).root).blocks())
    assert markdown_of(page) == "### Policy\n\n- One\n- Two\n- Three\n"
    assert page.sections[0].anchor == "policy"


@pytest.mark.parametrize("seed", range(30))
def test_a_value_stays_under_its_header_among_empty_and_merged_cells(seed):
    rng, width = random.Random(seed), 5
    markup, rows = "<table><tr>" + "".join(f"<th>h{column}" for column in range(width)), []
    for number in range(6):
        markup, row = f"{markup}<tr><td>r{number}", [f"r{number}"]
        while len(row) < width:
            span, text = rng.randint(1, min(2, width - len(row))), rng.choice(["", "a", "b"])
            markup, row = f"{markup}<td colspan={span}>{text}", row + [text] * span
        rows.append("|".join(row).rstrip("|"))
    assert page_of(markup).text.replace(" ", "").split("\n")[1:] == rows
