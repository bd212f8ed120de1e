"""Python's `run`, `check`, `diff` and `load_run`. They call the features that the commands of those names call.

Start at `functions`. `options` checks what the caller gave, and `run_result` and `diff_result` are what comes back.
"""
