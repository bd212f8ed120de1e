"""`verdict prune`: deletes old evaluations and their inputs, with whatever makes sense only beside them.

`groups` says what goes together and what must stay, `plan` lists what is old, and `deleting` deletes what a plan lists.
Runs, versions, keys and metering's counts are never deleted.
"""

# The modules that other packages may use.
__all__ = ["deleting", "plan", "prune_text"]
