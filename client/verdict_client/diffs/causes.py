"""Finds which parts of two rubrics differ in a way that can change a result: questions, policy or model."""

from collections.abc import Collection, Iterator
from typing import Any

from verdict_client.diffs.records import Cause, DiffKind
from verdict_client.engine.plan import JudgingPlan
from verdict_client.engine.questions import Question
from verdict_shared.documents.writing import to_plain
from verdict_shared.rubric.frozen import frozen_document
from verdict_shared.rubric.parts import JUDGE_PARTS, KeyWithPart, keys_with_parts

_KINDS: dict[tuple[Cause, ...], DiffKind] = {
    (): "same_conditions",
    ("questions",): "rubric_change",
    ("policy",): "policy_change",
    ("model",): "model_change",
}
_JUDGE_KEYS = ("judges", "defaultJudge", "checksJudge")


def diff_kind(causes: tuple[Cause, ...]) -> DiffKind:
    return _KINDS.get(causes, "mixed")


def rubric_causes(base: JudgingPlan, head: JudgingPlan) -> set[Cause]:
    """The parts that differ.

    A criterion, check or option on one side only does not count as a policy or model change.
    """
    old, new = (
        {(part, path): repr(value) for part, path, value in _entries(plan, other)}
        for plan, other in ((base, head), (head, base))
    )
    return {part for (part, _), _ in old.items() ^ new.items() if part != "meta"}


def _entries(plan: JudgingPlan, other: JudgingPlan) -> Iterator[KeyWithPart]:
    others = {"criteria": other.questions, "checks": other.checks}
    for part, path, value in keys_with_parts(frozen_document(plan.version.rubric)):
        if path[0] in others and len(path) > 1:
            if (counterpart := others[str(path[0])].get(str(path[1]))) and path[2] != "judge":
                yield part, path, _only(value, counterpart.names) if path[2] == "values" else value
        elif path[0] not in _JUDGE_KEYS:
            yield part, path, value
    # Compare judges slot by slot, so it does not matter whether one is named, inherited or inline.
    plain: dict[int, dict[str, Any]] = {}
    for own, theirs in ((plan.questions, other.questions), (plan.checks, other.checks)):
        for name in own.keys() & theirs.keys():
            yield from _slot_entries(own[name], plain)


def _only(values: dict[str, float], options: Collection[str]) -> dict[str, float]:
    return {option: values[option] for option in sorted(values) if option in options}


def _slot_entries(question: Question, plain: dict[int, dict[str, Any]]) -> Iterator[KeyWithPart]:
    own = {slot.key for top in question.slots for slot in top.walk(escalations=False)}
    for slot in question.every_slot():
        if id(slot.judge) not in plain:
            plain[id(slot.judge)] = to_plain(slot.judge)
        for key, value in plain[id(slot.judge)].items():
            if key not in ("judges", "escalateTo", "id"):  # the first two have slots of their own
                yield JUDGE_PARTS[key] if slot.key in own else "policy", (slot.key, key), value
