"""Flows: stages of rubrics whose outcomes route an item to the next stage, and finally to a lane.

Start at `running.route`, which runs one item. `file` parses a flow, `loading` gives each stage its version, `storage`
stores runs and counts their traffic, and `diagram` lays a flow out for watch. A run that stops for a person is kept by
`waits`, and taken on by `resuming`.
"""

# The modules that other packages may use.
__all__ = [
    "checking",
    "diagram",
    "file",
    "flow_tables",
    "loading",
    "records",
    "resuming",
    "rubrics",
    "running",
    "serving",
    "storage",
    "waits",
]
