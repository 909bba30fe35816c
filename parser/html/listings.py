"""Code listings, as highlighters write them: their text and their language."""

from __future__ import annotations

import re

from selectolax.lexbor import LexborNode

from siteseek.parser.html.hints import LISTING_LINES, NUMBERING, attribute_hints

LANGUAGE_DEPTH = 6  # Pygments' table of line numbers stands between a <pre> and the box that names its language

_BREAKS = "br, div, p, li, tr"
_NOT_CODE = "script, style, button, .twoslash-popup-container"
# Lines of a diff whose sign is drawn by a style sheet: Shiki's, Expressive Code's and Torchlight's.
_SIGNS = {"+": ".diff.add, .ec-line.ins, .line-add", "-": ".diff.remove, .ec-line.del, .line-remove"}
_NOT_PLAIN = ", ".join([_BREAKS, _NOT_CODE, ".diff"])
_OPENING_NUMBER = re.compile(r"[-+\s]*\d")
_LANGUAGE = re.compile(
    r"(?:^|\s)(?:(?:language|lang|highlight-source|highlight|src)-|brush: ?)(?!rouge)([\w+#.-]+)", re.ASCII
)
# With no prefix, as Pandoc, highlight.js, Hexo, SyntaxHighlighter and rustdoc have it.
_BARE_LANGUAGE = re.compile(
    r"(?:sourceCode|hljs|highlight|syntaxhighlighter(?: +nogutter)?) +([a-z+#\d]+)(?: |$)|(\w+) hljs$|(rust)(?: |$)"
)
_LANGUAGE_NAME = re.compile(r"[\w+#.-]{1,30}", re.ASCII)
_NO_LANGUAGE = {"default", "none", "text", "txt", "plain", "plaintext", "nohighlight", "fallback", "notranslate"}


def listing_text(node: LexborNode) -> str | None:
    """The code in a <pre> or a box with the LISTING hint. None if the box has a listing's class but no lines."""
    if node.tag in ("pre", "xmp"):
        text = _text(node)
    else:
        names = (node.attributes.get("class") or "").split()
        selector = ", ".join([LISTING_LINES[name] for name in names if name in LISTING_LINES])
        if not (lines := node.css(selector) if selector else [node]):
            return None
        text = "\n".join([_text(line).strip("\n") for line in lines]).replace("\xa0", " ")
    return text.rstrip().lstrip("\n")


def _text(code: LexborNode) -> str:
    """The listing's text, without line numbers.

    Highlighted code is most of a manual's nodes, so Lexbor reads it in one call.
    """
    if code.css_first(":not(span, pre, a)") and code.css_first(_NOT_PLAIN):  # the first test is the quicker
        code = _spelled_out(code.clone())  # rules may read the tree again
    text = code.text()
    if _OPENING_NUMBER.match(text):
        code = code.clone()
        for node in reversed(code.css("[class], [style]")):
            if node.mem_id != code.mem_id and is_line_number(node):
                node.decompose()
        text = code.text()
    return text


def _spelled_out(code: LexborNode) -> LexborNode:
    """The listing, changed in place: visible line breaks and diff signs become text, and controls are removed."""
    for node in reversed(code.css(_NOT_CODE)):
        node.decompose()
    for node in reversed(code.css(_BREAKS)):
        if node.mem_id != code.mem_id and not node.text().endswith("\n"):
            node.insert_after("\n")
    if code.css_first(", ".join(_SIGNS.values())):
        for sign, selector in _SIGNS.items():
            for line in code.css(selector):
                if line.mem_id != code.mem_id and not line.text().startswith(sign):
                    line.insert_before(sign)
    return code


def is_line_number(node: LexborNode) -> bool:
    """Whether the node is a line number, or a column of them.

    Prism has "line-numbers" on the listing itself, which may hold only a number.
    """
    attributes = node.attributes
    if not (attribute_hints("span", attributes) & NUMBERING or "user-select:none" in (attributes.get("style") or "")):
        return False
    return "".join(node.text().split()).isdecimal() and "language-" not in (attributes.get("class") or "")


def language_of(listing: LexborNode) -> str:
    """The language named on the listing's <code>, on the listing itself or on a box around it; empty if none is."""
    nodes = [listing.css_first("code") or listing, listing]
    while len(nodes) < 2 + LANGUAGE_DEPTH and (parent := nodes[-1].parent) and _only_wraps(parent):
        nodes.append(parent)
    for node in nodes:
        attributes = node.attributes
        names = attributes.get("class") or ""
        found = _LANGUAGE.search(names) or _BARE_LANGUAGE.match(names)
        name = attributes.get("data-language") or attributes.get("data-lang") or (found and found[found.lastindex or 0])
        if name and _LANGUAGE_NAME.fullmatch(name):
            return "" if name.lower() in _NO_LANGUAGE else name.lower()
    return ""


def _only_wraps(node: LexborNode) -> bool:
    """Whether the node only wraps a listing. On a box with prose, "lang-en" names a human language."""
    if node.tag not in ("div", "figure", "td", "tr", "tbody", "table", "pre", "code"):
        return False
    return not any(child.tag in ("p", "h1", "h2", "h3", "ul") or n > 8 for n, child in enumerate(node.iter()))
