"""OPML, the list of subscriptions that feed readers exchange.

A feed is an outline with an `xmlUrl`. Any other seed is one of type "link", which feed readers pass over.
"""

from __future__ import annotations

import logging
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree

from siteseek.config import Project
from siteseek.crawldb.connections import reading
from siteseek.crawldb.errors import NoDatabase, SiteseekError, UsageError
from siteseek.crawldb.markup import decode, parse_tree
from siteseek.crawldb.rows import column
from siteseek.crawler.sites import seed_url
from siteseek.jobs.pipeline import known_sites
from siteseek.watching.adding import Target
from siteseek.watching.detecting import Found, detect

log = logging.getLogger("siteseek")


def read_opml(path: Path, project: Project) -> list[Target]:
    """Folders are flattened. An outline that cannot be used is left out with a warning."""
    targets = []
    for outline in _outlines(path):
        title = outline.get("title") or outline.get("text", "")
        feed, link = outline.get("xmlurl"), outline.get("url") or outline.get("htmlurl")
        try:
            if feed or (link and outline.get("type", "").lower() in ("rss", "atom") and "url" in outline):
                url = re.sub(r"^feed:(?://)?", "", feed or link or "", flags=re.I)
                targets.append(Target(url, Found("feed", seed_url(url)), title))
            elif link:
                targets.append(Target(link, _found(link, outline.get("follow", ""), project), title))
        except SiteseekError as error:
            log.warning('"%s" is left out. %s', title, error)
    if not targets:
        raise UsageError(f"{path} lists no feed or page that can be watched; export it from your feed reader again.")
    return targets


def _found(link: str, follow: str, project: Project) -> Found | None:
    """`follow` is an attribute that our own export adds, with the site's `follow` setting."""
    url = seed_url(link)
    known = {"links": None, "entries": Found("list", url), "none": Found("page", url)}
    return known[follow] if follow in known else detect(link, project.config)


def _outlines(path: Path) -> Iterator[dict[str, str]]:
    """Read as HTML, since exports often have a bare & or an HTML entity, and spell attributes in any case."""
    text = decode(path.read_bytes(), "application/xml")[1]
    if not re.search(r"<opml\b", text, re.I):
        raise UsageError(f"{path} is not OPML; export the subscriptions from your feed reader.")
    if not re.search(r"</opml\s*>", text, re.I):
        raise UsageError(f"{path} is cut short, as it has no </opml>; export it again.")
    # In HTML, <title/> would not end, and would swallow the rest.
    for node in parse_tree(re.sub(r"<title\s*/>", "", text, flags=re.I)).css("outline"):
        outline = {name: (value or "").strip() for name, value in node.attributes.items()}
        if outline.get("iscomment", "").lower() != "true":
            yield outline


def opml_of(project: Project, site_name: str | None = None) -> tuple[bytes, int]:
    """An OPML file of every seed, and the number of seeds. It holds no passwords and no alerts."""
    sites = [site for site in known_sites(project) if site_name in (None, site.name)]
    if site_name and not sites:
        raise UsageError(f'There is no site "{site_name}" with a seed.')
    root = ElementTree.Element("opml", version="2.0")
    ElementTree.SubElement(ElementTree.SubElement(root, "head"), "title").text = "siteseek"
    body = ElementTree.SubElement(root, "body")
    feeds = _seeds_that_end_at(
        project, "state = 'listing' AND site_id IN (SELECT site_id FROM entries WHERE kind != 'shared')"
    )
    pages = _seeds_that_end_at(project, "first_fetched_at IS NOT NULL OR state = 'noindex'")
    for site in sites:
        for url in site.seeds:
            # A seed that was never fetched is probably an imported feed, since `watch` adds a list only after fetching
            # it.
            is_feed = url in feeds or (site.settings.follow == "entries" and url not in pages)
            feed, link = {"type": "rss", "xmlUrl": url}, {"type": "link", "url": url, "follow": site.settings.follow}
            ElementTree.SubElement(
                body, "outline", {"text": site.name, "title": site.name} | (feed if is_feed else link)
            )
    ElementTree.indent(root)
    return ElementTree.tostring(root, "utf-8", xml_declaration=True) + b"\n", len(body)


def _seeds_that_end_at(project: Project, condition: str) -> set[str]:
    """The seeds whose row in `urls`, or that of their redirect's target, meets the SQL condition."""
    sql = f"""WITH RECURSIVE found (id) AS (
                  SELECT id FROM urls WHERE depth = 0 AND ({condition})
                  UNION SELECT from_id FROM found JOIN links ON to_id = id WHERE kind = 'redirect')
              SELECT url FROM found JOIN urls USING (id)"""
    with suppress(NoDatabase), reading(project.db) as connection:
        return set(column(connection, sql))
    return set()
