"""`verdict study`: studies of ads and of keywords."""

import functools
import sys
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple, get_args

import click

from verdict_client.cli.cases import concurrency_option, note_failures, open_runner, rerun_option
from verdict_client.cli.options import (
    FILE,
    Callback,
    confirm,
    encoding_option,
    json_option,
    model_option,
    with_context_options,
    with_store,
    yes_option,
)
from verdict_client.cli.output import FAILED, note, say_file, say_json, say_result, warn
from verdict_client.cli.spending import Spending, show_estimate, spending_options
from verdict_client.judging.model_choice import choose_model
from verdict_client.project.context import ProjectContext
from verdict_client.records.usage import total_usage
from verdict_client.runs.runner import Runner
from verdict_client.studies.ads import DEFAULT_SURVIVOR_DAYS, MAX_SURVIVOR_DAYS
from verdict_client.studies.briefs import new_brief, read_briefs, read_facts
from verdict_client.studies.dates import DateOrder
from verdict_client.studies.export import csv_lines
from verdict_client.studies.judging import plan_study, run_study, template_rubric_of
from verdict_client.studies.keywords import BARS, DEFAULT_BAR
from verdict_client.studies.kinds import KINDS, read_table
from verdict_client.studies.report import load_report
from verdict_client.studies.rows import Brief
from verdict_client.studies.storage import Kind, Study, delete_study, list_studies, load_study
from verdict_client.studies.study_text import studies_output, study_output
from verdict_client.studies.tables import TableSource, today
from verdict_client.workspace.cases.table_cases import Columns
from verdict_shared.errors import InvalidInput
from verdict_shared.terminal import escape_line

_SURVIVOR_DAYS = click.IntRange(1, MAX_SURVIVOR_DAYS)
_BAR = click.IntRange(BARS[0], BARS[-1])


class _Request(NamedTuple):
    """What both kinds of study take."""

    source: TableSource
    model: str | None
    spending: Spending
    concurrency: int
    rerun: bool
    as_json: bool


def _study_options(command: Callback) -> Callback:
    """Adds the file and the options of both kinds, and passes them as one `request`."""

    @click.argument("file", type=FILE)
    @click.option("--column", multiple=True, metavar="WHAT=HEADER", help="Name a column that is not found by itself.")
    @click.option("--as-of", type=click.DateTime(["%Y-%m-%d"]), metavar="DATE", help="The table's day (else today).")
    @click.option("--date-order", type=click.Choice(get_args(DateOrder)), help="How to read a date such as 03/04/2026.")
    @click.option("--sheet", metavar="NAME", help="In a workbook, the sheet to read.")
    @encoding_option
    @model_option
    @spending_options
    @concurrency_option
    @rerun_option
    @json_option
    @functools.wraps(command)
    def wrapper(*, file: Path, column: Sequence[str], as_of: datetime | None, **others: Any) -> None:
        source = TableSource(
            file,
            Columns(sheet=others.pop("sheet"), encoding=others.pop("encoding")),
            named=_parse_columns(column),
            date_order=others.pop("date_order"),
            as_of=as_of.date() if as_of else today(),
        )
        request = _Request(source, *map(others.pop, _Request._fields[1:]))
        command(request=request, **others)

    return wrapper


def _parse_columns(pairs: Sequence[str]) -> dict[str, str]:
    named: dict[str, str] = {}
    for pair in pairs:
        key, _, header = map(str.strip, pair.partition("="))
        if not (key and header) or named.setdefault(key, header) != header:
            raise InvalidInput(f"--column takes WHAT=HEADER, once for each column, and not {pair!r}.")
    return named


@click.group("study")
def study_group() -> None:
    """Study a category's ads, or page one of some keywords.

    \b
    Example:
      verdict study ads ads.csv
      verdict study keywords results.xlsx --bar 4
    """


@study_group.command("ads")
@click.option(
    "--survivor-days",
    type=_SURVIVOR_DAYS,
    default=DEFAULT_SURVIVOR_DAYS,
    show_default=True,
    metavar="N",
    help="The days live that make an ad a survivor.",
)
@click.option("--brief", "brief_texts", multiple=True, metavar="TEXT", help="Also score this brief for a new ad.")
@click.option("--briefs", "briefs_file", type=FILE, help="A table of briefs to score.")
@click.option("--facts", "facts_file", type=FILE, help="A text of product facts, which briefs' claims are held to.")
@click.option("--brand", metavar="TEXT", help="Your brand's voice and audience, for the briefs.")
@_study_options
@with_context_options()
def ads_command(
    context: ProjectContext,
    request: _Request,
    survivor_days: int,
    brief_texts: Sequence[str],
    briefs_file: Path | None,
    facts_file: Path | None,
    brand: str | None,
) -> None:
    """Find the patterns of the ads that last, in a table of a category's ads.

    FILE has each ad's text, and its days live or its start date. It may have up to 2,000 ads.
    No answer is bought twice, so another --survivor-days costs no call. Exits 1 when an error left any ad out.

    \b
    Example:
      verdict study ads ads.csv --dry-run
      verdict study ads ads.csv --survivor-days 90
      verdict study ads ads.csv --briefs briefs.csv --facts facts.md
    """
    if (facts_file or brand) and not (brief_texts or briefs_file):
        raise click.UsageError("--facts and --brand are for briefs. Give those with --brief or --briefs.")
    if brief_texts and not facts_file:
        raise click.UsageError("--brief needs --facts, the product facts that its claims are held to.")
    encoding = request.source.columns.encoding
    facts = read_facts(facts_file, encoding) if facts_file else ""
    briefs = [new_brief(text, facts, brand=brand) for text in brief_texts]
    briefs += read_briefs(TableSource(briefs_file, Columns(encoding=encoding)), facts, brand) if briefs_file else []
    _make_study(context, "ads", request, survivor_days, briefs)


