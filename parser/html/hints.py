"""What an element's tag, role, class and id say about the text inside it."""

from __future__ import annotations

import re
from functools import lru_cache

# Bit flags. They are plain integers for speed, since they are computed for every element of every page.
CHROME = 1  # around the content: menus, adverts, share bars
COMMENTS = 2  # noise under an article, but the very text of a forum
ASIDE = 4  # noise in an article, but part of a manual: captions, bylines, boxed notes
HIDDEN = 8  # noise in an article, but a manual's closed tab
CONTENT = 16  # claims to be the main text
LANDMARK = 32  # said by a tag, a role or a name that seldom misleads
BREADCRUMB = 64  # a breadcrumb
BESIDE = 128  # chrome beside the text, but a manual's note or "see also" within it
DECORATION = 256  # not read as text: an icon font's ligature, or a second copy of a formula
NUMBERING = 512  # the line numbers of a listing, if it holds only digits
SIGNATURE = 1024  # the signature of a function or the like
PICTURE = 2048  # alt text
DEFINED = 4096  # a term, where the text introduces it
NAVIGATION = 8192  # declared by its tag or role, and not guessed from a name
LABEL = 1 << 14  # names what follows it: a listing's file, a tab, an admonition's title, a header row
STRUCK = 1 << 15
FORMULA = 1 << 16
LISTING = 1 << 17  # code that is not in a <pre>
TABS = 1 << 18  # may be the strip of labels above a set of panels
ADMONITION = 1 << 19  # a boxed note or warning
MAIN = CONTENT | LANDMARK
NOISE = CHROME | BESIDE | COMMENTS | ASIDE | HIDDEN
PLACE = CHROME | BESIDE | ASIDE | BREADCRUMB | LANDMARK  # all that puts text outside the content by where it stands
_BY_CLASS_ONLY = STRUCK | FORMULA | LISTING | ADMONITION  # as an id, "math" or "note" is a subject

TAG_HINTS = {
    "nav": CHROME | LANDMARK | NAVIGATION,
    "footer": CHROME | LANDMARK,
    "noscript": CHROME,
    "dialog": CHROME | LANDMARK,
    "aside": ASIDE | LANDMARK,
    "header": ASIDE | LANDMARK,
    "figcaption": ASIDE,
    "figure": ASIDE,
    "form": ASIDE,
    "main": MAIN,
    "article": CONTENT,
    "pre": LISTING,
    "xmp": LISTING,
    **dict.fromkeys(["del", "s", "strike"], STRUCK),
    **dict.fromkeys(["math", "mjx-container"], FORMULA),
}
ROLE_HINTS = {
    **dict.fromkeys(["banner", "contentinfo", "search", "dialog", "menu"], CHROME | LANDMARK),
    "navigation": CHROME | LANDMARK | NAVIGATION,
    "complementary": ASIDE | LANDMARK,
    "main": MAIN,
    "tab": LABEL,
    "tablist": TABS,
    "note": ADMONITION,
}
# Listings that are no <pre>: the class of the box, and the selector of its lines.
LISTING_LINES = {
    "fragment": "div.line",  # Doxygen
    "syntaxhighlighter": "td.code div.line",
    "codetable": "td.code",  # Nikola
    "dp-highlighter": "ol > li",
    "crayon-pre": ".crayon-line",
    "urvanov-syntax-highlighter-pre": ".crayon-line",
    "js-file-line-container": "td.blob-code",  # GitHub
    "cm-content": ".cm-line",  # CodeMirror
    "CodeMirror-code": ".CodeMirror-line",
    "view-lines": ".view-line",  # Monaco
}
# Class names and ids that are matched whole, since they mean more than their single words.
_NAMES = {
    HIDDEN: r"sr-only|visually-?hidden|screen-reader-text|hidden|hide|(?:mw-)?editsection",
    DECORATION: r"""(?:material|google)-(?:icons?|symbols)(?:-\w+)*|mat-icon|katex-html
        |MathJax(?:_(?:Preview|Display|CHTML|SVG|SVG_Display))?""",
    NUMBERING: r"lnt?|crayon-nums",
    SIGNATURE: r"(?i:(?:func|function|method|member|api|tsd)[-_]?(?:signature|synopsis)|memproto|sig)",
    LISTING: "|".join(LISTING_LINES),
    DEFINED: r"firstterm|dfn",  # DocBook's and Sphinx's
    LABEL: r"(?i:file-?name|code-?(?:block-?)?(?:title|caption|filename)(?:_\w+)?|(?:sd-)?tab-label)",
    STRUCK: r"(?:text-decoration-)?line-through|(?:a-text-)?strike(?:-?through)?",
    FORMULA: r"katex|mwe-math-element|formula(?:Inl|Dsp)|math|latex",
    ADMONITION: r"""(?:theme-)?admonition(?:block)?|custom-block|markdown-alert|callout|starlight-aside
        |note|tip|important|caution|warning""",
}
_NAME = re.compile("|".join([f"(?P<_{hints}>{names})" for hints, names in _NAMES.items()]), re.VERBOSE)
_NUMBERING_PART = re.compile(r"line[-_]?n(?:o|um)|gutter(?!s)|ln-numbers|blob-num")
_TABS_NAME = re.compile(r"(?:nav-|md-)?tabs|nav-pills|tabbed-labels|tabs?[-_]*(?:list|nav|buttons|headers?)")

