"""Describes a whole rubric."""

from collections.abc import Iterator

from verdict_server.rubric_view.judges import JudgeDescriber
from verdict_server.rubric_view.outcomes import describe_fallback, describe_outcomes, describe_rules
from verdict_server.rubric_view.questions import describe_check, describe_criterion, describe_scale
from verdict_server.rubric_view.records import Description, Entry, Fact
from verdict_server.rubric_view.scoring import Total, describe_scoring
from verdict_server.rubric_view.wording import as_json, stated
from verdict_shared.rubric.rule_text import MAX_LABEL_CHARS, Names
from verdict_shared.rubric.schema import Field, Rubric


def describe(rubric: Rubric) -> Description:
    names, total, judges = Names(rubric), Total(rubric), JudgeDescriber(rubric)
    checks = [describe_check(check, judges) for check in rubric.checks]
    questions = [describe_criterion(rubric, criterion, names, total, judges) for criterion in rubric.criteria]
    return Description(
        about=Entry("Name and notes", facts=list(_about(rubric))),
        input=Entry(
            "The input", answers=list(map(_field, rubric.fields)), answer_noun="field", facts=list(_input(rubric))
        ),
        checks=checks,
        questions=questions,
        judges=judges.shared_judges(),
        scoring=describe_scoring(rubric, names, total),
        outcomes=describe_outcomes(rubric),
        rules=describe_rules(rubric, names),
        fallback=describe_fallback(rubric, names),
    )


def _about(rubric: Rubric) -> Iterator[Fact]:
    yield Fact("Name", rubric.name)
    yield Fact("Version label", rubric.version, "value")
    yield from stated("Description", rubric.description)
    yield from stated("Metadata", None if rubric.metadata is None else as_json(rubric.metadata), "code")


def _field(field: Field) -> Fact:
    need = "required field" if field.required else "optional field"
    return Fact(field.key, f"{field.label} ({need})" if field.label else need)


def _input(rubric: Rubric) -> Iterator[Fact]:
    yield from stated("Context", rubric.context, note="It comes before each question, and not before a check.")
    if rubric.input_schema:
        note = "A JSON input that does not fit this JSON Schema is refused."
        yield Fact("Shape of the input", as_json(rubric.input_schema), "code", note)
    yield from stated("Language", rubric.language, "value")
    # The questions that inherit the scale shorten its labels.
    if any(len(label) > MAX_LABEL_CHARS for label in rubric.scale.points):
        yield Fact("Default scale", describe_scale(rubric.scale, in_full=True))
