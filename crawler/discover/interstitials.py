"""Pages served in place of the requested one: a blank, an empty app shell, a bot challenge or a login form."""

from __future__ import annotations

import hashlib
import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

from siteseek.crawler.states import Failure, LinkKind, State
from siteseek.crawler.visits import Findings, Link

# The most text that each kind of page may have, as `_length` measures it.
SHORT_BYTES = 80  # a shell of headings and links, with an empty box that is named like a content container
SHELL_BYTES = 200  # a shell with an empty mount point for an app
FRAME_BYTES = 2000  # a static frame around a box that says "Loading"
LOGIN_BYTES = 400
CHALLENGE_BYTES = 2000
MAX_BOXES = 100  # each is searched whole, and they may be nested

CHALLENGE_HEADERS = ("cf-mitigated", "x-amzn-waf-action", "x-vercel-mitigated")
_CHALLENGE_TITLE = re.compile(
    r"""\W*(?:just\ a\ moment|checking\ your\ browser|attention\ required|making\ sure\ you.re\ not\ a\ bot
        |client\ challenge|ddos-guard|vercel\ security\ checkpoint|human\ verification|bot\ verification
        |one\ moment,\ please|pardon\ our\ interruption|verify(?:ing)?\ (?:that\ )?you\ are\ (?:a\ )?human
        |请稍候|安全验证|人机验证|访问验证|滑动验证页面)\W*(?:cloudflare)?$""",
    re.I | re.X,
)
_CHALLENGE_CODE = re.compile(
    r"""_cf_chl_opt|challenge-platform/[\w/]*orchestrate|anubis_challenge|captcha-delivery\.com|px-captcha|gokuProps
        |Incapsula\ incident|sucuri_cloudproxy_js|ddos-guard/js-challenge|acw_sc__v2|__jsl_clearance""",
    re.X,
)
_LOGIN_URL = re.compile(
    r"[/=:](?:(?:user|wp-)?log[-_]?[io]n|sign[-_]?in|sso|authorize)(?:\.\w+)?/?(?:[?&;#]|$)|//(?:login|sso)\.", re.I
)
_WAITING = re.compile(
    r"\W*(?:.{0,40}(?:(?<![.\w])(?:loading|javascript)|please wait|one moment|加载|載入|稍[候后等]).{0,80})?", re.I
)
_STATEMENT = re.compile(r"\d|\w \w+ \w|[\u4e00-\u9fff]{4}")
_NOTICE = re.compile(r"©|copyright|rights reserved|cookie|browser|powered by|版权|ICP|浏览器", re.I)
_LOADING_LINE = re.compile(
    r"""\W*(?:(?:loading|fetching)(?:(?:\ [\w'-]+){1,4}\ ?(?:\.{2,}|…))?|(?:loading\W+)?please\ wait|one\ moment
        |\w{0,4}(?:[加載载][载入]中|正在加载\w{0,6})(?:\W*请稍[候后等])?|请稍[候后等])\W*""",
    re.I | re.X,
)
# Names of widgets that load beside a page's text, or only after a click.
_WIDGET = re.compile(
    r"search|comment|disqus|modal|dialog|overlay|popup|share|cookie|hidden|display: ?none|example", re.I
)
_SIDE_NAME = re.compile(r"search|comment|modal|dialog|overlay|popup|share|cookie|cart|toast|menu", re.I)
# Where the usual frameworks and viewers render.
_MOUNTS = """main, #app, #root, #main, #content, #__next, #__nuxt, #___gatsby, #svelte, #q-app, #swagger-ui, redoc,
    #redoc-container, rapi-doc, app-root, router-view, ng-view, [ng-view], [ui-view], [data-app]"""
_BOX_NAMES = ("list", "content", "container", "news", "article", "post", "data", "main", "page", "view", "doc", "out")
_BOXES = ", ".join(["tbody", "ul[id]", *(f'[id*="{name}" i]:is(div, section, article, p)' for name in _BOX_NAMES)])
# What htmx, Turbo, Alpine, Vue and AngularJS fill or replace as the page loads.
_UNFILLED = """[hx-get]:is([hx-trigger*="load"], [hx-trigger*="revealed"], [hx-trigger*="intersect"]),
    [data-hx-get][data-hx-trigger*="load"], turbo-frame[src], template[x-for], [x-html]:empty, [v-for], [ng-repeat]"""
