"""Writing to a terminal or a script. Crawled text must never act on either."""

from __future__ import annotations

import json

import click

from siteseek.crawldb.wording import CONTROLS, printable


def say(text: str = "") -> None:
    click.echo(printable(text))


def json_text(value: object, indent: int | None = None) -> str:
    text = json.dumps(value, ensure_ascii=False, indent=indent)
    return CONTROLS.sub(lambda control: f"\\u{ord(control[0]):04x}", text)


def print_json(value: object) -> None:
    click.echo(json_text(value, 2).encode())
