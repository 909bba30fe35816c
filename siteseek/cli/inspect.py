"""Questions whose answer is a list: `pages`, `broken`, `changes` and `sql`."""

from __future__ import annotations

import click

from siteseek.cli.options import command
from siteseek.cli.tables import Form, print_rows, row_options
from siteseek.config import Project


@command()
@click.argument("query")
@row_options
def sql(project: Project, query: str, form: Form) -> None:
    """Run one SQL query, read-only. docs/database.md describes the tables.

    \b
      siteseek sql "select host, count(*) from pages group by host"
      siteseek sql "select url, title from pages" --csv > pages.csv
      siteseek sql "pragma table_info(urls)"
    """
    from siteseek.inspection.sql import query as run_query

    with run_query(project.db, query) as (names, rows):
        print_rows(form, names, rows)
