"""Starts a rubric: `verdict init`, the templates, and importing another tool's judge.

Start with `init.py`. `evally.py` imports a judge, whose format `evally_format.py` declares, and
`evally_export.py` writes a template in that format.
`router.py` writes a rubric from the labels of some cases, and `examples/` adds examples to a rubric from them.
"""

# The modules that other packages may use.
__all__ = [
    "evally",
    "evally_export",
    "examples.adding",
    "examples.summary",
    "init",
    "project_rubrics",
    "router",
    "templates",
]
