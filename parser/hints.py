"""What an element's tag, role, class and id say about the text inside it."""

from __future__ import annotations

import re
from functools import lru_cache

# Bit flags, as plain integers because every element of every page is asked.
CHROME = 1  # around the content: menus, adverts, share bars, comments
ASIDE = 2  # beside an article but part of a manual: captions, bylines, boxed notes
CONTENT = 4  # claims to be the main text
HIDDEN = 8

TAG_HINTS = {
    "nav": CHROME,
    "footer": CHROME,
    "dialog": CHROME,
    "aside": ASIDE,
    "header": ASIDE,
    "figcaption": ASIDE,
    "form": ASIDE,
    "main": CONTENT,
    "article": CONTENT,
}
ROLE_HINTS = {
    **dict.fromkeys(["navigation", "banner", "contentinfo", "search", "dialog", "menu"], CHROME),
    "complementary": ASIDE,
    "main": CONTENT,
}

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_CHROME = re.compile(
    r"\b(?:ads?|adv|advert\w*|banner|sponsor\w*|promo\w*|popup|modal|overlay|cookies?|consent|paywall"
    r"|\w*nav|nav(?:bar|igation|header|footer|links?)|\w*menu|\w*crumbs?|pager|pagination|toolbar|skip"
    r"|\w*footer\w*|foot|masthead|copyright|\w*sidebar\w*|comments?|comment(?:list|form|s\w+)|disqus|respond"
    r"|shar(?:e\w*|ing)|social\w*|follow|subscri\w+|newsletter\w*|signup|login"
    r"|related\w*|recommend\w*|popular|trending|recirc\w*|outbrain|taboola|nocontent|noprint)\b"
)
_ASIDE = re.compile(
    r"\b(?:\w*caption\w*|credits?|byline\w*|authors?|bio|meta|date\w*|timestamp|time|tags?|header|head"
    r"|gallery|slideshow|carousel|widget|aside|rail|side|more|next|prev|previous|tools?|actions?|cta"
    r"|disclaimer|rating|print|breaking|teaser|signature|sign|button|btn)\b"
)
_CONTENT = re.compile(r"\b(?:article|entry|post|story|main|news) ?(?:body|content|text)\b")
_HIDDEN = re.compile(r"(?:^| )(?:sr-only|visually-?hidden|screen-reader-text|hidden|hide)(?: |$)")
# Such a name describes the page or its layout, not the element: "has-sidebar", "tag-social-media".
_STATE = re.compile(r"(?:^| )(?:tag|category|has|with|no|is|js)[-_]\S+|\S+[-_](?:with|has|no|and)[-_]\S+")


@lru_cache(maxsize=8192)
def name_hints(names: str) -> int:
    """The flags that the value of a `class` or `id` attribute earns."""
    words = " ".join(_WORD.findall(_STATE.sub(" ", names))).lower()
    return (
        (CHROME if _CHROME.search(words) else 0)
        | (ASIDE if _ASIDE.search(words) else 0)
        | (CONTENT if _CONTENT.search(words) else 0)
        | (HIDDEN if _HIDDEN.search(names) else 0)
    )


def element_hints(tag: str, attributes: dict[str, str | None]) -> int:
    hints = TAG_HINTS.get(tag, 0)
    for name, value in attributes.items():
        if name == "class" or name == "id":
            hints |= name_hints(value or "")
        elif name == "role":
            hints |= ROLE_HINTS.get(value or "", 0)
        elif name == "itemprop" and value == "articleBody":
            hints |= CONTENT
        elif name == "hidden" or (name == "style" and "display:none" in (value or "").replace(" ", "")):
            hints |= HIDDEN
    return hints
