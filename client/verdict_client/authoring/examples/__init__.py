"""`verdict rubric examples`: copies labelled cases into a rubric file's `examples`.

Start with `adding.py`. `choosing.py` decides which cases, and `summary.py` words the result.
"""
