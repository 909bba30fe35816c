"""Lists that come as data, for a script to render: JSON Feed, any other JSON, and XML records."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from html import escape
from itertools import islice

from siteseek.crawldb.surrogates import well_formed_json
from siteseek.crawler.discover.scripted import anchors_in, is_address
from siteseek.crawler.discover.sitemaps import MAX_ENTRIES, Item, Listed, as_stamp
from siteseek.crawler.states import LinkKind

_ADDRESS_KEY = re.compile(
    r"(?!.*(?:im(?:g|age)|(?<!to)pic|(?<!lex)icon|thumb|avatar|video|html_url|api))\w*(?:url|link|href)", re.I
)
_TITLE_KEY = re.compile(r"\w*(?:title|name|subject)", re.I)
_JSONP = re.compile(r"\s*+(?:[\w.$]++\s*\(|(?:var\s+)?[\w.$]++\s*=)?\s*(?=[\[{])")
_XML_ADDRESS = re.compile(r"<\w*(?:url|link|href)>\s*(?:<!\[CDATA\[)?([^<\]\s]+)", re.I)


def read_data_list(text: str) -> list[Listed] | None:
    """The links in a JSON, JSONP or XML list, or None if the text is not one."""
    if text.lstrip().startswith("<"):
        addresses = dict.fromkeys(filter(is_address, _XML_ADDRESS.findall(text)), "") | anchors_in(text)
        entries = [Listed(href, LinkKind.GUESSED, title) for href, title in addresses.items()]
        return entries[:MAX_ENTRIES] if "<record" in text and entries else None
    text = well_formed_json(text)
    try:
        data = json.JSONDecoder(strict=False).raw_decode(text, start.end())[0] if (start := _JSONP.match(text)) else 0
    except (ValueError, RecursionError):
        return None
    if isinstance(data, dict) and "jsonfeed.org" in str(data.get("version")) and isinstance(data.get("items"), list):
        return list(_feed_entries(data["items"][:MAX_ENTRIES], str(data.get("home_page_url") or "")))
    return list(islice(_guessed_entries(data), MAX_ENTRIES)) or None


def _feed_entries(items: list[object], home: str) -> Iterator[Listed]:
    for item in (one for one in items if isinstance(one, dict)):
        texts = defaultdict(str, {key: str(value) for key, value in item.items() if value})
        href = next(filter(is_address, (texts["url"], texts["id"], texts["external_url"])), "")
        content = texts["content_html"] or escape(texts["content_text"]).replace("\n", "<br>")
        said = Item(
            texts["id"], escape(texts["title"]), escape(texts["summary"]), content, texts["date_published"], home
        )
        yield Listed(href, LinkKind.LISTED, as_stamp(texts["date_modified"]), said)


def _guessed_entries(data: object) -> Iterator[Listed]:
    waiting = [data]
    for value in waiting:  # breadth first: the loop appends to it
        if isinstance(value, list):
            waiting += value
        elif isinstance(value, str) and "<a " in value:
            yield from (Listed(href, LinkKind.GUESSED, text) for href, text in anchors_in(value).items())
        elif isinstance(value, dict):
            texts = {key: one for key, one in value.items() if isinstance(one, str)}
            title = next((one for key, one in texts.items() if _TITLE_KEY.fullmatch(key)), "")
            for key, one in texts.items():
                if _ADDRESS_KEY.fullmatch(key) and is_address(one):
                    yield Listed(one, LinkKind.GUESSED, title)
            waiting += value.values()
