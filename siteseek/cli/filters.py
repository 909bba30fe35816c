"""The flags that choose pages, for `pages` and `export`."""

from __future__ import annotations

import click

NUMBER = click.IntRange(0, 1 << 62)  # what SQLite can hold

site_option = click.option("--site", metavar="NAME", help="Only this site, or host.")
url_option = click.option("--url", metavar="TEXT", help="Only URLs that have this in them.")
