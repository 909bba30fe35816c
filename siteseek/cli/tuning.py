"""`eval`, `train` and `queries`."""

from __future__ import annotations

from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING

import click

from siteseek.cli.options import FILE, command
from siteseek.cli.output import print_json, say
from siteseek.cli.tables import Form, limit_option, print_rows, row_options
from siteseek.config import Project
from siteseek.crawldb.errors import UsageError
from siteseek.crawldb.times import zone_named
from siteseek.crawldb.wording import printable

if TYPE_CHECKING:
    from siteseek.inspection.queries import Chosen
    from siteseek.searcher.tuning.evaluation import Judgement


def _read_judgements(project: Project, file: Path) -> list[Judgement]:
    from siteseek.searcher.tuning.evaluation import read_judgements, unknown_pages

    judgements = read_judgements(file)
    if unknown := unknown_pages(project.db, judgements):
        lacking = f"{project.db} lacks {len(unknown)} of the pages named in {file}, such as {unknown[0]}"
        if all(name in unknown for one in judgements for name in one.grades):
            raise UsageError(f"{lacking}, and has none; put the query first on each line, and then the URLs.")
        click.echo(printable(f"{lacking}; they count as not found."), err=True)
    return judgements


@command("eval")
@click.argument("file", type=FILE)
def evaluate(project: Project, as_json: bool, file: Path) -> None:
    """Score the ranking against your own judged queries.

    Each line of FILE has a query, a tab, and the URLs of the right pages with spaces between them. The end of
    a URL will do, from any slash. For graded answers use JSON Lines, as in the second line here.

    \b
      read a csv file<TAB>library/csv.html
      {"query": "regex", "relevant": {"library/re.html": 2, "howto/regex.html": 1}}

    \b
      siteseek eval queries.tsv
    """
    from siteseek.searcher.engine import Engine
    from siteseek.searcher.tuning.evaluation import judge

    judgements = _read_judgements(project, file)
    with closing(
        Engine(project.db, project.config.search, project.config.site_weights, project.config.time_zone)
    ) as engine:
        weights = engine.query_log.weights()
        outcomes = [judge(one, engine.search_with(one.query, weights).hits) for one in judgements]
    ndcg, mrr = fmean(one.ndcg for one in outcomes), fmean(one.reciprocal_rank for one in outcomes)
    first = sum(one.rank == 1 for one in outcomes)
    if as_json:
        print_json({"ndcg": ndcg, "mrr": mrr, "first": first, "queries": [one._asdict() for one in outcomes]})
        return
    for one in sorted(outcomes, key=lambda one: one.reciprocal_rank):
        if one.rank != 1:
            place = f"at {one.rank}" if one.rank else "not in the top 10"
            say(f"{one.query}: {place}; " + (f"first is {one.first_url}" if one.first_url else "no hits"))
    say(f"nDCG@10 {ndcg:.3f}, MRR {mrr:.3f}; a right page came first for {first} of {_queries(len(outcomes))}.")


@command()
@click.argument("file", type=FILE, required=False)
@click.option("--forget", is_flag=True, help="Go back to the configured weights.")
def train(project: Project, as_json: bool, file: Path | None, forget: bool) -> None:
    """Learn the ranking weights from judged queries, or from clicks.

    FILE is as for `siteseek eval`. Without it, the clicks recorded by `siteseek serve` are used. A third of
    the queries is held aside, and the new weights are kept only if they do clearly better on those.

    \b
      siteseek train queries.tsv
      siteseek train
    """
    from siteseek.searcher.engine import Engine
    from siteseek.searcher.tuning import training
    from siteseek.searcher.tuning.evaluation import Judgement

    settings = project.config.search
    with closing(Engine(project.db, settings, project.config.site_weights, project.config.time_zone)) as engine:
        if forget:
            engine.query_log.save_weights(None)
            print_json({"weights": asdict(settings.weights)}) if as_json else say("The configured weights apply.")
            return
        if settings.formula != "bm25f":
            raise UsageError('The classic formula has no weights to learn; set search.formula to "bm25f".')
        clicks = {} if file else engine.query_log.clicks()
        judgements = (
            _read_judgements(project, file) if file else [Judgement.from_clicks(*one) for one in clicks.items()]
        )
        if judgements:
            click.echo(f"Trying weights on {_queries(len(judgements))}.", err=True)
        start = engine.query_log.weights()
        result = training.train(engine.search_with, judgements, start)
        if result.kept:
            engine.query_log.save_weights(result.weights)
    if as_json:
        print_json(result._asdict() | {"weights": asdict(result.weights if result.kept else start)})
        return
    say(
        f"nDCG@10 on {result.held_aside} queries held aside: "
        f"{result.ndcg_before:.3f} before, {result.ndcg_after:.3f} after."
    )
    if not result.kept:
        say("That is no clear gain, so the weights stay as they were.")
        return
    say(f"The new weights are kept in {engine.query_log.path.name}, and apply until you edit [search.weights]:")
    for name, value in asdict(result.weights).items():
        if value != getattr(settings.weights, name):
            say(f"  {name} = {value}")


@command()
@click.option("--no-hits", "chosen", flag_value="no-hits", help="Only queries that found nothing.")
@click.option("--no-clicks", "chosen", flag_value="no-clicks", help="Only queries whose hits nobody chose.")
@click.option("--since", metavar="WHEN", help="An age such as 7d, or a date.  [default: the whole log]")
@row_options
@limit_option("Queries", 50)
def queries(project: Project, form: Form, chosen: Chosen | None, since: str | None, limit: int) -> None:
    """List what people search for, commonest first.

    \b
      siteseek queries --since 7d
      siteseek queries --no-hits --csv
    """
    from siteseek.inspection.changes import parse_since
    from siteseek.inspection.queries import COLUMNS, top_queries

    start = parse_since(since, zone_named(project.config.time_zone)) if since else None
    found = top_queries(project.db, chosen or "all", start, limit)
    if found or form != "table":
        print_rows(form, COLUMNS, found)
    else:
        say("No such queries are logged." if project.config.search.query_log else "search.query_log is off.")


def _queries(count: int) -> str:
    return "1 query" if count == 1 else f"{count:,} queries"
