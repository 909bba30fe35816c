"""`demo`."""

from __future__ import annotations

import dataclasses
import shlex

import click

from siteseek.cli.options import command
from siteseek.cli.output import print_json, say
from siteseek.cli.progress import job_on_terminal, print_summary
from siteseek.cli.search import print_results
from siteseek.config import Config, Project


@command(default_db="demo.db")
def demo(project: Project, as_json: bool) -> None:
    """Crawl and search a small built-in site. It needs no network.

    \b
      siteseek demo
    """
    from siteseek.api.searching import Index
    from siteseek.demo import QUERIES, run_demo

    with job_on_terminal(project.config.log, as_json=as_json) as (control, tally):
        url, summary = run_demo(project.db, control, tally)
    with Index(project.db, Config()) as index:
        searches = [index.search(query, limit=2) for query in QUERIES]
    if as_json:
        print_json(dataclasses.asdict(summary) | {"searches": [results.to_json() for results in searches]})
        return
    db = f"--db {shlex.quote(str(project.db))}"
    click.secho(f"$ siteseek run {url} {db}", bold=True)
    print_summary(summary, as_json=False)
    for results in searches:
        click.secho(f'\n$ siteseek search "{results.query}" {db}', bold=True)
        print_results(results)
    click.secho("\nThe little site is down again, but its pages are stored. Try next:", bold=True)
    for arguments in ("search 冻顶乌龙", "search steep_timer", "broken", f"why {url}private/orders.html", "serve"):
        say(f"  siteseek {arguments} {db}")
    say("Then a site of your own:\n  siteseek run https://example.com/docs/")
