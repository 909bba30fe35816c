"""Choosing a title for a PDF or Office file. Its own is often missing, and the link to it says more."""

from __future__ import annotations

import re
import sqlite3

from siteseek.parser.page import Page

TITLE_LENGTH = 120

# Placeholder titles that programs write, and link texts such as "Download" that name nothing.
_USELESS = re.compile(
    r"""^(?:untitled|unknown\ title|无标题|(?:powerpoint\ )?(?:presentation|演示文稿)|(?:word\ )?document
          |slide|幻灯片|sheet|book|工作簿|(?:点击|附件|文件|全文|原文)*(?:下载|查看|预览|附件)(?:附件|文件|全文|原文)?
          |(?:click\ )?here|(?:read\ )?more
          |download(?:\ \w+)?|view|open|link|file|attachment|pdf|docx?|xlsx?|od[tsp]|rtf|epub|csv|zip|word
        )?[\W\d_]*$
      | ^microsoft\ \w+\ -\  | \.(?:docx?|pptx?|xlsx?|pdf|dvi|tex|indd|wps|od[tsp]|rtf)$
      | ^https?:// | ^[\da-f_-]{16,}$""",
    re.IGNORECASE | re.VERBOSE,
)
_AROUND_NAME = re.compile(r"^附件\d*[:：.、 ]+|\.(?:[a-z]{2,3}x?|epub|ipynb)$", re.IGNORECASE)


def is_informative(title: str) -> bool:
    return not _USELESS.search(title)


def best_title(page: Page, *outside_names: str) -> str:
    """The stated title; or else the first name given from outside; or else the start of the text."""
    outside = [_AROUND_NAME.sub("", name.strip()) for name in outside_names]
    names = [name[:TITLE_LENGTH] for name in (*outside, *(block.text for block in page.main_blocks[:3]))]
    return page.title or next(filter(is_informative, names), "")


def note_links(connection: sqlite3.Connection) -> list[int]:
    """Record the link to each new or newly linked document, and return the ids of those whose link changed.

    A row outlives its link, so that a notice keeps its name when it rolls off its list.
    """
    changed = []
    documents = connection.execute(
        """SELECT url_id FROM drafts WHERE kind = 'document'
           AND (url_id IN (SELECT url_id FROM page_queue) OR url_id IN (SELECT url_id FROM link_queue))"""
    )
    for (url_id,) in documents.fetchall():
        links = connection.execute(
            """SELECT links.text, url FROM links JOIN urls ON id = from_id LEFT JOIN drafts ON url_id = id
               WHERE to_id = ? AND links.kind IN ('link', 'guessed')
               ORDER BY drafts.kind IS NOT 'article', url LIMIT 20""",
            (url_id,),
        )
        named = [(text, url) for texts, url in links for text in texts.split("\n")]
        if named:
            link = next((one for one in named if is_informative(_AROUND_NAME.sub("", one[0]))), named[0])
            written = connection.execute(
                """INSERT INTO attachments (url_id, link_text, found_on) VALUES (?1, ?2, ?3) ON CONFLICT
                   DO UPDATE SET link_text = ?2, found_on = ?3 WHERE (link_text, found_on) != (?2, ?3)""",
                (url_id, *link),
            )
            changed += [url_id] * written.rowcount
    return changed
