"""Snapshots: what services fetch."""
