"""`verdict inbox` and `verdict rate`."""

from pathlib import Path
from typing import get_args

import click

from verdict_client.cli.evaluation_output import show_evaluation
from verdict_client.cli.options import FILE, json_option, with_store
from verdict_client.cli.output import note, say, say_json, say_output, say_result, warn
from verdict_client.flows.flow_tables import describe_resumed
from verdict_client.flows.resuming import dismiss_run, resume_after
from verdict_client.project.context import ProjectContext
from verdict_client.records import LabelSource, StoredEvaluation, is_blind
from verdict_client.review import rating
from verdict_client.review.agreement import review_agreements
from verdict_client.review.case_places import CasePlaces, item_with_case
from verdict_client.review.inbox import dismiss, list_inbox, open_item, save_images
from verdict_client.review.inbox_text import after_rating, agreement_table, inbox_output, item_output
from verdict_client.review.run_cases import evaluation_of_case
from verdict_client.store import evaluations, versions
from verdict_client.store.database import Store
from verdict_shared.errors import InvalidInput
from verdict_shared.formatting import counted
from verdict_shared.terminal import escape_line


@click.command("inbox")
@click.argument("evaluation_id", metavar="[EVALUATION]", required=False)
@click.option("--rater", metavar="R", help="List only what R may still rate.")
@click.option("--save", "folder", type=FILE, metavar="DIR", help="Write the evaluation's images here.")
@click.option("--dismiss", "dismissed", metavar="ID", help="Take out unrated: an evaluation, a run's, or a flow run.")
@click.option("--agreement", is_flag=True, help="Show only how often reviewers agree with each rubric's outcomes.")
@json_option
@with_store
def inbox_command(
    context: ProjectContext,
    evaluation_id: str | None,
    rater: str | None,
    folder: Path | None,
    dismissed: str | None,
    agreement: bool,
    as_json: bool,
) -> None:
    """List what waits for people, oldest first, or show one evaluation's inputs and questions.

    \b
    Example:
      verdict inbox --rater ada
      verdict inbox ev_3f9a1c
    """
    if folder and not evaluation_id:
        raise InvalidInput("--save writes the images of one evaluation. Give its id.")
    if agreement and (evaluation_id or rater or dismissed):
        raise InvalidInput("--agreement is about the whole store, so give it by itself.")
    places = CasePlaces(context.store, access=None)
    if agreement:
        found = review_agreements(context.store)
        say_result(found, [agreement_table(found)] if found else "No outcome has been sent to review.", as_json=as_json)
    elif dismissed and dismissed.startswith("flow_"):
        count = int(dismiss_run(context.store, dismissed))
        say_result({"dismissed": count}, f"Dismissed {counted(count, 'flow run')}.", as_json=as_json)
    elif dismissed:
        count = dismiss(context.store, dismissed)
        say_result({"dismissed": count}, f"Dismissed {counted(count, 'evaluation')}.", as_json=as_json)
        if dismissed.startswith("ev_"):
            _resume_flow_run(context.store, evaluations.load(context.store, dismissed))
    elif evaluation_id:
        item = open_item(context.store, evaluation_id)
        saved = save_images(item, folder) if folder else {}
        case = places.of_items([item]).get(item.evaluation_id)
        say_result(item_with_case(item, case), item_output(item, saved, case), as_json=as_json)
    else:
        items = list(list_inbox(context.store, rater))
        cases = places.of_items(items)
        records = [item_with_case(each, cases.get(each.evaluation_id)) for each in items]
        say_result(records, inbox_output(items, cases), as_json=as_json)
        if items and not as_json:
            note("`verdict inbox EVALUATION` shows one, and how to rate it.")
        if not as_json and (found := review_agreements(context.store)):
            say_output(["", agreement_table(found)])
    warn(places.changes)


# So that a label such as -1 is not taken for an option.
@click.command("rate", context_settings={"ignore_unknown_options": True})
@click.argument("evaluation_id", metavar="EVALUATION")
@click.argument("criterion")
@click.argument("label")
@click.option("--rater", required=True, envvar="VERDICT_RATER", metavar="R", help="Who rates (else VERDICT_RATER).")
@click.option("--comment", metavar="TEXT", help="Why.")
@click.option("--ruled", metavar="OUTCOME", help="Refuse a review if the rules no longer give this outcome.")
@click.option("--case", "case_id", metavar="ID", help="Rate this case of a run. Give the run's id as EVALUATION.")
@click.option(
    "--label-source",
    type=click.Choice(get_args(LabelSource)),
    default="human",
    envvar="VERDICT_LABEL_SOURCE",
    help="A model or an agent gives ai_unreviewed (else VERDICT_LABEL_SOURCE, else human).",
)
@click.option("--label-only", is_flag=True, help="Leave the result as it is, even if it waits for this rating.")
@json_option
@with_store
def rate_command(
    context: ProjectContext,
    evaluation_id: str,
    criterion: str,
    label: str,
    rater: str,
    comment: str | None,
    ruled: str | None,
    case_id: str | None,
    label_source: LabelSource,
    label_only: bool,
    as_json: bool,
) -> None:
    """Rate a stored evaluation, or a case of a run.

    The last rating that an evaluation waits for completes it. Any other is kept as a label, and changes no result.
    A flow's run that waited for it goes on.

    LABEL is an option, a label of the scale, or a number on it. Rating again corrects your own rating.
    To rate the outcome, give `outcome` as CRITERION, and the right one as LABEL.

    \b
    Example:
      verdict rate ev_3f9a1c tone warm --rater ada
      verdict rate ev_3f9a1c outcome send --rater ada
      verdict rate run_8c21d0 tone cold --case ticket-17 --rater ada
    """
    if evaluation_id.startswith("run_") != (case_id is not None):
        raise InvalidInput("To rate a case of a run, give both the run's id and --case with the case's.")
    store = context.store
    case = None if case_id is None else evaluation_of_case(store, evaluation_id, case_id)
    given = criterion, label, rater, comment, ruled
    evaluation = rating.rate(store, evaluation_id, *given, source=label_source, label_only=label_only, if_absent=case)
    stored = evaluations.load(store, evaluation.id)
    if not is_blind(stored):
        show_evaluation(versions.require(store, evaluation.version_id).rubric, evaluation, as_json=as_json)
    elif as_json:
        say_json(rating.without_answers(evaluation))
    if not as_json and (remark := after_rating(stored, criterion, rater)):
        say(escape_line(remark))
    _resume_flow_run(store, stored)


def _resume_flow_run(store: Store, stored: StoredEvaluation) -> None:
    """A blind rater is not told where the run went, which would give away what the judges answered."""
    if (resumed := resume_after(store, stored.evaluation.id)) and not is_blind(stored):
        note(describe_resumed(resumed))
