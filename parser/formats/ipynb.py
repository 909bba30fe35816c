"""Jupyter notebooks of format 4: prose, code, and what the code printed."""

from __future__ import annotations

import json
from collections.abc import Iterator
from html import escape
from typing import Any

from siteseek.crawldb.errors import Unreadable
from siteseek.crawldb.markup import parse_tree
from siteseek.crawldb.surrogates import well_formed_json
from siteseek.parser.attachments import TITLE_LENGTH
from siteseek.parser.formats import markdown
from siteseek.parser.formats.common import build_page, clean, without_colours
from siteseek.parser.html.layout import Line, lay_out
from siteseek.parser.page import Page


def read(text: str) -> Page:
    notebook = json.loads(well_formed_json(text))
    if "worksheets" in notebook:
        raise Unreadable("The notebook has a format from before 2015; open it in Jupyter and save it again.")
    stated = notebook.get("metadata") or {}
    language = (stated.get("language_info") or {}).get("name") or (stated.get("kernelspec") or {}).get("language") or ""
    lines = [line for cell in notebook["cells"] for line in _cell(cell, str(language))]
    title = stated.get("title") or next((line.text for line in lines if line.level), "")
    blocks = [line.as_block()._replace(anchor="") for line in lines]
    return build_page(Page(clean(str(title))[:TITLE_LENGTH]), blocks)


def _cell(cell: dict[str, Any], language: str) -> Iterator[Line]:
    source = "".join(cell.get("source") or "")  # a string, or a list of its lines
    if cell.get("cell_type") == "markdown":
        yield from markdown.lines_of(source)
    else:
        yield from _listing(source, language if cell.get("cell_type") == "code" else "")
    for output in cell.get("outputs") or ():
        yield from _output(output)


def _output(output: dict[str, Any]) -> list[Line]:
    data = output.get("data") or {}
    if output.get("output_type") == "error":
        return _listing(f"{output.get('ename')}: {output.get('evalue')}")
    if "text/markdown" in data:
        return markdown.lines_of("".join(data["text/markdown"]))
    if "text/html" in data:  # such as a table of data
        return _html("".join(data["text/html"]))
    if any(name.startswith("image/") or "widget" in name for name in data):  # its text is only "<Figure size …>"
        return []
    return _listing("".join(output.get("text") or data.get("text/plain") or ""))


def _listing(code: str, language: str = "") -> list[Line]:
    return _html(f'<pre><code class="language-{escape(language)}">{escape(without_colours(code))}</code></pre>')


def _html(html: str) -> list[Line]:
    root = parse_tree(html).body
    return lay_out(root).lines if root else []
