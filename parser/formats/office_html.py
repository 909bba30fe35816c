"""anydoc's model of a document as HTML, so that its lists, tables and links are read like a web page's."""

from __future__ import annotations

from collections.abc import Iterable
from html import escape

import anydoc

from siteseek.parser.formats import numerals
from siteseek.parser.formats.numbering import with_numerals

# Noncharacters, as in `numbering`, that are put around raised text, for which anydoc has no style.
RAISE, LOWER = "\ufde0", "\ufde1"

_STYLE_TAGS = {"code": "code", "bold": "strong", "italic": "em", "strike": "s"}


def html_of(document: anydoc.Document) -> str:
    return with_numerals(_blocks(document.blocks) + "".join([_blocks(note.blocks) for note in document.notes]))


def _blocks(blocks: Iterable[anydoc.Block], label: str = "") -> str:
    """The blocks as HTML. `label` is a list number to put before the first."""
    return "".join([_block(block, "" if number else label) for number, block in enumerate(blocks)])


def _block(block: anydoc.Block, label: str) -> str:
    kind, label = block.kind, label and escape(label) + " "
    if kind in ("heading", "paragraph"):
        tag = f"h{block.level}" if kind == "heading" else "p"
        return f"<{tag}>{label}{_inlines(block.content or ())}</{tag}>"
    if kind == "code_block":
        return f'{label}<pre><code class="language-{escape(block.lang or "")}">{escape(block.text or "")}</code></pre>'
    if kind == "math":
        return f"<p>{label}{_formula(block.text or '')}</p>"
    if kind == "block_quote":
        return f"<blockquote>{_blocks(block.blocks or ())}</blockquote>"
    if items := block.list:
        return _list(items)
    return _table(table) if (table := block.table) else ""


def _list(items: anydoc.List) -> str:
    """The list as HTML. Numbered clauses and headings get their numbers as text, so that they can be searched for."""
    entries = [(item.marker_label, item.blocks) for item in items.items]
    # A list that starts at a deeper level is wrapped in items that have nothing of their own.
    is_wrapper = all(block.kind == "list" for _, blocks in entries for block in blocks)
    has_headings = any(block.kind == "heading" for _, blocks in entries for block in blocks[:1])
    is_labelled = any(_is_number(label) for label, _ in entries)
    if items.marker in ("bullet", "decimal") and not (is_wrapper or has_headings or is_labelled):
        inner = "".join([f"<li>{_blocks(blocks)}</li>" for _, blocks in entries])
        return f"<ul>{inner}</ul>" if items.marker == "bullet" else f'<ol start="{items.start}">{inner}</ol>'
    return "".join(
        _blocks(blocks, label if label and _is_number(label) else _plain_label(items.marker, number))
        for number, (label, blocks) in enumerate(entries, items.start)
    )


def _is_number(label: str | None) -> bool:
    """Whether a list label is a number, not a bullet. Word's second-level bullet is the letter o."""
    return bool(label and label.strip() != "o" and any(map(str.isalnum, label)))


def _plain_label(marker: str, number: int) -> str:
    if marker in ("bullet", "decimal"):
        return "" if marker == "bullet" else f"{number}."
    text = numerals.roman(number) if marker.endswith("roman") else numerals.letters(number)
    return f"{text.lower() if marker.startswith('lower') else text}."


def _table(table: anydoc.Table) -> str:
    rows = [[cell for slot in row if (cell := slot.cell)] for row in table.grid]
    if table.kind == "layout":
        return "".join([_blocks(cell.blocks) for row in rows for cell in row])
    tags = ["th" if number < table.header_rows else "td" for number in range(len(rows))]
    inner = ["".join([_cell(cell, tag) for cell in row]) for row, tag in zip(rows, tags, strict=True)]
    return f"<table><tr>{'</tr><tr>'.join(inner)}</tr></table>"


def _cell(cell: anydoc.Cell, tag: str) -> str:
    spans = [f' {name}="{span}"' for name, span in (("colspan", cell.col_span), ("rowspan", cell.row_span)) if span > 1]
    return f"<{tag}{''.join(spans)}>{_blocks(cell.blocks)}</{tag}>"


def _inlines(inlines: Iterable[anydoc.Inline]) -> str:
    return "".join(map(_inline, inlines))


def _inline(inline: anydoc.Inline) -> str:
    match inline.kind:
        case "text":
            html, style = escape(inline.text or "").replace(RAISE, "<sup>").replace(LOWER, "</sup>"), inline.style
            for tag in [tag for name, tag in _STYLE_TAGS.items() if getattr(style, name, False)]:
                html = f"<{tag}>{html}</{tag}>"
            return html
        case "link":
            html, target = _inlines(inline.content or ()), inline.target
            return f'<a href="{escape(target.value)}">{html}</a>' if target and target.kind == "external" else html
        case "image":
            return f'<img alt="{escape(inline.alt or "")}">'
        case "math":
            return _formula(inline.text or "")
        case "checkbox":
            return "☑ " if inline.checked else "☐ "
        case "line_break":
            return "<br>"
    return ""


def _formula(tex: str) -> str:
    return f'<span class="math"><math alttext="{escape(tex)}"><mtext>{escape(tex)}</mtext></math></span>'
