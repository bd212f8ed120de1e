"""Counts a diff's changes, one case at a time. Cases with equal inputs count once."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

import msgspec

from verdict_client.diffs.classify import CaseClassifier
from verdict_client.diffs.examples import ExampleCounter
from verdict_client.diffs.moves import CaseMoves, MoveCounter, case_moves
from verdict_client.diffs.noise import NoiseCounter
from verdict_client.diffs.records import CHANGES, NEAR_FLIP, AnswerDiff, CaseDiff, OutcomeChange, VerdictChange
from verdict_client.records import Answers, Evaluation, Labels
from verdict_client.runs.flips import OUTCOME_KEY, VERDICT_KEY, QuestionKey
from verdict_client.runs.label_counts import FactsByInput
from verdict_client.runs.labels import ScoredCase, first_error, judged_verdict, verdict_word
from verdict_shared.rubric.outcomes import OUTCOME
from verdict_shared.rubric.schema import Rubric


class _OutcomeState(NamedTuple):
    key: str | None
    tone: str


class TransitionCounter:
    """Counts verdicts and outcomes that changed, labelled or not.

    Changes to a pass come first: services act on those.
    """

    def __init__(self, base: Rubric, head: Rubric) -> None:
        self._base, self._head = base, head
        self._verdicts = FactsByInput[tuple[str, str]]()
        self._outcomes = FactsByInput[tuple[_OutcomeState, _OutcomeState]]()

    def add(self, digest: str, base: Evaluation, head: Evaluation) -> None:
        if (before := _verdict_state(base)) != (after := _verdict_state(head)):
            self._verdicts.add(digest, [(before, after)])
        old, new = _outcome_state(self._base, base), _outcome_state(self._head, head)
        if old != new and (old.key or new.key):
            self._outcomes.add(digest, [(old, new)])

    def verdicts(self) -> tuple[VerdictChange, ...]:
        changes = (
            VerdictChange(base=old, head=new, cases=cases) for (old, new), cases in self._verdicts.totals.items()
        )
        return tuple(sorted(changes, key=lambda each: (each.head != "pass", -each.cases)))

    def outcomes(self) -> tuple[OutcomeChange, ...]:
        changes = (
            OutcomeChange(base=old.key, base_tone=old.tone, head=new.key, head_tone=new.tone, cases=cases)
            for (old, new), cases in self._outcomes.totals.items()
        )
        return tuple(sorted(changes, key=lambda each: (each.head_tone != "pass", -each.cases)))


def _verdict_state(evaluation: Evaluation) -> str:
    passed = judged_verdict(evaluation)
    return _undecided_state(evaluation) if passed is None else verdict_word(passed)


def _outcome_state(rubric: Rubric, evaluation: Evaluation) -> _OutcomeState:
    outcome = rubric.outcome(evaluation.outcome)
    return _OutcomeState(outcome.key, outcome.tone) if outcome else _OutcomeState(None, _undecided_state(evaluation))


def _undecided_state(evaluation: Evaluation) -> str:
    return "error" if evaluation.error else "pending" if evaluation.waiting or evaluation.needs_review else "none"


class ErrorCounter:
    """Counts one side's cases that have an error in any of its runs, and keeps the first message."""

    def __init__(self) -> None:
        self.count = 0
        self.first: str | None = None

    def add(self, judged: ScoredCase | None, repeats: Iterable[Evaluation]) -> None:
        if judged and (error := next(filter(None, map(first_error, (judged[1], *repeats))), None)):
            self.count += 1
            self.first = self.first or error


class DiffTotals(NamedTuple):
    """The `Diff` fields of the same names."""

    counts: dict[str, int]
    verdicts: dict[str, int]
    outcomes: dict[str, int]
    unchecked: int
    hidden_by_errors: int
    repeats: int
    examples: int
    hidden_by_examples: int


