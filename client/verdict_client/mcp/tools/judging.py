"""Tools that ask judges."""

from typing import Annotated, Any

from msgspec import Meta, field
from msgspec.structs import asdict

from verdict_client.diffs.records import Diff
from verdict_client.engine.cost.budget import Budget
from verdict_client.mcp import judging
from verdict_client.mcp.context import RequestContext
from verdict_client.mcp.files import CasesArgument
from verdict_client.mcp.references import resolve_rubric
from verdict_client.mcp.tool import Arguments
from verdict_client.mcp.tools.parameters import INPUT_FORMS, Environment, More, PagedArguments, RubricGiven, paginate
from verdict_client.records import Evaluation, Split
from verdict_client.runs.agreement import AgreementReport
from verdict_client.workspace.cases.table_cases import Columns
from verdict_shared.errors import InvalidInput

Cases = list[dict[str, Any]] | str
Share = Annotated[float, Meta(ge=0, le=1)]

_CASES = (
    "A list of cases, or a JSON Lines, JSON, CSV or TSV file of them, as its text or its path (where files may be "
    "read), or the path of an .xlsx or Parquet file. Flat objects are read as a table. "
    "A table has a `text` column, and a column of labels named for each criterion. A case is "
    '{"id": …, "inputs": [as for run_rubric], "expected": {CRITERION_ID: label}, "human": {"passed": true or false}, '
    '"labelSource": …, "split": …}, and needs only "inputs". A label is an option, a scale\'s label, a number on the '
    'scale, or yes or no. "labelSource" is human, external, ai_reviewed, or for labels that you wrote, ai_unreviewed.'
)


class RunArguments(Arguments, frozen=True, kw_only=True):
    rubric: RubricGiven
    inputs: Annotated[
        str | dict[str, Any] | list[str | dict[str, Any]],
        Meta(description=f"One input, or a list of one subject's inputs, which are judged together. {INPUT_FORMS}"),
    ]
    environment: Environment = None


def run_rubric(context: RequestContext, arguments: RunArguments) -> Evaluation:
    """Judge one subject under a rubric, and keep the evaluation. This may pay for calls to models.

    Read `status` first. `completed` has the score and the verdict in `aggregate`. `pending_human` waits for a person's
    rating. `failed` means that a judge could not answer, and `error` says why. Neither of those is a pass.
    A rubric with `fields` takes an object keyed by them. One with outcomes gives the action as `outcome`: take none if
    that is null, and leave it to a person if `needsReview` is true.
    """
    return judging.evaluate(context, resolve_rubric(context, arguments.rubric, arguments.environment), arguments.inputs)


class CasesArguments(PagedArguments, frozen=True, kw_only=True):
    split: Annotated[Split | None, Meta(description="Use only the cases in this split.")] = None
    input_column: Annotated[
        str | None, Meta(description="For a table: the column or dotted key to judge, unless it is text or input.")
    ] = None
    label_columns: Annotated[
        dict[str, str],
        Meta(description="For a table: the column with each criterion's labels, by its id, unless named like it."),
    ] = field(default_factory=dict)
    sheet: Annotated[str | None, Meta(description="For a workbook: the sheet to read, if several have cases.")] = None
    encoding: Annotated[str | None, Meta(description="For a text file's path: its encoding, if not UTF-8.")] = None
    max_calls: Annotated[
        Annotated[int, Meta(ge=0)] | None, Meta(description="Stop after this many calls to models, to be resumed.")
    ] = None
    max_cost: Annotated[
        Annotated[float, Meta(ge=0)] | None, Meta(description="Stop at this many US dollars, to be resumed.")
    ] = None

    def budget(self) -> Budget | None:
        return Budget.of(self.max_calls, self.max_cost)

    @property
    def is_later_page(self) -> bool:
        """A later page is of the run that the first one made, and is not paid for again."""
        return self.offset > 0

    def cases_argument(self, cases: Cases) -> CasesArgument:
        return CasesArgument(
            cases, Columns(self.input_column, self.label_columns, sheet=self.sheet, encoding=self.encoding), self.split
        )


class CheckArguments(CasesArguments, frozen=True, kw_only=True):
    rubric: RubricGiven
    cases: Annotated[Cases, Meta(description=_CASES)]
    environment: Environment = None
    rerun: Annotated[
        bool, Meta(description="Judge afresh, since a model may have changed. False uses any stored answers.")
    ] = True
    min_agreement: Annotated[
        Share | None, Meta(description="The agreement to require. A label left undecided does not agree.")
    ] = None
    min_coverage: Annotated[
        Share | None,
        Meta(description="The share of labels that must be decided. `minAgreement` is then measured over only those."),
    ] = None


