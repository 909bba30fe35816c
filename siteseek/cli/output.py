"""Writing to a terminal or a script. Crawled text must never act on either."""

from __future__ import annotations

import json
import re

import click

# C0 and C1 controls but tab and newline, and the marks that reorder text.
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    return _CONTROLS.sub("\ufffd", text)


def say(text: str = "") -> None:
    click.echo(printable(text))


def json_text(value: object, indent: int | None = None) -> str:
    text = json.dumps(value, ensure_ascii=False, indent=indent)
    return _CONTROLS.sub(lambda control: f"\\u{ord(control[0]):04x}", text)


def print_json(value: object) -> None:
    click.echo(json_text(value, 2).encode())
