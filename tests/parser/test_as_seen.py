"""A page's text is what its reader sees."""

import pytest

from siteseek.parser.document import parse_document
from siteseek.parser.html.extract import parse_html
from siteseek.parser.language import language_of
from siteseek.parser.settings import ParseSettings

URL = "https://example.com/a"


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("<x-a><template shadowrootmode=open><template>no</template><p>Shown</p></template></x-a>", "Shown"),
        (
            "<button>May I pay by card?</button><div hidden class=faq-answer>Yes.</div><button>Copy</button>",
            "May I pay by card?\nYes.",
        ),
        ("<pre><span class=lineno> 9</span>a = 1\n<span class=lineno>10</span>b = 2</pre>", "a = 1\nb = 2"),
        ("<table><tr><td class=rouge-gutter><pre>1\n2</pre><td><pre class=line-numbers>a\nb</pre></table>", "a\nb"),
        (
            "<p><math><mi>x</mi><annotation>\\chi</annotation></math><span class=katex-html>x</span> grows</p>",
            "x grows",
        ),
        ("<p><i class='material-icons md-18'>check</i>Parking</p>", "Parking"),
        ("<p>Text.</p><h2 id=context-menu class=section-header>Menus</h2><p>More.</p>", "Text.\nMenus\nMore."),
        ("<p><img alt='Plan of the orchard'><img alt=logo><img alt='my old photo.jpg'></p>", "Plan of the orchard"),
    ],
)
def test_markup_gives_the_text_that_is_seen(markup, text):
    assert parse_html(f"<title>Notes</title><main>{markup}</main>", URL).text == text


def test_terms_that_a_page_defines_are_its_keywords():
    html = "<p>A <dfn>scion</dfn> is a <code>twig</code>.</p><ul><li><code>PGUSER</code> is a name.</ul>"
    assert parse_html(html, URL).keywords.split() == ["scion", "PGUSER"]


def test_an_openapi_file_in_yaml_has_a_section_for_each_operation():
    spec = """swagger: "2.0"
info: {title: Pets}
paths:
  /pets:
    get:
      summary: List pets
      parameters: [{$ref: "#/parameters/limit"}, 7]
      responses: {200: {description: A page of pets}}
    x-note: 3
parameters: {limit: {name: limit, description: How many}}
definitions: {Pet: {properties: {on: {description: Whether it is for sale}}}}
"""
    page = parse_document(spec.encode(), "application/vnd.oai.openapi", URL, ParseSettings()).page
    assert page.text.splitlines() == [
        *("Pets", "GET /pets List pets", "limit | How many", "200 | A page of pets"),
        *("Pet", "on | Whether it is for sale"),
    ]


@pytest.mark.parametrize(
    ("declared", "text", "language"),
    [
        ("en", "这是一个中文页面。", "zh"),
        ("zh-TW", "Not translated yet", "zh-TW"),
        ("", "これは日本語の頁です", "ja"),
        ("", "Les pommes sont dans le panier", "fr"),
        ("en-GB", "The word 茶 means tea", "en-GB"),
        ("", "x = 1", ""),
    ],
)
def test_a_language_is_declared_or_told_from_the_text(declared, text, language):
    assert language_of(declared, "", text) == language
