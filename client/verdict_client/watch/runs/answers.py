"""A case's answers beside its labels, one for each question, and what each judge gave as its reason."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple, TypeVar

from verdict_client.records import CriterionResult, Evaluation, JudgedCase, every_rating, ruled_outcome
from verdict_client.runs.examples import all_labels
from verdict_client.runs.labels import VERDICTS, CriterionLevels, chosen_answer, judged_verdict, verdict_word
from verdict_shared.rubric.outcomes import OUTCOME
from verdict_shared.rubric.schema import Rubric

T = TypeVar("T")

FEW_OPTIONS = 11
# The verdict's name in an address. No criterion's id has parentheses.
VERDICT = "(verdict)"

# Agreement leaves out the label of an `example`, and that of a `repeat`: a case with the same inputs as another.
Result = Literal["disagreed", "undecided", "agreed", "example", "repeat", "unlabelled"]


class AskedQuestion(NamedTuple):
    """A criterion, the outcome or the verdict."""

    id: str
    name: str
    options: list[str]


class CaseAnswer(NamedTuple):
    """`label` and `answer` are among the question's options, or None where there is none."""

    question: str
    label: str | None
    answer: str | None
    result: Result


class Reason(NamedTuple):
    """What a judge or a rater said of their answer, or the error that they gave in its place."""

    judge: str
    text: str
    quotes: tuple[str, ...]


class AnswerReader:
    """`questions` are by id, with the outcome first."""

    def __init__(self, rubric: Rubric) -> None:
        self.levels = CriterionLevels(rubric)
        asked = [AskedQuestion(each.id, each.name, self.levels.options(each.id)) for each in rubric.criteria]
        if rubric.outcomes:
            asked.insert(0, AskedQuestion(OUTCOME, "Outcome", [each.key for each in rubric.outcomes]))
        asked.append(AskedQuestion(VERDICT, "Pass or fail", list(VERDICTS)))
        self.questions = {each.id: each for each in asked}
        self._rubric = rubric

    def answers(self, case: JudgedCase, evaluation: Evaluation) -> Iterator[CaseAnswer]:
        compared = {each.criterion or VERDICT: each for each in self.levels.compare(case.labels, evaluation)}
        for question, answer in self._judged(case, evaluation):
            if found := compared.get(question):
                result: Result = "undecided" if found.judged is None else "agreed" if found.agreed else "disagreed"
                yield CaseAnswer(question, *found.cell, result)
            elif (label := self._label(case, question)) is not None:
                yield CaseAnswer(question, label, answer, "example")
            else:
                yield CaseAnswer(question, None, answer, "unlabelled")

    def _label(self, case: JudgedCase, question: str) -> str | None:
        labels = all_labels(case)
        if question == VERDICT:
            return None if labels.passed is None else verdict_word(labels.passed)
        label = labels.expected.get(question)
        return None if label is None else self.levels.option(question, label)

    def _judged(self, case: JudgedCase, evaluation: Evaluation) -> Iterator[tuple[str, str | None]]:
        if self._rubric.outcomes:
            yield OUTCOME, ruled_outcome(evaluation)
        for result in evaluation.criteria:
            answer = chosen_answer(result)
            yield result.id, None if answer is None else self.levels.option(result.id, answer)
        if self._rubric.can_pass_or_fail or all_labels(case).passed is not None:
            verdict = judged_verdict(evaluation)
            yield VERDICT, None if verdict is None else verdict_word(verdict)


def in_order_to_pick(options: Sequence[tuple[T, str]]) -> list[tuple[T, str]]:
    """Pairs of a value and its name. A few keep the rubric's order, and many are easier to find by name."""
    if len(options) <= FEW_OPTIONS or all(name[-1:].isdigit() for _, name in options):
        return list(options)
    return sorted(options, key=lambda each: each[1].casefold())


def criterion_result(evaluation: Evaluation, question: str | None) -> CriterionResult | None:
    return next((each for each in evaluation.criteria if each.id == question), None)


def reasons_for(evaluation: Evaluation, question: str | None) -> list[Reason]:
    """For a criterion. The outcome and the verdict have no judge of their own."""
    if not (result := criterion_result(evaluation, question)):
        return []
    found = []
    for each in every_rating(result.ratings):
        quotes = each.quotes or ((each.evidence.sentence,) if each.evidence and each.evidence.sentence else ())
        if (text := each.error or each.detail or "") or quotes:
            found.append(Reason(each.rater or (each.model.answered if each.model else each.judge), text, quotes))
    return found
