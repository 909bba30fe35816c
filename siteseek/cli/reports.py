"""Questions whose answer is a report: `status`, `why` and `show`."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Mapping

import click

from siteseek.cli.blocks import BLOCKS_HELP, print_blocks
from siteseek.cli.filters import NUMBER
from siteseek.cli.history import print_history
from siteseek.cli.options import command
from siteseek.cli.output import json_text, print_json, say
from siteseek.cli.sharding import Cluster, cluster_options, readers_of
from siteseek.cli.tables import Form, Row, print_facts, print_rows, print_table, row_options, say_wrapped
from siteseek.config import Project
from siteseek.crawldb.connections import reading
from siteseek.crawldb.wording import printable, size

ENTRIES_SHOWN = 10
TEXT_SHOWN = 600


@command()
@click.option("--check", is_flag=True, help="Print only the problems, and exit with 1 if there are any.")
@click.option(
    "--max-age", type=click.FloatRange(min=0), metavar="HOURS", help="Report a site whose last run is older than this."
)
@row_options
@cluster_options
def status(project: Project, cluster: Cluster | None, check: bool, max_age: float | None, form: Form) -> None:
    """Show each site's pages, errors and runs, and what needs attention.

    \b
      siteseek status
      siteseek status --check --max-age 26
    """
    from siteseek.inspection.status import status as ask

    with readers_of(project, cluster) as shards:
        report = shards.status(max_age) if shards else ask(project, max_age)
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
            say_wrapped(f"Problem: {problem}")
    if check and not report["healthy"]:
        sys.exit(1)


def print_status(report: Row) -> None:
    _heading(report["db"], first=True)
    print_facts(
        {
            "pages": f"{report['pages']:,}",
            "records": f"{report['records']:,}" if report["records"] else "",
            "size": f"{size(report['file_bytes'])}, of which the index is {size(report['index_bytes'])}",
            "running" if report["running"] else "last job": _run(report["last_run"]),
        },
        "  ",
    )
    for site in report["sites"]:
        _heading(site["name"])
        more_seeds = len(site["seeds"]) - 1
        facts = {
            "seeds": "".join(site["seeds"][:1]) + (f" and {more_seeds:,} more" if more_seeds > 0 else ""),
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
        say_wrapped(f"Warning: {warning}")


@command()
@click.argument("url")
@row_options
@cluster_options
def why(project: Project, cluster: Cluster | None, url: str, form: Form) -> None:
    """Explain why a URL is or is not searchable.

    \b
      siteseek why https://example.com/docs/missing.html
    """
    from siteseek.inspection.why import why as ask

    with readers_of(project, cluster) as shards:
        print_why(shards.why(url) if shards else ask(project, url), form)


def print_why(answer: Row, form: Form) -> None:
    if form == "json":
        print_json(answer)
        return
    if form == "csv":
        print_rows(form, list(answer), [answer])
        return
    _heading(answer["url"], first=True)
    say_wrapped(answer["explanation"], "  ")
    say()
    facts = {
        "state": answer["state"] + (f" ({answer['reason']})" if answer["reason"] else ""),
        "detail": answer["detail"],
        "kind": answer["kind"],
        "side text": answer["side_text"],
        "group": answer["group"] and answer["group"]["explanation"],
        "fate": answer["fate_explanation"],
        "last fetch": answer["fetched_at"] and f"{answer['fetched_at']} {answer['status'] or ''}",
        "next due": answer["due_explanation"],
        "leads to": answer["redirects_to"],
        "found via": [("→ " if step else "") + url for step, url in enumerate(answer["found_via"])],
        "see instead": answer["similar"],
        "what to do": answer["advice"],
    }
    print_facts(facts, "  ")


@command()
@click.argument("url")
@click.option("--text", "part", flag_value="text", help="Print only the main text, in full.")
@click.option("--markdown", "part", flag_value="markdown", help="Print only the main text, as Markdown.")
@click.option("--blocks", "part", flag_value="blocks", help=BLOCKS_HELP)
@click.option("--body", "part", flag_value="body", help="Print only the stored body, as the server sent it.")
@click.option("--history", "part", flag_value="history", help="Print only the page's versions, each as a diff.")
@click.option("--run", type=NUMBER, metavar="ID", help="Print only the title and text, as that run left them.")
@click.option("--limit", type=NUMBER, metavar="N", help="Entries in each list.  [default: 10; 100 in JSON]")
def show(project: Project, url: str, part: str | None, run: int | None, limit: int | None, as_json: bool) -> None:
    """Show a URL's text, headers, fetches, history and links.

    \b
      siteseek show https://example.com/docs/
      siteseek show 'https://example.com/docs/#install' --markdown
      siteseek show https://example.com/docs/ --history
      siteseek show https://example.com/docs/ --body > page.html
    """
    from siteseek.crawldb.errors import NotStored
    from siteseek.inspection.show import (
        MAX_LISTED,
        stored_blocks,
        stored_body,
        stored_page,
        stored_section,
        stored_version,
    )
    from siteseek.inspection.show import show as ask
    from siteseek.parser.page_json import blocks_as_json

    if part and part != "blocks" and as_json:
        raise click.UsageError(f"Choose one of --{part} and --json.")
    if part and run is not None:
        raise click.UsageError(f"Choose one of --{part} and --run.")
    with reading(project.db) as connection:
        if run is not None:
            _print_version(stored_version(connection, url, run), as_json)
            return
        if part == "history":
            report = ask(connection, url, sys.maxsize if limit is None else limit)
            print_history(report["url"], report["changes"], whole=True)
            return
        if part == "body":
            _print_body(*stored_body(connection, url))
            return
        if part in ("markdown", "text") and (section := stored_section(connection, url)):
            say(section[part].rstrip())
            return
        if part == "markdown":
            say(stored_page(connection, url).markdown.rstrip())
            return
        report = ask(connection, url, (MAX_LISTED if as_json else ENTRIES_SHOWN) if limit is None else limit)
        if part == "blocks":
            report["blocks"] = blocks_as_json(stored_blocks(connection, url)[1])
        elif report["page"] and "#" in url:
            try:
                report["section"] = stored_section(connection, url)
            except NotStored:  # the rest of the report may tell why
                report["section"] = None
                click.echo("The page has no such section, so this is all of it.", err=True)
    if as_json:
        print_json(report)
    elif part == "blocks":
        print_blocks(report["blocks"])
    elif not part:
        _print_url(report)
    elif report["page"]:
        say(report["page"]["text"])
    else:
        raise NotStored(f"{report['url']} has no text; `siteseek why` with that URL tells why.")


def _print_version(version: Row, as_json: bool) -> None:
    if as_json:
        print_json(version)
    else:
        say(f"{version['title']}\n\n{version['text']}")


def _print_body(content: bytes, content_type: str) -> None:
    if sys.stdout.isatty():
        from siteseek.crawldb.markup import decode

        say(decode(content, content_type)[1].replace("\r\n", "\n"))
    else:
        sys.stdout.buffer.write(content)


def _print_url(report: Row) -> None:
    page, body, cause = report["page"] or {}, report["body"], report["reason"] or report["error"]
    _heading(report["url"], first=True)
    facts = {
        **{key: page.get(key) for key in ("title", "breadcrumb", "description", "author", "source", "language")},
        "published": page.get("published") and f"{page['published']} (from {page['published_from']})",
        "canonical": page.get("canonical"),
        "group": report["group"] and report["group"]["explanation"],
        "state": report["state"] + (f" ({cause})" if cause else ""),
        **{key: report[key] for key in ("detail", "site", "depth")},
        "body": body and f"{body['content_type']}, {size(body['size'])}",
    }
    print_facts(facts, "  ")
    if section := report.get("section"):
        _heading(f"Section ({len(section['text']):,} characters)")
        _print_text(section["text"])
    elif text := page.get("text"):
        _heading(f"Text ({len(text):,} characters{'; --text prints all' if len(text) > TEXT_SHOWN else ''})")
        _print_text(text[:TEXT_SHOWN] + ("…" if len(text) > TEXT_SHOWN else ""))
    if report["headers"]:
        _heading("Headers")
        for name, value in report["headers"]:
            say(f"  {name}: {value}")
    for name, count in report["counts"].items():
        if entries := report[name]:
            part = f"{len(entries):,} of " if len(entries) < count else ""
            _heading(f"{name.replace('_', ' ').capitalize()} ({part}{count:,})")
            if name == "changes":
                print_history(report["url"], entries, whole=False)
            elif name == "records":  # a table would cut off their fields
                for record in entries:
                    say(f"  {record['name']}  {json_text(record['data'])}")
            else:
                print_table([key for key in entries[0] if any(entry[key] for entry in entries)], entries, "  ")


def _print_text(text: str) -> None:
    for line in text.splitlines():
        if line == " ".join(line.split()):
            say_wrapped(line, "  ")
        else:  # only code keeps its own spacing, which wrapping would undo
            say(f"  {line}")


def _heading(text: str, *, first: bool = False) -> None:
    click.secho(("" if first else "\n") + printable(text), bold=True)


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
    return f"{run['command']} {run['id']} at {run['started_at']}, {run['state']}" + (f": {counts}" if counts else "")
