"""`siteseek extract`: what the parser and the rules make of one page."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from crawldb.errors import SiteseekError, Unreadable
from crawldb.media import guess_content_type
from siteseek.cli.options import command
from siteseek.cli.output import print_json, say
from siteseek.config import Project

if TYPE_CHECKING:
    from parser.document import Parsed

FACTS = (
    "url",
    "title",
    "breadcrumb",
    "published",
    "author",
    "source",
    "language",
    "description",
    "canonical",
)


@command()
@click.argument("source", metavar="FILE_OR_URL")
@click.option("--url", metavar="URL", help="The URL that a file stands for, so that its rules apply.")
def extract(project: Project, source: str, url: str | None, as_json: bool) -> None:
    """Show what the parser makes of one page, storing nothing.

    \b
      siteseek extract https://example.com/news/1.html
      siteseek extract saved.html --url https://example.com/shop/ --json
    """
    from parser.document import parse_document

    found_at, content, content_type = _load(source, project)
    url = url or found_at
    try:
        parsed = parse_document(content, content_type, url, project.config.parse)
    except Unreadable as error:
        raise Unreadable(f"{source}: {error}") from None
    if as_json:
        print_json(_described(parsed, url))
    else:
        _show(parsed, url)


def _load(source: str, project: Project) -> tuple[str, bytes, str]:
    if source.lower().startswith(("http://", "https://")):
        from crawler.single import fetch_one

        return fetch_one(source, project.config.crawl)
    path = Path(source)
    if not path.exists():
        raise SiteseekError(f"There is no file {source}; if it is a URL, start it with https://.")
    content = path.read_bytes()
    return path.resolve().as_uri(), content, guess_content_type(path.name, content) or "text/html"


def _described(parsed: Parsed, url: str) -> dict[str, Any]:
    page = parsed.page
    return {
        "url": url,
        **{name: getattr(page, name) for name in FACTS[1:]},
        "published": page.published and page.published.isoformat(),
        "sections": [section._asdict() for section in page.sections],
        "text": page.text,
        "records": [{"name": name, "data": data} for name, data in parsed.records],
        "misses": parsed.misses,
    }


def _show(parsed: Parsed, url: str) -> None:
    facts = _described(parsed, url) | {"breadcrumb": " > ".join(parsed.page.breadcrumb)}
    for name in FACTS:
        if facts[name]:
            say(f"{name:<12} {facts[name]}")
    say()
    for text, level, anchor in parsed.page.blocks:
        say(f"{'#' * level} {text}{f'  {{#{anchor}}}' if anchor else ''}" if level else text)
    if parsed.records:
        say(f"\nRecords ({len(parsed.records)}):")
    for name, data in parsed.records:
        say(f"  {name}  {json.dumps(data, ensure_ascii=False)}")
    if parsed.misses:
        say("\nRules that found nothing:")
    for miss in parsed.misses:
        say(f"  {miss}")
