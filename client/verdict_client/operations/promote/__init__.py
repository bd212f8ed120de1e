"""Promotion in three steps: choose the versions, plan against what the environment runs, and apply that plan."""
