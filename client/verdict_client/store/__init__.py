"""Versions, runs and evaluations, in one SQLite file under .verdict/."""
