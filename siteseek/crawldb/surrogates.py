"""Lone surrogates, which a Python string can hold but UTF-8, and so SQLite, cannot.

A decoded body has none. They come from JSON's escapes, as when a script cuts a title in the middle of an emoji, from
the browser, and from file names. Each such source is cleaned as it is read, so that no later code need care.
"""

from __future__ import annotations

import re

# An escaped backslash is matched too, so that what follows it is not taken for an escape.
_ESCAPES = re.compile(r"\\\\|(?:\\u[dD][89a-fA-F][0-9a-fA-F]{2})++")


def well_formed(text: str) -> str:
    """The text with surrogate pairs joined and lone surrogates replaced by U+FFFD, as in a browser."""
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


def well_formed_json(source: str) -> str:
    """Like `well_formed`, for the surrogate escapes in JSON that is not yet parsed."""
    return _ESCAPES.sub(_unescaped, source) if "\\ud" in source or "\\uD" in source else source


def _unescaped(found: re.Match[str]) -> str:
    return found[0] if found[0] == "\\\\" else bytes.fromhex(found[0].replace("\\u", "")).decode("utf-16-be", "replace")