_UNFILLED_HINTS = ("hx-trigger", "turbo-frame", "x-for", "x-html", "v-for", "ng-repeat", "{{", "<thead")
_TEMPLATED = "#app, [v-cloak], [v-scope], [ng-app]"
_PLACEHOLDER = re.compile(r"\{\{[^{}]{1,100}\}\}")
_PASSWORD = 'input[type="password"]'
_HIDDEN = ("[hidden]", '[style*="display: none"]', '[style*="display:none"]', "dialog:not([open])")
_HIDDEN_PASSWORD = ", ".join(f"{box} {_PASSWORD}" for box in _HIDDEN)  # Lexbor's :is() fails on a far ancestor
_NOT_TEXT = ["script", "style", "noscript", "template", "nav", "header", "footer", "aside", "svg"]


def is_blank(tree: LexborHTMLParser) -> bool:
    """Whether the page has no text, link or media. That is far more often a failed template than an emptied page."""
    return not (tree.css_first("a[href], img, svg, frame, iframe, video, audio, embed, object") or _words(tree))


def text_digest(tree: LexborHTMLParser) -> int:
    """A hash of the title and text.

    It is the same for every response of a maintenance page, whose markup may name the URL or carry a token.
    """
    title = tree.css_first("title")
    text = " ".join([*(title.text().split() if title else ()), *_words(tree)])
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=7).digest())


def _words(tree: LexborHTMLParser) -> list[str]:
    if not tree.body:
        return []
    body = tree.body.clone()
    body.strip_tags(["script", "style"])
    return body.text().split()


def is_shell(tree: LexborHTMLParser) -> bool:
    """Whether the page has scripts and almost no text. A short but complete page must not start a browser."""
    if not tree.body or _has_prose(tree) or not _has_code(tree):
        return False
    body = _readable(tree.body)
    length = _length(body)
    is_bare = length < SHORT_BYTES and not body.css_first("img, li") and all(map(_is_empty, body.css("p")))
    if is_bare and any(map(_is_empty, [body, *body.css(_BOXES)[:MAX_BOXES]])):
        return True
    has_routes = body.css_first('a[href^="#/"], a[href^="#!/"]')
    return length < SHELL_BYTES and bool(has_routes or any(map(_is_empty, body.css(_MOUNTS)[:MAX_BOXES])))


def has_own_text(tree: LexborHTMLParser) -> bool:
    """Whether the page has a sentence or a number, apart from its links and a shell's usual boilerplate."""
    if not tree.body:
        return False
    body = _readable(tree.body)
    body.strip_tags(["a", "button", "h1", "label", "select"])
    texts = (" ".join(text.split()) for text in body.text(separator="\n").split("\n"))
    return any(_STATEMENT.search(text) and not (_WAITING.fullmatch(text) or _NOTICE.search(text)) for text in texts)


def is_storybook_preview(tree: LexborHTMLParser, html: str) -> bool:
    """Whether this is Storybook's preview frame. It is a shell too: its text is placeholders that its styles hide."""
    return "sb-preparing-" in html and bool(tree.css_first("body > .sb-preparing-story"))


def is_loading_line(text: str) -> bool:
    """Whether the text is like "Loading…" or "Loading prices…". A manual's heading "Loading data" is not."""
    return len(text) < 80 and bool(_LOADING_LINE.fullmatch(text))


def has_loading_box(tree: LexborHTMLParser, html: str) -> bool:
    """Whether the page is a frame of static text around a box that its scripts will fill."""
    return _has_code(tree) and (_says_loading(tree, html) or _has_unfilled_markup(tree, html))


def _has_unfilled_markup(tree: LexborHTMLParser, html: str) -> bool:
    """Whether the page has a template that no script has filled yet, or a table with a head and no rows."""
    if not (tree.body and any(hint in html for hint in _UNFILLED_HINTS)):
        return False
    tables = [one for one in tree.css("table[id], table[data-url]")[:MAX_BOXES] if not one.css_first("td, tbody th")]
    boxes = [*tree.css(_UNFILLED)[:MAX_BOXES], *(one for one in tables if one.css_first("thead th"))]
    is_unfilled = not all(map(_is_beside_text, boxes))
    if not is_unfilled and ("{{" not in html or _has_prose(tree)):
        return False
    if _length(body := _readable(tree.body)) > FRAME_BYTES:
        return False
    body.strip_tags(["code", "pre", "kbd", "samp", "textarea"])
    apps = [body] if tree.css_first("html[ng-app], body[ng-app]") else body.css(_TEMPLATED)[:MAX_BOXES]
    return is_unfilled or any(_PLACEHOLDER.search(app.text()) for app in apps)


