"""Human review: the inbox of evaluations that wait for a person, their ratings, and their reviews of outcomes.

Start at `inbox`, which lists what waits, and `rating.rate`, which records an answer to any stored evaluation.
"""

# The modules that other packages may use.
__all__ = ["agreement", "case_places", "inbox", "inbox_text", "own_ratings", "rating", "rating_forms", "run_cases"]
