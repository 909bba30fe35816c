"""A tree as a reader sees it: lines of text, and the nested boxes that hold them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from selectolax.lexbor import LexborNode

from parser.hints import element_hints

HEADINGS = {f"h{level}": level for level in range(1, 7)}
BOXES = {
    *HEADINGS,
    *"""address article aside blockquote body caption center dd details dialog dir div dl dt fieldset
    figcaption figure footer form header hgroup hr legend li main menu nav ol p pre section summary table
    td th tr ul""".split(),
}
UNSEEN = {
    *"""-comment head title script style template noscript noframes noembed iframe object svg canvas audio
    video select datalist textarea button rt rp annotation img input link meta""".split()
}
PERMALINK_SIGNS = {"¶", "#", "§", "🔗"}


@dataclass(slots=True)
class Line:
    text: str
    linked: float
    tag: str
    level: int = 0
    anchor: str = ""


@dataclass(slots=True)
class Box:
    start: int
    end: int
    tag: str
    hints: int
    node: LexborNode


def lay_out(root: LexborNode) -> tuple[list[Line], list[Box]]:
    lines: list[Line] = []
    boxes: list[Box] = []
    parts: list[str] = []
    stack: list[tuple[Iterator[LexborNode], Box | None, bool]] = []
    children: Iterator[LexborNode] = iter([root])
    linked, in_link, anchor = 0, False, ""
    box = Box(0, 0, "", 0, root)

    def flush() -> None:
        nonlocal linked, anchor
        raw = "".join(parts)
        parts.clear()
        if text := " ".join(raw.split()):
            level = HEADINGS.get(box.tag, 0) or (6 if box.tag == "dt" and box.node.id else 0)
            lines.append(Line(text, linked / len(text), box.tag, level, anchor if level else ""))
            anchor = ""
        linked = 0

    while True:
        for node in children:
            tag = node.tag or ""
            if tag == "-text":
                text = node.text_content or ""
                parts.append(text)
                if in_link:
                    linked += len(text.strip())
            elif tag == "br":
                flush()
            elif tag in BOXES:
                flush()
                attributes = node.attributes
                anchor = attributes.get("id") or anchor
                if tag == "pre":
                    if text := node.text().strip("\n").rstrip():
                        lines.append(Line(text, 0, tag))
                    continue
                stack.append((children, box, in_link))
                box = Box(len(lines), 0, tag, element_hints(tag, attributes), node)
                children = node.iter(True)
                break
            elif tag not in UNSEEN:
                if tag == "a" and node.text() in PERMALINK_SIGNS:
                    continue
                stack.append((children, None, in_link))
                if tag == "a":
                    attributes = node.attributes
                    anchor = attributes.get("name") or anchor
                    in_link = "href" in attributes
                children = node.iter(True)
                break
        else:
            if not stack:
                flush()
                return lines, boxes
            children, outer, in_link = stack.pop()
            if outer:
                flush()
                box.end = len(lines)
                if box.end > box.start:
                    boxes.append(box)
                box = outer
