"""Finds the stored answer to a question that a judge was sent before, by any run of any version.

Start at `lookup.AnswerLookup`. What counts as the same question is in `engine/answer_keys.py`.

Invariants:
- A fault is never stored here, and a newer answer replaces an older one. Each run also keeps its own copy.
- A rubric gets no answer from a judge that it is not allowed to ask.
- No answer is reused from a model that its alias is known to have left.
"""
