"""What an element's tag, role, class and id say about the text inside it."""

from __future__ import annotations

import re
from functools import lru_cache

# Bit flags, as plain integers because every element of every page is asked.
CHROME = 1  # around the content: menus, adverts, share bars
COMMENTS = 2  # noise under an article, but the very text of a forum
ASIDE = 4  # noise in an article, but part of a manual: captions, bylines, boxed notes
HIDDEN = 8  # noise in an article, but a manual's closed tab
CONTENT = 16  # claims to be the main text
LANDMARK = 32  # said by a tag or a role, which is surer than a name
TRAIL = 64  # a breadcrumb
BESIDE = 128  # chrome beside the text, but a manual's note or "see also" within it
MAIN = CONTENT | LANDMARK
NOISE = CHROME | BESIDE | COMMENTS | ASIDE | HIDDEN

TAG_HINTS = {
    "nav": CHROME | LANDMARK,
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
}
ROLE_HINTS = {
    **dict.fromkeys(["navigation", "banner", "contentinfo", "search", "dialog", "menu"], CHROME | LANDMARK),
    "complementary": ASIDE | LANDMARK,
    "main": MAIN,
}

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_NAMES = {
    CHROME: r"""ads? adv advert\w* banner sponsor\w* promo\w* popup modal overlay consent paywall
        \w*nav nav(?:bar|igation|header|footer|links?) \w*menu \w*crumbs? pager pagination toolbar skip
        \w*footer\w* foot masthead shar(?:e|es|ebar|ebox|edaddy|ing) newsletter\w*
        signup recirc\w* cookies?\s(?:bar|notice|law) nocontent noprint linenos""",
    BESIDE: r"""\w*sidebar\w* relate(?:d|dposts?)? recommend\w* popular trending social\w* follow
        subscri\w+ login cookies? copyright""",
    COMMENTS: r"comments? comments?(?:list|form|box|area) respond repl(?:y|ies)",
    ASIDE: r"""\w*caption\w* credits? byline\w* authors? bio meta date\w* timestamp time tags? header head
        gallery slideshow carousel (?<!elementor\s)widget aside rail side more next prev previous
        tools? actions? cta disclaimer rating print breaking teaser signature
        sign statement tooltip button btn""",
    TRAIL: r"\w*crumbs?",
    CONTENT: r"(?:article|entry|post|story|main|news)\s?(?:body|content|text)",
}
_NAME_PATTERNS = {flag: re.compile(rf"\b(?:{'|'.join(names.split())})\b") for flag, names in _NAMES.items()}
_TELLING = {"id", "role", "itemprop", "hidden", "style"}
_HIDDEN_NAME = re.compile(r"sr-only|visually-?hidden|screen-reader-text|hidden|hide|(?:mw-)?editsection")
# Such a name tells the page's state or subject, not the element's part: "has-sidebar", "tag-social-media".
_STATE = re.compile(r"^(?:tag|category|is)[-_]|(?:^|[-_])(?:with|has|no|and)[-_]|\.")


@lru_cache(maxsize=8192)
def _name_hints(names: str) -> int:
    """The flags that the value of a `class` or `id` attribute earns."""
    hints = 0
    for name in names.split():
        hints |= _hints_of_one(name)
    return hints


@lru_cache(maxsize=8192)
def _hints_of_one(name: str) -> int:
    if _HIDDEN_NAME.fullmatch(name):
        return HIDDEN
    if _STATE.search(name):
        return 0
    words = " ".join(_WORD.findall(name)).lower()
    return sum(flag for flag, pattern in _NAME_PATTERNS.items() if pattern.search(words))


def attribute_hints(tag: str, attributes: dict[str, str | None]) -> int:
    hints = 0
    for name, value in attributes.items():
        if name == "class":
            hints |= _name_hints(value or "")
        elif name not in _TELLING:
            continue
        elif name == "id":
            # A section's id is made from its heading, and a heading can be about cookies or menus.
            if tag not in ("section", "dt", "dl", "li") and "sect" not in (attributes.get("class") or ""):
                hints |= _name_hints(value or "")
        elif name == "role":
            hints |= ROLE_HINTS.get(value or "", 0)
        elif name == "itemprop" and value == "articleBody":
            hints |= CONTENT
        elif name == "hidden" or (name == "style" and "display:none" in (value or "").replace(" ", "")):
            hints |= HIDDEN
    return 0 if tag in ("html", "body") else hints  # their classes describe the page
