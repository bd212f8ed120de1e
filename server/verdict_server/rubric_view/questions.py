"""Describes checks and criteria."""

from collections.abc import Iterator

from verdict_server.rubric_view.judges import JudgeDescriber, judges_asked
from verdict_server.rubric_view.records import Entry, Fact
from verdict_server.rubric_view.scoring import Total
from verdict_server.rubric_view.wording import COMBINATIONS, listed, span, stated
from verdict_shared.documents.sections import show_number
from verdict_shared.formatting import excerpt
from verdict_shared.rubric.judges import Benchmark, DecisionJudge, HumanJudge, Judge, LlmJudge
from verdict_shared.rubric.rule_text import MAX_LABEL_CHARS, Names, probability, quoted
from verdict_shared.rubric.scales import BinaryScale, NumericScale, Scale, parse_scale_value
from verdict_shared.rubric.schema import Check, Criterion, Rubric

_ACTIONS = {
    "flag": "that is recorded, and changes nothing else",
    "fail": "the evaluation fails",
    "abort": "the evaluation fails, and only the checks are asked",
}
_OPTIONAL = "With no score, it is left out. An error here counts only if the verdict or the outcome needs the answer."


def describe_check(check: Check, judges: JudgeDescriber) -> Entry:
    meanings = {"yes": check.criteria.true, "no": check.criteria.false}
    return Entry(
        check.question,
        noun="check",
        key=check.id,
        answers=[Fact(answer, meaning) for answer, meaning in meanings.items() if meaning],
        facts=[
            Fact("Kind", "a check", tag="Asked first"),
            Fact("Effect", f"Unless the answer is {'yes' if check.expect else 'no'}, {_ACTIONS[check.action]}."),
            *stated("Message", check.message),
            _threshold("“yes”", check.threshold, "probability"),
            judges.of_check(),
        ],
        examples=check.examples,
    )


def describe_criterion(
    rubric: Rubric, criterion: Criterion, names: Names, total: Total, judges: JudgeDescriber
) -> Entry:
    scale, asked = rubric.scale_for(criterion), list(judges_asked(rubric, rubric.judges_for(criterion)))
    is_stretched = any(isinstance(judge, Benchmark) for judge in asked) and not names.is_yes_or_no(criterion)
    nearest = " The option with the nearest score is picked." * bool(criterion.choices)
    return Entry(
        criterion.name,
        noun="question",
        key=criterion.id,
        description=criterion.description or "",
        answers=list(_options(criterion) if criterion.choices else _levels(criterion, scale)),
        facts=[
            Fact("Group", criterion.group or "none", "value", tag=criterion.group or ""),
            *_scale_facts(criterion, scale),
            *total.share_of(criterion),
            *_answering_facts(rubric, criterion, names, asked),
            *judges.of_criterion(criterion),
        ],
        note=f"A result from 0 to 1 is stretched over the scale.{nearest}" * is_stretched,
        examples=criterion.examples,
    )


def describe_scale(scale: Scale, *, in_full: bool) -> str:
    if isinstance(scale, NumericScale):
        return span(scale.bounds) + (f", in steps of {show_number(scale.step)}" if scale.step else "")
    return ", ".join(f"{label} ({show_number(value)})" for value, label in _labels(scale, in_full=in_full).items())


def _labels(scale: Scale, *, in_full: bool) -> dict[float, str]:
    return {value: label if in_full else excerpt(label, MAX_LABEL_CHARS) for label, value in scale.points.items()}


def _scale_facts(criterion: Criterion, scale: Scale) -> Iterator[Fact]:
    if criterion.choices:
        kind = f"Pick one of {len(criterion.choices)}"
    elif isinstance(scale, NumericScale):
        kind = describe_scale(scale, in_full=True)
    else:
        kind = "Yes or no" if isinstance(scale, BinaryScale) else f"{len(scale.labels)} levels"
    yield Fact("Scale", kind[0].lower() + kind[1:], "value", key="kind", tag=kind)
    # Otherwise the kind and the levels say all that there is to the scale.
    if criterion.values or (criterion.levels and scale.points and not criterion.choices):
        snaps = scale.points or (isinstance(scale, NumericScale) and scale.step)
        note = "A score moves to the nearest point of this scale." if snaps else ""
        yield Fact("Scale", describe_scale(scale, in_full=criterion.scale is not None), note=note)


def _options(criterion: Criterion) -> Iterator[Fact]:
    for choice in criterion.choices or ():
        worth = f" (scores {show_number(criterion.values[choice.id])})" if criterion.values else ""
        yield Fact(choice.id + worth, choice.description or "", key=choice.id)


def _levels(criterion: Criterion, scale: Scale) -> Iterator[Fact]:
    if scale == BinaryScale() and not (criterion.levels or criterion.anchors):
        return
    labels = _labels(scale, in_full=criterion.scale is not None)
    anchors = {parse_scale_value(scale, key): text for key, text in criterion.anchors.items()}
    levels = {level.value: level for level in criterion.levels or ()}
    for value in sorted(each for each in {*(levels or labels), *anchors} if each is not None):
        level, number = levels.get(value), show_number(value)
        label = (level and level.label) or labels.get(value)
        text = level.description if level else anchors.get(value, "")
        if levels and not level:
            text += " (A guide only: a decision model is not offered this level.)"
        yield Fact(f"{label} ({number})" if label else number, text, key=number)


def _answering_facts(rubric: Rubric, criterion: Criterion, names: Names, asked: list[Judge]) -> Iterator[Fact]:
    """The settings that matter only with some kinds of judge are stated only with those."""
    decides = any(isinstance(judge, DecisionJudge) for judge in asked)
    computes = any(isinstance(judge, Benchmark) for judge in asked)
    if criterion.inputs:
        yield Fact("Reads only", listed(map(quoted, criterion.inputs)))
    if criterion.evidence and decides:
        yield Fact("Evidence", f"The sentence of {quoted(criterion.evidence)} that best shows the answer.")
    if names.is_yes_or_no(criterion) and (decides or computes):
        measure = listed(["probability"] * decides + ["result"] * computes, "or")
        yield _threshold(names.yes(criterion), criterion.threshold, measure)
    if criterion.optional:
        yield Fact("Optional", _OPTIONAL)
    repeats = any(isinstance(each, HumanJudge) or (isinstance(each, LlmJudge) and each.samples > 1) for each in asked)
    if len(rubric.judges_for(criterion)) > 1 or repeats:
        rater = (criterion.rater or rubric.aggregation.rater) if criterion.scored else "majority"
        votes = "That gives the score. The option is the most common one." * bool(criterion.values)
        yield Fact("Answer from several ratings", COMBINATIONS[rater], "value", votes)


def _threshold(yes: str, threshold: float, measure: str) -> Fact:
    note = f"A {measure} of this or more counts as {yes}."
    return Fact("Threshold", probability(threshold), "value", note)
