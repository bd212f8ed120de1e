"""Turns a judge that was written for another tool into a rubric file."""
