"""The syntax of a URL's fragment, written and read: an anchor, a text fragment, or both.

The URL of a single-page app has its route in the fragment, so an anchor follows as `?id=`, as docsify writes it.
"""

from __future__ import annotations

from typing import NamedTuple
from urllib.parse import parse_qs, quote, unquote

_TEXT_DIRECTIVE = ":~:text="


class TextFragment(NamedTuple):
    """The text that a browser scrolls to, and the words that must stand before and after it."""

    text: str
    prefix: str = ""
    suffix: str = ""


def with_anchor(url: str, anchor: str) -> str:
    if route := url.partition("#")[2]:
        return url + ("&id=" if "?" in route else "?id=") + quote(anchor, "/?:@!$()*,;=%")
    return f"{url}#{quote(anchor, '/?:@!$&()*+,;=%')}"


def with_text_fragment(url: str, fragment: TextFragment) -> str:
    text, prefix, suffix = [quote(part, "").replace("-", "%2D") for part in fragment]
    parts = [prefix and f"{prefix}-", text, suffix and f"-{suffix}"]
    return f"{url}{'' if '#' in url else '#'}{_TEXT_DIRECTIVE}{','.join(filter(None, parts))}"


def anchor_in(url: str, page_url: str) -> str:
    """Decoded, and empty if there is none. `page_url` tells whether the fragment begins with a route."""
    fragment = url.strip().partition("#")[2].partition(_TEXT_DIRECTIVE)[0]
    return parse_qs(fragment.partition("?")[2]).get("id", [""])[0] if "#" in page_url else unquote(fragment)


def text_fragment_in(url: str) -> TextFragment | None:
    """The URL's first `[prefix-,]start[,end][,-suffix]`. Of a range, only the start is kept."""
    if not (directive := url.strip().partition("#")[2].partition(_TEXT_DIRECTIVE)[2].partition("&")[0]):
        return None
    parts = directive.split(",")
    prefix = parts.pop(0)[:-1] if len(parts) > 1 and parts[0].endswith("-") else ""
    suffix = parts.pop()[1:] if len(parts) > 1 and parts[-1].startswith("-") else ""
    return TextFragment(unquote(parts[0]), unquote(prefix), unquote(suffix) if len(parts) == 1 else "")
