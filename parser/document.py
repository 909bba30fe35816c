"""A stored body of any supported type to a Page and its records."""

from __future__ import annotations

import re
from dataclasses import replace
from importlib import import_module
from urllib.parse import unquote

from selectolax.lexbor import LexborHTMLParser

from siteseek.crawldb.errors import Unreadable
from siteseek.crawldb.markup import decode, parse_tree
from siteseek.crawldb.media import document_type
from siteseek.parser.page import Page
from siteseek.parser.rules.apply import Parsed, apply_rules
from siteseek.parser.settings import ParseSettings

__all__ = ["Parsed", "parse_document", "parse_markup"]


def parse_document(content: bytes, content_type: str, url: str, settings: ParseSettings) -> Parsed:
    """Raises Unreadable for a document that is encrypted, corrupt or past a limit."""
    kind = document_type(content_type)
    if kind is None:
        raise Unreadable(f"{content_type or 'This'} is not a type of document that siteseek reads.")
    if kind == "html":
        return parse_markup(parse_tree(decode(content, content_type)[1]), url, settings)
    return _without_noise(Parsed(_read_file(kind, content, content_type)), settings)


def parse_markup(tree: LexborHTMLParser, url: str, settings: ParseSettings) -> Parsed:
    """Rules may change the tree."""
    rules = [rule for rule in settings.rules if re.search(rule.url, url) or re.search(rule.url, unquote(url))]
    return _without_noise(apply_rules(rules, tree, url), settings)


def _without_noise(parsed: Parsed, settings: ParseSettings) -> Parsed:
    if not settings.noise:
        return parsed
    noise = [re.compile(pattern) for pattern in settings.noise]
    blocks = [block for block in parsed.page.blocks if not any(one.search(block.text) for one in noise)]
    return replace(parsed, page=replace(parsed.page, blocks=tuple(blocks)))


def _read_file(kind: str, content: bytes, content_type: str) -> Page:
    reader = import_module(
        f"siteseek.parser.formats.{kind}"
    )  # its library takes longer to load than most pages to parse
    try:
        page: Page = reader.read(decode(content, content_type)[1] if kind in ("text", "markdown") else content)
    except (Unreadable, MemoryError):
        raise
    except Exception as error:  # each library has errors of its own for a damaged file, and lets others through
        cause = " ".join(str(error).split())[:120] or type(error).__name__
        raise Unreadable(f"The {kind.upper()} file is corrupt ({cause}); save it again.") from error
    return page
