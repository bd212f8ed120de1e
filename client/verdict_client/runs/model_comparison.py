"""Runs one rubric on several decision models, and shows their results side by side. It names no winner."""

from collections.abc import Iterator, Mapping, Sequence

import msgspec

from verdict_client.engine.plan import judging_plan
from verdict_client.engine.slots import ModelChoice
from verdict_client.judging.model_choice import choose_model
from verdict_client.project.references import ResolvedRubric
from verdict_client.records import Agreement, Evaluation, JudgedCase, Label, Part, Record, Run, every_rating
from verdict_client.records.case_texts import CaseMention
from verdict_client.runs.cases import CheckedCases
from verdict_client.runs.dry_run.estimate import PlannedRun
from verdict_client.runs.labels import CriterionLevels, ScoredCases, chosen_answer
from verdict_client.runs.results import load_scored_cases
from verdict_client.runs.runner import Runner
from verdict_shared.errors import InvalidInput
from verdict_shared.rubric.frozen import Version
from verdict_shared.rubric.judges import DecisionJudge


class ModelRow(Record, frozen=True, kw_only=True):
    """`error` is set if the model gave no answer at all, and says why."""

    model: str
    run_id: str
    answered_by: tuple[str, ...]
    labelled: int
    agreed: int
    outcomes: Agreement
    failed: int
    asked_human: int
    input_tokens: int
    output_tokens: int | None
    calls: int
    cost: float | None
    seconds: float
    error: str | None


class ModelDifference(CaseMention, frozen=True, kw_only=True):
    """A check or criterion on which models differ, with each one's own answer, even if it was unsure."""

    question: str
    label: str | None
    answers: dict[str, str]


class ModelComparison(Record, frozen=True, kw_only=True):
    version_id: str
    cases: int
    part: Part | None = None
    same_questions: bool
    new_calls: int
    reused_answers: int
    warnings: tuple[str, ...]
    models: tuple[ModelRow, ...]
    differences: tuple[ModelDifference, ...]


def choose_models(resolved: ResolvedRubric, names: Sequence[str]) -> dict[str, ModelChoice]:
    if not (choices := {name.strip(): choose_model(resolved, name, "--models") for name in names if name.strip()}):
        raise InvalidInput("--models names no model. Give a comma list, such as jev,clef,local.")
    return choices


def plan_model_runs(
    runner: Runner, resolved: ResolvedRubric, cases: CheckedCases, choices: dict[str, ModelChoice]
) -> dict[str, PlannedRun]:
    rerunning = (at for at, each in enumerate(choices.values()) if runner.is_rerunning(resolved, cases, each))
    interrupted_at = max(rerunning, default=0)  # the models before it have been rerun already
    return {
        name: PlannedRun(runner.reusing() if at < interrupted_at else runner, resolved, cases, choice)
        for at, (name, choice) in enumerate(choices.items())
    }


def run_models(
    runner: Runner, resolved: ResolvedRubric, cases: CheckedCases, choices: dict[str, ModelChoice]
) -> ModelComparison:
    runner.require_prices(judging_plan(resolved.version, choice) for choice in choices.values())
    planned = plan_model_runs(runner, resolved, cases, choices)
    runs = {name: each.runner.run(resolved, cases, choice=each.choice) for name, each in planned.items()}
    results = {name: load_scored_cases(runner.store, run) for name, run in runs.items()}
    return compare_models(resolved.version, runs, results)


def compare_models(version: Version, runs: Mapping[str, Run], results: Mapping[str, ScoredCases]) -> ModelComparison:
    """`runs` and `results` are keyed by model name, and have the same cases in the same order."""
    levels, differences = CriterionLevels(version.rubric), []
    slots = {slot.key for _, slot in judging_plan(version).every_slot() if isinstance(slot.judge, DecisionJudge)}
    answered_by: dict[str, set[str]] = {name: set() for name in runs}
    errors: dict[str, str] = {}
    for row in zip(*results.values(), strict=True):
        case = row[0][0]
        by_question: dict[tuple[bool, str], dict[str, tuple[Label, ...]]] = {}
        for name, (judged, evaluation) in zip(results, row, strict=True):
            for asked, answers, models in _decisions(evaluation, slots):
                by_question.setdefault(asked, {})[name] = answers
                answered_by[name] |= models
            if name not in errors and (faults := judged.answers.faults):
                errors[name] = next(iter(faults.values())).message
        for (is_check, question), by_model in by_question.items():
            expected = None if is_check else case.labels.expected
            if difference := _difference(levels, case, expected, question, by_model):
                differences.append(difference)
    first = next(iter(runs.values()))
    return ModelComparison(
        version_id=first.version_id,
        cases=first.cases,
        same_questions=len({run.questions_hash for run in runs.values()}) == 1,
        new_calls=sum(run.new_calls for run in runs.values()),
        reused_answers=sum(run.reused_answers for run in runs.values()),
        warnings=tuple(dict.fromkeys(warning for run in runs.values() for warning in run.warnings)),
        models=tuple(_row(name, run, answered_by[name], errors.get(name)) for name, run in runs.items()),
        differences=tuple(differences),
    )


def _decisions(
    evaluation: Evaluation, slots: set[str]
) -> Iterator[tuple[tuple[bool, str], tuple[Label, ...], set[str]]]:
    for is_check, results in ((True, evaluation.checks), (False, evaluation.criteria)):
        for result in results:
            if ratings := [
                rating
                for rating in every_rating(result.ratings)
                if rating.seat in slots and chosen_answer(rating) is not None
            ]:
                answers = tuple(answer for rating in ratings if (answer := chosen_answer(rating)) is not None)
                yield (is_check, result.id), answers, {rating.model.answered for rating in ratings if rating.model}


def _difference(
    levels: CriterionLevels,
    case: JudgedCase,
    expected: Mapping[str, Label] | None,
    question: str,
    by_model: Mapping[str, tuple[Label, ...]],
) -> ModelDifference | None:
    """None if the models agree. `expected` is None for a check, whose answers are yes or no."""

    def word(label: Label) -> str:
        if expected is None:
            return "yes" if label else "no"
        return levels.word(question, levels.nearest(question, label))

    answers = {model: ", ".join(dict.fromkeys(map(word, labels))) for model, labels in by_model.items()}
    if len(set(answers.values())) == 1:
        return None
    label = word(expected[question]) if expected and question in expected else None
    return ModelDifference(case=case.id, digest=case.digest, question=question, label=label, answers=answers)


def _row(name: str, run: Run, answered_by: set[str], error: str | None) -> ModelRow:
    return ModelRow(
        model=name,
        run_id=run.run_id,
        answered_by=tuple(sorted(answered_by)),
        labelled=run.labelled,
        agreed=run.agreed,
        outcomes=run.outcomes,
        failed=run.failed,
        asked_human=run.asked_human,
        **msgspec.structs.asdict(run.usage),
        seconds=run.seconds,
        error=None if answered_by else error or "it was never asked",
    )
