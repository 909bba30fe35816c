"""`serve` and `mcp`."""

from __future__ import annotations

import os
from contextlib import closing
from dataclasses import replace
from typing import TYPE_CHECKING

import click

from siteseek.cli.jobs import log_options
from siteseek.cli.options import command
from siteseek.cli.output import print_json
from siteseek.cli.sharding import Cluster, cluster_options, readers_of
from siteseek.config import Project
from siteseek.crawldb.errors import UsageError
from siteseek.crawldb.wording import printable
from siteseek.jobs.logs import logging_to_user

if TYPE_CHECKING:
    from siteseek.web.access import AccessControl

TOKEN_VARIABLE, READER_TOKEN_VARIABLE = "SITESEEK_TOKEN", "SITESEEK_READER_TOKEN"


@command()
@click.option("--port", type=click.IntRange(0, 65535), metavar="N", help="0 picks a free one.  [default: 8000]")
@click.option("--host", metavar="ADDRESS", help="0.0.0.0 for every network.  [default: 127.0.0.1]")
@click.option("--schedule", "on_schedule", is_flag=True, help="Also run each site whenever it is due.")
@cluster_options
@log_options
def serve(
    project: Project,
    cluster: Cluster | None,
    port: int | None,
    host: str | None,
    on_schedule: bool,
    verbose: int,
    as_json: bool,
) -> None:
    """Serve the search page, the console and the JSON API.

    \b
      siteseek serve
      SITESEEK_TOKEN=$(cat token) siteseek serve --host 0.0.0.0 --schedule

    Beyond this machine only search is public, and the rest needs the token.
    """
    from siteseek.api.searching import Index
    from siteseek.web import server
    from siteseek.web.inspector import Inspector
    from siteseek.web.jobs import Jobs
    from siteseek.web.search_pool import PooledIndex
    from siteseek.web.service import Backend

    if cluster and on_schedule:
        raise UsageError("--schedule does not work with --shards; let cron or a timer start `siteseek run`.")
    project = _with_flags(project, host, port)
    settings = project.config.serve
    with logging_to_user(project.config.log, verbose), server.listen(settings.host, settings.port) as listener:
        url = server.local_url(listener)
        if not cluster:
            _prepare_first_run(project, on_schedule)
        with (
            readers_of(project, cluster) as shards,
            Index(project.db, project.config, shards) if shards else PooledIndex(project) as index,
            closing(Jobs(project, verbose)) as jobs,
        ):
            if on_schedule:
                jobs.keep_schedule()
            if isinstance(index, PooledIndex):
                backend = Backend(index, Inspector(project), jobs, 2 * index.processes)
            elif shards:
                from siteseek.cluster.serving import backend_of

                backend = backend_of(shards, index)
            server.serve(project, backend, listener, lambda access: _announce(project, access, url, as_json))


@command()
def mcp(project: Project, as_json: bool) -> None:
    """Let an AI assistant search and read, over the Model Context Protocol.

    The assistant starts this command and talks to it over standard input and output.

    \b
      siteseek mcp --db /path/to/crawl.db
    """
    from siteseek.api.searching import Index

    try:
        from siteseek.api import assistant
    except ModuleNotFoundError:
        raise UsageError("This needs the mcp extra; in siteseek's folder, run `pip install '.[mcp]'`.") from None
    with Index(project.db, project.config) as index:
        assistant.serve(project, index)


def _with_flags(project: Project, host: str | None, port: int | None) -> Project:
    settings = project.config.serve
    try:
        settings = replace(
            settings,
            host=host or settings.host,
            port=settings.port if port is None else port,
            token=os.environ.get(TOKEN_VARIABLE, "").strip() or settings.token,
            reader_token=os.environ.get(READER_TOKEN_VARIABLE, "").strip() or settings.reader_token,
        )
    except ValueError as error:
        key, _, fault = str(error).partition(":")
        raise UsageError(f"{READER_TOKEN_VARIABLE if key == 'reader_token' else TOKEN_VARIABLE}{fault}.") from None
    return project.with_config(serve=settings)


def _prepare_first_run(project: Project, on_schedule: bool) -> None:
    """A new service may start with a config alone: it serves an empty database until the first run fills it."""
    from siteseek.crawldb.connections import Database
    from siteseek.crawldb.lock import job_lock
    from siteseek.crawler.sites import CrawlRequest
    from siteseek.jobs.pipeline import known_sites
    from siteseek.jobs.schedule import due_request

    if on_schedule:
        due_request(project, CrawlRequest())  # refuses if no site has a schedule
    if not project.db.exists() and known_sites(project):
        with job_lock(project.db):
            Database(project.db, create=True).close()


def _announce(project: Project, access: AccessControl, url: str, as_json: bool) -> None:
    settings = project.config.serve
    if as_json:
        print_json({"url": url})
        return
    home = f"{settings.public_url.rstrip('/')}/" if settings.public_url else url
    console = f"The console is at {home}console"
    if access.is_exposed and not settings.token:
        search = "private" if settings.reader_token else "public"
        console = f"Search is {search}. The console is closed; to open it, set {TOKEN_VARIABLE}."
    click.echo(printable(f"Serving {project.db} at {url} until Ctrl-C.\n{console}"), err=True)