@study_group.command("keywords")
@click.option(
    "--bar",
    type=_BAR,
    default=DEFAULT_BAR,
    show_default=True,
    metavar="N",
    help="The beatable results that make a keyword takeable.",
)
@_study_options
@with_context_options()
def keywords_command(context: ProjectContext, request: _Request, bar: int) -> None:
    """Find the keywords whose page one can be beaten, in a table of search results.

    FILE has each result's keyword, title and link. Ranks 1 to 10 count, and there may be 2,000 such rows.
    No answer is bought twice, so another --bar costs no call. Exits 1 when an error left any result out.

    \b
    Example:
      verdict study keywords results.csv --dry-run
      verdict study keywords results.csv --bar 4
    """
    _make_study(context, "keywords", request, bar)


def _make_study(context: ProjectContext, kind: Kind, request: _Request, bar: int, briefs: Sequence[Brief] = ()) -> None:
    choice = choose_model(template_rubric_of(KINDS[kind].template), request.model) if request.model else None
    table, headers, warnings = read_table(kind, request.source)
    warn(warnings)
    note(escape_line("Columns: " + ", ".join(f"{key}={header}" for key, header in headers.items())))
    with plan_study(context.store, request.source.name, table, bar=bar, briefs=briefs, choice=choice) as planned:
        if request.spending.dry_run:
            show_estimate(planned.for_estimate(Runner(context.store, rerun=request.rerun)), as_json=request.as_json)
            return
        with open_runner(context, request.concurrency, rerun=request.rerun, budget=request.spending.budget) as runner:
            runs = run_study(runner, planned)
    report = load_report(context.store, planned.study, spent=total_usage(run.new_usage for run in runs))
    say_result(report, study_output(report), as_json=request.as_json)
    for each, run in zip(planned.runs, runs, strict=True):
        warn(run.warnings)
        if run.failed:
            note_failures(each.resolved, run, "the same command" + " without --rerun" * request.rerun)
    if any(run.failed for run in runs):
        sys.exit(FAILED)


def _stored_study_options(command: Callback) -> Callback:
    """Adds the study's id and both kinds of bar, and passes the `study` and its `bar`."""

    @click.argument("study_id", metavar="STUDY")
    @click.option("--survivor-days", type=_SURVIVOR_DAYS, metavar="N", help="For ads, in place of the study's own.")
    @click.option("--bar", type=_BAR, metavar="N", help="For keywords, in place of the study's own.")
    @with_store
    @functools.wraps(command)
    def wrapper(
        context: ProjectContext, *, study_id: str, survivor_days: int | None, bar: int | None, **others: Any
    ) -> None:
        study = load_study(context.store, study_id)
        if bar if study.kind == "ads" else survivor_days:
            own = "--survivor-days" if study.kind == "ads" else "--bar"
            raise InvalidInput(f"{study.id} is a study of {study.kind}, whose bar is set with {own}.")
        command(context, study=study, bar=bar or survivor_days, **others)

    return wrapper


@study_group.command("show")
@_stored_study_options
@json_option
def show_command(context: ProjectContext, study: Study, bar: int | None, as_json: bool) -> None:
    """Show a stored study with people's ratings so far. It needs no file, and makes no call.

    \b
    Example:
      verdict study show study_3f9a1c --bar 2
    """
    report = load_report(context.store, study, bar)
    say_result(report, study_output(report), as_json=as_json)


@study_group.command("export")
@_stored_study_options
@click.option("--table", metavar="NAME", help="ads, patterns, playbook or briefs; or results or keywords.")
@json_option
def export_command(context: ProjectContext, study: Study, bar: int | None, table: str | None, as_json: bool) -> None:
    """Write a table of a study to standard output, as CSV. The default has a row for each ad or result.

    \b
    Example:
      verdict study export study_3f9a1c > ads.csv
      verdict study export study_3f9a1c --table patterns > patterns.csv
    """
    if table and as_json:
        raise click.UsageError("--json writes the whole study, so it cannot go with --table.")
    report = load_report(context.store, study, bar)
    say_json(report) if as_json else say_file(csv_lines(report, table))


@study_group.command("list")
@json_option
@with_store
def list_command(context: ProjectContext, as_json: bool) -> None:
    """List the studies on this machine, the latest first.

    \b
    Example:
      verdict study list
    """
    studies = list_studies(context.store)
    say_result(studies, studies_output(studies), as_json=as_json)


@study_group.command("delete")
@click.argument("study_id", metavar="STUDY")
@yes_option
@json_option
@with_store
def delete_command(context: ProjectContext, study_id: str, yes: bool, as_json: bool) -> None:
    """Delete a study with its rows and briefs. Its answers and ratings stay, and hold none of their text.

    \b
    Example:
      verdict study delete study_3f9a1c
    """
    study = load_study(context.store, study_id)
    confirm(f"Delete the study of {study.name}?", yes=yes)
    delete_study(context.store, study.id)
    say_result({"deleted": study.id}, f"Deleted {study.id}.", as_json=as_json)
