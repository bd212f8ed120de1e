"""`live=True`: following the server in the background, from a thread or from a task."""
