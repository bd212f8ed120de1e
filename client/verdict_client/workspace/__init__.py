"""The files that a user keeps: verdict.yaml, verdict.lock, rubric files and saved keys."""
