"""A stored body of any supported type to a Page and its records."""

from __future__ import annotations

import re
from dataclasses import replace
from urllib.parse import unquote

from selectolax.lexbor import LexborHTMLParser

from siteseek.crawldb.markup import decode, parse_tree
from siteseek.crawldb.media import document_type
from siteseek.parser.attachments import best_title
from siteseek.parser.formats import read_file
from siteseek.parser.html.pagination import find_part
from siteseek.parser.page import NO_SCANS, ScanTexts
from siteseek.parser.rules.apply import Parsed, apply_rules
from siteseek.parser.settings import ParseSettings

__all__ = ["Parsed", "parse_document", "parse_markup"]


def parse_document(
    content: bytes,
    content_type: str,
    url: str,
    settings: ParseSettings,
    *,
    guess_title: bool = True,
    scans: ScanTexts = NO_SCANS,
) -> Parsed:
    """Parse a body of any type. Raises Unreadable for a document that is encrypted, corrupt or past a limit."""
    if document_type(content_type) == "html":
        return parse_markup(parse_tree(decode(content, content_type)[1]), url, settings)
    page = read_file(content, content_type, scans)
    return _without_noise(Parsed(replace(page, title=best_title(page)) if guess_title else page), settings)


def parse_markup(tree: LexborHTMLParser, url: str, settings: ParseSettings) -> Parsed:
    """Parse an HTML tree. The rules may modify the tree."""
    rules = [rule for rule in settings.rules if re.search(rule.url, url) or re.search(rule.url, unquote(url))]
    parsed = apply_rules(rules, tree, url)
    if parsed.page.kind != "list" and parsed.page.title and not tree.css_first('link[rel="up"]'):
        parsed = replace(parsed, part=find_part(tree, url, parsed.page))
    return _without_noise(parsed, settings)


def _without_noise(parsed: Parsed, settings: ParseSettings) -> Parsed:
    if not settings.noise:
        return parsed
    noise = [re.compile(pattern) for pattern in settings.noise]
    blocks = [
        block._replace(role="none") if any(one.search(block.text) for one in noise) else block
        for block in parsed.page.blocks
    ]
    return replace(parsed, page=replace(parsed.page, blocks=tuple(blocks)))
