"""Gives criteria and checks one shape for the lint rules, with the key path of each of their texts."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from verdict_shared.documents.sections import KeyPath
from verdict_shared.rubric.judges import HumanJudge, Judge, ModelJudge, is_local_judge
from verdict_shared.rubric.scales import BinaryScale, Scale
from verdict_shared.rubric.schema import Check, Criterion, Rubric


@dataclass(frozen=True, slots=True)
class WrittenQuestion:
    """A question that a model or a person reads. `meanings` are the texts that describe its answers."""

    path: KeyPath
    name_path: KeyPath
    criterion: Criterion
    scale: Scale
    meanings: dict[KeyPath, str | None]
    asks_a_model: bool
    asks_only_local: bool = False

    @property
    def kind(self) -> Literal["yes_no", "choice", "score"]:
        return "choice" if self.criterion.choices else "yes_no" if isinstance(self.scale, BinaryScale) else "score"

    @property
    def wording(self) -> dict[KeyPath, str]:
        return {self.name_path: self.criterion.name, (*self.path, "description"): self.criterion.description or ""}


def list_questions(rubric: Rubric) -> Iterator[WrittenQuestion]:
    """The rubric's checks and criteria, except those that only benchmarks answer, since nobody reads their text."""
    for index, check in enumerate(rubric.checks):
        yield _check_as_question(check, ("checks", index))
    for index, criterion in enumerate(rubric.criteria):
        judges = judges_reached_from(rubric, criterion)
        asks_a_model = any(isinstance(judge, ModelJudge) for judge in judges)
        if asks_a_model or any(isinstance(judge, HumanJudge) for judge in judges):
            path = ("criteria", index)
            meanings = _meanings(criterion, path)
            only_local = asks_a_model and all(is_local_judge(each) for each in judges if isinstance(each, ModelJudge))
            scale = rubric.scale_for(criterion)
            yield WrittenQuestion(path, (*path, "name"), criterion, scale, meanings, asks_a_model, only_local)


def judges_reached_from(rubric: Rubric, criterion: Criterion) -> list[Judge]:
    return [judge for top in rubric.judges_for(criterion) for judge in rubric.judges_reached_from(top)]


def _check_as_question(check: Check, path: KeyPath) -> WrittenQuestion:
    sides = {"true": check.criteria.true, "false": check.criteria.false}
    anchors = {side: meaning for side, meaning in sides.items() if meaning}
    criterion = Criterion(id=check.id, name=check.question, anchors=anchors)
    meanings: dict[KeyPath, str | None] = {(*path, "criteria", side): meaning for side, meaning in sides.items()}
    return WrittenQuestion(path, (*path, "question"), criterion, BinaryScale(), meanings, asks_a_model=True)


def _meanings(criterion: Criterion, path: KeyPath) -> dict[KeyPath, str | None]:
    meanings: dict[KeyPath, str | None] = {(*path, "anchors", key): text for key, text in criterion.anchors.items()}
    meanings |= {(*path, "levels", at): level.description for at, level in enumerate(criterion.levels or ())}
    meanings |= {(*path, "choices", at): option.description for at, option in enumerate(criterion.choices or ())}
    return meanings
