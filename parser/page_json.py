"""A stored page as the JSON object that `show` and `export` give and `import` reads."""

from __future__ import annotations

import json
from datetime import datetime, timedelta, timezone
from typing import Any

from siteseek.parser.store import PageRow

FACTS = ("description", "author", "source", "language", "canonical")
SECTION_KEYS = {"start": int, "level": int, "heading": str, "anchor": str}


def page_as_json(row: PageRow) -> dict[str, Any]:
    return {
        "url": row.url,
        "title": row.title,
        "published": local_time(row.published, row.published_offset_minutes, row.published_from),
        "published_from": row.published_from,
        "breadcrumb": row.breadcrumb,
        **{key: getattr(row, key) for key in FACTS},
        "sections": [dict(zip(SECTION_KEYS, one, strict=True)) for one in json.loads(row.sections)],
        "text": row.text,
    }


def local_time(published: str | None, offset_minutes: int | None, source: str | None) -> str | None:
    """The time as the page gave it: in its own zone, or in none."""
    if published is None or source != "page":
        return published
    if offset_minutes is None:
        return published.removesuffix("Z")
    zone = timezone(timedelta(minutes=offset_minutes))
    return datetime.fromisoformat(published).astimezone(zone).isoformat()
