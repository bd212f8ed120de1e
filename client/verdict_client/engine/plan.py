"""What a version asks, and of whom. A plan is worked out once, does no I/O, and is shared between threads."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from verdict_shared.documents.sections import kind_keys
from verdict_shared.rubric.formula import parse_formula
from verdict_shared.rubric.frozen import Version
from verdict_shared.rubric.judges import HttpBenchmark, Judge, PanelJudge, RefJudge, RegexBenchmark
from verdict_shared.rubric.levels import levels_of
from verdict_shared.rubric.patterns import compile_pattern
from verdict_shared.rubric.scales import Scale
from verdict_shared.rubric.schema import Criterion, Level, Rubric
from verdict_shared.rubric.variables import Variable, variables_of

if TYPE_CHECKING:
    import regex

    from verdict_client.engine.inputs.schema import InputSchema


@dataclass(frozen=True, slots=True)
class Seat:
    """A judge's place on a criterion, with refs followed.

    Answers are kept by `key`, such as `tone/0/2`, which no change of policy alters.
    """

    key: str
    name: str
    judge: Judge
    members: tuple["Seat", ...]


@dataclass(frozen=True, slots=True)
class Question:
    """A criterion with everything that it inherits. `asked` are the seats that answer: all but the panels."""

    criterion: Criterion
    scale: Scale
    levels: tuple[Level, ...]
    seats: tuple[Seat, ...]
    asked: tuple[Seat, ...]


@dataclass(frozen=True, slots=True)
class Plan:
    """`variables` are those of the aggregation formula, and `counted` the criteria that feed the total."""

    version: Version
    questions: dict[str, Question]
    patterns: dict[RegexBenchmark, "regex.Pattern[str]"]
    input_schema: "InputSchema | None"
    variables: dict[str, Variable]
    counted: tuple[Question, ...]
    makes_calls: bool


@functools.lru_cache(maxsize=128)
def plan_of(version: Version) -> Plan:
    rubric = version.rubric
    questions = {criterion.id: _question(rubric, criterion) for criterion in rubric.criteria}
    judges = [seat.judge for question in questions.values() for seat in question.asked]
    variables = _formula_variables(rubric)
    if rubric.aggregation.method == "formula":
        counted = {variable.criterion.id for variable in variables.values() if variable.aspect != "weight"}
    else:
        counted = {criterion.id for criterion in rubric.criteria if criterion.weight and criterion.scored}
    return Plan(
        version=version,
        questions=questions,
        patterns={
            judge: compile_pattern(judge.pattern, judge.flags)
            for judge in {judge for judge in judges if isinstance(judge, RegexBenchmark)}
        },
        input_schema=_input_schema(rubric),
        variables=variables,
        counted=tuple(question for name, question in questions.items() if name in counted),
        makes_calls=any(isinstance(judge, HttpBenchmark) for judge in judges),
    )


def check_seat(check_id: str) -> str:
    """The key of a check's answer. No criterion's id holds a colon, so the two cannot meet."""
    return f"check:{check_id}"


def _question(rubric: Rubric, criterion: Criterion) -> Question:
    scale = rubric.scale_of(criterion)
    seats = _seats(rubric, rubric.judges_of(criterion), criterion.id)
    return Question(criterion, scale, levels_of(criterion, scale), seats, tuple(_answering(seats)))


def _seats(rubric: Rubric, judges: tuple[Judge, ...], parent: str) -> tuple[Seat, ...]:
    seats = []
    for index, written in enumerate(judges):
        key, judge = f"{parent}/{index}", rubric.resolve(written)
        kind = kind_keys(type(judge))
        ref = written.ref if isinstance(written, RefJudge) else None
        members = _seats(rubric, judge.judges, key) if isinstance(judge, PanelJudge) else ()
        seats.append(Seat(key, written.id or judge.id or ref or kind.get("method", kind["type"]), judge, members))
    return tuple(seats)


def _answering(seats: tuple[Seat, ...]) -> Iterator[Seat]:
    for seat in seats:
        yield from _answering(seat.members) if seat.members else [seat]


def _formula_variables(rubric: Rubric) -> dict[str, Variable]:
    if rubric.aggregation.method != "formula" or rubric.aggregation.formula is None:
        return {}
    meanings = variables_of(rubric)
    return {name: meanings[name][0] for name in parse_formula(rubric.aggregation.formula).names}


def _input_schema(rubric: Rubric) -> "InputSchema | None":
    if not rubric.input_schema:
        return None
    from verdict_client.engine.inputs.schema import InputSchema  # heavy, and most rubrics have no schema

    return InputSchema(rubric.input_schema)
