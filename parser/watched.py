"""Pages that are watched alone, with `follow = "none"`. No heuristic may hide their edits."""

from __future__ import annotations

from dataclasses import replace

from siteseek.parser.page import Block, Page


def with_entries_as_text(page: Page) -> Page:
    """A list page with its entries as main text.

    They are normally side text because their own pages have them, but here those pages are not fetched.
    """
    if page.kind != "list":
        return page
    blocks, seen = [], {""}
    for block in page.blocks:
        if block.role != "side":
            blocks.append(block)
        elif (text := _without_counters(block)) not in seen:  # a line with a counter appears both with and without it
            seen.add(text)
            blocks.append(block._replace(text=text, role="main"))
    return replace(page, kind="page", blocks=tuple(blocks))


def _without_counters(block: Block) -> str:
    from siteseek.parser.html.layout import Layout, Line  # only workers need these
    from siteseek.parser.html.volatile import set_counters_aside

    if block.level:
        return block.text
    line = Line(block.text, "p")
    set_counters_aside(Layout([line], [], 0))
    return line.text
