"""The labels and colours of badges. A tone is the CSS class that sets the colour: good, bad, open or plain."""

from verdict_client.records.evaluations import Evaluation

STATUS_TONES = {"passed": "good", "not passed": "bad", "incomplete": "bad", "waiting for people": "open"}
OUTCOME_TONES = {"pass": "good", "flag": "open", "fail": "bad"}
CONCLUSION_TONES = {"better": "good", "worse": "bad", "inconclusive": "plain"}

# The label and tone of each class of change in a diff.
CLASSES = {
    "regressed": ("Regressed", "bad"),
    "error": ("Error", "bad"),
    "asked_human": ("To a person", "open"),
    "changed": ("Changed", "open"),
    "near_flip": ("Near a flip", "open"),
    "fixed": ("Fixed", "good"),
    "incomparable": ("Incomparable", "plain"),
    "kept_miss": ("Still wrong", "plain"),
    "kept_match": ("Still right", "plain"),
    "same": ("Same", "plain"),
    "unchanged": ("Unchanged", "plain"),
}
# The lists of a run's cases.
LISTS = {
    "disagreed": "Disagreed",
    "errors": "Errors",
    "undecided": "Undecided",
    "waiting": "Wait for a person",
    "rated": "Rated",
    "agreed": "Agreed",
    "example": "Examples",
    "repeat": "Repeats",
    "all": "All",
}
BUCKETS = {
    "too_few": ("Too few", "plain"),
    "under_target": ("Under target", "bad"),
    "meets_target": ("Meets target", "good"),
}
NO_ANSWER = {"pending": "Waits for a person", "error": "Error", "excluded": "Not judged"}


def warning_tone(evaluation: Evaluation) -> str:
    """The tone to use instead of green when it is not safe to act on the evaluation. Empty when it is safe."""
    if evaluation.aggregate.passed:
        return ""
    if evaluation.error or evaluation.aggregate.passed is False:
        return "bad"
    is_open = evaluation.waiting or evaluation.needs_review or evaluation.aggregate.lowest_score is not None
    return "open" if is_open else ""


def outcome_tone(tone: str, evaluation: Evaluation) -> str:
    return (tone == "pass" and warning_tone(evaluation)) or OUTCOME_TONES[tone]
