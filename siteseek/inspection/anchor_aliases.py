"""A section is stored with one anchor, but other ids may lead to it too. Those are looked up in the stored body.

Sphinx, for one, writes `<section id="permalink"><span id="label"></span><h2>`, and the label is what is stored.
"""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator, Sequence
from urllib.parse import unquote

from selectolax.lexbor import LexborNode

from siteseek.crawldb.bodies import unpack
from siteseek.crawldb.errors import Unreadable
from siteseek.crawldb.markup import decode, parse_tree
from siteseek.crawldb.media import document_type
from siteseek.parser.html.layout import HEADING_LEVELS, UNSEEN_TAGS, text_of
from siteseek.parser.page import Section

_HEADING_TAGS = {*HEADING_LEVELS, "dt"}


def section_with_alias(
    connection: sqlite3.Connection, url_id: int, sections: Sequence[Section], anchor: str
) -> int | None:
    """The number of the section whose heading has this id, or comes right after it with no text between."""
    elements = _elements_by_id(connection, url_id)
    if anchor not in elements or not (heading := _heading_at(elements[anchor])):
        return None
    text = text_of(heading)
    for number, section in enumerate(sections):
        if section.anchor in elements:
            if (own := _heading_at(elements[section.anchor])) and own.mem_id == heading.mem_id:
                return number
        elif heading.tag == "dt" and section.heading == text:  # a term with no id is a section only if it is unique
            return number
    return None


def _elements_by_id(connection: sqlite3.Connection, url_id: int) -> dict[str, LexborNode]:
    """A body that failed to parse is not tried again here, where nothing limits its time or memory."""
    found = connection.execute(
        """SELECT content, content_type FROM drafts JOIN bodies ON bodies.id = body_id
           WHERE url_id = ? AND error IS NULL AND content IS NOT NULL""",
        (url_id,),
    ).fetchone()
    if not found or document_type(found[1]) != "html":
        return {}
    try:
        tree = parse_tree(decode(unpack(found[0]), found[1])[1])
    except Unreadable:
        return {}
    elements: dict[str, LexborNode] = {}
    for key, selector in (("id", "[id]"), ("name", "a[name]")):  # as in a browser, the first id wins
        for node in tree.css(selector):
            if name := node.attributes.get(key):
                elements.setdefault(name, node)
                elements.setdefault(unquote(name), node)
    return elements


def _heading_at(element: LexborNode) -> LexborNode | None:
    """The heading that holds the element or the first text from there on; or that text, if it is in no heading."""
    if heading := _heading_around(element):
        return heading
    text = next((node for node in _nodes_from(element) if (node.text_content or "").strip()), None)
    return text and (_heading_around(text) or text)


def _heading_around(node: LexborNode | None) -> LexborNode | None:
    while node and node.tag not in _HEADING_TAGS:
        node = node.parent
    return node


def _nodes_from(node: LexborNode | None) -> Iterator[LexborNode]:
    """In document order, without the insides of scripts and the like."""
    while node:
        yield node
        if node.tag not in UNSEEN_TAGS and node.first_child:
            node = node.first_child
            continue
        while node and not node.next:
            node = node.parent
        node = node and node.next
