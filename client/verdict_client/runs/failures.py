"""Sentences about a run's errors, beyond the list of failed cases."""

from verdict_client.engine.plan import judging_plan
from verdict_client.engine.preflight import blocker_messages
from verdict_client.engine.slots import ModelChoice
from verdict_client.judging.evaluate import permissions_for
from verdict_client.project.references import ResolvedRubric
from verdict_client.records import Run
from verdict_shared.formatting import counted


def other_blockers(resolved: ResolvedRubric, run: Run) -> list[str]:
    """A failed case reports only its first error, so these name every other missing key."""
    messages = " ".join(each.message for each in run.first_failures)
    choice = ModelChoice.parse(run.repointed_to) if run.repointed_to else None
    blockers = blocker_messages(judging_plan(resolved.version, choice), permissions_for(resolved.origin))
    return [each for each in blockers if each not in messages]


def repeat_failures(run: Run) -> list[str]:
    """Of cases that failed in an earlier run of a `--repeat`."""
    if not (run.flips and run.flips.errors > run.failed):
        return []
    return [
        f"{counted(run.flips.errors, 'case')} failed in at least one of the runs. The first: {run.flips.first_error}"
    ]


def optional_failures(run: Run) -> list[str]:
    if not run.optional_errors:
        return []
    where = f"{run.optional_errors:,} of {counted(run.cases, 'case')}"
    return [f"an optional criterion has an error in {where}. The first: {run.first_optional_error}"]
