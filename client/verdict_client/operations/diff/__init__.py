"""Compares two versions or runs: gets a run for each side, then holds them against each other."""
