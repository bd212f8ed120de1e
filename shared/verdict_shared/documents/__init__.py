"""Strict reading of the YAML and JSON that people write, with every problem placed by line and key path."""
