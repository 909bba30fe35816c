"""Links that a page leaves to its scripts, found without running them.

A string counts only where its use shows it to be an address, or where it looks like an article's. So a manual's
MIME types, paths and version menus lead nowhere.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from html import unescape
from itertools import islice

from selectolax.lexbor import LexborHTMLParser, LexborNode

from siteseek.crawldb.media import ATTACHMENT_EXTENSION
from siteseek.crawler.discover.actions import Attributes, is_action
from siteseek.crawler.discover.links import link_text

MAX_GUESSES = 2000  # on one page
MAX_SCRIPT_CHARACTERS = 500_000  # a longer one is a program, and not a list
REDIRECT_TEXT_CHARACTERS = 100

_PAGE_TYPE = rf"(?:\.(?:s?html?|jhtml|[aj]spx?|php|do|action)|{ATTACHMENT_EXTENSION})"
_ADDRESS = re.compile(
    rf"""(?:https?://|\.{{0,2}}/|\?|[^?]*{_PAGE_TYPE}(?:\?|$)|[\w/-]*\.(?:json|ya?ml))[^\s<>"'{{}}+\\]*(?<!=)"""
)
_STRING = r"""\\?["']([^"'\s]{1,500}?)\\?["'](?!\s*\+)"""  # a string followed by + is only part of an address
_MOVE = re.compile(rf"\blocation(?:\.href)?\s*=\s*{_STRING}|\blocation\.(?:replace|assign)\(\s*{_STRING}")
_OPEN = re.compile(rf"\b(?:window\.open|(?<!\.)open|navigate)\(\s*{_STRING}")
_DATA_LIST = re.compile(
    r"""(?:getJSON\(|\bget\(|fetch\(|\burl\s*:)\s*["']((?![^"']*(?:search|version))[^"'\s]+\.(?:json|ya?ml))"""
)
_ARTICLE = re.compile(rf"""["']([^"'\s<>]{{,300}}\d{{3}}[^"'\s<>/]{{,50}}{_PAGE_TYPE})\\?["']""")
_ARGUMENT = re.compile(rf"""["']([^"'\s]{{1,300}}{_PAGE_TYPE}(?:\?[^"'\s]*)?)["'](?!\s*\+)""")
_ANCHOR = re.compile(r"<a\s([^<>]*+>)([^<]*)", re.I)
# The value's end is optional, so that a concatenated value is skipped whole and not searched again.
_HREF = re.compile(r"""href\s*=\s*\\?["']?([^"'\s<>\\]++)(\\?["'](?!\s*\+)|[\s>])?""", re.I)
_ATTRIBUTE = re.compile(r"""(?<![\w-])([\w-]++)=\\?["']?((?:return )?[^"'\s\\>]*+)""")
_ANY_PAGE = "https://example.com/"
# The pager of TRS, which runs many government sites: (pages, this page, "index", "html").
_TRS_PAGER = re.compile(
    r"""createPageHTML\(\s*["']?(\d{1,9})["']?\s*,\s*["']?(\d{1,9})["']?\s*,\s*["'](\w+)["']\s*,\s*["'](\w+)"""
)
_SWITCH = re.compile(r"version|lang|locale|release", re.I)
_VERSION = re.compile(r"\W*(?:v?\d+\.[\dx]|v\d|latest|stable|dev\b)", re.I)


Control = tuple[LexborNode, list[str]]  # an element whose own code names addresses, and their hrefs


def is_address(text: str) -> bool:
    return bool(_ADDRESS.fullmatch(text))


def anchors_in(markup: str) -> dict[str, str]:
    """The text by href of each link in HTML that is embedded in a script or data. Action links are left out."""
    anchors = {}
    for attributes, text in _ANCHOR.findall(markup.replace("\\/", "/")):
        href = next((value for value, end in _HREF.findall(attributes) if end), "")
        url, label = unescape(href), " ".join(unescape(text).split())
        values: Attributes = {key.lower(): value for key, value in _ATTRIBUTE.findall(attributes)}
        name = label if any(map(str.isalnum, label)) else values.get("aria-label") or values.get("title") or label
        if is_address(href) and not is_action(url, name, values, _ANY_PAGE, has_login=False):
            anchors[url] = label
    return anchors


def guess_links(tree: LexborHTMLParser, controls: list[Control], *, is_rendered: bool = False) -> dict[str, str]:
    """The text by href of each link guessed from scripts and controls.

    In a rendered app, the navigation targets in scripts are ignored, since any of them may be a button's command.
    """
    guesses: dict[str, str] = {}
    for href, text in islice(_guesses(tree, controls, is_rendered), MAX_GUESSES):
        if is_address(href := href.replace("\\/", "/")):
            guesses[href] = guesses.get(href) or link_text(text)
    return guesses


def script_redirect(tree: LexborHTMLParser, html: str) -> str | None:
    """The href that a page's script redirects to, or None unless the page does nothing else."""
    if len(html) > 5000 or "location" not in html or not tree.body:
        return None
    scripts = [script.text() for script in tree.tags("script")]
    code = " ".join([*scripts, tree.body.attributes.get("onload") or ""])
    shown = len(tree.body.text().strip()) - sum(len(script.text().strip()) for script in tree.body.css("script"))
    moves = ["".join(found) for found in _MOVE.findall(code)]
    is_plain = all(scripts) and shown < REDIRECT_TEXT_CHARACTERS and not re.search(r"\bif\b|\?\s|function\s+\w", code)
    return moves[0] if is_plain and len(moves) == 1 else None


def scripted_controls(tree: LexborHTMLParser) -> list[Control]:
    controls = []
    for node in tree.css('[onclick], a[href^="javascript:" i]'):
        code = f"{node.attrs.get('onclick')};{node.attrs.get('href')}".replace("\\/", "/")
        if hrefs := ["".join(found) for pattern in (_MOVE, _OPEN, _ARGUMENT) for found in pattern.findall(code)]:
            controls.append((node, hrefs))
    return controls[:MAX_GUESSES]


def _guesses(tree: LexborHTMLParser, controls: list[Control], is_rendered: bool) -> Iterator[tuple[str, str]]:
    for script in tree.tags("script"):
        if 0 < len(code := script.text()) < MAX_SCRIPT_CHARACTERS and "ld+json" not in str(script.attrs.get("type")):
            yield from _in_script(code, is_rendered)
    for node, hrefs in controls:
        text = link_text(node.text())
        yield from ((href, text) for href in hrefs)
    for node in tree.css("select, [spec-url]"):  # the second is Redoc's and RapiDoc's
        yield from _options(node) if node.tag == "select" else [(node.attrs.get("spec-url") or "", "")]


def _in_script(code: str, is_rendered: bool) -> Iterator[tuple[str, str]]:
    if "href" in code:
        yield from anchors_in(code).items()
    for pattern in (*(() if is_rendered else (_MOVE, _OPEN)), _DATA_LIST, _ARTICLE):
        yield from (("".join(found), "") for found in pattern.findall(code))
    for count, current, name, extension in _TRS_PAGER.findall(code):
        for number in range(int(current) + 1, min(int(count), int(current) + 11)):
            yield f"{name}_{number}.{extension}", str(number + 1)


def _options(menu: LexborNode) -> Iterator[tuple[str, str]]:
    options = [(option.attrs.get("value") or "", option.text()) for option in menu.css("option")]
    if not (_SWITCH.search(str(menu.attributes.values())) or any(_VERSION.match(text) for _, text in options)):
        yield from options
