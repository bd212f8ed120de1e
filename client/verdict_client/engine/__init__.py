"""Judging: a pure plan of a version, then sending it the inputs, then a pure score of the answers."""
