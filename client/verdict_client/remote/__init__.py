"""HTTP to the server, and the snapshots that it serves."""
