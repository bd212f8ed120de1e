"""Turns what replies report into money, and keeps a command within its budget."""