class DiffCounter:
    """Counts every pair of cases, and keeps only the notable answers in memory."""

    def __init__(self, base: Rubric, head: Rubric, noise: NoiseCounter) -> None:
        self._classifier = CaseClassifier(base, head)
        self._compares_scores = base.total_range == head.total_range
        self._noise = noise
        self._examples = ExampleCounter(base)
        self.moves = MoveCounter()
        # Pairs of a criterion, or None for the verdict, and something that is true of its answer.
        self._inputs = FactsByInput[tuple[str | None, str]]()
        self.transitions = TransitionCounter(base, head)
        self.base_errors, self.head_errors = ErrorCounter(), ErrorCounter()
        self.unpaired = self.relabelled = self.refetched = 0
        self.other_model_answered = False
        self.notable_cases: list[CaseDiff] = []

    def add(
        self, base: ScoredCase | None, head: ScoredCase | None, repeats: Sequence[tuple[Evaluation, Evaluation]]
    ) -> tuple[CaseDiff, CaseMoves]:
        """`repeats` has the case from each pair of repeated runs. If there are any, the tests are of those."""
        self.base_errors.add(base, (old for old, _ in repeats))
        self.head_errors.add(head, (new for _, new in repeats))
        digest = next(side[0].digest for side in (head, base) if side)
        if base and head:
            self.other_model_answered |= _other_model_answered(base[0].answers, head[0].answers)
            self.relabelled += _labels_conflict(base[0].labels, head[0].labels)
            self.refetched += len({base[0].answers.fetched, head[0].answers.fetched} - {None}) > 1
            self.transitions.add(digest, base[1], head[1])
            self._noise.add(base, head)
        else:
            self.unpaired += 1
        case = self._classifier.classify(base, head)
        self._examples.add(base, head, case)
        self._inputs.add(digest, ((each.criterion, fact) for each in case.answers for fact in _answer_facts(each)))
        if notable := [answer for answer in case.answers if answer.is_notable]:
            unstable = self._noise.unstable(digest)
            marked = tuple(self._mark_if_unstable(answer, unstable) for answer in notable)
            self.notable_cases.append(msgspec.structs.replace(case, answers=marked))
        pairs, scored = [case], [(base[1], head[1])] if base and head else []
        if repeats and base and head:
            pairs = [self._classifier.classify((base[0], old), (head[0], new)) for old, new in repeats]
            scored = list(repeats)
        moves = case_moves(digest, case, pairs, scored if self._compares_scores else ())
        self.moves.add(moves)
        return case, moves

    def _mark_if_unstable(self, answer: AnswerDiff, unstable: Collection[QuestionKey]) -> AnswerDiff:
        is_outcome = answer.criterion == OUTCOME and self._classifier.has_outcomes
        own = VERDICT_KEY if answer.criterion is None else QuestionKey("criterion", answer.criterion)
        is_unstable = (OUTCOME_KEY if is_outcome else own) in unstable
        return msgspec.structs.replace(answer, unstable=True) if is_unstable else answer

    def totals(self) -> DiffTotals:
        answers, verdicts, outcomes = (Counter[str]() for _ in range(3))
        overall: dict[str | None, Counter[str]] = {None: verdicts}
        if self._classifier.has_outcomes:
            overall[OUTCOME] = outcomes
        for (criterion, fact), inputs in self._inputs.totals.items():
            overall.get(criterion, answers)[fact] += inputs
        every = answers + verdicts + outcomes
        return DiffTotals(
            counts=_by_class(answers),
            # Where there is no pass or fail, the outcome is the overall verdict, and is counted as that too.
            verdicts=_by_class(verdicts or outcomes),
            outcomes=_by_class(outcomes),
            unchecked=every["is_unchecked"],
            hidden_by_errors=every["may_lose_label"],
            repeats=self._inputs.repeats,
            examples=self._examples.examples,
            hidden_by_examples=self._examples.hidden,
        )


def _answer_facts(answer: AnswerDiff) -> Iterator[str]:
    """The counters that an answer adds to: its class, and any flags."""
    yield answer.change
    if answer.near_flip:
        yield NEAR_FLIP
    if answer.may_lose_label:
        yield "may_lose_label"
    if answer.is_unchecked:
        yield "is_unchecked"


def _by_class(facts: Counter[str]) -> dict[str, int]:
    return {name: facts[name] for name in (*CHANGES, NEAR_FLIP)}


def _other_model_answered(base: Answers, head: Answers) -> bool:
    """Whether any slot's model differs. Escalation slots are left out, since they are policy."""
    return any(
        new.model and (old := base.by_seat.get(slot)) and old.model and old.model.answered != new.model.answered
        for slot, new in head.by_seat.items()
        if "/up" not in slot
    )


def _labels_conflict(base: Labels, head: Labels) -> bool:
    verdicts_differ = None not in (base.passed, head.passed) and base.passed != head.passed
    return verdicts_differ or any(base.expected.get(name, label) != label for name, label in head.expected.items())