# Single words of a name, which is split at hyphens, underscores, digits and capitals.
_WORDS = {
    CHROME | LANDMARK: "footer",
    CHROME: r"""ads? adv advert.* banner sponsor.* promo.* popup modal overlay consent paywall .*nav
        nav(bar|igation|header|footer|links?) .*menu pager pagination toolbar skip .*footer.* foot masthead
        shar(e|es|ebar|ebox|edaddy|ing) newsletter.* signup recirc.* nocontent noprint""",
    CHROME | BREADCRUMB: ".*crumbs?",
    BESIDE: r""".*sidebar.* relate(d|dposts?)? recommend.* popular trending social.* follow subscri.+ login
        cookies? copyright""",
    COMMENTS: r"comments? comments?(list|form|box|area) respond repl(y|ies)",
    ASIDE: r""".*caption.* credits? byline.* authors? bio meta date.* timestamp time tags? header head gallery
        slideshow carousel player widget aside rail side more next prev previous tools? actions? cta
        disclaimer rating print breaking teaser signature sign statement tooltip button btn""",
}
_WORD_PATTERNS = {hints: re.compile("|".join(words.split())) for hints, words in _WORDS.items()}
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_CONTENT_NAME = re.compile(r"(?:article|entry|post|story|main|news)[-_]*(?:body|content|text)(?![a-z])")
_FOLDED_NAME = re.compile(
    r"(?i)accordion|collaps|faq|answer|panel|spoiler|disclosure|region|expand|(?<![a-z])fold(?!er)"
    r"|(?<![a-z])tab(?:s|bed)?(?:[-_]*(?:pane|content|item|body|block)|(?![a-z]))"
)
# These tell the page's state or subject, not the element's part: "has-sidebar", "tag-social-media".
_STATES = {"with", "has", "no", "empty", "without", "and", "disable", "elementor"}
_SUBJECTS = ("tag-", "category-", "is-", "tag_", "category_", "is_")
_HEADINGS = {f"h{level}" for level in range(1, 7)}
_NAMED_BY_WORDS = {"article", "section", "dt", "dl", "li", *_HEADINGS}
_HINTING_ATTRIBUTES = {"id", "aria-label", "role", "itemprop", "hidden", "style"}


@lru_cache(maxsize=8192)
def _name_hints(names: str) -> int:
    """The flags that the value of a `class` or `id` attribute earns."""
    hints = 0
    for name in names.split():
        hints |= _hints_of_name(name)
    return hints


@lru_cache(maxsize=8192)
def _hints_of_name(name: str) -> int:
    if (found := _NAME.fullmatch(name)) and found.lastgroup:
        return int(found.lastgroup[1:])
    if _NUMBERING_PART.search(lower := name.lower()):
        return NUMBERING
    words = _WORD.findall(name)
    if "." in name or name.startswith(_SUBJECTS) or not _STATES.isdisjoint(words):
        return 0
    hints = CONTENT if _CONTENT_NAME.search(lower) else 0
    if ("tab" in name or "pills" in name) and _TABS_NAME.fullmatch(name):
        hints |= TABS
    for word in words:
        hints |= _hints_of_word(word)
    return hints


@lru_cache(maxsize=8192)
def _hints_of_word(word: str) -> int:
    word = word.lower()
    return next((hints for hints, pattern in _WORD_PATTERNS.items() if pattern.fullmatch(word)), 0)


def hints_of(tag: str, attributes: dict[str, str | None]) -> int:
    return TAG_HINTS.get(tag, 0) | attribute_hints(tag, attributes)


def attribute_hints(tag: str, attributes: dict[str, str | None]) -> int:
    hints = _name_hints(names) if (names := attributes.get("class")) else 0
    if hints and tag in _HEADINGS:  # "section-header" and "anchorWithStickyNavbar" tell how it is styled
        hints &= ~PLACE
    if not _HINTING_ATTRIBUTES.isdisjoint(attributes):
        hints |= _other_hints(tag, attributes, names or "")
    if not hints or tag == "html" or tag == "body":  # their classes describe the page
        return 0
    return hints & ~HIDDEN if hints & HIDDEN and _is_folded(attributes) else hints


def _is_folded(attributes: dict[str, str | None]) -> bool:
    """Whether hidden text is there for the reader to open."""
    names = " ".join([attributes.get(name) or "" for name in ("class", "id", "role")])
    return (
        attributes.get("hidden") == "until-found" or "aria-labelledby" in attributes or bool(_FOLDED_NAME.search(names))
    )


def _other_hints(tag: str, attributes: dict[str, str | None], classes: str) -> int:
    hints = 0
    for name, value in attributes.items():
        if name == "id":
            # The id of a section or a post is made from its heading, and a heading can be about cookies or menus.
            if tag not in _NAMED_BY_WORDS and "sect" not in classes:
                hints |= _name_hints(value or "") & ~_BY_CLASS_ONLY
        elif name == "aria-label":
            hints |= BREADCRUMB if "readcrumb" in (value or "") else 0
        elif name == "role":
            hints |= ROLE_HINTS.get(value or "", 0)
        elif name == "itemprop" and value == "articleBody":
            hints |= CONTENT
        elif name == "hidden":
            hints |= HIDDEN
        elif name == "style":
            hints |= _style_hints(value or "")
    return hints


@lru_cache(maxsize=8192)
def _style_hints(style: str) -> int:
    style = style.replace(" ", "").lower()
    hints = HIDDEN if "display:none" in style else 0
    if "line-through" in style:
        hints |= STRUCK
    if "monospace" in style and re.search(r"white-space:pre(?!-)", style):  # as an editor's "copy" writes code
        hints |= LISTING
    return hints
