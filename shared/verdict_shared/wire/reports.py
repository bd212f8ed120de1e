"""The numbers of a run or a diff, as a project keeps them. No field here can hold a case, a label or an answer."""

import math
from datetime import datetime
from typing import Annotated

from msgspec import Meta

from verdict_shared.wire.base import GitCommit, Label, Reason, Reply, Request, VersionId
from verdict_shared.wire.identity import Identity

MAX_MODELS = 100

CASES_HASH_PATTERN = r"^[0-9a-f]{40}$(?!\n)"

Count = Annotated[int, Meta(ge=0, le=2**53 - 1)]
CasesHash = Annotated[str, Meta(pattern=CASES_HASH_PATTERN)]
# A term from a diff, such as `regressed` or `policy_change`. A newer client may know more of them.
Term = Annotated[str, Meta(pattern=r"^[a-z_]{1,30}$(?!\n)")]
Counts = Annotated[dict[Term, Count], Meta(max_length=30)]


class ModelNames(Reply, frozen=True, kw_only=True):
    asked: Label
    answered: Label


class Tally(Reply, frozen=True, kw_only=True):
    """Counts of labels by result. `undecided` had an error, went to a person, were never asked, or were taught."""

    agreed: Count
    disagreed: Count
    undecided: Count

    @property
    def labelled(self) -> int:
        return self.agreed + self.disagreed + self.undecided


class RunNumbers(Reply, frozen=True, kw_only=True, omit_defaults=True):
    """`errors` and `askedHuman` count cases. `ownJudges` is false if another model was asked in the version's place.

    `repeats` are the cases with the inputs of an earlier one, whose labels are not counted again. Where it is absent,
    the sender counted every case's.

    `examples` are the cases that the version has among its examples. Their labels are `undecided`: if they were left
    out, copying the hardest cases into the rubric would raise its agreement.
    """

    version_id: VersionId
    cases_hash: CasesHash
    own_judges: bool
    cases: Count
    repeats: Count | None = None
    examples: Count = 0
    errors: Count
    asked_human: Count
    answers: Tally
    verdicts: Tally
    models: Annotated[list[ModelNames], Meta(max_length=MAX_MODELS)]
    calls: Count
    input_tokens: Count

    @property
    def agreement(self) -> float | None:
        """The lower share of answers and of verdicts, where an undecided label disagrees. Null with no labels."""
        return min(
            (each.agreed / each.labelled for each in (self.answers, self.verdicts) if each.labelled), default=None
        )


class Transition(Reply, frozen=True, kw_only=True):
    """How many cases, labelled or not, went from one state to another.

    A verdict is `pass` or `fail`, and an outcome goes by its tone. A case that has neither is `pending` if it waits for
    a person, `error` if it has one, and otherwise `none`.
    """

    base: Term
    head: Term
    cases: Count


Transitions = Annotated[list[Transition], Meta(max_length=100)]


class DiffNumbers(Reply, frozen=True, kw_only=True, omit_defaults=True):
    """How a run differs from its `base`. `counts` are over criteria, and `verdicts` over the overall verdicts.

    `regressions` is what a protected environment counts: the cases with a label that the base matched and the run does
    not, or with one whose answers cannot be compared, as when the run has the case as an example. `changedVerdicts` and
    `changedOutcomes` are empty if none changed, and absent if the sender did not count them.
    """

    base: RunNumbers
    kind: Term
    counts: Counts
    verdicts: Counts
    regressions: Count
    p_value: Annotated[float, Meta(ge=0, le=1)]
    conclusion: Term
    changed_verdicts: Transitions | None = None
    changed_outcomes: Transitions | None = None


class NewReport(Request, frozen=True, kw_only=True):
    """A report with a `diff` is also a report of its run."""

    run: RunNumbers
    diff: DiffNumbers | None = None
    git_commit: GitCommit | None = None
    reason: Reason | None = None


class Report(Reply, frozen=True, kw_only=True):
    """As its sender gave it. The server has no cases, so it cannot check the numbers."""

    id: str
    run: RunNumbers
    diff: DiffNumbers | None
    git_commit: str | None
    actor: str
    key_id: str
    created_at: datetime
    identity: Identity | None = None

    @property
    def who(self) -> str:
        """The actor's true name. A server from before 0.3.0 gives no `identity`."""
        return self.identity.describe() if self.identity else self.actor

    @property
    def sides(self) -> list[RunNumbers]:
        """Its run, after the base if it is a diff."""
        return [self.diff.base, self.run] if self.diff else [self.run]


def percent(agreement: float) -> str:
    """Rounded down, so that one which misses a threshold never reads as meeting it."""
    return f"{math.floor(round(agreement * 1000, 6)) / 10:g}%"
