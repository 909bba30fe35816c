"""What a hit's snippet and sections are made from."""

from __future__ import annotations

from functools import cached_property
from sys import getsizeof

from siteseek.crawldb.bulk import from_json
from siteseek.indexer.text.folding import fold
from siteseek.indexer.text.sections import divide
from siteseek.searcher.index.reader import ENTRY_BYTES, View

SECTION_BYTES = 600  # the Python objects for one section, its folded labels included


class PageText:
    """`sections` and `section_links` are given as the database has them, in JSON."""

    def __init__(
        self,
        text: str,
        sections: str = "[]",
        section_links: str | None = None,
        is_document: bool = False,
        keywords: str = "",
    ) -> None:
        self.text, self.is_document, self.keywords = text, is_document, keywords
        self.sections = divide(text, from_json(sections))
        self.link_texts: dict[str, str] = from_json(section_links) if section_links else {}  # by anchor, in lines

    @cached_property
    def link_labels(self) -> dict[int, str]:
        """By the number of a section, the texts of the links to it, folded and in lower case."""
        texts = [self.link_texts.get(section.anchor) for section in self.sections]
        return {number: fold(text).lower() for number, text in enumerate(texts) if number and text}

    @cached_property
    def labels_with_headings(self) -> dict[int, str]:
        """The same, with each section's heading as its last line."""
        return {
            number: self.link_labels.get(number, "") + fold(section.heading).lower()
            for number, section in enumerate(self.sections)
            if number
        }

    def size_in_bytes(self) -> int:
        texts = self.text, self.keywords, *self.link_texts.values()
        return ENTRY_BYTES + sum(map(getsizeof, texts)) + SECTION_BYTES * len(self.sections)


def read_page_texts(view: View, text_hashes: dict[int, int]) -> dict[int, PageText]:
    """By page id. The hash is in the cache's key because a page's row changes some time before the index does."""
    keys = {page_id: (view.snapshot.generation, "text", page_id, its) for page_id, its in text_hashes.items()}
    pages = {page_id: page for page_id, key in keys.items() if (page := view.cache.get(key))}
    rows = view.connection.execute(
        """SELECT pages.id, iif(text = '', description, text), sections,
                  (SELECT texts FROM section_links WHERE page_id = pages.id), kind = 'document', keywords
           FROM json_each(?) CROSS JOIN pages ON pages.id = value""",
        (str(list(keys.keys() - pages.keys())),),
    )
    for page_id, *columns in rows.fetchall():
        page = pages[page_id] = PageText(*columns)
        if len(page.sections) > 1:  # any other page is as quick to read again as to keep
            view.cache.put(keys[page_id], page, page.size_in_bytes())
    return pages
