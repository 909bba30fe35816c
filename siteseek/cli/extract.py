"""`siteseek extract`: what the parser and the rules make of one page."""

from __future__ import annotations

import json
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from siteseek.cli.blocks import BLOCKS_HELP, print_blocks
from siteseek.cli.options import FILE, command
from siteseek.cli.output import print_json, say
from siteseek.config import Project
from siteseek.crawldb.errors import SiteseekError, Unreadable
from siteseek.crawldb.media import guess_content_type
from siteseek.crawldb.wording import counted

if TYPE_CHECKING:
    from siteseek.parser.document import Parsed
    from siteseek.parser.page import Page, ScanTexts

FACTS = (
    "url",
    "title",
    "kind",
    "breadcrumb",
    "published",
    "author",
    "source",
    "language",
    "description",
    "canonical",
)


@command()
@click.argument("source", metavar="FILE_OR_URL", shell_complete=FILE.shell_complete)
@click.option("--url", metavar="URL", help="The URL that a file stands for, so that its rules apply.")
@click.option("--blocks", is_flag=True, help=BLOCKS_HELP)
def extract(project: Project, source: str, url: str | None, blocks: bool, as_json: bool) -> None:
    """Parse one page and show the result, without storing it.

    \b
      siteseek extract https://example.com/news/1.html
      siteseek extract https://example.com/news/1.html --blocks
      siteseek extract saved.html --url https://example.com/shop/ --json
    """
    from siteseek.crawler.urls import typed_url
    from siteseek.parser.document import parse_document
    from siteseek.parser.page_json import blocks_as_json

    found_at, content, content_type = _load(source, project)
    url = typed_url(url) if url else found_at  # spelled as a crawl would, or rules would see another
    try:
        parsed = parse_document(content, content_type, url, project.config.parse)
        if parsed.page.unread_scans:
            parsed = parse_document(
                content, content_type, url, project.config.parse, scans=_scans(content, parsed.page)
            )
    except Unreadable as error:
        raise Unreadable(f"{source}: {error}") from None
    if as_json:
        print_json(_described(parsed, url) | ({"blocks": blocks_as_json(parsed.page)} if blocks else {}))
    elif blocks:
        print_blocks(blocks_as_json(parsed.page))
    else:
        _show(parsed, url)


def _scans(content: bytes, page: Page) -> ScanTexts:
    from siteseek.parser import scans

    pages = counted(len(page.unread_scans), "scanned page")
    if not scans.has_ocr():
        message = f"The text of its {pages} cannot be read without the ocr extra; {scans.INSTALL}."
        if not page.blocks:
            raise Unreadable(message)
        click.echo(f"Warning: {message}", err=True)
        return {}
    from siteseek.parser.formats.pictures import picture_of
    from siteseek.parser.ocr import recognise

    click.echo(f"Reading {pages}.", err=True)
    return {scan: recognise(picture_of(content, scan)) for scan in page.unread_scans}


def _load(source: str, project: Project) -> tuple[str, bytes, str]:
    if source.lower().startswith(("http://", "https://")):
        from siteseek.crawler.one_page import fetch_page

        return fetch_page(source, project.config.crawl, project.config.sites)
    path = Path(source)
    if not path.exists():
        raise SiteseekError(f"There is no file {source}; if it is a URL, start it with https://.")
    if path.is_dir():
        raise SiteseekError(f"{source} is a folder; name one file in it, or use `siteseek import`.")
    content, encoding = path.read_bytes(), project.config.crawl.encoding
    content_type = guess_content_type(path.name, content)
    if not content_type and b"\0" in content[:1024] and not content.startswith((BOM_UTF16_LE, BOM_UTF16_BE)):
        raise Unreadable(f"{source} is no type of document that siteseek reads; save it as HTML, PDF, DOCX or text.")
    return (
        path.resolve().as_uri(),
        content,
        (content_type or "text/html") + (f"; charset={encoding}" if encoding else ""),
    )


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
    for text, level, anchor, *_ in parsed.page.main_blocks:
        say(f"{'#' * level} {text}{f'  {{#{anchor}}}' if anchor else ''}" if level else text)
    if parsed.records:
        say(f"\nRecords ({len(parsed.records)}):")
    for name, data in parsed.records:
        say(f"  {name}  {json.dumps(data, ensure_ascii=False)}")
    if parsed.misses:
        say("\nRules that found nothing:")
    for miss in parsed.misses:
        say(f"  {miss}")
