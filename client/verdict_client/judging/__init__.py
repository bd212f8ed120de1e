"""Judging on request, as opposed to running a file of cases.

Start at `evaluate`, which judges and stores one subject. `batches` and `lines` do that for several subjects and for
each line of a text. `decide` and `rank` ask a decision model directly, with no rubric.
"""

# The modules that other packages may use.
__all__ = [
    "batches",
    "decide",
    "decision_log",
    "decision_text",
    "evaluate",
    "evaluation_text",
    "given_ratings",
    "line_fields",
    "lines",
    "model_choice",
    "rank",
    "raw_questions",
    "records",
    "shadow",
    "store_options",
    "telemetry",
]
