"""`serve` and `mcp`."""

from __future__ import annotations

import os
from contextlib import closing
from dataclasses import replace
from typing import TYPE_CHECKING
from urllib.parse import urlencode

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
    from siteseek.web.secret_files import Secret

TOKEN_VARIABLE, READER_TOKEN_VARIABLE = "SITESEEK_TOKEN", "SITESEEK_READER_TOKEN"


@command()
@click.option(
    "--port", type=click.IntRange(0, 65535), metavar="N", help="The port; 0 picks a free one.  [default: 8000]"
)
@click.option("--host", metavar="ADDRESS", help="The address to listen on; 0.0.0.0 is all.  [default: 127.0.0.1]")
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
    """Serve the search page, the console, the JSON API and MCP.

    \b
      siteseek serve
      SITESEEK_TOKEN=$(cat token) siteseek serve --host 0.0.0.0 --schedule

    Only search is public, with /mcp and /llms.txt. The rest needs the token: if none is set, one is made, and a
    sign-in link is printed.
    """
    from siteseek.jobs.live_config import LiveConfig
    from siteseek.web import server
    from siteseek.web.jobs import Jobs
    from siteseek.web.secret_files import kept_secret

    if cluster and on_schedule:
        raise UsageError("--schedule does not work with --shards; let cron or a timer start `siteseek run`.")
    project = _with_flags(project, host, port)
    settings = project.config.serve
    with logging_to_user(project.config.log, verbose), server.listen(settings.host, settings.port) as listener:
        url = server.local_url(listener)
        is_new = not cluster and _prepare_first_run(project, on_schedule)
        made_token = None if settings.token else kept_secret(project.db, "token")
        if made_token:
            project = project.with_config(serve=replace(settings, token=made_token.text))
        config = LiveConfig(project)

        def announce(access: AccessControl) -> None:
            _announce(project, access, url, made_token, is_new, as_json)

        with readers_of(project, cluster) as shards:
            if shards:
                from siteseek.cluster.serving import backend_of

                server.serve_shards(config, backend_of(config, shards), listener, announce)
                return
        with closing(Jobs(config, verbose)) as jobs:
            if on_schedule:
                jobs.keep_schedule()
            server.serve_file(config, jobs, listener, verbose, announce)


@command()
@cluster_options
def mcp(project: Project, cluster: Cluster | None, as_json: bool) -> None:
    """Let an AI assistant search and read pages, over MCP.

    The assistant starts this command and speaks the Model Context Protocol over standard input and output.

    \b
      siteseek mcp --db /path/to/crawl.db
    """
    from siteseek.api.searching import Index
    from siteseek.assistants.library import Library, OneFile

    try:
        from siteseek.assistants.tools import mcp_server
    except ModuleNotFoundError:
        raise UsageError("This needs the mcp extra; in siteseek's folder, run `pip install '.[mcp]'`.") from None
    with readers_of(project, cluster) as shards, Index(project.db, project.config, shards) as index:
        mcp_server(index.search, Library(shards or OneFile(project)), is_public=False).run()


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


def _prepare_first_run(project: Project, on_schedule: bool) -> bool:
    """A new service has an empty database until the first run fills it. Returns whether one was made."""
    from siteseek.crawldb.connections import Database
    from siteseek.crawldb.lock import job_lock
    from siteseek.crawler.sites import CrawlRequest
    from siteseek.jobs.schedule import due_request

    if on_schedule:
        due_request(project, CrawlRequest())  # refuses if no site has a schedule
    if project.db.exists():
        return False
    with job_lock(project.db):
        Database(project.db, create=True).close()
    return True


def _announce(
    project: Project, access: AccessControl, url: str, made_token: Secret | None, is_new: bool, as_json: bool
) -> None:
    """A token that the owner chose is never printed."""
    settings = project.config.serve
    console = f"{(settings.public_url or url).rstrip('/')}/console"
    sign_in_url = f"{console}/sign-in?{urlencode({'token': made_token.text})}" if made_token else None
    lines = [f"Serving {project.db} at {url} until Ctrl-C."]
    if is_new:
        lines.append("That database is new and empty; the console can add a site and crawl it.")
    if settings.reader_token:
        lines.append("Search needs a token, so only the number of pages, at /healthz, is public.")
    elif access.is_exposed:
        lines.append("Search is public: anyone who can reach the server can search every page.")
    else:
        lines.append("Search is public to anyone on this machine, or behind a proxy or tunnel that leads here.")
    lines.append(f"Assistants that may search can also read whole pages, at {console.removesuffix('console')}mcp.")
    if not made_token:
        lines.append(f"The console, at {console}, needs the token in {TOKEN_VARIABLE} or serve.token.")
    else:
        where = f"is in {made_token.file}" if made_token.file else "could not be kept, and lasts until the server ends"
        lines += [f"The console needs the token, which {where}. This link signs you in:", f"  {sign_in_url}"]
    click.echo(printable("\n".join(lines)), err=True)
    if as_json:
        print_json({"url": url, "sign_in_url": sign_in_url})
