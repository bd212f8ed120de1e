"""Says whether an LLM call in someone's code is really a decision, which a rubric could make.

Start with `advice.py`, which judges the call with `rubric.yaml`. `masking.py` first hides what looks like a secret.
"""

# The modules that other packages may use.
__all__ = ["advice", "advice_text"]
