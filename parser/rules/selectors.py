"""CSS and XPath over one tree, so that a rule may mix them."""

from __future__ import annotations

import re
from contextlib import suppress
from typing import Any

from selectolax.lexbor import LexborNode

from siteseek.parser.settings import is_xpath

Match = LexborNode | str  # XPath can select an attribute or text

_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


class Selector:
    def __init__(self, root: LexborNode) -> None:
        self.root = root
        self._elements: dict[int, Any] = {}  # lxml's twin of each node, made when XPath is first used
        self._nodes: dict[Any, LexborNode] = {}

    def select(self, selector: str, within: LexborNode) -> list[Match]:
        """The matches inside a node, in document order. An empty selector gives the node itself."""
        if not selector:
            return [within]
        if is_xpath(selector):
            return self._xpath(selector, within)
        found = {node.mem_id: node for node in within.css(selector)}
        if within is not self.root:
            found.pop(within.mem_id, None)
        return list(found.values())

    def nodes(self, selector: str, within: LexborNode) -> list[LexborNode]:
        return [match for match in self.select(selector, within) if not isinstance(match, str)]

    def _xpath(self, path: str, within: LexborNode) -> list[Match]:
        from lxml import etree

        if not self._elements:
            self._mirror()
        try:
            found = self._elements[within.mem_id].xpath(path, smart_strings=False)
        except etree.XPathError:  # such as an unknown function, which shows only once a node reaches it
            return []
        if not isinstance(found, list):
            return [f"{found:.15g}" if isinstance(found, float) else str(found)] if found != "" else []
        return [self._nodes[one] if one in self._nodes else str(one) for one in found]

    def _mirror(self) -> None:
        """Copy the tree into lxml. Its own parser builds a different tree, where a browser's XPath would not match."""
        from lxml import etree

        make = etree.HTMLParser().makeelement
        for node in self.root.traverse(include_text=True):
            parent = self._elements.get(node.parent.mem_id) if node.parent else None
            if node.is_element_node:
                element = make(re.sub(r"[^\w-]", "_", node.tag or "_"))
                for name, value in node.attributes.items():
                    with suppress(ValueError):
                        element.set(name, _NOT_XML.sub("", value or ""))
                if parent is not None:
                    parent.append(element)
                self._elements[node.mem_id], self._nodes[element] = element, node
            elif parent is not None and (text := _NOT_XML.sub("", node.text_content or "")):
                last = next(parent.iterchildren(reversed=True), None)
                if last is None:
                    parent.text = (parent.text or "") + text
                else:
                    last.tail = (last.tail or "") + text
