"""`run`, and its three stages alone."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import click

from siteseek.cli.filters import NUMBER
from siteseek.cli.options import FILE, command
from siteseek.cli.output import print_json, say
from siteseek.cli.progress import job_on_terminal, print_summary
from siteseek.cli.sharding import Cluster, cluster_options
from siteseek.config import Project
from siteseek.crawldb.errors import UsageError

if TYPE_CHECKING:
    from siteseek.crawler.sites import CrawlRequest

Function = Callable[..., None]

_REQUEST_OPTIONS = [
    click.argument("seeds", nargs=-1, metavar="[SEED]..."),
    click.option("--seeds-file", type=FILE, help="More seeds, one to a line."),
    click.option(
        "--scope", multiple=True, metavar="PREFIX", help="Crawl URLs with this prefix.  [default: the seed's folder]"
    ),
    click.option(
        "--site", "names", multiple=True, metavar="NAME", help="Crawl only this site, and add any seeds to it."
    ),
    click.option(
        "--delay",
        type=click.FloatRange(min=0),
        metavar="SECONDS",
        help="The gap between requests to a host.  [default: 0.1 to 0.5]",
    ),
    click.option(
        "--concurrency", type=click.IntRange(min=1), metavar="N", help="Requests at once to a host.  [default: 4]"
    ),
    click.option("--depth", type=NUMBER, metavar="N", help="How many links to follow from a seed.  [default: 30]"),
    click.option("--max-pages", type=NUMBER, metavar="N", help="End each site's crawl after this many pages."),
    click.option("--force", is_flag=True, help="Remove pages even if most of a site has vanished."),
    click.option("--name", default="", help="The name to record the run under."),
]


def log_options(function: Function) -> Function:
    """Adds -v and --log-file. The function gets `verbose`."""

    @click.option("-v", "--verbose", count=True, help="Log each failure; twice, each fetch.")
    @click.option("--log-file", type=FILE, help="Also append the log to this file.")
    @functools.wraps(function)
    def invoke(project: Project, log_file: Path | None, **options: Any) -> None:
        log = project.config.log
        function(project=project.with_config(log=replace(log, file=log_file or log.file)), **options)

    return invoke


def request_options(function: Function) -> Function:
    """Adds the flags that say what to crawl. The function gets them as `request`."""

    @functools.wraps(function)
    def invoke(**options: Any) -> None:
        request = _take_request(options)
        function(request=request, **options)

    wrapped: Function = invoke
    for option in reversed(_REQUEST_OPTIONS):
        wrapped = option(wrapped)
    return wrapped


def _take_request(options: dict[str, Any]) -> CrawlRequest:
    from siteseek.crawler.sites import CrawlRequest, seeds_in

    seeds, seeds_file = options.pop("seeds"), options.pop("seeds_file")
    seeds = (*seeds, *(seeds_in(seeds_file) if seeds_file else ()))
    overrides = {key: value for key in ("concurrency", "depth", "max_pages") if (value := options.pop(key)) is not None}
    if (delay := options.pop("delay")) is not None:
        if not math.isfinite(delay):
            raise UsageError("--delay should be a number of seconds, such as 0.5.")
        overrides["delay_seconds"] = (delay, delay)
    return CrawlRequest(
        seeds, options.pop("scope"), options.pop("names"), overrides, options.pop("force"), options.pop("name")
    )


def _crawl(project: Project, request: CrawlRequest, as_json: bool, verbose: int, name: Literal["run", "crawl"]) -> None:
    from siteseek.jobs import pipeline

    with job_on_terminal(project.config.log, as_json=as_json, verbose=verbose) as (control, tally):
        summary = pipeline.run(project, request, command=name, control=control, tally=tally)
    print_summary(summary, as_json=as_json)


def _run_shards(project: Project, request: CrawlRequest, cluster: Cluster, as_json: bool, verbose: int) -> None:
    from siteseek.cluster.connection import connected

    with connected(cluster.address), job_on_terminal(project.config.log, as_json=as_json, verbose=verbose) as progress:
        from siteseek.cluster import crawling

        summary = crawling.run(project, request, cluster.shards, *progress)
    print_summary(summary, as_json=as_json)


@command()
@request_options
@click.option("--due", is_flag=True, help="Crawl only the sites whose schedule says so. For cron and timers.")
@cluster_options
@log_options
def run(
    project: Project, request: CrawlRequest, due: bool, cluster: Cluster | None, verbose: int, as_json: bool
) -> None:
    """Crawl, parse and index. With no seed, recrawl the known sites.

    \b
      siteseek run https://docs.python.org/3/
      siteseek run example.com/blog/ --scope example.com/ --max-pages 500
      siteseek run
    """
    if cluster:
        if due:
            raise UsageError("--due does not work with --shards; let cron or a timer say when to run.")
        _run_shards(project, request, cluster, as_json, verbose)
        return
    if due:
        from siteseek.jobs.schedule import due_request, send_due_digests

        if not (narrowed := due_request(project, request)):
            send_due_digests(project)
            if as_json:
                print_json({"state": "not_due"})
            return  # silently, since cron mails any output
        request = narrowed
    _crawl(project, request, as_json, verbose, "run")


@command()
@request_options
@log_options
def crawl(project: Project, request: CrawlRequest, verbose: int, as_json: bool) -> None:
    """Fetch and store pages, without parsing or indexing them.

    \b
      siteseek crawl https://docs.python.org/3/ && siteseek parse && siteseek index
    """
    _crawl(project, request, as_json, verbose, "crawl")
    if not as_json:
        say("To search what was fetched, run `siteseek parse` and then `siteseek index`.")


@command()
@log_options
def parse(project: Project, verbose: int, as_json: bool) -> None:
    """Extract the text of the fetched pages.

    It parses what is new or changed, or everything if the parsing rules have changed.

    \b
      siteseek parse && siteseek index
    """
    from siteseek.jobs import pipeline

    with job_on_terminal(project.config.log, as_json=as_json, verbose=verbose) as (control, tally):
        summary = pipeline.parse(project, control=control, tally=tally)
    print_summary(summary, as_json=as_json)


@command()
@log_options
def index(project: Project, verbose: int, as_json: bool) -> None:
    """Bring the index up to date with the pages.

    \b
      siteseek index
    """
    from siteseek.jobs import pipeline

    with job_on_terminal(project.config.log, as_json=as_json, verbose=verbose) as (control, tally):
        summary = pipeline.index(project, control=control, tally=tally)
    print_summary(summary, as_json=as_json)
