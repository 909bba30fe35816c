"""`digest`."""

from __future__ import annotations

import click

from siteseek.cli.filters import site_option
from siteseek.cli.options import command
from siteseek.cli.output import print_json, say
from siteseek.config import Project
from siteseek.crawldb.connections import reading
from siteseek.crawldb.errors import UsageError


@command()
@click.option(
    "--since", default="7d", show_default=True, metavar="WHEN", help="12h, 7d, yesterday, or a date and time."
)
@click.option("--query", metavar="QUERY", help="Only what an alert with this query would report.")
@site_option
@click.option("--alert", "alert_name", metavar="NAME", help="Only what this alert reports, by its `query` and `on`.")
@click.option("--html", is_flag=True, help="Print an HTML page that is fit for mail, and not Markdown.")
def digest(
    project: Project, since: str, query: str | None, site: str | None, alert_name: str | None, html: bool, as_json: bool
) -> None:
    """Print the new pages, edits and removals of a period, by site.

    \b
      siteseek digest --since 7d
      siteseek digest --since yesterday --query heating --html > digest.html
    """
    from siteseek.inspection.changes import check_sites_in, parse_since
    from siteseek.inspection.digest import as_html, as_markdown, list_news
    from siteseek.news.selecting import Interest, read_query
    from siteseek.timetable import local_zone

    if html and as_json:
        raise click.UsageError("Choose one of --html and --json.")
    config, zone = project.config, local_zone(project.config.time_zone)
    moment, interests = parse_since(since, zone), []
    if alert_name is not None:
        if not (alert := config.alerts.get(alert_name)):
            raise UsageError(f'There is no alert "{alert_name}"; the config has {", ".join(config.alerts) or "none"}.')
        interests.append(Interest(read_query(project.db, config, alert.query), alert.on))
    if query:
        interests.append(Interest(read_query(project.db, config, query)))
    with reading(project.db) as connection:
        check_sites_in(connection, query or "")
        news = list(list_news(connection, moment, interests or [Interest()], site))
    if as_json:
        print_json(news)
    else:
        say((as_html if html else as_markdown)(news, moment, zone))
