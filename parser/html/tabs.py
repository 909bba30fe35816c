"""Matching tab labels, which stand in a strip above all the panels, to their own panels."""

from __future__ import annotations

from itertools import islice

from selectolax.lexbor import LexborNode

_LABELS = ("[role=tab]", "label", "button", "a[href^='#']")  # links to other pages make a menu
_PANEL_TAGS = ("div", "section", "article", "pre", "figure")


def labels_by_panel(strip: LexborNode) -> dict[int, LexborNode]:
    """The strip's labels by their panels' `mem_id`. Empty unless it holds only labels, and as many panels follow."""
    labels = next(filter(None, map(strip.css, _LABELS)), [])
    if not labels or "".join(strip.text().split()) != "".join("".join([one.text() for one in labels]).split()):
        return {}
    after = _following(strip, len(labels) + 1)
    if not after and strip.parent:  # the strip has a wrapper
        after = _following(strip.parent, len(labels) + 1)
    inside = list(islice(filter(_is_panel, after[0].iter()), len(labels) + 1)) if after else []
    declared = [one for one in after if one.attributes.get("role") == "tabpanel"]
    panels = next((found for found in (declared, inside, after) if len(found) == len(labels)), [])
    by_id = {panel.id: panel for panel in panels}
    named = [by_id[name] for name in dict.fromkeys(map(_target, labels)) if name in by_id]
    return {
        panel.mem_id: one for panel, one in zip(named if len(named) == len(labels) else panels, labels, strict=False)
    }


def _following(node: LexborNode, most: int) -> list[LexborNode]:
    found: list[LexborNode] = []
    while len(found) < most and (after := node.next):
        if _is_panel(node := after):
            found.append(node)
        elif node.is_element_node and node.tag not in ("input", "script", "style"):
            break
    return found


def _is_panel(node: LexborNode) -> bool:
    return node.tag in _PANEL_TAGS


def _target(label: LexborNode) -> str:
    attributes = label.attributes
    return attributes.get("aria-controls") or (attributes.get("href") or "")[1:]