def _is_beside_text(box: LexborNode) -> bool:
    """Whether the box is in navigation, a form or a widget.

    Only tags, ids, classes and roles are read, since the other attributes of such markup hold code and URLs.
    """
    node: LexborNode | None = box
    while node and node.tag != "body":
        names = " ".join(node.attributes.get(name) or "" for name in ("id", "class", "role"))
        is_margin = node.tag in ("nav", "header", "footer", "aside", "form", "dialog", "pre", "select")
        if is_margin or _SIDE_NAME.search(names):
            return True
        node = node.parent
    return False


def _says_loading(tree: LexborHTMLParser, html: str) -> bool:
    if not (tree.body and any(word in html for word in ("oading", "加载", "載入", "lease wait", "请稍"))):
        return False
    if _length(body := _readable(tree.body)) > FRAME_BYTES:
        return False
    boxes = body.css("div, section, main, p, td[colspan], ul, tbody")[: 10 * MAX_BOXES]
    return any(is_loading_line(" ".join(box.text().split())) and not _is_in_widget(box) for box in boxes)


def _is_in_widget(box: LexborNode) -> bool:
    node: LexborNode | None = box
    while node and node.tag != "body":
        names = " ".join(f"{name} {value}" for name, value in node.attributes.items())
        if node.tag in ("form", "dialog", "pre") or _WIDGET.search(names):
            return True
        node = node.parent
    return bool(box.css_first("a[href], code, h1, h2, h3, h4, button"))


def is_challenge(tree: LexborHTMLParser, html: str) -> bool:
    title = tree.head and tree.head.css_first("title")
    is_named = title and _CHALLENGE_TITLE.match(title.text()) and tree.tags("script")
    if not (tree.body and (is_named or (not _has_prose(tree) and _CHALLENGE_CODE.search(html)))):
        return False
    return _length(_readable(tree.body)) < CHALLENGE_BYTES


def is_login_form(tree: LexborHTMLParser, html: str) -> bool:
    """Whether the page is mainly a login form.

    A form in a corner does not count, nor a hidden one such as every page of a Discourse forum has.
    """
    if "password" not in html or not (tree.body and tree.css_first(_PASSWORD)):
        return False
    body = _readable(tree.body)
    is_shown = len(body.css(_PASSWORD)) > len(set(body.css(_HIDDEN_PASSWORD)))
    if not is_shown or body.css_first("article, pre") or len(body.css("a")) > 20:
        return False
    return _length(body) < LOGIN_BYTES


def is_login_url(url: str) -> bool:
    return bool(_LOGIN_URL.search(url))


def redirect_findings(url: str, location: str, state: State | None) -> Findings:
    """The findings for a redirect.

    With no `state` it is temporary, perhaps to a maintenance page, and the last good text is kept.
    """
    if location == url:
        return Findings(error=Failure.BAD_REDIRECT, detail="it redirects to itself")
    links = {location: Link(LinkKind.REDIRECT.value)}
    if not state and is_login_url(location) and not is_login_url(url):
        return Findings(error=Failure.LOGIN, detail=f"it redirects to {location.partition('?')[0]}", links=links)
    return Findings(state, links=links)


def _has_prose(tree: LexborHTMLParser) -> bool:
    """Whether the page has paragraphs outside its navigation. This cheap test passes nearly every ordinary page."""
    node = tree.css_first("p + p, pre, dl, h2 + p")
    while node and node.tag not in _NOT_TEXT:
        if (node := node.parent) is None:
            return True
    return False


def _has_code(tree: LexborHTMLParser) -> bool:
    return tree.css_first('script:not([type*="json"])') is not None


def _readable(body: LexborNode) -> LexborNode:
    body = body.clone()
    for node in reversed(body.css(", ".join(_NOT_TEXT))):
        node.decompose()
    return body


def _length(node: LexborNode) -> int:
    """The size of the text without whitespace, in UTF-8 bytes, since a Han character says as much as three letters."""
    return len("".join(node.text().split()).encode())


def _is_empty(node: LexborNode) -> bool:
    is_waiting = _WAITING.fullmatch(" ".join(node.text().split()))
    return bool(is_waiting) and not node.css_first("a[href], h1 ~ p, iframe, video, embed, input, li")
