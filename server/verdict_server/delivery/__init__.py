"""Snapshots: what services fetch. They are served from memory, which a watcher keeps true to the database."""
