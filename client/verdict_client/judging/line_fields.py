"""Builds the inputs for each line of a text: the line, the lines before it, and fixed values for other fields."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from verdict_client.engine.inputs.exhibits import COUNTS, JudgeInputs
from verdict_client.engine.inputs.reading import named_exhibit, read_inputs
from verdict_client.engine.permissions import STRANGERS_INPUTS
from verdict_client.engine.plan import JudgingPlan
from verdict_client.judging.records import Unit
from verdict_client.records import JsonInput
from verdict_shared.documents.problems import suggest
from verdict_shared.errors import InvalidInput, TooLarge
from verdict_shared.rubric.formulas import parse_formula
from verdict_shared.rubric.judges import (
    DecisionJudge,
    FormulaBenchmark,
    HttpBenchmark,
    Judge,
    KeywordsBenchmark,
    LengthBenchmark,
    LlmJudge,
    RegexBenchmark,
    SimilarityBenchmark,
)
from verdict_shared.rubric.schema import Field

BEFORE = "before"
LINES_BEFORE = 3
# Fixed values count once for each line, because they are sent and stored with each.
MAX_FIXED_CHARS = 32_000_000

_TextBenchmark = KeywordsBenchmark | RegexBenchmark | LengthBenchmark | SimilarityBenchmark | HttpBenchmark


@dataclass(frozen=True, slots=True, kw_only=True)
class LineFieldMapping:
    """`field` takes the line. By default it is the first field that nothing else fills.

    If the lines `before` are wanted, `before_field` takes them.
    """

    by: Unit = "line"
    before: bool = False
    before_field: str = BEFORE
    field: str | None = None
    fixed: Mapping[str, Any] | None = None


def inputs_for_each_line(plan: JudgingPlan, lines: Sequence[str], options: LineFieldMapping) -> list[JudgeInputs]:
    """Each line's inputs. Earlier lines go in their own field, or else in a lead-in that only models see."""
    fields, fixed = plan.version.rubric.fields, _read_fixed_values(options.fixed, len(lines))
    has_field_for_before = len(fields) > 1 and any(field.key == options.before_field for field in fields)
    if options.before:
        _check_before_field(plan, options) if has_field_for_before else _check_lead_in_is_read(plan)
    if not fields and (fixed or options.field is not None):
        raise _invalid_fields("This rubric has no `fields`, so none can take the line or a fixed value.")
    key = _field_for_lines(fields, options.field, fixed) if fields else None

    def inputs_at(at: int) -> JudgeInputs:
        before = "\n".join(lines[max(0, at - LINES_BEFORE) : at]) if options.before else ""
        own = {options.before_field: before} if before and has_field_for_before else {}
        given = JsonInput({**fixed, **own, key: lines[at]}) if key else lines[at]
        judge_inputs = read_inputs(given, STRANGERS_INPUTS, fields)
        return (
            replace(judge_inputs, lead_in=named_exhibit("the lines before", before))
            if before and not own
            else judge_inputs
        )

    return [inputs_at(at) for at in range(len(lines))]


def _read_fixed_values(given: Mapping[str, Any] | None, lines: int) -> dict[str, Any]:
    if not isinstance(given, Mapping | None):
        raise _invalid_fields("Give the fixed values as a mapping of fields to values.")
    fixed = named_exhibit("the fixed values", dict(given or {}))
    if len(fixed.text) * lines > MAX_FIXED_CHARS:
        raise TooLarge(
            f"Counted once for each of {lines:,} lines, the fixed values are over the limit of {MAX_FIXED_CHARS:,} "
            "characters. Shorten them, or judge the text in parts."
        )
    return dict(fixed.data)


def _field_for_lines(fields: Sequence[Field], chosen: str | None, fixed: Mapping[str, Any]) -> str:
    keys = [field.key for field in fields]
    for key in [*fixed] if chosen is None else [*fixed, chosen]:
        if key not in keys:
            raise _invalid_fields(f"This rubric has no field {str(key)[:100]!r}; {suggest(str(key), keys)}")
    key = chosen or next((key for key in keys if key not in fixed and key != BEFORE), keys[0])
    if key in fixed:
        raise _invalid_fields(f"The field {key!r} takes the line, so it cannot have a fixed value too.")
    return key


def _check_lead_in_is_read(plan: JudgingPlan) -> None:
    models = [slot.judge for _, slot in plan.called if isinstance(slot.judge, DecisionJudge | LlmJudge)]
    if not models or any(map(_reads_fields_as_one_text, models)):
        cause = "The local model would take them for part of each line" if models else "No model would read them"
        raise _invalid_fields(
            f"This rubric has no field for the lines before. {cause}. Give it one beside the line's own, as in "
            "`fields: [{key: line}, {key: before, required: false}]`."
        )


def _check_before_field(plan: JudgingPlan, options: LineFieldMapping) -> None:
    fields, key = {field.key: field for field in plan.version.rubric.fields}, options.before_field
    if fields[key].required:
        raise _invalid_fields(f"The first line has none before it. Give the field {key!r} `required: false`.")
    if options.field == key or key in (options.fixed or {}):
        raise _invalid_fields(f"The field {key!r} takes the lines before, so it cannot take anything else.")
    affected = (each.criterion for each, slot in plan.every_slot() if _reads_fields_as_one_text(slot.judge))
    if ids := ", ".join(dict.fromkeys(each.id for each in affected if not each.inputs)):
        raise _invalid_fields(
            "A benchmark or the local model would take the lines before for part of each line. "
            f"Give `inputs`, with the fields to read, to: {ids}."
        )


def _reads_fields_as_one_text(judge: Judge) -> bool:
    if isinstance(judge, DecisionJudge):
        return judge.provider == "local"
    if isinstance(judge, FormulaBenchmark):
        return any(name in COUNTS for name in parse_formula(judge.expression).names)
    return isinstance(judge, _TextBenchmark)


def _invalid_fields(message: str) -> InvalidInput:
    return InvalidInput(message, code="invalid_fields")
