"""`verdict run`: judges a file of cases, and measures how well the answers agree with its labels.

Start at `runner.Runner.run`. A run is three passes, none of which holds more than a few cases in memory: check them all
(`cases`), judge those that have no stored answer (`judge_cases`), and score what is stored (`results`). So a fresh run,
a resumed one and a retried one are counted in the same way.
"""

# The modules that other packages may use.
__all__ = [
    "agreement",
    "case_texts",
    "cases",
    "checking",
    "classification",
    "dry_run.estimate",
    "dry_run.estimate_text",
    "examples",
    "export",
    "failures",
    "flips",
    "flips_text",
    "label_counts",
    "labels",
    "listing",
    "listing_text",
    "mentions",
    "model_comparison",
    "parts",
    "progress",
    "relabel",
    "repeats",
    "results",
    "run_text",
    "runner",
    "send_to_inbox",
    "slices",
    "sources",
    "storage",
]