class CheckResultPage(AgreementReport, frozen=True, kw_only=True):
    """`meets_minimums` is null if none was given, and `unmet` says why it is false."""

    meets_minimums: bool | None
    unmet: tuple[str, ...]
    warnings: tuple[str, ...]
    more: More | None


def check_against_humans(context: RequestContext, arguments: CheckArguments) -> CheckResultPage:
    """Judge labelled cases, and measure how far the judges agree with the labels. This may pay for calls to models,
    for every case.

    Gives the agreement of `verdicts`, `outcomes`, all `answers` and each criterion, with 95% intervals, and then each
    disagreement, with its case's `text` and `line`.
    A `share` is of the decided labels only, so read its `coverage` too, or give `minAgreement` and read
    `meetsMinimums`. `labelSources` says whether people wrote the labels. The `runId` can be a side of a diff.
    """
    resolved = resolve_rubric(context, arguments.rubric, arguments.environment)
    cases = arguments.cases_argument(arguments.cases)
    report = judging.check(
        context,
        resolved,
        cases,
        rerun=arguments.rerun,
        budget=arguments.budget(),
        is_later_page=arguments.is_later_page,
    )
    lists = ("disagreements", "failures", "handed_to_people", "handed_cases")
    fields = asdict(report) | {"meets_minimums": None, "unmet": (), "warnings": context.warnings}
    if (arguments.min_agreement, arguments.min_coverage) != (None, None):
        unmet = report.shortfalls(arguments.min_agreement, arguments.min_coverage)
        unmet += [f"{len(report.failures):,} of {report.cases:,} cases failed"] if report.failures else []
        fields |= {"meets_minimums": not unmet, "unmet": tuple(unmet)}
    return paginate(CheckResultPage, fields, lists, arguments)


class CompareArguments(CasesArguments, frozen=True, kw_only=True):
    base: Annotated[
        str | dict[str, Any],
        Meta(description="What to compare with: a rubric in any form that run_rubric takes, or a run's id (run_…)."),
    ]
    head: Annotated[str | dict[str, Any], Meta(description="The change, in any form that `base` takes.")]
    cases: Annotated[Cases | None, Meta(description=f"{_CASES} Two runs need none.")] = None
    base_environment: Annotated[
        str | None, Meta(description="The base is the version that this environment runs under the name `base`.")
    ] = None
    head_environment: Annotated[
        str | None, Meta(description="The head is the version that this environment runs under the name `head`.")
    ] = None
    rerun: Annotated[
        bool,
        Meta(description="Judge afresh, even with stored answers. To read on after that, give the `runId`s as sides."),
    ] = False


class CompareResultPage(Diff, frozen=True, kw_only=True):
    more: More | None


def diff(context: RequestContext, arguments: CompareArguments) -> CompareResultPage:
    """Judge the same cases under two rubrics, or take two runs, and show what was fixed and what regressed. This may
    pay for calls to models, though stored answers are reused, and a change of scoring alone needs no new ones.

    `conclusion` is better, worse or inconclusive, by a paired test. If its `basis` is `scores`, it says only that
    unlabelled cases score higher or lower, not which side is right. `regressions` counts the cases that regressed, as a
    protected environment does. `changedVerdicts` and `changedOutcomes` need no labels. `differences` are the edits to
    the rubric, and `cases` are those with news, regressions first.
    """
    if arguments.split and arguments.cases is None:
        raise InvalidInput("`split` chooses among `cases`, and there are none.", code="invalid_arguments")
    base = judging.resolve_diff_target(context, arguments.base, arguments.base_environment)
    head = judging.resolve_diff_target(context, arguments.head, arguments.head_environment)
    cases = None if arguments.cases is None else arguments.cases_argument(arguments.cases)
    found = judging.diff(
        context,
        base,
        head,
        cases,
        rerun=arguments.rerun,
        budget=arguments.budget(),
        is_later_page=arguments.is_later_page,
    )
    fields = asdict(found) | {"warnings": (*found.warnings, *context.warnings)}
    return paginate(CompareResultPage, fields, ("cases", "differences", "unstable_cases"), arguments)
