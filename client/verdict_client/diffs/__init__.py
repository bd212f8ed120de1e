"""`verdict diff`: what a change to a rubric does, found by comparing two runs case by case.

Start at `base_and_head.run_sides`, which gets the two runs, and `compare.compare_runs`, which builds the `Diff` in
`records`. `classify` decides whether an answer was fixed or regressed, `conclusion` whether the head is better or
worse, and `fail_on` whether the command fails.
"""

# The modules that other packages may use.
__all__ = [
    "base_and_head",
    "case_texts",
    "classify",
    "compare",
    "diff_text",
    "examples",
    "fail_on",
    "finding_text",
    "planned_sides",
    "records",
]
