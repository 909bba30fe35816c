"""Questions whose answer is a report: `status`, `why` and `show`."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Mapping

import click

from siteseek.cli.options import command
from siteseek.cli.output import print_json, printable, say
from siteseek.cli.tables import Form, Row, print_facts, print_rows, row_options
from siteseek.cli.watching import size
from siteseek.config import Project


@command()
@click.option("--check", is_flag=True, help="Print only the problems, and exit with 1 if there are any.")
@click.option("--max-age", type=click.FloatRange(min=0), metavar="HOURS", help="An older crawl is a problem.")
@row_options
def status(project: Project, check: bool, max_age: float | None, form: Form) -> None:
    """Show each site's pages, errors and runs, and what needs attention.

    \b
      siteseek status
      siteseek status --check --max-age 26
    """
    from siteseek.inspection.status import status as ask

    report = ask(project, max_age)
    if form == "json":
        print_json(report)
    elif form == "csv":
        names = ("name", "pages", "held", "states", "skipped", "errors", "last_run_at", "next_run_at")
        sites = (site | {"last_run_at": (site["last_run"] or {}).get("started_at")} for site in report["sites"])
        print_rows(form, names, sites)
    else:
        if not check:
            print_status(report)
        for problem in report["problems"]:
            say(f"Problem: {problem}")
    if check and not report["healthy"]:
        sys.exit(1)


def print_status(report: Row) -> None:
    _heading(report["db"], first=True)
    print_facts(
        {
            "pages": f"{report['pages']:,}",
            "records": f"{report['records']:,}" * bool(report["records"]),
            "size": f"{size(report['file_bytes'])}, of which the index is {size(report['index_bytes'])}",
            "running" if report["running"] else "last job": _run(report["last_run"]),
        },
        "  ",
    )
    for site in report["sites"]:
        _heading(site["name"])
        more_seeds = len(site["seeds"]) - 1
        facts = {
            "seeds": "".join(site["seeds"][:1]) + f" and {more_seeds:,} more" * (more_seeds > 0),
            "pages": f"{site['pages']:,}",
            "URLs": _counts(site["states"]),
            "skipped": _counts(site["skipped"]),
            "errors": _counts(site["errors"]),
            "last run": _run(site["last_run"]),
            "next run": site["next_run_at"],
        }
        print_facts(facts, "  ")
    if report["warnings"] or report["problems"]:
        say()
    for warning in report["warnings"]:
        say(f"Warning: {warning}")


def _heading(text: str, *, first: bool = False) -> None:
    click.secho("\n" * (not first) + printable(text), bold=True)


def _counts(counts: Mapping[str, int]) -> str:
    return ", ".join(
        f"{name} {count:,}" if " " not in name else f"{name}: {count:,}"
        for name, count in Counter(counts).most_common()
    )


def _run(run: Row | None) -> str:
    if run is None:
        return ""
    keys = ("new", "changed", "removed", "failed") if run["finished_at"] else ("fetches", "queued", "failed")
    counts = ", ".join(f"{run[key]:,} {key}" for key in keys if run[key])
    return f"{run['command']} {run['id']} at {run['started_at']}, {run['state']}" + f": {counts}" * bool(counts)
