"""`schedule`, and the commands that pause, resume and stop a running job."""

from __future__ import annotations

import dataclasses
import json
import time
from dataclasses import replace
from typing import TYPE_CHECKING

import click

from siteseek.cli.jobs import log_options, request_options
from siteseek.cli.options import command
from siteseek.cli.output import print_json, say
from siteseek.cli.progress import print_summary
from siteseek.config import Project
from siteseek.crawldb.control import Control
from siteseek.crawldb.errors import UsageError
from siteseek.jobs.logs import logging_to_user
from siteseek.jobs.signals import stopping_on_signals

if TYPE_CHECKING:
    from siteseek.crawldb.lock import Request
    from siteseek.crawler.sites import CrawlRequest
    from siteseek.jobs.job import Summary

STOP_WAIT_SECONDS = 30


@command()
@request_options
@click.option(
    "--every", "--cron", "when", metavar="WHEN", help="An interval or a cron expression, in place of the config's."
)
@log_options
def schedule(project: Project, request: CrawlRequest, when: str | None, verbose: int, as_json: bool) -> None:
    """Run each site whenever it is due, until Ctrl-C or SIGTERM.

    \b
      siteseek schedule https://example.com/news/ --every 6h
      siteseek schedule --cron "30 3 * * *"
      siteseek schedule          # by each site's `schedule` in the config

    With --json, each run prints its summary as one line.
    """
    from siteseek.jobs.live_config import LiveConfig
    from siteseek.jobs.schedule import keep_schedule
    from siteseek.timetable import parse_timetable

    if when:
        try:
            parse_timetable(when)
        except ValueError as error:
            raise UsageError(f"{error}.") from None
        request = replace(request, overrides={**request.overrides, "schedule": when})

    def report(summary: Summary) -> None:
        if as_json:
            click.echo(json.dumps(dataclasses.asdict(summary)))
        else:
            print_summary(summary, as_json=False)

    control = Control()
    with (
        logging_to_user(project.config.log, verbose, hide_warnings=not as_json),
        stopping_on_signals(control),
    ):
        keep_schedule(LiveConfig(project), request, control, report, announce=lambda text: click.echo(text, err=True))


def _ask(project: Project, request: Request, done: str, as_json: bool) -> None:
    from siteseek.crawldb.lock import job_is_running, send_request

    send_request(project.db, request)
    deadline = time.monotonic() + STOP_WAIT_SECONDS
    while request == "stop" and job_is_running(project.db):
        if time.monotonic() > deadline:
            done = "The job is finishing a long step, and will stop after it."
            break
        time.sleep(0.1)
    if as_json:
        print_json({"request": request})
    else:
        say(done)


@command()
def pause(project: Project, as_json: bool) -> None:
    """Pause the running job. Requests under way are finished.

    \b
      siteseek pause
    """
    _ask(project, "pause", "Paused. `siteseek resume` goes on.", as_json)


@command()
def resume(project: Project, as_json: bool) -> None:
    """Resume a paused job.

    \b
      siteseek resume
    """
    _ask(project, "resume", "Resumed.", as_json)


@command()
def stop(project: Project, as_json: bool) -> None:
    """End the running job cleanly. The next run goes on from there.

    \b
      siteseek stop && siteseek backup copy.db
    """
    _ask(project, "stop", "Stopped.", as_json)
