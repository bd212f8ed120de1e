"""How much a score rose. There is no gain between scores on different ranges, or where either lacks an answer."""

from verdict_client.engine.plan import judging_plan
from verdict_client.records import CriterionResult, Evaluation, every_rating
from verdict_shared.rubric.frozen import Version


def has_whole_total(evaluation: Evaluation) -> bool:
    total = evaluation.aggregate
    is_complete = evaluation.status == "completed" and total.score is not None and total.lowest_score is None
    return is_complete and not has_error(evaluation)


def has_error(evaluation: Evaluation) -> bool:
    """Even of an optional criterion, or of one judge among several."""
    errors = [evaluation.error, *(check.error for check in evaluation.checks)]
    return any(errors) or any(map(_has_failed_judge, evaluation.criteria))


def why_no_total_gain(before: Evaluation, old: Version, after: Evaluation, new: Version) -> str | None:
    """Why two totals are not compared, if there is anything to say."""
    if has_error(before) or has_error(after):
        return "this one has an error" if has_error(after) else "that one had an error"
    if before.aggregate.score is None or after.aggregate.score is None:
        return None
    if old.rubric.total_range != new.rubric.total_range:
        return "that one is on another range"
    return None if has_whole_total(before) and has_whole_total(after) else "one of them lacks an answer"


def total_gain(before: Evaluation, old: Version, after: Evaluation, new: Version) -> float | None:
    if why_no_total_gain(before, old, after, new):
        return None
    return _difference(before.aggregate.score, after.aggregate.score)


def criterion_gains(before: Evaluation, old: Version, after: Evaluation, new: Version) -> dict[str, float]:
    """By id, for the criteria that both answered in full, on the same scale."""
    earlier, gains = {each.id: each for each in before.criteria}, {}
    for result in after.criteria:
        pair = (was, result) if (was := earlier.get(result.id)) else ()
        if was and not any(each.status != "scored" or _has_failed_judge(each) for each in pair):
            gain = _difference(was.score, result.score)
            if gain is not None and _scale(old, result.id) == _scale(new, result.id):
                gains[result.id] = gain
    return gains


def _scale(version: Version, criterion_id: str) -> object:
    """What gives a criterion's score its meaning."""
    question = judging_plan(version).questions[criterion_id]
    if question.criterion.choices:
        return question.criterion.values
    return question.scale.bounds, question.scale.points


def _has_failed_judge(result: CriterionResult) -> bool:
    return result.status == "error" or any(rating.error for rating in every_rating(result.ratings))


def _difference(before: float | None, after: float | None) -> float | None:
    return None if before is None or after is None else round(after - before, 9)
