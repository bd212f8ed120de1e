"""Lints rubric files."""
