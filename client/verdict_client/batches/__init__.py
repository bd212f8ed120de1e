"""Batches: runs over a table that was uploaded to `verdict watch`.

`uploads` keeps the file, `matching` says which column is what, `plans` fixes and estimates what would be judged, and
`running` starts, stops and resumes it. The judging itself is an ordinary run.
"""

# The modules that other packages may use.
__all__ = ["export", "matching", "plans", "rubrics", "running", "uploads"]
