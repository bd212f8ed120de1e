"""Starts a rubric: `verdict init`, the templates, and importing another tool's judge.

Start with `init.py`. `evally.py` imports a judge, whose format `evally_format.py` declares.
`examples/` adds examples to a rubric from labelled cases.
"""

# The modules that other packages may use.
__all__ = ["evally", "examples.adding", "examples.summary", "init", "templates"]
