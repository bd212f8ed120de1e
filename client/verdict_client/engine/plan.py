"""The questions that a version asks, and their judges. A plan is built once, without I/O, and shared by threads."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from verdict_client.engine.examples import ExampleIndex
from verdict_client.engine.inputs.exhibits import COUNTS
from verdict_client.engine.questions import (
    JudgeQuery,
    Question,
    check_question,
    criterion_question,
    possible_queries,
    review_question,
)
from verdict_client.engine.slots import JudgeSlot, ModelChoice, SlotBuilder
from verdict_client.engine.text.patterns import TextPattern
from verdict_shared.rubric.formulas import parse_formula
from verdict_shared.rubric.frozen import Version
from verdict_shared.rubric.judges import (
    DecisionJudge,
    FormulaBenchmark,
    HttpBenchmark,
    HumanJudge,
    Judge,
    KeywordsBenchmark,
    LengthBenchmark,
    LlmJudge,
    RegexBenchmark,
    SimilarityBenchmark,
)
from verdict_shared.rubric.schema import Rubric
from verdict_shared.rubric.variables import Variable, counted_criteria, variables_in_use

if TYPE_CHECKING:
    from verdict_client.engine.inputs.schema import InputSchema


@dataclass(frozen=True, slots=True)
class JudgingPlan:
    """`variables` are those of the aggregation formula, and `counted` the criteria that feed the total.

    `called` has one slot for each judge that is reached by a call, with the id of the first question that it answers.
    `text_rule_keys` are the slots of the benchmarks that read text.
    """

    version: Version
    checks: dict[str, Question]
    questions: dict[str, Question]
    check_queries: tuple[JudgeQuery, ...]
    criterion_queries: tuple[JudgeQuery, ...]
    patterns: dict[RegexBenchmark, TextPattern]
    text_rule_keys: frozenset[str]
    input_schema: "InputSchema | None"
    variables: dict[str, Variable]
    counted: tuple[Question, ...]
    called: tuple[tuple[str, JudgeSlot], ...]
    asks_people: bool
    review: Question | None
    examples: ExampleIndex

    def every_question(self) -> tuple[Question, ...]:
        return *self.checks.values(), *self.questions.values()

    def every_slot(self) -> Iterator[tuple[Question, JudgeSlot]]:
        return ((question, slot) for question in self.every_question() for slot in question.every_slot())

    def every_slot_and_review(self) -> Iterator[tuple[Question, JudgeSlot]]:
        yield from self.every_slot()
        if self.review:
            yield self.review, self.review.slots[0]


@functools.lru_cache(maxsize=128)
def judging_plan(version: Version, choice: ModelChoice | None = None) -> JudgingPlan:
    """With a `choice`, every decision judge asks that model."""
    rubric = version.rubric
    builder = SlotBuilder(rubric, choice)
    checks = {check.id: check_question(rubric, check, builder) for check in rubric.checks}
    questions = {criterion.id: criterion_question(rubric, criterion, builder) for criterion in rubric.criteria}
    distinct: dict[str, tuple[str, JudgeSlot]] = {}
    for question in (*checks.values(), *questions.values()):
        for slot in question.every_slot():
            distinct.setdefault(slot.identity, (question.criterion.id, slot))
    judges = [slot.judge for _, slot in distinct.values()]
    variables = variables_in_use(rubric)
    counted = counted_criteria(rubric, variables)
    return JudgingPlan(
        version=version,
        checks=checks,
        questions=questions,
        check_queries=tuple(query for each in checks.values() for query in possible_queries(each, each.slots)),
        criterion_queries=tuple(query for each in questions.values() for query in possible_queries(each, each.slots)),
        patterns={
            judge: TextPattern(judge)
            for judge in {judge for _, judge in rubric.written_judges() if isinstance(judge, RegexBenchmark)}
        },
        text_rule_keys=frozenset(
            slot.key for question in questions.values() for slot in question.every_slot() if _reads_text(slot.judge)
        ),
        input_schema=_input_schema(rubric),
        variables=variables,
        counted=tuple(question for name, question in questions.items() if name in counted),
        called=tuple(
            each for each in distinct.values() if isinstance(each[1].judge, DecisionJudge | LlmJudge | HttpBenchmark)
        ),
        asks_people=any(isinstance(judge, HumanJudge) for judge in judges),
        review=review_question(rubric) if rubric.outcomes else None,
        examples=ExampleIndex(rubric),
    )


def _reads_text(judge: Judge) -> bool:
    if isinstance(judge, FormulaBenchmark):
        return any(name in COUNTS or name.endswith(".length") for name in parse_formula(judge.expression).names)
    return isinstance(judge, KeywordsBenchmark | RegexBenchmark | LengthBenchmark | SimilarityBenchmark)


def _input_schema(rubric: Rubric) -> "InputSchema | None":
    if not rubric.input_schema:
        return None
    from verdict_client.engine.inputs.schema import InputSchema  # heavy, and most rubrics have no schema

    return InputSchema(rubric.input_schema)
